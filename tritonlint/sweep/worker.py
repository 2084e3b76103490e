"""A worker process. It imports torch once, and compiles one program after another, each into an empty cache."""

from __future__ import annotations

import ast
import gc
import linecache
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from tritonlint.capture import mirror, settings, startup
from tritonlint.results import InputError
from tritonlint.sweep.programs import SweepProgram

_refusal: str | None = None


class Ending(NamedTuple):
    graphs: tuple[str, ...] = ()
    failure: str | None = None
    traceback: str | None = None


def prepare(gpu: str, config: Mapping[str, str], scratch: str) -> None:
    """A pool cannot report what its initializer raises, so the first task does."""
    global _refusal
    with open(os.devnull, "w") as nowhere:  # the terminal is the report's
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    # The scratch folder is removed by the parent, since a worker may be killed. No cache here is read twice.
    os.environ.update(TMPDIR=scratch, TORCHINDUCTOR_CACHE_DIR=scratch, TORCHINDUCTOR_AUTOGRAD_CACHE="0")
    try:
        startup.start(settings.Capture(gpu=gpu))
        import torch._inductor.compile_fx

        for key, value in config.items():
            setattr(torch._inductor.config, key, ast.literal_eval(value))
    except SystemExit as error:
        _refusal = str(error).removeprefix("tritonlint: ")
    except Exception as error:
        _refusal = f"torch cannot be set up: {_one_line(error)}"
    gc.freeze()


def compile_program(program: SweepProgram, folder: str) -> Ending:
    if _refusal:
        raise InputError(_refusal)
    import torch
    from torch._inductor import utils

    graphs: list[Path] = []
    mirror.listeners[:] = [graphs.append]
    startup.start(settings.current()._replace(folders=(folder,)))
    torch._dynamo.reset()
    torch.manual_seed(0)
    failure = details = None
    try:
        with (getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache)():
            _run(program)
    except (Exception, SystemExit) as error:
        if not isinstance(error, SystemExit) or error.code:
            failure, details = f"failed: {_one_line(error)}", traceback.format_exc()
    if not failure and not any(entry.is_dir() for entry in Path(folder).iterdir()):
        failure = "compiled nothing with Inductor"
    return Ending(tuple(dict.fromkeys(map(str, graphs))), failure, details)


def _run(program: SweepProgram) -> None:
    path = program.file or f"{program.name}.py"
    linecache.cache[path] = (len(program.source), None, program.source.splitlines(keepends=True), path)
    module = ModuleType("program" if program.function else "__main__")
    module.__file__ = path
    if program.file:
        sys.argv = [path]
        sys.path.insert(0, os.path.dirname(path))
    hidden = sys.modules.get(module.__name__, module)
    sys.modules[module.__name__] = module  # Dynamo finds a function's globals by its module's name
    try:
        exec(compile(program.source, path, "exec", dont_inherit=True), vars(module))
        if program.function:
            getattr(module, program.function)()
    finally:
        sys.modules[module.__name__] = hidden


def _one_line(error: BaseException) -> str:
    """Torch puts the cause on the line after a heading."""
    heading = " ".join(line.strip() for line in str(error).strip().splitlines()[:2])
    return f"{type(error).__name__}: {heading}"[:300]
