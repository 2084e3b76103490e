"""What linting one file yields, before copies of kernels are weeded out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..results import FileReport, Finding


@dataclass
class Part:
    report: FileReport
    findings: list[Finding]
    skipped: list[str]
    kernels: list[str] = field(default_factory=list)  # the digests of a wrapper's kernels
    copy_of: str | None = None  # the digest of a kernel that stands alone
    symbols: list[str] = field(default_factory=list)
    # True if the kernel was only identified: most are second copies, and need nothing more.
    deferred: bool = False
    failed: bool = False  # True if `skipped` names faults of tritonlint's own

    @classmethod
    def lost(cls, path: str, reason: str) -> Part:
        return cls(FileReport(path), [], [reason])

    def moved_to(self, path: str) -> Part:
        findings = [replace(finding, path=path) for finding in self.findings]
        return replace(self, report=replace(self.report, path=path), findings=findings)
