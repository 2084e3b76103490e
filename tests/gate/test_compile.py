"""`tritonlint run` and the pytest plugin over a real torch.compile, on the mock CUDA runtime."""

import importlib.util
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

GENERATOR = Path(__file__).parents[2] / "fixtures/generate"
PROGRAMS = """
import os
os.environ.pop("LD_PRELOAD", None)  # child processes do not need the mock

import torch
import inductor_patches
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

inductor_patches.install(lambda wrapper: None)
CachingAutotuner.run = lambda *args, **kwargs: None  # a wrapper from the cache does call its kernels

def loosen_mask(code):
    return code.replace("xmask = xindex < xnumel", "xmask = xindex <= xnumel")

def break_codegen():
    from torch._inductor.codegen.triton import TritonKernel
    original = TritonKernel.codegen_kernel
    TritonKernel.codegen_kernel = lambda *args, **kwargs: loosen_mask(original(*args, **kwargs))

def compile_and_call(function, dynamic=False):
    torch._dynamo.reset()
    torch.compile(function, dynamic=dynamic)(torch.empty(91, 33, device="cuda"))
"""
SUITE = """
from programs import *
from torch._dynamo.utils import counters
from torch._inductor import utils

fresh_cache = getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache

def test_dynamic():
    with fresh_cache():
        compile_and_call(torch.sin, dynamic=True)

def test_miss():
    break_codegen()
    compile_and_call(torch.cos)

def test_hit():
    counters.clear()
    compile_and_call(torch.cos)
    assert counters["inductor"]["fxgraph_cache_hit"] == 1

def test_temporary_cache():
    with fresh_cache():
        utils.run_and_get_code(compile_and_call, torch.exp)
"""


@pytest.fixture
def on_mock_runtime(tmp_path):
    """Runs Python in a folder that holds programs.py; `prefix` is a command that starts it."""
    torch = importlib.util.find_spec("torch")
    if torch is None or runpy.run_path(str(Path(torch.origin).with_name("version.py")))["cuda"] is None:
        pytest.skip("torch is not a CUDA build")
    if shutil.which("cc") is None:
        pytest.skip("there is no C compiler for the mock CUDA runtime")
    library = runpy.run_path(str(GENERATOR / "mock_runtime.py"))["_build"](tmp_path)
    (tmp_path / "programs.py").write_text(PROGRAMS)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "TORCH"))}
    environment |= {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"), "TORCHINDUCTOR_COMPILE_THREADS": "1"}

    def run(*arguments, prefix=()):
        command = [*prefix, "env", f"LD_PRELOAD={library}", f"PYTHONPATH={GENERATOR}", sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_run_lints_what_a_crashed_program_compiled(on_mock_runtime, tmp_path):
    script = """
from programs import *
compile_and_call(torch.sin, dynamic=True)
break_codegen()
compile_and_call(torch.cos)
print("about to die", flush=True)
os.kill(os.getpid(), 9)
"""
    run = [sys.executable, "-m", "tritonlint", "run", "--no-cache", "--format=json", "--keep-cache=kept", "--"]
    result = on_mock_runtime("-c", script, prefix=run)
    assert result.returncode == 4, result.stderr
    report = json.loads(result.stdout)
    assert report["summary"]["launches"] == 2
    assert {(found["rule"], found["kernel"]) for found in report["findings"]} == {
        ("out-of-bounds", "triton_poi_fused_cos_0")
    }
    assert (tmp_path / report["findings"][0]["path"]).is_file()


def test_the_plugin_sees_cache_hits_temporary_caches_and_guards(on_mock_runtime, tmp_path):
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "test_suite.py").write_text(SUITE)
    result = on_mock_runtime("-m", "pytest", "--tritonlint", "-rA", "--basetemp=kept", "test_suite.py")
    outcomes = re.findall(r"^([A-Z]+) test_suite.py::test_(\w+)", result.stdout, re.M)
    assert outcomes == [("PASSED", "dynamic"), *(("FAILED", name) for name in ("miss", "hit", "temporary_cache"))], (
        result.stdout + result.stderr
    )
    assert len(re.findall(r"_ test_\w+ _+\nerror\[out-of-bounds\]", result.stdout)) == 3
    assert "Linted 4 wrappers" in result.stdout

    from tritonlint import lint_paths

    accesses = lint_paths(tmp_path / "kept").accesses
    assert (accesses["proved"], accesses["proved_at_example"]) == (2, 0)  # for all sizes, which needs the guards
