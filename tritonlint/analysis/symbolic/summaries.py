"""The prover's short versions of library functions whose values it has no use for.

Inlining `welford` would cost dozens of terms and say only that its results are data. Its summary says so at once, and
also what the rules need: that it reduces three blocks along an axis, and that its weights are summed. A function with
no summary is inlined, so one is needed only for speed or for such a fact. The tests hold each summary's types and
shapes against those of the function itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tritonlint.analysis.symbolic.casts import observed
from tritonlint.analysis.symbolic.memory import SymbolicMemory
from tritonlint.analysis.symbolic.record import GRID_BARRIER, Position
from tritonlint.analysis.symbolic.reductions import SymbolicReductions
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import ANY, FP32, I64, U32, DType
from tritonlint.core.language import casts, operators, shapes
from tritonlint.core.language.context import Context
from tritonlint.core.language.library.memory import load
from tritonlint.core.language.library.reductions import reduce_by
from tritonlint.core.language.library.table import as_dtype
from tritonlint.core.language.values import INDEX, Block, Pointer, Unsupported, Value
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Kind, Var

# Its first two arguments are the State and the Context, and the others are the call's.
Summary = Callable[..., Value]


def _blocks(context: Context, args: Sequence[Value], count: int) -> Sequence[Block]:
    """Returns a call's first arguments as blocks of one shape."""
    if len(args) < count:
        raise Unsupported
    return shapes.broadcast(context, *(casts.to_block(context, arg) for arg in args[:count]))


def _combines(
    count: int, like: tuple[int, ...], state: State, context: Context, *args: Value, **options: Value
) -> tuple[Block, ...]:
    """Combines its first `count` arguments lane by lane. The results have the types of those at `like`."""
    blocks = _blocks(context, args, count)
    dtypes, shape = [blocks[at].dtype for at in like], blocks[0].shape
    return tuple(Block(dtype, shape, state.data(dtype, shape, "combined", *blocks)) for dtype in dtypes)


def _reduces(ops: tuple[str, ...], state: State, context: Context, *args: Value, **options: Value) -> tuple[Block, ...]:
    """Reduces one block for each of `ops` along the axis that follows them. An empty one has no neutral value."""
    blocks = _blocks(context, args, len(ops))
    axis = args[len(ops)] if len(args) > len(ops) else options.get("dim")
    return tuple(reduce_by(op, context, block, axis) for op, block in zip(ops, blocks, strict=True))


def _with_index(op: str, state: State, context: Context, *args: Value, **options: Value) -> tuple[Block, ...]:
    """Reduces values with their indices, and notes the last index that can win."""
    value, index = _reduces((op, ""), state, context, *args, **options)
    lanes = next(sink.lanes for sink in reversed(state.record.sinks) if sink.reduction)
    counts = [axis.count for axis in state.flow.axes if axis.lanes & lanes]
    if isinstance(index.handle, Var) and counts:
        index.handle.source = Position(op, build.sub(build.fold(build.mul, counts, 1), 1))
    return value, index


def _softmax_of_block(
    state: State, context: Context, lhs_max: Value, lhs_sum: Value, rhs: Value, mask: Value, dim: Value, *flags: Value
) -> Value:
    peak = reduce_by("max", context, operators.where(context, mask, rhs, float("-inf")), dim)
    return _combines(3, (0, 1), state, context, lhs_max, lhs_sum, peak)


def _selected_lane(state: State, context: Context, x: Value, mask: Value, dim: Value, keep_dims: Value) -> Block:
    return reduce_by("", context, _blocks(context, (x, mask), 2)[0], dim, keep_dims)


def _integer_power(state: State, context: Context, base: Value, exponent: Value) -> Block:
    blocks = _blocks(context, (base, exponent), 2)
    return Block(blocks[0].dtype, blocks[0].shape, state.data(blocks[0].dtype, blocks[0].shape, "unknown", *blocks))


def _random(dtype: DType, count: int, state: State, context: Context, *args: Value, **options: Value) -> Block:
    """Draws a number in each lane of its first `count` arguments."""
    given = (*args, *(options[name] for name in ("seed", "offset", "offsets") if name in options))
    shape = _blocks(context, given, count)[0].shape
    return Block(dtype, shape, state.data(dtype, shape, "unknown"))


def _random_bits(state: State, context: Context, *args: Value, **options: Value) -> Block:
    dtype = context.agreed(lambda release: U32 if release >= (3, 3) else ANY)
    return _random(dtype, 2, state, context, *args, **options)


def _four(summary: Summary, state: State, context: Context, *args: Value, **options: Value) -> tuple[Value, ...]:
    return tuple(summary(state, context, *args, **options) for _ in range(4))


def _philox(state: State, context: Context, *args: Value, **options: Value) -> Value:
    """Mixes four counters of 32 bits. Those of 64 are not modelled."""
    if len(args) < 5 or casts.type_of(args[1]).bits != 32:
        raise Unsupported
    return _four(partial(_random, U32, 5), state, context, *args)


def _sorted(state: State, context: Context, x: Value, dim: Value = None, descending: Value = False) -> Block:
    block = casts.to_block(context, x)
    handle = SymbolicReductions(state).across_lanes("sorted", block, block.dtype, block.shape)
    return Block(block.dtype, block.shape, handle)


