"""Checks that this machine and this torch can have the mock GPU, and says what to install if they cannot."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

TORCH_CUDA_LIBRARY = "libtorch_cuda.so"


class MockUnavailable(Exception):
    """The mock GPU cannot be set up. The message says, in one line, what to do about it."""


def check_installation() -> None:
    """Raise the MockUnavailable that importing torch would lead to, without importing it."""
    torch = importlib.util.find_spec("torch")
    find_tools((torch and torch.submodule_search_locations) or [])


def find_tools(torch_folders: Sequence[str]) -> tuple[Path, str]:
    """Return the folder with torch's libraries, and the path of a C compiler."""
    if sys.platform != "linux":
        raise MockUnavailable("the mock GPU needs Linux")
    # An editable build of torch keeps its libraries in another folder than its Python files.
    torch = next((Path(folder) for folder in torch_folders if Path(folder, "lib", TORCH_CUDA_LIBRARY).exists()), None)
    if torch is None:
        raise MockUnavailable("the mock GPU needs a CUDA build of torch: run `pip install --force-reinstall torch`")
    if importlib.util.find_spec("triton") is None:
        raise MockUnavailable("the mock GPU needs Triton: run `pip install triton`")
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    if compiler is None or shutil.which("nm") is None:
        raise MockUnavailable("the mock GPU needs a C compiler and binutils: install them, as in `apt install gcc`")
    return torch, compiler
