"""Worker processes change nothing in the output, and neither their death nor Ctrl-C leaves a mess."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import PATIENCE_SECONDS, before_each_file, command, report_of, run
from paths import FIXTURES

import tritonlint

FAULTY = FIXTURES / "faults/out-of-bounds/short-buffer/faulty.py"
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit a patch")
# A second thread rules out forking, which leaves the start method of other systems.
SPAWN = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"


def test_the_output_is_the_same_in_the_same_order():
    paths = [
        FIXTURES / "caches/dynamic-overflow-2.11.0",
        FIXTURES / "faults/out-of-bounds",
        FIXTURES / "faults/data-race",
        "-",
    ]
    arguments = ["--no-cache", "--show-unknown", "--format", "json", *paths]
    alone, forked, spawned = (
        run("--jobs", jobs, *arguments, patch=patch, input=FAULTY.read_text())
        for jobs, patch in ((1, ""), (3, ""), (2, SPAWN))
    )
    assert (alone.returncode, alone.stderr) == (1, "")
    assert '"path": "-"' in alone.stdout
    for other in (forked, spawned):
        assert (other.returncode, other.stderr, other.stdout) == (1, "", alone.stdout)


def test_the_api_leaves_no_worker():
    assert tritonlint.lint_paths(FAULTY.parent, jobs=2) == tritonlint.lint_paths(FAULTY.parent)
    assert multiprocessing.active_children() == []


@needs_fork
@pytest.mark.parametrize(
    ("death", "cause"), [("os.kill(os.getpid(), signal.SIGKILL)", "signal 9"), ("os._exit(7)", "status 7")]
)
def test_a_dead_worker_costs_only_its_file(tmp_path, death, cause):
    # Enough files that a worker holds a batch when it dies, and more deaths than workers.
    names = [f"{at:03}{'-fatal' if at % 20 == 1 else ''}.py" for at in range(100)]
    for name in names:
        shutil.copy(FAULTY, tmp_path / name)
    patch = before_each_file(f"if path.endswith('-fatal.py'): {death}")
    report = report_of("--no-cache", "--jobs", "2", tmp_path, patch=patch, status=2)
    assert [Path(skip["path"]).name for skip in report["skipped"]] == [name for name in names if "fatal" in name]
    assert all(f"died ({cause})" in skip["reason"] for skip in report["skipped"])
    assert [Path(found["path"]).name for found in report["findings"]] == [name for name in names if "fatal" not in name]


@needs_fork
def test_the_two_largest_files_go_to_different_workers(tmp_path):
    for at in range(100):
        (tmp_path / f"{at}{'-large' * (at < 2)}.py").write_text(FAULTY.read_text() + "# padding\n" * 10_000 * (at < 2))
    patch = before_each_file("if path.endswith('-large.py'): os.write(2, b'%d ' % os.getpid())")
    assert len(set(run("--no-cache", "--jobs", "2", tmp_path, patch=patch).stderr.split())) == 2


def busy_workers(then):
    """The command, and the ids of its two workers, once both are in the middle of a file."""
    patch = before_each_file(f"os.write(1, b'%d\\n' % os.getpid()); {then}")
    patch += "signal.signal(signal.SIGINT, signal.default_int_handler)"
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    arguments = command("--no-cache", "--jobs", "2", FAULTY.parent, patch=patch)
    process = subprocess.Popen(arguments, start_new_session=True, bufsize=0, **pipes)
    return process, [int(process.stdout.readline()) for _ in range(2)]


@needs_fork
@pytest.mark.parametrize(
    ("send", "stop", "status"), [("kill", "SIGINT", 130), ("killpg", "SIGINT", 130), ("kill", "SIGTERM", 143)]
)
def test_a_stop_signal_leaves_no_process_behind(send, stop, status):
    process, workers = busy_workers(f"time.sleep({2 * PATIENCE_SECONDS})")
    getattr(os, send)(process.pid, getattr(signal, stop))
    output, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, output, errors.strip()) == (status, b"", b"")
    assert [pid for pid in workers if Path(f"/proc/{pid}").exists()] == []


@needs_fork
def test_workers_do_not_outlive_a_killed_command():
    process, _ = busy_workers("parent = os.getsid(0)\n    while os.getppid() == parent: time.sleep(0.01)")
    process.kill()
    # The pipes close only when the last worker has gone.
    assert process.communicate(timeout=PATIENCE_SECONDS) == (b"", b"")
