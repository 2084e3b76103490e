"""Checks that a tensor can have the shape or the type that a `view` or a `reshape` asks for. torch raises if not."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.aten import calls
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Sizes, Tensor
from tritonlint.rules.layout_mismatch.comparing import Mismatch, Result, are_equal, spelled, weakest
from tritonlint.verdicts import PROVED, Outcome

_MUST_VIEW = ("aten.view", "aten._unsafe_view", "aten.view_as")
_MAY_COPY = ("aten.reshape", "aten.reshape_as")


def check_reshaping_call(numbers: Numbers, results: Results, call: ExternCall) -> Result:
    if not calls.is_call_of(call, *_MUST_VIEW, *_MAY_COPY, "aten.expand"):
        return None
    base, asked, *_ = call.arguments.values()
    if not isinstance(base, Tensor):
        return None
    if isinstance(asked, DType):
        return check_type(numbers, base, asked)
    if isinstance(asked, Tensor):
        asked = asked.known_shape
    if not isinstance(asked, list | tuple):
        return None
    shape = tuple(size if sizes.is_size(size) else None for size in asked)
    if calls.is_call_of(call, "aten.expand"):
        return _check_expansion(numbers, base, shape)
    return check_shape(numbers, results, base, shape, must_view=calls.is_call_of(call, *_MUST_VIEW))


def check_shape(numbers: Numbers, results: Results, base: Tensor, asked: Sizes, *, must_view: bool = True) -> Result:
    shape = results.shape(base.storage) if base.shape is None else base.known_shape
    if shape is None:
        return Outcome.unknown("the shape of its tensor is not known")
    count, stated = sizes.product(shape), sizes.product([size for size in asked if size != -1])

    def mismatch() -> Mismatch:
        text = (
            f"{numbers(count)} elements, of size {spelled(numbers, shape)}, cannot have size {spelled(numbers, asked)}"
        )
        return Mismatch(base, text, "crash")

    if (
        asked.count(-1) > 1
        or any(isinstance(size, int) and size < -1 for size in asked)
        or (-1 in asked and stated == 0)
    ):
        return Outcome.violated(mismatch())
    pair = (sizes.compute("floormod", count, stated), 0) if -1 in asked else (count, stated)
    fits = are_equal(numbers, [pair], mismatch)
    if not must_view or not fits.holds_at_example:
        return fits
    inferred = sizes.compute("floordiv", count, stated) if -1 in asked else None
    return weakest(fits, _check_strides(numbers, base, tuple(inferred if size == -1 else size for size in asked)))


def _check_strides(numbers: Numbers, base: Tensor, asked: Sizes) -> Result:
    if base.shape is not None and base.strides == sizes.contiguous_strides(base.shape):
        return PROVED
    shape, strides, wanted = numbers.all(base.shape), numbers.all(base.strides), numbers.all(asked)
    if shape is None or strides is None or wanted is None or len(shape) != len(strides):
        return Outcome.unknown("the strides of its tensor are not known")
    if not _can_view(shape, strides, wanted):
        text = f"size {shape} with stride {strides} cannot be viewed as size {wanted} without a copy"
        return Outcome.violated(Mismatch(base, text, "crash"))
    return Outcome.proved(at_all_sizes=(shape, strides, wanted) == (base.shape, base.strides, asked))


def _can_view(shape: Sequence[int], strides: Sequence[int], wanted: Sequence[int]) -> bool:
    """No new dimension may cross a place where the old ones leave a gap or change their order."""
    if 0 in shape:
        return True
    boundaries = {math.prod(wanted[axis:]) for axis in range(len(wanted))}
    elements, next_stride = 1, None
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1:
            if next_stride not in (None, stride) and elements not in boundaries:
                return False
            elements, next_stride = elements * size, stride * size
    return True


def check_type(numbers: Numbers, base: Tensor, dtype: DType) -> Result:
    """Elements of another size need a dense last dimension, and wider ones must divide it and every other stride."""
    shape, strides = base.known_shape, base.strides
    if base.dtype is None or base.dtype.size == dtype.size:
        return None
    if shape is None or strides is None:
        return Outcome.unknown("the layout of its tensor is not known")
    layout = f"size {spelled(numbers, shape)} with stride {spelled(numbers, strides)}"
    mismatch = Mismatch(base, f"{base.dtype} of {layout} cannot be viewed as {dtype}", "crash")
    if not shape or not strides:
        return Outcome.violated(mismatch)
    ratio = max(dtype.size // base.dtype.size, 1)
    counts = (shape[-1], base.offset, *strides[:-1]) if ratio > 1 else ()
    remainders = [(sizes.compute("floormod", count, ratio), 0) for count in counts]
    return are_equal(numbers, [(strides[-1], 1), *remainders], lambda: mismatch)


def _check_expansion(numbers: Numbers, base: Tensor, asked: Sizes) -> Result:
    if (shape := base.known_shape) is None:
        return None
    kept = [(old, new) for old, new in zip(shape[::-1], asked[::-1], strict=False) if new != -1 and numbers(old) != 1]
    text = f"size {spelled(numbers, shape)} cannot be expanded to {spelled(numbers, asked)}"
    return are_equal(numbers, [(len(shape), min(len(shape), len(asked))), *kept], lambda: Mismatch(base, text, "crash"))
