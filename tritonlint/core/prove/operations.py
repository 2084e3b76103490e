"""The operations that terms are made of. One row says all that an operation means.

A row needs `value` and `interval`. Each further column lets one more tool see through the operation, and a tool that
finds its column empty knows only the interval, so it proves less and never more. For example, `min` is:

    value      min(3, 5) = 3                        replays witnesses and folds constants
    interval   min([0, 9], [4, 5]) = [0, 5]         most proofs
    numpy      np.minimum(a, b)                     sums a long series
    z3         If(a < b, a, b)                      the last resort of a proof or a search
    sympy      Min(a, b)                            prints a bound

The last three are given their library as an argument, so that a run which does not need one does not import it.
`build.py` may add simplifications, and `algebra.py` facts, but neither has to. tests/core/prove/test_operations.py
holds the columns of every row against each other.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from tritonlint.core.prove import intervals
from tritonlint.core.prove.arithmetic import (
    APPROXIMATE_DIVISION_ERROR,
    Number,
    Undefined,
    fused,
    rounded,
    truncated_div,
    wrapped,
)
from tritonlint.core.prove.intervals import Interval


class Sort(Enum):
    """What an operand or a result is."""

    INTEGER = auto()
    FLOAT = auto()
    NUMBER = auto()  # an integer or a float; as a result, the same as the operands
    TRUTH = auto()  # 0 or 1
    CONSTANT = auto()  # never a term: an end of a range, a float's width in bits, or a flag
    NOTE = auto()  # a term that sharpens the interval, and has no part in the value


@dataclass(frozen=True)
class Operation:
    operands: tuple[Sort, ...]
    result: Sort
    value: Callable[..., Number]  # in exact arithmetic
    interval: Callable[..., Interval]  # holds the value for all operands within their intervals
    numpy: Callable[..., Any] | None = None  # on arrays of int64
    z3: Callable[..., Any] | None = None
    # For what is not linear: (z3, a, b, whether a >= 0), where b is a Python integer.
    z3_by_constant: Callable[..., Any] | None = None
    sympy: Callable[..., Any] | None = None
    # Where a GPU may give another value: (lean, *operands). Each lean of -1, 0 and 1 picks one that it may give.
    on_machine: Callable[..., Number] | None = None
    divides: bool = False  # undefined where the second operand is 0
    is_transparent: bool = False  # its exact value is its first operand, so every tool sees through it


def _truncated_in_numpy(np: Any, a: Any, b: Any) -> Any:
    return (a - np.fmod(a, b)) // b


def _floored_in_z3(z3: Any, a: Any, b: int, is_natural: bool) -> Any:
    """z3's `/` rounds down if the divisor is positive."""
    return a / b if b > 0 else (-a) / -b


def _truncated_in_z3(z3: Any, a: Any, b: int, is_natural: bool) -> Any:
    magnitude = a / abs(b) if is_natural else z3.If(a >= 0, a / abs(b), -((-a) / abs(b)))
    return magnitude if b > 0 else -magnitude


def _remainder_in_z3(quotient: Callable[..., Any]) -> Callable[..., Any]:
    return lambda z3, a, b, is_natural: a - b * quotient(z3, a, b, is_natural)


def _floored_in_sympy(sympy: Any, a: Any, b: Any) -> Any:
    return sympy.floor(sympy.together(a / b), evaluate=False)


def _truncated_in_sympy(sympy: Any, a: Any, b: Any) -> Any:
    return sympy.sign(a * b) * _floored_in_sympy(sympy, abs(a), abs(b))


def _wrap_on_machine(lean: int, value: int, low: int, high: int, saturates: int) -> int:
    return min(max(value, low), high) if saturates else wrapped(value, low, high)


def _float_quotient(a: float, b: float, bits: int) -> float:
    return rounded(a / b, bits)


def _unfused(a: float, b: float, c: float, bits: int) -> float:
    return rounded(rounded(a * b, bits) + c, bits)


def _monotone(operands: tuple[Sort, ...], result: Sort, value: Callable[..., Number], **columns: Any) -> Operation:
    """Make the row of an operation that, in each operand, only rises or only falls."""
    return Operation(operands, result, value, lambda *ranges: intervals.at_corners(value, *ranges), **columns)


_INTEGER, _FLOAT, _NUMBER, _TRUTH, _CONSTANT, _NOTE = Sort
_TWO_INTEGERS = (_INTEGER, _INTEGER)
_TWO_NUMBERS = (_NUMBER, _NUMBER)
_TWO_FLOATS_AND_BITS = (_FLOAT, _FLOAT, _CONSTANT)
_INTEGER_AND_RANGE = (_INTEGER, _CONSTANT, _CONSTANT)

