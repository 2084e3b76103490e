"""Whether the bytes that a use reads were written before it, for the same buffer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from tritonlint.analysis.dataflow import operators
from tritonlint.analysis.dataflow.boxes import Region, Run, first_outside, first_shared, intersection_of_nested, union
from tritonlint.analysis.dataflow.effects import Execution
from tritonlint.analysis.dataflow.footprints import Footprint
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use, excludes, is_implied
from tritonlint.analysis.dataflow.operators import Role
from tritonlint.core.graph.events import ExternCall, Launch, Merge, Return
from tritonlint.core.prove.terms import Kind
from tritonlint.limits import LimitExceeded
from tritonlint.verdicts import PROVED, Outcome


class Gap(NamedTuple):
    """Bytes that nothing wrote, and that the use may read."""

    tenant: BufferLifetime
    run: Run
    writers: list[Use]
    is_total: bool  # nothing that it may read was written
    blocks: dict[str, int]  # those of the writers, where they matter
    scatters: tuple[Use, ...] = ()  # these write at indices from memory, which may happen to be these bytes


Coverage = Outcome[Gap]
SCATTERED: Coverage = Outcome.unknown("which parts of its buffer are written depends on data")


def coverage_of(history: History, read: Use, footprint: Footprint | None = None) -> Coverage:
    """`footprint` narrows the use to a part of what it reads."""
    tenant = holder_of(read)
    if tenant.origin is None:
        if tenant.storage.spoiled and _was_resized(tenant, read):
            return Outcome.unknown("its storage was resized, and is not known to have been filled since")
        return _through_aliases(history, read) if tenant.storage in history.graph.may_alias else PROVED
    writers = earlier_writers(tenant, read)
    sure = [each for each in writers if is_implied(each.event.scope, read.event.scope, tenant.origin.scope)]
    for at_all_sizes in (True, False):
        if _is_filled(history, sure, at_all_sizes):
            return Outcome.proved(at_all_sizes=at_all_sizes)
    try:
        return _compared(history, read, footprint or history.footprint(read), tenant, writers, sure)
    except LimitExceeded as error:
        return Outcome.unknown(str(error))


def _was_resized(tenant: BufferLifetime, read: Use) -> bool:
    for use in reversed(earlier_writers(tenant, read)):
        if isinstance(use.event, ExternCall) and operators.named(use.event)[1].startswith("resize_"):
            return True
        if use.role is Role.FILL and use.tensor is read.tensor and not use.execution:
            return False
    return False


def earlier_writers(tenant: BufferLifetime, read: Use) -> list[Use]:
    return [each for each in _before(tenant, read) if each.writes]


def holder_of(read: Use) -> BufferLifetime:
    """A launch that works in place on a reused storage reads what the buffer before left there."""
    tenant = read.tenant
    if tenant.earlier is None or read.is_indirect or tenant.uses[0].step != read.step or not _works_in_place(read):
        return tenant
    tenant = tenant.earlier
    while tenant.earlier and not tenant.uses:
        tenant = tenant.earlier
    return tenant


def _works_in_place(read: Use) -> bool:
    touch, event = read.touch, read.event
    if touch is None or not isinstance(event, Launch):
        return read.role is Role.UPDATE
    own = takewhile(lambda each: each.step == read.step, read.tenant.uses)
    stores = [each.position for each in own if each.role is Role.FILL and each.execution is read.execution]
    declared = touch.parameter in (event.kernel.meta.restored or ())
    return touch.kind == "load" and (min(stores) > read.position if stores else declared)


def _before(tenant: BufferLifetime, read: Use) -> Iterator[Use]:
    """Those that may come first, if only in an earlier round of a loop."""
    scope, touch, event = read.event.scope, read.touch, read.event
    outer = tenant.origin.scope.loops if tenant.origin else ()
    repeated = {loop for loop in scope.loops if loop not in outer}
    loops_freely = isinstance(event, Launch) and touch is not None and touch.is_in_loop and not event.kernel.meta.tiled
    for use in tenant.uses:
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
    role = Role.SCATTER if use.writes else use.role
    return Use(use.event, use.step, use.tenant, use.tensor, role, use.execution, use.position)


def _is_filled(history: History, writers: list[Use], at_all_sizes: bool) -> bool:
    """In each of the ways that a launch may run."""
    ways: dict[int, set[int]] = defaultdict(set)
    for use in writers:
        if history.fills(use, at_all_sizes):
            ways[use.step].add(id(use.execution))
            if len(ways[use.step]) >= len(history.ways.get(use.step, ())):
                return True
    return False


def _compared(
    history: History, read: Use, footprint: Footprint, tenant: BufferLifetime, writers: list[Use], sure: list[Use]
) -> Coverage:
    extent = _extent(history, tenant)
    sure = [each for each in sure if each.role in (Role.FILL, Role.UPDATE)]
    own = [each for each in sure if each.step == read.step]
    earlier = _surely_written(history, [each for each in sure if each.step != read.step])
    if not any(
        first_outside(
            image.region, union([earlier, *(history.footprint(each).given(image.blocks).least for each in own)]), extent
        )
        for image in footprint.images
    ):
        return Outcome.proved(
            at_all_sizes=all(map(history.is_static, (read, *sure))) and (extent is None or _has_static_extent(tenant))
        )
    if stranger := next((each for each in writers if each.role is Role.UNKNOWN), None):
        return Outcome.unknown(f"{stranger.actor} is given its buffer, and what that writes is not known")
    if has_unknown_writer(history, tenant, read):
        return Outcome.unknown("something that is not modelled may write its buffer")
    # What is added to unwritten bytes is as arbitrary as they were.
    writers = [each for each in writers if each.role is not Role.ACCUMULATE]
    if extent is None:
        return (
            Outcome.unknown("the size of its buffer is not known")
            if writers
            else Outcome.violated(Gap(tenant, (0, 1), [], True, {}))
        )
    if gap := _gap(history, read, footprint, tenant, writers, extent):
        return Outcome.violated(gap)
    for step in sorted({each.step for each in writers} - {read.step}):
        ways = history.ways.get(step, ())
        for way in ways if len(ways) > 1 else ():  # a tuner picks one
            picked = [each for each in writers if each.step != step or each.execution is way]
            if gap := _gap(history, read, footprint, tenant, picked, extent):
                return Outcome.violated(gap)
    scatters = tuple(each for each in writers if each.step < read.step and _scatters(each))
    others = [each for each in writers if each not in scatters]
    if scatters and (gap := _gap(history, read, footprint, tenant, others, extent)):
        return Outcome.violated(gap._replace(scatters=scatters))
    if any(not history.footprint(each).usual.is_exact or each.role is Role.SCATTER for each in writers):
        return SCATTERED
    return Outcome.unknown("its buffer is written only at some block sizes, or on some paths")


def _gap(
    history: History, read: Use, footprint: Footprint, tenant: BufferLifetime, writers: list[Use], extent: Run
) -> Gap | None:
    footprints = [history.footprint(each) for each in writers]
    choices = [[each.usual for each in footprints]]
    # Launches choose their block sizes independently, but the accesses of one launch do not.
    choices += [[each.smallest for each in footprints]] * (len({e.step for e in (read, *writers)}) > len(writers))
    for images in choices:
        written = union(image.region for image in images)
        if run := first_outside(footprint.usual.region, written, extent):
            blocks = {name: size for image in images for name, size in image.blocks.items()}
            return Gap(tenant, run, writers, not first_shared(footprint.most, written), blocks)
    return None


def _scatters(write: Use) -> bool:
    reach = write.execution and write.execution.reach(write.position)
    return reach.run.space.mentions(reach.address, Kind.DATA) if reach else write.role is Role.SCATTER


def _extent(history: History, tenant: BufferLifetime) -> Run | None:
    """What lies outside is a matter of bounds."""
    count, unit = history.numbers(tenant.storage.extent), history.unit_of(tenant.storage)
    return None if count is None or unit is None else (0, count * unit.size)


def _has_static_extent(tenant: BufferLifetime) -> bool:
    return isinstance(tenant.storage.extent, int)


def _surely_written(history: History, writers: list[Use]) -> Region:
    steps: dict[int, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    for use in writers:
        steps[use.step][id(use.execution)].append(history.footprint(use).least)
    return union(
        intersection_of_nested([union(regions) for regions in ways.values()])
        for step, ways in steps.items()
        if len(ways) >= len(history.ways.get(step, list[Execution]()))
    )


def has_unknown_writer(history: History, tenant: BufferLifetime, read: Use) -> bool:
    if any(tenant.step <= step <= read.step for step in history.gaps):
        return True
    others = (each for each in history.aliases.of(tenant.storage) if history.aliases.is_vague(each))
    return any(use.writes and use.step <= read.step for other in others for use in history.uses.get(other, ()))


def _through_aliases(history: History, read: Use) -> Coverage:
    """A tensor that is not followed is written if all that it may view is."""
    storage, at_all_sizes = read.tenant.storage, True
    for other in history.aliases.of(storage) if history.aliases.is_vague(storage) else ():
        every = history.uses.get(other, [])
        # One that is made later can only come in through the next round of a loop.
        uses = [each for each in every if each.step < read.step] or every
        if other.allocated and not _was_handed_on_whole(history, uses):
            writers = [each for each in uses if each.tenant is uses[-1].tenant and each.step < read.step]
            if not _is_filled(history, writers, False):
                return Outcome.unknown("it may be a view of a buffer that is not known to be written")
            at_all_sizes &= _is_filled(history, writers, True)
    return Outcome.proved(at_all_sizes=at_all_sizes)


def _was_handed_on_whole(history: History, uses: list[Use]) -> bool:
    handed = [each for each in uses if each.role is Role.PASS_ON and isinstance(each.event, Merge | Return)]
    return bool(handed) and all(coverage_of(history, each).is_proved for each in handed)
