"""Models a wrapper's calls on streams and CUDA events, as the events that order its work."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from tritonlint.core.graph.events import HostWait, Signal, Stream, Wait
from tritonlint.core.graph.memory import Device
from tritonlint.readers.frontends.python.torch_calls import named_device
from tritonlint.readers.frontends.python.values import Queue, Token, Value
from tritonlint.readers.frontends.wrapper.tensors import Place, on_stream, synchronize_stream


def _device(value: Value) -> Device | None:
    """Reads the `device` argument of a function of `torch.cuda`. None stands for the current device."""
    return Device("cuda", value) if value is None or isinstance(value, int) else named_device(value)


def _index(place: Place, device: Value) -> int | None:
    named, guard = _device(device), place.builder.scope.guard
    if named and named.index is None and guard:
        return guard.device.index
    return named.index if named else None


def _new_stream(place: Place, index: int | None) -> Queue:
    devices = place.builder.graph.stream_devices
    key = f"stream {len(devices)}"
    devices[key] = index
    return Queue(key, index)


def _current_stream(place: Place, device: Value = None) -> Queue:
    """Each device has a current stream of its own, so entering a stream of one leaves the others' as they are."""
    key, index = place.builder.scope.queue, _index(place, device)
    assert isinstance(key, int | str)
    own = place.builder.graph.stream_devices.get(key)
    if own is None:  # Inductor enters a numbered stream under the guard of its device
        own = _index(place, None)
    return Queue(key if own in (index, None) or index is None else 0, index)


def _queue(place: Place, stream: Value) -> Queue:
    """Identifies a stream. Wrappers number theirs, None is the current one, and an unknown one equals no other."""
    if isinstance(stream, Queue):
        return stream
    if stream is None:
        return _current_stream(place)
    return Queue(stream if isinstance(stream, int) else f"unknown stream {place.builder.checkpoint()}")


def _handle(place: Place, stream: Value) -> Stream:
    queue = _queue(place, stream)
    return Stream(queue.device, place.site, queue.key)


def _token(event: Value) -> Hashable:
    """Identifies a CUDA event. An object that is fetched by its number may be one, and is held as a Queue."""
    if isinstance(event, Queue):
        return event.key
    return event if isinstance(event, int | Token) else object()


def _record(place: Place, event: Value, stream: Value = None) -> Value:
    on_stream(place, _handle(place, stream), Signal, _token(event))
    return event


def _wait(place: Place, event: Value, stream: Value = None) -> None:
    on_stream(place, _handle(place, stream), Wait, _token(event))


def _synchronize_stream(place: Place, stream: Value) -> None:
    synchronize_stream(place, _handle(place, stream))


def _synchronize_event(place: Place, event: Value) -> None:
    place.builder.add(HostWait, place.site, _token(event))


def _synchronize(place: Place, what: Value) -> None:
    """What was fetched by its number may be a stream or an event, so the host waits for it as both."""
    if isinstance(what, Queue):
        _synchronize_stream(place, what)
    _synchronize_event(place, what)


def _set_stream(place: Place, stream: Value) -> None:
    place.builder.scope = place.builder.scope._replace(queue=_queue(place, stream).key)


def _wait_stream(place: Place, waiting: Value, other: Value) -> None:
    _wait(place, _record(place, Token(), other), waiting)


def _raw_stream(place: Place, device: Value = None) -> Stream:
    return Stream(device if isinstance(device, int) else None, place.site, _current_stream(place, device).key)


def _synchronize_device(place: Place, device: Value = None) -> None:
    place.builder.add(HostWait, place.site, None, _device(device))


def _synchronize_by_index(place: Place, device_type: Value, device_index: Value) -> None:
    if isinstance(device_type, str) and (device_index is None or isinstance(device_index, int)):
        _synchronize_device(place, Device(device_type, device_index))
    else:
        place.builder.add(HostWait, place.site, None)


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("get_raw_stream", "get_cuda_stream", "get_xpu_stream"), _raw_stream),
    **dict.fromkeys(("_get_stream_by_index", "get_external_object_by_index", "stream"), _queue),
    "current_stream": _current_stream,
    "default_stream": lambda place, device=None: Queue(0, _index(place, device)),
    "set_stream": _set_stream,
    "Stream": lambda place, device=None, priority=0: _new_stream(place, _index(place, device)),
    "Event": lambda place, *_, **__: Token(),
    "synchronize": _synchronize_device,
}
METHODS: dict[str, Callable[..., Value]] = {
    "record": _record,
    "wait": _wait,
    "synchronize": _synchronize,
    "record_event": lambda place, stream, event=None: _record(place, event or Token(), stream),
    "wait_event": lambda place, stream, event: _wait(place, event, stream),
    "wait_stream": _wait_stream,
}
OPERATORS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("streams.fork", "streams.join"), lambda place, old, new: _set_stream(place, new)),
    "streams.record_event": _record,
    "streams.wait_event": _wait,
    "streams.sync_dealloc": lambda place, event, stream, tensor: _wait(place, event, stream),
    "streams.wait_stream": _wait_stream,
    "streams.synchronize_event": _synchronize_event,
    "streams.synchronize_stream": _synchronize_stream,
    "streams.synchronize_device": _synchronize_by_index,
}
