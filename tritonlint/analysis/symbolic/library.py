"""The functions that kernels call, by the names that `names.canonical` gives. A new one is one entry."""

from __future__ import annotations

import re
from functools import partial

from tritonlint.analysis.symbolic import (
    assertions,
    casts,
    constexprs,
    elementwise,
    layout,
    memory,
    operators,
    reductions,
    shapes,
    windows,
)
from tritonlint.analysis.symbolic.definition import Function
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import Pointer, PointerType, Tile, Unsupported, Value
from tritonlint.core.graph.dtypes import ANY, BOOL, FP32, I32, DType
from tritonlint.core.language.operations import OPERATIONS
from tritonlint.core.prove import build

_MEMORY_INSTRUCTION = re.compile(r"[\[]|\b(?:ld|ldu|st|atom|red|cp|multimem)\.|load|store|atomic|ds_read|ds_write")


def _first(state: State, value: Value, *_: Value, **__: Value) -> Value:
    return value


def _nothing(state: State, *_: Value, **__: Value) -> None:
    return None


def _of_grid(field: str, state: State, axis: Value) -> Tile:
    if not isinstance(axis, int) or not 0 <= axis <= 2:
        raise Unsupported
    return Tile(I32, (), (state.programs if field == "programs" else state.grid)[axis])


def _to(state: State, input: Value, dtype: Value, *rest: Value, bitcast: Value = False, **_: Value) -> Value:
    if isinstance(dtype, PointerType):
        if not isinstance(input, Pointer):
            return Pointer(dtype.element, shapes.shape_of(input), None)
        shift = build.add(input.shift, build.mul(input.offset, input.dtype.size))
        return Pointer(dtype.element, input.shape, None if input.dtype is ANY else input.param, 0, shift)
    if not isinstance(dtype, DType) or not isinstance(bitcast, int):
        raise Unsupported
    if isinstance(input, Pointer):
        return memory.address_of(state, input, dtype)
    if bitcast or True in rest:
        return casts.bitcast(state, casts.to_tensor(input), dtype)
    return casts.cast(state, casts.to_tensor(input), dtype, explicit=True)


def _operator(op: str, state: State, x: Value, y: Value, sanitize_overflow: Value = True) -> Value:
    return operators.binary(state, op, x, y)


def _logical(op: str, state: State, x: Value, y: Value) -> Value:
    return operators.binary(state, op, *(casts.cast(state, casts.to_tensor(each), BOOL) for each in (x, y)))


def _barrier(state: State) -> None:
    state.barriers += 1


def _four(random: Function, state: State, seed: Value, offset: Value, n_rounds: Value = None) -> tuple[Value, ...]:
    return tuple(random(state, seed, offset) for _ in range(4))


def _inline_asm(
    state: State, asm: Value, constraints: Value, args: Value, dtype: Value, *_: Value, **__: Value
) -> Value:
    if not isinstance(asm, str) or _MEMORY_INSTRUCTION.search(asm) or memory.pointers_in(state, args, sure=True):
        memory.record_call(state, "inline_asm_elementwise", args, "inline assembly is not modelled")
    operands = [each if isinstance(each, Pointer) else casts.to_tensor(each) for each in shapes.unpacked(args)]
    shape = shapes.common(state, *operands) if operands else ()
    results = [state.data(each, shape, "unknown") for each in shapes.unpacked(dtype) if isinstance(each, DType)]
    if len(results) != len(shapes.unpacked(dtype)):
        raise Unsupported
    return tuple(results) if isinstance(dtype, tuple) else results[0]


