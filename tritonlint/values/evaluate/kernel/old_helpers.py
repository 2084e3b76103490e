"""Inductor's helpers as they are up to torch 2.11, where that gives other values than the later ones of the library."""

from __future__ import annotations

from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table
from tritonlint.core.language.values import Function, Unsupported, Value

_LAST_TRITON = (3, 6)  # that of torch 2.11

# Each takes a helper's later result and its arguments. `ilogb` gives the largest int32 for an infinity, and the
# smallest for a NaN. No comparison holds for a NaN, so a search for one never moves up.
_CORRECTIONS = Table("triton_helpers")
_CORRECTIONS.add_source("""
def frexp(result, x):
    exponent = tl.where(tl.abs(x) == float("inf"), -2147483648, result[1])
    return result[0], tl.where(x != x, -2147483647, exponent)

def _is_below(result, values, boundary, right):
    return result | (values != values)
""")


def by_release(name: str) -> Function | None:
    """Returns the helper as the kernel's own release has it, or None if all releases agree on it."""
    if name not in _CORRECTIONS:
        return None

    def helper(context: Context, *args: Value) -> Value:
        if name not in context.conventions.functions:
            raise Unsupported
        result = context.conventions.functions[name](context, *args)
        return _CORRECTIONS[name](context, result, *args) if context.dialect.newest <= _LAST_TRITON else result

    return helper