def _top(state: State, context: Context, x: Value, k: Value, dim: Value = None, descending: Value = True) -> Block:
    block = casts.to_block(context, x)
    dtype = ANY if k == 1 and block.dtype.bits < 32 else block.dtype  # it is `tl.max` then, in some releases
    shape = shapes.as_shape(context, (*block.shape[:-1], k))
    return Block(dtype, shape, SymbolicReductions(state).across_lanes("sorted", block, dtype, shape))


def _softmax(state: State, context: Context, x: Value, *args: Value, **options: Value) -> Block:
    block = casts.to_block(context, x)
    dtype = block.dtype if block.dtype.bits >= 32 else ANY
    return Block(dtype, block.shape, SymbolicReductions(state).across_lanes("", block, dtype, block.shape))


def _look_back(
    slots: int, state: State, context: Context, scratch: Value, value: Value, index: Value, *_: Value, **__: Value
) -> Block:
    """A split scan's program writes its own slots and reads those of the programs before it."""
    state.barriers += 1
    position = casts.to_block(context, index)
    if not isinstance(scratch, Pointer) or not position.dtype.is_integer:
        raise Unsupported
    last = build.add(build.mul(observed(state, position.handle, position.dtype), slots), slots - 1)
    slot = Block(INDEX, (), state.space.variable("slot", Kind.STEP, 0, last))
    memory = SymbolicMemory(state)
    memory.record("atomic", "exchange", Pointer(scratch.dtype, scratch.shape, memory.add_offset(scratch, slot)))
    own = casts.to_block(context, value)
    return Block(own.dtype, own.shape, state.data(own.dtype, own.shape, "unknown"))


def _grid_barrier(state: State, context: Context, sem: Value) -> None:
    state.barriers += GRID_BARRIER
    SymbolicMemory(state).record("atomic", "barrier", sem if isinstance(sem, Pointer) else None)


def _binary_search(state: State, context: Context, values: Value, boundaries: Value, *rest: Value) -> Block:
    """Data decides where it probes, so it is one probe anywhere in the row."""
    if len(rest) != 9:
        raise Unsupported
    size, numel, stride, start, index_type, _, sorter, sorter_stride, sorter_start = rest
    dtype, shape, length = as_dtype(index_type), shapes.shape_of(values), casts.to_block(context, size)
    count = observed(state, length.handle, length.dtype)

    def apply(a: Value, op: str, b: Value) -> Value:
        return operators.binary(context, op, a, b)

    def position(name: str) -> Block:
        anywhere = state.unknown_integer(name, 0, dtype.high, shape)
        return Block(dtype, shape, build.minimum(anywhere, build.maximum(count, 0)))

    # This comes before any load, so that the sorter's cannot stand for one that is not modelled.
    row = apply(boundaries, "+", start)
    probe: Value = position("where a binary search looks")
    mask = apply(apply(apply(apply(probe, "*", stride), "+", start), "<", numel), "&", apply(probe, "<", size))
    if sorter is not None and sorter_stride is not None:
        probe = load(context, apply(apply(sorter, "+", sorter_start), "+", apply(sorter_stride, "*", probe)), mask, 0)
    load(context, apply(row, "+", apply(stride, "*", probe)), mask, 0)
    return position("the result of a binary search")


_RANDOM_FLOAT = partial(_random, FP32, 2)
_OF_TL: dict[str, Summary] = {
    **dict.fromkeys(("rand", "randn"), _RANDOM_FLOAT),
    **dict.fromkeys(("rand4x", "randn4x"), partial(_four, _RANDOM_FLOAT)),
    "randint": _random_bits,
    "randint4x": partial(_four, _random_bits),
    "philox": _philox,
    "philox_impl": _philox,
    "bitonic_merge": _sorted,
    "topk": _top,
    "softmax": _softmax,
}
_OF_HELPERS: dict[str, Summary] = {
    **dict.fromkeys(("max_with_index", "max_with_first_index"), partial(_with_index, "max")),
    **dict.fromkeys(("min_with_index", "min_with_first_index"), partial(_with_index, "min")),
    **dict.fromkeys(("maximum_with_index", "minimum_with_index"), partial(_combines, 4, (0, 1))),
    "welford": partial(_reduces, ("", "", "sum")),
    "welford_reduce": partial(_combines, 4, (1, 2, 3)),
    "welford_combine": partial(_combines, 6, (0, 1, 2)),
    "online_softmax_reduce": partial(_reduces, ("max", "")),
    "online_softmax_combine": partial(_combines, 3, (0, 1)),
    "online_softmax_combine_with_sum": partial(_combines, 4, (0, 1)),
    "online_softmax_reduce_scalar_combine": _softmax_of_block,
    "_selected_lane": _selected_lane,
    "_binary_search": _binary_search,
    "pow_integer": _integer_power,
    **dict.fromkeys(("rand4x", "randn4x"), _RANDOM_FLOAT),
    "rand_eager_kernel": partial(_random, FP32, 3),
    "randint64": partial(_random, I64, 2),
    "exclusive_scan_decoupled_lookback": partial(_look_back, 1),
    "exclusive_scan_decoupled_lookback_64": partial(_look_back, 3),
    "x_grid_barrier": _grid_barrier,
}
SUMMARIES: dict[str, Summary] = {
    **{f"tl.{name}": summary for name, summary in _OF_TL.items()},
    **{f"triton_helpers.{name}": summary for name, summary in _OF_HELPERS.items()},
}
