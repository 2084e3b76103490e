"""Arithmetic on sizes. sympy keeps them expanded and divides them; the prover decides their signs."""

from __future__ import annotations

import math
from functools import lru_cache

import sympy

from tritonlint.analysis.bounds.spelling import as_sympy
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.graph import sizes
from tritonlint.core.graph.formulas import Sympy, from_sympy
from tritonlint.core.prove import build
from tritonlint.core.prove.operations import TRANSPARENT
from tritonlint.core.prove.terms import DIVISIONS, OPAQUE, Expr, Kind, Term, Var, flags, free, interval

ZERO, ONE = sympy.Integer(0), sympy.Integer(1)


class TooComplex(Exception):
    """An expression is past `limits.SIZE_EXPRESSION_NODES`."""


def applied(operation: str, *operands: Sympy) -> Sympy:
    """Apply an operation of `prove`. Any but a sum or a product stays unevaluated."""
    result = sizes.compute(operation, *map(from_sympy, operands))
    if result is None:
        raise TooComplex
    return sympy.sympify(result)


@lru_cache(maxsize=4096)
def times(a: Sympy, b: Sympy) -> Sympy:
    """Multiply two sums out. sympy would keep `(s0 - 1)**2`, and then two equal sizes could look different."""
    product = applied("mul", a, b)  # which refuses what would be too large
    if not (a.is_Add or b.is_Add):
        return product
    return sympy.Add(*(left * right for left in sympy.Add.make_args(a) for right in sympy.Add.make_args(b)))


@lru_cache(maxsize=4096)
def divided(a: Sympy, d: Sympy) -> tuple[Sympy, Sympy]:
    """Return polynomials q and r with whole coefficients, such that a = q*d + r."""
    if d.is_Integer:
        constant, rest = a.as_coeff_Add()
        whole = sympy.Add(*(part for part in sympy.Add.make_args(rest) if part.as_coeff_Mul()[0] % d == 0))
        return sympy.expand_mul(whole / d, deep=False) + constant // d, rest - whole + constant % d
    # `sympy.div` divides by one symbol at a time, and gives up on a divisor that lacks the first.
    _, (dividend, divisor) = sympy.sring((a, d), domain=sympy.ZZ)
    if not divisor:
        return ZERO, a
    quotient, remainder = dividend.div(divisor)
    return quotient.as_expr(), remainder.as_expr()


def exact_quotient(a: Sympy, d: Sympy) -> Sympy | None:
    quotient, remainder = divided(a, d)
    return quotient if remainder == 0 else None


class SizeAlgebra:
    """Compares and simplifies sizes. What it says holds at the sizes at which some lane meets `conditions`."""

    def __init__(self, run: KernelRun, conditions: tuple[Expr, ...]) -> None:
        self._run = run
        self._conditions = conditions
        self._terms = sizes.Terms(run.symbols)
        self._sizes: dict[Term, Sympy | None] = {}
        self._signs: dict[Sympy, bool] = {}

    def proves(self, claim: Expr) -> bool:
        return self._run.decider.prover.proves(claim, self._conditions)

    def le(self, a: Sympy, b: Sympy) -> bool:
        """Whether `a <= b` is proved."""
        gap = b - a
        if gap.is_Integer:
            return bool(gap >= 0)
        if gap not in self._signs:
            claim = build.le(0, self._terms(from_sympy(gap)))
            self._signs[gap] = self.proves(claim) or (
                gap.has(*map(sympy.Function, ("min", "max", "where")))
                and self._run.decider.prover.proves_by_cases(claim, self._conditions)
            )
        return self._signs[gap]

    def is_divisor(self, d: Sympy) -> bool:
        """Whether `d`, by which a live lane divides and which therefore is not zero, is positive."""
        if not self.le(ONE, d) and not d.is_Integer and self.le(ZERO, d):
            self._conditions += (build.lt(0, self._terms(from_sympy(d))),)
            self._signs = {d - 1: True}
        return self.le(ONE, d)

    def least(self, a: Sympy, b: Sympy) -> Sympy:
        if self.le(a, b):
            return a
        return b if self.le(b, a) else applied("min", *sympy.ordered((a, b)))

    def most(self, a: Sympy, b: Sympy) -> Sympy:
        if self.le(a, b):
            return b
        return a if self.le(b, a) else applied("max", *sympy.ordered((a, b)))

    def floor(self, a: Sympy, d: Sympy) -> Sympy:
        """Return a // d for a positive d, as simply as it can be written."""
        quotient, rest = divided(a, d)
        if rest.is_Integer and d.is_Integer:
            return quotient
        for whole in (ZERO, -ONE):
            if self.le(whole * d, rest) and self.le(rest + 1, (whole + 1) * d):
                return quotient + whole
        if not d.is_Integer:
            return applied("floordiv", a, d)
        constant, varying = rest.as_coeff_Add()
        common = math.gcd(int(d), int(varying.primitive()[0]))
        return quotient + applied("floordiv", sympy.expand_mul(varying / common) + constant // common, d // common)

    def size(self, term: Expr) -> Sympy | None:
        """Return the term as a formula, if it is a whole number that depends on the sizes alone."""
        if not isinstance(term, Term):
            return sympy.Integer(term) if isinstance(term, int) else None
        if free(term) & ~self._run.space.bits[Kind.SIZE] or flags(term) & OPAQUE:
            return None
        if term not in self._sizes:
            size = None if isinstance(interval(term)[0], float) else self._converted(term)
            self._sizes[term] = None if size is None or as_sympy(size) is None else size
        return self._sizes[term]

    def _converted(self, term: Term) -> Sympy | None:
        op = term.op
        if isinstance(term, Var):
            return sympy.Symbol(term.name)
        if op in TRANSPARENT:
            return self.size(term.args[0])
        if op in ("trunc", "floor", "ceil"):
            return self._rounded(term)
        operands = [self.size(operand) for operand in term.args]
        if any(operand is None for operand in operands):
            return None
        a, b = operands[0], operands[-1]
        assert a is not None and b is not None
        if op in ("add", "sub"):
            return a + b if op == "add" else a - b
        if op == "mul":
            return times(a, b)
        if op in ("min", "max"):
            return self.least(a, b) if op == "min" else self.most(a, b)
        if op in DIVISIONS and self.is_divisor(b) and (op.startswith("floor") or self.le(ZERO, a)):
            return self.floor(a, b) if op.endswith("div") else a - times(b, self.floor(a, b))
        if op == "where" and self.proves(term.args[0]):
            return operands[1]
        if op == "where" and self.proves(build.negate(term.args[0])):
            return b
        return applied(op, *operands)

    def _rounded(self, term: Term) -> Sympy | None:
        """Convert a float that is rounded to an integer. `graph.sizes` knows which products with a double are exact."""

        def in_doubles(part: Expr) -> sizes.Size:
            if not isinstance(part, Term):
                return part
            if part.op not in ("float", "fadd", "fmul"):
                return None if (size := self.size(part)) is None else from_sympy(size)
            return sizes.compute(part.op, *map(in_doubles, part.args)) if part.args[-1] == 64 else None

        if term.op == "trunc" and interval(term.args[0])[0] < 0:
            return None
        size = sizes.compute("ceil" if term.op == "ceil" else "floor", in_doubles(term.args[0]))
        return None if size is None else sympy.expand_mul(sympy.sympify(size))
