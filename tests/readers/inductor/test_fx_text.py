"""The reader of graph text at and past its limits. The long texts would take minutes in quadratic time."""

import pytest

from tritonlint import limits
from tritonlint.readers.inductor.fx_text import read_fragments, read_graphs, read_signature

PYTREES = "fx_pytree.tree_flatten_spec(\n"


def graph_with(line):
    [graph] = read_graphs(f"def forward(self, x):\n    {line}\n    return (x,)\n")
    return graph


def long_call(argument, length=5000):
    return f"a = f({argument}, '".ljust(length - 2, "x") + "')"


@pytest.mark.parametrize(
    ("make", "most", "reason"),
    [
        (lambda count: long_call("x", count), limits.STATEMENT_CHARACTERS, "more than 1,000,000 characters"),
        # The call has a bracket too.
        (lambda count: long_call("[" * count + "]" * count), limits.BRACKET_DEPTH - 2, "more than 60 deep"),
    ],
)
def test_a_line_is_read_up_to_a_limit_and_refused_by_name_past_it(make, most, reason):
    assert [node.name for node in graph_with(make(most)).nodes] == ["x", "a", "output"]
    past = graph_with(make(most + 1))
    assert reason in past.why_unread and [node.name for node in past.nodes] == ["x", "output"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (long_call("1" + " + 1" * limits.EXPRESSION_DEPTH + " + 1"), "more than 400 operations"),
        ("a = f(" + "-" * 3900 + "1)", "nested too deeply"),
        ("a = f(f'" + "{x}" * 300_000 + "')", "f-string"),
        ("a = f(" + "9" * 5000 + ")", "not valid Python"),
        ("a = f(x", "not valid Python, in `a = f(x`"),
        ("import os", "no node of a graph"),
    ],
    ids=lambda value: value[:20],
)
def test_a_line_that_is_not_read_says_why(line, reason):
    assert reason in graph_with(line).why_unread


def test_repeats_on_one_line_take_linear_time():
    assert read_graphs(PYTREES + "def forward(self" * 60_000)[0].why_unread
    assert read_signature(PYTREES + "return pytree.tree_unflatten(" * 60_000) is None
    fragment = "#   %a : [num_users=1] = call_function[target=f](args = (%x,)" + ", kwargs = {" * 80_000
    assert read_fragments(f"{fragment}\ndef kernel(")[0].nodes[0].operands == ["x"]


def test_a_fragment_that_is_no_python_keeps_its_operands():
    fragment = "#   %a : [num_users=1] = call_function[target=f](args = (%x, two words), kwargs = {})"
    assert read_fragments(f"{fragment}\ndef kernel(")[0].nodes[0].operands == ["x"]
