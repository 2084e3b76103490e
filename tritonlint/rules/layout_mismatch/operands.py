"""Checks the operands of a `copy_`, and of an operator that writes to an `out=`, against each other."""

from __future__ import annotations

from itertools import zip_longest

from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.aten import calls
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.rules.layout_mismatch.comparing import Mismatch, Result, are_equal, pairs_of, spelled, weakest
from tritonlint.verdicts import Outcome


def check_call(numbers: Numbers, call: ExternCall) -> Result:
    given = call.arguments
    if calls.is_call_of(call, "aten.copy_") and isinstance(target := given["self"], Tensor):
        return _broadcasts(numbers, call, given["src"], target)
    out = given.get("out") if call.row_name else None
    if not isinstance(out, Tensor):
        return None
    if calls.factors_of(call):
        return weakest(_product(numbers, call, out), _overlapping_output(numbers, call, out))
    if calls.is_call_of(call, "aten.randint") and _shape_of(out) is not None:
        asked = given["size"]
        if isinstance(asked, list) and all(map(sizes.is_size, asked)):
            return _fits_output(numbers, call, tuple(asked), out)
    return None


def _shape_of(operand: object) -> Sizes | None:
    if isinstance(operand, Tensor) and operand.strides is not None and not operand.storage.spoiled:
        return operand.shape
    return None


def _fits_output(numbers: Numbers, call: ExternCall, made: Sizes, out: Tensor) -> Result:
    shape = out.shape or ()

    def mismatch() -> Mismatch:
        text = f"{call.operator} makes {spelled(numbers, made)}, but its `out=` has size {spelled(numbers, shape)}"
        return Mismatch(out, f"{text}, so torch resizes it or raises", "wrong-numbers")

    return are_equal(numbers, pairs_of(made, shape), mismatch)


def _broadcasts(numbers: Numbers, call: ExternCall, source: object, target: Tensor) -> Result:
    given, wanted = _shape_of(source), _shape_of(target)
    if given is None or wanted is None:
        return None
    pairs = [(a, b) for a, b in zip_longest(given[::-1], wanted[::-1], fillvalue=1) if numbers(a) != 1]
    text = f"{call.operator} cannot broadcast {spelled(numbers, given)} to {spelled(numbers, wanted)}"
    return are_equal(numbers, pairs, lambda: Mismatch(target, text, "crash"))


def _overlapping_output(numbers: Numbers, call: ExternCall, out: Tensor) -> Result:
    shape, strides = numbers.all(out.shape) or (), numbers.all(out.strides) or ()
    if 0 not in shape and any(size > 1 and stride == 0 for size, stride in zip(shape, strides, strict=False)):
        text = f"the `out=` of {call.operator} has a stride of 0, so its elements overlap"
        return Outcome.violated(Mismatch(out, text, "crash"))
    return None


def _product(numbers: Numbers, call: ExternCall, out: Tensor) -> Result:
    factors = calls.factors_of(call)
    left, right = (factor.shape if isinstance(factor, Tensor) and factor.strides else None for factor in factors)
    if not (left and right and out.shape and out.strides):
        return Outcome.unknown("the shape of an operand is not known")
    if len(left) < 2 or len(left) != len(right):
        text = f"{call.operator} cannot multiply tensors of {len(left)} and {len(right)} dimensions"
        return Outcome.violated(Mismatch(out, text, "crash"))
    dtypes = dict.fromkeys(tensor.dtype for tensor in (*factors, out) if isinstance(tensor, Tensor) and tensor.dtype)
    keeps_dtype = calls.is_call_of(call, "aten.mm", "aten.bmm", "aten.addmm", "aten.baddbmm")
    if keeps_dtype and len(dtypes) > 1 and "out_dtype" not in call.arguments:
        text = f"{call.operator} is given both {' and '.join(map(str, dtypes))}"
        return Outcome.violated(Mismatch(out, text, "crash"))

    def cannot_multiply() -> Mismatch:
        text = f"{call.operator} cannot multiply {spelled(numbers, left)} by {spelled(numbers, right)}"
        return Mismatch(out, text, "crash")

    inner_and_batch = [(left[-1], right[-2]), *zip(left[:-2], right[:-2], strict=True)]
    return weakest(
        are_equal(numbers, inner_and_batch, cannot_multiply),
        _fits_output(numbers, call, (*left[:-1], right[-1]), out),
        _broadcasts(numbers, call, call.arguments["self"], out) if "beta" in call.arguments else None,
    )
