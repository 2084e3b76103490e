"""`tritonlint doctor` on pasted reports, on caches, and on this machine behind a stub CUDA driver."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner, Result

from tritonlint.cli.doctor import doctor
from tritonlint.doctor import compatibility, machine
from tritonlint.doctor.cache import read_cache
from tritonlint.doctor.compatibility import FIRST_CUDA_FOR_CAPABILITY
from tritonlint.doctor.facts import Binary, parse_version
from tritonlint.doctor.machine import check_machine

A100, H100, RTX_5090 = "NVIDIA A100 80GB PCIe", "NVIDIA H100 80GB HBM3", "NVIDIA GeForce RTX 5090"


def report(torch="2.3.1", cuda="11.8", gpu=A100, driver="470.82.01", triton=None, available=True, extra="") -> str:
    return (
        "It won't compile. PyTorch version: the latest, I think. Any idea?\n\n"
        f"PyTorch version: {torch}\nIs debug build: False\nCUDA used to build PyTorch: {cuda}\n"
        f"ROCM used to build PyTorch: N/A\n\nIs CUDA available: {available}\nCUDA runtime version: 11.4.120\n"
        f"GPU models and configuration: GPU 0: {gpu}\nNvidia driver version: {driver}\n\n[pip3] numpy==1.26.4\n"
        + (f"[pip3] triton=={triton}\n" if triton else "")
        + f"{extra}\nThanks!\n"
    )


def judge(text: str | bytes, *caches: Path) -> Result:
    return CliRunner().invoke(doctor, ["--report", "-", *map(str, caches)], input=text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (report(triton="2.3.1"), ["ptxas 12.3", "driver 470.82.01", "525 or newer", "TRITON_PTXAS_PATH"]),
        (report(), ["ptxas 12.3", "lists no Triton", "525 or newer"]),
        (report("2.6.0", "12.4", RTX_5090, "570.86"), ["older than", "sm_120", "torch 2.7"]),
        (report("2.9.0", "12.8", "NVIDIA GB10", "580.95"), ["TRITON_PTXAS_PATH", "CUDA 12.9 or newer"]),
        (report("2.10.0", "13.0", "NVIDIA Thor", "580.00"), ["ptxas 12.9", "TRITON_PTXAS_BLACKWELL_PATH"]),
        (report("2.14.1", "12.8", RTX_5090, "570.86"), ["ptxas 13.3", "580 or newer", "12.8 or newer"]),
        (report("2.15.0", "12.6", H100, "550.54"), ["ptxas 13.4", "TRITON_PTXAS_BLACKWELL_PATH"]),
        (report("2.11.0", "13.0", H100, "550.54", available=False), ["torch is built with CUDA 13.0", "580"]),
        (report("2.11.0", "13.0", "Tesla V100-SXM2-16GB", "580.65"), ["no longer supports", "CUDA 12.6"]),
        (report("2.11.0+cu128", "12.8", "Tesla V100-SXM2-32GB", "570.86"), ["no code", "sm_70", "CUDA 12.6"]),
        (report("2.12.0.dev20260301+cu129", "12.9", "GRID V100D-32Q", "575.57"), ["no code", "CUDA 12.6"]),
        (report("2.7.1+cu128", "12.8", "NVIDIA TITAN V", "570.86"), ["no code", "CUDA 12.6"]),
        (report(gpu="Tesla P100-PCIE-16GB", driver="535.10"), ["too old", "sm_70"]),
    ],
)
def test_mismatch_is_named_with_its_mend(text, expected):
    result = judge(text)
    assert result.exit_code == 1
    assert [part for part in expected if part not in result.output] == []


@pytest.mark.parametrize(("torch", "cuda"), [("2.10.0+cu128", "12.8"), ("2.11.0+cu126", "12.6"), ("2.11.0a0", "12.8")])
def test_a_v100_passes_with_a_build_that_may_have_its_code(torch, cuda):
    assert judge(report(torch, cuda, "Tesla V100-SXM2-32GB", "570.86")).exit_code == 0


@pytest.mark.parametrize(
    "text",
    [
        report(driver="580.65.06"),
        report("2.8.0", "12.8", driver="525.60.11"),  # minor versions are compatible
        report("2.7.1", "12.8", RTX_5090, "570.86"),
        report("2.14.1", "12.6", H100, "535.104"),  # the CUDA 13 ptxas is only for Blackwell
        report("2.9.1", "13.0", "NVIDIA GB10", "580.95"),  # torch brings its own ptxas
        report("2.11.0", "13.0", H100, "535.104"),  # CUDA is available, so cuda-compat is in use
        report(extra="TRITON_PTXAS_PATH=/usr/local/cuda/bin/ptxas"),
        report(gpu="NVIDIA Z9000", driver="580.65"),
    ],
)
def test_working_toolchain_passes(text):
    result = judge(text)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "No mismatch found.")


@pytest.mark.parametrize(
    "text",
    [
        report().encode("utf-16"),
        report().replace("\n", "\r\n"),
        report().replace("\n", "\n> "),
        report().replace("version: ", "version      : "),
        report() + report(driver="580.65", triton="3.4.0"),
    ],
)
def test_report_is_read_however_it_was_pasted(text):
    assert judge(text).output == judge(report()).output


def test_leftover_triton_is_passed_over():
    result = judge(report(triton="2.0.0", extra="[conda] pytorch-triton 2.3.0+abc pypi_0 pypi"))
    assert "Triton  2.3.0+abc" in result.output


@pytest.mark.parametrize(
    "text",
    ["", "hello", b"\x00\xff" * 50, report(driver="Could not collect"), report().replace("N/A", "6.2.41133")],
)
def test_nothing_to_judge(text):
    result = judge(text)
    assert result.exit_code == 2
    assert "Nothing to check" in result.output


@pytest.mark.parametrize("arguments", [["--report", "missing.txt"], ["missing"], ["--report", "-", "--device", "1"]])
def test_wrong_usage(arguments):
    assert CliRunner().invoke(doctor, arguments).exit_code == 2


def test_report_cannot_steer_the_terminal():
    result = CliRunner().invoke(doctor, ["--report", "-"], input=report(gpu="A100\x1b[2J"), color=True)
    assert "A100?[2J" in result.output


@pytest.mark.parametrize(
    ("name", "capability"),
    [("Tesla T4", 75), ("NVIDIA A10G", 86), ("RTX A4000", 86), ("RTX 6000 Ada Generation", 89), ("GH200 480GB", 90)],
)
def test_gpu_names(name, capability):
    assert compatibility.capability_of(name) == capability


def write_ptx(folder: Path, version: str, target: str) -> Path:
    (folder / f"{target}.ptx").write_text(f"//\n\n.version {version}\n.target {target}\n.address_size 64\n")
    return folder


def test_cache_reads_cubins_and_leaves_junk_out(tmp_path):
    header = struct.Struct("<4s4xB9xH28xI")
    banner = b"Cuda compilation tools, release 13.1, V13.1.80"
    (tmp_path / "new.cubin").write_bytes(header.pack(b"\x7fELF", 8, 190, 0x06006402) + banner)
    (tmp_path / "old.cubin").write_bytes(header.pack(b"\x7fELF", 7, 190, 0x00500550))
    (tmp_path / "junk.cubin").write_bytes(b"\x7fELF")
    os.mkfifo(tmp_path / "pipe.ptx")
    write_ptx(tmp_path, "8.7", "sm_90a")
    assert read_cache(str(tmp_path)).binaries == {Binary(80, None): 1, Binary(90, (12, 8)): 1, Binary(100, (13, 1)): 1}


@pytest.mark.parametrize(
    ("gpu", "driver", "status", "expected"),
    [
        (H100, "580.65", 0, "1 kernel for sm_90, assembled by CUDA 13.0"),
        (H100, "550.54", 1, "holds kernels assembled by CUDA 13.0"),
        (A100, "580.65", 1, "built for sm_90, and cannot run on sm_80"),
    ],
)
def test_cache_against_report(tmp_path, gpu, driver, status, expected):
    result = judge(report("2.8.0", "12.8", gpu, driver), write_ptx(tmp_path, "9.0", "sm_90a"))
    assert result.exit_code == status
    assert expected in result.output


@pytest.mark.parametrize(
    ("target", "cuda", "status"), [("sm_80", "12.6", 1), ("sm_87", "12.6", 0), ("sm_80", "13.2", 0)]
)
def test_a_jetson_runs_only_its_own_kernels_before_cuda_13_2(tmp_path, target, cuda, status):
    assert judge(report("2.8.0", cuda, "Orin", "595.1"), write_ptx(tmp_path, "8.5", target)).exit_code == status


def test_the_installed_ptxas_knows_the_gpus_that_the_table_says():
    triton = importlib.util.find_spec("triton") or pytest.skip("needs Triton")
    for ptxas in Path(triton.origin).parent.glob("backends/nvidia/bin/ptxas*"):
        version, usage = (subprocess.check_output([ptxas, option], text=True) for option in ("--version", "--help"))
        release = parse_version(version.partition("release ")[2])
        known = {number for number in map(int, re.findall(r"'sm_(\d+)'", usage)) if number >= 75}
        # sm_101 became sm_110.
        assert known - {101} == {
            sm for sm, first in FIRST_CUDA_FOR_CAPABILITY.items() if sm >= 75 and first <= release
        } - {101}


def test_cache_shared_between_architectures_passes(tmp_path):
    write_ptx(tmp_path, "8.7", "sm_80")
    assert judge(report("2.8.0", "12.8", A100, "550.54"), write_ptx(tmp_path, "9.0", "sm_100a")).exit_code == 0


STUB_DRIVER = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }
int cuInit(int flags) {
    sleep(setting("STUB_SLEEP"));
    if (setting("STUB_CRASH")) _exit(9);
    return setting("STUB_INIT");
}
int cuDriverGetVersion(int *out) { *out = setting("STUB_CUDA"); return 0; }
int cuDeviceGetCount(int *out) { *out = 1; return 0; }
int cuDeviceGet(int *out, int index) { *out = index; return 0; }
int cuDeviceGetName(char *out, int size, int device) { strncpy(out, "Stub GPU", size); return 0; }
int cuDeviceGetAttribute(int *out, int which, int device) {
    *out = which == 75 ? setting("STUB_SM") / 10 : setting("STUB_SM") % 10;
    return 0;
}
"""


