"""Tells a new launch from a repeat. A key is made at every launch, so it reads no data and makes few calls."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable
from typing import Any

import triton.language as tl

from tritonlint.capture.launches import contents

_PLAIN_TYPES = frozenset({int, bool, str, type(None)})  # a value of one of these is its own key


def key_of(grid: Iterable[Any], values: Iterable[Any], are_constexpr: Iterable[bool], compiled: Any = None) -> Hashable:
    """Return a key that is equal for launches which would get the same verdicts, if their tensors held the same.

    A tensor counts by its dtype, its offset, its storage's size, and which earlier argument shares that storage.
    `compiled` is the kernel's `ASTSource`, if it was compiled before the launch.
    """
    key: list[Any] = [tuple(grid), compiled]
    storages: list[int] = []
    for value, is_constexpr in zip(values, are_constexpr, strict=False):
        if type(value) in _PLAIN_TYPES:
            key.append(value)
        elif type(value) is float and not is_constexpr:
            key.append(float)  # no verdict rests on its value, and a learning rate never repeats
        else:
            key.append(_key(value, storages))
    return tuple(key)


def _key(value: Any, storages: list[int]) -> Hashable:
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        identity = storage._cdata
        storages.append(identity)
        return value.dtype, value.storage_offset(), storage.nbytes(), storages.index(identity), value.is_cpu
    if type(value) is tl.constexpr:
        value = value.value
    if type(value) in _PLAIN_TYPES:
        return (value,)
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", None), *[_key(item, storages) for item in value]
    if hasattr(value, "data_ptr") or hasattr(value, "block_shape"):  # a tensor under another type, or a descriptor
        parts = ("base", "dtype", "shape", "strides", "block_shape")
        return _key([getattr(value, part, None) for part in parts], storages)
    return id(value) if callable(value) else repr(value).partition(" at 0x")[0]  # an address would never repeat


def digest_of(values: Iterable[Any], *, is_mocked: bool) -> bytes:
    """Return a hash of the integers in a launch's tensors. Unlike its key, this waits for the GPU."""
    digest = hashlib.sha256()
    for tensor in contents.index_tensors(values):
        held = contents.read(tensor, is_mocked=is_mocked)
        digest.update(b"read" + held.raw if held else b"unread")
    return digest.digest()


def magnitudes(key: Hashable) -> Hashable:
    """Return a coarser key, which is equal for launches whose numbers have the same lengths in bits."""
    if isinstance(key, tuple):
        return tuple([magnitudes(part) for part in key])
    return key.bit_length() if isinstance(key, int) else key
