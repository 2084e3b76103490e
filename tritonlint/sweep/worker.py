"""A worker process. It imports torch once, and compiles one program after another, each into an empty cache."""

from __future__ import annotations

import ast
import gc
import itertools
import json
import linecache
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from tritonlint.capture import events, mirror, settings, startup
from tritonlint.capture.no_gpu import budget
from tritonlint.results import InputError
from tritonlint.sweep import inductor_source, probes
from tritonlint.sweep.programs import SweepProgram


class Ending(NamedTuple):
    """How compiling a program ended. The fields are those of its record."""

    graphs: tuple[str, ...] = ()
    failure: str | None = None
    traceback: str | None = None
    lines_run: bytes | None = None


def prepare(gpu: str, config: Mapping[str, str], values: bool) -> None:
    """Start the mock GPU, import torch and set Inductor's options. Raises InputError.

    With `values`, each compiled call is compared with eager mode.
    """
    os.environ.setdefault(budget.VARIABLE, "2")  # a mix-order reduction needs over 5 * 2**20 elements
    probes.install()
    try:
        startup.start(settings.Capture(gpu=gpu, coverage=values, values=values))
        import torch._inductor.compile_fx

        for key, value in config.items():
            setattr(torch._inductor.config, key, ast.literal_eval(value))
    except SystemExit as error:
        raise InputError(str(error).removeprefix("tritonlint: ")) from None
    except Exception as error:
        raise InputError(f"torch cannot be set up: {_one_line(error)}") from None
    gc.freeze()


def compile_program(program: SweepProgram, root: Path) -> Ending:
    """Run one program, and capture what it compiles in its folder under `root`."""
    import torch
    from torch._functorch import aot_autograd
    from torch._inductor import utils

    folder = str(root / program.name)
    graphs: list[Path] = []
    mirror.listeners[:] = [graphs.append]
    startup.start(settings.current()._replace(folders=(folder,)))
    torch._dynamo.reset()
    torch.manual_seed(0)
    torch._functorch.config.enable_autograd_cache = program.compiles_again
    aot_autograd.AOT_COUNTER = itertools.count()  # or a wrapper would tell how many programs came before it
    failure = details = None
    try:
        fresh_cache = getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache  # its name in older releases
        with fresh_cache(), budget.separate(), _helpers_for(program):
            _run(program)
    except (Exception, SystemExit) as error:
        if not isinstance(error, SystemExit) or error.code:  # a script may end with sys.exit(0)
            failure, details = f"failed: {_one_line(error)}", traceback.format_exc()
    if not failure and not any(entry.is_dir() for entry in Path(folder).iterdir()):
        failure = "compiled nothing with Inductor"
    lines_run = probes.take_lines_run()
    if program.runs_helpers and not _was_compared(folder):  # the mock may have given up within a helper
        lines_run.pop(inductor_source.HELPERS_FILE, None)
    return Ending(tuple(dict.fromkeys(map(str, graphs))), failure, details, inductor_source.packed(lines_run))


def _helpers_for(program: SweepProgram) -> AbstractContextManager[None]:
    if not program.runs_helpers:
        return nullcontext()
    from tritonlint.sweep import installed_helpers

    return installed_helpers.in_use()


def _was_compared(folder: str) -> bool:
    """Whether a program's results were compared with eager mode's, with an answer for all of them."""
    file = Path(folder, events.FILE)
    noted = map(json.loads, file.read_bytes().splitlines()) if file.exists() else ()
    verdicts = {event["verdict"] for event in noted if event.get("part") == "results"}
    return bool(verdicts) and "unknown" not in verdicts


def _run(program: SweepProgram) -> None:
    path = program.file or f"{program.name}.py"
    # A shipped program has no file, from which Triton and torch's stack traces could read its source.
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
    """Summarise an error by its first two lines, since torch puts the cause on the line after a heading."""
    heading = " ".join(line.strip() for line in str(error).strip().splitlines()[:2])
    return f"{type(error).__name__}: {heading}"[:300]
