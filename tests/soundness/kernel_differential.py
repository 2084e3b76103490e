"""Holds the verdicts and witnesses on single kernels against the oracle."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from soundness.generate import generate
from soundness.lanes import I64, Block, block
from soundness.linting import lint
from soundness.oracle import Oracle, Pointer, Reach
from soundness.records import as_record, has_values

# The generated kernels are careless about these, but the oracle has no opinion on them.
_OTHER_RULES = {"data-race", "missing-mask", "undeclared-mutation", "grid-limit", "dead-load", "layout-mismatch"}
_OTHER_RULES |= {"uninitialized-read", "unwritten-output"}


def arguments_of(case, sizes, blocks):
    pointers = {name: Pointer(name, buffer.dtype, block(0, I64)) for name, buffer in case.buffers.items()}
    scalars = {name: block(case.number(size, sizes), dtype) for name, (dtype, size) in case.scalars.items()}
    return pointers | scalars | blocks


def edge_data(case, sizes):
    """Indices at both ends of what is valid, and just past them."""

    def read(name, offsets):
        rows = case.number(case.buffers[name].indexes, sizes)
        return np.array([rows - 1, -1, 0, -rows, rows, 1, -rows - 1])[offsets % 7]

    return read


def chosen_data(witness, name, offsets):
    """The witness names one element. Its neighbours get the same value, which passes the same asserts."""
    given = [datum["value"] for datum in witness["data"] if datum["pointer"] == name]
    return np.full_like(offsets, given[0] if given else 0)


class Trial:
    def __init__(self, seed, case=None):
        self.rng, self.case = random.Random(seed), case or generate(seed)
        self.oracle = Oracle(self.case.source(), seed % 2, (self.case.fixed_grid, 1, 1))
        try:
            self.at_example = self.sweep(self.case.example, self.case.block_settings())
            self.fit_buffers()
        except OverflowError:  # a literal does not fit its operand, which Triton refuses
            self.at_example = None
        self.counts, self.complaints = Counter(cases=1), []

    def sweep(self, sizes, settings):
        case, reaches = self.case, defaultdict(Reach)
        for blocks in settings:
            arguments = arguments_of(case, sizes, blocks)
            self.oracle.run(arguments, case.programs(sizes, blocks), edge_data(case, sizes), reaches)
        return reaches

    def fit_buffers(self):
        """A buffer that is just large enough, or one element short, leaves no room for a sloppy bound."""
        for name, buffer in self.case.buffers.items():
            reach = self.at_example[name]
            if buffer.fitted and reach.low <= reach.high:
                before, after = (self.rng.choice([0] * 7 + [-1, 2]) for _ in range(2))
                buffer.start = max(-reach.low + before, 0)
                buffer.extent = str(max(buffer.start + reach.high + 1 + after, buffer.start + 1))

    def is_outside(self, name, offset, sizes):
        buffer = self.case.buffers[name]
        return not 0 <= buffer.start + offset < self.case.number(buffer.extent, sizes)

    def goes_wrong(self, name, reach, sizes):
        ends = (reach.low, reach.high) if reach.low <= reach.high else ()
        return reach.wraps or any(self.is_outside(name, end, sizes) for end in ends)

    def refutes_a_proof(self, name, reach, sizes):
        return self.goes_wrong(name, reach, sizes)

    def other_sizes(self):
        """The smallest, a small one, and each symbol as large as the guards allow."""
        case = self.case
        smallest = dict.fromkeys(case.example, 4)
        found = [smallest, {name: self.rng.randint(4, 11) for name in case.example}]
        for name in case.example:
            size = 4
            for bit in range(31, 0, -1):
                size += case.admits({**smallest, name: size + (1 << bit)}) << bit
            found.append({**smallest, name: size + case.admits({**smallest, name: size + 1})})
        return filter(case.admits, found)

    @property
    def text(self):
        return self.case.wrapper()

    def lint(self):
        return lint(self.text, self.case.guard_expression if self.case.example else None)

    def check(self):
        case = self.case
        part, skipped = self.lint()
        if self.at_example is None:
            self.counts["refused"] += 1
            if not any(finding.consequence == "will-not-compile" for finding in part.findings):
                self.complaints.append("a literal that does not fit is passed")
            return self
        verdicts = {access.pointer: access.verdict for access in part.report.listed if not access.rule}
        self.counts.update(verdicts.values())
        self.counts["dynamic cases"] += bool(case.example)
        self.complaints += skipped
        for name, reach in self.at_example.items():
            if name not in verdicts and reach.low <= reach.high:
                self.complaints.append(f"{name} is accessed, but has no verdict")
        self.check_verdicts(verdicts)
        for finding in part.findings:
            if finding.rule in ("out-of-bounds", "int32-overflow"):
                self.counts[f"{finding.rule} witnesses"] += 1
                if not self.confirms(finding):
                    self.complaints.append(f"false witness: {finding.message}")
            elif finding.rule not in _OTHER_RULES:
                self.complaints.append(f"false {finding.rule}: {finding.message}")
        return self

    def check_verdicts(self, verdicts):
        case = self.case
        runs = [(case.example, self.at_example, ("proved", "proved_at_example"))]
        if case.example and "proved" in verdicts.values():
            runs += [(sizes, self.sweep(sizes, case.block_settings()), ("proved",)) for sizes in self.other_sizes()]
        for sizes, reaches, promises in runs:
            for name, verdict in verdicts.items():
                if verdict in promises and self.refutes_a_proof(name, reaches[name], sizes):
                    self.complaints.append(f"false proof: {name} is {verdict}, but at {sizes}: {reaches[name]}")
        reads_data = any(name.startswith("in") and buffer.dtype != "fp32" for name, buffer in case.buffers.items())
        if not case.example and not reads_data and case.count_type == "i32" and int(case.counts.get("x", 1)) < 2**14:
            for name, verdict in verdicts.items():
                if verdict == "violated" and not self.goes_wrong(name, self.at_example[name], {}):
                    self.complaints.append(f"false alarm: no lane of {name} goes wrong")

    def confirms(self, finding, data=chosen_data):
        case, witness = self.case, finding.witness
        sizes = case.example | witness["sizes"]
        blocks = {name: witness["blocks"][name] for name in case.block_settings()[0]}
        launched = all(0 <= at < n for at, n in zip(witness["program"], case.grid(sizes, blocks), strict=True))
        if not (launched and case.admits(sizes) and blocks in case.block_settings()):
            return False

        read, reaches, Block.wrapped = partial(data, witness), defaultdict(Reach), set()
        self.oracle.run(arguments_of(case, sizes, blocks), [witness["program"]], read, reaches, keep_offsets=True)
        wrapped, Block.wrapped = Block.wrapped, None
        if finding.rule == "out-of-bounds":
            name, offset = witness["pointer"], witness["offset"]
            return offset in reaches[name].offsets and self.is_outside(name, offset, sizes)
        shows = any(reach.wraps or reach.value_wraps for reach in reaches.values())
        return witness["value"] in wrapped and (shows or "may cancel the wrap" in finding.message)


class RecordTrial(Trial):
    """The same kernels, as the record of one launch with up to three of a tuner's configs."""

    def __init__(self, seed):
        super().__init__(seed)
        settings = self.case.block_settings()
        self.settings = self.rng.sample(settings, min(len(settings), self.rng.randint(1, 3)))
        self.recorded = edge_data(self.case, self.case.example) if len(self.settings) != 2 else None
        if self.at_example is not None:
            self.at_example = self.sweep(self.case.example, self.settings)

    @property
    def text(self):
        return as_record(self.case, self.settings, self.recorded)

    def confirms(self, finding):
        """The recorded values may fail an unrelated assert first, so the witness's own data is tried as well."""
        return super().confirms(finding, self.recorded_data) or super().confirms(finding)

    def recorded_data(self, witness, name, offsets):
        """A record says nothing of what a stray load finds, so the witness may choose that."""
        chosen, buffer = chosen_data(witness, name, offsets), self.case.buffers[name]
        if not (self.recorded and has_values(self.case, name)):
            return chosen
        is_inside = (offsets >= -buffer.start) & (offsets < self.case.number(buffer.extent) - buffer.start)
        return np.where(is_inside, self.recorded(name, offsets), chosen)

    def lint(self):
        return lint(self.text, is_record=True)

    def other_sizes(self):
        return ()

    def refutes_a_proof(self, name, reach, sizes):
        """On recorded values, arithmetic in an unsigned type is taken to wrap on purpose, and is followed."""
        wraps = reach.wraps and "tl.uint8" not in self.case.source()
        return self.goes_wrong(name, replace(reach, wraps=wraps), sizes)
