"""What the worker of `--verify` does. Only that process imports torch and triton."""

from __future__ import annotations

import importlib
import runpy
import sys
from typing import NamedTuple

from tritonlint.results import Verification


class Unusable(Exception):
    """torch or triton cannot be used. The message says why, for the user."""


class Machine(NamedTuple):
    triton: str  # its version
    has_gpu: bool


def import_libraries() -> None:
    for name in ("torch", "triton"):
        try:
            importlib.import_module(name)
        except Exception as error:  # a broken installation raises all kinds
            is_absent = isinstance(error, ModuleNotFoundError) and error.name == name
            problem = "is not installed" if is_absent else f"cannot be imported ({type(error).__name__}: {error})"
            raise Unusable(f"{name} {problem}; install tritonlint with its `verify` extra") from None


def describe_machine() -> Machine:
    torch = sys.modules["torch"]
    return Machine(sys.modules["triton"].__version__, torch.version.hip is None and torch.cuda.is_available())


def run_script(path: str) -> tuple[Verification, bool]:
    """Return what the script saw, and whether this process can run another."""
    try:
        script = runpy.run_path(path)
        result = Verification(*script["judge"](script["check"]))
    except (Exception, SystemExit) as error:
        result = Verification("not-run", f"the script cannot be loaded: {type(error).__name__}: {error}")
    return result, _is_healthy()


def _is_healthy() -> bool:
    """A fault on the GPU sticks to its CUDA context, and would fail every later script."""
    cuda = sys.modules["torch"].cuda
    try:
        if cuda.is_initialized():
            cuda.set_device(0)
            cuda.synchronize()
            cuda.empty_cache()
    except RuntimeError:
        return False
    return True
