"""Run as a script: execute each script whose path arrives on stdin, and answer with a line of JSON."""

from __future__ import annotations

import importlib
import json
import os
import runpy
import sys
from typing import Any, TextIO


def describe_machine() -> dict[str, Any]:
    for name in ("torch", "triton"):
        try:
            importlib.import_module(name)
        except Exception as error:  # a broken installation raises all kinds
            absent = isinstance(error, ModuleNotFoundError) and error.name == name
            problem = "is not installed" if absent else f"cannot be imported ({type(error).__name__}: {error})"
            return {"unusable": f"{name} {problem}; install tritonlint with its `verify` extra"}
    torch = sys.modules["torch"]
    has_gpu = torch.version.hip is None and torch.cuda.is_available()
    return {"triton": sys.modules["triton"].__version__, "has_gpu": has_gpu}


def is_healthy() -> bool:
    """A fault on the GPU sticks to its context, and would fail every later script."""
    cuda = sys.modules["torch"].cuda
    try:
        if cuda.is_initialized():
            cuda.set_device(0)
            cuda.synchronize()
            cuda.empty_cache()
    except RuntimeError:
        return False
    return True


def run_script(path: str) -> dict[str, Any]:
    try:
        script = runpy.run_path(path)
        status, detail = script["judge"](script["check"])
    except Exception as error:
        status, detail = "not-run", f"the script cannot be loaded: {type(error).__name__}: {error}"
    return {"status": status, "detail": detail, "healthy": is_healthy()}


def main() -> None:
    del sys.path[0]  # this folder's modules must not hide a script's imports
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    # Nothing that a script reads or prints may get into the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    answer(answers, describe_machine())
    for request in requests:
        answer(answers, run_script(json.loads(request)))


def answer(answers: TextIO, message: dict[str, Any]) -> None:
    print(json.dumps(message), file=answers, flush=True)


if __name__ == "__main__":
    main()
