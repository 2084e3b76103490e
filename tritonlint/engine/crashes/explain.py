"""Turns the known messages of logs into crashes, each with its meaning, its suspects and what to do next."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tritonlint.engine.crashes.code import GeneratedCode, LintedFile, file_name
from tritonlint.engine.crashes.suspects import suspects_of
from tritonlint.readers.crash_logs.row import Lead, Row, Step
from tritonlint.readers.crash_logs.scanner import LoggedCrash
from tritonlint.readers.crash_logs.table import ROWS
from tritonlint.readers.sources.discover import default_cache
from tritonlint.results import Crash, Report, Skip, Suspect, counted
from tritonlint.skips import Skips

_MOST_SUSPECTS = 20
_NEEDS_CODE = (Lead.ASSERT, Lead.MEMORY, Lead.LAYOUT, Lead.COMPILATION, Lead.LAUNCH)
_WHAT_THE_CODE_TELLS = {
    Lead.ASSERT: "the operator, the input and the model's line",
    Lead.MEMORY: "the kernels that could be at fault",
    Lead.LAYOUT: "the operator and the model's line",
}
_INTERNAL_DETAILS = ("flex", "of_input")  # they only choose among the steps


class Log(NamedTuple):
    path: str
    crashes: Sequence[LoggedCrash]
    is_named: bool  # it was given as an argument, and not found in a folder


def explained(report: Report, logs: Sequence[Log], files: Sequence[LintedFile]) -> Report:
    """Add the crashes that the logs show to the report on the generated code."""
    crashes: dict[tuple[str, str, str], Crash] = {}
    skipped = list(report.skipped)
    for log in sorted(logs, key=lambda log: not log.is_named):
        skips = Skips()
        for logged in _that_matter(log.crashes, has_code=report.launches > 0):
            row, suspects = ROWS[logged.row], list[Suspect]()
            key = row.kind, row.headline, logged.details.get("condition", "")
            if key not in crashes:  # each rank may have a log of its own
                with skips.guard("the search for the crash's cause", logged.line):
                    suspects += islice(
                        _distinct(suspects_of(logged, row, report, GeneratedCode(files))), _MOST_SUSPECTS
                    )
                crashes[key] = _crash(log, logged, suspects, report)
        skipped += [Skip(log.path, skip.what, skip.is_our_fault) for skip in skips]
    return replace(report, crashes=list(crashes.values()), skipped=skipped)


def needs_own_cache(logged: Sequence[LoggedCrash]) -> bool:
    """Whether a log's crash may lie in any kernel, and comes from a script on this machine."""
    crashes = _that_matter(logged, has_code=False)
    is_local = any(
        crash.caller and os.path.isabs(crash.caller.path) and os.path.isfile(crash.caller.path) for crash in crashes
    )
    return is_local and any(ROWS[crash.row].lead in (Lead.ASSERT, Lead.MEMORY) for crash in crashes)


def _that_matter(crashes: Sequence[LoggedCrash], has_code: bool) -> list[LoggedCrash]:
    """Leave out what torch went on from, unless there is nothing else to say, and what follows from another fault."""
    chosen = [crash for crash in crashes if not crash.is_handled] or ([] if has_code else list(crashes))
    vague = sorted((crash for crash in chosen if ROWS[crash.row].is_vague), key=lambda crash: crash.row)
    # A failed assert has no traceback of its own. The error that follows it has.
    caller = next((crash.caller for crash in vague if crash.caller), None)
    specific = [replace(crash, caller=crash.caller or caller) for crash in chosen if not ROWS[crash.row].is_vague]
    return specific or vague[:1]


def _distinct(suspects: Iterator[Suspect]) -> Iterator[Suspect]:
    """Name a kernel or a call once for each thing that it is given, with the first reason."""
    seen: set[object] = set()
    for suspect in suspects:
        key = suspect.path, suspect.kernel, suspect.operator, suspect.inputs, suspect.limit
        if key not in seen:
            seen.add(key)
            yield suspect


