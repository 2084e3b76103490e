"""The value of each function that kernels call, by the names of `kernel.library`. Its first argument is the Batch."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from tritonlint.analysis.symbolic.values import PointerType
from tritonlint.core.graph.dtypes import I32, I64, DType
from tritonlint.core.language.operations import OPERATIONS
from tritonlint.values.evaluate import accesses, arithmetic, folds, helpers, layouts, randoms
from tritonlint.values.evaluate.arithmetic import as_block, binary, cast
from tritonlint.values.evaluate.batch import Batch, bound
from tritonlint.values.evaluate.blocks import Block, Pointers, Rule, Value, Values, expect
from tritonlint.values.evaluate.failures import Unevaluated


def _program_id(batch: Batch, axis: int) -> Block:
    ids = (batch.programs // math.prod(batch.grid[:axis]) % batch.grid[axis]).astype(np.int32)
    return batch.block(I32, (), ids[:1] if (ids == ids[0]).all() else ids, None, ())


def _arange(batch: Batch, start: int, end: int) -> Value:
    lanes = folds.lanes_along(batch, layouts.extents([end - start]), 0)
    return binary(batch, "+", lanes, start) if start else lanes


def _full(batch: Batch, shape: Value, value: Value, dtype: DType) -> Block:
    shape = layouts.extents([shape])
    is_block = isinstance(value, Block)
    scalar = cast(batch, value, dtype) if is_block else arithmetic.constant(batch, value, dtype, len(shape))
    return layouts.broadcast_to(batch, scalar, shape)


def _to(batch: Batch, value: Value, dtype: Value, *rest: Value, bitcast: bool = False, **_: object) -> Value:
    if isinstance(value, Pointers) and isinstance(dtype, PointerType):
        at = value.offset.data * value.dtype.size
        if (at % dtype.element.size).any():
            raise Unevaluated("a misaligned pointer is not modelled")
        return Pointers(
            value.storage, dtype.element, batch.lanewise(I64, value.shape, at // dtype.element.size, value.offset)
        )
    if bitcast or True in rest:
        return arithmetic.bitcast(batch, as_block(batch, value), expect(DType, dtype))
    return cast(batch, value, expect(DType, dtype))


def _of_blocks(move: Rule, count: int = 1) -> Rule:
    def rule(batch: Batch, *args: Value, **options: Value) -> Value:
        blocks = (each if isinstance(each, Pointers) else as_block(batch, each) for each in args[:count])
        return move(batch, *blocks, *args[count:], **options)

    return rule


def _join(batch: Batch, a: Block, b: Block) -> Block:
    a, b = (layouts.expand_dims(batch, each, -1) for each in layouts.broadcast(batch, a, b))
    return layouts.interleaved(batch, a, b, len(a.shape) - 1)


def _cdiv(batch: Batch, x: Value, div: Value) -> Value:
    return binary(batch, "//", binary(batch, "+", x, binary(batch, "-", div, 1)), div)


def _clamp(batch: Batch, x: Value, min: Value, max: Value, propagate_nan: Value = None) -> Value:
    return arithmetic.extreme(batch, "min", arithmetic.extreme(batch, "max", x, min, propagate_nan), max, propagate_nan)


def _inline_asm(
    batch: Batch, asm: str, constraints: str, args: Values, dtype: Value, is_pure: bool, pack: int
) -> Block:
    if not is_pure or pack != 1:
        raise Unevaluated("this inline assembly is not modelled")
    return arithmetic.stand_in(batch, f"the assembly `{asm[:200]}`", dtype, *args)


def _number(convert: type[float]) -> Rule:
    return lambda batch, value: convert(value)


_MATH: dict[str, Rule] = {
    **{name: bound(arithmetic.function, name, operation) for name, operation in OPERATIONS.items()},
    **{op: bound(arithmetic.extreme, op) for op in ("min", "max")},
    **{f"{name}_rn": bound(binary, op) for name, op in (("add", "+"), ("sub", "-"), ("mul", "*"))},
}
METHODS: dict[str, Rule] = {
    **_MATH,
    "program_id": _program_id,
    "num_programs": lambda batch, axis: cast(batch, batch.grid[axis], I32),
    "arange": _arange,
    "full": _full,
    "zeros": lambda batch, shape, dtype: _full(batch, shape, 0, dtype),
    "zeros_like": lambda batch, value: _full(batch, value.shape, 0, value.dtype),
    **dict.fromkeys(("cast", "to"), _to),
    "broadcast_to": _of_blocks(layouts.broadcast_to),
    "broadcast": _of_blocks(layouts.broadcast, 2),
    **dict.fromkeys(("reshape", "view"), _of_blocks(layouts.reshape)),
    "ravel": lambda batch, x, **_: layouts.reshape(batch, x, math.prod(x.shape)),
    "expand_dims": _of_blocks(layouts.expand_dims),
    **dict.fromkeys(("trans", "permute"), layouts.permute),
    "flip": layouts.flip,
    "join": _of_blocks(_join, 2),
    "split": layouts.split,
    "where": arithmetic.where,
    "cdiv": _cdiv,
    **{
        name: lambda batch, x, y, *_, op=op, **__: binary(batch, op, x, y)
        for name, op in {"add": "+", "sub": "-", "mul": "*", "logical_and": "&", "logical_or": "|"}.items()
    },
    "minimum": _MATH["min"],
    "maximum": _MATH["max"],
    "clamp": _clamp,
    **{kind: bound(randoms.one, kind) for kind in randoms.KINDS},
    **{f"{kind}4x": bound(randoms.four, kind) for kind in randoms.KINDS},
    "load": accesses.load,
    "store": accesses.store,
    **{f"atomic_{op}": bound(accesses.atomic, op) for op in accesses.ATOMICS},
    "make_block_ptr": accesses.make_block_ptr,
    "advance": accesses.advance,
    **dict.fromkeys(("make_tensor_descriptor", "_experimental_make_tensor_descriptor"), accesses.make_descriptor),
    "load_tensor_descriptor": accesses.descriptor_load,
    "store_tensor_descriptor": accesses.descriptor_store,
    "sum": folds.total,
    **{op: bound(folds.extreme, op) for op in ("min", "max")},
    **{f"arg{op}": bound(folds.position, op) for op in ("min", "max")},
    "xor_sum": bound(folds.plain, np.bitwise_xor),
    "reduce": folds.generic,
    "associative_scan": folds.scan,
    "cumsum": bound(folds.running, "+"),
    "cumprod": bound(folds.running, "*"),
    "sort": folds.sort,
    "dot": folds.dot,
    "inline_asm_elementwise": _inline_asm,
    "reduce_or": bound(folds.plain, np.bitwise_or),
    "interleave": lambda batch, a, b: layouts.reshape(batch, _join(batch, a, b), *a.shape[:-1], 2 * a.shape[-1]),
    "unsqueeze": layouts.expand_dims,
    "to_tensor": as_block,
    "pointer_type": lambda batch, element: PointerType(element),
    "device_assert": helpers.device_assert,
    **dict.fromkeys(("multiple_of", "max_contiguous", "max_constancy", "constexpr"), lambda batch, value, *_: value),
    **dict.fromkeys(
        ("assume", "static_assert", "static_print", "device_print", "debug_barrier"), lambda batch, *_, **__: None
    ),
}
_MODULES: dict[str, dict[str, Rule]] = {
    "tl": METHODS,
    **dict.fromkeys(("tl.math", "libdevice"), _MATH),
    "tl.extra.cuda": dict.fromkeys(("gdc_wait", "gdc_launch_dependents"), METHODS["debug_barrier"]),
    "triton": {"cdiv": _cdiv, "next_power_of_2": helpers.HELPERS["constexpr_next_power_of_2"]},
    "triton_helpers": helpers.HELPERS,
}
FUNCTIONS: dict[str, Rule] = {
    **{op: lambda batch, *values, op=op: reduce(lambda a, b: binary(batch, op, a, b), values) for op in ("min", "max")},
    "float": _number(float),
    "int": _number(int),
    "len": lambda batch, items: len(items),
    **{f"{module}.{name}": rule for module, table in _MODULES.items() for name, rule in table.items()},
}
DESCRIPTOR_METHODS: dict[str, Rule] = {"load": accesses.descriptor_load, "store": accesses.descriptor_store}
