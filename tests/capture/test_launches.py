"""One program on the mock GPU launches kernels in each of the ways that libraries do."""

import json
import sys
from collections import defaultdict

import pytest
from mock_gpu import run_module

import tritonlint

PROGRAM = """
import torch, triton, triton.language as tl
from triton.runtime.autotuner import Autotuner
from tritonlint.capture.launches import recorder

def kernel(name):
    def fill(x, n, scale, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + i, scale, i < n)
    fill.__name__ = name
    return triton.jit(fill)

def grid(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)

def new(n):
    return torch.empty(n, device="cuda")

repeated = kernel("repeated")
for step in range(5):
    repeated[grid](new(100), 100, 0.1 * step, 64)
    repeated[grid](new(200), 200, 0.1 * step, BLOCK=64)
print("compiled", len(repeated.device_caches))

class OwnTuner(Autotuner):
    def run(self, *args, **kwargs):
        return self.fn.run(*args, **kwargs, **self.configs[0].all_kwargs())

configs = [triton.Config({"BLOCK": block}, num_warps=warps) for block in (32, 64) for warps in (2, 4)]
own = kernel("own_tuner")
OwnTuner(own, own.arg_names, configs, [], None, None)[grid](new(100), 100, 1.0)
tuned = triton.autotune(configs, key=[])(kernel("tuned"))
for n in (100, 300, 100):
    tuned[grid](new(n), n, 1.0)

backward_kernel = kernel("backward")
class Function(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        backward_kernel[grid](gradient, 2**32 + 1, 0.0, 64)  # one too many
        return gradient
Function.apply(new(2**32).requires_grad_()).backward(new(2**32))

compiled = kernel("warmed").warmup(new(100), 100, 1.0, 64, grid=(1,))
compiled[2, 1, 1](new(100), 100, 1.0, 64)

changed = torch.tensor([3, 4], device="cuda")
changed += 1
for name, index in (("copied", torch.tensor([3, 9, 4]).cuda()), ("computed", torch.arange(3, device="cuda")), ("changed", changed)):
    kernel(name)[(1,)](index, 2, 0.0, 2)

index = torch.tensor([3, 4]).cuda()
with torch.cuda.graph(torch.cuda.CUDAGraph()):
    kernel("captured")[(1,)](index, 2, 0.0, 2)

hinted = kernel("hinted").warmup(new(1024), 1024, 1.0, 1024, grid=(1,))
hinted[1, 1, 1](new(1024), 1024, 1.0, 1024)
hinted[1, 1, 1](new(1001), 1001, 1.0, 1024)
kernel("shifted").warmup(new(64), 64, 1.0, 64, grid=(1,))[1, 1, 1](new(65)[1:], 64, 1.0, 64)
kernel("retyped").warmup(new(64), 64, 1.0, 64, grid=(1,))[1, 1, 1](new(64).half(), 64, 1.0, 64)
kernel("for_one").warmup(new(64), 1, 1.0, 64, grid=(1,))[1, 1, 1](new(64), 5, 1.0, 64)

cached = kernel("cached")[(1,)](new(64), 64, 1.0, 64)
run = cached.run
for x in (new(128), new(127), new(128).data_ptr()):
    run(2, 1, 1, 0, cached.function, cached.packed_metadata, None, None, None, x, 128, 1.0, 64)

kernel("pageable")[(1,)](torch.empty(64), 64, 1.0, 64)
kernel("not_computed")[(1,)](torch.arange(2**23, device="cuda")[:3].clone(), 2, 0.0, 2)
kernel("unwritten")[(1,)](torch.empty(3, dtype=torch.int64, device="cuda"), 2, 0.0, 2)
kernel("pinned")[(1,)](torch.empty(64, pin_memory=True), 64, 1.0, 64)

def gather(name):
    def gather(index, x):
        tl.load(x + tl.load(index))
    gather.__name__ = name
    return triton.jit(gather)

other_values, many_values = gather("other_values"), gather("many_values")
for value in (1, 1, 2, 1, 64):
    other_values[(1,)](torch.tensor([value]).cuda(), new(64))
for value in range(1, 40):
    many_values[(1,)](torch.tensor([value]).cuda(), new(64))

recorder.EVERY_LAUNCH_UP_TO = 3
counting = kernel("counting")
for n in (*range(64, 100), 1000):
    counting[(1,)](new(1000), n, 0.0, 64)

try:
    repeated[(1,)](new(1))
except TypeError:
    print("refused")

for name, last, programs in (("partly_written", 1, 2), ("partly_wrong", 99, 2), ("past_the_written", 1, 3)):
    index = torch.empty(8, dtype=torch.int32, device="cuda")
    index[:2] = torch.tensor([0, last])
    def pick(x, index):
        tl.load(x + tl.load(index + tl.program_id(0)))
    pick.__name__ = name
    triton.jit(pick)[(programs,)](new(4), index)

@triton.jit
def through_a_table(table, index, out):
    tl.store(out + tl.load(index), tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))
weights, index = torch.ones(2**23, device="cuda"), torch.tensor([1]).cuda()
through_a_table[(1,)](torch.tensor([weights.data_ptr()]).cuda(), index, new(2))
kernel("after_a_table")[(1,)](index, 1, 0.0, 2)

from triton.language.target_info import cuda_capability_geq
@triton.jit
def by_target(x):
    if cuda_capability_geq(10, 0):
        tl.load(x + 5)
    elif cuda_capability_geq(9, 0):
        tl.load(x + 4)
by_target[(1,)](new(4))

count = int(torch.ones(2**23, device="cuda").sum())  # every number may be made of this one from here on
kernel("sized_by_data")[(1,)](new(count + 1), 4, 0.0, 4)
"""  # noqa: E501


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One run of PROGRAM: its records by kernel, its report, and its standard error."""
    folder = tmp_path_factory.mktemp("launches")
    (folder / "program.py").write_text(PROGRAM)
    options = ("--no-gpu", "--format=json", "--jobs=1", "--keep-cache=kept")
    done = run_module("tritonlint", "run", *options, "--", sys.executable, "program.py", cwd=folder)
    assert done.returncode == 1, done.stderr
    records = defaultdict(list)
    for path in (folder / "kept" / "launches").iterdir():
        records[path.name.rpartition("-")[0]].append(json.loads(path.read_text()))
    return records, json.loads(done.stdout), done.stderr


def test_repeats_are_recorded_once_and_nothing_is_compiled(ran):
    records, _, output = ran
    assert sorted(record["configs"][0]["grid"] for record in records["repeated"]) == [[2], [4]]
    assert "compiled 0" in output


@pytest.mark.parametrize(("name", "grids"), [("own_tuner", [[4, 4, 2, 2]]), ("tuned", [[4, 4, 2, 2], [10, 10, 5, 5]])])
def test_each_launch_of_an_autotuner_has_all_its_configs(ran, name, grids):
    assert sorted([config["grid"][0] for config in record["configs"]] for record in ran[0][name]) == grids
    assert all("[grid](" in record["caller"]["source"] for record in ran[0][name])


def test_a_launch_from_autograds_thread_is_found_at_the_users_lines(ran):
    [finding] = [finding for finding in ran[1]["findings"] if finding["rule"] == "int32-overflow"]
    lines = PROGRAM.split("\n")
    assert finding["path"] == "program.py"
    assert "tl.program_id(0) * BLOCK" in lines[finding["line"] - 1]
    assert any("# one too many" in lines[place["line"] - 1] for place in finding["related"])


def test_a_kernel_that_was_compiled_first_is_recorded_at_its_launch_only(ran):
    [record] = ran[0]["warmed"]
    assert record["configs"][0]["grid"] == [2, 1, 1]


def linted(ran, name):
    """Return the findings on one kernel's records, and the number of unknown accesses."""
    reports = [tritonlint.lint_source(json.dumps(record)) for record in ran[0][name]]
    findings = sorted(f"{finding.rule}: {finding.message}" for report in reports for finding in report.findings)
    return findings, sum(report.accesses["unknown"] for report in reports)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hinted", "misaligned-access: n is hinted as a multiple of 16, but is 1001"),
        ("shifted", "misaligned-access: x is hinted as 16-byte aligned, but its view starts at byte 4"),
        ("retyped", "signature-type: x is declared `*fp32`, but the launch passes a float16 tensor"),
        ("for_one", "signature-type: n is given 5, but the kernel was compiled with n = 1"),
        ("cached", "out-of-bounds: writes x[127]"),
        ("pageable", "signature-type: x is a CPU tensor"),
        ("other_values", "out-of-bounds: reads x[64]"),
    ],
)
def test_a_launch_that_only_the_recorder_can_tell_from_a_right_one(ran, name, expected):
    [finding], _ = linted(ran, name)
    assert finding.startswith(expected)


