"""What linting one file yields, before copies of kernels are weeded out; and its form in the result cache."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from ..results import Access, FileReport, Finding, Place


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

    @classmethod
    def lost(cls, path: str, reason: str) -> Part:
        return cls(FileReport(path), [], [reason])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any], path: str) -> Part:
        """`path` is where the same content is now."""
        report = FileReport(**{**data["report"], "path": path})
        report.listed = [Access(**{**each, "aten_ops": tuple(each["aten_ops"])}) for each in data["report"]["listed"]]
        return cls(**{**data, "report": report, "findings": [_finding(each, path) for each in data["findings"]]})


def _finding(data: dict[str, Any], path: str) -> Finding:
    places = {"place": Place(**data["place"]), "related": tuple(Place(**each) for each in data["related"])}
    return Finding(**{**data, **places, "path": path, "aten_ops": tuple(data["aten_ops"])})
