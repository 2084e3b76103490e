"""int32-overflow: Inductor casts the index that argmax or argmin finds to the type of the data, which is too narrow."""

from __future__ import annotations

from dataclasses import replace

from ..kernel.run import KernelRun
from ..prove import build
from ..prove.arithmetic import wrapped
from ..prove.decide import Query
from .issue import Issue
from .search import search
from .witness import Witness

_HELP = "Keep the index in int64. In the model, convert the tensor with `.int()` before the argmax or argmin."


def check(run: KernelRun) -> list[Issue]:
    for site, position, dtype in run.record.narrowed_positions:
        outcome = search(run, Query(run.running, build.lt(dtype.high, position.last)))
        if outcome.point is None:
            continue
        outcome = replace(outcome, severity="warning", assumption="this depends on the data")
        witness = Witness(run, outcome.point)
        last = witness.number(position.last)
        narrowed = wrapped(last, dtype.low, dtype.high)
        fault = f"the arg{position.reduction} is {last} if the last element wins, and is narrowed to {narrowed}"
        return [
            Issue(
                "int32-overflow",
                outcome.severity,
                site,
                f"{last} does not fit {dtype}",
                witness.sentence(fault, outcome, with_place=False),
                _HELP,
                witness=witness.as_json(value=last, wraps_to=narrowed),
                evidence=witness.evidence("position", site),
            )
        ]
    return []
