"""`run --no-gpu` and `pytest --tritonlint-no-gpu` over real calls of torch.compile."""

import json
import re
import sys
from types import SimpleNamespace

import pytest
from mock_gpu import DROP_MASK, run_module

from tritonlint import lint_paths

SCRIPT = """
import contextlib, ctypes, json, os, resource, torch
from torch._inductor import utils
from torch._inductor.codegen import triton

def ones(*shape, **options):
    return torch.ones(shape, device="cuda", **options)

class Model(torch.nn.Module):
    def forward(self, x):
        return x.erf()[x.long()]  # an index that is asserted takes another way through torch 2.16

facts = {"capability": torch.cuda.get_device_capability()}
assert ctypes.CDLL("libcuda.so.1").cuCtxSetLimit(0, 1024) == 0
torch.compile(torch.sin, dynamic=True)(ones(91, 33))
torch.compile(lambda x: x.tanh())(ones(50, requires_grad=True)).sum().backward()
facts["huge"] = torch.compile(lambda x: x.neg())(ones(2**33)).shape
facts["eager"] = torch.nn.Conv2d(3, 4, 3).cuda()(ones(1, 3, 8, 8)).shape
facts["compiled_by_nvrtc"] = ones(5).exp2().erfinv().shape
facts["cpp"] = torch.compile(lambda x: x.sqrt(), options={"cpp_wrapper": True})(ones(70)).shape
package = torch._inductor.aoti_compile_and_package(torch.export.export(Model(), (ones(60),)), package_path="model.pt2")
facts["package"] = torch._inductor.aoti_load_package(package)(ones(60)).shape
class Sum(torch.nn.Module):  # its kernel has one name for any number of terms
    def forward(self, *terms):
        return sum(terms[1:], terms[0]).asinh()
def export_sum(count):
    program = torch.export.export(Sum(), tuple(ones(9) for _ in range(count)))
    return torch._inductor.aoti_compile_and_package(program, package_path=f"sum{count}.pt2")
from unittest import mock
from torch._inductor.codegen.cpp_wrapper_gpu import CppWrapperGpu
with mock.patch.object(CppWrapperGpu, "finalize_prefix", side_effect=ValueError), contextlib.suppress(Exception):
    export_sum(2)
facts["after_a_failure"] = [os.path.exists(export_sum(count)) for count in (3, 2)]
if hasattr(torch._inductor, "standalone_compile"):
    torch.compile(lambda x: x.atan(), backend=torch._inductor.standalone_compile)(ones(40))
drop_mask(triton)
with (getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache)():
    torch.compile(lambda x: x.cos())(ones(91, 33))
facts["kib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
with open("facts.json", "w") as file:
    json.dump(facts, file)
os.kill(os.getpid(), 9)
"""
SUITE = """
import torch
from torch._dynamo.utils import counters
from torch._inductor import utils
from torch._inductor.codegen import triton

fresh_cache = getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache

def compile_and_call(function, dynamic=False):
    torch._dynamo.reset()
    torch.compile(function, dynamic=dynamic)(torch.empty(91, 33, device="cuda"))

def test_dynamic():
    assert torch.cuda.get_device_capability() == (9, 0)
    with fresh_cache():
        compile_and_call(torch.sin, dynamic=True)

def test_miss():
    drop_mask(triton)
    compile_and_call(torch.cos)

def test_hit():
    counters.clear()
    compile_and_call(torch.cos)
    assert counters["inductor"]["fxgraph_cache_hit"] == 1

def test_temporary_cache():
    with fresh_cache():
        utils.run_and_get_code(compile_and_call, torch.exp)
"""
RUN = ("tritonlint", "run", "--no-cache", "--jobs=1", "--no-gpu")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One run of SCRIPT, as the child of another Python process."""
    folder = tmp_path_factory.mktemp("script")
    (folder / "script.py").write_text(DROP_MASK + SCRIPT)
    parent = "import subprocess, sys; sys.exit(subprocess.run([sys.executable, 'script.py']).returncode)"
    options = ("--gpu=a100", "--format=json", "--keep-cache=kept")
    result = run_module(*RUN, *options, "--", sys.executable, "-c", parent, cwd=folder, CUDA_VISIBLE_DEVICES="")
    assert (folder / "facts.json").exists(), result.stderr
    facts, report = json.loads((folder / "facts.json").read_text()), json.loads(result.stdout)
    return SimpleNamespace(folder=folder, result=result, facts=facts, report=report)


def test_a_script_compiles_forward_and_backward_for_the_chosen_gpu(ran):
    code = "".join((ran.folder / file["path"]).read_text() for file in ran.report["files"])
    assert {"sin", "tanh", "tanh_backward", "neg"} <= set(
        re.findall(r"def triton_poi_fused_(?:tanh_)??(\w+)_0\(", code)
    )
    assert ran.facts["capability"] == [8, 0]
    assert set(re.findall(r"\bcc=(\d+)", code)) == {"80"}
    assert ran.result.stderr.count("The mock GPU computes on the CPU") == 1


def test_a_deleted_cache_of_a_killed_child_is_linted(ran):
    assert ran.result.returncode == 4
    assert {(found["rule"], found["kernel"]) for found in ran.report["findings"]} == {
        ("out-of-bounds", "triton_poi_fused_cos_0")
    }
    assert (ran.folder / ran.report["findings"][0]["path"]).is_file()


def test_tensors_cost_no_memory(ran):
    assert ran.facts["huge"] == [2**33]
    assert ran.facts["kib"] < 4 * 2**20


def test_operators_that_eager_mode_compiles_on_demand_return(ran):
    assert ran.facts["compiled_by_nvrtc"] == [5]


def test_cpp_is_written_and_the_script_goes_on(ran):
    models = (ran.folder / "kept").rglob("*.wrapper.cpp")
    assert any(re.search(r"triton_poi_fused_\w*erf", model.read_text()) for model in models)
    modules = [path.read_text() for path in (ran.folder / "kept").rglob("*.py")]
    assert any("CppWrapperCodeCache" in text and "triton_poi_fused_sqrt_0" in text for text in modules)
    assert [ran.facts[name] for name in ("cpp", "package", "eager")] == [[70], [60], [1, 4, 6, 6]]


def test_a_failed_export_does_not_break_later_ones(ran):
    assert ran.facts["after_a_failure"] == [True, True]


def test_the_plugin_sees_cache_hits_temporary_caches_and_guards(tmp_path):
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text("import torch")
    (tmp_path / "test_suite.py").write_text(DROP_MASK + SUITE)
    result = run_module("pytest", "--tritonlint", "--tritonlint-no-gpu", "-rA", "--basetemp=kept", cwd=tmp_path)
    outcomes = re.findall(r"^([A-Z]+) test_suite.py::test_(\w+)", result.stdout, re.M)
    assert outcomes == [("PASSED", "dynamic"), *(("FAILED", name) for name in ("miss", "hit", "temporary_cache"))], (
        result.stdout + result.stderr
    )
    assert len(re.findall(r"_ test_\w+ _+\nerror\[out-of-bounds\]", result.stdout)) == 3
    assert "Linted 4 wrappers" in result.stdout
    assert result.stdout.count("The mock GPU computes on the CPU") == 1
    accesses = lint_paths(tmp_path / "kept").accesses
    assert (accesses["proved"], accesses["proved_at_example"]) == (2, 0)  # for all sizes, which needs the guards


@pytest.mark.parametrize(("lacking", "advice"), [("cuda", "pip install"), ("compiler", "apt install gcc")])
@pytest.mark.parametrize("starter", ["run", "pytest"])
def test_one_line_says_what_to_install(tmp_path, lacking, advice, starter):
    if lacking == "cuda":  # Python looks in the working directory first
        (tmp_path / "torch").mkdir()
        (tmp_path / "torch/__init__.py").touch()
    command = {
        "run": (*RUN, "--", sys.executable, "-c", "import torch"),
        "pytest": ("pytest", "--tritonlint", "--tritonlint-no-gpu"),
    }
    result = run_module(*command[starter], cwd=tmp_path, **({"PATH": ""} if lacking == "compiler" else {}))
    [line] = result.stderr.strip().splitlines()
    assert advice in line
    assert result.returncode == {"run": 2, "pytest": pytest.ExitCode.USAGE_ERROR}[starter]


@pytest.mark.parametrize(
    ("options", "variables", "count"), [((), {"LOCAL_WORLD_SIZE": "4"}, 4), (("--num-gpus=3",), {}, 3)]
)
def test_there_are_as_many_gpus_as_torchrun_or_the_option_says(tmp_path, options, variables, count):
    program = "import torch; print(torch.cuda.device_count())"
    variables = {"CUDA_VISIBLE_DEVICES": "", **variables}
    assert (
        run_module(*RUN, *options, "--", sys.executable, "-c", program, cwd=tmp_path, **variables).stdout
        == f"{count}\n"
    )
