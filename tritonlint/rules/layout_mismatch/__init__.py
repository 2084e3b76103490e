"""layout-mismatch: a view, a size assert or an `out=` contradicts the tensor that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...dataflow import operators
from ...dataflow.history import History
from ...dataflow.views import Numbers
from ...graph import sizes
from ...graph.events import AssertLayout, Event, ExternCall, Input, View
from ...graph.memory import Sizes, Tensor
from ...graph.sizes import Size, compute
from ...judging.claims import Accusation, Claim, Standing, Verdict
from ...judging.issue import Issue
from ...judging.registry import checks_history
from ...results import Consequence
from ...staging.evidence import Evidence, Scene
from ...staging.methods import run_wrapper
from ...staging.plan import Plan

_RULE = "layout-mismatch"
_PRODUCTS = {"mm": 0, "mm_dtype": 0, "_int_mm": 0, "bmm": 0, "bmm_dtype": 0, "addmm": 1, "bias_addmm": 1, "baddbmm": 1}
_HELP = (
    "The wrapper was written for another layout than the tensor has. Compare the sizes, strides and offset here with "
    "those where the tensor is made; for an operator's result, its meta or fake function may be wrong."
)


class Layout(Evidence, tag="layout"):
    needs_wrapper = True

    def plan(self) -> Plan:
        method = "The wrapper runs on its example inputs, up to this line."
        return run_wrapper(self.scene, "check_layout")._replace(method=method)


class _Mismatch(NamedTuple):
    tensor: Tensor
    message: str
    consequence: Consequence


_Result = _Mismatch | Standing | str | None  # a string says why it is unknown; None, that there is no claim


@checks_history
def check(history: History) -> Iterator[Claim | Accusation]:
    numbers = history.numbers
    # An input's first layout is that of the benchmark's example, which a real call does not pass.
    unchecked = {event.value for event in history.graph.all(Input)}
    for event in history.graph.events:
        result: _Result = None
        if isinstance(event, View):
            result = _view(history, event.view)
        elif isinstance(event, AssertLayout):
            result = None if event.tensor in unchecked else _assertion(numbers, event)
            unchecked.discard(event.tensor)
        elif isinstance(event, ExternCall):
            result = _product(numbers, event)
        if isinstance(result, _Mismatch):
            yield Accusation(_issue(numbers, event, result), event)
        if result is not None:
            standing = Standing.UNKNOWN if isinstance(result, str) else result
            standing = Standing.VIOLATED if isinstance(standing, _Mismatch) else standing
            reason = result if isinstance(result, str) else ""
            yield Claim(_RULE, event, event.site, Verdict(standing, reason, "layout", None), event)


def _view(history: History, view: Tensor) -> _Result:
    storage, numbers = view.storage, history.numbers
    if view.shape is None or view.strides is None or storage.extent is None:
        return None if not storage.allocated else "the size of its storage is not known"
    width, unit = (view.dtype.size, storage.unit.size) if view.dtype and storage.unit else (1, 1)
    end = compute("add", view.offset, sizes.reach(view.shape, view.strides))
    if view.offset == 0 and end == storage.extent and width == unit and not storage.from_example:
        return Standing.PROVED
    first, last, extent = numbers(view.offset), numbers(end), numbers(storage.extent)
    if first is None or last is None or extent is None:
        return "its sizes depend on data"
    if last == first or (first >= 0 and last * width <= extent * unit):
        is_general = not any(map(sizes.is_symbolic, (view.offset, end, storage.extent)))
        return Standing.PROVED if is_general else Standing.PROVED_AT_EXAMPLE
    if not storage.allocated:
        return "it reaches past the tensor that it views, whose storage may be larger"
    reach = f"starts at element {first}" if first < 0 else f"reaches element {last - 1}"
    return _Mismatch(view, f"the view {reach} of a storage of {extent * unit // width} elements", "corrupted-memory")


def _compared(numbers: Numbers, pairs: list[tuple[Size, Size]], mismatch: Callable[[], _Mismatch]) -> _Result:
    values = [(numbers(a), numbers(b)) for a, b in pairs if a != b or a is None]
    if any(a != b for a, b in values if a is not None and b is not None):
        return mismatch()
    if any(None in pair for pair in values):
        return "its sizes depend on data"
    return Standing.PROVED_AT_EXAMPLE if values else Standing.PROVED


def _spelled(numbers: Numbers, given: Sizes) -> str:
    return str(numbers.all(given) or given)


def _assertion(numbers: Numbers, event: AssertLayout) -> _Result:
    shape, strides = event.known.shape, event.known.strides
    if shape is None or strides is None or len(shape) != len(strides) or event.known.storage.spoiled:
        return None  # the assert is what tells the layout
    pairs: list[tuple[Size, Size]] = [(len(shape), len(event.shape)), *zip(shape, event.shape, strict=False)]
    # The stride of a dimension with one element is not checked, nor any of an empty tensor.
    steps = zip(shape, strides, event.strides, strict=False) if 0 not in map(numbers, shape) else ()
    pairs += [(a, b) for size, a, b in steps if numbers(size) != 1 and a is not None]

    def mismatch() -> _Mismatch:
        wanted = f"size {_spelled(numbers, event.shape)} and stride {_spelled(numbers, event.strides)}"
        found = f"size {_spelled(numbers, shape)} and stride {_spelled(numbers, strides)}"
        return _Mismatch(event.tensor, f"the assert wants {wanted}, but the tensor has {found}", "crash")

    return _compared(numbers, pairs, mismatch)


def _product(numbers: Numbers, call: ExternCall) -> _Result:
    """The matrix products are what a wrapper calls with `out=`."""
    name, out = operators.named(call)[1], call.keywords.get("out")
    factors = call.args[_PRODUCTS[name] :][:2] if name in _PRODUCTS and operators.is_torchs_own(call) else ()
    if len(factors) < 2 or not isinstance(out, Tensor):
        return None
    left, right = (each.shape if isinstance(each, Tensor) and each.strides else None for each in factors)
    if not (left and right and (shape := out.shape) and out.strides):
        return "the shape of an operand is not known"
    if len(left) < 2 or len(left) != len(right):
        return _Mismatch(
            out, f"{call.operator} cannot multiply tensors of {len(left)} and {len(right)} dimensions", "crash"
        )
    a, b, made = left, right, (*left[:-1], right[-1])

    def misfit() -> _Mismatch:
        return _Mismatch(
            out, f"{call.operator} cannot multiply {_spelled(numbers, a)} by {_spelled(numbers, b)}", "crash"
        )

    def resized() -> _Mismatch:
        text = f"{call.operator} makes {_spelled(numbers, made)}, but its `out=` has size {_spelled(numbers, shape)}"
        return _Mismatch(out, f"{text}, so torch resizes it or raises", "wrong-numbers")

    inner = _compared(numbers, [(left[-1], right[-2]), *zip(left[:-2], right[:-2], strict=True)], misfit)
    outer = _compared(numbers, [(len(made), len(shape)), *zip(made, shape, strict=False)], resized)
    types = [each.dtype for each in (*factors, out) if isinstance(each, Tensor) and each.dtype]
    keeps_type = name in ("mm", "bmm", "addmm", "baddbmm") and len(call.args) == _PRODUCTS[name] + 2
    if keeps_type and len(set(types)) > 1 and "out_dtype" not in call.keywords:
        return _Mismatch(out, f"{call.operator} is given both {' and '.join(map(str, dict.fromkeys(types)))}", "crash")
    return min(inner, outer, key=lambda each: each if isinstance(each, Standing) else isinstance(each, str) + 1)


def _issue(numbers: Numbers, event: Event, mismatch: _Mismatch) -> Issue:
    storage = mismatch.tensor.storage
    issue = Issue(
        _RULE,
        "error",
        event.site,
        "this contradicts the tensor's layout",
        mismatch.message,
        _HELP,
        Layout(Scene()),
        witness={"sizes": {n: size for n, size in numbers.examples.items() if n in sizes.names_in(storage.extent)}},
        cause=(storage, mismatch.tensor.tenancy),
        consequence=mismatch.consequence,
    )
    if storage.site:
        issue.also(storage.site, "allocated here" if storage.allocated else "its size is stated here")
    return issue
