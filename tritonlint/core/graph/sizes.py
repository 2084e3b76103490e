"""Sizes: Python numbers, or formulas where they are dynamic."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any

from tritonlint import limits
from tritonlint.core.graph import formulas
from tritonlint.core.graph.formulas import Formula, Operand
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.operations import OPERATIONS, Sort, apply
from tritonlint.core.prove.terms import Expr, opaque

if TYPE_CHECKING:
    from typing_extensions import TypeIs


Size = int | float | Formula | None  # None where it is not known

_FLOAT_OPS = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_ON_INTEGERS: dict[str, Callable[[Operand, Operand], Operand]] = {
    "add": formulas.plus,
    "sub": lambda a, b: formulas.plus(a, formulas.times(-1, b)),
    "mul": formulas.times,
}
_RESULTS = {name: operation.result for name, operation in OPERATIONS.items()}
_ROUNDINGS = {name for name, row in OPERATIONS.items() if (row.operands, row.result) == ((Sort.FLOAT,), Sort.INTEGER)}
_LARGEST_POWER = 16
_LARGEST_EXACT_SCALE = 1024


def symbol(name: str) -> Formula:
    return Formula("Symbol", (), name)


def is_symbolic(value: object) -> TypeIs[Formula]:
    return type(value) is Formula


def is_size(value: object) -> TypeIs[int | float | Formula]:
    return isinstance(value, (int, float)) or type(value) is Formula


def taken_apart(size: object) -> tuple[str, tuple[Operand, ...]]:
    """Returns the name of a formula's outermost operation, and its operands. Anything else has neither."""
    return (size.operation, size.operands) if is_symbolic(size) else ("", ())


def name_of(size: object) -> str | None:
    """Returns the name of a size that is a lone symbol, and None for any other."""
    return size.text if is_symbolic(size) and size.operation == "Symbol" else None


def is_float(size: object) -> bool:
    if not is_symbolic(size):
        return isinstance(size, float)
    name, operands = taken_apart(size)
    if _RESULTS.get(name) is Sort.NUMBER:
        return any(map(is_float, operands))
    return name == "Float" or _RESULTS.get(name) is Sort.FLOAT


def compute(op: str, *given: object) -> Size:
    """Applies one of `prove`'s operations, or "truediv" or "pow", with Python's meaning.

    The result is None if an operand is no size, if it is undefined, or if it is past a limit.
    """
    if op in _FLOAT_OPS and type(a := given[0]) is int and type(b := given[1]) is int:
        result = int(OPERATIONS[op].value(a, b))
        return result if result.bit_length() <= limits.INTEGER_BITS else None
    operands: list[Any] = [operand for operand in given if is_size(operand)]
    if len(operands) < len(given):
        return None
    if op == "pow":
        return _power(*operands)
    if op == "truediv" or (op in _FLOAT_OPS and any(map(is_float, operands))):
        return compute(_FLOAT_OPS.get(op, "fdiv"), *(compute("float", operand, 64) for operand in operands), 64)
    if (op == "float" or op in _ROUNDINGS) and is_float(operands[0]) == (op == "float"):
        return _bounded(operands[0])  # it is of the wanted kind already
    if op in ("floordiv", "floormod") and any(map(is_float, operands)):
        return None
    if not any(map(is_symbolic, operands)):
        try:
            return _bounded(apply(op, *operands))
        except Undefined:
            return None
    if op in ("floor", "ceil") and (fraction := _as_fraction(operands[0])):
        return compute("floordiv", *fraction) if op == "floor" else ceildiv(*fraction)
    parts = tuple(map(formulas.operand_of, operands))
    return _bounded(_ON_INTEGERS[op](*parts) if op in _ON_INTEGERS else Formula(op, parts))


