"""No access that is proved goes wrong, and every witness does. soundness/differential.py runs more cases."""

import json
import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from paths import ROOT

from soundness import recorded
from soundness.differential import KINDS
from soundness.kernel_differential import Trial
from soundness.traps import TRAPS, case_of

CASES = int(os.environ.get("TRITONLINT_CASES", "250"))


def counts_of(kind, cases):
    """Check generated cases of one kind, and return what their trials counted."""
    counts = Counter()
    for seed in range(cases):
        trial = KINDS[kind](seed).check()
        assert not trial.complaints, f"seed {seed}\n{trial.text}"
        counts += trial.counts
    return counts


def test_verdicts_and_witnesses_agree_with_running_every_lane():
    counts = counts_of("kernel", CASES)
    assert counts["proved"] > 5 * counts["unknown"] and counts["proved"] > 1.5 * CASES, counts
    assert min(counts["out-of-bounds witnesses"], counts["int32-overflow witnesses"]) > CASES / 15, counts


def test_a_generated_kernel_is_checked_as_a_launch_record_too():
    counts = counts_of("record", CASES // 8)
    assert counts["proved"] + counts["proved_at_example"] > 3 * counts["unknown"], counts


@pytest.mark.parametrize(("kind", "cases"), [("program", CASES), ("program-cpp", CASES // 5)])
def test_claims_and_findings_on_whole_programs_agree_with_running_every_lane(kind, cases):
    counts = counts_of(kind, cases)
    assert counts["proved claims"] > 10 * counts["unknown claims"], counts
    assert counts["faults found"] > 0.9 * counts["faults"] > cases / 5, counts


@pytest.mark.parametrize(("kind", "cases"), [("streams", CASES // 3), ("streams-cpp", CASES // 5)])
def test_claims_on_streams_partitions_and_ownership_agree_with_the_oracle(kind, cases):
    counts = counts_of(kind, cases)
    assert counts["proved claims"] > 5 * counts["unknown claims"], counts
    assert counts["faulty cases found"] > 0.8 * counts["faulty cases"] > cases / 10, counts


def test_verdicts_on_recorded_launches_agree_with_running_them():
    counts = Counter()
    for seed in range(CASES // 2):
        found, complaints = recorded.check(seed)
        assert not complaints, f"seed {seed}\n{recorded.Launch(seed).source}"
        counts += found
    assert counts["access proved_at_example"] > 2 * counts["access unknown"], counts
    assert min(counts["access violated"], counts["data-race violated"]) > CASES / 10, counts


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_yields_no_false_proof_or_witness(name):
    trial = Trial(1, case_of(name)).check()
    assert trial.at_example["in_ptr0"].low <= trial.at_example["in_ptr0"].high
    assert trial.complaints == []


def test_the_oracle_and_the_evaluator_agree_with_tritons_interpreter():
    pytest.importorskip("triton")
    # The interpreter must be chosen before Triton is imported, and patches it for good.
    result = subprocess.run(
        [sys.executable, "-m", "soundness.interpreted", "100"],
        cwd=ROOT / "tests",
        env={**os.environ, "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    assert outcome["differing seeds"] == outcome["where the evaluator differs"] == outcome["not evaluated"] == []
    assert outcome["accesses"] > 150 and outcome["that wrap"] > 3 and outcome["stored values"] > 50, outcome


def test_a_block_that_is_freed_after_a_break_is_not_proved_to_be_at_rest():
    trial = KINDS["streams"](903994).check()
    assert re.search(r"break\n(.*\n)*? +del buf3\n +buf8 = ", trial.text)
    assert (trial.complaints, trial.counts["faulty cases"]) == ([], 1)


RARE_CASES = {
    "a sync above a loop's break": ("streams", 2002322),
    "a wait_tensor above a loop's break": ("streams", 10032660),
    "a freed block that reshape only views": ("streams-cpp", 10018522),
    "a store over an element that its whole block loads": ("program-cpp", 10015257),
    "a wrap that lets more elements through a mask": ("record", 10007584),
    "a loop's index that wraps on its way into a remainder": ("record", 21000975),
}


@pytest.mark.parametrize("name", RARE_CASES)
def test_a_rare_case_is_left_unknown_and_not_decided_wrongly(name):
    kind, seed = RARE_CASES[name]
    trial = KINDS[kind](seed).check()
    assert trial.complaints == [] and trial.counts["unknown"] + trial.counts["unknown claims"] > 0


def test_the_caller_also_reads_the_part_of_an_input_that_is_not_returned():
    trial = KINDS["streams-cpp"](21015719).check()
    assert (trial.complaints, trial.counts["faulty cases found"]) == ([], 1)


@pytest.mark.parametrize("seed", [30002290, 30027107])
def test_a_wrap_in_a_part_of_an_offset_quotes_that_part(seed):
    trial = KINDS["record"](seed).check()
    assert (trial.complaints, trial.counts["int32-overflow witnesses"]) == ([], 1)
