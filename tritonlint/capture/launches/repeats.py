"""Tells a new launch from a repeat. This runs at every launch, so it touches no data and builds only tuples."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from tritonlint.capture.launches.calls import Call


def key_of(call: Call, constexprs: frozenset[str]) -> Hashable:
    storages: dict[int, int] = {}
    # No verdict rests on the value of a float that is passed at run time, and a learning rate never repeats.
    return call.grid, *[
        value
        if type(value) is int or value is None
        else float
        if type(value) is float and name not in constexprs
        else _key(value, storages)
        for name, value in call.arguments.items()
    ]


def _key(value: Any, storages: dict[int, int]) -> Hashable:
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        alias = storages.setdefault(storage._cdata, len(storages))
        return value.dtype, value.shape, value.stride(), value.storage_offset(), storage.nbytes(), alias
    if isinstance(value, int | float | str):
        return repr(value)  # so that True is not 1, and nan is nan
    if isinstance(value, tuple | list):
        return tuple([each if type(each) is int else _key(each, storages) for each in value])
    if hasattr(value, "base"):  # a descriptor, or a tensor under another type
        layout = [getattr(value, part, None) for part in ("dtype", "shape", "strides", "block_shape")]
        return _key([value.base, *layout], storages)
    if hasattr(value, "data_ptr"):
        return str(value.dtype)
    if callable(value) and not hasattr(value, "value"):
        return id(value)
    return repr(value).partition(" at 0x")[0]


def magnitudes(key: Hashable) -> Hashable:
    """Equal for launches whose numbers have the same lengths in bits."""
    if isinstance(key, tuple):
        return tuple([magnitudes(each) for each in key])
    return key.bit_length() if isinstance(key, int) else key
