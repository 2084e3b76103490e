"""Decides whether unwritten bytes are the code generator's fault.

A buffer that nothing writes looks just like a `torch.empty` that the model asked for, and the model's graph tells
which it is. Without the graph, it is an error only if something shows that the buffer was meant to be produced: a
kernel writes a part of it, writes it too late, or is given it and stores nothing. Weaker signs make a warning, and
without any, a buffer that is only returned is unknown.
"""

from __future__ import annotations

import math
from collections import Counter
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from tritonlint.analysis.dataflow.coverage import SCATTERED, Gap, holder_of, keeps_contents
from tritonlint.analysis.dataflow.history import NEVER, BufferLifetime, History, Use
from tritonlint.analysis.dataflow.intent import Empty
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Allocate, Launch, Return, Reuse, UnboundName, View
from tritonlint.core.graph.memory import Tensor
from tritonlint.results import Severity
from tritonlint.rules.base.witness import Witness
from tritonlint.verdicts import Outcome

_ASKED_FOR = "nothing writes its buffer first, which may be a `torch.empty` that the model asked for"
_NOT_ASKED_FOR = "the model's graph has no `torch.empty` for it"


class Handling(Enum):
    """What a use does with the bytes that it reads."""

    COMPUTED_WITH = "computes with them"
    COPIED = "stores them as they are"
    HANDED_ON = "returns them, or copies them to where another value was not chosen"


class Fault(NamedTuple):
    gap: Gap
    severity: Severity
    remark: str = ""  # why it is an error, or only a warning
    witness: Witness | None = None  # a lane that reads the gap, if the reader is a kernel


def _warning(gap: Gap, remark: str) -> Outcome[Fault]:
    return Outcome.violated(Fault(gap, "warning", remark))


class Blamer:
    def __init__(self, history: History) -> None:
        self._history = history

    def blame(self, use: Use, gap: Gap, handling: Handling) -> Outcome[Fault]:
        """Judge a use that may read a gap."""
        if not all(map(_is_generated, (*gap.writers, *gap.scatters, use))):
            if gap.scatters:
                return Outcome.unknown(SCATTERED.reason)
            return _warning(gap, "a hand-written kernel may mean to leave it so")
        if gap.scatters:
            return self._behind_scatters(use, gap, handling)
        if keeps_contents(use):
            return _warning(gap, "it still holds the old buffer's values, which a later kernel updates in place")
        if _was_to_be_produced(use, gap):
            return Outcome.violated(Fault(gap, "error"))
        empty = self._empty(use, gap)
        if empty.is_asked_for is False:
            return Outcome.violated(Fault(gap, "error", _NOT_ASKED_FOR))
        if self._expects_filled_empty:
            return _warning(gap, "with deterministic algorithms on, eager mode fills even a `torch.empty`")
        if empty.is_asked_for:
            asked = "the model asks for this `torch.empty`"
            asked += f" at {empty.source.path}:{empty.source.line}" if empty.source else ""
            return _warning(gap, asked) if handling is Handling.COMPUTED_WITH else Outcome.unknown(asked)
        return self._by_weaker_signs(gap, handling)

    def _behind_scatters(self, use: Use, gap: Gap, handling: Handling) -> Outcome[Fault]:
        remark = "only a scatter's indices may reach it"
        if _was_to_be_produced(use, gap) or (handling is not Handling.HANDED_ON and _scatters_are_too_few(gap)):
            return _warning(gap, remark)
        is_asked_for = self._empty(use, gap).is_asked_for
        if is_asked_for is False and all(map(_changes_in_place, gap.scatters)):
            return _warning(gap, f"{remark}, and {_NOT_ASKED_FOR}")
        if self._history.idle and not is_asked_for:
            return _warning(gap, remark)
        return Outcome.unknown(SCATTERED.reason)

    def _by_weaker_signs(self, gap: Gap, handling: Handling) -> Outcome[Fault]:
        if idle := self._history.idle:
            return _warning(gap, f"{idle[0].name} is defined and never launched")
        if handling is not Handling.HANDED_ON:
            return _warning(gap, "the model may have asked for a `torch.empty`")
        if wasted := self._wasted_write:
            return _warning(gap, f"nothing uses what {wasted.actor} computes, as if a step were missing")
        return Outcome.unknown(_ASKED_FOR)

    def _empty(self, use: Use, gap: Gap) -> Empty:
        output = None
        if isinstance(use.event, Return) and use.tensor in use.event.values:
            output = use.event.values.index(use.tensor), len(use.event.values)
        buffer = _first_tensor(gap.lifetime)
        return self._history.intent.of_buffer(buffer, self._never_produced[buffer.dtype, buffer.shape], output)

    @cached_property
    def _never_produced(self) -> Counter[object]:
        """Counts the buffers that are read before anything is written to them, by their type and shape."""
        reads = ((holder_of(use), use.step) for use in self._history.in_order if use.reads)
        lifetimes = {lifetime for lifetime, step in reads if lifetime.origin and lifetime.first_write >= step}
        return Counter((tensor.dtype, tensor.shape) for tensor in map(_first_tensor, lifetimes))

    @cached_property
    def _expects_filled_empty(self) -> bool:
        return any(launch.kernel.meta.expects_filled_empty for launch in self._history.executions)

    @cached_property
    def _wasted_write(self) -> Use | None:
        return _wasted_write(self._history)


def _first_tensor(lifetime: BufferLifetime) -> Tensor:
    """Return the tensor with which a buffer began."""
    origin = lifetime.origin
    if isinstance(origin, Allocate):
        return origin.tensor
    if isinstance(origin, Reuse):
        return origin.new
    return origin.view if isinstance(origin, View) else Tensor()


def _changes_in_place(write: Use) -> bool:
    """A template may make its whole result at indices from memory. This tells a scatter into old contents from that."""
    event, touch = write.event, write.touch
    return not isinstance(event, Launch) or bool(touch and touch.parameter in (event.kernel.meta.restored or ()))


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
    if lifetime.first_write != NEVER:
        return False
    earlier = (use for use in lifetime.uses if use.step < read.step)
    return any(holder_of(use) is not lifetime and _is_generated(use) for use in earlier)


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
