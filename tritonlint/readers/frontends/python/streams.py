"""Models a wrapper's calls on streams and CUDA events, as the events that order its work."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from tritonlint.core.graph.events import HostWait, Signal, Stream, Wait
from tritonlint.readers.frontends.python.values import Queue, Token, Value
from tritonlint.readers.frontends.wrapper.tensors import Place, on_stream


def _key(place: Place, stream: Value) -> Hashable:
    """Identifies a stream. Wrappers number theirs, None is the current one, and an unknown one equals no other."""
    if isinstance(stream, Queue):
        return stream.key
    if stream is None:
        return place.builder.scope.queue
    return stream if isinstance(stream, int) else object()


def _token(event: Value) -> Hashable:
    """Identifies a CUDA event. An object that is fetched by its number may be one, and is held as a Queue."""
    if isinstance(event, Queue):
        return event.key
    return event if isinstance(event, int | Token) else object()


def _record(place: Place, event: Value, stream: Value = None) -> Value:
    on_stream(place, _key(place, stream), Signal, _token(event))
    return event


def _wait(place: Place, event: Value, stream: Value = None) -> None:
    on_stream(place, _key(place, stream), Wait, _token(event))


def _synchronize(place: Place, what: Value) -> None:
    if isinstance(what, Queue):  # it may be a stream or an event, so the host waits for it as both
        place.builder.add(HostWait, place.site, _token(_record(place, Token(), what)))
    place.builder.add(HostWait, place.site, _token(what))


def _set_stream(place: Place, stream: Value) -> None:
    place.builder.scope = place.builder.scope._replace(queue=_key(place, stream))


def _wait_stream(place: Place, waiting: Value, other: Value) -> None:
    _wait(place, _record(place, Token(), other), waiting)


def _raw_stream(place: Place, device: Value = None) -> Stream:
    return Stream(device if isinstance(device, int) else None, place.site, place.builder.scope.queue)


def _synchronize_device(place: Place, *_: Value, **__: Value) -> None:
    place.builder.add(HostWait, place.site, None)


# By the last part of the function's name.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("get_raw_stream", "get_cuda_stream", "get_xpu_stream"), _raw_stream),
    **dict.fromkeys(
        ("_get_stream_by_index", "get_external_object_by_index", "stream"),
        lambda place, index: Queue(_key(place, index)),
    ),
    "current_stream": lambda place, *_, **__: Queue(place.builder.scope.queue),
    "default_stream": lambda place, *_, **__: Queue(0),
    "set_stream": _set_stream,
    "Stream": lambda place, *_, **__: Queue(object()),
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
    "streams.synchronize_event": _synchronize,
    "streams.synchronize_stream": lambda place, stream: _synchronize(place, Queue(_key(place, stream))),
    "streams.synchronize_device": _synchronize_device,
}