def test_pinned_memory_is_no_fault_and_a_bare_address_is_unknown(ran):
    assert linted(ran, "pinned") == ([], 0)
    assert (len(ran[0]["cached"]), linted(ran, "cached")[1]) == (4, 1)


def test_repeats_with_other_values_are_recorded_up_to_a_limit_and_then_count_as_unknown(ran):
    assert len(ran[0]["other_values"]) == 3
    assert (len(ran[0]["many_values"]), linted(ran, "many_values")) == (17, ([], 1))


def test_on_the_mock_computed_integers_are_recorded(ran):
    values = {name: ran[0][name][0]["storages"][0]["contents"]["values"] for name in ("copied", "computed", "changed")}
    assert values == {"copied": [3, 9, 4], "computed": [0, 1, 2], "changed": [4, 5]}


@pytest.mark.parametrize("name", ["not_computed", "unwritten"])
def test_on_the_mock_unknown_and_unwritten_integers_are_not_recorded(ran, name):
    assert ran[0][name][0]["storages"] == [{"bytes": 24}]


def test_on_the_mock_the_written_part_of_a_table_decides_and_the_rest_is_unknown(ran):
    assert linted(ran, "partly_written") == ([], 0)
    [finding], _ = linted(ran, "partly_wrong")
    assert finding.startswith("out-of-bounds: reads x[99]")
    assert linted(ran, "past_the_written") == ([], 1)


