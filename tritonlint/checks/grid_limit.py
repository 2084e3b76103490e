"""grid-limit: more programs on an axis than CUDA launches."""

from __future__ import annotations

from ..kernel.blocks import MOST_PROGRAMS
from ..kernel.run import KernelRun
from ..prove import build
from ..prove.decide import Query
from .issue import Issue
from .search import search
from .witness import Witness


def check(run: KernelRun) -> list[Issue]:
    if run.grid is None or not run.meta.may_be_cuda:
        return []
    for axis, count, most in zip("xyz", run.grid, MOST_PROGRAMS, strict=True):
        too_many = build.lt(most, count)
        if too_many == 0:
            continue
        # The heuristic grows a block until the grid fits, so it fails only if the largest does.
        largest = {var: max(var.choices) for var in run.space.variables if var.choices}
        outcome = search(run, Query(run.running, too_many), fixed=largest)
        if outcome.point is not None:
            witness = Witness(run, outcome.point)
            programs = witness.number(count)
            return [
                Issue(
                    "grid-limit",
                    outcome.severity,
                    None,
                    f"{programs} programs on {axis}",
                    witness.sentence(
                        f"the grid has {programs} programs on {axis}, and CUDA allows {most}", outcome, with_place=False
                    ),
                    'The launch fails with "invalid argument". Split that dimension, or put it on the x axis.',
                    witness={"sizes": witness.sizes, "blocks": witness.blocks, "axis": axis, "programs": programs},
                    evidence=witness.evidence("grid", None),
                )
            ]
    return []
