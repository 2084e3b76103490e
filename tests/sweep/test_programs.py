"""The shipped programs, as text."""

import ast
import math
import re

import pytest

from tritonlint.sweep.programs.operators import OPERATORS
from tritonlint.sweep.selection import select


@pytest.fixture(scope="module")
def programs():
    return select((2, 14), full=True, files=(), patterns=())


def test_each_program_is_a_few_lines_of_python(programs):
    for program in programs:
        statements = ast.parse(program.source).body
        assert program.name.startswith("composed-") or len(statements) <= 12, program.name


def test_large_programs_lie_just_on_their_side_of_the_limit(programs):
    checked = 0
    for program in programs:
        if found := re.match(r"(\w+)-(under|over)(3[12])-", program.name):
            shape = ast.literal_eval(re.search(r"^x = .*?(\[.*?\])", program.source, re.M)[1])
            share = math.prod(shape) * OPERATORS[found[1]].grows / 2 ** int(found[3])
            assert 0.97 < share < 1 if found[2] == "under" else 1 < share < 1.03, program.name
            checked += 1
    assert checked > 5 * len(OPERATORS)
