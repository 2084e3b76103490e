"""One launch, with all of its configs, as JSON."""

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
from tritonlint.capture.launches.sources import Sources
from tritonlint.capture.launches.tensors import Storages
from tritonlint.capture.launches.values import Values

VERSION = 1
# Their frames stand between a kernel and the line that launches it.
_LAUNCHERS = frozenset({"tritonlint", "triton", "torch", "helion", "functools", "contextlib"})
_RUNNERS = frozenset({"_pytest", "pluggy", "unittest", "runpy", "threading", "multiprocessing", "concurrent", "pebble"})


class Description:
    def __init__(self, binder: Binder, *, is_mocked: bool) -> None:
        self._function = binder.function
        self._sources, self._storages = Sources(binder.function), Storages(is_mocked)
        self._values = Values(self._sources, self._storages)
        self._configs: list[dict[str, Any]] = []

    def add(self, call: KernelCall) -> None:
        arguments = {
            each.name: self._values.argument(each, value, call.declared.get(each.name))
            for each, value in zip(self._function.params, call.values, strict=True)
        }
        options = {name: value for name, value in sorted(call.options.items()) if isinstance(value, int | str)}
        config = {"grid": list(map(operator.index, call.grid)), "options": options, "arguments": arguments}
        if config not in self._configs:
            self._configs.append(config)

    def finish(self) -> str:
        first, *others = self._configs
        for config in others:
            given = config["arguments"].items()
            config["arguments"] = {name: value for name, value in given if value != first["arguments"][name]}
        debug = first["options"].get("debug", self._function.debug) or os.environ.get("TRITON_DEBUG") == "1"
        return _dumped(
            triton=triton.__version__,
            **self._storages.target(),
            debug=bool(debug),
            **_callers(self._function.__module__ or ""),
            configs=self._configs,
            storages=self._storages.described,
            functions=self._sources.described,
        )


def describe(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """The record of a launch that is not made."""
    if (function := innermost(kernel)) is None:
        raise TypeError(f"a {type(kernel).__name__} is not a @triton.jit function")
    binder = Binder(function)
    launch = Description(binder, is_mocked=bool(settings.current().gpu))
    for call in binder.every_call(kernel, args, kwargs):
        launch.add(call)
    return launch.finish()


def loss(what: str) -> str:
    """A record that only says what is missing."""
    return _dumped(lost=what)


def _dumped(**fields: object) -> str:
    return json.dumps({"tritonlint_launch": VERSION, **fields}, separators=(",", ":"), allow_nan=False) + "\n"


def _callers(kernel_module: str) -> dict[str, object]:
    """The launching line, and the first line outside its package, which is the library's user."""
    frames = [(package, frame) for package, frame in _stack() if package not in _LAUNCHERS]
    if not frames:
        return {}
    inside = {frames[0][0], kernel_module.partition(".")[0]}
    outside = next(((package, frame) for package, frame in frames if package not in inside), None)
    user = {"user": _line(outside[1])} if outside and outside[0] not in _RUNNERS else {}
    return {"caller": _line(frames[0][1]), **user}


def _stack() -> Iterator[tuple[str, FrameType]]:
    frame: FrameType | None = sys._getframe()
    while frame:
        code, name = frame.f_code, str(frame.f_globals.get("__name__", ""))
        # A library's own autotuner is no caller; code that is generated at run time has a name under torch's.
        if not (code.co_name == "run" and isinstance(frame.f_locals.get("self"), triton.KernelInterface)):
            yield name if name.startswith("torch._inductor.runtime.compile_tasks.") else name.partition(".")[0], frame
        frame = frame.f_back


def _line(frame: FrameType) -> dict[str, object]:
    path, line = frame.f_code.co_filename, frame.f_lineno
    return {"path": os.path.abspath(path), "line": line, "source": linecache.getline(path, line).rstrip()}
