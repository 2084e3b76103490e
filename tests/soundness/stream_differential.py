"""Holds the claims and findings on programs with streams and partitions against the oracle."""

from collections import Counter

from soundness.cpp import as_cpp
from soundness.linting import lint
from soundness.stream_oracle import faults_of
from soundness.streams import StreamCase

_ABOUT_CONTENTS = ("clobbered-buffer", "uninitialized-read", "unwritten-output")
# A slip may give a kernel two views of one storage. The oracle has no opinion on what happens inside a kernel.
_OTHER_RULES = ("data-race", "undeclared-mutation")


def _family(rule):
    """Bytes of another buffer are unwritten and clobbered at once, and either rule may say so."""
    return _ABOUT_CONTENTS[0] if rule in _ABOUT_CONTENTS else rule


class StreamTrial:
    def __init__(self, seed, in_cpp=False):
        self.case, self.counts, self.complaints = StreamCase(seed, in_cpp), Counter(cases=1), []
        self.text = as_cpp(self.case) if in_cpp else self.case.wrapper()

    def check(self):
        faults, raised = faults_of(self.case)
        part, skipped = lint(self.text)
        self.complaints += skipped
        found = {(_family(finding.rule), finding.kernel or "") for finding in part.findings}
        found = {(rule, kernel) for rule, kernel in found if rule not in _OTHER_RULES}
        claims = [claim for claim in part.report.listed if claim.rule in ("missing-sync", *_ABOUT_CONTENTS)]
        self.counts.update(f"{claim.verdict} claims" for claim in claims)
        self.counts["exceptions"] += len(raised)
        self.complaints += [f"the wrapper raises, with no {rule}" for rule in raised - {rule for rule, _ in found}]
        if raised:
            return self  # the oracle does not get past that line
        doubted = {(_family(claim.rule), claim.kernel) for claim in claims if claim.verdict != "proved"}
        for fault in faults:
            if not any((fault.rule, actor) in doubted for actor in fault.actors):
                self.complaints.append(f"false proof: {fault.rule} between {sorted(fault.actors)}")
        certain = {(fault.rule, actor) for fault in faults if fault.is_certain for actor in fault.actors}
        self.counts["findings checked"] += len(found)
        self.complaints += [f"false {rule} in {kernel or 'the wrapper'}" for rule, kernel in found - certain]
        self.counts["faulty cases"] += bool(certain)
        self.counts["faulty cases found"] += bool(certain and found)
        return self
