"""Facts from this machine, gathered in child processes."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from typing import Any

from tritonlint.doctor import compatibility
from tritonlint.doctor.diagnosis import diagnose
from tritonlint.doctor.facts import Gpu, Problem, Ptxas, Toolchain, parse_version

PROBE_SECONDS = 60.0
TINY_KERNEL_SECONDS = 180.0
_PTXAS_VARIABLES = ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH")


class _ScriptError(Exception):
    pass


def check_machine(device: int = 0) -> list[Problem]:
    """The mismatches that would stop Triton kernels on this GPU. A missing GPU, torch or Triton is not one."""
    return diagnose(read_machine(device), [])


def read_machine(device: int | None = None) -> Toolchain:
    """Describe the machine with the given GPU, or with all of them."""
    try:
        facts = json.loads(_run_script("probe.py", [], PROBE_SECONDS, {}).rstrip().rpartition("\n")[2])
    except (_ScriptError, ValueError) as error:
        mend = "Check that `nvidia-smi` and `python -c 'import triton'` work."
        return Toolchain(failures=[Problem(f"Asking the driver and Triton failed: {error}", mend)])
    toolchain = Toolchain(
        driver=facts.get("driver"),
        driver_family=facts.get("driver_family"),
        torch=facts.get("torch"),
        torch_cuda=parse_version(facts.get("torch_cuda")),
        triton=facts.get("triton"),
        is_rocm=facts.get("is_rocm", False),
    )
    if status := facts.get("cuda_error"):
        mend = "Reboot if the driver was just updated; otherwise check that libcuda.so.1 is the driver's own."
        toolchain.failures.append(Problem(f"The CUDA driver does not start: cuInit returns {status}.", mend))
    if reason := facts.get("triton_error"):
        toolchain.failures.append(Problem(f"Triton cannot be imported: {reason}", "Reinstall Triton."))
    gpus = facts.get("gpus", [])
    for index, gpu in enumerate(gpus):
        if device in (None, index):
            toolchain.gpus.append(Gpu(gpu["name"], gpu["capability"], _ptxas(gpu, toolchain)))
    if gpus and not toolchain.gpus:
        toolchain.notes.append(f"There is no GPU {device}; they are numbered 0 to {len(gpus) - 1}.")
    for variable in _PTXAS_VARIABLES:
        if (path := os.environ.get(variable)) and not os.path.isfile(path):
            toolchain.notes.append(f"{variable} is {path}, which is not a file; Triton falls back to its own ptxas.")
    return toolchain


def run_tiny_kernel(device: str) -> Problem | None:
    with tempfile.TemporaryDirectory() as cache:  # a cached cubin would hide a broken ptxas
        try:
            _run_script("tiny_kernel.py", [device], TINY_KERNEL_SECONDS, {"TRITON_CACHE_DIR": cache})
        except _ScriptError as error:
            mend = "Mend any mismatch above first. Triton also needs a C compiler and Python's headers."
            return Problem(f"A tiny Triton kernel does not run on {device}: {error}", mend)
    return None


def _ptxas(gpu: dict[str, Any], toolchain: Toolchain) -> Ptxas | None:
    found = gpu.get("ptxas", {})
    if "error" in found:
        mend = "Reinstall Triton, or set TRITON_PTXAS_PATH to a CUDA toolkit's bin/ptxas."
        toolchain.failures.append(Problem(f"Triton has no working ptxas: {found['error']}", mend))
    release, triton = parse_version(found.get("release")), parse_version(toolchain.triton)
    if release is None or triton is None:
        return None
    return Ptxas(release, found["path"], compatibility.ptxas_variable(triton, gpu["capability"]))


def _run_script(name: str, arguments: list[str], seconds: float, environment: dict[str, str]) -> str:
    command = [sys.executable, os.path.join(os.path.dirname(__file__), name), *arguments]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **environment},
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise _ScriptError(f"no answer within {seconds:g} s") from None
        finally:
            if child.returncode is None:
                _kill_with_children(child)
    if child.returncode:
        raise _ScriptError(_last_error(errors) or f"the process ended with status {child.returncode}")
    return output


def _kill_with_children(child: subprocess.Popen[str]) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()


def _last_error(errors: str) -> str:
    """The message that ends a traceback, which for ptxas errors runs over several lines."""
    lines = errors.strip().splitlines()
    last_frame = max((index for index, line in enumerate(lines) if line.startswith('  File "')), default=-1)
    return " ".join(line for line in lines[last_frame + 1 :] if line and not line.startswith(" "))[:600]
