"""Says which worker does each step. A *worker* does what it is given in order, and runs beside the other workers.

The host is one, and so is each stream. Every device has its own *caller's stream*, which is the one that is current
there when the wrapper is called. A collective runs by itself, from its call until it is waited for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from tritonlint.core.aten.calls import is_collective, is_cpu_kernel, row_of
from tritonlint.core.aten.row import Sync
from tritonlint.core.graph.events import Allocate, Bind, Branch, Event, ExternCall, Item, Launch, Signal, Wait
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Storage, Tensor, tensors_in

Worker = Hashable  # HOST, one of the two classes below, or the `queue` of a side stream
HOST = object()
_ON_HOST = ("cpu", "pinned")


@dataclass(frozen=True)
class CallersStream:
    device: int | None


@dataclass(frozen=True)
class Collectives:
    """All collectives on one device. They need not finish in order, but a wait for the device ends them all."""

    device: int | None


def may_overlap(graph: Graph) -> bool:
    """Whether the program has more than one worker. Nearly every program does one thing after another."""
    return any(
        event.scope.queue or (isinstance(event, ExternCall) and (is_collective(event) or is_queued_copy(event)))
        for event in graph.events
    )


def is_queued_copy(event: Event) -> bool:
    """Whether it is a copy to or from pinned memory that the host does not wait for."""
    return isinstance(event, ExternCall) and _copies_pinned(event) and event.arguments["non_blocking"] is True


def _ends_of_copy(event: Event) -> list[Tensor]:
    """Returns the target and the source of a `copy_`, and nothing for any other event."""
    if not isinstance(event, ExternCall) or row_of(event).sync is not Sync.COPY:
        return []
    return list(tensors_in([event.arguments["self"], event.arguments["src"]]))


def _copies_pinned(event: Event) -> bool:
    """Whether it copies between pinned memory and the device, which a stream does in its turn."""
    types = [end.storage.device and end.storage.device.type for end in _ends_of_copy(event)]
    return "pinned" in types and not all(kind in _ON_HOST for kind in types)


def _tensors_of(event: Event) -> list[Tensor]:
    """Lists the tensors that an event allocates or works on."""
    if isinstance(event, Allocate):
        return [event.tensor]
    if isinstance(event, Launch):
        return list(tensors_in([argument.value for argument in event.arguments.values()]))
    return list(tensors_in(list(event.arguments.values()))) if isinstance(event, ExternCall) else []


class Workers:
    """Finds the workers of one graph. A tensor whose device is not stated is on that of the first step to use it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._devices: dict[Storage, Device] = {}
        for event in graph.events:
            self._note_devices(event)
        indices = {device.index for device in self._devices.values() if device.type not in _ON_HOST}
        # Those that the program works on. Where the text gives no index at all, as in an exported model, it is None.
        self.devices: list[int | None] = [*sorted(index for index in indices if index is not None)] or [None]
        self.busy: dict[Worker, set[int | None]] = defaultdict(set)  # the streams with work, and its devices
        for event in graph.events:
            for index in self._indices_of(event):
                self.busy[self._stream_of(event, index)].add(index)

    def _note_devices(self, event: Event) -> None:
        devices, guard = self._devices, event.scope.guard
        if isinstance(event, Item) and event.source.storage in devices:
            devices.setdefault(event.result.storage, event.result.storage.device or devices[event.source.storage])
        operands = _tensors_of(event)
        for tensor in operands:
            devices.setdefault(tensor.storage, tensor.storage.device or (guard.device if guard else Device("cuda")))
        if isinstance(event, ExternCall):
            devices.setdefault(event.result.storage, self._device_of_result(event, operands))

    def _device_of_result(self, call: ExternCall, operands: list[Tensor]) -> Device:
        asked = call.arguments.get("device")
        if row_of(call).sync is Sync.BLOCKS_HOST or is_cpu_kernel(call) or asked == "cpu":
            return Device("cpu")
        if isinstance(asked, Device):
            return asked
        known = [self._devices[operand.storage] for operand in operands]
        guard = call.scope.guard
        if known and asked is None:  # a number on the host may go with tensors on the device
            return next((device for device in known if device.type not in _ON_HOST), Device("cpu"))
        return guard.device if guard else Device("cuda")

    def is_on_host(self, tensor: Tensor) -> bool:
        device = tensor.storage.device or self._devices.get(tensor.storage)
        return device is not None and device.type in _ON_HOST

    def index_of(self, tensor: Tensor) -> int | None:
        device = tensor.storage.device or self._devices.get(tensor.storage)
        return self.devices[0] if device is None or device.index is None else device.index

    def _indices_of(self, event: Event) -> list[int | None]:
        """Lists the devices that an event gives work to. A copy may have two, and a step on the host has none."""
        tensors = _tensors_of(event)
        if isinstance(event, ExternCall):
            tensors.append(event.result)
        indices = list(dict.fromkeys(self.index_of(tensor) for tensor in tensors if not self.is_on_host(tensor)))
        return (indices[:1] or self.devices[:1]) if isinstance(event, Launch) else indices

    def _stream_of(self, event: Event, index: int | None) -> Worker:
        """Finds the stream that is current on a device. Entering a stream of another device does not change it."""
        queue = event.scope.queue
        if queue == 0 or self._graph.stream_devices.get(queue) not in (index, None):
            return CallersStream(index)
        return queue

    def streams_of(self, event: Event) -> list[Worker]:
        """Lists the streams that an event gives work to, or allocates on."""
        return list(dict.fromkeys(self._stream_of(event, index) for index in self._indices_of(event)))

    def starter_of(self, event: Event, tensor: Tensor) -> Worker:
        """Finds the worker in whose turn an event starts to use a tensor."""
        if isinstance(event, Launch) or _copies_pinned(event):
            return (
                self.streams_of(event)[0] if self.is_on_host(tensor) else self._stream_of(event, self.index_of(tensor))
            )
        return HOST if self.is_on_host(tensor) else self._stream_of(event, self.index_of(tensor))

    def of(self, event: Event, tensor: Tensor) -> Worker:
        """Finds the worker that makes an event's use of a tensor."""
        return Collectives(self.index_of(tensor)) if is_collective(event) else self.starter_of(event, tensor)

    def named_by(self, event: Signal | Wait) -> tuple[Worker | None, list[Worker]]:
        """Finds the stream that a Signal or a Wait surely acts on, if there is one, and all that it may act on.

        torch numbers the streams that a model names. Number 0 is the caller's stream on one of the devices. Any other
        number that is given no work may be a caller's stream too, as `torch.cuda.current_stream(1)` is.
        """
        queue = event.scope.queue
        callers: list[Worker] = [CallersStream(index) for index in self.devices]
        if queue == 0 and event.device is not None and self.devices != [None]:
            return CallersStream(event.device), [CallersStream(event.device)]
        if queue == 0:
            return callers[0] if len(callers) == 1 else None, callers
        return queue, [queue] if self.is_distinct(queue) else [queue, *callers]

    def is_distinct(self, stream: Worker) -> bool:
        """Whether a stream is known to be no other name for one of the others."""
        return stream in self.busy or stream in self._graph.stream_devices

    def awaited_by_host(self, event: Event) -> list[Worker]:
        """Lists the streams that the host waits for here, because it needs a value from the device."""
        if isinstance(event, Bind | Branch):
            value = event.source if isinstance(event, Bind) else event.test
            is_on_device = isinstance(value, Tensor) and value.storage.device and not self.is_on_host(value)
            return [self.starter_of(event, value)] if isinstance(value, Tensor) and is_on_device else []
        if not isinstance(event, ExternCall):
            return []
        if ends := _ends_of_copy(event):
            blocks = any(map(self.is_on_host, ends)) and event.arguments["non_blocking"] is not True
        else:
            blocks = row_of(event).sync in (Sync.BLOCKS_HOST, Sync.SIZES_RESULT)
        return self.streams_of(event) if blocks else []