def test_on_the_mock_a_kernel_that_only_reads_through_a_table_leaves_its_indices_known(ran):
    assert ran[0]["after_a_table"][0]["storages"][0]["contents"]["values"] == [1]


def test_a_branch_on_the_target_is_taken_as_for_the_recorded_gpu(ran):
    [finding], unknown = linted(ran, "by_target")
    assert (finding.startswith("out-of-bounds: reads x[4]"), unknown) == (True, 0)


def test_a_launch_in_a_cuda_graph_is_recorded_without_its_values(ran):
    [record] = ran[0]["captured"]
    assert record["storages"] == [{"bytes": 16}]


def test_on_the_mock_a_buffer_sized_by_an_unknown_count_is_unknown_and_no_fault(ran):
    [file] = [entry for entry in ran[1]["files"] if "sized_by_data" in entry["path"]]
    assert (file["accesses"]["unknown"], file["accesses"]["violated"]) == (1, 0)


def test_a_kernel_that_never_repeats_is_thinned_out_and_that_is_reported(ran):
    launches = [record for record in ran[0]["counting"] if "lost" not in record]
    assert sorted(record["configs"][0]["arguments"]["n"]["value"] for record in launches) == [64, 65, 66, 1000]
    [skip] = ran[1]["skipped"]
    assert "counting: after 3 launches" in skip["reason"]


def test_wrong_arguments_still_raise(ran):
    assert "refused" in ran[2]


INTERPRETED = """
import torch, triton, triton.language as tl

@triton.jit
def twice(i):
    return 2 * i

@triton.jit
def spread(x):
    tl.store(x + twice(tl.arange(0, 4)), 1)

def test_fits():
    x = torch.zeros(7)
    spread[(1,)](x)
    assert x.tolist() == [1, 0, 1, 0, 1, 0, 1]

def test_overruns():
    memory = bytearray(64)  # so that the overrun harms nothing
    spread[(1,)](torch.frombuffer(memory, dtype=torch.float32, count=6))
"""


def test_the_plugin_fails_the_test_whose_launch_is_wrong_and_kernels_still_run(tmp_path):
    pytest.importorskip("triton", minversion="3.6")
    (tmp_path / "test_kernels.py").write_text(INTERPRETED)
    plugin = ("-p", "tritonlint.pytest_plugin", "--tritonlint")
    done = run_module("pytest", *plugin, "-rA", cwd=tmp_path, TRITON_INTERPRET="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "PASSED test_kernels.py::test_fits" in done.stdout, done.stdout
    assert "FAILED test_kernels.py::test_overruns" in done.stdout and "out-of-bounds" in done.stdout
