"""The verifiers on a real GPU."""

import copy
import runpy
import subprocess
import sys
from dataclasses import replace

import pytest
from paths import FIXTURES, ROOT

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.verify.repro import write_repros
from tritonlint.verify.sanitizer import find_sanitizer
from tritonlint.verify.script import script_for
from tritonlint.verify.session import verify_findings

pytestmark = pytest.mark.gpu

FAULTS = FIXTURES / "faults"
RULES = sorted(folder.name for folder in FAULTS.iterdir() if folder.name != "device-guard")
forced_onto_twin = runpy.run_path(str(ROOT / "benchmarks/reproducers/verify_twins.py"))["forced_onto_twin"]


def findings_in(path):
    findings = lint([str(path)], Options()).findings
    assert findings
    return findings


def other_than(status, findings, **options):
    outcome = verify_findings(findings, **options)
    assert outcome.missing is None
    return [(found.path, found.verification) for found in outcome.findings if found.verification.status != status]


def with_wide_loads(finding):
    """The fixture's odd count keeps its loads narrow, so its false hint does no harm. With 48 rows it does."""
    evidence = copy.deepcopy(finding.evidence)
    evidence["scene"]["launch"]["scalars"]["xnumel"] = 48 * evidence["scene"]["launch"]["scalars"]["ks0"]
    evidence["scene"]["launch"]["divisible_by_16"].append("xnumel")
    return replace(finding, evidence=evidence)


def test_false_hint_that_does_no_harm_is_not_confirmed():
    assert other_than("not-reproduced", findings_in(FAULTS / "misaligned-access" / "integer-hint")) == []


@pytest.mark.parametrize("rule", RULES)
def test_every_fault_is_confirmed(rule):
    findings = [
        with_wide_loads(found) if "integer-hint" in found.path else found for found in findings_in(FAULTS / rule)
    ]
    assert other_than("confirmed", findings) == []


@pytest.mark.parametrize("rule", [*RULES, "device-guard"])
def test_no_twin_is_reproduced(rule):
    assert other_than("not-reproduced", [forced_onto_twin(finding) for finding in findings_in(FAULTS / rule)]) == []


def test_device_guard_is_tried_from_a_fresh_thread():
    (finding,) = verify_findings(findings_in(FAULTS / "device-guard" / "no-set-device")).findings
    assert finding.verification.status != "not-run"
    assert "thread" in finding.verification.detail


def test_overflows_of_torch_2_0_are_confirmed_within_1_gb(tmp_path):
    findings = [found for found in findings_in(FIXTURES / "caches/large-2.0.1") if found.rule == "int32-overflow"]
    limited = (
        "import runpy, sys, torch;"
        "torch.cuda.set_per_process_memory_fraction(1e8 / torch.cuda.mem_get_info()[1]);"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    assert len(findings) == 3
    for finding in findings:
        (path := tmp_path / "script.py").write_text(script_for(finding).text)
        done = subprocess.run([sys.executable, "-c", limited, path], capture_output=True, text=True)
        assert (done.returncode, done.stdout.partition(":")[0]) == (1, "confirmed"), done.stdout + done.stderr


@pytest.mark.parametrize(
    "case",
    [
        "grid-limit/bmm-batch-on-y",
        "int32-overflow/value-added-to-int64",
        "misaligned-access/pointer-hint",
        "out-of-bounds/short-buffer",
        "undeclared-mutation/input-updated",
    ],
)
def test_short_script_shows_its_fault(case, tmp_path):
    (path,) = write_repros(findings_in(FAULTS / case), tmp_path)
    done = subprocess.run([sys.executable, path], capture_output=True, text=True)
    assert (done.returncode, "confirmed:" in done.stdout) == (1, True), done.stdout + done.stderr


def test_gpu_that_is_not_there():
    outcome = verify_findings(findings_in(FAULTS / "out-of-bounds" / "short-buffer"), device=99)
    assert outcome.missing == "torch finds no CUDA GPU with number 99"


@pytest.mark.skipif(find_sanitizer() is None, reason="no compute-sanitizer")
@pytest.mark.parametrize("case", ["short-buffer", "negative-offset"])
def test_sanitizer_tells_a_fault_from_its_twin(case):
    (finding,) = findings_in(FAULTS / "out-of-bounds" / case)
    faulty, fixed = verify_findings([finding, forced_onto_twin(finding)], mode="sanitizer").findings
    assert faulty.verification.status == "confirmed", faulty.verification.detail
    assert faulty.verification.detail.startswith("compute-sanitizer: Invalid __global__")
    assert fixed.verification.status == "not-reproduced", fixed.verification.detail
