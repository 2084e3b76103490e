"""`tritonlint sweep`, with the real torch on the mock GPU."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from commands import PATIENCE_SECONDS, command, run
from mock_gpu import DROP_MASK, run_module

from tritonlint.sweep.inductor_source import HELPERS_FILE
from tritonlint.sweep.reach import has_run, lines_run_by_program

OWN_PROGRAMS = """
import torch

def program_gelu():
    torch.compile(lambda x: torch.nn.functional.gelu(x))(torch.ones(2048, device="cuda"))

def helper():
    raise AssertionError("only functions named program_* are called")
"""
UNRULY_PROGRAMS = """
import os, time
def program_raises(): raise ValueError("the backend raised:\\n  its own reason\\nand a dump")
def program_idles(): pass
def program_hangs(): time.sleep(1000)
def program_crashes(): os.kill(os.getpid(), 9)
"""
PATCH = f"""{DROP_MASK}
from tritonlint.capture.patching import after_import
after_import("torch._inductor.codegen.triton", drop_mask)
"""
# The installed helpers' source is read from where the module says that it is.
SWAP_HELPERS = """
import pathlib, re
from tritonlint.capture.patching import after_import
def swap(module):
    source = re.sub(r"def maximum\\(a, b\\):", r"\\g<0> return a\\ndef unused(a, b):", open(module.__file__).read())
    module.__file__ = "swapped.py"
    pathlib.Path("swapped.py").write_text(source)
