"""layout-mismatch: a view, a size assert or an `out=` contradicts the tensor that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.aten import calls
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import AssertLayout, Event, ExternCall, Input, View
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.results import Consequence, Severity
from tritonlint.rules.base.claims import Claim, GraphClaim
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan
from tritonlint.verdicts import PROVED, Outcome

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


class _Mismatch(NamedTuple):
    tensor: Tensor
    message: str
    consequence: Consequence
    severity: Severity = "error"


_Result = Outcome[_Mismatch] | None  # None where there is nothing to claim


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    numbers, results = history.numbers, Results(history.graph)
    # An input's first layout is that of the benchmark's example, which a real call does not pass.
    unchecked = {event.value for event in history.graph.all(Input)}
    for event in history.graph.events:
        result: _Result = None
        if isinstance(event, View):
            result = _view(history, results, event.view)
        elif isinstance(event, AssertLayout):
            result = None if event.tensor in unchecked else _assertion(numbers, results, event)
            unchecked.discard(event.tensor)
        elif isinstance(event, ExternCall):
            result = _call(numbers, event)
        if result and result.counterexample:
            yield replace(_issue(numbers, event, result.counterexample), event=event)
        if result:
            yield GraphClaim(_RULE, event, event.site, Claim(result.verdict, result.reason, "layout", None), event)


def _view(history: History, results: Results, view: Tensor) -> _Result:
    storage, numbers = view.storage, history.numbers
    if view.shape is None or view.strides is None or storage.extent is None:
        return None if not storage.allocated else Outcome.unknown("the size of its storage is not known")
    width, unit = (view.dtype.size, storage.unit.size) if view.dtype and storage.unit else (1, 1)
    end = compute("add", view.offset, sizes.reach(view.shape, view.strides))
    if view.offset == 0 and end == storage.extent and width == unit and not storage.from_example:
        return PROVED
    first, last, extent = numbers(view.offset), numbers(end), numbers(storage.extent)
    if first is None or last is None or extent is None:
        return Outcome.unknown("its sizes depend on data")
    if last == first or (first >= 0 and last * width <= extent * unit):
        is_general = not any(map(sizes.is_symbolic, (view.offset, end, storage.extent)))
        return Outcome.proved(at_all_sizes=is_general)
    reach = f"the view starts at element {first}" if first < 0 else f"the view reaches element {last - 1}"
    count = extent * unit // width
    if storage.allocated or results.extent(storage)[1]:
        return Outcome.violated(_Mismatch(view, f"{reach} of a storage of {count} elements", "corrupted-memory"))
    text = f"{reach} of a tensor of {count} elements; this takes its storage to be no larger than it"
    return Outcome.violated(_Mismatch(view, text, "corrupted-memory", "warning"))


def _compared(numbers: Numbers, pairs: list[tuple[Size, Size]], mismatch: Callable[[], _Mismatch]) -> _Result:
    values = [(numbers(a), numbers(b)) for a, b in pairs if a != b or a is None]
    if any(a != b for a, b in values if a is not None and b is not None):
        return Outcome.violated(mismatch())
    if any(None in pair for pair in values):
        return Outcome.unknown("its sizes depend on data")
    return Outcome.proved(at_all_sizes=not values)


def _spelled(numbers: Numbers, given: Sizes) -> str:
    return str(numbers.all(given) or given)


def _same_shape(numbers: Numbers, a: Sizes, b: Sizes, mismatch: Callable[[], _Mismatch]) -> _Result:
    return _compared(numbers, [(len(a), len(b)), *zip(a, b, strict=False)], mismatch)


def _worst(*results: _Result) -> _Result:
    claims = (each for each in results if each is not None)
    return min(claims, key=lambda outcome: outcome.verdict.strength, default=None)


def _assertion(numbers: Numbers, results: Results, event: AssertLayout) -> _Result:
    shape, strides, dtype = event.known.shape, event.known.strides, event.known.dtype
    if event.known.storage.spoiled:
        return None
    if dtype and event.dtype and dtype is not event.dtype:
        return Outcome.violated(
            _Mismatch(event.tensor, f"the assert wants {event.dtype}, but the tensor is {dtype}", "crash")
        )
    made, is_exact = results.shape(event.known.storage), results.extent(event.known.storage)[1]
    if shape is None and made is not None and is_exact and None not in made:
        text = (
            f"the assert wants size {_spelled(numbers, event.shape)}, but the operator makes {_spelled(numbers, made)}"
        )
        return _same_shape(numbers, made, event.shape, lambda: _Mismatch(event.tensor, text, "crash"))
    if shape is None or strides is None or len(shape) != len(strides):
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


def _shape_of(operand: object) -> Sizes | None:
    is_known = isinstance(operand, Tensor) and operand.strides is not None and not operand.storage.spoiled
    return operand.shape if is_known and isinstance(operand, Tensor) else None


def _call(numbers: Numbers, call: ExternCall) -> _Result:
    given = call.arguments
    if calls.is_call_of(call, "aten.copy_") and isinstance(target := given["self"], Tensor):
        return _spread(numbers, call, given["src"], target)
    out = given.get("out") if call.row_name else None
    if not isinstance(out, Tensor):
        return None
    if calls.factors_of(call):
        return _worst(_product(numbers, call, out), _overlap(numbers, call, out))
    asked, shape = given["size"] if calls.is_call_of(call, "aten.randint") else None, _shape_of(out)
    if isinstance(asked, list) and all(map(sizes.is_size, asked)) and shape is not None:
        return _same_shape(numbers, tuple(asked), shape, partial(_resized, numbers, call, tuple(asked), out))
    return None


def _resized(numbers: Numbers, call: ExternCall, made: Sizes, out: Tensor) -> _Mismatch:
    text = (
        f"{call.operator} makes {_spelled(numbers, made)}, but its `out=` has size {_spelled(numbers, out.shape or ())}"
    )
    return _Mismatch(out, f"{text}, so torch resizes it or raises", "wrong-numbers")


def _spread(numbers: Numbers, call: ExternCall, source: object, target: Tensor) -> _Result:
    """The source is broadcast."""
    given, wanted = _shape_of(source), _shape_of(target)
    if given is None or wanted is None:
        return None
    pairs = [(a, b) for a, b in zip_longest(given[::-1], wanted[::-1], fillvalue=1) if numbers(a) != 1]
    text = f"{call.operator} cannot broadcast {_spelled(numbers, given)} to {_spelled(numbers, wanted)}"
    return _compared(numbers, pairs, lambda: _Mismatch(target, text, "crash"))


def _overlap(numbers: Numbers, call: ExternCall, out: Tensor) -> _Result:
    shape, strides = numbers.all(out.shape) or (), numbers.all(out.strides) or ()
    if 0 not in shape and any(size > 1 and stride == 0 for size, stride in zip(shape, strides, strict=False)):
        return Outcome.violated(
            _Mismatch(out, f"the `out=` of {call.operator} has a stride of 0, so its elements overlap", "crash")
        )
    return None


def _product(numbers: Numbers, call: ExternCall, out: Tensor) -> _Result:
    factors = calls.factors_of(call)
    left, right = (each.shape if isinstance(each, Tensor) and each.strides else None for each in factors)
    if not (left and right and (shape := out.shape) and out.strides):
        return Outcome.unknown("the shape of an operand is not known")
    if len(left) < 2 or len(left) != len(right):
        return Outcome.violated(
            _Mismatch(
                out, f"{call.operator} cannot multiply tensors of {len(left)} and {len(right)} dimensions", "crash"
            )
        )
    a, b, made = left, right, (*left[:-1], right[-1])

    def misfit() -> _Mismatch:
        return _Mismatch(
            out, f"{call.operator} cannot multiply {_spelled(numbers, a)} by {_spelled(numbers, b)}", "crash"
        )

    inner = _compared(numbers, [(left[-1], right[-2]), *zip(left[:-2], right[:-2], strict=True)], misfit)
    outer = _same_shape(numbers, made, shape, partial(_resized, numbers, call, made, out))
    added = _spread(numbers, call, call.arguments["self"], out) if "beta" in call.arguments else None
    types = [each.dtype for each in (*factors, out) if isinstance(each, Tensor) and each.dtype]
    keeps_type = calls.is_call_of(call, "aten.mm", "aten.bmm", "aten.addmm", "aten.baddbmm")
    if keeps_type and len(set(types)) > 1 and "out_dtype" not in call.arguments:
        return Outcome.violated(
            _Mismatch(out, f"{call.operator} is given both {' and '.join(map(str, dict.fromkeys(types)))}", "crash")
        )
    return _worst(inner, outer, added)


def _issue(numbers: Numbers, event: Event, mismatch: _Mismatch) -> Issue:
    storage = mismatch.tensor.storage
    issue = Issue(
        _RULE,
        mismatch.severity,
        event.site,
        "this contradicts the tensor's layout",
        mismatch.message,
        _HELP,
        Layout(Scene()),
        witness={"sizes": {n: size for n, size in numbers.examples.items() if n in sizes.names_in(storage.extent)}},
        cause=(storage, mismatch.tensor.generation),
        consequence=mismatch.consequence,
    )
    if storage.site:
        issue.also(storage.site, "allocated here" if storage.allocated else "its size is stated here")
    return issue
