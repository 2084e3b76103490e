# mypy: allow-untyped-decorators
"""Two of Inductor's helpers, which some releases call with a fifth argument and others without."""

import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers

SOFTMAX_ARGUMENTS = tl.constexpr(len(triton_helpers.online_softmax_reduce.arg_names))


@triton.jit
def any_softmax_reduce(
    top: tl.tensor, total: tl.tensor, axis: tl.constexpr, fast: tl.constexpr, strict: tl.constexpr = False
) -> tl.tuple:
    if SOFTMAX_ARGUMENTS > 4:
        return triton_helpers.online_softmax_reduce(top, total, axis, fast, strict)
    else:
        return triton_helpers.online_softmax_reduce(top, total, axis, fast)


@triton.jit
def any_softmax_combine(
    top: tl.tensor, total: tl.tensor, value: tl.tensor, fast: tl.constexpr, strict: tl.constexpr = False
) -> tl.tuple:
    if SOFTMAX_ARGUMENTS > 4:
        return triton_helpers.online_softmax_combine(top, total, value, fast, strict)
    else:
        return triton_helpers.online_softmax_combine(top, total, value, fast)