# fmt: off
OPERATIONS: dict[str, Operation] = {
    # Unbounded integers.
    "add": Operation(
        _TWO_INTEGERS, _INTEGER, operator.add, intervals.add,
        numpy=lambda np, a, b: a + b,
        z3=lambda z3, a, b: a + b,
        sympy=lambda sympy, a, b: a + b,
    ),
    "sub": Operation(
        _TWO_INTEGERS, _INTEGER, operator.sub, intervals.sub,
        numpy=lambda np, a, b: a - b,
        z3=lambda z3, a, b: a - b,
        sympy=lambda sympy, a, b: a - b,
    ),
    "mul": Operation(
        _TWO_INTEGERS, _INTEGER, operator.mul, intervals.mul,
        numpy=lambda np, a, b: a * b,
        z3_by_constant=lambda z3, a, b, is_natural: a * b,
        sympy=lambda sympy, a, b: a * b,
    ),
    # `div` and `mod` round toward zero, as Triton does. `floordiv` and `floormod` round down, as Python does.
    "div": Operation(
        _TWO_INTEGERS, _INTEGER, truncated_div, intervals.quotient(truncated_div), divides=True,
        numpy=_truncated_in_numpy,
        z3_by_constant=_truncated_in_z3,
        sympy=_truncated_in_sympy,
    ),
    "mod": Operation(
        _TWO_INTEGERS, _INTEGER, lambda a, b: a - b * truncated_div(a, b), intervals.mod, divides=True,
        numpy=lambda np, a, b: np.fmod(a, b),
        z3_by_constant=_remainder_in_z3(_truncated_in_z3),
        sympy=lambda sympy, a, b: a - b * _truncated_in_sympy(sympy, a, b),
    ),
    "floordiv": Operation(
        _TWO_INTEGERS, _INTEGER, operator.floordiv, intervals.quotient(operator.floordiv), divides=True,
        numpy=lambda np, a, b: a // b,
        z3_by_constant=_floored_in_z3,
        sympy=_floored_in_sympy,
    ),
    "floormod": Operation(
        _TWO_INTEGERS, _INTEGER, operator.mod, intervals.floormod, divides=True,
        numpy=lambda np, a, b: a % b,
        z3_by_constant=_remainder_in_z3(_floored_in_z3),
        sympy=lambda sympy, a, b: sympy.Mod(a, b, evaluate=False),
    ),
    "bitand": Operation(_TWO_INTEGERS, _INTEGER, operator.and_, intervals.bitand, numpy=lambda np, a, b: a & b),
    "bitor": Operation(_TWO_INTEGERS, _INTEGER, operator.or_, intervals.bitwise, numpy=lambda np, a, b: a | b),
    "bitxor": Operation(_TWO_INTEGERS, _INTEGER, operator.xor, intervals.bitwise, numpy=lambda np, a, b: a ^ b),

    # Choices among integers or among floats.
    "min": Operation(
        _TWO_NUMBERS, _NUMBER, min, intervals.minimum,
        numpy=lambda np, a, b: np.minimum(a, b),
        z3=lambda z3, a, b: z3.If(a < b, a, b),
        sympy=lambda sympy, a, b: sympy.Min(a, b, evaluate=False),
    ),
    "max": Operation(
        _TWO_NUMBERS, _NUMBER, max, intervals.maximum,
        numpy=lambda np, a, b: np.maximum(a, b),
        z3=lambda z3, a, b: z3.If(a < b, b, a),
        sympy=lambda sympy, a, b: sympy.Max(a, b, evaluate=False),
    ),
    "abs": Operation(
        (_NUMBER,), _NUMBER, abs, intervals.magnitude,
        numpy=lambda np, a: np.abs(a),
        z3=lambda z3, a: z3.If(a < 0, -a, a),
        sympy=lambda sympy, a: sympy.Abs(a),
    ),
    "where": Operation(
        (_TRUTH, _NUMBER, _NUMBER), _NUMBER, lambda test, a, b: a if test else b, intervals.where,
        numpy=lambda np, test, a, b: np.where(test, a, b),
        z3=lambda z3, test, a, b: z3.If(test, a, b),
        sympy=lambda sympy, test, a, b: sympy.Piecewise((a, test), (b, True)),
    ),

    # Tests.
    "lt": Operation(
        _TWO_NUMBERS, _TRUTH, lambda a, b: int(a < b), intervals.less,
        numpy=lambda np, a, b: a < b,
        z3=lambda z3, a, b: a < b,
        sympy=lambda sympy, a, b: a < b,
    ),
    "eq": Operation(
        _TWO_NUMBERS, _TRUTH, lambda a, b: int(a == b), intervals.equal,
        numpy=lambda np, a, b: a == b,
        z3=lambda z3, a, b: a == b,
        sympy=lambda sympy, a, b: sympy.Eq(a, b),
    ),
    "not": Operation(
        (_TRUTH,), _TRUTH, lambda a: 1 - a, intervals.negation,
        numpy=lambda np, a: np.logical_not(a),
        z3=lambda z3, a: z3.Not(a),
        sympy=lambda sympy, a: sympy.Not(a),
    ),
    "and": Operation(
        (_TRUTH, _TRUTH), _TRUTH, min, intervals.minimum,
        numpy=lambda np, a, b: np.minimum(a, b),
        z3=lambda z3, a, b: z3.And(a, b),
        sympy=lambda sympy, a, b: sympy.And(a, b),
    ),
    "or": Operation(
        (_TRUTH, _TRUTH), _TRUTH, max, intervals.maximum,
        numpy=lambda np, a, b: np.maximum(a, b),
        z3=lambda z3, a, b: z3.Or(a, b),
        sympy=lambda sympy, a, b: sympy.Or(a, b),
    ),

    # Integers as the machine holds them. terms.py explains these four.
    "wrap": Operation(
        (*_INTEGER_AND_RANGE, _CONSTANT), _INTEGER,
        lambda value, low, high, saturates: value,
        lambda value, low, high, saturates: value,
        is_transparent=True,
        on_machine=_wrap_on_machine,
    ),
    "within": Operation(
        _INTEGER_AND_RANGE, _INTEGER, lambda value, low, high: value, intervals.within, is_transparent=True,
    ),
    "modular": Operation(
        _INTEGER_AND_RANGE, _INTEGER, wrapped, intervals.modular,
        numpy=lambda np, value, low, high: wrapped(value, low, high),
        z3=lambda z3, value, low, high: wrapped(value, low, high),
    ),
    "tile": Operation(
        (_INTEGER, _INTEGER, _NOTE, _NOTE), _INTEGER, lambda origin, lane, block, count: origin + lane, intervals.tile,
        numpy=lambda np, origin, lane, block, count: origin + lane,
        z3=lambda z3, origin, lane, block, count: origin + lane,
    ),

    # Floats. The last operand is the width in bits to which the result is rounded.
    "float": _monotone((_NUMBER, _CONSTANT), _FLOAT, rounded),
    "fadd": _monotone(_TWO_FLOATS_AND_BITS, _FLOAT, lambda a, b, bits: rounded(a + b, bits)),
    "fsub": _monotone(_TWO_FLOATS_AND_BITS, _FLOAT, lambda a, b, bits: rounded(a - b, bits)),
    "fmul": _monotone(_TWO_FLOATS_AND_BITS, _FLOAT, lambda a, b, bits: rounded(a * b, bits)),
    "sqrt": _monotone((_FLOAT, _CONSTANT), _FLOAT, lambda a, bits: rounded(math.sqrt(a), bits)),
    "fdiv": Operation(_TWO_FLOATS_AND_BITS, _FLOAT, _float_quotient, intervals.float_quotient(_float_quotient, 0)),
    # Single-precision division on a GPU is only accurate to two units in the last place.
    "fdiv_approximate": Operation(
        _TWO_FLOATS_AND_BITS, _FLOAT, _float_quotient,
        intervals.float_quotient(_float_quotient, APPROXIMATE_DIVISION_ERROR),
        on_machine=lambda lean, *operands: _float_quotient(*operands) * (1 + lean * APPROXIMATE_DIVISION_ERROR),
    ),
    # In a*b + c, the compiler may or may not round the product.
    "fmuladd": Operation(
        (_FLOAT, *_TWO_FLOATS_AND_BITS), _FLOAT, _unfused,
        lambda *ranges: intervals.hull(intervals.at_corners(_unfused, *ranges), intervals.at_corners(fused, *ranges)),
        on_machine=lambda lean, *operands: fused(*operands) if lean else _unfused(*operands),
    ),

    # From floats to integers.
    "trunc": _monotone((_FLOAT,), _INTEGER, math.trunc, sympy=lambda sympy, a: sympy.sign(a) * sympy.floor(abs(a))),
    "floor": _monotone((_FLOAT,), _INTEGER, math.floor, sympy=lambda sympy, a: sympy.floor(a)),
    "ceil": _monotone((_FLOAT,), _INTEGER, math.ceil, sympy=lambda sympy, a: sympy.ceiling(a)),
    "round": _monotone((_FLOAT,), _INTEGER, round),
}
# fmt: on

# Views of the table, for the prover's inner loops.
TRANSFER = {name: row.interval for name, row in OPERATIONS.items()}
TESTS = frozenset(name for name, row in OPERATIONS.items() if row.result is Sort.TRUTH)
TRANSPARENT = frozenset(name for name, row in OPERATIONS.items() if row.is_transparent)


def apply(op: str, *operands: Number) -> Number:
    """Compute an operation in exact arithmetic. Raises Undefined, also for a name that has no row."""
    try:
        return OPERATIONS[op].value(*operands)
    except (ArithmeticError, ValueError, KeyError, TypeError):
        raise Undefined(op) from None


def apply_on_machine(op: str, lean: int, *operands: Number) -> Number:
    """Compute an operation as a GPU may. Raises Undefined."""
    on_machine = OPERATIONS[op].on_machine
    if on_machine is None:
        return apply(op, *operands)
    try:
        return on_machine(lean, *operands)
    except (ArithmeticError, ValueError):
        raise Undefined(op) from None
