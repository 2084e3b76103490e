"""Build runtime.c for the torch that is about to be imported, and load it ahead of the real CUDA libraries."""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tritonlint.capture.no_gpu import MockUnavailable
from tritonlint.capture.no_gpu.devices import GpuModel

_CALLERS = ("libtorch_cuda.so", "libtorch_cuda_linalg.so", "libc10_cuda.so", "libtorch_python.so", "libcaffe2_nvrtc.so")
_GPU_CALL = re.compile(r" U (_*(?:cu[A-Z]|cuda|cublas|cudnn|cufft|cusolver|cusparse|nccl)\w*)")
# But for the lookups: without them a real CUDA runtime sees no driver, and with empty ones it would crash.
_DRIVER_CALL = re.compile(r"\bcu(?!GetProcAddress|GetExportTable)[A-Z]\w+")
_NEEDS_NO_GPU = re.compile(r"(?:Get|Cudart)(?:Version|Property)$|^(?!cuGet).*Error(?:String|Name)$")
_PROPERTIES = re.compile(r"struct __device_builtin__ cudaDeviceProp\s*(\{.*?\n\};)", re.S)


def find_tools(torch_folders: Sequence[str]) -> tuple[Path, str]:
    """The folder with torch's libraries, and a C compiler."""
    if sys.platform != "linux":
        raise MockUnavailable("the mock GPU needs Linux")
    # An editable build of torch keeps its libraries in another folder than its Python files.
    torch = next((Path(folder) for folder in torch_folders if Path(folder, "lib", _CALLERS[0]).exists()), None)
    if torch is None:
        raise MockUnavailable("the mock GPU needs a CUDA build of torch: run `pip install --force-reinstall torch`")
    if importlib.util.find_spec("triton") is None:
        raise MockUnavailable("the mock GPU needs Triton: run `pip install triton`")
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if compiler is None or shutil.which("nm") is None:
        raise MockUnavailable("the mock GPU needs a C compiler and binutils: install them, as in `apt install gcc`")
    return torch, compiler


def load(device: GpuModel, torch_folders: Sequence[str]) -> None:
    torch, compiler = find_tools(torch_folders)
    with tempfile.TemporaryDirectory(prefix="tritonlint-") as scratch:
        Path(scratch, "device.h").write_text(_device_header(device, torch))
        Path(scratch, "ignored.c").write_text(_ignored_calls(torch))
        library = f"{scratch}/libcuda.so.1"  # under this name it also answers those who open the driver
        flags = ["-w", "-std=gnu11", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{scratch}"]
        sources = [str(Path(__file__).with_suffix(".c")), f"{scratch}/ignored.c"]
        _output_of([compiler, *flags, "-o", library, *sources, "-ldl"])
        ctypes.CDLL(library, mode=ctypes.RTLD_GLOBAL)


def _device_header(device: GpuModel, torch: Path) -> str:
    """The layout of cudaDeviceProp changes between CUDA releases, so take the one that torch was built with."""
    headers = sorted(torch.parent.glob("nvidia/*/include/driver_types.h"))
    headers += Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).glob("include/driver_types.h")
    found = _PROPERTIES.search(headers[0].read_text()) if headers else None
    if found is None:
        raise MockUnavailable("no CUDA headers were found: install torch from PyPI, or set CUDA_HOME to a toolkit")
    values = [f"#define GPU_{name.upper()} {json.dumps(value)}" for name, value in device._asdict().items()]
    return "\n".join([*values, f"struct cudaDeviceProp {found[1]}", ""])


def _ignored_calls(torch: Path) -> str:
    """The GPU functions that torch imports, and the driver's, succeed and do nothing unless runtime.c defines them."""
    libraries = [str(path) for name in _CALLERS for path in torch.glob(f"lib/{name}")]
    names = set(_GPU_CALL.findall(_output_of(["nm", "--dynamic", "--undefined-only", *libraries])))
    triton = importlib.util.find_spec("triton")
    for folder in (triton and triton.submodule_search_locations) or ():  # libraries call the driver through ctypes
        for header in Path(folder).glob("backends/nvidia/include/cuda.h"):
            names.update(_DRIVER_CALL.findall(header.read_text()))
    lines = ["static long succeed(void) { return 0; }"]
    for name in sorted(names):
        if not _NEEDS_NO_GPU.search(name):
            lines.append(f'long {name}(void) __attribute__((weak, alias("succeed")));')
    return "\n".join(lines)


def _output_of(command: Sequence[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        reason = next(iter(done.stderr.strip().splitlines()), f"exit status {done.returncode}")
        raise MockUnavailable(f"{command[0]} could not build the mock GPU ({reason}): install gcc and libc's headers")
    return done.stdout
