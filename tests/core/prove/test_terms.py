"""Transfer functions and simplifying constructors, against arithmetic that is written out again here."""

import itertools
import math
import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from tritonlint.core.prove import build
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.operations import TRANSFER
from tritonlint.core.prove.terms import HAZARD, Kind, Space, flags, interval

CENTRES = [0, 0, 0, 5, -5, 46341, 2**24, 2**31, -(2**31), 2**32, -(2**32)]
RANGES = [(-(2**31), 2**31 - 1), (0, 2**32 - 1), (-128, 127), (0, 1)]
INTEGER = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: int(Fraction(a, b)),
    "mod": lambda a, b: a - b * int(Fraction(a, b)),
    "floordiv": operator.floordiv,
    "floormod": operator.mod,
    "min": min,
    "max": max,
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
}
COMPARISONS = {"lt": operator.lt, "eq": operator.eq}
LOGIC = {"and": operator.and_, "or": operator.or_}
FLOAT = {"fadd": operator.add, "fsub": operator.sub, "fmul": operator.mul, "fdiv": operator.truediv}
ROUNDINGS = {"trunc": np.trunc, "floor": np.floor, "ceil": np.ceil, "round": np.rint}
TRUTHS = [(0, 0), (0, 1), (1, 1)]


def span(rng):
    low = rng.choice(CENTRES) + rng.randint(-4, 4)
    return tuple(sorted((low, rng.choice([low, low + rng.randint(0, 9), rng.choice(CENTRES) + rng.randint(-2, 2)]))))


def members(rng, ends):
    low, high = ends
    near = (low, low + 1, high - 1, high, -1, 0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, rng.randint(low, high))
    return {value for value in near if low <= value <= high}


def float_span(rng, kind):
    scale = rng.choice([1, 1, 0.1, 1 / 3, 1e-3])
    low, high = (kind(end * scale) for end in span(rng))
    inner = (np.nextafter(low, high), np.nextafter(high, low), kind(rng.uniform(float(low), float(high))))
    return (float(low), float(high)), [low, high, *inner]


def holds(ends, value):
    return ends[0] <= value <= ends[1]


def wrapped(value, low, high):
    value &= high - low
    return value - (high - low + 1) if value > high else value


@pytest.mark.parametrize("op", [*INTEGER, *COMPARISONS])
def test_binary_transfer(op):
    rng, function = random.Random(op), (INTEGER | COMPARISONS)[op]
    for _ in range(300):
        a, b = span(rng), span(rng)
        result = TRANSFER[op](a, b)
        for x, y in itertools.product(members(rng, a), members(rng, b)):
            if y or not op.endswith(("div", "mod")):
                assert holds(result, function(x, y)), (a, b, x, y)


def test_logic_transfer():
    for a, b in itertools.product(TRUTHS, repeat=2):
        for x, y in itertools.product(a, b):
            assert holds(TRANSFER["not"](a), not x)
            assert all(holds(TRANSFER[op](a, b), function(x, y)) for op, function in LOGIC.items())


def test_transfer_of_choices_and_ranges():
    rng = random.Random(0)
    for _ in range(1000):
        a, b, test, (low, high) = span(rng), span(rng), rng.choice(TRUTHS), rng.choice(RANGES)
        limits = (low, low), (high, high)
        for x in members(rng, a):
            assert holds(TRANSFER["abs"](a), abs(x))
            assert holds(TRANSFER["modular"](a, *limits), wrapped(x, low, high))
            assert holds(TRANSFER["wrap"](a, *limits, (0, 0)), x)
            assert holds(TRANSFER["within"](a, *limits), x) or not low <= x <= high
            assert all(holds(TRANSFER["where"](test, a, b), x if t else y) for t in test for y in b)


