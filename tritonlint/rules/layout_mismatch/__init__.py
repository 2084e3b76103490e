"""layout-mismatch: a view, a size assert or an `out=` contradicts the tensor that it names.

For example, `reinterpret_tensor(buf0, (20, 32), (32, 1), 0)` reaches element 639, so `buf0` must hold 640.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import AssertLayout, Event, ExternCall, Input, View
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.core.graph.sizes import compute
from tritonlint.rules.base.claims import Claim, GraphClaim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.layout_mismatch import attention
from tritonlint.rules.layout_mismatch.comparing import Mismatch, Result, are_equal, pairs_of, spelled
from tritonlint.rules.layout_mismatch.operands import check_call
from tritonlint.rules.layout_mismatch.reshaping import check_reshaping_call, check_shape, check_type
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan
from tritonlint.verdicts import PROVED, Outcome

__all__ = ["attention"]  # importing it registers its check

_RULE = "layout-mismatch"
_HELP = (
    "The wrapper was written for another layout than the tensor has. Compare the sizes, strides and offset here with "
    "those where the tensor is made; for an operator's result, its meta or fake function may be wrong."
)


class Layout(Evidence, tag="layout"):
    needs_wrapper = True

    def plan(self) -> Plan:
        method = "The wrapper runs on its example inputs, up to this line."
        return run_wrapper(self.scene, "check_layout")._replace(method=method)


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    numbers, results = history.numbers, Results(history.graph)
    # An input's first layout is that of the benchmark's example, which a real call does not pass.
    not_yet_asserted = {event.value for event in history.graph.all(Input)}
    for event in history.graph.events:
        outcome: Result = None
        if isinstance(event, View) and isinstance(event.asked, DType):
            outcome = check_type(numbers, event.base, event.asked)
        elif isinstance(event, View) and isinstance(event.asked, tuple):
            outcome = check_shape(numbers, results, event.base, event.asked)
        elif isinstance(event, View):
            outcome = _check_view(numbers, results, event.view)
        elif isinstance(event, AssertLayout) and event.tensor in not_yet_asserted:
            not_yet_asserted.remove(event.tensor)
        elif isinstance(event, AssertLayout):
            outcome = _check_assert(numbers, results, event)
        elif isinstance(event, ExternCall):
            outcome = check_call(numbers, event) or check_reshaping_call(numbers, results, event)
        if outcome is None:
            continue
        if outcome.counterexample:
            yield _issue(numbers, event, outcome.counterexample)
        yield GraphClaim(_RULE, event, event.site, Claim(outcome.verdict, outcome.reason, "layout", None), event)


def _check_view(numbers: Numbers, results: Results, view: Tensor) -> Result:
    """Decide that a view lies within its storage."""
    storage = view.storage
    if view.shape is None or view.strides is None or storage.extent is None:
        return Outcome.unknown("the size of its storage is not known") if storage.allocated else None
    # The view counts elements of `width` bytes, and the storage elements of `unit` bytes.
    width, unit = (view.dtype.size, storage.unit.size) if view.dtype and storage.unit else (1, 1)
    view_end = compute("add", view.offset, sizes.reach(view.shape, view.strides))
    if view.offset == 0 and view_end == storage.extent and width == unit and not storage.from_example:
        return PROVED
    first, end, extent = numbers(view.offset), numbers(view_end), numbers(storage.extent)
    if first is None or end is None or extent is None:
        return Outcome.unknown("its sizes depend on data")
    if end == first or (first >= 0 and end * width <= extent * unit):
        spare = compute("sub", compute("mul", storage.extent, unit), compute("mul", view_end, width))
        is_inside = all(numbers.always(compute("lt", -1, margin)) for margin in (view.offset, spare))
        return Outcome.proved(at_all_sizes=is_inside or view_end == view.offset)
    reach = f"the view starts at element {first}" if first < 0 else f"the view reaches element {end - 1}"
    count = extent * unit // width
    if storage.allocated or _is_extent_exact(results, storage):
        return Outcome.violated(Mismatch(view, f"{reach} of a storage of {count} elements", "corrupted-memory"))
    text = f"{reach} of a tensor of {count} elements; assuming that its storage is no larger"
    return Outcome.violated(Mismatch(view, text, "corrupted-memory", "warning"))


def _is_extent_exact(results: Results, storage: Storage) -> bool:
    _, is_exact = results.extent(storage)
    return is_exact


def _check_assert(numbers: Numbers, results: Results, event: AssertLayout) -> Result:
    """Decide that an assert agrees with what was known of its tensor before."""
    known = event.known
    if known.storage.spoiled:
        return None
    if known.dtype and event.dtype and known.dtype is not event.dtype:
        text = f"the assert wants {event.dtype}, but the tensor is {known.dtype}"
        return Outcome.violated(Mismatch(event.tensor, text, "crash"))
    made = results.shape(known.storage)
    if known.shape is None and made is not None and None not in made and _is_extent_exact(results, known.storage):
        text = f"the assert wants size {spelled(numbers, event.shape)}, but the operator makes {spelled(numbers, made)}"
        return are_equal(numbers, pairs_of(made, event.shape), lambda: Mismatch(event.tensor, text, "crash"))
    shape, strides = known.shape, known.strides
    if shape is None or strides is None or len(shape) != len(strides):
        return None  # the assert is what tells the layout
    pairs = pairs_of(shape, event.shape)
    # torch checks no stride of an empty tensor, nor that of a dimension with one element.
    if 0 not in map(numbers, shape):
        for size, stride, asserted in zip(shape, strides, event.strides, strict=False):
            if numbers(size) != 1 and stride is not None:
                pairs.append((stride, asserted))

    def mismatch() -> Mismatch:
        wanted = f"size {spelled(numbers, event.shape)} and stride {spelled(numbers, event.strides)}"
        found = f"size {spelled(numbers, shape)} and stride {spelled(numbers, strides)}"
        return Mismatch(event.tensor, f"the assert wants {wanted}, but the tensor has {found}", "crash")

    return are_equal(numbers, pairs, mismatch)


def _issue(numbers: Numbers, event: Event, mismatch: Mismatch) -> Issue:
    storage = mismatch.tensor.storage
    names = sizes.names_in(storage.extent)
    issue = Issue(
        rule=_RULE,
        severity=mismatch.severity,
        consequence=mismatch.consequence,
        site=event.site,
        label="this contradicts the tensor's layout",
        message=mismatch.message,
        help=_HELP,
        evidence=Layout(Scene()),
        witness={"sizes": {name: size for name, size in numbers.examples.items() if name in names}},
        event=event,
        cause=(storage, mismatch.tensor.generation),
    )
    if storage.site:
        issue.add_related(storage.site, "allocated here" if storage.allocated else "its size is stated here")
    return issue
