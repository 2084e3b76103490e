"""Pointers and accesses. Each access is held against its storage as it is made."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.concrete import atomics, faults, reach
from tritonlint.analysis.concrete.arithmetic import ConcreteArithmetic, in_order, wrapped
from tritonlint.analysis.concrete.lanes import (
    NO_STORAGE,
    TRUE,
    Addresses,
    Array,
    Lanes,
    extents,
    if_any,
    lanes_of,
    uniform,
)
from tritonlint.analysis.concrete.ordering import Clocks, Ordering
from tritonlint.analysis.concrete.results import Overrun, Read
from tritonlint.analysis.concrete.state import FLOAT, State, Stopped
from tritonlint.analysis.concrete.storages import Cells, Storage
from tritonlint.analysis.concrete.touches import Touch
from tritonlint.analysis.concrete.vectors import is_misled
from tritonlint.core.graph.dtypes import BOOL, I32, I64, DType
from tritonlint.core.language.values import Block, Pointer, Tensor, TensorDescriptor
from tritonlint.places import Site

_UNRESOLVED = "its pointer is made of an integer that is no recorded address"
_SHARED = "it depends on what other programs write during the launch"
_MOST_KEPT_ELEMENTS = 2**24  # in the arrays of all the touches


class Presumptions(NamedTuple):
    """What a run takes for granted of the storages, by their numbers. A run that finds otherwise is made again."""

    written: Set[int]  # all that the launch writes
    unreliable: Set[int]  # those in which what a load finds depends on the order of the programs


class ConcreteMemory:
    def __init__(self, state: State, storages: Sequence[Storage], presumed: Presumptions) -> None:
        self._state, self._storages, self._presumed = state, storages, presumed
        self._arithmetic = ConcreteArithmetic(state)
        self._cells: dict[Storage, Cells | None] = {}
        self._room, self._accesses = _MOST_KEPT_ELEMENTS, 0
        self._is_repeating = False
        self.ordering = Ordering()  # of the next access
        self.clocks = Clocks()
        self.touches: list[Touch] = []
        self.written_at: dict[Site, set[int]] = defaultdict(set)
        self.rewritten: set[int] = set()  # those that a loop writes of whose rounds one was run for all
        self.depends_on_order = False  # it has met an atomic or a volatile load
        self.trusted: set[int] = set()  # the storages from which a load has taken known values
        self.unfollowed: dict[int, str] = {}  # those of which some access is not among the touches, and why
        # In a schedule, each storage that was read for a signal, and the lanes.
        self.polls: list[tuple[int, bytes]] = []
        self.reads: list[Read] = []  # in a schedule
        self.reads_before: dict[Site, int] = {}  # how many of those came before the first overrun at each site

    @property
    def written(self) -> set[int]:
        return set().union(*self.written_at.values())

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """Within this context one round of a loop stands for all, so a load may find what a later statement stores."""
        outer, self._is_repeating = self._is_repeating, True
        yield
        self._is_repeating = outer

    def _note_write(self, storage: Storage) -> None:
        self.written_at[self._state.site].add(storage.number)
        if self._is_repeating:
            self.rewritten.add(storage.number)

    def add_offset(self, pointer: Pointer, offset: Block, as_signed: bool = False) -> Addresses:
        arithmetic, step = self._arithmetic, lanes_of(offset)
        if step.is_mask:
            step = arithmetic.operand(offset)
        step = arithmetic.observed(step, I32 if as_signed else offset.dtype, is_index=True)
        if not pointer.dtype.bits:
            step = self._state.not_known(I64, "the type of its pointer is not known")
        return Addresses(
            pointer.handle.storage, arithmetic.added(lanes_of(pointer), arithmetic.scaled(step, pointer.dtype.size))
        )

    def as_pointer(self, tensor: Tensor, element: DType) -> Addresses:
        """An integer points into the storage that held its address when the launch was recorded."""
        if isinstance(tensor, Pointer):
            return Addresses(*tensor.handle)
        state, lanes = self._state, lanes_of(tensor)
        placed = sorted(
            (storage.address, storage.extent or 0, storage.number) for storage in self._storages if storage.address
        )
        if not placed or tensor.dtype.bits != 64 or not tensor.dtype.is_integer:
            return Addresses(uniform(NO_STORAGE), state.not_known(I64, _UNRESOLVED))
        starts, sizes, numbers = np.array(placed, np.int64).T
        addresses = state.whole(lanes)
        nearest = np.maximum(np.searchsorted(starts, addresses, "right") - 1, 0)
        offsets = state.compute(np.subtract, addresses, starts[nearest])
        outside = if_any(((offsets < 0) | (offsets >= sizes[nearest])) * state.cause(_UNRESOLVED))
        unknown = state.inexact(state.either(lanes.unknown, outside))
        storage = numbers[nearest] if unknown is None else np.where(unknown, NO_STORAGE, numbers[nearest])
        return Addresses(storage, Lanes((offsets,), unknown, lanes.hints))

    def as_integer(self, pointer: Pointer, dtype: DType) -> Lanes:
        return self._state.not_known(dtype, "it depends on a pointer's address", "address", lanes_of(pointer))

    def overhang(self, op: str, pointer: Pointer, value: Block, mask: Block) -> None:
        """Where it goes is the prover's to check. What its storage holds is not known afterwards."""
        for number in set(pointer.handle.storage.ravel().tolist()) - {NO_STORAGE}:
            self._cells[self._storages[number]] = None

    def describe(self, descriptor: TensorDescriptor) -> None:
        """Its alignment is the prover's to check."""

    def place_block(self, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool) -> None:
        """Whether the hardware takes the place is the prover's to check."""

    def access_count(self) -> int:
        return self._accesses

    def buffer_of(self, pointer: Pointer) -> Hashable:
        storage: Array = pointer.handle.storage
        return storage.shape, storage.tobytes()

    def may_be_address(self, block: Block) -> bool:
        """Any integer of 64 bits may be one, so a call that is given one may write anywhere."""
        return block.dtype.is_integer and block.dtype.bits == 64

    def unknown_access(
        self, kind: str, operation: str, pointer: Pointer | None, mask: Block | None = None, reason: str = ""
    ) -> None:
        state = self._state
        self._accesses += 1
        self.ordering = Ordering()
        state.findings.doubts.setdefault(state.site, reason or "its pointer is not modelled")
        if state.is_schedule and kind != "load":
            raise Stopped("an access is not modelled")
        numbers = {NO_STORAGE} if pointer is None else set(pointer.handle.storage.ravel().tolist())
        for storage in self._storages if NO_STORAGE in numbers else (self._storages[number] for number in numbers):
            self._lose(storage, kind, "an access of its kernel is not modelled")

    def _lose(self, storage: Storage, kind: str, reason: str) -> None:
        """Notes an access that may go anywhere in a storage."""
        self.unfollowed.setdefault(storage.number, reason)
        if kind != "load":
            self._note_write(storage)
            self._cells[storage] = None

    def _touches(self, kind: str, pointer: Pointer, mask: Block | None, value: Lanes | None = None) -> Iterator[Touch]:
        """Checks an access, and yields it once for each storage that its live lanes reach."""
        state, numbers = self._state, pointer.handle.storage
        live = state.both(state.path.live, mask.handle if mask else TRUE)
        ordering, self.ordering = self.ordering, Ordering()
        self._accesses += 1
        self.depends_on_order |= kind == "atomic" or ordering.is_volatile
        state.findings.met.add(state.site)
        for number in np.unique(numbers).tolist() if numbers.size > 1 else [numbers.item()]:
            own = live if numbers.size == 1 else state.both(live, Lanes((numbers == number,)))
            if not reach.any_live(state, own.parts).any():
                continue
            if number == NO_STORAGE or not pointer.dtype.bits:
                self.unknown_access(
                    kind, kind, None, reason=faults.why_unknown(state, lanes_of(pointer), own) or _UNRESOLVED
                )
                continue
            touch = Touch(
                state.site, kind, self._storages[number], pointer.dtype, extents(pointer.shape), lanes_of(pointer), own,
                value if state.is_schedule else None, state.box, state.barriers, ordering, self.clocks.now,
            )  # fmt: skip
            reason = faults.check(state, touch)
            if isinstance(state.findings.faults.get(touch.site), Overrun):
                self.reads_before.setdefault(touch.site, len(self.reads))
            if reason:
                state.findings.doubts.setdefault(state.site, reason)
                if state.is_schedule and kind == "atomic":
                    raise Stopped("where an atomic goes is not known")
                self._lose(touch.storage, kind, "where it or another access to its buffer goes is not known")
            else:
                self._keep(touch)
            self._note_false_hints(touch)
            yield touch

    def _keep(self, touch: Touch) -> None:
        number = touch.storage.number
        if touch.kind != "load":
            self._note_write(touch.storage)
        if number in self._presumed.written:
            self._room -= sum(array.size for array in (*touch.offset.parts, *touch.live.parts))
            if self._room < 0:
                self.unfollowed.setdefault(number, "the launch makes too many accesses to compare them")
            else:
                self.touches.append(touch)

    def _note_false_hints(self, touch: Touch) -> None:
        state, hints = self._state, touch.offset.hints | touch.live.hints
        if hints and is_misled(state, touch):
            for bit, hint in enumerate(state.false_hints):
                if hints >> bit & 1:
                    state.findings.misled.setdefault(hint, {})[touch.site] = math.prod(touch.shape)

    def _cells_of(self, touch: Touch) -> Cells | None:
        """Returns what the storage holds, if that is known at this access's width."""
        storage, state = touch.storage, self._state
        if not touch.dtype.is_integer or storage.number in self._presumed.unreliable:
            return None
        if storage not in self._cells:
            # What was never recorded is of use only if the launch reads back what it stores.
            if storage.values is None and touch.kind == "load":
                return None
            state.budget.spend((storage.extent or 0) // 8 if storage.values is None else 0)
            self._cells[storage] = Cells.of(storage, touch.dtype)
        cells = self._cells[storage]
        return cells if cells and cells.width == touch.dtype.size else None

    def load(self, pointer: Pointer, mask: Block | None, other: Block | None) -> Lanes:
        state, dtype = self._state, pointer.dtype
        value = state.not_known(dtype, "it depends on a value that is read through an unknown pointer")
        for at, touch in enumerate(self._touches("load", pointer, mask)):
            read = self._read(touch)
            value = (
                state.selected(Lanes((pointer.handle.storage == touch.storage.number,)), read, value)
                if at or pointer.handle.storage.size > 1
                else read
            )
            if touch.ordering.is_volatile and state.is_schedule:
                self._signal(touch, read, writes=False)
        # If no live lane is known, it is seldom worth knowing the others.
        if mask is None or (state.lost(value) and not (dtype.is_integer and len(extents(pointer.shape)) < 2)):
            return value
        junk = state.not_known(dtype, "it depends on an element that a load's mask leaves out")
        return state.selected(mask.handle, value, other.handle if other else junk)

    def _read(self, touch: Touch) -> Lanes:
        state, storage, dtype = self._state, touch.storage, touch.dtype
        is_racy = storage.number in self._presumed.unreliable or (
            touch.ordering.is_volatile and not state.is_schedule and storage.number in self._presumed.written
        )
        reason = (
            FLOAT
            if not dtype.is_integer
            else _SHARED
            if is_racy
            else f"it depends on data (a value read from {storage.name})"
        )
        blank = state.not_known(I64, reason, f"load {storage.number}", touch.offset)
        if is_racy or (held := self._cells_of(touch)) is None:
            return state.not_known(BOOL, reason) if dtype is BOOL else blank
        self.trusted.add(storage.number)
        if storage.values is not None:
            state.findings.rests_on = state.findings.rests_on or storage.name
        offsets = state.whole(touch.offset)
        state.budget.spend(6 * offsets.size)
        cells = (offsets // held.width).clip(0, len(held.values) - 1)
        is_known = held.is_known[cells] & (cells * held.width == offsets)
        data = held.values[cells] if dtype is BOOL else wrapped(held.values[cells], dtype)
        lanes = Lanes((np.where(is_known, data, blank.parts[0]),), if_any(~is_known * state.cause(reason)))
        if state.is_schedule and storage.values is not None:
            self._note_read(touch, lanes)
        return state.result(
            lanes.parts[0] != 0 if dtype is BOOL else lanes.parts[0], lanes, Lanes(TRUE.parts, touch.offset.unknown)
        )

    def _note_read(self, touch: Touch, lanes: Lanes) -> None:
        is_read = touch.flat(self._state, touch.live) & ~touch.flat_doubts(self._state, touch.offset, lanes)
        offsets = (touch.flat(self._state, touch.offset)[is_read] - touch.storage.start) // touch.dtype.size
        values = in_order(touch.flat(self._state, lanes)[is_read], touch.dtype)
        self.reads.append(
            Read(
                touch.site,
                touch.storage.parameter,
                len(is_read),
                np.flatnonzero(is_read).tolist(),
                offsets.tolist(),
                values.tolist(),
            )
        )

    def store(self, pointer: Pointer, value: Block, mask: Block | None) -> None:
        state, lanes = self._state, lanes_of(value)
        for touch in self._touches("store", pointer, mask, lanes):
            if value.dtype.is_integer and (held := self._cells_of(touch)):
                self._write(touch, held, self._arithmetic.operand(value, may_wrap=True))
            else:
                self._cells[touch.storage] = None
            if state.is_schedule and value.dtype.is_integer:
                self.clocks.store(touch.storage.number, touch.live_offsets(state))

    def _write(self, touch: Touch, held: Cells, value: Lanes) -> None:
        state = self._state
        offsets, is_live, values = (touch.flat(state, lanes) for lanes in (touch.offset, touch.live, value))
        is_live = is_live & (offsets >= 0) & (offsets < len(held.values) * held.width)
        is_known = ~touch.flat_doubts(state, touch.offset, touch.live, value)
        if (offsets[is_live] % held.width).any():
            self._cells[touch.storage] = None
        else:
            held.write(offsets[is_live] // held.width, values[is_live], is_known[is_live])

    def atomic(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> Lanes:
        """What it returns depends on the order of the programs, so that is known only in a schedule."""
        state, dtype = self._state, pointer.dtype
        old = state.not_known(dtype, "it depends on what an atomic returns")
        for touch in self._touches("atomic", pointer, mask):
            held = self._cells_of(touch) if state.is_schedule and dtype is not BOOL else None
            if held is None:
                self._cells[touch.storage] = None
                result = old
            else:
                given = [self._arithmetic.operand(operand, may_wrap=True) for operand in operands]
                result = atomics.in_turn(state, op, touch, held, given)
            if state.is_schedule:
                self._signal(touch, result, writes=op != "load")
            old = result if pointer.handle.storage.size == 1 else old
        return old

    def _signal(self, touch: Touch, read: Lanes, *, writes: bool) -> None:
        """Lets an atomic or a volatile load order the programs of a schedule."""
        state, offsets = self._state, touch.live_offsets(self._state)
        self.polls.append((touch.storage.number, offsets.tobytes() + state.whole(read).tobytes()))
        state.budget.spend(len(offsets) * self.clocks.size * 100)
        self.clocks.exchange(touch.storage.number, offsets, touch.ordering, writes=writes)
