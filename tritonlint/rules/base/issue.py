"""An issue is a finding before it is placed in a file. It holds no terms, so identical launches can share it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from tritonlint.core.graph.events import Event
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site
from tritonlint.results import Consequence, Severity
from tritonlint.rules.base.advice import Advice
from tritonlint.rules.repro.evidence import Evidence

# Given what a launch was made from and the storage involved, it returns an assumption that the issue rests on, or "".
Caveat = Callable[[Provenance, Storage | None], str]
_MOST_RELATED = 6


@dataclass(kw_only=True)
class Issue:
    rule: str
    severity: Severity
    consequence: Consequence  # what the user sees if it happens
    site: Site | None  # None puts it at the launch, or at the launch's argument for `parameter`
    label: str  # a few words, shown under the source
    message: str
    help: str
    evidence: Evidence
    parameter: str | None = None  # the kernel's parameter that is involved
    witness: dict[str, object] | None = None  # for the JSON report
    related: list[tuple[Site, str]] = field(default_factory=list)
    repeats: frozenset[Site | None] = frozenset()  # the kernel's other places that are wrong for the same reason
    event: Event | None = None  # where in the graph it happens; a check of a `History` must say
    # Only the engine knows which launch shares the issue. It asks this, and an answer makes the finding a warning.
    caveat: Caveat | None = None
    advice: Advice | None = None  # the engine asks this too, and adds the answer to the help
    cause: Hashable = None  # if given, issues that share it are one finding, wherever they show
    identity: tuple[str, ...] = ()  # as a Finding's
    blames_buffer: bool = False  # a kernel's issues about one allocation are one finding
    blames_declaration: bool = False  # the finding also points at the kernel's decorator
    bound: Size = None  # a condition on the sizes under which this cannot happen, if one was derived

    def add_related(self, site: Site, label: str) -> None:
        """Name a further place that helps to explain the fault."""
        is_new = site != self.site and all(site != known for known, _ in self.related)
        if is_new and len(self.related) < _MOST_RELATED:
            self.related.append((site, label))

    def add_repeat(self, site: Site, label: str) -> None:
        """Name a further place that has the same fault. It is counted, so that a baseline does not hide a new one."""
        self.repeats = (self.repeats | {site}) - {self.site}
        self.add_related(site, label)


def outranks(a: Severity, b: Severity) -> bool:
    return (a, b) == ("error", "warning")
