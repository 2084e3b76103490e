"""Loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tritonlint.core.graph.dtypes import ANY, BOOL, BY_SIGNATURE, FP32, DType
from tritonlint.core.language import casts, shapes, strided
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table, other_options
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    Pointer,
    Shape,
    Unsupported,
    Value,
    is_constexpr_number,
)

TL = Table("tl")
READ_MODIFY_WRITE = ("add", "max", "min", "and", "or", "xor", "xchg")
_I8 = BY_SIGNATURE["i8"]


@TL.entry()
def load(
    context: Context,
    pointer: Value,
    mask: Value = None,
    other: Value = None,
    boundary_check: Value = (),
    padding_option: Value = "",
    cache_modifier: Value = "",
    eviction_policy: Value = "",
    volatile: Value = False,
    **options: Value,
) -> Value:
    if options or volatile:
        other_options(context, options)
        context.policy.hint("volatile", pointer, volatile)
    lacks_mask = other is not None and other is not UNKNOWN and mask is None
    if isinstance(pointer, BlockPointer):
        pointer, mask = strided.lanes_of_block(context, pointer, boundary_check)
        other = strided.padding_of(padding_option) if mask and padding_option != "" else None
    elif isinstance(mask, tuple):
        raise Unsupported  # these are a descriptor's offsets, so this is no pointer
    elif lacks_mask and context.all_refuse(lambda release: release.refuses_other_without_mask):
        context.refuse("`other` is given without a mask")
    live = _checked_mask(context, pointer, mask)
    if not isinstance(pointer, Pointer) or pointer.shape is None:
        context.memory.unknown_access("load", "load", pointer if isinstance(pointer, Pointer) else None, live)
        return UNKNOWN
    casts.require_supported(context, pointer.dtype)
    fill, shape, widens = _fill(context, other, pointer.dtype), pointer.shape, context.dialect.loads_widen_pointers
    if widens and shape:
        shape = shapes.common_shape(context, pointer, *filter(None, (live, fill)))
        has_other_rank = any(_has_other_rank(block, pointer.shape) for block in (live, fill))
        if has_other_rank or shapes.differing_setting(context, shape, pointer.shape) is not None:
            context.all_refuse(lambda release: not release.loads_widen_pointers)  # some do not, so it is only a doubt
        pointer = pointer if shape == pointer.shape else shapes.expanded(context, pointer, shape)
    live = live and _fitted(context, live, "mask", shape, equal_ranks=not widens)
    fill = fill and _fitted(context, fill, "`other`", shape, equal_ranks=not widens)
    return Block(pointer.dtype, shape, context.memory.load(pointer, live, fill if live else None))


def _checked_mask(context: Context, pointer: Value, mask: Value) -> Block | None:
    """Returns an access's mask as int1, and refuses an access whose pointer or mask has the wrong type."""
    if isinstance(pointer, Block) and pointer.dtype is not ANY:
        context.refuse(f"memory is reached through a pointer, and this is {pointer.dtype}")
    if mask is None:
        return None
    if not isinstance(mask, Block) and not is_constexpr_number(mask):
        return Block(BOOL, (), context.arithmetic.unknown(BOOL, (), "a mask that is not modelled"))
    dtype = mask.dtype if isinstance(mask, Block) else BOOL
    if dtype not in (BOOL, ANY) and context.all_refuse(lambda release: release.checks_operand_types):
        context.refuse(f"a mask must be int1, not {dtype}")
    return casts.cast(context, mask, BOOL)


def _fitted(context: Context, block: Block, what: str, shape: Shape, equal_ranks: bool) -> Block:
    if block.shape == shape:
        return block
    complaint = f"a {what} of shape {{}} does not fit a pointer of shape {{}}"
    return shapes.broadcast_to(context, block, shape, complaint, equal_ranks)


def _fill(context: Context, other: Value, dtype: DType) -> Block | None:
    """Returns what a load gives in the lanes that its mask leaves out, or None if nothing says."""
    if other is UNKNOWN:
        context.policy.give_up("this `other`")
    if other is None or other is UNKNOWN:
        return None
    fill = casts.to_block(context, other)
    if dtype.is_fp8 and fill.dtype.is_integer:
        fill = casts.cast(context, fill, FP32)
    return _as_element(context, fill, dtype)


def _as_element(context: Context, block: Block, dtype: DType) -> Block:
    """An unsigned value keeps its bits in a signed element, which is how one writes 0xFFFFFFFF for all bits set."""
    if block.dtype.kind == "uint" and dtype.kind == "int" and block.dtype.bits == dtype.bits:
        return casts.bitcast(context, block, dtype)
    return casts.cast(context, block, dtype)


