"""The command as a process: pipes, terminals, signals, encodings and what it imports."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import pytest
from paths import FIXTURES

pty = pytest.importorskip("pty", reason="needs a POSIX terminal")

CASE = FIXTURES / "faults/int32-overflow/small-grid-large-stride"
FAULTY = CASE / "faulty.py"
COMMAND = [sys.executable, "-m", "tritonlint"]
HEAVY = {"libcst", "networkx", "rich", "sympy", "torch", "triton", "z3"}


def patched(code):
    return [sys.executable, "-c", f"{code}\nfrom tritonlint.cli.main import main\nmain()"]


def imported(*arguments):
    """Return the modules that the command has imported by the time it exits."""
    command = patched("import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))")
    modules = set(subprocess.run([*command, *arguments], capture_output=True, text=True).stderr.split())
    assert "click" in modules
    return modules


def on_a_terminal(command, stream, **variables):
    """Return what `command` writes to `stream` when that is a terminal."""
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: terminal}
    seen = b""
    with subprocess.Popen(command, env=environment, **streams), open(reader, "rb", buffering=0) as screen:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux says that the other end is closed
            while chunk := screen.read(4096):
                seen += chunk
    return seen.decode()


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_no_analysis(option):
    assert not imported(option) & {*HEAVY, "tritonlint.engine.run", "tritonlint.results"}


def test_a_cold_run_loads_no_torch_or_rich_and_a_warm_run_nothing_heavy(tmp_path):
    assert not imported("--jobs", "1", "--cache-dir", tmp_path, CASE) & {"rich", "torch", "triton"}
    assert not imported("--jobs", "1", "--cache-dir", tmp_path, CASE) & HEAVY


def test_dynamic_sizes_without_a_finding_load_no_sympy():
    modules = imported("--jobs", "1", "--no-cache", FIXTURES / "caches/dynamic-2.14.1")
    assert "tritonlint.engine.analysis" in modules and "sympy" not in modules


def test_colour_only_on_a_terminal_that_wants_it():
    assert "\x1b[1;31merror" in on_a_terminal([*COMMAND, FAULTY], "stdout")
    for variables in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        plain = on_a_terminal([*COMMAND, FAULTY], "stdout", **variables)
        assert plain.startswith("error[int32-overflow]")
        assert "\x1b" not in plain


def test_progress_only_for_a_long_run_on_a_terminal():
    def command(quiet_seconds):
        code = f"from tritonlint.cli import progress\nprogress._QUIET_SECONDS = {quiet_seconds}"
        return [*patched(code), "--no-cache", "--jobs", "1", CASE.parent]

    assert "Linting" in on_a_terminal(command(0), "stderr")
    assert on_a_terminal(command(1e9), "stderr") == ""
    assert subprocess.run(command(0), capture_output=True).stderr == b""


@pytest.mark.parametrize(("name", "status"), [("faulty.py", 1), ("fixed.py", 0)])
def test_a_closed_pipe_is_quiet_and_keeps_the_status(name, status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = subprocess.run([*COMMAND, CASE / name], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_does_not_pass():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, CASE / "fixed.py"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: the output cannot be written: No space left on device\n"


def test_ctrl_c_exits_130():
    command = patched("import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "-"], **pipes) as process:
        process.stdin.write(b"a line of a log\n" * 100_000)  # more than a pipe holds, so the command is reading by now
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, output, errors.strip()) == (130, b"", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "utf-8"])
def test_any_file_name_on_any_stdout(tmp_path, encoding):
    shutil.copy(FAULTY, os.fsdecode(os.fsencode(tmp_path) + b"/\xff\x1b" + "漢.py".encode()))
    environment = {**os.environ, "PYTHONIOENCODING": encoding}
    done = subprocess.run([*COMMAND, tmp_path], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (1, b"")
    assert rb"/\xff\x1b" in done.stdout
