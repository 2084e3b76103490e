"""A finding before it is placed in a file. It holds no terms, so identical launches can share it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from tritonlint.core.graph.events import Event
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site
from tritonlint.results import Consequence, Severity
from tritonlint.rules.repro.evidence import Evidence

# Given what a launch was made from and the storage involved: an assumption that makes the issue a warning, if any.
Doubt = Callable[[Provenance, Storage | None], str]


@dataclass
class Issue:
    rule: str
    severity: Severity
    site: Site | None  # None: at the launch, or its argument for `parameter`
    label: str
    message: str
    help: str
    evidence: Evidence
    parameter: str | None = None  # the argument that is involved
    witness: dict[str, object] | None = None
    related: list[tuple[Site, str]] = field(default_factory=list)
    doubt: Doubt | None = None
    cause: Hashable = None  # if given, issues that share it are one finding, wherever they show
    blames_buffer: bool = False  # so that issues about one allocation are one finding
    blames_declaration: bool = False
    bound: Size = None  # a condition on the sizes under which this cannot happen, if one was derived
    event: Event | None = None  # where in the graph it happens; set by the checks of a `History`
    consequence: Consequence | None = None  # the headline; tests/rules/test_faults.py requires one of every rule

    def also(self, site: Site, label: str) -> None:
        """Name a further place with the same root cause."""
        if site != self.site and len(self.related) < 6 and all(site != known for known, _ in self.related):
            self.related.append((site, label))


def outranks(a: Severity, b: Severity) -> bool:
    return (a, b) == ("error", "warning")
