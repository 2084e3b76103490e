"""Decides whether the bytes that a use reads were written before it, for the same buffer.

Say a buffer of 100 elements is written by one store over elements 0 to 59 and by another over 60 to 89, and is then
read whole. No single write fills it, which would settle it at once, so footprints are compared. What the writers
*surely* write, 0 to 89, does not cover the read, so it is not proved. What they *may* write does not cover it either,
so elements 90 to 99 are a `Gap`. Had the second store gone to indices from memory, it might write anything, and the
answer would be unknown.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import Region, Run, first_outside, first_shared, intersection_of_nested, union
from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint
from tritonlint.analysis.dataflow.history import NEVER, BufferLifetime, History, Use, excludes, is_implied
from tritonlint.analysis.dataflow.slabs import Slab, fill_storage
from tritonlint.core.aten.calls import is_call_of
from tritonlint.core.aten.row import Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch, Merge, Return
from tritonlint.core.prove.terms import Kind
from tritonlint.limits import LimitExceeded
from tritonlint.verdicts import PROVED, PROVED_AT_EXAMPLE, Outcome

_RESIZES = ("aten.resize_", "aten.resize_as_", "inductor.resize_storage_bytes_")


class Gap(NamedTuple):
    """Bytes that nothing wrote, and that the use may read."""

    lifetime: BufferLifetime
    run: Run
    writers: list[Use]  # the earlier writes, which all miss these bytes
    is_total: bool  # nothing that it may read was written
    blocks: dict[str, int]  # the writers' block sizes, where they matter
    scatters: tuple[Use, ...] = ()  # these write at indices from memory, which may happen to be these bytes


Coverage = Outcome[Gap]
SCATTERED: Coverage = Outcome.unknown("which parts of its buffer are written depends on data")


def coverage_of(history: History, read: Use, footprint: Footprint | None = None) -> Coverage:
    """Decides it for all that the use reads, or for the part that `footprint` names."""
    lifetime = holder_of(read)
    if lifetime.origin is None:  # an input or an operator's result, which comes written
        if lifetime.storage.spoiled and _was_resized(lifetime, read):
            return Outcome.unknown("its storage was resized, and is not known to have been filled since")
        return _through_aliases(history, read) if lifetime.storage in history.graph.may_alias else PROVED
    if _is_filled(history, _sure_writers(lifetime, read), True) or _is_filled_in_slabs(history, lifetime, read):
        return PROVED
    if _is_filled(history, _sure_writers(lifetime, read), False):
        return PROVED_AT_EXAMPLE
    try:
        sure = list(_sure_writers(lifetime, read))
        # Mostly all of the buffer is written, and the read's own footprint would take another run of its kernel.
        if proof := _Comparison(history, read, ANYWHERE, lifetime).proof(sure):
            return proof
        comparison = _Comparison(history, read, footprint or history.footprint(read), lifetime)
        return comparison.proof(sure) or comparison.refutation(earlier_writers(lifetime, read))
    except LimitExceeded as error:
        return Outcome.unknown(str(error))


def _was_resized(lifetime: BufferLifetime, read: Use) -> bool:
    for write in reversed(earlier_writers(lifetime, read)):
        if is_call_of(write.event, *_RESIZES):
            return True
        if write.role is Role.FILL and write.tensor is read.tensor and not write.execution:
            return False
    return False


def earlier_writers(lifetime: BufferLifetime, read: Use) -> list[Use]:
    return [use for use in _uses_before(lifetime, read) if use.writes]


def _sure_writers(lifetime: BufferLifetime, read: Use) -> Iterator[Use]:
    """Yields the writes that come first on every path. The first mostly fills the buffer, and ends the search."""
    assert lifetime.origin is not None
    scopes = read.event.scope, lifetime.origin.scope
    return (use for use in _uses_before(lifetime, read) if use.writes and is_implied(use.event.scope, *scopes))


def holder_of(read: Use) -> BufferLifetime:
    """Finds the buffer whose contents a use reads.

    That is its own, except that a launch which works in place on a reused storage reads what the buffer before left.
    """
    lifetime = read.lifetime
    if lifetime.earlier is None or read.is_indirect or lifetime.first_write < read.step or not _works_in_place(read):
        return lifetime
    lifetime = lifetime.earlier
    while lifetime.earlier and lifetime.first_write == NEVER and not any(map(_works_in_place, lifetime.uses)):
        lifetime = lifetime.earlier
    return lifetime


def keeps_contents(read: Use) -> Use | None:
    """Given a read before any write to a reused buffer, finds the later load that goes on from its old contents."""
    lifetime = read.lifetime
    if lifetime.earlier is None or lifetime.first_write <= read.step:
        return None
    return next((use for use in lifetime.uses_at(lifetime.first_write) if holder_of(use) is not lifetime), None)


def _works_in_place(read: Use) -> bool:
    """Whether an event loads a buffer before it stores to it, or declares that it changes it."""
    touch, event = read.touch, read.event
    if touch is None or not isinstance(event, Launch):
        return read.role is Role.UPDATE
    same_launch = read.lifetime.uses_at(read.step)
    stores = [use.position for use in same_launch if use.role is Role.FILL and use.execution is read.execution]
    is_declared = touch.parameter in (event.kernel.meta.restored or ())
    return touch.kind == "load" and (min(stores) > read.position if stores else is_declared)


def _uses_before(lifetime: BufferLifetime, read: Use) -> Iterator[Use]:
    """Yields the uses that may come before the read, if only in an earlier round of a loop."""
    scope, touch, event = read.event.scope, read.touch, read.event
    around_buffer = lifetime.origin.scope.loops if lifetime.origin else ()
    repeated = {loop for loop in scope.loops if loop not in around_buffer}
    # Inductor's own loops never read what an earlier round stored.
    loops_freely = isinstance(event, Launch) and touch is not None and touch.is_in_loop and not event.kernel.meta.tiled
    for use in lifetime.uses:
        if use.step == read.step:
            is_earlier = use.execution is read.execution and use.position < read.position
            if is_earlier or use.role is Role.UNKNOWN:
                yield use
            elif loops_freely and use.execution is read.execution and use is not read:
                yield _perhaps(use)
        elif use.step < read.step and not excludes(use.event.scope, scope):
            yield use
        elif repeated.intersection(use.event.scope.loops):
            yield _perhaps(use)
        elif use.step > read.step and not repeated:
            return


def _perhaps(use: Use) -> Use:
    """Weakens a write from an earlier round, which the first round has not seen, so that it proves nothing."""
    role = Role.SCATTER if use.writes else use.role
    return Use(use.event, use.step, use.lifetime, use.tensor, role, use.execution, use.position)


def _is_filled(history: History, writers: Iterable[Use], at_all_sizes: bool) -> bool:
    """Whether one step fills the whole storage, in each of the ways that it may run."""
    filling_ways: dict[int, set[int]] = defaultdict(set)
    for write in writers:
        if history.fills(write, at_all_sizes):
            filling_ways[write.step].add(id(write.execution))
            if len(filling_ways[write.step]) >= len(history.ways.get(write.step, ())):
                return True
    return False


def _is_filled_in_slabs(history: History, lifetime: BufferLifetime, read: Use) -> bool:
    """Whether earlier launches fill a storage of dynamic size between them, at every size."""
    storage = lifetime.storage
    if not sizes.is_symbolic(storage.extent) or storage.unit is None:
        return False
    slabs: dict[Slab, None] = {}
    for write in _sure_writers(lifetime, read):
        way, touch = write.execution, write.touch
        is_the_only_way = way and len(history.ways[write.step]) == 1
        if way and touch and is_the_only_way and write.step < read.step and not write.is_indirect:
            slabs.update((slab, None) for name, slab in way.always_covered if name == touch.parameter)
    extent = sizes.compute("mul", storage.extent, storage.unit.size)
    return bool(slabs) and fill_storage(slabs, extent, history.numbers)


class _Comparison:
    """Holds the footprint of one read against those of its writers. Its methods raise LimitExceeded."""

    def __init__(self, history: History, read: Use, footprint: Footprint, lifetime: BufferLifetime) -> None:
        self._history, self._read, self._footprint, self._lifetime = history, read, footprint, lifetime
        count, unit = history.numbers(lifetime.storage.extent), history.unit_of(lifetime.storage)
        # Only the storage's own bytes are compared. What lies outside is a matter of bounds.
        self._extent = None if count is None or unit is None else (0, count * unit.size)

    def proof(self, sure: list[Use]) -> Coverage | None:
        """Proves the read covered by the least that these writers write, at each of its block sizes."""
        history, read = self._history, self._read
        sure = [write for write in sure if write.role in (Role.FILL, Role.UPDATE)]
        same_launch = [write for write in sure if write.step == read.step]
        earlier = surely_written(history, [write for write in sure if write.step != read.step])
        for image in self._footprint.images:
            written = union([earlier, *(history.footprint(write).given(image.blocks).least for write in same_launch)])
            if first_outside(image.region, written, self._extent):
                return None
        has_static_extent = self._extent is None or isinstance(self._lifetime.storage.extent, int)
        return Outcome.proved(at_all_sizes=has_static_extent and all(map(history.is_static, (read, *sure))))

    def refutation(self, writers: list[Use]) -> Coverage:
        """Looks for bytes that none of the writers may write, and otherwise says why the answer is unknown."""
        history, read = self._history, self._read
        if stranger := next((write for write in writers if write.role is Role.UNKNOWN), None):
            return Outcome.unknown(f"{stranger.actor} is given its buffer, and what that writes is not known")
        if has_unknown_writer(history, self._lifetime, read):
            return Outcome.unknown("something that is not modelled may write its buffer")
        # What is added to unwritten bytes is as arbitrary as they were.
        writers = [write for write in writers if write.role is not Role.ACCUMULATE]
        if self._extent is None and writers:
            return Outcome.unknown("the size of its buffer is not known")
        if self._extent is None:
            return Outcome.violated(Gap(self._lifetime, (0, 1), [], True, {}))
        for picked in self._as_tuners_may_pick(writers):
            if gap := self._gap(picked):
                return Outcome.violated(gap)
        scatters = tuple(write for write in writers if write.step < read.step and _scatters(write))
        if scatters and (gap := self._gap([write for write in writers if write not in scatters])):
            return Outcome.violated(gap._replace(scatters=scatters))
        if any(not history.footprint(write).usual.is_exact or write.role is Role.SCATTER for write in writers):
            return SCATTERED
        return Outcome.unknown("its buffer is written only at some block sizes, or on some paths")

    def _as_tuners_may_pick(self, writers: list[Use]) -> Iterator[list[Use]]:
        """Yields all the writers, and then those that are left when one launch runs in just one of its ways."""
        yield writers
        for step in sorted({write.step for write in writers} - {self._read.step}):
            ways = self._history.ways.get(step, ())
            if len(ways) > 1:
                for way in ways:
                    yield [write for write in writers if write.step != step or write.execution is way]

    def _gap(self, writers: list[Use]) -> Gap | None:
        footprints = [self._history.footprint(write) for write in writers]
        choices = [[footprint.usual for footprint in footprints]]
        # Launches choose their block sizes independently, but the accesses of one launch do not.
        if len({use.step for use in (self._read, *writers)}) > len(writers):
            choices.append([footprint.smallest for footprint in footprints])
        for images in choices:
            written = union(image.region for image in images)
            if run := first_outside(self._footprint.usual.region, written, self._extent):
                blocks = {name: size for image in images for name, size in image.blocks.items()}
                return Gap(self._lifetime, run, writers, not first_shared(self._footprint.most, written), blocks)
        return None


def _scatters(write: Use) -> bool:
    """Whether data decides where it writes."""
    reach = write.execution and write.execution.reach(write.position)
    return reach.run.space.mentions(reach.address, Kind.DATA) if reach else write.role is Role.SCATTER


def surely_written(history: History, writers: list[Use]) -> Region:
    """Returns the bytes that are written whichever way each launch runs."""
    by_step_and_way: dict[int, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    for write in writers:
        by_step_and_way[write.step][id(write.execution)].append(history.footprint(write).least)
    return union(
        intersection_of_nested([union(regions) for regions in ways.values()])
        for step, ways in by_step_and_way.items()
        if len(ways) >= len(history.ways.get(step, ()))
    )


def has_unknown_writer(history: History, lifetime: BufferLifetime, read: Use) -> bool:
    """Whether something that is not modelled, or a write through a vague alias, may reach the buffer first."""
    if any(lifetime.step <= step <= read.step for step in history.gaps):
        return True
    vague = (other for other in history.aliases.of(lifetime.storage) if history.aliases.is_vague(other))
    return any(use.writes and use.step <= read.step for other in vague for use in history.uses.get(other, ()))


def _through_aliases(history: History, read: Use) -> Coverage:
    """A vague tensor is written if every buffer that it may view is."""
    storage, at_all_sizes = read.lifetime.storage, True
    if not history.aliases.is_vague(storage):
        return PROVED
    for other in history.aliases.buffers_behind(storage):
        every = [use for use in history.uses.get(other, ()) if not use.is_indirect]
        # A buffer that is made later can only come in through the next round of a loop.
        uses = [use for use in every if use.step < read.step] or every
        if _was_handed_on_whole(history, uses):
            continue
        writers = [use for use in uses if use.lifetime is uses[-1].lifetime and use.step < read.step]
        if not _is_filled(history, writers, False):
            return Outcome.unknown("it may be a view of a buffer that is not known to be written")
        at_all_sizes &= _is_filled(history, writers, True)
    return Outcome.proved(at_all_sizes=at_all_sizes)


def _was_handed_on_whole(history: History, uses: list[Use]) -> bool:
    """Whether the buffer went into a merge or an output, and was fully written each time."""
    handed = [use for use in uses if use.role is Role.PASS_ON and isinstance(use.event, Merge | Return)]
    return bool(handed) and all(coverage_of(history, use).is_proved for use in handed)
