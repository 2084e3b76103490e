"""The result cache and the sharing of analyses save work, and never change a result."""

import json
import os
import pickle
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from commands import PATIENCE_SECONDS, command, run
from paths import FIXTURES

from tritonlint.engine import analysis, result_cache
from tritonlint.engine.document import DocumentLinter
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint

CASE = FIXTURES / "faults/out-of-bounds/short-buffer"
FAULTY, FIXED = CASE / "faulty.py", CASE / "fixed.py"
GUARDED = FIXTURES / "caches/dynamic-overflow-2.11.0"


def spy(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


@pytest.fixture
def analysed(monkeypatch):
    """One entry for each file that the cache did not answer for."""
    return spy(monkeypatch, DocumentLinter, "parts")


@pytest.fixture
def kernel_runs(monkeypatch):
    return spy(monkeypatch, analysis, "run_kernel")


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def cached(results):
    """Lints through the cache, and checks the report against one that is computed afresh."""

    def check(path, **options):
        report = lint([str(path)], Options(cache_dir=str(results), **options))
        assert report == lint([str(path)], Options(**options))
        return report

    return check


def through(results, *paths, **options):
    return lint(list(map(str, paths)), Options(cache_dir=str(results), **options))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def entries(results):
    found = sorted(results.rglob("*.json"))
    assert found
    return found


def test_warm_equals_cold_and_analyses_nothing(results, analysed):
    paths = FIXTURES / "faults", FIXTURES / "caches"
    cold = through(results, *paths, list_accesses=True)
    assert analysed
    analysed.clear()
    warm = through(results, *paths, list_accesses=True)
    assert not analysed
    assert warm == cold
    assert [finding.evidence for finding in warm.findings] == [finding.evidence for finding in cold.findings]


def test_content_counts_even_at_the_same_size_and_time(tmp_path, cached):
    file, size = tmp_path / "output.py", max(len(case.read_bytes()) for case in (FAULTY, FIXED))
    for source, findings in ((FIXED, 0), (FAULTY, 1), (FIXED, 0)):
        file.write_bytes(source.read_bytes().ljust(size, b"\n"))
        os.utime(file, (0, 0))
        assert len(cached(file).findings) == findings


def test_guards_count(tmp_path, cached):
    folder = shutil.copytree(GUARDED, tmp_path / "inductor")
    assert cached(folder).findings
    (entry,) = (folder / "fxgraph").glob("*/*/*")
    entry.write_bytes(entry.read_bytes().replace(b"<= 2147483647", b"<=       1000"))
    report = cached(folder)
    assert (report.findings, report.accesses["proved"]) == ([], 2)
    entry.unlink()
    assert cached(folder).accesses["proved"] == 0


def test_options_count(cached):
    assert not cached(GUARDED, sizes=(("s77", 2, 1000),)).findings
    assert cached(GUARDED, sizes=(("s77", 2, 9000),)).findings
    assert not cached(FIXED).files[0].listed
    assert cached(FIXED, list_accesses=True).files[0].listed


def test_the_version_counts(results, analysed, monkeypatch):
    through(results, FIXED)
    monkeypatch.setattr(result_cache, "__version__", "999")
    monkeypatch.setattr(result_cache, "_analysis_version", result_cache._analysis_version.__wrapped__)
    through(results, FIXED)
    assert len(analysed) == 2


def test_the_same_content_at_another_path(tmp_path, results, analysed):
    (finding,) = through(results, FAULTY).findings
    moved = str(shutil.copy(FAULTY, tmp_path / "moved.py"))
    report = through(results, moved)
    assert len(analysed) == 1
    assert (report.findings, report.files[0].path) == ([replace(finding, path=moved)], moved)


def test_the_same_code_at_another_place_in_a_log(tmp_path, cached):
    code = "".join(f"[__output_code] {line}\n" for line in FAULTY.read_text().splitlines())
    lines = []
    for earlier in (1, 5):
        (tmp_path / "run.log").write_text("epoch 1\n" * earlier + code)
        lines += [finding.line - earlier for finding in cached(tmp_path / "run.log").findings]
    assert lines == [cached(FAULTY).findings[0].line] * 2


def test_an_internal_error_is_not_kept(results, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(analysis, "run_kernel", lambda *_: 1 // 0)
        assert "internal error" in through(results, FAULTY).skipped[0].reason
    assert through(results, FAULTY).findings


class Payload:
    def __reduce__(self):
        return open, ("unpickled", "w")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"\0" * len(data),
        lambda data: b"\xff" + data,
        lambda data: data.replace(b'"error"', b'"warning"'),
        lambda data: data.partition(b"\n")[0] + b"\n[]",
        lambda data: b"\n" + b"[" * 100_000,
        lambda data: pickle.dumps(Payload()),
    ],
    ids=["empty", "cut", "zeros", "not-text", "edited", "emptied", "deep", "pickle"],
)
def test_a_damaged_entry_is_computed_again_and_mended(tmp_path, results, analysed, monkeypatch, damage):
    monkeypatch.chdir(tmp_path)
    cold = through(results, FAULTY)
    (entry,) = entries(results)
    entry.write_bytes(damage(entry.read_bytes()))
    assert through(results, FAULTY) == through(results, FAULTY) == cold
    assert len(analysed) == 2
    assert not Path("unpickled").exists()


def test_entries_that_changed_places_are_not_believed(results, cached):
    cached(CASE)
    first, second = entries(results)
    shutil.copy(first, second)
    assert len(cached(CASE).findings) == 1


def test_entries_are_json(results):
    through(results, GUARDED)
    for entry in entries(results):
        assert isinstance(json.loads(entry.read_text().partition("\n")[2]), list)


def test_a_folder_that_cannot_be_written(results, cached):
    results.mkdir()
    (results / "results").touch()  # unlike permissions, this stops root too
    assert cached(FAULTY).findings
    assert list(results.rglob("*")) == [results / "results"]


def test_an_entry_that_cannot_be_replaced_leaves_no_draft(results, cached):
    cached(FAULTY)
    (entry,) = entries(results)
    entry.unlink()
    entry.mkdir()
    assert cached(FAULTY).findings
    assert list(entry.parent.iterdir()) == [entry]


def test_old_entries_are_dropped(results):
    through(results, FAULTY)
    (old,) = entries(results)
    for path in results.rglob("*"):
        os.utime(path, (0, 0))
    through(results, FIXED)
    assert len(entries(results)) == 1
    assert not old.exists()


def test_two_runs_at_once(results, analysed):
    arguments = ["--jobs", "1", "--cache-dir", results, CASE.parent]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen(command(*arguments), text=True, **pipes) for _ in range(2)]
    outputs = [process.communicate(timeout=PATIENCE_SECONDS) for process in processes]
    assert outputs == [(run(*arguments).stdout, "")] * 2
    assert through(results, CASE.parent).findings
    assert not analysed
    assert not list(results.rglob("*.tmp"))