def _crash(log: Log, logged: LoggedCrash, suspects: list[Suspect], report: Report) -> Crash:
    row, details = ROWS[logged.row], dict(logged.details)
    if logged.caller:
        details["caller"] = f"{logged.caller.path}:{logged.caller.line}"
    if logged.statement and not re.match(r"raise |(?:\w+ = )?async_compile", logged.statement):  # those say nothing new
        details["statement"] = logged.statement
    known = details | _learnt_from(suspects)
    shown = {name: f"{int(text):,}" if re.fullmatch(r"\d{1,30}", text) else text for name, text in details.items()}
    steps = [step.text.format_map(shown) for step in map(_as_step, row.steps) if _applies(step, known)]
    if not suspects:  # the code comes first where it most often has the answer
        position = 0 if row.lead in (Lead.ASSERT, Lead.MEMORY) else len(steps)
        steps[position:position] = _toward_the_code(log, logged, row, report)
    return Crash(
        kind=row.kind,
        path=log.path,
        line=logged.line,
        logged=logged.quote,
        headline=row.headline.format_map(shown),
        meaning=row.meaning,
        details={name: text for name, text in details.items() if name not in _INTERNAL_DETAILS},
        suspects=tuple(suspects),
        steps=tuple(steps),
        fails=log.is_named and not logged.is_handled,
    )


def _learnt_from(suspects: list[Suspect]) -> dict[str, str]:
    """Return the details that the code gives where the log may not."""
    learnt = {}
    for suspect in suspects[:1]:
        if "flex_" in (suspect.kernel or ""):
            learnt["flex"] = "yes"
        if suspect.computed_by or not suspect.inputs:
            learnt["computed"] = "yes"
        if suspect.inputs and not suspect.operator:
            learnt["of_input"] = "yes"
    return learnt


def _as_step(step: str | Step) -> Step:
    return Step(step) if isinstance(step, str) else step


def _applies(step: Step, details: Mapping[str, str]) -> bool:
    return (not step.needs or step.needs in details) and step.unless not in details


def _toward_the_code(log: Log, logged: LoggedCrash, row: Row, report: Report) -> Iterator[str]:
    """Say how to bring the generated code, or what it means that nothing in it is a suspect."""
    gain = _WHAT_THE_CODE_TELLS.get(row.lead, "the kernel and the model's line")
    command = "tritonlint " + ("LOG" if log.path == "-" else shlex.quote(log.path))
    named = logged.generated.path if logged.generated else ""
    is_here = any(file_name(file.path) == file_name(named) for file in report.files)
    cache = re.sub(r"[/\\]\w\w[/\\]\w+\.py$", "", named)
    if cache and not is_here and row.lead is not Lead.NONE:
        yield (
            f"The log names the cache {cache}, which is not on this machine or has been deleted. To see {gain}, pack "
            f"it where the program ran with `tar czf cache.tgz --exclude=triton -C {shlex.quote(cache)} .`, unpack "
            f"that into a folder here, and run `{command} FOLDER`."
        )
    elif not report.launches and row.lead in _NEEDS_CODE:
        cache = shlex.quote(default_cache()) if os.path.isdir(default_cache()) else "CACHE"
        yield (
            f"If the program uses `torch.compile`, add its cache to see {gain}: `{command} {cache}`. It is "
            "$TORCHINDUCTOR_CACHE_DIR, or else /tmp/torchinductor_$USER; from another machine, copy that folder here."
        )
    elif report.files and row.lead is Lead.ASSERT:
        yield "No wrapper that was read launches a kernel with such an assert. Check that this is the right cache."
    elif report.files and row.lead is Lead.OPERATOR:
        yield "No wrapper that was read calls such an operator, so look in the code that is not compiled."
    elif report.files and row.lead is Lead.MEMORY:
        yield _outside_the_kernels(report)


def _outside_the_kernels(report: Report) -> str:
    if report.skipped or report.kernels_without_launch:
        return "Some of the generated code was not checked, so it could be at fault. Add the whole cache."
    calls = sum(file.extern_calls for file in report.files)
    elsewhere = f"the {counted(calls, 'call')} of torch's operators, " if calls else ""
    return (
        f"Every access in the {counted(report.kernels, 'kernel')} read here is proved to stay in its tensor. That "
        f"leaves {elsewhere}any graphs whose cache was not given, code that is not compiled, and hand-written kernels, "
        "which `tritonlint run -- COMMAND` checks."
    )
