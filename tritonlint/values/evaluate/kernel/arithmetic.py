"""The evaluator's operations that work lane by lane."""

from __future__ import annotations

import math
import operator
import zlib
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from tritonlint.core.graph.dtypes import BOOL, FP32, FP64, DType
from tritonlint.core.language.builder import Assembly
from tritonlint.core.language.library.operations import OPERATIONS
from tritonlint.core.language.values import Block, Pointer, Shape, Tensor, Unsupported
from tritonlint.core.prove.terms import Expr, Term
from tritonlint.values.evaluate import numbers, undefined
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel import ptx
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.lanes import Addresses, Lanes, lanes_of
from tritonlint.values.evaluate.numbers import Array, either, if_any

Rule = Callable[[Array, Array], Array]
# A fraction with so many significant bits may be another constant, rounded to a 16-bit float.
_ROUNDED_TO_HALF = range(5, 12)
_SHOWN_ASSEMBLY = 200


def _truncated_quotient(a: Array, b: Array) -> Array:
    quotient = a // b
    if min(a.min(), b.min()) < 0:
        quotient += (quotient * b != a) & ((a < 0) != (b < 0))
    return np.asarray(quotient)


def _high_product(a: Array, b: Array) -> Array:
    """Returns the upper half of the product of two integers, both read as unsigned."""
    bits = a.itemsize * 8
    wide = np.uint64 if bits == 32 else object
    x, y = (operand.view(f"uint{bits}").astype(wide) for operand in (a, b))
    return np.asarray((x * y >> bits).astype(f"uint{bits}").view(a.dtype))


def _float_remainder(a: Array, b: Array) -> Array:
    """LLVM's code for NVIDIA's GPUs returns `a` wherever `b` is infinite, so `inf % inf` is no NaN."""
    return np.where(np.isinf(b), a, np.fmod(a, b))


