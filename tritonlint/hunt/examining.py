"""Compiles a generated program in a sweep's worker, and says how it fails."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.engine.run_events import eager_verdicts
from tritonlint.hunt.causes import RAISES, UNKNOWN, Failure
from tritonlint.sweep import worker
from tritonlint.sweep.generate.program import Composed
from tritonlint.sweep.programs import SweepProgram
from tritonlint.value_verdicts import RULE

_NAME = "program"
_FRAME_OF_TORCH = re.compile(r'File ".*/torch/(.+)", line \d+, in (\w+)')


def examine(program: Composed) -> Failure | None:
    """Return the failure of a program that raises, differs from eager mode, or has an error by other rules.

    One that cannot be compared with eager mode gets a failure of the kind UNKNOWN.
    """
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, _NAME)
        folder.mkdir()
        ending = worker.compile_program(SweepProgram(_NAME, program.text()), Path(root))
        if ending.traceback:
            # CUDA lacks a few operators that the CPU has, and then eager mode raises too.
            in_eager_mode = program.text().replace("torch.compile(", "(lambda f, **_: f)(")
            eager = worker.compile_program(SweepProgram(_NAME, in_eager_mode), Path(root))
            if eager.traceback:
                return Failure(UNKNOWN, "", f"in eager mode it {eager.failure}")
            return _raised(ending.failure or "", ending.traceback)
        verdicts = [found.verdict for found in eager_verdicts(str(folder))]
        for verdict in verdicts:
            if wrong := verdict.wrong:
                line = (wrong.user_source or "").partition(": ")[2]
                place = f"{wrong.output}{wrong.element or ''}"
                message = f"{place} is {wrong.actual}, but eager mode gives {wrong.expected}"
                return Failure(RULE, f"{wrong.stage} {wrong.kind}", message, line)
        findings = lint([str(folder)], Options(explains_crashes=False)).findings
    if error := next((finding for finding in findings if finding.severity == "error"), None):
        return Failure(error.rule, "", error.message, (error.user_source or "").partition(": ")[2])
    return next((Failure(UNKNOWN, "", verdict.reason) for verdict in verdicts if verdict.verdict == "unknown"), None)


def _raised(failure: str, traceback: str) -> Failure:
    message = failure.removeprefix("failed: ")
    innermost = _FRAME_OF_TORCH.findall(traceback)[-1:]
    return Failure(RAISES, " ".join([message.partition(":")[0], *(":".join(frame) for frame in innermost)]), message)