after_import("torch._inductor.runtime.triton_helpers", swap)
"""
SWEEP = ("tritonlint", "sweep", "--jobs=1", "--no-cache", "--format=json")
CHOICE = ("-k", "roll-small", "-k", "own-*", "--programs=own.py", "--config", "triton.descriptive_names=False")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A folder with the sweep `before`."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "own.py").write_text(OWN_PROGRAMS)
    result = run_module(*SWEEP, *CHOICE, "--out=before", cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert {file["program"] for file in report["files"]} == {"roll-small", "roll-small-dynamic", "own-gelu"}
    assert report["summary"]["accesses"]["proved"] == 6
    return folder


def test_the_gate_goes_red_when_codegen_drops_a_mask(swept):
    (swept / "patch").mkdir()
    (swept / "patch/sitecustomize.py").write_text(PATCH)
    search_path = os.pathsep.join([str(swept / "patch"), *sys.path])
    after = run_module(*SWEEP, *CHOICE, "--format=full", "--out=after", cwd=swept, PYTHONPATH=search_path)
    assert after.returncode == 1, after.stderr
    assert "def f(x): return x.roll(5, 1)" in after.stdout
    assert "torch._inductor.config.triton.descriptive_names = False" in after.stdout

    result = run_module("tritonlint", "diff", "--jobs=1", "--format=json", "before", "after", cwd=swept)
    assert result.returncode == 1
    new = json.loads(result.stdout)["new"]
    assert {(found["program"], found["rule"]) for found in new} == {
        ("roll-small", "out-of-bounds"),
        ("roll-small-dynamic", "out-of-bounds"),
    }
    assert not any("roll" in found["kernel"] for found in new)  # --config has reached Inductor
    assert run_module("tritonlint", "diff", "--jobs=1", "before", "before", cwd=swept).returncode == 0


def test_a_wrong_helper_of_torch_gives_a_wrong_result(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SWAP_HELPERS)
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    result = run_module(*SWEEP, "-k", "guards-helpers-1", "--out=out", cwd=tmp_path, PYTHONPATH=search_path)
    wrong = [found["user_source"] for found in json.loads(result.stdout)["findings"]]
    assert any(".amax(" in line for line in wrong)
    assert not any(".amin(" in line for line in wrong)
    [ran] = lines_run_by_program(str(tmp_path / "out")).values()
    lines = (tmp_path / "swapped.py").read_text().split("\n")
    assert has_run(ran, HELPERS_FILE, lines.index("def maximum(a, b): return a") + 1)


def test_the_settings_can_turn_values_off(swept):
    (swept / "off.toml").write_text("values = false")
    report = json.loads(run_module(*SWEEP, *CHOICE, "--config=off.toml", "--out=before", cwd=swept).stdout)
    assert not report.get("values")


def test_wrappers_that_differ_only_in_their_cache_folder_are_checked_once(swept, tmp_path):
    moved = shutil.copytree(swept / "before", tmp_path / "moved")
    for wrapper in moved.glob("*/??/c*.py"):
        wrapper.write_text(wrapper.read_text().replace("# kernel path: ", "# kernel path: /elsewhere"))
    cache = f"--cache-dir={tmp_path / 'cache'}"
    with_cache = [part for part in SWEEP if part != "--no-cache"]
    run_module(*with_cache, *CHOICE, cache, "--no-values", "--out=before", cwd=swept)
    stored = set((tmp_path / "cache").rglob("*.json"))
    assert run("diff", "--jobs=1", cache, "before", str(moved), cwd=swept).returncode == 0
    assert len(stored) == 3 and set((tmp_path / "cache").rglob("*.json")) == stored


def test_a_sweep_resumes_only_with_the_same_compiler(swept):
    again = run_module(*SWEEP, *CHOICE, "--out=before", cwd=swept)
    assert (again.returncode, again.stderr) == (0, "3 programs: 0 compiled, 3 kept, 0 failed.\n")
    other = run_module(*SWEEP, *CHOICE, "--gpu=a100", "--out=before", cwd=swept)
    assert other.returncode == 2
    assert "the gpu changed" in other.stderr


def test_a_program_that_stopped_compiling_fails_the_diff(swept):
    shutil.copytree(swept / "before", swept / "broken")
    record = json.loads((swept / "broken/roll-small/program.json").read_text())
    (swept / "broken/roll-small" / record["graphs"][0]).unlink()
    (swept / "broken/roll-small/program.json").write_text(json.dumps({**record, "graphs": [], "failure": "failed"}))
    result = run_module("tritonlint", "diff", "--jobs=1", "before", "broken", cwd=swept)
    assert result.returncode == 1
    assert "broken/roll-small" in result.stdout


def test_a_record_is_held_against_the_disk(swept):
    damaged = shutil.copytree(swept / "before", swept / "damaged")
    (lost,), (cut,) = (list((damaged / name).glob("??/c*.py"))[:1] for name in ("roll-small", "own-gelu"))
    lost.unlink()
    result = run("diff", "--jobs=1", "before", "damaged", cwd=swept)
    assert (result.returncode, "has lost its wrapper" in result.stdout) == (1, True)

    cut.write_text(cut.read_text()[:500])
    (damaged / "roll-small-dynamic/program.json").write_text("")
    again = run_module(*SWEEP, *CHOICE, "--out=damaged", cwd=swept)
    assert (again.returncode, again.stderr.splitlines()[-1]) == (0, "3 programs: 3 compiled, 0 kept, 0 failed.")


def test_a_full_disk_leaves_a_folder_that_is_taken_again(swept):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    for _ in range(2):
        result = run(*SWEEP[1:], *CHOICE, "--out=full", patch=no_room, cwd=swept)
        assert (result.returncode, result.stderr) == (2, "Error: full cannot be written: File too large\n")


def test_a_folder_is_locked_until_its_sweep_ends_and_sigterm_leaves_nothing(swept, tmp_path):
    (tmp_path / "slow.py").write_text("import os, time\nos.mkdir(f'worker-{os.getpid()}')\ntime.sleep(1000)")
    (temporary := tmp_path / "temporary").mkdir()
    arguments = (*SWEEP[1:], "-k", "slow", "--programs=slow.py", "--out=out")
    with subprocess.Popen(command(*arguments), cwd=tmp_path, env={**os.environ, "TMPDIR": str(temporary)}) as first:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (workers := list(tmp_path.glob("worker-*"))) and first.poll() is None:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            second = run(*arguments, cwd=tmp_path)
        finally:
            first.terminate()
    assert (second.returncode, "another sweep is using out" in second.stderr) == (2, True)
    assert (first.returncode, os.listdir(temporary)) == (128 + signal.SIGTERM, [])
    with pytest.raises(ProcessLookupError):
        os.kill(int(workers[0].name.removeprefix("worker-")), 0)


def test_programs_that_fail_hang_or_crash_are_counted_and_named(tmp_path):
    (tmp_path / "unruly.py").write_text(UNRULY_PROGRAMS)
    result = run_module(*SWEEP, "-k", "unruly", "--programs=unruly.py", "--timeout=4", cwd=tmp_path)
    assert result.returncode == 2
    assert "4 programs: 0 compiled, 0 kept, 4 failed." in result.stderr
    assert {os.path.basename(skip["path"]): skip["reason"] for skip in json.loads(result.stdout)["skipped"]} == {
        "unruly-raises": "the program failed: ValueError: the backend raised: its own reason",
        "unruly-idles": "the program compiled nothing with Inductor",
        "unruly-hangs": "the program hung: it was stopped after 4 s",
        "unruly-crashes": "the program crashed: its process ended with signal 9",
    }


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("-kabsent", "no program's name matches 'absent'"),
        ("--programs=absent.py", "absent.py cannot be read"),
        ("--programs=precious", "precious is not Python"),
        ("--out=.", "is not empty"),
    ],
)
def test_wrong_usage_is_refused_before_anything_compiles(tmp_path, option, message):
    (tmp_path / "precious").write_text("two words")
    result = run_module(*SWEEP, option, cwd=tmp_path)
    assert (result.returncode, os.listdir(tmp_path)) == (2, ["precious"])
    assert message in result.stderr
