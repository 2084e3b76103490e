"""Workers, and what a session says when something is missing. Stub packages stand in for torch and triton."""

import os

import pytest
from paths import FIXTURES

from tritonlint.doctor.facts import Problem
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.verify import session
from tritonlint.verify.sanitizer import read_report, run_sanitized
from tritonlint.verify.worker import ScriptWorker, variables_for

FAULTS = FIXTURES / "faults"
STUB_TORCH = """
class version:
    hip = None

class cuda:
    is_poisoned = False
    is_available = lambda: {has_gpu}
    is_initialized = lambda: True
    set_device = empty_cache = lambda *_: None

    def synchronize():
        if cuda.is_poisoned:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
"""


@pytest.fixture
def install_stubs(tmp_path, monkeypatch):
    def install(torch):
        (tmp_path / "torch.py").write_text(torch)
        (tmp_path / "triton.py").write_text("__version__ = '3.6.0'")
        monkeypatch.syspath_prepend(tmp_path)  # which workers inherit
        monkeypatch.delenv("TRITON_INTERPRET", raising=False)
        monkeypatch.setattr(session, "check_machine", lambda device: [])

    return install


@pytest.fixture
def worker(install_stubs):
    install_stubs(STUB_TORCH.format(has_gpu=True))
    with ScriptWorker({}) as worker:
        yield worker


def script(action="pass"):
    return (
        f"import os, sys, time, torch\njudge = lambda f: f()\ndef check():\n {action}\n return 'confirmed', os.getpid()"
    )


def findings_of(*cases):
    return lint([str(FAULTS / case / "faulty.py") for case in cases], Options()).findings


def test_healthy_worker_is_reused_whatever_a_script_prints_or_reads(worker):
    first = worker.run(script("print('{}'); os.write(1, b'noise'); sys.stdin.read()"), 60)
    assert first.status == "confirmed"
    assert worker.run(script(), 60) == first


@pytest.mark.parametrize(
    ("action", "timeout", "reason"),
    [
        ("os.write(2, b'last words'); os._exit(7)", 60, "the worker ended with status 7: last words"),
        ("os.kill(os.getpid(), 9)", 60, "the worker ended with status -9"),
        ("time.sleep(600)", 0.2, "no answer within 0.2 s"),
    ],
)
def test_crash_or_hang_costs_one_finding(worker, action, timeout, reason):
    before = worker.run(script(), 60)
    result = worker.run(script(action), timeout)
    assert (result.status, result.detail) == ("not-run", reason)
    with pytest.raises(ProcessLookupError):
        os.kill(before.detail, 0)
    assert worker.run(script(), 60).status == "confirmed"


def test_poisoned_context_keeps_its_verdict_and_gets_a_new_worker(worker):
    poisoned = worker.run(script("torch.cuda.is_poisoned = True"), 60)
    later = worker.run(script(), 60)
    assert poisoned.status == later.status == "confirmed"
    assert poisoned.detail != later.detail


def test_script_that_cannot_be_loaded_is_not_run(worker):
    result = worker.run("import no_such_module", 60)
    assert result.status == "not-run"
    assert "no_such_module" in result.detail


@pytest.mark.parametrize(
    ("torch", "missing"),
    [
        (
            "raise ModuleNotFoundError('no', name='torch')",
            "torch is not installed; install tritonlint with its `verify` extra",
        ),
        ("raise OSError('libcudnn.so\\nis gone')", "torch cannot be imported (OSError: libcudnn.so is gone)"),
        ("import os; os._exit(3)", "torch and triton cannot be imported: the worker ended with status 3"),
        (STUB_TORCH.format(has_gpu=False), "torch finds no CUDA GPU"),
    ],
)
def test_what_is_missing_is_said_in_one_line(install_stubs, torch, missing):
    install_stubs(torch)
    findings, counts = findings_of("out-of-bounds/short-buffer", "data-race/shifted-copy"), []
    outcome = session.verify_findings(findings, progress=lambda *count: counts.append(count))
    assert outcome.missing.startswith(missing)
    assert [finding.message for finding in outcome.findings] == [finding.message for finding in findings]
    assert {(finding.verification.status, finding.verification.detail) for finding in outcome.findings} == {
        ("not-run", outcome.missing)
    }
    assert counts == [(0, 2), (1, 2), (2, 2)]


def test_doctors_problem_keeps_findings_off_the_gpu(install_stubs, monkeypatch):
    install_stubs(STUB_TORCH.format(has_gpu=True))
    monkeypatch.setattr(session, "check_machine", lambda device: [Problem("The driver is old.", "Upgrade it.")])
    outcome = session.verify_findings(findings_of("out-of-bounds/short-buffer"))
    assert outcome.missing == outcome.findings[0].verification.detail == "The driver is old. Upgrade it."


def test_missing_sanitizer_is_named(install_stubs, monkeypatch):
    install_stubs(STUB_TORCH.format(has_gpu=True))
    monkeypatch.setattr(session, "find_sanitizer", lambda: None)
    outcome = session.verify_findings(findings_of("out-of-bounds/short-buffer"), mode="sanitizer")
    assert outcome.missing.startswith("compute-sanitizer is not on PATH")
    assert outcome.findings[0].verification.status == "not-run"


def test_compile_fault_is_confirmed_without_a_gpu(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    outcome = session.verify_findings(findings_of("block-shape/dot", "out-of-bounds/short-buffer"))
    assert outcome.missing == "torch finds no CUDA GPU"
    assert [finding.verification.status for finding in outcome.findings] == ["confirmed", "not-run"]


@pytest.mark.parametrize(
    ("visible", "device", "expected"), [(None, 0, None), (None, 2, "2,0,1"), ("4,GPU-a", 1, "GPU-a,4"), ("4", 1, "")]
)
def test_chosen_gpu_becomes_number_0(monkeypatch, visible, device, expected):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert variables_for(device).get("CUDA_VISIBLE_DEVICES") == expected


INVALID_READ = """========= COMPUTE-SANITIZER
========= Invalid __global__ read of size 4 bytes
=========     at kernel+0x90 in sanitized.py:{}
=========     by thread (105,0,0) in block (0,0,0)
=========     Access to 0x7f0000000fa4 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 4,004 bytes
=========
not-run: it failed for another reason: RuntimeError: unspecified launch failure
========= ERROR SUMMARY: 1 error
"""


@pytest.mark.parametrize(
    ("output", "status", "words"),
    [
        (INVALID_READ.format(2), "confirmed", "1 bytes after the nearest allocation"),
        (INVALID_READ.format(1), "not-run", "`a = load()`"),
        ("not-reproduced: nothing\n========= ERROR SUMMARY: 0 errors\n", "not-reproduced", "nothing"),
        ("========= Error: Device not supported\nnot-reproduced: nothing\n", "not-run", "Device not supported"),
        ("not-run: it needs 26.3 GB\n========= ERROR SUMMARY: 0 errors\n", "not-run", "26.3 GB"),
    ],
)
def test_sanitizer_confirms_only_at_the_marked_line(output, status, words):
    result = read_report(output, "a = load()\nb = load()  # <- the fault\n")
    assert result.status == status
    assert words in result.detail


def test_sanitizer_that_hangs_is_ended(tmp_path):
    program = tmp_path / "compute-sanitizer"
    program.write_text("#!/bin/sh\nsleep 600\n")
    program.chmod(0o755)
    result = run_sanitized(str(program), "", tmp_path, {}, 0.2)
    assert (result.status, result.detail) == ("not-run", "no answer from compute-sanitizer within 0.2 s")
