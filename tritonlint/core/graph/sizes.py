"""Sizes: Python numbers, or sympy expressions where they are dynamic.

sympy puts sums and products in a canonical form. Everything else is an unevaluated function named after its
operation in `prove`, since sympy's own floor and Mod take milliseconds. Static wrappers never import sympy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, reduce
from typing import TYPE_CHECKING, Any, Protocol

from tritonlint import limits
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.operations import OPERATIONS, Sort, apply
from tritonlint.core.prove.terms import Expr, opaque

if TYPE_CHECKING:
    from typing_extensions import TypeIs


class Symbolic(Protocol):
    """A sympy expression. Only this module looks inside one."""

    is_Symbol: bool
    name: str  # of a symbol

    def __hash__(self) -> int: ...


Size = int | float | Symbolic | None  # None where it is not known
_Sympy = Any  # sympy has no types

_FLOAT_OPS = {"add": "fadd", "sub": "fsub", "mul": "fmul"}
_RESULTS = {name: operation.result for name, operation in OPERATIONS.items()}
_ROUNDINGS = {name for name, row in OPERATIONS.items() if (row.operands, row.result) == ((Sort.FLOAT,), Sort.INTEGER)}
_LARGEST_POWER = 16
_LARGEST_EXACT_SCALE = 1024


def symbol(name: str) -> Symbolic:
    import sympy

    return sympy.Symbol(name)  # type: ignore[no-any-return]


def is_symbolic(value: object) -> TypeIs[Symbolic]:
    return type(value) is not int and hasattr(value, "is_Symbol")


def is_size(value: object) -> TypeIs[int | float | Symbolic]:
    return isinstance(value, (int, float)) or hasattr(value, "is_Symbol")


def taken_apart(size: object) -> tuple[str, tuple[Size, ...]]:
    """Returns the name of a size's outermost operation, and its operands."""
    return type(size).__name__, getattr(size, "args", ())


def name_of(size: object) -> str | None:
    """Returns the name of a size that is a lone symbol, and None for any other."""
    return size.name if is_symbolic(size) and size.is_Symbol else None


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
    operands: list[_Sympy] = [operand for operand in given if is_size(operand)]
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
    operands = [int(operand) if isinstance(operand, bool) else operand for operand in operands]
    return _bounded(apply(op, *operands) if op in _FLOAT_OPS else _function(op)(*operands))


def _as_fraction(size: _Sympy) -> tuple[_Sympy, int] | None:
    """Reads a float expression as an integer one over a constant, if that is exact.

    Inductor prints `size / 32` as `0.03125*size`, which doubles hold exactly for any size that fits in memory.
    """
    name = type(size).__name__
    if name == "Float":
        numerator, denominator = float(size).as_integer_ratio()
        return (numerator, denominator) if max(abs(numerator), denominator) <= _LARGEST_EXACT_SCALE else None
    if name == "float":
        return size.args[0], 1
    parts = [_as_fraction(arg) for arg in size.args[:2]] if name in ("fadd", "fmul") else [None]
    if not (parts[0] and parts[1]) or (name == "fmul" and "Float" not in (type(arg).__name__ for arg in size.args)):
        return None
    (a, b), (c, d) = parts[0], parts[1]
    common = max(b, d)
    fraction = (a * c, b * d) if name == "fmul" else (a * (common // b) + c * (common // d), common)
    return fraction if fraction[1] <= _LARGEST_EXACT_SCALE else None


def _power(base: Size, exponent: Size) -> Size:
    if not isinstance(exponent, int) or not 0 <= exponent <= (limits.INTEGER_BITS if base == 2 else _LARGEST_POWER):
        return None
    return product([base] * exponent)


@cache
def _function(name: str) -> Callable[..., Size]:
    import sympy

    return sympy.Function(name)  # type: ignore[no-any-return]


def _bounded(result: _Sympy) -> Size:
    """Gives up on a size that is so large that working with it would be slow."""
    size: Size = int(result) if getattr(result, "is_Integer", False) else result
    if is_symbolic(size):
        return size if _weight(size) <= limits.SIZE_EXPRESSION_NODES else None
    return None if isinstance(size, int) and size.bit_length() > limits.INTEGER_BITS else size


@lru_cache(maxsize=4096)
def _weight(size: _Sympy) -> int:
    """Counts the nodes that an expression has once its powers are multiplied out."""
    too_large = (size.is_Integer and int(size).bit_length() > limits.INTEGER_BITS) or (
        size.is_Pow and size.exp > _LARGEST_POWER
    )
    if too_large:
        return limits.SIZE_EXPRESSION_NODES + 1
    return (1 + sum(map(_weight, size.args))) * (int(size.exp) if size.is_Pow else 1)


def names_in(size: Size) -> frozenset[str]:
    return _names_in(size) if is_symbolic(size) else frozenset()


@lru_cache(maxsize=4096)
def _names_in(size: _Sympy) -> frozenset[str]:
    return frozenset([size.name]) if size.is_Symbol else frozenset().union(*map(_names_in, size.args))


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

    def _convert(self, size: _Sympy) -> Expr:
        if size.is_Symbol:
            return self._symbols[size.name]
        if size.is_Number:
            return int(size) if size.is_Integer else float(size)
        operands = [self(arg) for arg in size.args]
        if size.is_Pow:
            return reduce(build.mul, [operands[0]] * int(size.exp))
        if size.is_Add or size.is_Mul:
            # Constants go last, so that `a*b` is a part of `3*a*b` and a bound on one narrows the other.
            return reduce(build.add if size.is_Add else build.mul, operands[::-1])
        return build.build(type(size).__name__, *operands)
