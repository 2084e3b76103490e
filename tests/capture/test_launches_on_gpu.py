"""One program on a real GPU: its kernels still run, and its last one takes the process down."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.gpu

PROGRAM = """
import torch, triton, triton.language as tl

def kernel(name):
    def gather(index, table, out, stride, BLOCK: tl.constexpr):
        row, columns = tl.program_id(0), tl.arange(0, BLOCK)
        tl.store(out + row * BLOCK + columns, tl.load(table + tl.load(index + row) * stride + columns))
    gather.__name__ = name
    return triton.jit(gather)

index = torch.arange(3, device="cuda", dtype=torch.int32) * 2
table, out = torch.rand(5, 8, device="cuda"), torch.zeros(3, 8, device="cuda")
configs = [triton.Config({"BLOCK": block}) for block in (4, 8)]
triton.autotune(configs, key=[])(kernel("tuned"))[(3,)](index, table, out, 8)
kernel("computed")[(3,)](index, table, out, 8, 8)
print("eager", out.equal(table[::2]))

captured, graph = kernel("captured"), torch.cuda.CUDAGraph()
captured[(1,)](index, table, out.zero_(), 8, 8)
with torch.cuda.graph(graph):
    captured[(3,)](index, table, out, 8, 8)
graph.replay()
print("graph", out.equal(table[::2]), flush=True)

kernel("wraps")[(3,)](index, torch.empty(2**31 + 8, device="cuda", dtype=torch.int8), out, 2**29, 8)
torch.cuda.synchronize()
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One run of PROGRAM: the folder of its records, and the finished process."""
    folder = tmp_path_factory.mktemp("launches")
    (folder / "program.py").write_text(PROGRAM)
    options = ("--format=json", "--jobs=1", "--keep-cache=kept", "--verify")
    command = (sys.executable, "-m", "tritonlint", "run", *options, "--", sys.executable, "program.py")
    return folder / "kept" / "launches", subprocess.run(command, cwd=folder, capture_output=True, text=True)


def records_of(folder, name):
    return [json.loads(path.read_text()) for path in folder.glob(f"{name}-*")]


def test_kernels_run_and_the_indices_that_the_gpu_computed_are_recorded(ran):
    folder, done = ran
    assert "eager True" in done.stderr
    [record] = records_of(folder, "computed")
    assert record["storages"][0]["contents"]["values"] == [0, 2, 4]


def test_the_tuners_trials_make_one_record(ran):
    [record] = records_of(ran[0], "tuned")
    assert [config["arguments"]["BLOCK"]["value"] for config in record["configs"]] == [4, 8]


def test_a_graphs_capture_is_recorded_without_reading_memory(ran):
    folder, done = ran
    assert "graph True" in done.stderr
    records = records_of(folder, "captured")
    read = {record["configs"][0]["grid"][0]: "contents" in record["storages"][0] for record in records}
    assert read == {1: True, 3: False}


def test_the_launch_that_crashes_is_found_and_confirmed(ran):
    _, done = ran
    assert "illegal memory access" in done.stderr
    [finding] = json.loads(done.stdout)["findings"]
    assert (finding["rule"], finding["severity"]) == ("int32-overflow", "error")
    assert finding["verification"]["status"] == "confirmed", finding["verification"]
