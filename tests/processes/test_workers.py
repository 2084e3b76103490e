"""Limits, replacement and clean-up of worker processes. Tasks are strings for `eval`, which any worker can import."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from commands import PATIENCE_SECONDS

from tritonlint.processes.commands import run_timed
from tritonlint.processes.workers import IsolatedWorkers, WorkerLost, Workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs process groups, /proc and RLIMIT_DATA")
START_A_CHILD = "__import__('subprocess').Popen(['sleep', '1200']).pid"


def has_ended(pid):
    """Waits, since a killed process takes a moment to go. One that nobody has reaped yet has ended too."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


def test_a_worker_prepares_once_and_its_replacement_prepares_again(tmp_path):
    log = tmp_path / "prepared"
    with IsolatedWorkers(prepare=partial(eval, f"open({str(log)!r}, 'a').write('x')")) as workers:
        first = workers.call(os.getpid)
        assert (workers.call(os.getpid), log.read_text()) == (first, "x")
        with pytest.raises(WorkerLost, match="status 7"):
            workers.call(os._exit, 7)
        assert (workers.call(os.getpid) != first, log.read_text()) == (True, "xx")


def test_a_worker_that_dies_between_tasks_is_replaced():
    with IsolatedWorkers() as workers:
        first = workers.call(os.getpid)
        os.kill(first, signal.SIGKILL)
        assert has_ended(first)
        assert dict(workers.map(abs, [-1, -2, -3])) == {-1: 1, -2: 2, -3: 3}


def test_what_preparing_or_a_task_raises_reaches_the_caller():
    with IsolatedWorkers(prepare=partial(int, "no number")) as workers, pytest.raises(ValueError, match="no number"):
        workers.call(os.getpid)
    with Workers() as workers, pytest.raises(ZeroDivisionError):
        workers.call(eval, "1 // 0")


def test_every_task_gets_an_answer_if_no_worker_can_start():
    with IsolatedWorkers(prepare=partial(os._exit, 3)) as workers:
        results = dict(workers.map(abs, [1, 2, 3]))
    assert {item: lost.cause for item, lost in results.items()} == dict.fromkeys([1, 2, 3], "status 3")


@pytest.mark.parametrize("pool", [Workers, IsolatedWorkers])
def test_memory_is_limited(pool):
    with pool(memory_bytes=2**33) as workers:
        with pytest.raises(MemoryError):
            workers.call(eval, "len(bytes(2**33))")
        assert workers.call(eval, "len(bytes(2**20))") == 2**20


@pytest.mark.parametrize("ending", ["the block ends", "it hangs", "it crashes"])
def test_the_children_and_files_of_a_worker_end_with_it(ending):
    with IsolatedWorkers(environment={"MARK": "set"}) as workers:
        child, file = workers.call(eval, START_A_CHILD), workers.call(eval, "__import__('tempfile').mkstemp()[1]")
        assert workers.call(os.getenv, "MARK") == "set"
        if ending != "the block ends":
            with pytest.raises(WorkerLost, match=r"within 0\.2 s" if ending == "it hangs" else "status 1"):
                workers.call(time.sleep, 1200, seconds=0.2) if ending == "it hangs" else workers.call(os._exit, 1)
            assert has_ended(child)
        assert os.path.exists(file)
    assert has_ended(child)
    assert not os.path.exists(file)


def test_the_children_of_a_timed_command_end_with_it(tmp_path):
    pid = tmp_path / "pid"
    done = run_timed(["sh", "-c", "sleep 1200 >/dev/null 2>&1 & echo $! $MARK; exit 4"], 60, {"MARK": "set"})
    assert (done.returncode, done.stdout.split()[1], has_ended(done.stdout.split()[0])) == (4, "set", True)
    with pytest.raises(subprocess.TimeoutExpired):
        run_timed(["sh", "-c", f"sleep 1200 & echo $! > {pid}; wait"], 1, {})
    assert has_ended(pid.read_text().strip())


# It has no `if __name__ == "__main__"`, so a worker must not run it again.
BUSY = f"""
import os, signal, sys, time
from tritonlint.processes.signals import Stopped, stopping_cleanly
from tritonlint.processes.workers import IsolatedWorkers
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
try:
    with stopping_cleanly(), IsolatedWorkers() as workers:
        print(workers.call(os.getpid), workers.call(eval, {START_A_CHILD!r}), flush=True)
        try:
            workers.call(time.sleep, 1200)
        finally:
            signal.raise_signal(signal.SIGTERM)  # a second signal, during the clean-up
except Stopped as stop:
    sys.exit(stop.exit_status)
"""


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_no_process_behind(tmp_path, stop):
    script, temporary, number = tmp_path / "busy.py", tmp_path / "temporary", getattr(signal, stop)
    script.write_text(BUSY)
    temporary.mkdir()
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], env={**os.environ, "TMPDIR": str(temporary)}, **pipes) as process:
        pids = process.stdout.readline().decode().split()
        process.send_signal(number)
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert [has_ended(pid) for pid in pids] == [True, True]
    if stop != "SIGKILL":
        assert (process.returncode, output, errors, os.listdir(temporary)) == (128 + number, b"", b"", [])


# The signal comes while the task's queue wakes its reader. An exception there would leave a stale waiter in the queue.
SIGNALLED_WHILE_SCHEDULING = """
import signal, sys, time
from tritonlint.processes.signals import Stopped, stopping_cleanly
from tritonlint.processes.workers import Workers
def signal_in_notify(frame, event, function):
    if event == "c_return" and (frame.f_code.co_name, function.__name__) == ("notify", "release"):
        sys.setprofile(None)
        signal.raise_signal(signal.SIGTERM)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
try:
    with stopping_cleanly(), Workers() as workers:
        workers.call(time.sleep, 0.2)
        sys.setprofile(signal_in_notify)
        try:
            workers.call(time.sleep, 1200)
        finally:
            time.sleep(0.2)  # the reader goes back to waiting
except Stopped as stop:
    sys.exit(stop.exit_status)
"""


def test_a_signal_while_a_task_is_scheduled_still_stops_the_pool():
    process = subprocess.run([sys.executable, "-c", SIGNALLED_WHILE_SCHEDULING], timeout=PATIENCE_SECONDS)
    assert process.returncode == 128 + signal.SIGTERM
