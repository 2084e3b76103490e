"""Writes a record for each new launch of one kernel. It does so before the launch, which may take the process down."""

from __future__ import annotations

import hashlib
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from types import FrameType
from typing import Any

from triton.runtime.autotuner import Autotuner

from tritonlint.capture.inbox import deliver
from tritonlint.capture.launches import contents, record
from tritonlint.capture.launches.calls import Binder, KernelCall, innermost
from tritonlint.capture.launches.compiling import FrontEnd
from tritonlint.capture.launches.evaluating import Evaluation
from tritonlint.capture.launches.repeats import digest_of, key_of, magnitudes
from tritonlint.capture.settings import Capture

FOLDER = "launches"
EVERY_LAUNCH_UP_TO = 256
MOST_LAUNCHES = 1024
MOST_SETS_OF_VALUES = 16  # of one launch
MOST_WAITS = 64  # for a real GPU, to read the values at the repeats of one launch


@dataclass
class _Watch:
    """The index values that one launch has been made with."""

    digests: set[bytes]
    waits: int = 0


@dataclass
class _History:
    """What has been recorded of one kernel, for one set of folders."""

    keys: set[Hashable] = field(default_factory=set)
    watches: dict[Hashable, _Watch] = field(default_factory=dict)  # by key, while its repeats' values are read
    magnitudes: set[Hashable] = field(default_factory=set)
    records: int = 0
    skips: set[str] = field(default_factory=set)


class _Novelty(Enum):
    """What tells a launch from those that have been recorded."""

    NONE = auto()
    ARGUMENTS = auto()
    VALUES = auto()  # only the integers in its tensors
    UNREAD_VALUES = auto()  # perhaps those, and they are no longer read: one record without them stands for all


class Recorder:
    """The recorder of one kernel. A launch that it cannot describe becomes a skip, and the user's program runs on."""

    def __init__(self, function: Any) -> None:
        self._function, self._binder = function, Binder(function)
        self._front_end = FrontEnd(self._binder.function, has_gpu=self._binder.function is function)
        self.evaluation = Evaluation(self._binder, self._front_end)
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
        if (novelty := self._novelty(capture, grid, values)) is _Novelty.NONE:
            return grid
        if not binder.fits(args, kwargs):
            return None
        self._record(capture, novelty, binder.call(args, {**kwargs, "grid": grid}), self._other_configs(args, kwargs))
        return binder.grid(values, kwargs["grid"])  # a grid function may prepare the launch for its config

    def notice_compiled(self, capture: Capture, source: Any, args: tuple[Any, ...], grid: Any) -> None:
        """Record a launch of a compiled kernel, whose constants, types and hints were fixed when it was compiled."""
        values = list(args)
        if (novelty := self._novelty(capture, grid, values, source)) is not _Novelty.NONE:
            self._record(capture, novelty, KernelCall(values, {}, grid, source), iter(()))

    def notice_unseen(self, capture: Capture, how: str) -> None:
        """Record that the kernel may be launched in a way that cannot be followed."""
        self._skip(capture, f"launches through {how} are not recorded")

    def _novelty(self, capture: Capture, grid: Any, values: list[Any], source: Any = None) -> _Novelty:
        history = self._histories[capture.folders]
        try:
            key = key_of(grid, values, self._binder.are_constexpr, source)
            if key in history.keys:
                return self._novelty_of_values(capture, key, values) if key in history.watches else _Novelty.NONE
            if not self._has_room(capture, history, key):
                return _Novelty.NONE
            history.keys.add(key)
            history.records += 1
            if any(True for _ in contents.index_tensors(values)):
                history.watches[key] = _Watch({digest_of(values, is_mocked=bool(capture.gpu))})
            return _Novelty.ARGUMENTS
        except Exception as error:  # the program must run on
            self._skip(capture, f"a launch could not be recorded: {_summary(error)}")
            return _Novelty.NONE

    def _novelty_of_values(self, capture: Capture, key: Hashable, values: list[Any]) -> _Novelty:
        """Look at the index values of a launch that repeats an earlier one in all else."""
        watches = self._histories[capture.folders].watches
        watch = watches[key]
        if any(self._tuners_in("_bench")):  # it is being timed, on the arguments that were just recorded
            return _Novelty.NONE
        if not capture.gpu and any(tensor.is_cuda for tensor in contents.index_tensors(values)):
            watch.waits += 1
        digest = digest_of(values, is_mocked=bool(capture.gpu))
        is_new = digest not in watch.digests
        if watch.waits > MOST_WAITS or (is_new and len(watch.digests) >= MOST_SETS_OF_VALUES):
            del watches[key]
            return _Novelty.UNREAD_VALUES
        watch.digests.add(digest)
        return _Novelty.VALUES if is_new else _Novelty.NONE

    def _record(self, capture: Capture, novelty: _Novelty, call: KernelCall, others: Iterator[KernelCall]) -> None:
        history = self._histories[capture.folders]
        with self._guard(capture, "a launch"):
            reads_values = novelty is not _Novelty.UNREAD_VALUES
            launch = record.Description(
                self._binder, self._front_end, is_mocked=bool(capture.gpu), reads_values=reads_values
            )
            watch = history.watches.get(key_of(call.grid, call.values, self._binder.are_constexpr, call.compiled))

            def add(config: KernelCall) -> None:
                # The autotuner will launch this config too, which is then a repeat.
                key = key_of(config.grid, config.values, self._binder.are_constexpr, config.compiled)
                history.keys.add(key)
                if watch:
                    history.watches[key] = watch
                else:
                    history.watches.pop(key, None)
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
        """Yield the calls under each config of the autotuner that is making this launch, if there is one."""
        for tuner in self._tuners_in("run"):
            tuned = {name for config in tuner.configs for name in config.all_kwargs()}
            given = {name: value for name, value in kwargs.items() if name not in tuned}
            yield from self._binder.every_call(tuner, args, given)
            return

    def _tuners_in(self, method: str) -> Iterator[Any]:
        """Yield each autotuner of this kernel that is running a method of this name.

        They are found on the stack, which costs most launches nothing and also finds any subclass.
        """
        frame: FrameType | None = sys._getframe()
        while frame:
            tuner = frame.f_locals.get("self") if frame.f_code.co_name == method else None
            if isinstance(tuner, Autotuner) and innermost(tuner) is self._function:
                yield tuner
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