@pytest.fixture
def stub_driver(tmp_path, monkeypatch):
    """Put a libcuda first on the library path; the result sets how it behaves."""
    pytest.importorskip("triton")
    if shutil.which("cc") is None:
        pytest.skip("needs a C compiler")
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", str(tmp_path / "libcuda.so.1")]
    subprocess.run(command, input=STUB_DRIVER, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.delenv("TRITON_PTXAS_PATH", raising=False)

    def configure(**settings: int) -> None:
        for name, value in {"cuda": 13000, "sm": 80, **settings}.items():
            monkeypatch.setenv(f"STUB_{name.upper()}", str(value))

    configure()
    return configure


def test_machine_with_a_new_driver_passes(stub_driver):
    assert check_machine() == []


def test_machine_with_an_old_driver(stub_driver):
    stub_driver(cuda=11020)
    (problem,) = [problem for problem in check_machine() if "device kernel image is invalid" in problem.message]
    assert "TRITON_PTXAS_PATH" in problem.fix


def test_machine_honours_triton_ptxas_path(stub_driver, tmp_path, monkeypatch):
    ptxas = tmp_path / "ptxas"
    ptxas.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.4, V11.4.120'\n")
    ptxas.chmod(0o755)
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(ptxas))
    stub_driver(sm=89)
    (problem,) = check_machine()
    assert problem.message == f"ptxas 11.4 ({ptxas}) is older than Stub GPU (sm_89), which needs 11.8."


