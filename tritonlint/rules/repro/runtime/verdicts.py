"""What every script starts and ends with."""

import os
import sys
from collections.abc import Callable

import torch

Verification = tuple[str, str]  # "confirmed", "not-reproduced" or "not-run", and what was seen
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"


class CannotRun(Exception):
    """The fault cannot be staged on this machine."""


def use_torchs_ptxas() -> None:
    ptxas = os.path.join(os.path.dirname(torch.__file__), "bin", "ptxas")
    if os.access(ptxas, os.X_OK):
        os.environ.setdefault("TRITON_PTXAS_PATH", ptxas)  # as Inductor does


def gist(error: BaseException) -> str:
    """Return the first line of an error's root cause."""
    while error.__cause__ is not None:
        error = error.__cause__
    lines = (getattr(error, "error_message", None) or str(error)).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300] if lines else 'no message'}"


def require_memory(size: int) -> None:
    free = torch.cuda.mem_get_info()[0] if DEVICE == "cuda" else size
    if size > free:
        raise CannotRun(f"it needs {size / 1e9:.1f} GB of GPU memory, and {free / 1e9:.1f} GB is free")


def judge(check: Callable[[], Verification]) -> Verification:
    """Run an experiment. If it raises, the status is "not-run"."""
    use_torchs_ptxas()
    try:
        return check()
    except CannotRun as error:
        return "not-run", str(error)
    except Exception as error:  # whatever else goes wrong is not the fault in question
        return "not-run", f"it failed for another reason: {gist(error)}"


def report(check: Callable[[], Verification]) -> None:
    status, detail = judge(check)
    print(f"{status}: {detail}")
    sys.exit({"not-reproduced": 0, "confirmed": 1, "not-run": 2}[status])