_COMPARISONS: dict[str, Rule] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
EXTREMES: dict[str, np.ufunc] = {"min": np.fmin, "max": np.fmax, "min_nan": np.minimum, "max_nan": np.maximum}
_BITWISE: dict[str, Rule] = {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
_DIVISIONS: dict[str, Rule] = {
    "//": _truncated_quotient,
    "%": lambda a, b: a - _truncated_quotient(a, b) * b,
    "floordiv": np.floor_divide,
    "floormod": lambda a, b: a - a // b * b,
}
_ON_NUMBERS: dict[str, Rule] = {"+": np.add, "-": np.subtract, "*": np.multiply, **EXTREMES}
_ON_INTEGERS: dict[str, Rule] = {
    **_ON_NUMBERS, **_BITWISE, **_DIVISIONS, "<<": np.left_shift, ">>": np.right_shift, "umulhi": _high_product,
}  # fmt: skip
_BY_KIND: dict[str, dict[str, Rule]] = {
    "float": {**_ON_NUMBERS, "/": np.divide, "%": _float_remainder},
    "int": _ON_INTEGERS,
    "uint": _ON_INTEGERS,
    "bool": {**_ON_NUMBERS, **_BITWISE, "+": np.bitwise_xor, "-": np.bitwise_xor},
}


class NumpyArithmetic:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def constant(self, value: Expr, dtype: DType, is_operand: bool = False) -> Lanes:
        batch, options = self._batch, self._batch.options
        is_whole = dtype.kind in ("int", "uint")
        if isinstance(value, Term) or (is_whole and not math.isfinite(value)):
            raise Unsupported
        if is_whole:
            value = (int(value) - dtype.low) % 2**dtype.bits + dtype.low
        data = np.array([value], numbers.holder(dtype))
        lanes = batch.rounded(batch.made((), data, None), dtype)
        if options.noise and dtype.kind == "float" and math.isfinite(value) and value % 1:
            bits = float(value).as_integer_ratio()[0].bit_length()
            if bits in _ROUNDED_TO_HALF and abs(value) not in options.shared_literals:
                lanes.data = numbers.shaken(data, data != 0, 2.0 ** -max(bits, 8), options.noise)
        return lanes

    def cast(self, block: Block, dtype: DType, is_explicit: bool) -> Lanes:
        batch, old = self._batch, lanes_of(block)
        lanes = batch.lanewise(block.shape, numbers.converted(old.data, dtype), old)
        if dtype.kind != "float":
            if batch.options.is_strict and block.dtype.kind == "float" and dtype is not BOOL:
                batch.mark_undefined(lanes, undefined.in_cast(old.data, dtype))
            return lanes
        if block.dtype.is_integer:
            # Every compiler rounds an integer alike, so this gets no noise. A fused one rounds it only to float32.
            is_fused = old.is_data and dtype.bits == 16 and not batch.options.rounds_data(dtype, is_cast=True)
            lanes.data = numbers.rounded(numbers.saturated(lanes.data, dtype), FP32 if is_fused else dtype)
            return lanes
        lanes.narrowed_to = dtype if old.is_running_total and dtype.bits == 16 else old.narrowed_to
        if old.is_data and (block.dtype, dtype) == (FP32, FP64):
            return batch.rounded(lanes, FP32)  # no fusion drops a trip through float32
        if old.is_data and dtype.bits > block.dtype.bits:
            return lanes
        return batch.rounded(lanes, dtype, old, is_cast=True)

    def bitcast(self, block: Block, dtype: DType) -> Lanes:
        old = lanes_of(block)
        return self._batch.lanewise(block.shape, numbers.from_bits(numbers.to_bits(old.data, block.dtype), dtype), old)

    def unary(self, op: str, block: Block) -> Lanes:
        old = lanes_of(block)
        return self._batch.lanewise(block.shape, -old.data if op == "-" else ~old.data, old)

    def binary(self, op: str, a: Block, b: Block) -> Lanes:
        dtype, x, y = a.dtype, lanes_of(a), lanes_of(b)
        rule = _BY_KIND[dtype.kind].get(op)
        if rule is None:
            raise Unsupported
        if op in EXTREMES:
            self._note_threshold(x, y)
        result = self._batch.lanewise(a.shape, rule(x.data, y.data), x, y)
        if op in EXTREMES and dtype.kind == "float" and (noise := self._batch.options.noise):
            result.data = numbers.with_zeros_signed(result.data, noise)
        if not dtype.is_integer:
            result.is_running_total = op == "+" and (x.is_running_total or y.is_running_total)
            return result if op in EXTREMES else self._batch.rounded(result, dtype, x, y)
        if (options := self._batch.options).is_strict:
            marked = undefined.in_integers(op, x.data, y.data, dtype, options.forbids_overflow)
            self._batch.mark_undefined(result, marked)
        if op in _DIVISIONS:
            result.poison = either(result.poison, if_any(y.data == 0))
        elif result.poison is not None and (op in ("&", "*") or (op == "|" and dtype is BOOL)):
            # A zero decides `&` and `*`, and a true decides `|`, whatever the other operand is.
            for operand in (x, y):
                decides = operand.data == (op == "|")
                result.poison = result.poison & ~(decides if operand.poison is None else decides & ~operand.poison)
        if op in ("&", "|"):
            result.limits = x.limits + y.limits
        return result

    def compare(self, op: str, a: Block, b: Block) -> Lanes:
        x, y = lanes_of(a), lanes_of(b)
        self._note_threshold(x, y)
        result = self._batch.lanewise(a.shape, _COMPARISONS[op](self._unshaken(x), self._unshaken(y)), x, y)
        # What an integer input is compared with tells which of its values are valid, and which are special.
        if x.is_data and not y.is_data and a.dtype.is_integer:
            if op == "<":
                result.limits = ((x.sources, int(y.data.min())),)
            elif op in ("==", "!=") and a.dtype.kind == "int" and y.data.size == 1:
                self._batch.options.uses.singled_out.setdefault(x.sources, y.data.item())
        return result

    def _note_threshold(self, x: Lanes, y: Lanes) -> None:
        constant = y if x.is_data else x
        is_threshold = x.is_data != y.is_data and constant.data.size == 1 and not self._batch.options.noise
        if is_threshold and math.isfinite(value := constant.data.item()):
            self._batch.options.uses.thresholds.add(value)

    def _unshaken(self, lanes: Lanes) -> Array:
        """Takes the noise off a threshold that both sides have, or `>` and `>=` would differ only by rounding."""
        options = self._batch.options
        if options.noise and not lanes.is_data and lanes.data.size == 1 and lanes.data.dtype.kind == "f":
            for threshold in options.shared_thresholds:
                if math.isclose(threshold, lanes.data.item(), rel_tol=2.0**-22):
                    return np.full(lanes.data.shape, threshold)
        return lanes.data

    def select(self, test: Block, a: Tensor, b: Tensor) -> Lanes | Addresses:
        lanes = selected(self._batch, test.shape, lanes_of(test), lanes_of(a), lanes_of(b))
        return common_buffer(a, b, lanes) if isinstance(a, Pointer) else lanes

    def math(self, name: str, operands: Sequence[Block], dtype: DType) -> Lanes:
        rule, given = OPERATIONS[name].value_rule, [lanes_of(operand) for operand in operands]
        if rule is None:
            return self._stand_in(name, operands, dtype)
        arrays = [lanes.data if name == "abs" else numbers.converted(lanes.data, FP64) for lanes in given]
        data = numbers.converted(np.asarray(rule(np, *arrays)), dtype)
        result = self._batch.lanewise(operands[0].shape, data, *given)
        return result if name == "abs" else self._batch.rounded(result, dtype, *given)

    def assembly(self, code: Assembly, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> list[Lanes]:
        if code.is_pure is not True or code.pack != 1 or len(dtypes) != 1 or not operands:
            raise Unsupported
        text, given = str(code.text), [lanes_of(operand) for operand in operands]
        is_on_floats = dtypes[0] is FP32 and all(isinstance(x, Block) and x.dtype is FP32 for x in operands)
        if is_on_floats and (data := ptx.value_of(text, [lanes.data for lanes in given])) is not None:
            return [self._batch.rounded(self._batch.lanewise(operands[0].shape or (), data, *given), FP32, *given)]
        if len(text) > _SHOWN_ASSEMBLY:
            text = f"{text[:_SHOWN_ASSEMBLY]}... (checksum {_checksum(text):x})"
        return [self._stand_in(f"the assembly `{text}`", operands, dtypes[0])]

    def _stand_in(self, name: str, operands: Sequence[Tensor], dtype: DType) -> Lanes:
        """Applies some smooth function of all the operands, which is the same one wherever the name is."""
        if dtype.kind != "float":
            raise Unevaluated(f"{name} is not evaluated")
        batch, given = self._batch, [lanes_of(operand) for operand in operands]
        batch.options.stand_ins.setdefault(name, batch.site)
        angle = sum((lanes.data / (at + 1.3) for at, lanes in enumerate(given)), _checksum(name) % 1000)
        result = batch.lanewise(operands[0].shape or (), np.sin(angle), *given)
        result.sources |= batch.options.stand_in_source
        return batch.rounded(result, dtype)

    def opaque(self, dtype: DType, shape: Shape, what: str) -> NoReturn:
        raise Unevaluated(f"{what} is not evaluated")

    def unknown(self, dtype: DType, shape: Shape, what: str) -> NoReturn:
        raise Unevaluated(f"this uses {what}")


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def selected(batch: Batch, shape: Shape, test: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """Returns `a` where the test holds and `b` elsewhere. Poison on the side that is not picked does no harm."""
    picks, poison = test.data, test.poison
    if a.poison is not None or b.poison is not None:
        picked = np.where(picks, *(False if side.poison is None else side.poison for side in (a, b)))
        poison = if_any(either(poison, picked))
    data = a.data if picks.all() else np.where(picks, a.data, b.data)
    operands = [(test, None), (a, lambda needed: needed & picks), (b, lambda needed: needed & ~picks)]
    result = batch.made(shape, data, poison, operands)
    result.is_running_total, result.narrowed_to = a.is_running_total, a.narrowed_to
    return result


def common_buffer(a: Tensor, b: Tensor, offset: Lanes) -> Addresses:
    """Returns the handle of a pointer whose lanes come from two others."""
    is_one_buffer = a.handle.storage is b.handle.storage and a.dtype is b.dtype
    return Addresses(a.handle.storage if is_one_buffer else None, a.dtype, offset)
