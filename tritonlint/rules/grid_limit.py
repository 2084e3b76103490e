"""grid-limit: more programs on an axis than CUDA launches."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tritonlint.analysis.symbolic.search import search
from tritonlint.core.graph.facts import MOST_PROGRAMS
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import require_grid
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import failing_launch

_HELP = 'The launch fails with "invalid argument". Split that dimension, or put it on the x axis.'
_IN_THE_MODEL = (
    " For a batch of matmuls, split the batch or set `max_autotune_gemm_backends` to ATEN; "
    "torch 2.14 has mended that case."
)


class LargeGrid(Evidence, tag="grid"):
    def plan(self) -> Plan:
        require_grid(self.scene)
        call = call_of("check_grid", "entry", grid=self._on_one_axis())
        return Plan(
            Rewrite(self.scene).finish(), call, "The kernel is launched on its grid, with stubs for its accesses."
        )

    def _on_one_axis(self) -> list[int]:
        """Triton's launcher multiplies the counts in 32 bits, and skips a grid whose product is not positive."""
        counts = [each or 1 for each in self.scene.launch.grid or ()]
        if math.prod(counts) < 2**31:
            return counts
        worst = max(range(3), key=lambda axis: counts[axis] / MOST_PROGRAMS[axis])
        return [count if axis == worst else 1 for axis, count in enumerate(counts)]

    def short(self) -> ShortScript:
        if self._on_one_axis() != self.scene.launch.grid:
            raise Unstageable("the whole grid may be skipped without an error")
        return failing_launch(self.scene, "invalid argument", "The kernel is launched as it was.")


@checks_kernel(Stage.LAUNCH)
def check(trial: Trial) -> Iterator[Issue]:
    run = trial.run
    if run.grid is None or not run.meta.may_be_cuda:
        return
    for axis, count, most in zip("xyz", run.grid, MOST_PROGRAMS, strict=True):
        too_many = build.lt(most, count)
        if too_many == 0:
            continue
        # The heuristic grows a block until the grid fits, so it fails only if the largest does.
        largest = {var: max(var.choices) for var in run.space.variables if var.choices}
        outcome = search(run, Query(run.running, too_many), fixed=largest).counterexample
        if outcome:
            from tritonlint.rules.base.quoted_bounds import fewest_at_most

            witness = Witness(run, outcome.point)
            programs = witness.value(count)
            yield Issue(
                "grid-limit",
                outcome.severity,
                None,
                f"{programs} programs on {axis}",
                witness.sentence(f"the grid has {programs} programs on {axis}, and CUDA allows {most}", outcome, False),
                _HELP + _IN_THE_MODEL * run.meta.is_generated,
                LargeGrid(witness.scene()),
                witness={"sizes": witness.sizes, "blocks": witness.blocks, "axis": axis, "programs": programs},
                bound=fewest_at_most(witness, count, most),
                consequence="crash",
            )
            return
