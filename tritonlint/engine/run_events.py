"""Reads what a capture noted of a run (`capture/events.py`), and adds it up to its coverage and its verdicts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import msgspec

from tritonlint.capture.events import FILE
from tritonlint.coverage import CompiledFunction, Coverage, GraphBreak, Line, UnknownRead
from tritonlint.engine.stopped_launches import StoppedLaunch, findings_of
from tritonlint.results import Report, Skip, counted
from tritonlint.value_verdicts import GraphVerdict, Samples, WrongResult


class _Function(msgspec.Struct, frozen=True):
    name: str
    path: str
    line: int


class _Event(msgspec.Struct):
    """The fields of all kinds of event. Each kind sets a few."""

    event: str
    function: _Function | None = None
    id: str = ""  # of a graph
    backend: str = ""
    needs_backward: bool = False
    at: Line | None = None
    reason: str = ""
    kind: str = ""  # of an unknown read
    part: Literal["results", "gradients", "function"] = "results"  # of a call that was compared with eager mode
    verdict: Literal["same", "differs", "unknown"] = "unknown"
    elements: int = 0
    wrong: tuple[WrongResult, ...] = ()
    wrappers: tuple[str, ...] = ()
    stopped: StoppedLaunch | None = None


def with_coverage(report: Report, paths: Sequence[str]) -> Report:
    """Add the statement of coverage and the launches that the mock stopped, if a path is the folder of a run."""
    files = [file for path in paths if os.path.isfile(file := os.path.join(path, FILE))]
    if not files:
        return report
    events, skipped = _read(files)
    stopped = findings_of((event.stopped for event in events if event.stopped), report.findings)
    report = replace(report, findings=[*report.findings, *stopped])
    return replace(report, coverage=_coverage(events), skipped=[*report.skipped, *skipped])


class EagerVerdict(NamedTuple):
    verdict: GraphVerdict
    wrappers: tuple[str, ...] = ()  # the keys of a wrong graph's, which are their files' stems


def eager_verdicts(folder: str) -> list[EagerVerdict]:
    """Return a verdict for each function that a run compared with eager mode, or one for each of its faults."""
    path = os.path.join(folder, FILE)
    by_function: dict[_Function, list[_Event]] = {}
    for event in _read([path] if os.path.isfile(path) else [])[0]:
        # The graphs of a function that cannot be run twice are compared all the same, and the statement says so.
        if event.event == "compared" and event.function and (event.part, event.verdict) != ("function", "unknown"):
            by_function.setdefault(event.function, []).append(event)
    return [verdict for function, events in by_function.items() for verdict in _verdicts_on(function, events)]


def _verdicts_on(function: _Function, events: list[_Event]) -> list[EagerVerdict]:
    base = GraphVerdict("same", against="eager", path=function.path)
    faults: dict[object, EagerVerdict] = {}
    for event in events:
        for wrong in event.wrong:
            found = EagerVerdict(replace(base, verdict="differs", wrong=wrong), event.wrappers)
            faults.setdefault((wrong.user_source, wrong.stage), found)
    if faults:
        return list(faults.values())
    passes = [event for event in events if event.part != "function"]
    if unknown := [event for event in passes if event.verdict == "unknown"]:
        share = f" in {len(unknown):,} of {len(passes):,} passes" if len(unknown) < len(passes) else ""
        reason = f"{function.name} against eager mode{share}: {unknown[0].reason}"
        return [EagerVerdict(replace(base, verdict="unknown", reason=reason))]
    calls = sum(event.part == "results" for event in passes)
    samples = Samples(calls, sum(event.elements for event in passes), True, [], ["the program's own"])
    return [EagerVerdict(replace(base, samples=samples))]


def _read(files: Iterable[str]) -> tuple[list[_Event], list[Skip]]:
    decoder = msgspec.json.Decoder(_Event)
    events, skipped = [], []
    for path in files:
        damaged = 0
        try:
            with open(path, "rb") as file:
                for line in file:
                    try:
                        events.append(decoder.decode(line))
                    except (msgspec.DecodeError, UnicodeDecodeError):
                        damaged += 1
        except OSError as error:
            skipped.append(Skip(path, f"cannot be read: {error.strerror}"))
        if damaged:
            skipped.append(Skip(path, f"{counted(damaged, 'damaged event')} cannot be read"))
    return events, skipped


def _coverage(events: list[_Event]) -> Coverage:
    functions: dict[_Function, CompiledFunction] = {}
    reads: dict[tuple[Line, str], UnknownRead] = {}
    with_backward = {event.id for event in events if event.event == "backward"}
    for event in events:
        if event.event == "unknown-read" and event.at:
            read = reads.setdefault((event.at, event.kind), UnknownRead(event.at, event.kind, event.reason, 0))
            read.count += 1
        elif named := event.function:
            function = functions.setdefault(named, CompiledFunction(named.name, named.path, named.line))
            _add(function, event, event.id in with_backward)
    return Coverage(list(functions.values()), list(reads.values()))


def _add(function: CompiledFunction, event: _Event, has_backward: bool) -> None:
    function.traced |= event.event != "decorated"
    if event.event == "graph":
        function.graphs += 1
        function.backends = list(dict.fromkeys([*function.backends, event.backend]))
        function.backward_needed += has_backward or (event.needs_backward and event.backend == "inductor")
        function.backward_compiled += has_backward
    elif event.event == "graph-break" and event.at:
        function.graph_breaks = list(dict.fromkeys([*function.graph_breaks, GraphBreak(event.at, event.reason)]))
    elif event.event == "fell-back":
        function.fell_back = list(dict.fromkeys([*function.fell_back, event.reason]))
    elif event.event == "failed":
        function.failed = list(dict.fromkeys([*function.failed, event.reason]))
    elif event.event == "compared":
        counts = function.against_eager.setdefault(event.part, {"same": 0, "differs": 0, "unknown": 0})
        counts[event.verdict] += 1
        if (event.part, event.verdict) == ("function", "unknown"):
            function.function_not_run = list(dict.fromkeys([*function.function_not_run, event.reason]))