KILL_WHILE_WRITING = """
import os, signal
def replace(draft, path):
    os.truncate(draft, os.path.getsize(draft) // 2)
    os.kill(os.getpid(), signal.SIGKILL)
os.replace = replace
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_in_the_middle_of_a_write(results, cached):
    assert run("--jobs", "1", "--cache-dir", results, FAULTY, patch=KILL_WHILE_WRITING).returncode == -signal.SIGKILL
    assert not list(results.rglob("*.json"))
    assert cached(FAULTY).findings


@pytest.mark.parametrize("uses_cache", [False, True])
def test_only_the_users_cache_folder_is_written_and_only_if_allowed(tmp_path, uses_cache):
    work, home = tmp_path / "work", tmp_path / "home"
    shutil.copytree(GUARDED, work / "inductor")
    home.mkdir()
    before = contents(work)
    environment = {**os.environ, **dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TMPDIR"), str(home))}
    assert "2 accesses" in run(*["--no-cache"] * (not uses_cache), "inductor", cwd=work, env=environment).stdout
    assert contents(work) == before
    assert bool(contents(home)) == uses_cache


def test_a_kernel_is_analysed_once_across_files_and_names(tmp_path, kernel_runs):
    (alone,) = lint([str(FAULTY)], Options()).findings
    needed = len(kernel_runs)
    kernel_runs.clear()
    for at in range(3):
        text = "# another line\n" * at + FAULTY.read_text().replace(alone.kernel, f"{alone.kernel}{at}")
        (tmp_path / f"{at}.py").write_text(text)
    findings = lint([str(tmp_path)], Options()).findings
    assert len(kernel_runs) == needed
    assert [(finding.kernel, finding.line) for finding in findings] == [
        (f"{alone.kernel}{at}", alone.line + at) for at in range(3)
    ]


@pytest.mark.parametrize(
    ("edit", "kernels"), [(("", ""), 1), (("@triton.jit", "# a comment\n@triton.jit"), 1), (("xmask)", "None)"), 2)]
)
def test_a_kernels_own_file_counts_only_if_its_code_differs_from_the_wrappers(tmp_path, edit, kernels):
    text = FIXED.read_text()
    (tmp_path / "wrapper.py").write_text(text)
    (tmp_path / "kernel.py").write_text(text.split("'''")[1].replace(*edit))
    report = lint([str(tmp_path)], Options())
    assert (len(report.files), report.kernels) == (2, kernels)


def test_a_launch_is_analysed_once_however_often_it_is_made(tmp_path, kernel_runs):
    lint([str(FIXED)], Options())
    needed = len(kernel_runs)
    kernel_runs.clear()
    lines = FIXED.read_text().splitlines(True)
    (tmp_path / "often.py").write_text("".join(line * (50 if ".run(" in line else 1) for line in lines))
    assert lint([str(tmp_path)], Options()).launches == 50
    assert len(kernel_runs) == needed


def test_a_kernels_own_file_adds_no_work(kernel_runs):
    wrapper = next(path for path in GUARDED.rglob("*.py") if "def call" in path.read_text())
    alone = lint([str(wrapper)], Options())
    needed = len(kernel_runs)
    kernel_runs.clear()
    report = lint([str(GUARDED)], Options())
    assert (report.findings, report.kernels, len(kernel_runs)) == (alone.findings, 1, needed)


def test_another_buffer_is_another_launch(tmp_path):
    shutil.copy(FIXED, tmp_path / "a.py")
    shutil.copy(FAULTY, tmp_path / "b.py")
    shutil.copy(FIXED, tmp_path / "c.py")
    assert [Path(finding.path).name for finding in lint([str(tmp_path)], Options()).findings] == ["b.py"]