def _as_fraction(size: Size) -> tuple[Operand, int] | None:
    """Reads a float expression as an integer one over a constant, if that is exact.

    Inductor prints `size / 32` as `0.03125*size`, which doubles hold exactly for any size that fits in memory.
    """
    name, operands = taken_apart(size)
    if name == "Float" and math.isfinite(value := float(str(size))):
        numerator, denominator = value.as_integer_ratio()
        return (numerator, denominator) if max(abs(numerator), denominator) <= _LARGEST_EXACT_SCALE else None
    if name == "float":
        return operands[0], 1
    parts = [_as_fraction(operand) for operand in operands[:2]] if name in ("fadd", "fmul") else [None]
    if not (parts[0] and parts[1]):
        return None
    (a, b), (c, d) = parts[0], parts[1]
    if name == "fadd":
        common = max(b, d)
        return formulas.plus(formulas.times(a, common // b), formulas.times(c, common // d)), common
    has_constant = any(taken_apart(operand)[0] == "Float" for operand in operands)
    return (formulas.times(a, c), b * d) if has_constant and b * d <= _LARGEST_EXACT_SCALE else None


def _power(base: Size, exponent: Size) -> Size:
    if not isinstance(exponent, int) or not 0 <= exponent <= (limits.INTEGER_BITS if base == 2 else _LARGEST_POWER):
        return None
    return product([base] * exponent)


def _bounded(size: Size) -> Size:
    """Gives up on a size that is so large that working with it would be slow."""
    return size if _weight(size) <= limits.SIZE_EXPRESSION_NODES else None


@lru_cache(maxsize=4096, typed=True)
def _weight(size: Size) -> int:
    """Counts a formula's nodes. An integer or a power that is past its own limit counts as too many."""
    operation, operands = taken_apart(size)
    is_high_power = operation == "Mul" and max(Counter(operands).values()) > _LARGEST_POWER
    if is_high_power or (isinstance(size, int) and size.bit_length() > limits.INTEGER_BITS):
        return limits.SIZE_EXPRESSION_NODES + 1
    return 1 + sum(map(_weight, operands))


def names_in(size: Size) -> frozenset[str]:
    return _names_in(size) if is_symbolic(size) else frozenset()


@lru_cache(maxsize=4096)
def _names_in(size: Formula) -> frozenset[str]:
    if size.operation == "Symbol":
        return frozenset([size.text])
    return frozenset().union(*map(names_in, size.operands))


def product(sizes: Sequence[object]) -> Size:
    total: Size = 1
    for size in sizes:
        total = compute("mul", total, size)
    return total


def ceildiv(a: object, b: object) -> Size:
    return compute("floordiv", compute("add", a, compute("sub", b, 1)), b)


def contiguous_strides(shape: Sequence[Size]) -> tuple[Size, ...]:
    return tuple(product(shape[at + 1 :]) for at in range(len(shape)))


def reach(shape: Sequence[Size], strides: Sequence[Size]) -> Size:
    """Counts the elements of storage from a view's first to its last, so (2, 3) at strides (8, 1) reaches 11."""
    steps = [
        (n - 1) * stride for n, stride in zip(shape, strides, strict=True) if type(n) is int and type(stride) is int
    ]
    if len(steps) == len(shape):
        return 0 if 0 in shape else 1 + sum(steps)
    return _symbolic_reach(tuple(shape), tuple(strides)) if all(map(is_size, (*shape, *strides))) else None


@lru_cache(maxsize=1024)
def _symbolic_reach(shape: tuple[Size, ...], strides: tuple[Size, ...]) -> Size:
    # Dimensions that leave no gaps are multiplied, which gives `s0*s1` and not `1 + (s0 - 1)*s1 + (s1 - 1)`.
    dense: Size = 1
    pending = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size != 1]
    while inner := next((pair for pair in pending if pair[1] == dense), None):
        pending.remove(inner)
        dense = compute("mul", dense, inner[0])
    total = dense
    for size, stride in pending:
        total = compute("add", total, compute("mul", compute("sub", size, 1), stride))
    # Only a size that comes from data can be zero.
    may_be_empty = pending and any(name[0] == "u" for size in shape for name in names_in(size))
    if 0 in shape:
        return 0
    return compute("where", compute("lt", 0, product(shape)), total, 0) if may_be_empty else total


class Terms:
    """Converts sizes to the prover's terms, given a term or a number for each symbol."""

    def __init__(self, symbols: Mapping[str, Expr]) -> None:
        self._symbols = symbols
        self._done: dict[Size, Expr] = {}

    def __call__(self, size: Size) -> Expr:
        if type(size) is int:
            return size
        if size is None:
            return opaque("unknown")
        if not is_symbolic(size):
            return int(size) if isinstance(size, bool) else size
        if (term := self._done.get(size)) is None:
            term = self._done[size] = self._convert(size)
        return term

    def _convert(self, size: Formula) -> Expr:
        if size.text:
            return self._symbols[size.text] if size.operation == "Symbol" else float(size.text)
        operands = [self(operand) for operand in size.operands]
        if size.operation in ("Add", "Mul"):
            # Constants go last, so that `a*b` is a part of `3*a*b` and a bound on one narrows the other.
            return reduce(build.add if size.operation == "Add" else build.mul, operands[::-1])
        return build.build(size.operation, *operands)
