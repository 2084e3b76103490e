"""Holds the claims and findings on whole programs against the oracle."""

from collections import Counter

from soundness import cpp
from soundness.graph_oracle import OutOfBounds, Run
from soundness.graphs import GraphCase
from soundness.linting import lint

_BLOCKS = (lambda hint: 1, lambda hint: min(hint, 4), lambda hint: hint)
# Bytes of an earlier tenant are unwritten and clobbered at once, and either rule may say so.
_ABOUT_CONTENTS = {"uninitialized-read", "unwritten-output", "clobbered-buffer"}
_RULES = {*_ABOUT_CONTENTS, "data-race", "missing-mask"}


class GraphTrial:
    def __init__(self, seed, in_cpp=False):
        self.case, self.counts, self.complaints = GraphCase(seed), Counter(cases=1), []
        self.text = cpp.as_cpp(self.case) if in_cpp else self.case.wrapper()
        self.blocks = [lambda hint: min(hint, cpp.BLOCK)] if in_cpp else _BLOCKS
        self.copies = set()  # these may be reported, and need not be

    def faults_at(self, sizes):
        runs = [Run(self.case, sizes, block) for block in self.blocks]
        self.copies.update(*(run.copies for run in runs))
        return {fault for run in runs for fault in run.faults}

    def check(self):
        case = self.case
        try:
            at_example = self.faults_at(case.example)
            anywhere = at_example.union(*(self.faults_at({"s0": size}) for size in range(2, 9) if case.example))
        except OutOfBounds:
            return self  # what follows an overrun means nothing
        part, skipped = lint(self.text, case.guard_expression if case.example else None)
        self.complaints += skipped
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
            return any(rule in _ABOUT_CONTENTS for rule, _ in faults | self.copies)
        return (finding.rule, finding.kernel) in faults
