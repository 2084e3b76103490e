"""Describes one launch, with all of its configs, as JSON."""

from __future__ import annotations

import json
import linecache
import operator
import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

import triton

from tritonlint.capture import settings
from tritonlint.capture.launches.calls import Binder, KernelCall, innermost
from tritonlint.capture.launches.compiling import FrontEnd
from tritonlint.capture.launches.sources import Sources
from tritonlint.capture.launches.tensors import Storages
from tritonlint.capture.launches.values import Values
from tritonlint.capture.no_gpu import unknown

VERSION = 1
# Their frames stand between a kernel and the line that launches it.
_LAUNCHERS = frozenset({"tritonlint", "triton", "torch", "helion", "functools", "contextlib"})
# A line in one of these only runs the program, and tells its author nothing.
_RUNNERS = frozenset({"_pytest", "pluggy", "unittest", "runpy", "threading", "multiprocessing", "concurrent", "pebble"})


class Description:
    """The record of one launch, which is built up one config at a time."""

    def __init__(self, binder: Binder, front_end: FrontEnd, *, is_mocked: bool, reads_values: bool = True) -> None:
        self._function, self._front_end = binder.function, front_end
        self._sources = Sources(binder.function)
        self._storages = Storages(is_mocked=is_mocked, reads_values=reads_values)
        self._values = Values(self._sources, self._storages)
        self._configs: list[dict[str, Any]] = []
        self._tuner: dict[str, object] = {}
        self._makes_pointers = False

    def add(self, call: KernelCall) -> None:
        arguments = {
            parameter.name: self._values.argument(parameter, value, call.compiled)
            for parameter, value in zip(self._function.params, call.values, strict=True)
        }
        options = {name: value for name, value in sorted(call.options.items()) if isinstance(value, int | str)}
        grid = list(map(operator.index, call.grid))
        config: dict[str, Any] = {"grid": grid, "options": options, "arguments": arguments}
        answer = self._front_end.answer(call)
        self._makes_pointers |= answer.makes_pointers
        if answer.is_accepted:
            config["accepted"] = True
        if answer.refusal:
            error, message, source, line = answer.refusal
            place = {} if (number := self._sources.number_of(source)) is None else {"function": number, "line": line}
            config["refused"] = {"error": error, "message": message, **place}
        if call.tuner:
            self._tuner = {"tuner": call.tuner._asdict()}
        if config not in self._configs:
            self._configs.append(config)

    def finish(self) -> str:
        """Return the JSON. Each config after the first lists only the arguments in which it differs from the first."""
        if self._front_end.has_gpu or self._storages.is_any_on_a_gpu:
            self._storages.mark_pageable()
        if self._makes_pointers:
            self._storages.follow_addresses()
        first, *others = self._configs
        for config in others:
            given = config["arguments"].items()
            config["arguments"] = {name: value for name, value in given if value != first["arguments"][name]}
        debug = first["options"].get("debug", self._function.debug) or os.environ.get("TRITON_DEBUG") == "1"
        return _to_json(
            triton=triton.__version__,
            **self._storages.target(),
            debug=bool(debug),
            **_callers(self._function.__module__ or ""),
            **self._tuner,
            **_unknown_read(),
            configs=self._configs,
            storages=self._storages.described,
            functions=self._sources.described,
        )


def describe(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Return the record of a launch without making the launch."""
    if (function := innermost(kernel)) is None:
        raise TypeError(f"a {type(kernel).__name__} is not a @triton.jit function")
    binder = Binder(function)
    launch = Description(binder, FrontEnd(binder.function, has_gpu=False), is_mocked=bool(settings.current().gpu))
    for call in binder.every_call(kernel, args, kwargs):
        launch.add(call)
    return launch.finish()


def describe_skip(what: str) -> str:
    """Return a record that only says what was not recorded, so that the report can name it as skipped."""
    return _to_json(lost=what)


def _to_json(**fields: object) -> str:
    return json.dumps({"tritonlint_launch": VERSION, **fields}, separators=(",", ":"), allow_nan=False) + "\n"


def _unknown_read() -> dict[str, object]:
    """Return the line at which the host took an unknown number from the mock GPU, if the launch may be made of one."""
    read = unknown.may_have_spread()
    return {"after_unknown_read": {"path": read.path, "line": read.line, "source": read.source}} if read else {}


def _callers(kernel_module: str) -> dict[str, object]:
    """Return the line that launches the kernel, and the first line outside its package: that of the library's user."""
    frames = [(package, frame) for package, frame in _stack() if package not in _LAUNCHERS]
    if not frames:
        return {}
    launching_package, launching_frame = frames[0]
    library = {launching_package, kernel_module.partition(".")[0]}
    callers: dict[str, object] = {"caller": _line(launching_frame)}
    for package, frame in frames:
        if package not in library:
            if package not in _RUNNERS:
                callers["user"] = _line(frame)
            break
    return callers


def _stack() -> Iterator[tuple[str, FrameType]]:
    """Yield each frame, from the innermost, with the top-level package that its code belongs to."""
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__", ""))
        # A library's own autotuner is no caller.
        if not (frame.f_code.co_name == "run" and isinstance(frame.f_locals.get("self"), triton.KernelInterface)):
            # Code that Inductor generates has a name under torch's, but it is no part of torch.
            is_generated = module.startswith("torch._inductor.runtime.compile_tasks.")
            yield module if is_generated else module.partition(".")[0], frame
        frame = frame.f_back


def _line(frame: FrameType) -> dict[str, object]:
    path, line = frame.f_code.co_filename, frame.f_lineno
    return {"path": os.path.abspath(path), "line": line, "source": linecache.getline(path, line).rstrip()}
