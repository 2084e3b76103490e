"""`diff --values --verify`."""

import copy
import json
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec

import pytest
from commands import run
from paths import FIXTURES
from values.compare.wrappers import edited, fixture, written

from tritonlint.values.compare.comparing import compare_values
from tritonlint.verify.values import verify_differences

pytestmark = pytest.mark.skipif(not (find_spec("torch") and find_spec("triton")), reason="torch or triton is missing")

ON_THE_HOST = """
import torch
from torch import empty_strided
from torch._inductor.async_compile import AsyncCompile
assert_size_stride = torch._C._dynamo.guards.assert_size_stride

def call(args):
    arg0_1, arg1_1 = args
    args.clear()
    assert_size_stride(arg0_1, (5, 5), (5, 1))
    buf0 = empty_strided((5, 5), (5, 1), device='cpu', dtype=torch.float32)
    torch.mm(arg0_1, arg1_1, out=buf0)
    return (buf0, )

def benchmark_compiled_module():
    arg0_1 = rand_strided((5, 5), (5, 1), device='cpu', dtype=torch.float32)
    arg1_1 = rand_strided((5, 5), (1, 5), device='cpu', dtype=torch.float32)
"""


EDITS = {
    "modulus": ("pointwise", "xindex % 45", "xindex % 44"),
    "short reduction": ("looped_reduction", "r0_index < r0_numel", "r0_index < r0_numel - 1"),
    "dynamic stride": ("dynamic", "r0_1 + ks0*x0", "r0_1 + (ks0 - 1)*x0"),
    "mutated input": ("in_place", "0.9", "0.8"),
    "atomic": ("indirect", "tl.atomic_add(", "tl.atomic_max("),
    "unwritten": ("pointwise", "buf0, 9450,", "buf0, 4000,"),
    "assert": ("indirect", "tmp4 < 30)", "tmp4 < 20)"),
}


def difference(folder, before, *edits):
    (verdict,) = compare_values(*map(str, written(folder, before, edited(before, *edits))))
    assert verdict.verdict == "differs"
    return verdict


def with_after(verdict, *edits):
    """The same witness, for an AFTER that is BEFORE with these edits."""
    staging = copy.deepcopy(verdict.witness.staging)
    staging["sides"][1]["text"] = edited(staging["sides"][0]["text"], *edits)
    return replace(verdict, witness=replace(verdict.witness, staging=staging))


def verifications(verdicts):
    tried, missing = verify_differences(list(verdicts.values()))
    assert missing is None
    return {name: pair.verification for name, pair in zip(verdicts, tried, strict=True)}


def assert_values_as_evaluated(detail, before, after):
    words = detail.split()
    measured = [float(words[words.index(side) - 1]) for side in ("before", "after")]
    assert measured == pytest.approx([before, after], rel=1e-2, abs=1e-4)


def test_only_the_difference_itself_is_confirmed(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    product = "torch.mm(arg0_1, arg1_1, out=buf0)"
    swapped = difference(tmp_path, ON_THE_HOST, "mm(arg0_1, arg1_1", "mm(arg1_1, arg0_1")
    unwritten = difference(tmp_path, ON_THE_HOST, product, "pass")
    stopped = difference(tmp_path, ON_THE_HOST, product, "torch.mm(arg0_1, arg2_1, out=buf0)")
    confirmed = {"swapped": swapped, "unwritten": unwritten, "stopped": stopped}
    controls = {"same": with_after(swapped), "rounded": with_after(unwritten, product, f"{product}.mul_(1.0001)")}
    failures = {
        "another error": with_after(swapped, product, "raise RuntimeError('no such overload')"),
        "no memory": with_after(stopped, product, "raise RuntimeError('CUDA out of memory')"),
    }
    found = verifications(confirmed | controls | failures)
    assert {name: result.status for name, result in found.items()} == (
        dict.fromkeys(confirmed, "confirmed")
        | dict.fromkeys(controls, "not-reproduced")
        | dict.fromkeys(failures, "not-run")
    )
    assert_values_as_evaluated(found["swapped"].detail, swapped.witness.before, swapped.witness.after)


@pytest.fixture
def release():
    installed = version("torch").partition("+")[0]
    if not (FIXTURES / f"releases/torch-{installed}/looped_reduction.py").exists():
        pytest.skip(f"there are no fixtures of torch {installed}")
    return installed


@pytest.mark.gpu
def test_the_command_confirms_a_difference_on_the_gpu(tmp_path, release):
    before = fixture("pointwise", release)
    paths = written(tmp_path, before, edited(before, "xindex % 45", "xindex % 44"))
    done = run("diff", "--values", "--verify", "--format=json", *paths)
    (verdict,) = json.loads(done.stdout)["values"]
    assert (done.returncode, verdict["verification"]["status"]) == (1, "confirmed"), verdict["verification"]
    assert_values_as_evaluated(verdict["verification"]["detail"], *map(verdict["witness"].get, ("before", "after")))


@pytest.mark.gpu
def test_the_gpu_confirms_each_kind_of_difference_and_no_control(tmp_path, release):
    real = {kind: difference(tmp_path, fixture(name, release), *edit) for kind, (name, *edit) in EDITS.items()}
    controls = {f"control of {kind}": with_after(verdict) for kind, verdict in real.items()}
    found = verifications(real | controls)
    expected = dict.fromkeys(real, "confirmed") | dict.fromkeys(controls, "not-reproduced")
    assert {name: result for name, result in found.items() if result.status != expected[name]} == {}
    for kind, verdict in real.items():
        if isinstance(verdict.witness.after, float):
            assert_values_as_evaluated(found[kind].detail, verdict.witness.before, verdict.witness.after)
