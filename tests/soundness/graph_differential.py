"""Holds the claims and findings on whole programs against the oracle."""

from collections import Counter

from soundness.graph_oracle import OutOfBounds, Run
from soundness.graphs import GraphCase
from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.readers.sources.read import read_text

_BLOCKS = (lambda hint: 1, lambda hint: min(hint, 4), lambda hint: hint)
# Bytes of an earlier tenant are unwritten and clobbered at once, and either rule may say so.
_ABOUT_CONTENTS = {"uninitialized-read", "unwritten-output", "clobbered-buffer"}
_RULES = {*_ABOUT_CONTENTS, "data-race", "missing-mask"}


class GraphTrial:
    def __init__(self, seed):
        self.case, self.counts, self.complaints = GraphCase(seed), Counter({"programs": 1}), []

    def faults_at(self, sizes):
        return {fault for block in _BLOCKS for fault in Run(self.case, sizes, block).faults}

    def check(self):
        case = self.case
        try:
            at_example = self.faults_at(case.example)
            anywhere = at_example.union(*(self.faults_at({"s0": size}) for size in range(2, 9) if case.example))
        except OutOfBounds:
            return self  # what follows an overrun means nothing
        task = Task("case.py", (case.guard_expression,) if case.example else ())
        part, *lost = FileLinter(Options(list_accesses=True)).lint(read_text(case.wrapper(), task.path), task)
        self.complaints += [reason for piece in (part, *lost) for reason in piece.skipped]
        for finding in part.findings:
            self.counts[f"{finding.rule} witnesses"] += 1
            if not self.is_real(finding, at_example if finding.severity == "error" else anywhere):
                self.complaints.append(f"false {finding.rule} in {finding.kernel}: {finding.message}")
        claims = [claim for claim in part.report.listed if claim.rule in _RULES]
        self.counts.update(f"{claim.verdict} claims" for claim in claims)
        for rule, kernel in anywhere:
            promises = ("proved", "proved_at_example") if (rule, kernel) in at_example else ("proved",)
            related = _ABOUT_CONTENTS if rule in _ABOUT_CONTENTS else {rule}
            is_doubted = any(
                claim.rule in related and claim.verdict not in promises and kernel in (None, claim.kernel)
                for claim in claims
            )
            self.counts["faults"] += 1
            self.counts["faults found"] += any(finding.rule in related for finding in part.findings)
            if not is_doubted:
                self.complaints.append(f"false proof: {rule} in {kernel}")
        return self

    def is_real(self, finding, faults):
        if finding.rule in _ABOUT_CONTENTS:
            return any(rule in _ABOUT_CONTENTS for rule, _ in faults)
        return (finding.rule, finding.kernel) in faults
