"""`diff --values` lets a fix pass, and a difference that a baseline accepts."""

import json
from importlib.util import find_spec

import pytest
from commands import invoke
from wrong_results import FAULTY, FIXED, debug_folder

from tritonlint.gate.changed_values import is_fixed
from tritonlint.value_verdicts import GraphVerdict, WrongResult
from tritonlint.values.compare.verdicts import PairVerdict


def diff(*arguments):
    result = invoke("diff", "--isolated", "--values", "--ignore=data-race", "--format=json", *arguments)
    return result.exit_code, [pair["outcome"] for pair in json.loads(result.stdout)["values"]]


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_a_fix_passes_and_taking_it_out_fails(tmp_path):
    debug_folder(tmp_path / "faulty", FAULTY)
    debug_folder(tmp_path / "fixed", FIXED)
    assert diff(tmp_path / "faulty", tmp_path / "fixed") == (0, ["fixed"])
    assert diff(tmp_path / "fixed", tmp_path / "faulty") == (1, [None])


def test_a_baseline_accepts_an_intended_difference(tmp_path):
    before, after, baseline = tmp_path / "before.py", tmp_path / "after.py", tmp_path / "baseline.json"
    before.write_text(FIXED)
    after.write_text(FAULTY)
    assert diff(before, after) == (1, [None])
    assert diff(before, after, "--write-baseline", baseline) == (0, ["accepted"])
    assert diff(before, after, "--baseline", baseline) == (0, ["accepted"])

    diff(before, before, "--write-baseline", baseline)
    assert diff(before, after, "--baseline", baseline) == (1, [None])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"eager": "differs"}, {"eager": "same", "graph": "unknown"}, True),
        ({"eager": "same", "graph": "differs"}, {"eager": "same", "graph": "same"}, True),
        ({"eager": "differs"}, {"eager": "unknown", "graph": "same"}, False),
        ({"eager": "differs"}, {"eager": "same", "graph": "differs"}, False),
        ({"eager": "differs"}, {"graph": "same"}, False),
        ({"eager": "same"}, {"eager": "same"}, False),
    ],
)
def test_after_must_agree_with_the_reference_that_before_differs_from(before, after, expected):
    sides = [
        [GraphVerdict(verdict, against=against, program="roll") for against, verdict in side.items()]
        for side in (before, after)
    ]
    assert is_fixed(PairVerdict("a.py", "b.py", "differs", program="roll"), *sides) == expected
    assert not is_fixed(PairVerdict("a.py", "b.py", "differs", program="flip"), *sides)


@pytest.mark.parametrize(
    ("before", "after", "against_graph", "expected"),
    [
        ("ab", "a", "a", True),
        ("ab", "ab", "a", False),
        ("ab", "c", "", False),
        ("ab", "a", "c", False),
        ("ab", "", "a", True),
    ],
)
def test_a_fix_passes_beside_a_fault_that_both_sides_have(before, after, against_graph, expected):
    def wrong(lines, against):
        results = (WrongResult("output 0", 1, 2, user_source=line) for line in lines)
        verdicts = [GraphVerdict("differs", wrong=result, against=against, program="roll") for result in results]
        return verdicts or [GraphVerdict("same", against=against, program="roll")]

    later = [*wrong(after, "eager"), *wrong(against_graph, "graph")]
    assert is_fixed(PairVerdict("a.py", "b.py", "differs", program="roll"), wrong(before, "eager"), later) == expected


@pytest.mark.parametrize("is_only_thin", [True, False])
def test_an_output_that_is_nan_on_both_sides_does_not_stand_in_the_way_of_a_fix(is_only_thin):
    before = GraphVerdict("differs", program="roll")
    after = GraphVerdict("unknown", program="roll", is_only_thin=is_only_thin)
    assert is_fixed(PairVerdict("a.py", "b.py", "differs", program="roll"), [before], [after]) == is_only_thin
