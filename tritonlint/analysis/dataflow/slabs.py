"""Shows that several stores fill a buffer between them at every size, as the parts of a `cat` do.

Say `cat([a, b], 1)` has `s0` rows of `s1 + 4` bytes. One store writes the first `s1` bytes of each row, and another the
4 that follow. Each is a *slab*: one run of bytes in every period. The two runs make up a whole period, and the periods
make up the storage. A slab's numbers are formulas in the sizes, so those of different launches can be compared.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tritonlint.analysis.dataflow.amounts import Amount, magnitude
from tritonlint.analysis.dataflow.reach import Reach
from tritonlint.analysis.dataflow.views import Numbers
from tritonlint.core.graph import sizes
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove.algebra import Algebra
from tritonlint.core.prove.operations import TRANSPARENT
from tritonlint.core.prove.polynomials import Poly
from tritonlint.core.prove.terms import Expr, Term, Var


class Slab(NamedTuple):
    """The bytes from `start` to `start + run` of each period, up to `end`. A lone run has 0 for the last two."""

    start: Size
    run: Size
    period: Size
    end: Size


def slab_of(reach: Reach) -> Slab | None:
    """Return the bytes that a store surely writes, if they form a slab."""
    form = reach.form
    if form is None or not form.is_exact:
        return None
    start, radices = form.constant, dict[Amount, Amount]()
    for digit, stride in form.strides.items():
        if magnitude(stride) < 0:  # a flipped axis covers the same bytes from their other end
            start, stride = start + stride * (digit.radix + -1), -1 * stride
        radices[stride] = digit.radix
    run = _joined(form.width, radices)
    period = min(radices, key=magnitude, default=0)
    end = _joined(period, radices)
    algebra = reach.run.decider.prover.context().algebra
    amounts = (start, run, period, end)
    slab = Slab(*(amount if isinstance(amount, int) else _as_size(amount.terms, algebra) for amount in amounts))
    return None if radices or None in slab else slab


def _joined(length: Amount, radices: dict[Amount, Amount]) -> Amount:
    """Take out the axes that each step over all of those before, and return how far they reach together."""
    while length in radices:
        length *= radices.pop(length)
    return length


def _as_size(polynomial: Poly, algebra: Algebra) -> Size:
    total: Size = 0
    for monomial, factor in polynomial.items():
        total = sizes.compute(
            "add", total, sizes.product([factor, *(_atom_as_size(atom, algebra) for atom in monomial)])
        )
    return total


def _atom_as_size(atom: int, algebra: Algebra) -> Size:
    if quotient := algebra.facts.atoms[atom].quotient_of:
        return sizes.compute("floordiv", *(_as_size(part, algebra) for part in quotient))
    term = algebra.term_of(atom)
    return None if term is None else _term_as_size(term)


def _term_as_size(term: Expr) -> Size:
    if isinstance(term, Var):
        return sizes.symbol(term.name)
    if not isinstance(term, Term):
        return term
    if term.op in TRANSPARENT:
        return _term_as_size(term.args[0])
    return sizes.compute(term.op, *map(_term_as_size, term.args))


def fill_storage(slabs: Collection[Slab], extent: Size, numbers: Numbers) -> bool:
    """Whether some of the slabs are proved to cover a storage of `extent` bytes, at every size that is checked."""

    def are_equal(a: Size, b: Size) -> bool:
        return a == b or (numbers(a) == numbers(b) and numbers.always(sizes.compute("eq", a, b)))

    def reach(period: Size, end: Size, wanted: Size) -> bool:
        """Whether the runs with this period follow each other from 0 to `wanted`."""
        pending = [slab for slab in slabs if are_equal(slab.period, period) and are_equal(slab.end, end)]
        covered: Size = 0
        while following := next((slab for slab in pending if are_equal(slab.start, covered)), None):
            pending.remove(following)
            covered = sizes.compute("add", following.start, following.run)
            if are_equal(covered, wanted):
                return True
        return False

    if extent is None:
        return False
    periods = dict.fromkeys(slab.period for slab in slabs if slab.period != 0 and are_equal(slab.end, extent))
    return reach(0, 0, extent) or any(reach(period, extent, period) for period in periods)