_ATOMICS = ("add", "max", "min", "and", "or", "xor", "xchg")
_MATH: dict[bool, dict[str, Function]] = {
    is_libdevice: {
        **{name: elementwise.of_entry(name, is_libdevice) for name in OPERATIONS},
        **{op: partial(elementwise.extreme, op) for op in ("min", "max")},
        "umulhi": partial(elementwise.same_type, "umulhi"),
    }
    for is_libdevice in (False, True)
}
_TL: dict[str, Function] = {
    **_MATH[False],
    "program_id": partial(_of_grid, "programs"),
    "num_programs": partial(_of_grid, "grid"),
    "arange": layout.arange,
    "full": layout.full,
    "zeros": lambda state, shape, dtype: layout.full(state, shape, 0, dtype),
    "zeros_like": layout.zeros_like,
    "to_tensor": lambda state, x: x if isinstance(x, Pointer) else casts.to_tensor(x),
    "cast": _to,
    "broadcast_to": layout.broadcast_to,
    "broadcast": layout.broadcast,
    **dict.fromkeys(("reshape", "view"), layout.reshape),
    "ravel": layout.ravel,
    "expand_dims": layout.expand_dims,
    "unsqueeze": lambda state, x, dim: layout.expand_dims(state, x, dim),
    "squeeze": layout.squeeze,
    **dict.fromkeys(("trans", "permute"), layout.permute),
    "join": layout.join,
    "split": layout.split,
    "interleave": layout.interleave,
    "cat": layout.cat,
    "flip": layout.flip,
    "gather": layout.gather,
    "where": operators.where,
    **{name: partial(_operator, op) for name, op in (("add", "+"), ("sub", "-"), ("mul", "*"))},
    "cdiv": elementwise.cdiv,
    "swizzle2d": elementwise.swizzle2d,
    "minimum": partial(elementwise.extreme, "min"),
    "maximum": partial(elementwise.extreme, "max"),
    "clamp": elementwise.clamp,
    **dict.fromkeys(("rand", "randn"), partial(elementwise.random, FP32)),
    **dict.fromkeys(("rand4x", "randn4x"), partial(_four, partial(elementwise.random, FP32))),
    "randint": elementwise.random_bits,
    "randint4x": partial(_four, elementwise.random_bits),
    "load": memory.load,
    "store": memory.store,
    **{f"atomic_{op}": partial(memory.atomic, op) for op in _ATOMICS},
    "atomic_cas": lambda state, pointer, cmp, val, *_, **__: memory.atomic("cas", state, pointer, val),
    "atomic_store": partial(memory.atomic, "store"),
    "atomic_load": lambda state, pointer, mask=None, *_, **__: memory.atomic("load", state, pointer, 0, mask),
    "make_block_ptr": windows.make_block_ptr,
    "advance": windows.advance,
    **dict.fromkeys(("make_tensor_descriptor", "_experimental_make_tensor_descriptor"), windows.make_descriptor),
    "load_tensor_descriptor": memory.descriptor_load,
    "store_tensor_descriptor": memory.descriptor_store,
    "sum": reductions.total,
    **{kind: partial(reductions.extreme, kind) for kind in ("max", "min")},
    **{f"arg{kind}": partial(reductions.position, kind) for kind in ("max", "min")},
    "xor_sum": partial(reductions.plain, "xor"),
    "reduce_or": partial(reductions.plain, "or"),
    "reduce": reductions.generic,
    "associative_scan": reductions.scan,
    **{f"cum{kind}": partial(reductions.running, kind) for kind in ("sum", "prod")},
    **dict.fromkeys(("sort", "bitonic_merge"), reductions.sort),
    "topk": reductions.topk,
    "softmax": reductions.softmax,
    "histogram": reductions.histogram,
    "dot": reductions.dot,
    "dot_scaled": reductions.dot_scaled,
    "inline_asm_elementwise": _inline_asm,
    "pointer_type": constexprs.pointer_type,
    "get_int_dtype": constexprs.integer_type,
    "_log2": constexprs.log2,
    "tuple": constexprs.BUILTINS["tuple"],
    "device_assert": assertions.device_assert,
    "static_assert": assertions.static_assert,
    "debug_barrier": _barrier,
    # Hints and promises. Nothing checks them at run time, so no proof rests on them.
    **dict.fromkeys(("multiple_of", "max_contiguous", "max_constancy", "expect_zero", "condition"), _first),
    "constexpr": _first,
    **dict.fromkeys(("assume", "static_print", "device_print"), _nothing),
}
_MODULES: dict[str, dict[str, Function]] = {
    "tl": _TL,
    "triton": {"cdiv": elementwise.cdiv, "next_power_of_2": constexprs.next_power_of_2},
    "tl.math": _MATH[False],
    "libdevice": _MATH[True],
}
FUNCTIONS: dict[str, Function] = {
    **constexprs.BUILTINS,
    **{op: partial(elementwise.builtin_extreme, op) for op in ("min", "max")},
    "print": _nothing,
    **{f"{module}.{name}": function for module, table in _MODULES.items() for name, function in table.items()},
}
METHODS: dict[str, Function] = {
    **_TL,
    **constexprs.TYPE_METHODS,
    "to": _to,
    "item": layout.item,
    "logical_and": partial(_logical, "&"),
    "logical_or": partial(_logical, "|"),
}
DESCRIPTOR_METHODS: dict[str, Function] = {
    "load": memory.descriptor_load,
    "store": memory.descriptor_store,
    "gather": memory.descriptor_gather,
    "scatter": memory.descriptor_scatter,
    **{f"atomic_{op}": partial(memory.descriptor_atomic, op) for op in _ATOMICS},
}

# Not modelled, and known to touch no memory: their result is unknown.
OPAQUE = frozenset({
    "isinstance", "hasattr", "getattr", "range", "tl.range", "tl.static_range", "tl.slice",
    "tl.philox", "tl.philox_impl", "tl.pair_uniform_to_normal", "tl.uint_to_uniform_float", "tl.map_elementwise",
    "tl.dtype", "tl.block_type", "tl.constexpr_type", "tl.tensor", "tl.const", "tl.PropagateNan",
    "tl.tensor_descriptor", "tl.nv_tma_desc_type", "tl._experimental_tensor_descriptor",
    "tl._experimental_reinterpret_tensor_descriptor",
})  # fmt: skip
OPAQUE_MODULES = ("libdevice.", "tl.math.", "tl.target_info.", "math.")
# A call of one of these is an access, even if it cannot be modelled.
ACCESSES = frozenset({
    *(name for name in _TL if name.startswith(("load", "store", "atomic_"))),
    "atomic_poll", "_experimental_descriptor_load", "_experimental_descriptor_store",
})  # fmt: skip
