"""How a rule registers its checks: `@checks_graph`, `@checks_launch` or `@checks_kernel(stage)`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto

from ..graph.events import Launch
from ..graph.graph import Graph
from ..kernel.record import MemoryAccess
from ..kernel.run import KernelRun
from .issue import Issue
from .search import Outcome, Proved, Violated


class Stage(IntEnum):
    """Each stage may rely on those before it."""

    COMPILATION = auto()  # after an issue here, only DECLARATIONS runs
    DECLARATIONS = auto()
    ARITHMETIC = auto()
    ADDRESSES = auto()
    VALUES = auto()
    PADDING = auto()
    PAIRS = auto()
    LAUNCH = auto()


@dataclass
class Trial:
    """One kernel at one launch, and what the rules have made of it so far."""

    run: KernelRun
    # The rules about pairs of lanes and padding need numbers, so the pass over all sizes goes without them.
    with_lane_rules: bool
    outcomes: dict[MemoryAccess, Outcome] = field(default_factory=dict)
    issues: dict[Stage, list[Issue]] = field(default_factory=dict)

    def settle(self, access: MemoryAccess, outcome: Outcome) -> None:
        """An access is proved only if every rule proves it, and the first witness stands."""
        known = self.outcomes.get(access)
        if known is None or not (isinstance(outcome, Proved) or isinstance(known, Violated)):
            self.outcomes[access] = outcome


GraphCheck = Callable[[Graph], Iterable[Issue]]
LaunchCheck = Callable[[Launch], Iterable[Issue]]
KernelCheck = Callable[[Trial], Iterable[Issue]]
GRAPH_CHECKS: list[GraphCheck] = []
LAUNCH_CHECKS: list[LaunchCheck] = []
KERNEL_CHECKS: dict[Stage, list[KernelCheck]] = defaultdict(list)

checks_graph = GRAPH_CHECKS.append
checks_launch = LAUNCH_CHECKS.append


def checks_kernel(stage: Stage) -> Callable[[KernelCheck], None]:
    return KERNEL_CHECKS[stage].append
