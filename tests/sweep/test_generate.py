"""The generator of composed programs."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tritonlint.sweep.generate.program import names_in
from tritonlint.sweep.generate.rounds import plan_of, programs_per_round
from tritonlint.sweep.generate.steps.catalogue import FAMILIES
from tritonlint.sweep.programs.composed import stored

GENERATES = """
import json, random
from tritonlint.sweep.generate import chains, fields, trial
from tritonlint.sweep.generate.program import Chain
def is_fair(value, *lines):
    return trial.tensors_of(Chain({"a0": value}, lines)) is not None
half = "normal([500], torch.float16, 1)"
overlapping = chains._GrowingChain(chains.Inputs(random.Random(0), "a", False, 0), [6, 6], "float32")
print(json.dumps({
    "texts": [chains.generate(5, number).text() for number in (0, 1, 2, 0)],
    "alternatives": fields.every_alternative("{a}.{x|y}({|{1|{d}}})"),
    "fair": [
        is_fair(half, "a1 = a0 * 3"),
        is_fair(half, "a1 = (a0 * 1234.5).floor() % 2"),
        is_fair(half, "a1 = a0.sin()", "a2 = a1.view(torch.int16)"),
        is_fair(half, "a1 = a0[1000]"),
        overlapping.add("{t} = {a}.unfold(0, 3, 1); {t}.add_(1)", "a0"),
    ],
}))
"""


def test_a_round_is_about_every_step():
    plans = [plan_of(7, number) for number in range(programs_per_round())]
    planned = {(plan.family.name, step) for plan in plans for chain in plan.chains for step in chain.steps}
    assert planned == {(family.name, step) for family in FAMILIES for step in family.steps}


def test_the_chains_of_a_stored_program_share_nothing():
    for name, program in stored().items():
        assert len({chain.letter for chain in program.chains}) == len(program.chains), name
        for chain in program.chains:
            assert {used[0] for used in [*names_in(chain.lines), *chain.outputs]} == {chain.letter}, name


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_programs_depend_only_on_their_number_and_are_fair_tests():
    command = [sys.executable, "-c", GENERATES]
    first, second = (
        json.loads(subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": seed}, capture_output=True).stdout)
        for seed in "12"
    )
    assert first == second
    assert first["texts"][0] == first["texts"][3] and len(set(first["texts"])) == 3
    assert first["fair"] == [True, False, False, False, False]
    assert first["alternatives"] == [f"{{a}}.{name}({given})" for name in "xy" for given in ("", "1", "{d}")]
