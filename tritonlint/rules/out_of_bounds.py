"""out-of-bounds: a live lane reads or writes outside its buffer."""

from __future__ import annotations

from tritonlint.analysis.symbolic.record import Address, MemoryAccess
from tritonlint.analysis.symbolic.search import Counterexample, KernelOutcome, search
from tritonlint.core.graph.dtypes import ANY
from tritonlint.core.graph.kernels import Provenance
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query, holds_on_machine
from tritonlint.core.prove.evaluate import Evaluator, Point
from tritonlint.core.prove.terms import Expr, Kind, free, subterms
from tritonlint.rules.base.addresses import judge_accesses, mistyped_pointers
from tritonlint.rules.base.consequences import of_straying
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness, differs_on_machine
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, access_kind
from tritonlint.rules.repro.methods import STUBBED, require_whole_launch, watch
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import operands_of, width_of, with_assert
from tritonlint.verdicts import PROVED, Outcome

_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
_HELP = (
    "Either the index or its mask is wrong, or the buffer is too small for it. Compare the strides in the index with "
    "the buffer's, and check that the mask covers every axis that the index uses."
)
_IN_THE_MODEL = (
    " If the strides differ by padding, set `torch._inductor.config.comprehensive_padding = False` or use torch 2.14; "
    "a `.contiguous()` inside the compiled function changes nothing."
)


class Overrun(Evidence, tag="bounds"):
    parameter: str
    first: int
    end: int
    is_bad_address = True

    def plan(self) -> Plan:
        rewrite, instance, parameter = Rewrite(self.scene), self.scene.instance(), self.parameter
        watch(rewrite, instance)
        arguments, buffer = rewrite.arguments, rewrite.arguments.buffer(parameter)
        if buffer.extent is None or buffer.offset is None:
            start, end = arguments.address(parameter, self.first), arguments.address(parameter, self.end)
        else:
            start = arguments.storage_start(parameter)
            end = start + buffer.extent
        place = {"parameter": parameter, "base": arguments.address(parameter), "start": start, "end": end}
        return Plan(rewrite.finish(), call_of("check_bounds", "entry", program=instance.program, **place), STUBBED)

    def short(self) -> ShortScript:
        require_whole_launch(self.scene)
        tree = KernelTree(self.scene.kernel.source)
        pointer, mask = operands_of(tree.find(self.scene.span, lambda each: bool(access_kind(each)), "access"))
        if "pointer_type" in self.scene.kernel.source:
            raise Unstageable("the pointer is re-typed")
        buffer, width = self.scene.launch.buffers[self.parameter], width_of(self.scene, self.parameter)
        start, extent = buffer.offset or 0, buffer.extent or 0
        offset = f"(({pointer}).to(tl.int64) - {self.parameter}.to(tl.int64)) // {width}"
        claim = f"({-(start // width)} <= watched) & (watched < {(extent - start) // width})"
        return with_assert(self.scene, claim, mask, f"outside {self.parameter}", [f"watched = {offset}"])


@checks_kernel(Stage.ADDRESSES)
def check(trial: Trial) -> list[Issue]:
    bounds = _Bounds(trial)
    judge_accesses(trial, bounds.check_access)
    return [issue for issue, _ in bounds.reported]


def _larger_storage(origin: Provenance, storage: Storage | None) -> str:
    unsure = storage and not storage.allocated and (storage.stretched or origin.reaches_past_views)
    return "this assumes that the caller's storage is no larger than the view" if unsure else ""


class _Bounds:
    def __init__(self, trial: Trial) -> None:
        self.run, self._trial, self._mistyped = trial.run, trial, mistyped_pointers(trial.run)
        self.reported: list[tuple[Issue, Point]] = []
        self._limits: dict[tuple[str, int, Expr], tuple[Expr, Expr]] = {}

    def check_access(self, access: MemoryAccess, pointer: Address, conditions: Conditions) -> KernelOutcome:
        run = self.run
        assert pointer.param is not None
        buffer = run.buffers.get(pointer.param)
        if buffer is None or buffer.extent is None or buffer.offset is None or pointer.dtype is ANY:
            dead = run.decider.prover.context(conditions).ranges.impossible
            return PROVED if dead else Outcome.unknown(f"it is not known how large {pointer.param} is")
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
            return PROVED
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
        vouches = run.meta.tiled and not any(free(each) & data for each in (*access.flow.path, access.mask))
        outcome = search(
            run,
            Query(conditions, outside, replay, (offset,)),
            access.flow.asserts,
            zeros_are_valid=overruns_whatever_the_data if vouches else None,
        )
        is_explained = pointer.param in self._mistyped or self._trial.is_violated(access)
        if outcome.counterexample and not is_explained:
            self._report(access, outcome.counterexample, (*conditions, outside), first, end)
        return outcome

    def _report(self, access: MemoryAccess, outcome: Counterexample, fault: Conditions, first: Expr, end: Expr) -> None:
        assert access.pointer is not None and access.pointer.param is not None
        param = access.pointer.param
        for issue, point in self.reported:
            # One lane that breaks both, or one buffer that is too small for both, is one cause.
            lanes = {var: 0 for var in self.run.space.variables if var.kind in (Kind.LANE, Kind.STEP, Kind.DATA)}
            if (issue.parameter == param or Evaluator({**lanes, **point}).holds(fault)) and not outranks(
                outcome.severity, issue.severity
            ):
                issue.also(access.site, "this is out of bounds too")
                return
        from tritonlint.rules.base.quoted_bounds import quote, spelled_size

        witness = Witness(self.run, outcome.point)
        offset, low, high = (witness.value(each) for each in (access.pointer.offset, first, end))
        valid = f"only offsets {low} to {high - 1} lie in its buffer" if low < high else "its buffer is empty"
        if any(term.op == "float" for term in subterms(access.pointer.offset)):
            valid += " (the index is rounded through floats)"
        reach = quote(witness, access.pointer.offset, fault[:-1], first, build.sub(end, 1))
        extent = spelled_size(witness, end) if first == 0 else None
        bounds = reach.text and f"its bounds are {reach.text}" + (f" of {extent}" if extent else "")
        lowest, highest = (offset if each is None else each for each in (reach.low, reach.high))
        issue = Issue(
            "out-of-bounds",
            outcome.severity,
            access.site,
            f"{_VERBS[access.kind]} {param}[{offset}]",
            witness.sentence(f"{_VERBS[access.kind]} {param}[{offset}], but {valid}", outcome, bound=bounds),
            _HELP + _IN_THE_MODEL * (self.run.meta.tiled and access.kind == "load"),
            Overrun(witness.scene(access.site, witness.instance(access.site, access)), param, low, high),
            param,
            witness.as_json(pointer=param, offset=offset, first=low, end=high, low=reach.low, high=reach.high),
            # Only a real lane would be right if the buffer were larger.
            doubt=_larger_storage
            if all(witness.number(axis.live) != 0 for axis in access.flow.active_axes())
            else None,
            blames_buffer=True,
            bound=reach.condition,
            consequence=of_straying(access, max(low - lowest, highest + 1 - high), witness),
        )
        self.reported.append((issue, outcome.point))
