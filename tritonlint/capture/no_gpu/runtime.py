"""Builds the mock's CUDA runtime for the torch that is about to be imported, and loads it ahead of the real one.

The dynamic linker binds a call to the first global library that defines its name. This library is loaded before torch,
so it gets all of torch's calls to the GPU:

1. `nm` lists the functions that torch's libraries import, such as `cudaMalloc` and `cudaLaunchKernel`.
2. A generated `ignored.c` defines each as a weak alias of a function that returns 0, which means success.
3. `runtime.c` defines the few that must give an answer, and a strong definition wins over a weak one. So `cudaMalloc`
maps memory (`memory.c`), while `cudaStreamSynchronize` does nothing.
"""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tritonlint.capture.no_gpu import memory
from tritonlint.capture.no_gpu.devices import GpuModel
from tritonlint.capture.no_gpu.requirements import TORCH_CUDA_LIBRARY, MockUnavailable, find_tools

# torch's libraries that call the GPU.
_CALLERS = (TORCH_CUDA_LIBRARY, "libtorch_cuda_linalg.so", "libc10_cuda.so", "libtorch_python.so", "libcaffe2_nvrtc.so")
_GPU_CALL = re.compile(r" U (_*(?:cu[A-Z]|cuda|cublas|cudnn|cufft|cusolver|cusparse|nccl)\w*)")
# The two look-up functions are left out. Without them a real CUDA runtime sees no driver; with empty ones it crashes.
_DRIVER_CALL = re.compile(r"\bcu(?!GetProcAddress|GetExportTable)[A-Z]\w+")
# Versions and error messages are left to the real libraries.
_NEEDS_NO_GPU = re.compile(r"(?:Get|Cudart)(?:Version|Property)$|^(?!cuGet).*Error(?:String|Name)$")
# These would write to GPU memory, so calling one leaves that unknown.
_COMPUTES = re.compile(r"Launch(?!Host)|^(?:cuda|cu)Mem(?:set|cpy)|^cublas.*(?:[gG]emm|Matmul$)|^cudnnBackendExecute")
_PROFILERS = ("libtorch_cpu.so", "libtorch_python.so")  # those that call CUPTI
_CUPTI_CALL = re.compile(r" U (cupti\w+)")
_CUPTI_NOT_INITIALIZED = 15
_PROPERTIES = re.compile(r"struct __device_builtin__ cudaDeviceProp\s*(\{.*?\n\};)", re.S)


def load(device: GpuModel, torch_folders: Sequence[str]) -> None:
    """Build the library in a temporary folder, and load it for the whole process. Raises MockUnavailable."""
    torch, compiler = find_tools(torch_folders)
    with tempfile.TemporaryDirectory(prefix="tritonlint-") as scratch:
        Path(scratch, "device.h").write_text(_device_header(device, torch))
        Path(scratch, "ignored.c").write_text(_ignored_calls(torch))
        library = f"{scratch}/libcuda.so.1"  # under this name it also answers those who open the driver
        flags = ["-w", "-std=gnu11", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{scratch}"]
        sources = [str(Path(__file__).with_suffix(".c")), f"{scratch}/ignored.c"]
        _output_of([compiler, *flags, "-o", library, *sources, "-ldl"])
        memory.attach(ctypes.CDLL(library, mode=ctypes.RTLD_GLOBAL))


def _device_header(device: GpuModel, torch: Path) -> str:
    """Return `device.h`: the GPU's figures, and `struct cudaDeviceProp`.

    That struct's layout changes between CUDA releases, so it is taken from the headers that came with torch.
    """
    headers = sorted(torch.parent.glob("nvidia/*/include/driver_types.h"))
    headers += Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).glob("include/driver_types.h")
    found = _PROPERTIES.search(headers[0].read_text()) if headers else None
    if found is None:
        raise MockUnavailable("no CUDA headers were found: install torch from PyPI, or set CUDA_HOME to a toolkit")
    values = [f"#define GPU_{name.upper()} {json.dumps(value)}" for name, value in device._asdict().items()]
    return "\n".join([*values, f"struct cudaDeviceProp {found[1]}", ""])


def _ignored_calls(torch: Path) -> str:
    """Return `ignored.c`, in which each GPU function that torch imports, and each of the driver's, just succeeds."""
    libraries = [str(path) for name in _CALLERS for path in torch.glob(f"lib/{name}")]
    names = set(_GPU_CALL.findall(_output_of(["nm", "--dynamic", "--undefined-only", *libraries])))
    triton = importlib.util.find_spec("triton")
    for folder in (triton and triton.submodule_search_locations) or ():  # libraries call the driver through ctypes
        for header in Path(folder).glob("backends/nvidia/include/cuda.h"):
            names.update(_DRIVER_CALL.findall(header.read_text()))
    lines = [
        "void tritonlint_forget_all(void);",
        "static long succeed(void) { return 0; }",
        "static long compute(void) { tritonlint_forget_all(); return 0; }",
    ]
    for name in sorted(names):
        if not _NEEDS_NO_GPU.search(name):
            body = "compute" if _COMPUTES.search(name) else "succeed"
            lines.append(f'long {name}(void) __attribute__((weak, alias("{body}")));')
    # The real CUPTI overflows the stack on this driver. Told that it cannot start, the profiler records only the CPU.
    lines.append(f"static long refuse(void) {{ return {_CUPTI_NOT_INITIALIZED}; }}")
    profiler = [str(path) for name in _PROFILERS for path in torch.glob(f"lib/{name}")]
    for name in sorted(set(_CUPTI_CALL.findall(_output_of(["nm", "--dynamic", "--undefined-only", *profiler])))):
        lines.append(f'long {name}(void) __attribute__((weak, alias("refuse")));')
    return "\n".join(lines)


def _output_of(command: Sequence[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        reason = next(iter(done.stderr.strip().splitlines()), f"exit status {done.returncode}")
        raise MockUnavailable(f"{command[0]} could not build the mock GPU ({reason}): install gcc and libc's headers")
    return done.stdout
