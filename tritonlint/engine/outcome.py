"""What linting one file yields, before copies of kernels are weeded out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from tritonlint.results import FileReport, Finding


@dataclass
class Part:
    report: FileReport
    findings: list[Finding]
    skipped: list[str]
    kernels: list[str] = field(default_factory=list)  # the digests of a wrapper's kernels, and of their text
    copy_of: str | None = None  # the digest of a kernel that stands alone
    symbols: list[str] = field(default_factory=list)
    # True if the kernel was only identified: most are second copies, and need nothing more.
    deferred: bool = False
    failed: bool = False  # True if `skipped` names faults of tritonlint's own
    mention: str | None = None  # the cache file that a traceback names, in a part that holds nothing else

    @classmethod
    def lost(cls, path: str, reason: str, *, failed: bool = False) -> Part:
        return cls(FileReport(path), [], [reason], failed=failed)

    def moved_to(self, path: str) -> Part:
        findings = [replace(each, path=path) if each.path == self.report.path else each for each in self.findings]
        return replace(self, report=replace(self.report, path=path), findings=findings)
