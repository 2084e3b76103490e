"""Follows a tensor's values back through a wrapper's launches and calls, to the inputs that they come from.

    cumsum_kernel.run(arg0_1, buf0)             # stores a sum of arg0_1
    embedding_kernel.run(buf0, arg1_1, buf1)    # asserts on what it loads from buf0

The indices come from the input `arg0_1`, by way of `cumsum_kernel`. The search goes on through integers only, since the
logits behind an `argmax` come from every weight of the model.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.dtypes import BY_SIGNATURE, DType
from tritonlint.core.graph.events import Allocate, Event, ExternCall, Input, Item, Launch, Merge, Reuse
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.engine.crashes.kernel_flow import KernelFlow

_NOT_WRITING = (Role.READ, Role.PASS_ON, Role.IGNORE, Role.UNKNOWN)


class Read(NamedTuple):
    """A tensor as an event reads it."""

    event: Event
    tensor: Tensor
    dtype: DType | None


@dataclass
class Origin:
    inputs: dict[Input, DType | None] = field(default_factory=dict)
    steps: dict[Launch | ExternCall, None] = field(default_factory=dict)  # an ordered set, the latest first


class Origins:
    def __init__(self, graph: Graph, flow_of: Callable[[Launch], KernelFlow]) -> None:
        self._flow_of = flow_of
        self._position = {event: position for position, event in enumerate(graph.events)}
        # For each storage, the events that write it or start a buffer in it, each with a launch's parameter.
        self._history = defaultdict[Storage, list[tuple[Event, str]]](list)
        for event in graph.events:
            for tensor, parameter in self._made_by(event):
                self._history[tensor.storage].append((event, parameter))

    def _made_by(self, event: Event) -> Iterator[tuple[Tensor, str]]:
        if isinstance(event, Launch):
            for parameter in self._flow_of(event).written():
                yield from ((read.tensor, parameter) for read in reads_of(event, [parameter]))
        elif isinstance(event, ExternCall):
            written = [tensor for tensor, role in calls.roles(event) if role not in _NOT_WRITING]
            yield from ((tensor, "") for tensor in (event.result, *written))
        elif isinstance(event, Item | Merge):
            yield event.result, ""
        elif isinstance(event, Allocate):
            yield event.tensor, ""
        elif isinstance(event, Reuse):
            yield event.new, ""
        elif isinstance(event, Input) and isinstance(event.value, Tensor):
            yield event.value, ""

    def writers(self, read: Read) -> list[tuple[Event, str]]:
        """List the events that gave a tensor its contents, the latest first."""
        found: list[tuple[Event, str]] = []
        for event, parameter in reversed(self._history[read.tensor.storage]):
            if self._position[event] >= self._position[read.event]:
                continue
            if isinstance(event, Allocate) or (isinstance(event, Reuse) and found):
                break
            if not isinstance(event, Reuse):  # a buffer that is updated in place keeps its old contents
                found.append((event, parameter))
        return found

    def of(self, reads: Iterable[Read]) -> Origin:
        origin, pending, seen = Origin(), list(reads), set[tuple[Event, str]]()
        for read in pending:
            is_float = read.dtype is not None and read.dtype.kind == "float"
            for event, parameter in self.writers(read):
                if isinstance(event, Input):
                    origin.inputs.setdefault(event, read.dtype)
                elif isinstance(event, Launch | ExternCall):
                    origin.steps[event] = None
                if not is_float and (event, parameter) not in seen:
                    seen.add((event, parameter))
                    pending += self._reads_behind(event, parameter)
        if integers := [given for given, dtype in origin.inputs.items() if dtype and dtype.is_integer]:
            origin.inputs = {given: origin.inputs[given] for given in integers}
        return origin

    def _reads_behind(self, event: Event, parameter: str) -> list[Read]:
        if isinstance(event, Launch):
            return reads_of(event, self._flow_of(event).sources_of_stores(parameter))
        tensors: Iterable[Tensor] = ()
        if isinstance(event, ExternCall):
            tensors = (tensor for tensor, role in calls.roles(event) if role not in (Role.FILL, Role.IGNORE))
        elif isinstance(event, Item):
            tensors = [event.source]
        elif isinstance(event, Merge):
            tensors = event.sources
        return [Read(event, tensor, tensor.dtype or tensor.storage.unit) for tensor in tensors]


def reads_of(launch: Launch, parameters: Iterable[str]) -> list[Read]:
    """List what a launch passes for these pointers, with the types that its kernel declares."""
    reads = []
    for parameter in parameters:
        argument = launch.arguments.get(parameter)
        if argument and isinstance(argument.value, Tensor):
            declared = BY_SIGNATURE.get(launch.kernel.meta.signature.get(parameter, "").removeprefix("*"))
            reads.append(Read(launch, argument.value, declared or argument.value.dtype))
    return reads