def test_table_agrees_with_the_installed_triton_on_blackwell(stub_driver):
    stub_driver(sm=120)
    toolchain = machine.read_machine()
    triton = parse_version(toolchain.triton)
    if triton not in compatibility.BUNDLED_PTXAS or not compatibility.uses_blackwell_ptxas(triton, 120):
        pytest.skip("this Triton has no known ptxas-blackwell")
    assert toolchain.gpus[0].ptxas.release == compatibility.BUNDLED_PTXAS[triton][1]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"init": 803}, "cuInit returns 803"), ({"crash": 1}, "status 9"), ({"sleep": 600}, "no answer within")],
)
def test_broken_driver_is_a_problem(stub_driver, monkeypatch, settings, expected):
    stub_driver(**settings)
    if "sleep" in settings:
        monkeypatch.setattr(machine, "PROBE_SECONDS", 0.5)
    (problem,) = check_machine()
    assert expected in problem.message


def test_machine_without_a_gpu_has_nothing_to_judge(stub_driver):
    stub_driver(init=100)
    result = CliRunner().invoke(doctor, [])
    assert result.exit_code == 2
    assert "no NVIDIA driver and GPU" in result.output


def test_tiny_kernel_in_the_interpreter(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert machine.run_tiny_kernel("cpu") is None


def test_tiny_kernel_failure_quotes_the_error():
    pytest.importorskip("torch")
    assert "Error: " in machine.run_tiny_kernel("cuda:99").message


@pytest.mark.gpu
def test_real_gpu_is_healthy():
    result = CliRunner().invoke(doctor, [])
    assert result.exit_code == 0, result.output
    assert "A tiny kernel compiled, loaded and ran" in result.output
