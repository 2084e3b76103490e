"""Decides whether unwritten bytes are the code generator's fault.

A buffer that nothing writes looks just like a `torch.empty` that the model asked for. So it is an error only if
something tells that the buffer was meant to be produced: a kernel writes a part of it, writes it too late, or is given
it and stores nothing. Weaker signs make a warning, and without any, a buffer that is only returned is unknown.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from tritonlint.analysis.dataflow.coverage import SCATTERED, Gap, holder_of
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Launch, UnboundName
from tritonlint.results import Severity
from tritonlint.rules.base.witness import Witness
from tritonlint.verdicts import Outcome

_ASKED_FOR = "nothing writes its buffer first, which may be a `torch.empty` that the model asked for"


class Fault(NamedTuple):
    gap: Gap
    severity: Severity
    remark: str = ""  # why it is only a warning
    witness: Witness | None = None  # a lane that reads the gap, if the reader is a kernel


def blame(history: History, use: Use, gap: Gap, *, is_only_handed_on: bool) -> Outcome[Fault]:
    """Judge a use that may read a gap. With `is_only_handed_on`, it passes the bytes on without computing with them."""

    def warning(remark: str) -> Outcome[Fault]:
        return Outcome.violated(Fault(gap, "warning", remark))

    depends_on_indices: Outcome[Fault] = Outcome.unknown(SCATTERED.reason)
    if not all(map(_is_generated, (*gap.writers, *gap.scatters, use))):
        return depends_on_indices if gap.scatters else warning("a hand-written kernel may mean to leave it so")
    was_to_be_produced = _was_to_be_produced(use, gap)
    if gap.scatters:
        if was_to_be_produced or history.idle or (not is_only_handed_on and _scatters_are_too_few(gap)):
            return warning("only a scatter's indices may reach it")
        return depends_on_indices
    if was_to_be_produced:
        return Outcome.violated(Fault(gap, "error"))
    if any(launch.kernel.meta.expects_filled_empty for launch in history.executions):
        return warning("with deterministic algorithms on, eager mode fills even a `torch.empty`")
    if history.idle:
        return warning(f"{history.idle[0].name} is defined and never launched")
    if not is_only_handed_on:
        return warning("the model may have asked for a `torch.empty`")
    if wasted := _wasted_write(history):
        return warning(f"nothing uses what {wasted.actor} computes, as if a step were missing")
    return Outcome.unknown(_ASKED_FOR)


def later_fills(lifetime: BufferLifetime, read: Use) -> list[Use]:
    return [use for use in lifetime.uses if use.step > read.step and use.role is Role.FILL]


def _was_to_be_produced(read: Use, gap: Gap) -> bool:
    if any(map(_produces, (*gap.writers, *later_fills(gap.lifetime, read)))):
        return True
    if any(launch.kernel.meta.is_generated and launch is not read.event for launch in gap.lifetime.passed_unused):
        return True
    return _is_left_as_it_was(gap.lifetime, read)


def _is_generated(use: Use) -> bool:
    return not isinstance(use.event, Launch) or use.event.kernel.meta.is_generated


def _produces(write: Use) -> bool:
    """Whether a write makes a buffer's contents, as opposed to changing those that are already there."""
    event, touch, lifetime = write.event, write.touch, write.lifetime
    if not (isinstance(event, Launch) and touch and touch.parameter in (event.kernel.meta.restored or ())):
        return write.role is Role.FILL
    if lifetime.earlier is None:
        return False
    computes_from_earlier_buffer = lifetime.uses[0].role is Role.READ
    # A fused kernel that both makes a buffer and works on it in place is given it under a second name.
    is_second_name = not lifetime.earlier.uses and write.role is Role.FILL
    return computes_from_earlier_buffer or is_second_name


def _is_left_as_it_was(lifetime: BufferLifetime, read: Use) -> bool:
    """Whether a kernel was to work in place on what the buffer before left, and stores nothing."""
    first = lifetime.uses[0] if lifetime.uses else read
    is_in_place = first.step < read.step and first.reads and holder_of(first) is not lifetime
    return is_in_place and _is_generated(first) and not any(use.writes for use in lifetime.uses)


def _scatters_are_too_few(gap: Gap) -> bool:
    """Whether the scatters have fewer lanes than the gap has elements."""
    first, end = gap.run
    bytes_left = end - first
    for scatter in gap.scatters:
        reach = scatter.execution and scatter.execution.reach(scatter.position)
        if not reach or scatter.event.scope.loops:
            return False
        counts = [axis.count for axis in reach.access.flow.active_axes()]
        known = [count for count in counts if isinstance(count, int)]
        if not known or len(known) < len(counts):
            return False
        bytes_left -= reach.width * math.prod(known)
    return bytes_left > 0


def _wasted_write(history: History) -> Use | None:
    """Find a write by a step none of whose results is used. Inductor drops such steps, so a reader is missing."""
    if history.gaps or history.unbound or history.graph.all(UnboundName):  # some use is not known
        return None

    def is_unused(write: Use) -> bool:
        lifetime = write.lifetime
        later = (use for use in history.uses[lifetime.storage] if use.step > write.step)
        is_used = lifetime.passed_unused or any(lifetime in (use.lifetime, holder_of(use)) for use in later)
        return write.role is Role.FILL and lifetime.storage.allocated and not is_used and not write.event.scope.loops

    for write in history.in_order:
        if write.writes and _is_generated(write):
            writes_of_its_step = (use for use in history.uses_of(write.event) if use.writes)
            if all(map(is_unused, writes_of_its_step)):
                return write
    return None
