"""Where a rule registers its checks. Each decorator says what the check is given.

@checks_graph            the graph of one wrapper
@checks_launch           one launch as the wrapper writes it, without a look into the kernel
@checks_kernel(stage)    one symbolic run of a kernel, at one launch and one set of sizes
@checks_history          which bytes each event of a graph reads and writes, and in what order
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from tritonlint.analysis.dataflow.history import History
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.rules.base.claims import GraphClaim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage

GraphCheck = Callable[[Graph], Iterable[Issue]]
LaunchCheck = Callable[[Launch], Iterable[Issue]]
KernelCheck = Callable[[KernelContext], Iterable[Issue]]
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
