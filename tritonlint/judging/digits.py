"""An offset as a sum of digits of the iteration indices, which shows at a glance that most stores cannot race."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..kernel.record import Axis
from ..prove.ranges import Ranges
from ..prove.terms import Expr, Term


class Digit(NamedTuple):
    """`(index // divisor) % radix`"""

    axis: str
    divisor: int
    radix: int


class Form(NamedTuple):
    constant: int
    strides: dict[Digit, int]


def form_of(offset: Expr, axes: list[Axis], ranges: Ranges) -> Form | None:
    counts = {axis.index: (axis.prefix, ranges.of(axis.index)[1] + 1) for axis in axes if isinstance(axis.index, Term)}
    constant = 0
    strides: dict[Digit, int] = {}
    pending: list[tuple[Any, int]] = [(offset, 1)]
    for _ in range(200):
        if not pending:
            return Form(constant, _merged(strides))
        term, scale = pending.pop()
        if not isinstance(term, Term):
            constant += scale * term
        elif digit := _digit(term, counts):
            strides[digit] = strides.get(digit, 0) + scale
        elif term.op in ("add", "sub"):
            pending += [(term.args[0], scale), (term.args[1], scale if term.op == "add" else -scale)]
        elif term.op == "mul" and isinstance(term.args[1], int):
            pending.append((term.args[0], scale * term.args[1]))
        elif term.op == "wrap":
            pending.append((term.args[0], scale))
        else:
            break
    return None


def _digit(term: Any, counts: dict[Term, tuple[str, int]]) -> Digit | None:
    if not isinstance(term, Term):
        return None
    if term in counts:
        return Digit(counts[term][0], 1, counts[term][1])
    if term.op == "wrap":
        return _digit(term.args[0], counts)
    if term.op not in ("div", "mod") or not isinstance(by := term.args[1], int) or by <= 0:
        return None
    inner = _digit(term.args[0], counts)
    if inner is None:
        return None
    is_top = any(prefix == inner.axis and inner.divisor * inner.radix >= count for prefix, count in counts.values())
    if not is_top and inner.radix % by:
        return None
    if term.op == "mod":
        return inner._replace(radix=min(by, inner.radix))
    return Digit(inner.axis, inner.divisor * by, -(-inner.radix // by))


def _merged(strides: dict[Digit, int]) -> dict[Digit, int]:
    """Neighbouring digits at contiguous strides are one, so that two spellings of an index compare equal."""
    merged: list[tuple[Digit, int]] = []
    for digit, stride in sorted(strides.items()):
        if digit.radix == 1 or not stride:
            continue
        low, low_stride = merged[-1] if merged else (None, 0)
        if low and (digit.axis, digit.divisor, stride) == (low.axis, low.divisor * low.radix, low_stride * low.radix):
            merged[-1] = (low._replace(radix=low.radix * digit.radix), low_stride)
        else:
            merged.append((digit, stride))
    return dict(merged)


def is_one_to_one(form: Form, axes: list[Axis], ranges: Ranges) -> bool:
    """Whether the offset determines the index on each of these axes."""
    reach = 0
    for digit, stride in sorted(form.strides.items(), key=lambda item: abs(item[1])):
        if abs(stride) <= reach:
            return False
        reach += abs(stride) * (digit.radix - 1)
    for axis in axes:
        covered = 1
        for digit in sorted(each for each in form.strides if each.axis == axis.prefix):
            if covered % digit.divisor == 0:
                covered = max(covered, digit.divisor * digit.radix)
        if covered <= ranges.of(axis.index)[1]:
            return False
    return True
