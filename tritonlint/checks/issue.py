"""A finding before it is placed in a file. It holds no terms, so identical launches can share it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..results import Severity
from ..syntax.outline import Site


@dataclass
class Issue:
    rule: str
    severity: Severity
    site: Site | None  # None: at the launch, or its argument for `parameter`
    label: str
    message: str
    help: str
    parameter: str | None = None  # the argument that is involved
    # The lane is a real one, so it would be right if the buffer were larger.
    needs_larger_buffer: bool = False
    # For a wrap in a value and not in an address: what it becomes, "int64" or "float".
    value_becomes: str = ""
    related: list[tuple[Site, str]] = field(default_factory=list)
    witness: dict[str, Any] | None = None
    # As engine/evidence.py describes, with Sites for spans.
    evidence: dict[str, Any] = field(default_factory=dict)

    def also(self, site: Site, label: str) -> None:
        """Name a further place with the same root cause."""
        if site != self.site and len(self.related) < 6 and all(site != known for known, _ in self.related):
            self.related.append((site, label))
