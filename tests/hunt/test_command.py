"""`sweep --hunt` and `--reach`, with the real torch on the mock GPU."""

import json
import os
import sys

import pytest
from commands import invoke
from mock_gpu import run_module

from tritonlint.sweep import folder
from tritonlint.sweep.inductor_source import Snapshot, packed, unpacked

SWEEP = ("tritonlint", "sweep", "--jobs=1", "--no-cache", "--format=json")
# One small family keeps the programs cheap, and Inductor is made to confuse two functions.
PATCH = """
from tritonlint.capture.patching import after_import
from tritonlint.sweep.generate import rounds
from tritonlint.sweep.generate.steps import Family
steps = ["{a}.erf()", "{a}.cummax(0)[0]"]
rounds.FAMILIES[:] = [Family("small", steps, ["float32"], [(9,)], edge_values=0, side_by_side=4, options=[{}])]
rounds._DYNAMIC = rounds._TRAIN = 0
def confuse(triton):
    triton.TritonOverrides.erf = staticmethod(lambda x: f"libdevice.erfc({x})")
after_import("torch._inductor.codegen.triton", confuse)
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "patch").mkdir()
    (tmp_path / "patch/sitecustomize.py").write_text(PATCH)
    search_path = os.pathsep.join([str(tmp_path / "patch"), *sys.path])
    return lambda *arguments: run_module(*SWEEP, *arguments, cwd=tmp_path, PYTHONPATH=search_path)


def test_a_hunt_shrinks_what_it_finds_and_resumes(sweep, tmp_path):
    (tmp_path / "hunt").mkdir()
    (tmp_path / "hunt/sweep.json").write_text(
        '{"torch": "", "triton": "", "sources": "", "gpu": "", "config": {}, "environment": {}}'
    )
    (tmp_path / "hunt/hunt.json").write_text('{"format": "tritonlint-hunt-1", "tried": {"3": [0, 1]}}')
    result = sweep("--hunt=1s", "--seed=3", "--out=hunt")
    assert result.returncode == 1, result.stderr
    assert "3 programs tried: 1 fault in 1 group." in result.stderr
    assert "\n  hunt-3-2a\n    a0 = " in result.stderr
    [script] = (tmp_path / "hunt/faults").iterdir()
    [line, _] = [line for line in script.read_text().partition("def f(")[2].splitlines() if line.startswith(" ")]
    assert line.endswith(".erf()")
    findings = json.loads(result.stdout)["findings"]
    assert {(found["rule"], found["program"]) for found in findings} == {("wrong-result", "hunt-3-2a")}


def test_reach_adds_programs_that_run_a_changed_line(sweep, tmp_path):
    from tritonlint.sweep.compiler import torch_folder
    from tritonlint.sweep.inductor_source import snapshot_of

    before, snapshot = tmp_path / "before", snapshot_of(torch_folder())
    before.mkdir()
    (before / folder.SWEEP_FILE).write_text("{}")
    source = snapshot.files["lowering.py"]
    snapshot.files["lowering.py"] = source.replace("values, indices = ir.Scan.create(", "values, indices = scan(", 1)
    assert snapshot.files["lowering.py"] != source
    folder.write(before / folder.SOURCE_FILE, packed(snapshot))

    result = sweep("-k", "kind-tiled_3d", "--no-values", "--reach=before", "--hunt=5m", "--out=after")
    assert "3 more programs for changed lines." in result.stderr
    assert sum(file["program"].startswith("reach-") for file in json.loads(result.stdout)["files"]) == 3
    kept = tmp_path / "after" / folder.SOURCE_FILE
    assert unpacked(kept.read_bytes(), Snapshot, kept).files["lowering.py"] == source


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--seed=1"], "--seed needs --hunt"), (["--hunt=1m", "--full"], "its own programs"), (["--hunt=long"], "15m")],
)
def test_wrong_usage_is_refused(arguments, message):
    result = invoke("sweep", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
