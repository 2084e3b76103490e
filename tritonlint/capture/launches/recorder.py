"""Writes a record for each new launch of one kernel. It does so before the launch, which may take the process down."""

from __future__ import annotations

import hashlib
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from triton.runtime.autotuner import Autotuner

from tritonlint.capture.inbox import deliver
from tritonlint.capture.launches import record
from tritonlint.capture.launches.calls import Binder, KernelCall, innermost
from tritonlint.capture.launches.repeats import key_of, magnitudes
from tritonlint.capture.settings import Capture

FOLDER = "launches"
EVERY_LAUNCH_UP_TO = 256
MOST_LAUNCHES = 1024


@dataclass
class _History:
    """What has been recorded of one kernel, for one set of folders."""

    keys: set[Hashable] = field(default_factory=set)
    magnitudes: set[Hashable] = field(default_factory=set)
    records: int = 0
    skips: set[str] = field(default_factory=set)


class Recorder:
    """The recorder of one kernel. A launch that it cannot describe becomes a skip, and the user's program runs on."""

    def __init__(self, function: Any) -> None:
        self._function, self._binder = function, Binder(function)
        self._histories = defaultdict[tuple[str, ...], _History](_History)

    def notice(self, capture: Capture, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Record a launch unless it is a repeat.

        Return its grid, so that Triton need not work it out again, or None if Triton is going to refuse the launch.
        """
        binder = self._binder
        values = binder.values(args, kwargs)
        try:
            grid = binder.grid(values, kwargs["grid"])
        except Exception:  # Triton will meet it too, unless it refuses the arguments first
            return None
        if not self._is_new(capture, grid, values):
            return grid
        if not binder.fits(args, kwargs):
            return None
        self._record(capture, binder.call(args, {**kwargs, "grid": grid}), self._other_configs(args, kwargs))
        return binder.grid(values, kwargs["grid"])  # a grid function may prepare the launch for its config

    def notice_compiled(self, capture: Capture, source: Any, args: tuple[Any, ...], grid: Any) -> None:
        """Record a launch of a compiled kernel, whose constants and types were fixed when it was compiled."""
        values = [source.constants.get((at,), given) for at, given in enumerate(args)]
        if self._is_new(capture, grid, values):
            self._record(capture, KernelCall(values, {}, grid, source.signature), iter(()))

    def _is_new(self, capture: Capture, grid: Any, values: list[Any]) -> bool:
        history = self._histories[capture.folders]
        try:
            key = key_of(grid, values, self._binder.are_constexpr)
            return key not in history.keys and self._has_room(capture, history, key)
        except Exception as error:  # the program must run on
            self._skip(capture, f"a launch could not be recorded: {_summary(error)}")
            return False

    def _record(self, capture: Capture, call: KernelCall, others: Iterator[KernelCall]) -> None:
        history = self._histories[capture.folders]
        history.records += 1
        with self._guard(capture, "a launch"):
            launch = record.Description(self._binder, is_mocked=bool(capture.gpu))

            def add(config: KernelCall) -> None:
                # The autotuner will launch this config too, which is then a repeat.
                history.keys.add(key_of(config.grid, config.values, self._binder.are_constexpr))
                launch.add(config)

            add(call)
            with self._guard(capture, "the other configs of a launch"):
                for other in others:
                    add(other)
            self._deliver(capture, launch.finish())

    @contextmanager
    def _guard(self, capture: Capture, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._skip(capture, f"{what} could not be recorded: {_summary(error)}")

    def _has_room(self, capture: Capture, history: _History, key: Hashable) -> bool:
        """Return whether to record one more launch. A step counter or a growing sequence makes every launch new."""
        bit_lengths = magnitudes(key)
        if history.records >= MOST_LAUNCHES:
            self._skip(capture, f"launches after the first {MOST_LAUNCHES:,} were not recorded")
            return False
        if history.records >= EVERY_LAUNCH_UP_TO and bit_lengths in history.magnitudes:
            what = f"after {EVERY_LAUNCH_UP_TO} launches, only those with numbers of a new magnitude were recorded"
            self._skip(capture, what)
            return False
        history.magnitudes.add(bit_lengths)
        return True

    def _other_configs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[KernelCall]:
        """Yield the calls under each config of the autotuner that is making this launch, if there is one.

        The autotuner is found on the stack, which costs a repeated launch nothing and also finds any subclass.
        """
        frame: FrameType | None = sys._getframe()
        while frame:
            tuner = frame.f_locals.get("self") if frame.f_code.co_name == "run" else None
            if isinstance(tuner, Autotuner) and innermost(tuner) is self._function:
                tuned = {name for config in tuner.configs for name in config.all_kwargs()}
                given = {name: value for name, value in kwargs.items() if name not in tuned}
                yield from self._binder.every_call(tuner, args, given)
                return
            frame = frame.f_back

    def _skip(self, capture: Capture, what: str) -> None:
        """Record, once, that something was not recorded."""
        history = self._histories[capture.folders]
        if what not in history.skips:
            history.skips.add(what)
            self._deliver(capture, record.describe_skip(f"{self._function.__name__}: {what}"))

    def _deliver(self, capture: Capture, text: str) -> None:
        content = text.encode()
        name = f"{self._function.__name__[:100]}-{hashlib.sha256(content).hexdigest()[:16]}.launch.json"
        for folder in capture.folders:
            deliver(folder, Path(FOLDER, name), content)


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:200]}"
