"""The functions of `triton_helpers` that map onto one operation of the builder, or whose arguments vary by release.

The others are written in Triton, in `helper_source.py`, and a new helper usually belongs there.
"""

from __future__ import annotations

from functools import partial

from tritonlint.core.graph.dtypes import ANY, BF16, DType
from tritonlint.core.language import calls, casts, operators, shapes
from tritonlint.core.language.builder import Sorting
from tritonlint.core.language.context import Context
from tritonlint.core.language.library import compile_time, reductions
from tritonlint.core.language.library.table import Table, as_flag
from tritonlint.core.language.values import Block, Function, Unsupported, Value, like
from tritonlint.readers.inductor.helper_source import SOURCE

_HELPERS = Table("triton_helpers")
_HELPERS.add_source(SOURCE)
_HELPERS.add("constexpr_next_power_of_2", compile_time.next_power_of_2)

# Programs wait for each other in these, so each builder has to have its own version of them.
ACROSS_PROGRAMS = ("exclusive_scan_decoupled_lookback", "exclusive_scan_decoupled_lookback_64", "x_grid_barrier")
# These take no pointer, so their result is merely unknown.
NOT_MODELLED = ("inline_asm_pack", "inline_asm_unpack", "pack_value_flag", "unpack_flag", "unpack_value")
ACCESSES = frozenset({*ACROSS_PROGRAMS, "bucketize_binary_search"})


@_HELPERS.entry(*ACROSS_PROGRAMS, *NOT_MODELLED)
def _not_modelled(context: Context, *args: Value, **keywords: Value) -> Value:
    raise Unsupported


@_HELPERS.entry()
def promote_to_tensor(context: Context, x: Value) -> Block:
    block = casts.to_block(context, x)
    return block if block.shape else shapes.expanded(context, block, (1,))


def _floor_division(op: str, context: Context, a: Value, b: Value) -> Block:
    """Computes Python's `//` or `%`, where Triton's own round towards zero."""
    left, right = casts.unified(context, a, b, divides=True)
    if left.dtype is ANY or (left.dtype.kind == "float" and op == "floormod"):
        raise Unsupported
    if not left.dtype.is_integer:
        context.refuse(f"Triton has no `//` on {left.dtype}")
    return operators.combined(context, op, left, right)


_HELPERS.add("div_floor_integer", partial(_floor_division, "floordiv"))
_HELPERS.add("remainder_integer", partial(_floor_division, "floormod"))


def _extreme(op: str, context: Context, a: Value, b: Value) -> Block:
    """It is a `tl.where`, which keeps narrow types. From about torch 2.13 it is `tl.maximum`, which widens bfloat16."""
    left, right = casts.unified(context, a, b)
    if left.dtype is BF16:
        dtype = context.agreed(lambda release: ANY if (3, 7) <= release < (3, 9) else BF16)
        left, right = casts.cast(context, left, dtype), casts.cast(context, right, dtype)
    return operators.combined(context, op, left, right)


_HELPERS.add("minimum", partial(_extreme, "min_nan"))
_HELPERS.add("maximum", partial(_extreme, "max_nan"))
_HELPERS.add("fmaximum", partial(_extreme, "max"))


def _reduction(op: str, context: Context, a: Value, dim: Value) -> Block:
    return reductions.reduce_by(op, context, a, dim)


for _name, _op in {"min2": "min_nan", "max2": "max_nan", "fmin2": "min", "fmax2": "max", "any": "or"}.items():
    _HELPERS.add(_name, partial(_reduction, _op))


@_HELPERS.entry("prod", "prod_inner_tree")
def _product(context: Context, input: Value, axis: Value, reduction_ordering: Value = None) -> Block:
    reductions.note_ordering(context, input, reduction_ordering)
    return reductions.reduce_by("prod", context, input, axis)


@_HELPERS.entry()
def nextafter(context: Context, x: Value, y: Value) -> Block:
    """Unlike libdevice's, this one takes 16-bit floats too."""
    operands = shapes.broadcast(context, casts.to_block(context, x), casts.to_block(context, y))
    return like(operands[0], operands[0].shape, context.arithmetic.math("nextafter", operands, operands[0].dtype))


@_HELPERS.entry()
def sort_with_index(
    context: Context,
    x: Value,
    idxs: Value,
    rnumel: Value,
    dim: Value = None,
    stable: Value = False,
    descending: Value = False,
) -> tuple[Block, ...]:
    """Sorts values with their indices. The lanes whose index is not below `rnumel` go last."""
    blocks = [casts.to_block(context, x), casts.to_block(context, idxs)]
    if rnumel is not None:
        blocks.append(operators.on_blocks(context, "<", blocks[1], rnumel))
    values, indices, *is_real = shapes.broadcast(context, *blocks)
    reductions.require_last_axis(values, dim)
    handles = context.reductions.sort(values, Sorting(as_flag(descending), as_flag(stable), indices, *is_real))
    return like(values, values.shape, handles[0]), like(indices, values.shape, handles[1])


@_HELPERS.entry()
def bucketize_binary_search(context: Context, values: Value, boundaries: Value, *rest: Value) -> Value:
    """Brings each release's arguments into the order of `_binary_search`."""
    if len(rest) >= 3 and isinstance(rest[0], DType):  # torch 2.5 and earlier have one row, and no sorter
        dtype, right, size = rest[:3]
        rest = (size, size, 1, 0, dtype, right, None, None, None)
    if len(rest) < 9:
        raise Unsupported
    return calls.call_own(context, "triton_helpers._binary_search", values, boundaries, *rest[:9])


def _select_one(narrows: bool, context: Context, x: Value, mask: Value, dim: Value, keep_dims: Value = False) -> Value:
    dtype = casts.type_of(x)
    if dtype is not ANY and dtype.bits < 32 and not narrows and context.dialect.oldest >= (3, 3):
        context.refuse(f"select_one sums in 32 bits, and cannot bitcast that back to {dtype}")
    return calls.call_own(context, "triton_helpers._selected_lane", x, mask, dim, keep_dims)


# The key says whether the release's `select_one` narrows its sum again.
FUNCTIONS: dict[bool, dict[str, Function]] = {
    narrows: {**_HELPERS, "triton_helpers.select_one": partial(_select_one, narrows)} for narrows in (False, True)
}
