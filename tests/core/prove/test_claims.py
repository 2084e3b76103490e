"""The prover, the solver and the decider on small random problems, against every point of each."""

import itertools
import os
import random
from collections import Counter

import numpy as np
import pytest

from tritonlint.core.prove import build, solver
from tritonlint.core.prove.corners import ordered_variables
from tritonlint.core.prove.decide import Decider, Query
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import DIVISIONS, Kind, Space, make

PROBLEMS = int(os.environ.get("TRITONLINT_PROBLEMS", "120"))
ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "div": lambda a, b: (a - np.fmod(a, b)) // b,
    "mod": np.fmod,
    "floordiv": np.floor_divide,
    "floormod": np.mod,
    "bitand": np.bitwise_and,
    "abs": np.abs,
    "lt": lambda a, b: (a < b) * 1,
    "eq": lambda a, b: (a == b) * 1,
    "not": lambda a: 1 - a,
    "and": np.minimum,
    "or": np.maximum,
    "where": np.where,
}


def apply(op, *operands):
    """An operand is a term with its value at every point, or a number."""
    terms, values = zip(*(given if isinstance(given, tuple) else (given, given) for given in operands), strict=True)
    return build.build(op, *terms), ARITHMETIC[op](*values)


class Problem:
    """A launch over a*b elements under a cap, with an index, its digits, and one free value."""

    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        space, symbolic = Space(), rng.random() < 0.5
        starts = rng.randint(1, 4), rng.randint(1, 4)
        spans = [range(start, start + (rng.randint(2, 4) if symbolic else 1)) for start in starts]
        sizes = [space.variable("s", Kind.SIZE, span[0], span[-1]) if symbolic else span[0] for span in spans]
        cap, count, choices = starts[0] * starts[1] + rng.randint(0, 25), build.mul(*sizes), (4, 2, 1, 8)
        block = space.variable("XBLOCK", Kind.BLOCK, 1, 8)
        program = space.variable("x", Kind.PROGRAM, 0, build.sub(build.ceildiv(count, block), 1))
        block.choices, program.covers = choices, (count, block)
        lane = space.variable("lane", Kind.LANE, 0, build.sub(block, 1))
        self.variables = [*sizes, block, program, lane, space.variable("d", Kind.DATA, -2, 3)]
        self.points = [
            (a, b, size, *divmod(index, size), d)
            for a, b, size, d in itertools.product(*spans, choices, range(-2, 4))
            for index in range(-(-a * b // size) * size)
            if a * b <= cap
        ]
        a, b, block, program, lane, d = zip(self.variables, np.array(self.points).T, strict=True)
        index = apply("add", apply("mul", program, block), lane)
        self.sizes = [a, b, apply("mul", a, b)]
        self.values = [index, index, apply("mod", index, a), apply("div", index, a), d]
        self.values += [apply("mod", self.values[3], b), rng.choice([lane, block, a])]
        self.prover = Prover(space, [build.le(count, cap)])
        conditions = [apply("lt", index, self.sizes[2])] * (rng.random() < 0.7)
        conditions += [self.condition() for _ in range(rng.randint(0, 2))]
        if symbolic and seed % 4 == 3:  # a guard that pins a sum of sizes, to a value that some sizes give
            total = apply("add", self.sizes[2], apply("mul", a, 2))
            conditions.append(apply("eq", total, int(total[1][seed % len(total[1])])))
        self.conditions = build.conjuncts(term for term, _ in conditions)
        self.live = np.all([d[1] == d[1], *(values for _, values in conditions)], axis=0)

    def size(self):
        return apply("add", self.rng.choice(self.sizes), self.rng.choice([0, 0, 0, 1, 2]))

    def number(self, depth):
        rng = self.rng
        if not depth:
            return rng.choice(self.values)
        op = rng.choice(["add", "add", "sub", "mul", "mul", "min", "max", "where", "abs", "bitand", *["divide"] * 4])
        a, b = self.number(rng.randrange(depth)), self.number(rng.randrange(depth))
        if op == "divide":
            divisor = rng.choice([self.size(), self.size(), 2, 3, 4, -3])
            first, second = (apply(op, a, divisor) for op in rng.sample(DIVISIONS, 2))
            return apply("sub", first, second) if rng.random() < 0.2 else first
        if op == "where":
            return apply(op, self.condition(0), a, b)
        return apply(op, a) if op == "abs" else apply(op, a, rng.choice([b, self.size(), rng.randint(-3, 4)]))

    def condition(self, depth=2):
        rng = self.rng
        other = rng.choice([self.number(0), self.size(), rng.randint(-1, 6)])
        test = apply(rng.choice(["lt", "lt", "lt", "eq"]), self.number(rng.randint(0, depth)), other)
        if depth and rng.random() < 0.25:
            test = apply(rng.choice(["and", "or"]), test, self.condition(depth - 1))
        return apply("not", test) if rng.random() < 0.35 else test

    def claims(self):
        """The tightest bounds that hold, each with the next, which does not."""
        value = self.number(3)
        for sign, base in itertools.product((1, -1), (0, self.size())):
            gap = apply("mul", apply("sub", value, base), sign)
            largest = int(gap[1][self.live].max()) if self.live.any() else 0
            yield from (apply("lt", gap, largest + slack) for slack in (1, 0))

    def breaks(self, point, truths):
        values = np.array(self.points)[self.live & (truths == 0)]
        columns = [at for at, var in enumerate(self.variables) if var in point]
        return (values[:, columns] == [point[self.variables[at]] for at in columns]).all(axis=1).any()


def test_nothing_that_is_proved_has_a_counterexample():
    counts = Counter()
    for seed in range(PROBLEMS):
        problem = Problem(seed)
        for claim, truths in problem.claims():
            is_true = truths[problem.live].all()
            counts["true"] += is_true
            for method in (problem.prover.proves, problem.prover.proves_by_cases):
                proved = method(claim, problem.conditions)
                assert is_true or not proved, (seed, method.__name__, claim, problem.conditions)
                counts[method.__name__] += proved
    assert counts["proves_by_cases"] > counts["proves"] > 0.45 * counts["true"], counts


def test_the_decider_is_right_whenever_it_answers():
    counts = Counter()
    for seed in range(PROBLEMS // 4):
        problem = Problem(seed)
        for claim, truths in problem.claims():
            outcome = Decider(problem.prover).decide(Query(problem.conditions, build.negate(claim)))
            assert not outcome.is_proved or truths[problem.live].all(), (seed, claim, problem.conditions)
            assert outcome.is_violated == (outcome.counterexample is not None)
            assert not outcome.is_violated or problem.breaks(outcome.counterexample, truths), (seed, claim, outcome)
            counts[outcome.verdict] += 1
    assert counts["unknown"] < 0.15 * counts.total() < min(counts["proved"], counts["violated"]), counts


def test_the_solver_misses_no_point():
    refuted = 0
    for seed in range(PROBLEMS // 10):
        problem = Problem(seed)
        prover = problem.prover
        for claim, truths in itertools.islice(problem.claims(), 4):
            conditions = (*prover.axioms, *problem.conditions, build.negate(claim))
            try:
                point = solver.solve(
                    ordered_variables(prover.space, conditions), conditions, {}, prover.context().ranges
                )
            except solver.GaveUp:
                continue
            assert point is not None or truths[problem.live].all(), (seed, claim, problem.conditions)
            refuted += point is None
    assert refuted > PROBLEMS // 10


@pytest.mark.parametrize("op", DIVISIONS)
@pytest.mark.parametrize("divisor", [3, -3])
def test_the_solver_rounds_quotients_as_the_operation_does(op, divisor):
    space = Space()
    x = space.variable("x", Kind.DATA, -4, 4)
    for value in range(-4, 5):
        result = int(ARITHMETIC[op](value, divisor))
        conditions = (build.eq(x, value), build.eq(build.build(op, x, divisor), result))
        assert solver.solve([x], conditions, {}, Prover(space).context().ranges) == {x: value}


@pytest.mark.parametrize("ops", list(itertools.permutations(DIVISIONS, 2)), ids="-".join)
@pytest.mark.parametrize("divisor", [4, -4])
def test_two_divisions_of_the_same_operands_share_no_false_fact(ops, divisor):
    space = Space()
    x = space.variable("x", Kind.DATA, -9, 9), np.arange(-9, 10)
    prover, results = Prover(space), [apply(op, x, divisor) for op in ops]
    for value in (*results, apply("sub", *results), *(apply("sub", result, x) for result in results)):
        for false_claim in (build.lt(value[0], int(value[1].max())), build.lt(int(value[1].min()), value[0])):
            assert not prover.proves_by_cases(false_claim), false_claim


@pytest.mark.parametrize("op", ["abs", "float"])
def test_floats_are_not_compared_as_integers(op):
    space = Space()
    a, b = (space.variable(name, Kind.DATA, -9, 9) for name in "ab")
    tenths = [make("fmul", make("float", number, 32), 0.1, 32) for number in (a, b)]
    x, y = (make("abs", tenth) if op == "abs" else tenth for tenth in tenths)
    assert not Prover(space).proves_by_cases(build.eq(a, 0), (build.lt(x, y),))


def test_a_guard_that_pins_a_sum_bounds_its_parts():
    space = Space()
    rows, columns = (space.variable(name, Kind.SIZE, 2, 2**20) for name in ("rows", "columns"))
    area = build.mul(rows, columns)
    prover = Prover(space, [build.eq(build.add(area, build.mul(rows, 2)), 1056)])
    in_bytes = build.add(build.mul(area, 4), build.mul(rows, 8))
    assert prover.proves(build.le(4224, in_bytes))
    assert not prover.proves(build.le(4225, in_bytes))


def test_problems_that_branch_from_one_share_its_axioms_and_nothing_else():
    space = Space()
    size = space.variable("size", Kind.SIZE, 0, 2**40)
    shared = Decider(Prover(space, [build.lt(size, 1000)]))
    small, large = shared.branch([build.lt(size, 10)]), shared.branch([])
    first, second = (branch.space.variable("lane", Kind.LANE, 0, size) for branch in (small, large))
    assert build.add(first, size) is not build.add(second, size)
    assert small.prover.proves(build.lt(build.add(first, size), 19))
    assert large.prover.proves(build.lt(build.add(second, size), 1999))
    assert not large.prover.proves(build.lt(build.add(second, size), 1998))
    assert space.variables == [size] and list(size.users) == [key for key in size.users if first not in key]
