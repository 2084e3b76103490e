"""What fails a run: `--fail-on unknown`, internal errors, and interruptions."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import before_each_file, command, invoke, run
from paths import FIXTURES

from tritonlint.config import Config
from tritonlint.engine import files
from tritonlint.gate.decision import decide
from tritonlint.results import FileReport, Report
from tritonlint.verdicts import Verdict

CASE = FIXTURES / "faults/out-of-bounds/short-buffer"
FIXED = (CASE / "fixed.py").read_text()
KERNEL = FIXED.split("'''")[1]
UNJUDGED = {
    "unknown access": FIXED.replace(
        "in_ptr0 + (x0)", "in_ptr0 + tl.inline_asm_elementwise('', '', [x0], tl.int32, True, 1)"
    ),
    "skipped": FIXED[: FIXED.index("        return (buf0")],
    "kernel without a launch": KERNEL,
    "no access was checked": re.sub(r".*\.run\(.*", "", FIXED).replace("return (buf0", "return (None"),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fixed.py").write_text(FIXED)


@pytest.mark.parametrize("gap", UNJUDGED)
def test_fail_on_unknown_fails_on_each_gap_and_names_it(gap):
    Path("gap.py").write_text(UNJUDGED[gap])
    assert invoke("gap.py", "--fail-on", "warning").exit_code == 0
    for arguments in (["gap.py"], ["diff", "gap.py", "gap.py"]):
        result = invoke(*arguments, "--fail-on", "unknown")
        assert (result.exit_code, gap in result.output) == (1, True)
    Path("pyproject.toml").write_text('[tool.tritonlint]\nfail-on = "unknown"')
    assert (invoke("gap.py").exit_code, invoke("fixed.py").exit_code) == (1, 0)
    assert '"severity": "error"' in invoke("gap.py", "--format", "lintrunner").stdout


def test_a_lint_that_skipped_code_and_checked_nothing_exits_2():
    Path("unread.py").write_text(re.sub(r"\.run\(", ".run(,", FIXED))
    result = invoke("unread.py")
    assert (result.exit_code, "nothing was checked" in result.output) == (2, True)
    assert invoke("unread.py", "fixed.py").exit_code == invoke("unread.py", "--format=lintrunner").exit_code == 0
    assert invoke("diff", "fixed.py", "unread.py").exit_code == 1


def test_no_code_at_all_fails_either_way():
    os.mkdir("empty")
    assert (invoke("empty").exit_code, invoke("empty", "--fail-on", "unknown").exit_code) == (2, 1)


def test_unknown_claims_and_unanswered_questions_fail():
    file = FileReport("a.py")
    file.count(Verdict.PROVED)
    file.count(Verdict.UNKNOWN, rule="data-race")
    report = Report(files=[file])
    assert decide(report, Config(fail_on="unknown")) == (1, ["1 unknown data-race claim"])
    assert decide(report, Config(fail_on="unknown", ignore=("data-race",))).status == 0
    file.unanswered.append("the guards rule out s0=9")
    assert decide(report, Config(fail_on="unknown", ignore=("data-race",))).status == 1
    assert decide(report, Config(fail_on="warning")).status == 0


def test_an_internal_error_is_status_2_keeps_other_findings_and_is_not_cached(monkeypatch):
    shutil.copy(CASE / "faulty.py", ".")
    analyse = files.FileLinter._analyse
    with monkeypatch.context() as patch:
        patch.setattr(
            files.FileLinter,
            "_analyse",
            lambda self, code, *rest: analyse(self, code, *rest) if "faulty" in code.path else 1 // 0,
        )
        arguments = ("faulty.py", "fixed.py", "--cache-dir", "results")
        result = invoke(*arguments, "--format", "json", "--write-baseline", "known.json")
        report = json.loads(result.stdout)
        assert (result.exit_code, len(report["findings"]), report["skipped"][0]["internal"]) == (2, 1, True)
        assert not os.path.exists("known.json")
        assert invoke(*arguments, "--format", "lintrunner").exit_code == 2
        sarif = json.loads(invoke(*arguments, "--format", "sarif").stdout)
        assert sarif["runs"][0]["invocations"][0]["executionSuccessful"] is False
        result = invoke("diff", ".", "faulty.py", "--no-cache")
        assert (result.exit_code, "Not known" in result.stdout) == (2, True)
    assert invoke(*arguments).exit_code == 1


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only forked workers inherit a patch")
def test_no_baseline_is_written_after_a_worker_died():
    Path("fatal.py").write_text(FIXED)
    done = run(".", "-j2", "--write-baseline", "known.json", patch=before_each_file("if 'fatal' in path: os._exit(9)"))
    assert (done.returncode, os.path.exists("known.json")) == (2, False)


INTERRUPTS = {
    # A claim that keeps z3 busy for its whole budget, with the signal sent once it has begun.
    "in-the-solver": """
    from tritonlint.core.prove import solver
    import z3
    def check(self, original=z3.Solver.check):
        holes = [z3.Int(f"h{at}", self.ctx) for at in range(30)]
        self.add(*(z3.And(0 <= hole, hole < 29) for hole in holes))
        self.add(*(a != b for a in holes for b in holes if a is not b))
        self.set("rlimit", 3_000_000)
        timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        original(self)
        timer.join()
        return z3.unsat
    z3.Solver.check = check
    solver.solve([], [], {}, None)""",
    "in-a-finaliser": "type('Dying', (), {'__del__': lambda _: signal.raise_signal(signal.SIGINT)})()",
    "made-another-error": """
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise TypeError from None""",
}


@pytest.mark.parametrize("where", INTERRUPTS)
def test_ctrl_c_is_never_lost_and_caches_nothing(where):
    patch = f"""
import os, signal, threading
from tritonlint.engine import files
signal.signal(signal.SIGINT, signal.default_int_handler)
def analyse(*_):
    {INTERRUPTS[where]}
    return []
files.FileLinter._analyse = analyse
"""
    done = run("fixed.py", "--cache-dir", "results", patch=patch)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "")
    assert list(Path().rglob("*.json")) == []


@pytest.mark.parametrize("arguments", [["nowhere"], ["--no-such-option"]])
def test_a_reader_of_both_streams_that_leaves_changes_no_status(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert subprocess.run(command(*arguments), stdout=closed, stderr=closed).returncode == 2


def test_a_closed_standard_input_is_named():
    done = run("-", preexec_fn=lambda: os.close(0))
    assert (done.returncode, "standard input is closed" in done.stdout) == (2, True)
