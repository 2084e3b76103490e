"""Gathers this machine's facts in child processes, since a broken driver can hang or crash whoever loads it."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

import msgspec

from tritonlint.doctor import compatibility
from tritonlint.doctor.diagnosis import diagnose
from tritonlint.doctor.facts import Gpu, Problem, Ptxas, Toolchain, parse_version
from tritonlint.processes.commands import run_timed

PROBE_SECONDS = 60.0
TINY_KERNEL_SECONDS = 180.0
_PTXAS_VARIABLES = ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH")


class _ScriptError(Exception):
    """A child process failed or did not answer. The message says how."""


class _ProbedGpu(msgspec.Struct):
    name: str
    capability: int
    ptxas: dict[str, str] = msgspec.field(default_factory=dict)


class _Probed(msgspec.Struct):
    """What probe.py prints."""

    driver: str | None = None
    driver_family: int | None = None
    gpus: tuple[_ProbedGpu, ...] = ()
    torch: str | None = None
    torch_cuda: str | None = None
    triton: str | None = None
    is_rocm: bool = False
    cuda_error: int = 0
    triton_error: str = ""


def check_machine(device: int = 0) -> list[Problem]:
    """Return the mismatches that would stop Triton kernels on this GPU. A missing GPU, torch or Triton is none."""
    return diagnose(read_machine(device), [])


def read_machine(device: int | None = None) -> Toolchain:
    """Describe the machine with the given GPU, or with all of them."""
    try:
        last_line = _run_script("probe.py", [], PROBE_SECONDS, {}).rstrip().rpartition("\n")[2]
        facts = msgspec.json.decode(last_line, type=_Probed)
    except (_ScriptError, msgspec.DecodeError) as error:
        fix = "Check that `nvidia-smi` and `python -c 'import triton'` work."
        return Toolchain(failures=[Problem(f"Asking the driver and Triton failed: {error}", fix)])
    torch_cuda = parse_version(facts.torch_cuda)
    toolchain = Toolchain(facts.driver, facts.driver_family, [], facts.torch, torch_cuda, facts.triton, facts.is_rocm)
    if status := facts.cuda_error:
        fix = "Reboot if the driver was just updated; otherwise check that libcuda.so.1 is the driver's own."
        toolchain.failures.append(Problem(f"The CUDA driver does not start: cuInit returns {status}.", fix))
    if reason := facts.triton_error:
        toolchain.failures.append(Problem(f"Triton cannot be imported: {reason}", "Reinstall Triton."))
    gpus = facts.gpus
    for index, gpu in enumerate(gpus):
        if device in (None, index):
            toolchain.gpus.append(Gpu(gpu.name, gpu.capability, _ptxas(gpu, toolchain)))
    if gpus and not toolchain.gpus:
        toolchain.notes.append(f"There is no GPU {device}; they are numbered 0 to {len(gpus) - 1}.")
    for variable in _PTXAS_VARIABLES:
        if (path := os.environ.get(variable)) and not os.path.isfile(path):
            toolchain.notes.append(f"{variable} is {path}, which is not a file; Triton falls back to its own ptxas.")
    return toolchain


def run_tiny_kernel(device: str) -> Problem | None:
    """Compile and run one kernel on a torch device, and return the problem if that fails."""
    with tempfile.TemporaryDirectory() as cache:  # a cached cubin would hide a broken ptxas
        try:
            _run_script("tiny_kernel.py", [device], TINY_KERNEL_SECONDS, {"TRITON_CACHE_DIR": cache})
        except _ScriptError as error:
            fix = "Fix any mismatch above first. Triton also needs a C compiler and Python's headers."
            return Problem(f"A tiny Triton kernel does not run on {device}: {error}", fix)
    return None


def _ptxas(gpu: _ProbedGpu, toolchain: Toolchain) -> Ptxas | None:
    found = gpu.ptxas
    if "error" in found:
        fix = "Reinstall Triton, or set TRITON_PTXAS_PATH to a CUDA toolkit's bin/ptxas."
        toolchain.failures.append(Problem(f"Triton has no working ptxas: {found['error']}", fix))
    release, triton = parse_version(found.get("release")), parse_version(toolchain.triton)
    if release is None or triton is None:
        return None
    return Ptxas(release, found["path"], compatibility.ptxas_variable(triton, gpu.capability))


def _run_script(name: str, arguments: list[str], seconds: float, environment: dict[str, str]) -> str:
    command = [sys.executable, os.path.join(os.path.dirname(__file__), name), *arguments]
    try:
        done = run_timed(command, seconds, environment)
    except subprocess.TimeoutExpired:
        raise _ScriptError(f"no answer within {seconds:g} s") from None
    if done.returncode:
        raise _ScriptError(_last_error(done.stderr) or f"the process ended with status {done.returncode}")
    return done.stdout


def _last_error(errors: str) -> str:
    """Return the message that ends a traceback, which for an error of ptxas runs over several lines."""
    lines = errors.strip().splitlines()
    last_frame = max((index for index, line in enumerate(lines) if line.startswith('  File "')), default=-1)
    return " ".join(line for line in lines[last_frame + 1 :] if line and not line.startswith(" "))[:600]
