"""Run as a script: print, as JSON, what the driver and Triton say about this machine.

It has a process of its own because a broken driver can hang or crash whoever loads it. torch is not imported,
which saves seconds.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import inspect
import json
import os
import re
import runpy
import subprocess
from collections.abc import Callable
from typing import Any

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute
_NO_GPU_STATUSES = (34, 100)  # a stub library, no device
_PTXAS_FINDERS = (
    ("triton.backends.nvidia.compiler", "get_ptxas"),  # 3.3 and later
    ("triton.backends.nvidia.compiler", "_path_to_binary"),  # 3.0 to 3.2
    ("triton.common.backend", "path_to_ptxas"),  # 2.1 to 2.3
    ("triton.compiler", "path_to_ptxas"),  # 2.0
)


def driver_version() -> str | None:
    try:
        nvml = ctypes.CDLL("nvml.dll" if os.name == "nt" else "libnvidia-ml.so.1")
    except OSError:
        return None
    text = ctypes.create_string_buffer(96)
    return None if nvml.nvmlInit_v2() or nvml.nvmlSystemGetDriverVersion(text, len(text)) else text.value.decode()


def cuda_facts() -> dict[str, Any]:
    """Ask the driver for its CUDA family and its GPUs. Its functions return a status, and 0 is success."""
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return {}
    if status := cuda.cuInit(0):
        return {} if status in _NO_GPU_STATUSES else {"cuda_error": status}

    def ask(function: Callable[..., int], *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.byref(answer), *arguments)
        return answer.value

    gpus = []
    for index in range(ask(cuda.cuDeviceGetCount)):
        device = ask(cuda.cuDeviceGet, index)
        name = ctypes.create_string_buffer(256)
        cuda.cuDeviceGetName(name, len(name), device)
        major, minor = (ask(cuda.cuDeviceGetAttribute, part, device) for part in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR))
        gpus.append({"name": name.value.decode(errors="replace"), "capability": 10 * major + minor})
    return {"driver_family": ask(cuda.cuDriverGetVersion) // 1000, "gpus": gpus}


def torch_facts() -> dict[str, Any]:
    """Read torch's versions from its `version.py`, without importing it."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return {}
    folder = os.path.dirname(spec.origin)
    version = runpy.run_path(os.path.join(folder, "version.py"))
    own_ptxas = os.path.join(folder, "bin", "ptxas")
    return {
        "torch": version["__version__"],
        "torch_cuda": version.get("cuda"),
        "is_rocm": bool(version.get("hip")),
        "torch_ptxas": own_ptxas if os.access(own_ptxas, os.X_OK) else None,
    }


def ptxas_path(capability: int) -> str:
    """Ask the installed Triton, whose rules for the choice change from release to release."""
    for module, name in _PTXAS_FINDERS:
        try:
            find = getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
        argument = "ptxas" if name == "_path_to_binary" else capability
        found = find(argument) if inspect.signature(find).parameters else find()
        return str(found[0] if isinstance(found, tuple) else found.path)
    raise RuntimeError("this Triton has no NVIDIA backend that tritonlint knows")


def ptxas_facts(capability: int) -> dict[str, str]:
    try:
        path = ptxas_path(capability)
        # Triton 2.1 to 2.3 allow options after the path.
        program = path if os.path.exists(path) else path.split(" ")[0]
        banner = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    except Exception as error:  # Triton raises several kinds, and each is a fact to report
        return {"error": str(error)}
    release = re.search(r"release (\d+\.\d+)", banner)
    return {"path": path, "release": release[1]} if release else {"error": f"{path} does not print its release"}


def main() -> None:
    facts = {"driver": driver_version(), **cuda_facts(), **torch_facts()}
    if facts.get("torch_ptxas"):
        os.environ.setdefault("TRITON_PTXAS_PATH", facts["torch_ptxas"])  # as Inductor does
    if importlib.util.find_spec("triton"):
        try:
            facts["triton"] = importlib.import_module("triton").__version__
        except Exception as error:
            facts["triton_error"] = f"{type(error).__name__}: {error}"
        else:
            for gpu in facts.get("gpus", []):
                gpu["ptxas"] = ptxas_facts(gpu["capability"])
    print("\n" + json.dumps(facts))


if __name__ == "__main__":
    main()
