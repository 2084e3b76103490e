"""What a wrapper's calls on streams and events do to the order of its work."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from tritonlint.core.graph.events import HostWait, Signal, Stream, Wait
from tritonlint.readers.frontends.python.torch_calls import Where
from tritonlint.readers.frontends.python.values import Queue, Token, Value


def _key(at: Where, stream: Value) -> Hashable:
    """Graphs number their streams, and 0 is the one that they are called on."""
    if isinstance(stream, Queue):
        return stream.key
    return at.builder.scope.queue if stream is None else stream if isinstance(stream, int) else object()


def _token(event: Value) -> Hashable:
    """An object that is fetched by its number may be an event as well as a stream."""
    return event.key if isinstance(event, Queue) else event if isinstance(event, int | Token) else object()


def _on(at: Where, stream: Value, kind: type[Signal | Wait], token: Hashable) -> None:
    with at.builder.within(at.builder.scope._replace(queue=_key(at, stream))):
        at.builder.add(kind, at.site, token)


def _record(at: Where, event: Value, stream: Value = None) -> Value:
    _on(at, stream, Signal, _token(event))
    return event


def _wait(at: Where, event: Value, stream: Value = None) -> None:
    _on(at, stream, Wait, _token(event))


def _synchronize(at: Where, what: Value) -> None:
    if isinstance(what, Queue):
        at.builder.add(HostWait, at.site, _token(_record(at, Token(), what)))
    at.builder.add(HostWait, at.site, _token(what))


def _set_stream(at: Where, stream: Value) -> None:
    at.builder.scope = at.builder.scope._replace(queue=_key(at, stream))


def _wait_stream(at: Where, waiting: Value, other: Value) -> None:
    _wait(at, _record(at, Token(), other), waiting)


def _raw_stream(at: Where, device: Value = None) -> Stream:
    return Stream(device if isinstance(device, int) else None, at.site, at.builder.scope.queue)


def _synchronize_device(at: Where, *_: Value, **__: Value) -> None:
    at.builder.add(HostWait, at.site, None)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("get_raw_stream", "get_cuda_stream"), _raw_stream),
    **dict.fromkeys(
        ("_get_stream_by_index", "get_external_object_by_index", "stream"), lambda at, it: Queue(_key(at, it))
    ),
    "current_stream": lambda at, *_, **__: Queue(at.builder.scope.queue),
    "default_stream": lambda at, *_, **__: Queue(0),
    "set_stream": _set_stream,
    "Stream": lambda at, *_, **__: Queue(object()),
    "Event": lambda at, *_, **__: Token(),
    "synchronize": _synchronize_device,
}
METHODS: dict[str, Callable[..., Value]] = {
    "record": _record,
    "wait": _wait,
    "synchronize": _synchronize,
    "record_event": lambda at, stream, event=None: _record(at, event or Token(), stream),
    "wait_event": lambda at, stream, event: _wait(at, event, stream),
    "wait_stream": _wait_stream,
}
OPERATORS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("streams.fork", "streams.join"), lambda at, old, new: _set_stream(at, new)),
    "streams.record_event": _record,
    "streams.wait_event": _wait,
    "streams.sync_dealloc": lambda at, event, stream, tensor: _wait(at, event, stream),
    "streams.wait_stream": _wait_stream,
    "streams.synchronize_event": _synchronize,
    "streams.synchronize_stream": lambda at, stream: _synchronize(at, Queue(_key(at, stream))),
    "streams.synchronize_device": _synchronize_device,
}
