"""The scripts that run a whole wrapper, on wrappers that need no GPU."""

import runpy
import subprocess
import sys
from dataclasses import replace

import pytest

import tritonlint
from tritonlint.verify.script import script_for

pytest.importorskip("torch")

WRAPPER = """\
import torch
from torch._dynamo.testing import rand_strided
aten = torch.ops.aten
assert_size_stride = torch._C._dynamo.guards.assert_size_stride
empty_strided_cpu = torch._C._dynamo.guards._empty_strided_cpu
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor


def call(args):
    arg0_1, = args
    assert_size_stride(arg0_1, (8, 8), (8, 1))
    buf0 = empty_strided_cpu((8, 16), (16, 1), torch.float32)
    aten.mm.out(arg0_1, arg0_1, out=reinterpret_tensor(buf0, (8, 8), (16, 1), 0))
    aten.mm.out(arg0_1, arg0_1, out=reinterpret_tensor(buf0, (8, 8), (16, 1), 8))
    buf1 = empty_strided_cpu((8, 16), (16, 1), torch.float32)
    aten.mm.out(arg0_1, buf0, out=buf1)
    buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32)
    aten.mm.out(arg0_1, buf1, out=buf2)
    assert_size_stride(buf2, (8, 16), (16, 1))
    return (buf0, reinterpret_tensor(buf2, (128, ), (1, ), 0), )


def get_args():
    arg0_1 = rand_strided((8, 8), (8, 1), device='cpu', dtype=torch.float32)
    return [arg0_1]
"""
FAULTS = {
    "uninitialized-read": ("(16, 1), 8))", "(16, 1), 6))", "still hold the poison"),
    "unwritten-output": (
        "aten.mm.out(arg0_1, buf1, out=buf2)",
        "reinterpret_tensor(buf2, (9, ), (1, ), 0).zero_()",
        "poison",
    ),
    "clobbered-buffer": (
        "buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32)",
        "buf2 = buf0;  # reuse",
        "of buf0",
    ),
    "clobbered-buffer freed": (
        "buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32)",
        "buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32); torch.ops.inductor.resize_storage_bytes_(buf1, 0)",
        "a storage of 0 bytes",
    ),
    "uninitialized-read whose result is overwritten": (
        "aten.mm.out(arg0_1, buf0, out=buf1)\n    buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32)\n"
        "    aten.mm.out(arg0_1, buf1, out=buf2)",
        "pass\n    buf2 = empty_strided_cpu((8, 16), (16, 1), torch.float32)\n"
        "    aten.mm.out(arg0_1, buf1, out=buf2); buf1.zero_(); buf2.zero_()",
        "though the results do not",
    ),
    "layout-mismatch": ("(128, ), (1, ), 0)", "(128, ), (1, ), 1)", "reaches byte 515"),
    "layout-mismatch assert that is caught": (
        "assert_size_stride(buf2, (8, 16), (16, 1))",
        "try:\n        assert_size_stride(buf2, (8, 8), (8, 1))\n    except AssertionError:\n        pass",
        "raises at this line",
    ),
    "layout-mismatch assert": ("(buf2, (8, 16), (16, 1))", "(buf2, (8, 16), (1, 8))", "raises at this line"),
}


def verdict(finding, path):
    path.write_text(script_for(finding).text)
    return runpy.run_path(str(path))["check"]()


@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_confirmed_and_the_correct_wrapper_is_not(fault, tmp_path):
    old, new, seen = FAULTS[fault]
    findings = tritonlint.lint_source(WRAPPER.replace(old, new)).findings
    finding = next(found for found in findings if fault.startswith(found.rule))
    status, detail = verdict(finding, tmp_path / "faulty.py")
    assert (status, seen in detail) == ("confirmed", True), detail
    evidence = {**finding.evidence, "scene": {**finding.evidence["scene"], "wrapper": WRAPPER}}
    assert verdict(replace(finding, evidence=evidence), tmp_path / "fixed.py")[0] == "not-reproduced"


def test_a_wrapper_with_a_collective_and_a_later_releases_imports_runs(tmp_path):
    text = WRAPPER.replace("aten = ", "from torch._C._dynamo.guards import copy_if_misaligned\naten = ")
    text = text.replace(*FAULTS["clobbered-buffer"][:2]).replace(
        "    buf0 = empty",
        "    arg0_1 = copy_if_misaligned(arg0_1)\n"
        "    torch.ops._c10d_functional.all_reduce_.default(arg0_1, 'sum', '0')\n"
        "    torch.ops._c10d_functional.wait_tensor.default(arg0_1)\n"
        "    buf0 = empty",
    )
    (finding,) = tritonlint.lint_source(text, select=["clobbered-buffer"]).findings
    (tmp_path / "script.py").write_text(script_for(finding).text)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.stdout.startswith("confirmed"), done.stdout + done.stderr
