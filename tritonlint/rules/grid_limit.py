"""grid-limit: a launch has more programs on an axis than CUDA allows."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tritonlint.analysis.symbolic.search import search
from tritonlint.core.graph.facts import MOST_PROGRAMS
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.rules.base.advice import for_operators
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import require_grid
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import failing_launch

_HELP = 'The launch fails with "invalid argument". Split that dimension, or put it on the x axis.'
_IN_THE_MODEL = for_operators(
    "For a batch of matmuls, split the batch or set `max_autotune_gemm_backends` to ATEN; torch 2.14 fixes this.",
    "aten.bmm",
    "aten.baddbmm",
)


class LargeGrid(Evidence, tag="grid"):
    def plan(self) -> Plan:
        require_grid(self.scene)
        call = call_of("check_grid", "entry", grid=self._failing_grid())
        return Plan(
            Rewrite(self.scene).finish(), call, "The kernel is launched on its grid, with stubs for its accesses."
        )

    def _failing_grid(self) -> list[int]:
        """Return the grid, or its worst axis alone. Triton's launcher skips one whose product wraps in 32 bits."""
        counts = [count or 1 for count in self.scene.launch.grid or ()]
        if math.prod(counts) < 2**31:
            return counts
        worst = max(range(3), key=lambda axis: counts[axis] / MOST_PROGRAMS[axis])
        return [count if axis == worst else 1 for axis, count in enumerate(counts)]

    def short(self) -> ShortScript:
        if self._failing_grid() != self.scene.launch.grid:
            raise Unstageable("the whole grid may be skipped without an error")
        return failing_launch(self.scene, "invalid argument", "The kernel is launched as it was.")


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    if run.grid is None or not run.meta.may_be_cuda:
        return
    for axis, count, most in zip("xyz", run.grid, MOST_PROGRAMS, strict=True):
        too_many = build.lt(most, count)
        if too_many == 0:
            continue
        # The heuristic grows a block until the grid fits, so it fails only if the largest does.
        largest = {var: max(var.choices) for var in run.space.variables if var.choices}
        if found := search(run, Query(run.running, too_many), fixed=largest).counterexample:
            from tritonlint.rules.base.quoted_bounds import fewest_at_most

            witness = Witness(run, found.point)
            programs = witness.value(count)
            fault = f"the grid has {programs} programs on {axis}, and CUDA allows {most}"
            yield Issue(
                rule="grid-limit",
                severity=found.severity,
                consequence="crash",
                site=None,
                label=f"{programs} programs on {axis}",
                message=witness.sentence(fault, found, with_place=False),
                help=_HELP,
                advice=_IN_THE_MODEL if run.meta.is_generated else None,
                evidence=LargeGrid(witness.scene()),
                witness={"sizes": witness.sizes, "blocks": witness.blocks, "axis": axis, "programs": programs},
                bound=fewest_at_most(witness, count, most),
            )
            return