@TL.entry()
def store(
    context: Context,
    pointer: Value,
    value: Value,
    mask: Value = None,
    boundary_check: Value = (),
    cache_modifier: Value = "",
    eviction_policy: Value = "",
    **options: Value,
) -> None:
    other_options(context, options)
    if isinstance(pointer, BlockPointer):
        pointer, mask = strided.lanes_of_block(context, pointer, boundary_check)
    if prepared := _prepared_write(context, "store", "store", pointer, [value], mask):
        target, (block,), live = prepared
        context.memory.store(target, block, live)


def overhang(op: str, context: Context, pointer: Pointer, value: Value, mask: Block) -> None:
    """Follows a descriptor's store or atomic with the lanes that it writes past the end of a row."""
    shape = shapes.shape_of(pointer)
    context.memory.overhang(op, pointer, _stored(context, value, pointer.dtype, shape), mask)


def _prepared_write(
    context: Context, kind: str, operation: str, pointer: Value, values: Sequence[Value], mask: Value
) -> tuple[Pointer, list[Block], Block | None] | None:
    """Returns the pointer, with the values and the mask in its shape. If it is not known, this notes the access."""
    if any(isinstance(value, tuple) for value in values):
        raise Unsupported  # these are a descriptor's offsets, so this is no pointer
    live = _checked_mask(context, pointer, mask)
    if not isinstance(pointer, Pointer) or pointer.shape is None:
        context.memory.unknown_access(kind, operation, pointer if isinstance(pointer, Pointer) else None, live)
        return None
    casts.require_supported(context, pointer.dtype)
    blocks = [_stored(context, value, pointer.dtype, pointer.shape) for value in values]
    live = live and _fitted(context, live, "mask", pointer.shape, _is_rank_refused(context, live, pointer.shape))
    return pointer, blocks, live


def _has_other_rank(block: Block | None, shape: Shape) -> bool:
    return block is not None and 0 < len(block.shape or ()) != len(shape)


def _is_rank_refused(context: Context, block: Block, shape: Shape) -> bool:
    """Tells whether a write is refused because an operand has fewer axes than its pointer."""
    return _has_other_rank(block, shape) and context.all_refuse(lambda release: release.stores_need_equal_ranks)


def _stored(context: Context, value: Value, dtype: DType, shape: Shape) -> Block:
    if not isinstance(value, Block) and not is_constexpr_number(value):
        return Block(dtype, shape, context.arithmetic.opaque(dtype, shape, "the value that is stored here"))
    block, complaint = (
        casts.to_block(context, value),
        "a value of shape {} cannot be stored through a pointer of shape {}",
    )
    block = shapes.broadcast_to(context, block, shape, complaint, _is_rank_refused(context, block, shape))
    if dtype is ANY:
        return block
    if dtype is BOOL and block.dtype is not ANY and (block.dtype.kind == "float" or block.dtype.bits > 8):
        # Before 3.9 a value is cut to the byte that holds a bool, so that 0.5 and 256 are stored as False.
        by_way_of = context.agreed(lambda release: BOOL if release >= (3, 9) else _I8)
        block = casts.cast(context, block, by_way_of, is_explicit=True)
    return _as_element(context, block, dtype)


def atomic(op: str, context: Context, pointer: Value, values: Sequence[Value], mask: Value, *ordering: Value) -> Value:
    """Runs any atomic. `ordering` is its `sem` and its `scope`."""
    context.policy.hint("ordering", *ordering)
    prepared = _prepared_write(context, "atomic", op, pointer, values, mask)
    if prepared is None:
        return UNKNOWN
    target, blocks, live = prepared
    old = context.memory.atomic(op, target, blocks, live)
    return UNKNOWN if old is None else Block(target.dtype, shapes.shape_of(target), old)


def _read_modify_write(
    op: str, context: Context, pointer: Value, val: Value, mask: Value = None, sem: Value = None, scope: Value = None
) -> Value:
    dtype = pointer.dtype if isinstance(pointer, Pointer) else ANY
    is_too_narrow = dtype.bits < 32 and (dtype.is_integer or (dtype.kind == "float" and op != "add"))
    if is_too_narrow and context.all_refuse(lambda release: release.checks_operand_types):
        context.refuse(f"Triton has no atomic_{op} on {dtype}")
    return atomic(op, context, pointer, [val], mask, sem, scope)


for _op in READ_MODIFY_WRITE:
    TL.add(f"atomic_{_op}", partial(_read_modify_write, _op))


@TL.entry()
def atomic_cas(
    context: Context, pointer: Value, cmp: Value, val: Value, sem: Value = None, scope: Value = None
) -> Value:
    return atomic("cas", context, pointer, [cmp, val], None, sem, scope)


@TL.entry()
def atomic_load(context: Context, pointer: Value, mask: Value = None, sem: Value = None, scope: Value = None) -> Value:
    return atomic("load", context, pointer, [], mask, sem, scope)


@TL.entry()
def atomic_store(
    context: Context, pointer: Value, val: Value, mask: Value = None, sem: Value = None, scope: Value = None
) -> None:
    atomic("store", context, pointer, [val], mask, sem, scope)