@pytest.mark.parametrize("count", [1, 5, 64, 65, 2**31 - 4097, 2**31 - 1, 2**31, 2**31 + 1, 2**32 + 7])
@pytest.mark.parametrize("largest", [2, 64, 4096])
def test_a_tile_reaches_as_far_as_the_padding_of_any_block(count, largest):
    space = Space()
    block = space.variable("XBLOCK", Kind.BLOCK, 1, largest)
    program = space.variable("x", Kind.PROGRAM, 0, build.sub(build.ceildiv(count, block), 1))
    program.covers = (count, block)
    lane = space.variable("lane", Kind.LANE, 0, build.sub(block, 1))
    origin = build.mul(program, block)
    sizes = [1 << bit for bit in range(largest.bit_length())]
    assert all(holds(interval(origin), (count - 1) // size * size) for size in sizes)
    assert interval(build.add(origin, lane)) == (0, max(-(-count // size) * size - 1 for size in sizes))


@pytest.mark.parametrize(("bits", "kind"), [(32, np.float32), (64, np.float64)])
def test_float_transfer(bits, kind):
    rng, width = random.Random(bits), (bits, bits)
    for _ in range(150):
        (a, xs), (b, ys), (c, zs), whole = (
            float_span(rng, kind),
            float_span(rng, kind),
            float_span(rng, kind),
            span(rng),
        )
        assert all(holds(TRANSFER["float"](whole, width), float(kind(n))) for n in members(rng, whole))
        assert a[0] < 0 or all(holds(TRANSFER["sqrt"](a, width), float(np.sqrt(x))) for x in xs)
        for op, function in ROUNDINGS.items():
            assert all(holds(TRANSFER[op](a), int(function(x))) for x in xs)
        for op, function in FLOAT.items():
            result = TRANSFER[op](a, b, width)
            assert all(holds(result, float(function(x, y))) for x in xs for y in ys if abs(y) > 1e-9 or op != "fdiv")
        quotient, total = TRANSFER["fdiv_approximate"](a, b, width), TRANSFER["fmuladd"](a, b, c, width)
        for x, y, z in itertools.product(xs, ys, zs[:2]):
            exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
            assert holds(total, float(x * y + z)) and holds(total, float(kind(float(exact))))
            if abs(y) > 1e-9 and abs(x) > 1e-9:
                for direction in (kind(math.inf), kind(-math.inf)):
                    assert holds(quotient, float(np.nextafter(np.nextafter(x / y, direction), direction)))


class Samples:
    """Random terms, each with its exact and its machine value at a few points."""

    def __init__(self, rng):
        self.rng, space = rng, Space()
        variables = [space.variable(name, Kind.DATA, *span(rng)) for name in "abc"]
        self.points = [{var: rng.choice(sorted(members(rng, var.range))) for var in variables} for _ in range(6)]
        self.numbers = [(var, [(point[var],) * 2 for point in self.points]) for var in variables]
        self.numbers += [(value, [(value, value)] * 6) for value in (0, 1, rng.choice(CENTRES) + rng.randint(-3, 3))]
        self.truths = [(value, [(value, value)] * 6) for value in (0, 1)]

    def applied(self, constructor, function, *operands):
        values = [
            tuple(int(function(*side)) for side in zip(*at_point, strict=True))
            for at_point in zip(*(values for _, values in operands), strict=True)
        ]
        return constructor(*(term for term, _ in operands)), values

    def grow(self):
        rng = self.rng
        a, b, c = (rng.choice(self.numbers) for _ in range(3))
        p, q = rng.choice(self.truths), rng.choice(self.truths)
        low, high = rng.choice(RANGES)
        op = rng.choice([*INTEGER, *COMPARISONS, *LOGIC, *["special"] * 14])
        if op != "special":
            function, operands = (INTEGER | COMPARISONS | LOGIC)[op], (p, q) if op in LOGIC else (a, b)
            result = self.applied(lambda *terms: build.build(op, *terms), function, *operands)
            return (self.numbers if op in INTEGER else self.truths), result
        if rng.random() < 0.25:
            saturates = rng.random() < 0.3
            narrow = (lambda n: min(max(n, low), high)) if saturates else (lambda n: wrapped(n, low, high))
            values = [(exact, narrow(machine)) for exact, machine in a[1]]
            return self.numbers, (build.wrap(a[0], low, high, saturates), values)

        def printed_maximum(x, y):
            return build.add(build.mul(x, build.le(y, x)), build.mul(y, build.lt(x, y)))

        pool, *recipe = rng.choice(
            [
                (self.truths, build.le, operator.le, a, b),
                (self.truths, build.negate, operator.not_, p),
                (self.truths, build.between, lambda x, y, z: x <= y <= z, a, b, c),
                (self.numbers, build.where, lambda t, x, y: x if t else y, p, a, b),
                (self.numbers, lambda x, y: build.where(build.lt(x, y), x, y), min, a, b),
                (self.numbers, lambda x, y: build.where(build.le(x, y), y, x), max, a, b),
                (self.numbers, printed_maximum, max, a, b),
                (self.numbers, build.mul, operator.mul, p, a),
                (self.numbers, lambda x: build.sub(build.add(x, 3), 3), int, a),
                (self.numbers, lambda x: build.ceildiv(x, 4), lambda x: -(-x // 4), a),
                (self.numbers, lambda x: build.within(x, *interval(x)), int, a),
                (self.numbers, lambda x: build.modular(x, low, high), lambda x: wrapped(x, low, high), self.numbers[0]),
            ]
        )
        return pool, self.applied(*recipe)


def test_constructors_keep_the_exact_value_and_the_machines():
    compared = wraps = 0
    for seed in range(400):
        samples = Samples(random.Random(seed))
        for _ in range(25):
            try:
                pool, (term, values) = samples.grow()
            except ZeroDivisionError:
                continue
            if max(map(abs, interval(term))) > 2**80:
                continue
            pool.append((term, values))
            for point, (exact, machine) in zip(samples.points, values, strict=True):
                assert Evaluator(point)(term) == exact and holds(interval(term), exact), (seed, term, point)
                assert Evaluator(point, machine=True)(term) == machine, (seed, term, point)
                assert exact == machine or flags(term) & HAZARD, (seed, term, point)
                compared, wraps = compared + 1, wraps + (exact != machine)
    assert compared > 40_000 and wraps > 1000
