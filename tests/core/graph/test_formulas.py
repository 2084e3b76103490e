"""Formulas have the values and the form that sympy gives the same arithmetic."""

import math
import operator
import random

import sympy

from tritonlint.core.graph import sizes
from tritonlint.core.graph.formulas import from_sympy, without_common_factor

NAMES = ("s0", "s1", "s2")
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "floordiv": sympy.Function("floordiv")}


def random_pair(rng, depth):
    """Return one random expression, as a size and as sympy builds it."""
    if depth == 0:
        leaf = rng.choice([*NAMES, *NAMES, -1, 0, 1, 2, 6])
        return (sizes.symbol(leaf), sympy.Symbol(leaf)) if leaf in NAMES else (leaf, sympy.Integer(leaf))
    (a, x), (b, y) = (random_pair(rng, rng.randrange(depth)) for _ in range(2))
    name = rng.choice(list(OPERATORS) if sizes.is_symbolic(b) else ["add", "sub", "mul"])
    return sizes.compute(name, a, b), OPERATORS[name](x, y)


def test_a_formula_converts_to_what_sympy_builds_and_back():
    rng = random.Random(0)
    for _ in range(500):
        size, expression = random_pair(rng, 5)
        assert sympy.expand(sympy.sympify(size) - expression) == 0
        assert from_sympy(expression) == size


def test_sums_and_products_do_not_depend_on_their_order():
    a, b, c = map(sizes.symbol, NAMES)
    assert sizes.product([a, 2, b, a, 3]) == sizes.product([6, a, a, b])
    assert sizes.compute("sub", sizes.compute("add", a, c), sizes.compute("add", c, a)) == 0
    assert str(sizes.product([sizes.compute("add", a, 1), 2])) == "2*s0 + 2"


def test_a_float_operand_differs_from_the_equal_integer():
    a = sizes.symbol("s0")
    assert sizes.compute("max", a, 2) != sizes.compute("max", a, 2.0)
    assert sizes.compute("floor", sizes.compute("mul", a, math.inf)) is not None


def test_the_common_factor_is_taken_out():
    a = sizes.symbol("s0")
    factor, rest = without_common_factor(sizes.compute("sub", sizes.product([8, a]), 4))
    assert (factor, str(rest)) == (4, "2*s0 - 1")


def test_a_high_power_is_past_the_limit():
    a = sizes.symbol("s0")
    assert sizes.product([a] * 16) is not None
    assert sizes.product([a] * 17) is None
