"""How a rule registers its checks: `@checks_graph`, `@checks_launch`, `@checks_kernel(stage)` or `@checks_history`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.reach import Budget, Reach
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import KernelOutcome, conditions_of
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim, GraphClaim, claim_on_access, weaker
from tritonlint.rules.base.issue import Issue


class Stage(IntEnum):
    """Each stage may rely on those before it. They share one budget, so the dearest come last."""

    COMPILATION = auto()  # after an issue here, only DECLARATIONS runs
    DECLARATIONS = auto()
    ARITHMETIC = auto()
    ADDRESSES = auto()
    VALUES = auto()
    LAUNCH = auto()
    PADDING = auto()
    PAIRS = auto()


@dataclass
class Trial:
    """One kernel at one launch, and what the rules have made of it so far."""

    run: KernelRun
    outcomes: dict[MemoryAccess, KernelOutcome] = field(default_factory=dict)
    issues: dict[Stage, list[Issue]] = field(default_factory=dict)
    claims: dict[tuple[str, Site], Claim] = field(default_factory=dict)
    _reaches: dict[MemoryAccess, Reach] = field(default_factory=dict)
    _budget: Budget = field(default_factory=Budget)

    def settle(self, access: MemoryAccess, outcome: KernelOutcome) -> None:
        """An access is proved only if every rule proves it, and the first witness stands."""
        known = self.outcomes.get(access)
        if known is None or not (outcome.is_proved or known.is_violated):
            self.outcomes[access] = outcome

    def claim(self, rule: str, about: MemoryAccess | Site, outcome: KernelOutcome) -> None:
        """Count a claim that is the rule's own. A site stands for a reduction."""
        if isinstance(about, Site):
            site, claim = about, Claim(outcome.verdict, outcome.reason, "reduction", None)
        else:
            site, claim = about.site, claim_on_access(about, outcome)
        self.claims[rule, site] = weaker(self.claims.get((rule, site)), claim)

    def is_violated(self, access: MemoryAccess) -> bool:
        return access in self.outcomes and self.outcomes[access].is_violated

    def reach(self, access: MemoryAccess) -> Reach:
        """The access must have a pointer."""
        if access not in self._reaches:
            assert access.pointer is not None
            conditions = conditions_of(self.run, access.flow, access.mask, access.pointer.offset)
            self._reaches[access] = Reach(self.run, access, conditions, self._budget)
        return self._reaches[access]


GraphCheck = Callable[[Graph], Iterable[Issue]]
LaunchCheck = Callable[[Launch], Iterable[Issue]]
KernelCheck = Callable[[Trial], Iterable[Issue]]
HistoryCheck = Callable[[History], Iterable[GraphClaim | Issue]]
GRAPH_CHECKS: list[GraphCheck] = []
LAUNCH_CHECKS: list[LaunchCheck] = []
KERNEL_CHECKS: dict[Stage, list[KernelCheck]] = defaultdict(list)
HISTORY_CHECKS: list[HistoryCheck] = []

checks_graph = GRAPH_CHECKS.append
checks_launch = LAUNCH_CHECKS.append
checks_history = HISTORY_CHECKS.append


def checks_kernel(stage: Stage) -> Callable[[KernelCheck], None]:
    return KERNEL_CHECKS[stage].append
