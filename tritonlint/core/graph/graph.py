"""A whole program: its sizes, and its events in order."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeVar

from tritonlint.core.graph.events import Event, Input, Launch
from tritonlint.core.graph.facts import Guards, Symbol
from tritonlint.core.graph.fx import Model
from tritonlint.core.graph.memory import Storage, Tensor

_Kind = TypeVar("_Kind", bound=Event)


@dataclass
class Graph:
    """Events are listed as the host issues them. With several streams the device may run them in another order."""

    events: list[Event] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    # One for each place that keeps guards for this program; None where they do not fit it.
    guards: list[Guards | None] = field(default_factory=list)
    # For each storage, others that may be the same: an operator may return a view of its operand.
    may_alias: dict[Storage, list[Storage]] = field(default_factory=dict)
    # For a value that is not known, such as a slice, the tensors that it was made from.
    made_from: dict[Storage, list[Tensor]] = field(default_factory=dict)
    stream_devices: dict[Hashable, int | None] = field(default_factory=dict)  # of the streams that the wrapper makes
    donated: set[Storage] = field(default_factory=set)  # the inputs that the caller may have given up for reuse
    model: Model = field(default_factory=Model)
    exported: bool = False  # its guards are the ranges that were declared for it, and nothing recompiles it
    is_lone_launch: bool = False  # what wrote its buffers before is not known

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return [event for event in self.events if type(event) is kind]

    def storages(self) -> list[Storage]:
        """Lists the storages of the inputs and of the launches' arguments, with repeats."""
        values = [event.value for event in self.all(Input)]
        values += [argument.value for launch in self.all(Launch) for argument in launch.arguments.values()]
        return [value.storage for value in values if isinstance(value, Tensor)]
