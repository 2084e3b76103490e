"""A whole program: its sizes, and its events in order."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from tritonlint.core.graph.events import Event, HostWait, Input, Launch, Signal, Wait
from tritonlint.core.graph.facts import Guards, Symbol
from tritonlint.core.graph.memory import Storage, Tensor

if TYPE_CHECKING:
    import networkx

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
    exported: bool = False  # its guards are the ranges that were declared for it, and nothing recompiles it
    is_lone_launch: bool = False  # what wrote its buffers before is not known

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    def storages(self) -> list[Storage]:
        """Lists the storages of the inputs and of the launches' arguments, with repeats."""
        values = [event.value for event in self.all(Input)]
        values += [argument.value for launch in self.all(Launch) for argument in launch.arguments.values()]
        return [value.storage for value in values if isinstance(value, Tensor)]

    @cached_property
    def order(self) -> networkx.DiGraph:
        """A path leads from one event to another if the device finishes the first before it starts the second."""
        import networkx

        order = networkx.DiGraph()
        order.add_nodes_from(self.events)
        last: dict[Hashable, Event] = {}  # by stream
        signals: dict[Hashable, Event] = {}  # by token
        host_wait: Event | None = None
        for event in self.events:
            if host_wait:
                order.add_edge(host_wait, event)
            if isinstance(event, HostWait):
                awaited = list(last.values()) if event.token is None else [signals.get(event.token)]
                order.add_edges_from((earlier, event) for earlier in awaited if earlier)
                host_wait = event
                continue
            if earlier := last.get(event.scope.queue):
                order.add_edge(earlier, event)
            last[event.scope.queue] = event
            if isinstance(event, Signal):
                signals[event.token] = event
            elif isinstance(event, Wait) and event.token in signals:
                order.add_edge(signals[event.token], event)
        return order
