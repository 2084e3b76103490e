"""`tritonlint run`, on commands that copy a fixture into their cache."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from paths import FIXTURES

CASE = FIXTURES / "faults/out-of-bounds/mask-dropped"
FAULTY, CORRECT = CASE / "faulty.py", CASE / "fixed.py"
RUN = [sys.executable, "-m", "tritonlint", "run", "--no-cache", "--jobs=1"]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands are for a POSIX shell")


def compiling(wrapper, then="true"):
    copy = 'cp "$0" "$TORCHINDUCTOR_CACHE_DIR"' if wrapper else "true"
    return ["--", "sh", "-c", f"{copy}; {then}", str(wrapper)]


@pytest.fixture
def run(tmp_path):
    return lambda *arguments: subprocess.run([*RUN, *arguments], cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("wrapper", "ending", "status"),
    [(CORRECT, 0, 0), (FAULTY, 0, 1), (None, 0, 2), (CORRECT, 7, 3), (FAULTY, 7, 4), (None, 7, 5)],
)
def test_both_outcomes_show_in_the_exit_status(run, wrapper, ending, status):
    result = run(*compiling(wrapper, f"exit {ending}"))
    assert result.returncode == status
    assert ("out-of-bounds" in result.stdout) == (wrapper == FAULTY)
    assert ("exited with status 7" in result.stderr) == bool(ending)


def test_a_killed_command_is_linted(run):
    result = run(*compiling(FAULTY, "kill -KILL $$"))
    assert result.returncode == 4
    assert "killed by SIGKILL" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_command_and_not_the_lint(tmp_path, stop):
    def as_in_the_foreground():
        signal.signal(stop, signal.SIG_DFL)

    arguments = [*RUN, *compiling(FAULTY, "echo ready; exec sleep 300")]
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=as_in_the_foreground
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(stop)
        assert b"out-of-bounds" in process.stdout.read()
    assert process.returncode == 4


def test_the_cache_is_fresh_and_then_deleted(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(CASE))
    result = run(*compiling(None, 'echo "$TORCHINDUCTOR_CACHE_DIR"'))
    assert result.returncode == 2
    assert not Path(result.stdout.strip()).exists()


def test_a_cache_stays_exactly_if_the_report_cites_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert run(*compiling(CORRECT)).returncode == 0
    assert not list(tmp_path.iterdir())
    result = run("--format=concise", *compiling(FAULTY, 'mkdir "$TORCHINDUCTOR_CACHE_DIR/triton"'))
    cited = Path(result.stdout.partition(":")[0])
    assert list(cited.parent.iterdir()) == [cited]
    assert f"kept in {cited.parent}" in result.stderr


def test_a_damaged_event_is_skipped_and_the_others_are_read(run):
    event = json.dumps({"event": "fell-back", "function": {"name": "f", "path": "m.py", "line": 3}, "reason": "why"})
    result = run(*compiling(CORRECT, f"printf '%s\\n' '{{\"ev' '{event}' > \"$TORCHINDUCTOR_CACHE_DIR/run.events\""))
    assert "1 damaged event cannot be read" in result.stdout
    assert "fell back to eager mode: f (m.py:3): why" in result.stdout


def test_reported_paths_open_in_a_kept_cache_and_the_json_is_whole(run, tmp_path):
    result = run(
        "--format=json",
        "--keep-cache=kept",
        *compiling(None, f'cd /; printf noise; cp "{FAULTY}" "$TORCHINDUCTOR_CACHE_DIR"'),
    )
    [finding] = json.loads(result.stdout)["findings"]
    assert (tmp_path / finding["path"]).read_text() == FAULTY.read_text()
    assert "noise" in result.stderr


def test_options_after_the_command_are_its_own(run):
    assert run("echo", "--verify", "--format=json", "--help").stdout == "--verify --format=json --help\n"


@pytest.mark.parametrize("option", ["--baseline=absent.json", "--config=absent.toml", "--keep-cache=."])
def test_bad_settings_are_refused_before_the_command_runs(run, tmp_path, option):
    (tmp_path / "precious").touch()
    assert run(option, "--", "touch", "ran").returncode == 2
    assert os.listdir(tmp_path) == ["precious"]


def test_a_command_that_cannot_start_is_refused(run):
    result = run("--", "./absent")
    assert result.returncode == 2
    assert "./absent cannot be started" in result.stderr


def test_a_baseline_is_written_only_after_a_whole_run(run, tmp_path):
    assert run("--write-baseline=known.json", *compiling(FAULTY, "false")).returncode == 4
    assert not (tmp_path / "known.json").exists()
    assert run("--write-baseline=known.json", *compiling(FAULTY)).returncode == 0
    assert run("--baseline=known.json", *compiling(FAULTY)).returncode == 0


def test_fail_on_unknown_fails_a_run_that_left_something_undecided(run, tmp_path):
    undecided = tmp_path / "undecided.py"
    undecided.write_text(CORRECT.read_text().replace("x0 = ", "x0 = tl.mystery() + "))
    assert run(*compiling(undecided)).returncode == 0
    assert run("--fail-on=unknown", *compiling(undecided)).returncode == 1
    assert run("--fail-on=unknown", *compiling(CORRECT)).returncode == 0


def test_the_command_keeps_its_own_sitecustomize(run, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("OWNER = 'the user'")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), *sys.path]))
    assert run("--", sys.executable, "-c", "import sitecustomize; print(sitecustomize.OWNER)").stdout == "the user\n"
