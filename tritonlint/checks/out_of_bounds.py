"""out-of-bounds: a live lane reads or writes outside its buffer."""

from __future__ import annotations

from ..kernel.record import Access
from ..kernel.run import KernelRun
from ..prove import build
from ..prove.decide import Query, holds_on_machine
from ..prove.evaluate import Evaluator, Point
from ..prove.terms import Expr, Kind, free, subterms
from ..wrapper.dtypes import ANY
from .hazards import Conditions
from .issue import Issue
from .search import SAFE, Outcome, search
from .witness import Witness, differs_on_machine

_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
_HELP = (
    "Either the index or its mask is wrong, or the buffer is too small for it. Compare the strides in the index with "
    "the buffer's, and check that the mask covers every axis that the index uses."
)


class Bounds:
    def __init__(self, run: KernelRun) -> None:
        self.run = run
        self._reported: list[tuple[Issue, Point]] = []
        self._limits: dict[tuple[str, int, Expr], tuple[Expr, Expr]] = {}

    @property
    def issues(self) -> list[Issue]:
        return [issue for issue, _ in self._reported]

    def check_access(self, access: Access, conditions: Conditions, report: bool) -> Outcome:
        run, pointer = self.run, access.pointer
        assert pointer is not None and pointer.param is not None
        buffer = run.buffers.get(pointer.param)
        if buffer is None or buffer.extent is None or buffer.offset is None or pointer.dtype is ANY:
            dead = run.decider.prover.context(conditions).ranges.impossible
            return SAFE if dead else Outcome(reason=f"the wrapper does not say how large {pointer.param} is")
        key = (pointer.param, pointer.dtype.size, pointer.shift)
        if key not in self._limits:
            start, size = build.add(buffer.offset, pointer.shift), pointer.dtype.size
            self._limits[key] = (
                build.sub(0, build.floordiv(start, size)),
                build.floordiv(build.sub(buffer.extent, start), size),
            )
        first, end = self._limits[key]
        offset = pointer.offset
        ranges = run.decider.prover.context(conditions).ranges
        low, high = ranges.of(offset)
        if ranges.of(first)[1] <= low and high < ranges.of(end)[0]:
            return SAFE
        outside = build.either(build.le(end, offset), build.lt(offset, first))

        def replay(point: Point) -> bool:
            # Inductor leaves out the lower check where it knows more of the data than the kernel shows.
            if run.space.mentions(offset, Kind.DATA) and Evaluator(point)(build.lt(offset, first)):
                return False
            return holds_on_machine(point, (*conditions, outside)) and not differs_on_machine(point, offset)

        def overruns_whatever_the_data(point: Point) -> bool:
            """Valid indices are not negative, so if zeros overrun and larger ones reach further, all do."""
            ones = {var: 1 if var.kind is Kind.DATA else value for var, value in point.items()}
            return bool(Evaluator(point)(end) <= Evaluator(point)(offset) <= Evaluator(ones)(offset))

        data = run.space.bits[Kind.DATA]
        vouches = run.meta.is_tiled_by_inductor and not any(
            free(each) & data for each in (*access.flow.path, access.mask)
        )
        outcome = search(
            run,
            Query(conditions, outside, replay, (offset,)),
            access.flow.asserts,
            zeros_are_valid=overruns_whatever_the_data if vouches else None,
        )
        if outcome.point is not None and report:
            self._report(access, outcome, (*conditions, outside), first, end)
        return outcome

    def _report(self, access: Access, outcome: Outcome, fault: Conditions, first: Expr, end: Expr) -> None:
        assert access.pointer is not None and outcome.point is not None
        param = access.pointer.param
        for issue, point in self._reported:
            # One lane that breaks both, or one buffer that is too small for both, is one cause.
            lanes = {var: 0 for var in self.run.space.variables if var.kind in (Kind.LANE, Kind.STEP, Kind.DATA)}
            if (
                issue.parameter == param or Evaluator({**lanes, **point}).holds(fault)
            ) and outcome.severity >= issue.severity:
                issue.also(access.site, "this is out of bounds too")
                return
        witness = Witness(self.run, outcome.point)
        offset, low, high = (witness.number(each) for each in (access.pointer.offset, first, end))
        valid = f"only offsets {low} to {high - 1} lie in its buffer" if low < high else "its buffer is empty"
        if any(term.op == "float" for term in subterms(access.pointer.offset)):
            valid += " (the index is rounded through floats)"
        issue = Issue(
            "out-of-bounds",
            outcome.severity,
            access.site,
            f"{_VERBS[access.kind]} {param}[{offset}]",
            witness.sentence(f"{_VERBS[access.kind]} {param}[{offset}], but {valid}", outcome),
            _HELP,
            parameter=param,
            needs_larger_buffer=all(witness.number(axis.live) != 0 for axis in access.flow.active_axes()),
            witness=witness.as_json(pointer=param, offset=offset, first=low, end=high),
            evidence=witness.evidence(
                "bounds", access.site, [witness.instance(access.site, access)], first=low, end=high
            ),
        )
        self._reported.append((issue, outcome.point))
