"""What the programs of a schedule know of each other's accesses, by the memory model of PTX.

Each program has a vector clock: for every other, how many of its accesses are ordered before this one's next. A release
leaves the clock at the atomic's address, and an acquire of that address takes it up:

    program 0    tl.store(data, 1)    tl.atomic_xchg(flag, 1, sem="release")     the flag carries {0: 1}
    program 1    tl.atomic_add(flag, 0, sem="acquire")    tl.load(data)          so this load comes after that store

A second clock takes every signal for a release and an acquire. What only it orders, the author did mean to order.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tritonlint.analysis.concrete.lanes import Array
from tritonlint.analysis.concrete.results import Program

Clock = Mapping[Program, int]

_MOST_FLAGS = 64  # a plain store of more lanes is taken to be data


class Ordering(NamedTuple):
    """An access's `sem` and `scope`, with Triton's defaults for an atomic."""

    sem: str = "acq_rel"
    scope: str = "gpu"
    is_volatile: bool = False

    @property
    def reaches_other_programs(self) -> bool:
        return self.scope != "cta"


class Moment(NamedTuple):
    """Where one program stands among the others."""

    program: Program
    time: int  # it goes up after each signal that the program sends
    strict: Clock
    weak: Clock


def _joined(a: Clock, b: Clock) -> Clock:
    return {**a, **{program: time for program, time in b.items() if time > a.get(program, 0)}} if b else a


class Clocks:
    def __init__(self) -> None:
        self.now = Moment((0, 0, 0), 1, {}, {})
        self._signals: dict[int, dict[int, tuple[Clock, Clock]]] = {}  # by storage and offset, the two clocks there

    @property
    def size(self) -> int:
        return len(self.now.weak) + 1

    def start(self, program: Program) -> None:
        self.now = Moment(program, 1, {}, {})

    def exchange(self, storage: int, offsets: Array, ordering: Ordering, *, writes: bool) -> None:
        """Runs an atomic or a volatile load. A read-modify-write hands on what earlier releases left at its address."""
        signals, (program, time, strict, weak) = self._signals.setdefault(storage, {}), self.now
        is_strong = ordering.reaches_other_programs and not ordering.is_volatile
        for offset in dict.fromkeys(offsets.tolist()):
            left, weakly_left = signals.get(offset, ({}, {}))
            weak = _joined(weak, weakly_left)
            if is_strong and ordering.sem in ("acquire", "acq_rel"):
                strict = _joined(strict, left)
            if writes:
                releases = is_strong and ordering.sem in ("release", "acq_rel")
                signals[offset] = (
                    _joined(left, {**strict, program: time}) if releases else left,
                    {**weak, program: time},
                )
        self.now = Moment(program, time + writes, strict, weak)

    def store(self, storage: int, offsets: Array) -> None:
        """Runs a plain store of integers, which may be meant as a signal but releases nothing."""
        if len(offsets) <= _MOST_FLAGS:
            program, time, _, weak = self.now
            self._signals.setdefault(storage, {}).update(dict.fromkeys(offsets.tolist(), ({}, {**weak, program: time})))
            self.now = self.now._replace(time=time + 1)
