"""Writes a record for each new launch of one kernel, before it runs, since it may take the process down."""

from __future__ import annotations

import hashlib
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from triton.runtime.autotuner import Autotuner

from tritonlint.capture.inbox import deliver
from tritonlint.capture.launches import record
from tritonlint.capture.launches.calls import Binder, Call, innermost
from tritonlint.capture.launches.repeats import key_of, magnitudes
from tritonlint.capture.startup import Capture

FOLDER = "launches"
EVERY_LAUNCH_UP_TO = 256
MOST_LAUNCHES = 1024


@dataclass
class _History:
    keys: set[Hashable] = field(default_factory=set)
    magnitudes: set[Hashable] = field(default_factory=set)
    records: int = 0
    losses: set[str] = field(default_factory=set)


class Recorder:
    def __init__(self, function: Any) -> None:
        self._function, self._binder = function, Binder(function)
        self._histories = defaultdict[tuple[str, ...], _History](_History)

    def notice(self, capture: Capture, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...] | None:
        """Returns the grid, so that Triton need not work it out again; None if the arguments do not fit."""
        call = self._binder.call(args, kwargs)
        if call and self._record_if_new(capture, call, self._other_configs(args, kwargs)) and callable(kwargs["grid"]):
            call = self._binder.call(args, kwargs)  # a grid function may prepare the launch for its config
        return call and call.grid

    def notice_compiled(self, capture: Capture, source: Any, args: tuple[Any, ...], grid: Any) -> None:
        fixed = tuple(source.constants.get((at,), given) for at, given in enumerate(args))
        if call := self._binder.call(fixed, {"grid": grid}):
            self._record_if_new(capture, call._replace(declared=source.signature), iter(()))

    def _record_if_new(self, capture: Capture, call: Call, others: Iterator[Call]) -> bool:
        """Whether the other configs were looked at."""
        history = self._histories[capture.folders]
        try:
            key = key_of(call, self._binder.constexprs)
            if key in history.keys or not self._has_room(capture, history, key):
                return False
            history.keys.add(key)
            history.records += 1
            launch = record.Description(self._binder, is_mocked=bool(capture.gpu))
            launch.add(call)
            try:
                for other in others:
                    history.keys.add(key_of(other, self._binder.constexprs))
                    launch.add(other)
            except Exception as error:
                self._lose(capture, history, f"under its other configs, {_gist(error)}")
            self._deliver(capture, launch.finish())
        except Exception as error:  # the program must run on
            self._lose(capture, history, f"a launch could not be recorded: {_gist(error)}")
        return True

    def _has_room(self, capture: Capture, history: _History, key: Hashable) -> bool:
        """A step counter or a growing sequence makes every launch a new one."""
        like = magnitudes(key)
        if history.records >= MOST_LAUNCHES:
            self._lose(capture, history, f"launches after the first {MOST_LAUNCHES:,} were not recorded")
            return False
        if history.records >= EVERY_LAUNCH_UP_TO and like in history.magnitudes:
            what = f"after {EVERY_LAUNCH_UP_TO} launches, only those with numbers of a new magnitude were recorded"
            self._lose(capture, history, what)
            return False
        history.magnitudes.add(like)
        return True

    def _other_configs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Call]:
        """The autotuner is found on the stack, which costs a repeat nothing and also finds any subclass."""
        frame: FrameType | None = sys._getframe()
        while frame:
            tuner = frame.f_locals.get("self") if frame.f_code.co_name == "run" else None
            if isinstance(tuner, Autotuner) and innermost(tuner) is self._function:
                tuned = {name for config in tuner.configs for name in config.all_kwargs()}
                given = {name: value for name, value in kwargs.items() if name not in tuned}
                yield from filter(None, self._binder.every_call(tuner, args, given))
                return
            frame = frame.f_back

    def _lose(self, capture: Capture, history: _History, what: str) -> None:
        if what not in history.losses:
            history.losses.add(what)
            self._deliver(capture, record.loss(f"{self._function.__name__}: {what}"))

    def _deliver(self, capture: Capture, text: str) -> None:
        content = text.encode()
        name = f"{self._function.__name__[:100]}-{hashlib.sha256(content).hexdigest()[:16]}.launch.json"
        for folder in capture.folders:
            deliver(folder, Path(FOLDER, name), content)


def _gist(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:200]}"
