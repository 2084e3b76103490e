"""Statements and decorators that are read in pieces come out as if they had been read whole."""

import random
import re

import pytest
from paths import FIXTURES

from tritonlint.core.syntax import literals, parse
from tritonlint.core.syntax.pieces import NAME, NUMBER, STRING
from tritonlint.readers.inductor.kernels import outline_module

RELEASE = FIXTURES / "releases/torch-2.14.1"
TOKENS = [
    *[NAME] * 5, NUMBER, STRING, f"({NAME})", f"{NAME}({NUMBER})", f"({NAME} < {NAME} < {NUMBER})", *"(()).,=+<*[]:{}",
    " = ", " if ", " else ", "lambda ", " not ", "return ", "del ", " for ", " in ", "None", "+=", ":=",
    f"{NAME}, {NAME}, {NAME}", ", ",
]  # fmt: skip


def spelled(node):
    return node.kind, type(node.value), node.value, node.mark, [spelled(arg) for arg in node.args]


def outcome(read, shape):
    try:
        return [spelled(node) for node in read(shape)]
    except parse.Unparsable as error:
        return str(error)


def test_a_shape_from_pieces_is_the_shape_that_libcst_reads_whole():
    rng = random.Random(0)
    shapes = ["".join(rng.choices(TOKENS, k=rng.randint(2, 6))) for _ in range(2500)]
    whole = [outcome(parse._lower, shape) for shape in shapes]
    assert [outcome(parse._template, shape) for shape in shapes] == whole
    assert sum(isinstance(result, list) for result in whole) > 30


@pytest.mark.parametrize(
    "text",
    [
        "x, x, x, x, = x", "x.x(x, x, x, 1, 1, 1, x=x)", "x[x, x, ]", "x[x, x, x, ]", "(1, 1, )", "[s, s, s, x]",
        "def x(x, x, x, x: x.x):", "def x(x=1, x, x, x):", "def x(1, 1, 1):", "x(x=1, x, x, x)", "x(x, x, x=x)",
        "x = x, x, x + x", "x < x < x, x, x, x", "del x, x, x, x", "for x, x, x, x in x, x, x, x:", "assert x, x, x, x",
        "lambda x, x, x, x: x", "{x: x, x, x, x}", "x, x, x += x", "x(x for x in x, x, x, x)", "import x, x, x, x.x",
        "x = (x, x, x); x(x, x, x)", "with x, x, x, x as x:", "x[x, x, x:x]", "x, x, x: x", "(x, x, x for x in x)",
    ],
)  # fmt: skip
def test_a_run_of_plain_items_is_read_as_libcst_reads_it(text):
    shape = re.sub(r"\b[x1s]\b", lambda word: {"x": NAME, "1": NUMBER, "s": STRING}[word[0]], text)
    assert outcome(parse._template, shape) == outcome(parse._lower, shape)


def test_a_decorator_from_entries_is_the_decorator_read_whole():
    blocks = (outline_module(path.read_text().split("\n")) for path in RELEASE.glob("*.py"))
    lines = [line for block in blocks for top in block for statement in top.walk() for line in statement.decorators]
    by_entries = {line.code: call for line in lines if (call := literals._call_by_entries(line.code))}
    assert len(by_entries) > 10
    assert by_entries == {text: literals._parse(text) for text in by_entries}


@pytest.mark.parametrize(
    "table", ["{'a': 'x, ' 'y', 'b': 2}", "{'a': '(', 'b': ')', 'c': 1}", "{'a': 1} or {'b': 2}", "{'a', 'b'}"]
)
def test_a_table_is_not_cut_in_a_wrong_place(table):
    text = f"f(\n    meta={table},\n)"
    assert literals.read_literal(text) == literals._parse(text)
