"""Holds the columns of each row of the table of operations against each other. A new row is tested as it stands."""

import itertools
import random
import re

import numpy as np
import pytest
import sympy
import z3
from paths import ROOT

from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined, rounded
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.operations import OPERATIONS, Sort, apply, apply_on_machine
from tritonlint.core.prove.terms import Kind, Space

INTEGERS = [-(2**31) - 1, -130, -7, -3, -1, 0, 1, 2, 3, 7, 64, 129, 2**31 - 1]
FLOATS = [rounded(number, 32) for number in (-1e6, -2.5, -0.1, 0, 1 / 3, 0.5, 1, 1.5, 2.5, 1000.1)]


def operands_for(name, rng, numbers):
    operation = OPERATIONS[name]
    if name == "tile":  # a lane of a block that lies within the count
        block, count = rng.choice([1, 4, 64]), rng.choice([1, 5, 64, 65])
        return [rng.randrange(0, count, block), rng.randrange(block), block, count]
    has_floats = Sort.FLOAT in (operation.result, *operation.operands)
    constants = iter([rng.choice([32, 64])] if has_floats else [-128, 127, rng.randint(0, 1)])
    pools = {Sort.INTEGER: INTEGERS, Sort.FLOAT: FLOATS, Sort.NUMBER: numbers, Sort.TRUTH: [0, 1]}
    if name == "within":  # its value is promised to lie in the range
        pools[Sort.INTEGER] = range(-128, 128)
    return [next(constants) if sort is Sort.CONSTANT else rng.choice(pools[sort]) for sort in operation.operands]


def cases(name, numbers=INTEGERS, count=60):
    """Operands at which the operation is defined, with its value."""
    rng, found = random.Random(name), []
    for _ in range(count):
        operands = operands_for(name, rng, numbers)
        try:
            found.append((operands, apply(name, *operands)))
        except Undefined:
            assert (OPERATIONS[name].divides and operands[1] == 0) or OPERATIONS[name].result is Sort.FLOAT
    assert len(found) > count // 3
    return found


def having(column):
    return [name for name, operation in OPERATIONS.items() if getattr(operation, column)]


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_value_has_the_sort_of_the_result(name):
    operation = OPERATIONS[name]
    for numbers, same in ((INTEGERS, int), (FLOATS, float)):
        for operands, value in cases(name, numbers):
            assert type(value) is {Sort.FLOAT: float, Sort.NUMBER: same}.get(operation.result, int), operands
            assert operation.result is not Sort.TRUTH or value in (0, 1)
            assert not operation.is_transparent or value == operands[0]
    if operation.divides:
        with pytest.raises(Undefined):
            apply(name, 1, 0)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("numbers", [INTEGERS, FLOATS], ids=["integers", "floats"])
def test_the_interval_holds_every_value_that_the_operation_may_have(name, numbers):
    operation = OPERATIONS[name]
    for group in zip(*[iter(cases(name, numbers, 240))] * 3, strict=False):
        columns = list(zip(*(operands for operands, _ in group), strict=True))
        fixed = [column for column, sort in zip(columns, operation.operands, strict=True) if sort is Sort.CONSTANT]
        for members in [group] * all(len(set(column)) == 1 for column in fixed) + [[case] for case in group]:
            ranges = [(min(column), max(column)) for column in zip(*(case[0] for case in members), strict=True)]
            low, high = operation.interval(*ranges)
            for operands, value in members:
                # A wrap that changes its value is a hazard, which the interval does not cover.
                leans = () if operation.is_transparent else (-1, 0, 1)
                for result in (value, *(apply_on_machine(name, lean, *operands) for lean in leans)):
                    assert low <= result <= high, (ranges, operands)


@pytest.mark.parametrize("name", having("numpy"))
def test_numpy_gives_the_value(name):
    all_operands, values = zip(*cases(name), strict=True)
    arrays = [np.array(column, np.int64) for column in zip(*all_operands, strict=True)]
    assert OPERATIONS[name].numpy(np, *arrays).astype(np.int64).tolist() == list(values)


@pytest.mark.parametrize("name", having("z3") + having("z3_by_constant"))
def test_z3_gives_the_value(name):
    operation = OPERATIONS[name]
    encoders = {Sort.TRUTH: lambda truth: z3.BoolVal(bool(truth)), Sort.CONSTANT: int}
    for operands, value in cases(name, count=40):
        encoded = [encoders.get(sort, z3.IntVal)(x) for sort, x in zip(operation.operands, operands, strict=True)]
        if operation.z3:
            results = [operation.z3(z3, *encoded)]
        else:
            a, b = operands
            results = [operation.z3_by_constant(z3, encoded[0], b, is_natural) for is_natural in {False, a >= 0}]
        for result in map(z3.simplify, results):
            assert (z3.is_true(result) if operation.result is Sort.TRUTH else result.as_long()) == value, operands


@pytest.mark.parametrize("name", having("sympy"))
def test_sympy_gives_the_value(name):
    operation = OPERATIONS[name]
    for operands, value in cases(name, count=30):
        sorted_operands = zip(operation.operands, operands, strict=True)
        given = [sympy.sympify(bool(x) if sort is Sort.TRUTH else x) for sort, x in sorted_operands]
        result = sympy.sympify(str(operation.sympy(sympy, *given)))  # as a user reads it back
        assert (bool(result) if operation.result is Sort.TRUTH else result) == value, operands


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_built_term_evaluates_to_the_value(name):
    operation = OPERATIONS[name]
    for operands, value in cases(name):
        space, point, terms = Space(), {}, []
        for sort, operand in zip(operation.operands, operands, strict=True):
            if sort is Sort.INTEGER or (sort is Sort.NUMBER and name != "float"):
                terms.append(space.variable("x", Kind.DATA, operand - 2, operand + 2))
                point[terms[-1]] = operand
            else:
                terms.append(operand)
        term = build.build(name, *terms)
        assert Evaluator(point)(term) == value, operands
        assert Evaluator(point, machine=True)(term) == apply_on_machine(name, 0, *operands), operands


def test_an_integer_operation_has_every_column_unless_it_is_listed_here():
    lacking = {"z3": {"bitand", "bitor", "bitxor"}, "sympy": {"bitand", "bitor", "bitxor", "modular", "tile"}}
    for name, operation in OPERATIONS.items():
        if Sort.FLOAT not in (operation.result, *operation.operands) and not operation.is_transparent:
            assert operation.numpy, name
            assert bool(operation.z3 or operation.z3_by_constant) != (name in lacking["z3"]), name
            assert bool(operation.sympy) != (name in lacking["sympy"]), name


def test_every_operation_that_the_source_builds_by_name_has_a_row():
    texts = (path.read_text(encoding="utf-8") for path in (ROOT / "tritonlint").rglob("*.py"))
    pattern = r'(?:(?<![.\w])make|(?<![\w])compute|build\.build|(?<![.\w])applied)\(\s*"(\w+)"'
    named = set(itertools.chain.from_iterable(re.findall(pattern, text) for text in texts))
    assert {"add", "tile", "floordiv"} <= named
    assert named - set(OPERATIONS) <= {"pow", "truediv"}  # `sizes.compute` spells these two with other operations
