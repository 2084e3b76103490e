"""Describes tensors as views of numbered storages, with the contents of the storages that may hold indices."""

from __future__ import annotations

import sys
from typing import Any

from tritonlint.capture.launches import contents
from tritonlint.capture.launches.addresses import tensors_at
from tritonlint.capture.launches.sources import Json
from tritonlint.capture.no_gpu.unknown import can_compute

PACKED_BYTES_IN_A_RECORD = 4 << 20

_ADDRESS_TYPES = ("int64", "uint64")


class Storages:
    """The storages of one launch, numbered so that the record shows which arguments share memory."""

    def __init__(self, *, is_mocked: bool, reads_values: bool) -> None:
        self.described: list[Json] = []
        self._is_mocked, self._reads_values = is_mocked, reads_values
        self._numbers: dict[int, int] = {}
        self._device: Any = None
        self._room = PACKED_BYTES_IN_A_RECORD
        self._tables: list[tuple[Any, list[int]]] = []  # the values that may be addresses, with their device
        self._pageable: list[Json] = []  # the entries of the tensors that no GPU can reach

    def view(self, tensor: Any, *, by_alignment: bool) -> Json:
        """Describe a tensor. `by_alignment` says whether Triton specialises the kernel on its address."""
        entry: Json = {"kind": "tensor", "dtype": contents.type_name(tensor)}
        base = tensor if hasattr(tensor, "untyped_storage") else getattr(tensor, "base", None)  # triton.reinterpret
        if base is None or not hasattr(base, "untyped_storage"):
            return entry
        storage = base.untyped_storage()
        if self._is_mocked and not can_compute() and storage.device.type == "cuda" and not storage.nbytes():
            return entry  # its size may be a count that a kernel would have computed, and so is unknown
        start = base.storage_offset() * base.element_size()
        layout = {"shape": list(map(int, base.shape)), "strides": list(map(int, base.stride()))}
        hint = by_alignment and start % 16 == 0
        entry.update(storage=self._number(base), start=int(start), **layout, divisible_by_16=bool(hint))
        if storage.device.type == "cpu" and base.numel() and not base.is_pinned():
            self._pageable.append(entry)
        return entry

    @property
    def is_any_on_a_gpu(self) -> bool:
        return self._device is not None and self._device.type == "cuda"

    def mark_pageable(self) -> None:
        """Say in their entries which tensors the launcher of a GPU refuses."""
        for entry in self._pageable:
            entry["pageable"] = True

    def follow_addresses(self) -> None:
        """Add the storages that the recorded integers point into, each with its address."""
        while self._tables:
            device, values = self._tables.pop()
            for tensor in tensors_at(values, device):
                self.described[self._number(tensor)]["address"] = tensor.untyped_storage().data_ptr()

    def target(self) -> Json:
        """Describe the device of the launch. Tensors that are on no accelerator stand for CUDA ones."""
        torch, device = sys.modules.get("torch"), self._device
        if torch is None or device is None:
            return {"device": "cuda"}
        if device.type != "cuda" or torch.version.hip:
            return {"device": "hip" if device.type == "cuda" else device.type}
        major, minor = torch.cuda.get_device_capability(device)
        return {"device": "cuda", "capability": 10 * major + minor}

    def _number(self, tensor: Any) -> int:
        storage = tensor.untyped_storage()
        if storage._cdata not in self._numbers:
            self._numbers[storage._cdata] = len(self.described)
            entry: Json = {"bytes": int(storage.nbytes())}
            if storage.device.type not in ("cpu", "meta"):
                self._device = storage.device
            if self._reads_values and (held := contents.read(tensor, is_mocked=self._is_mocked)):
                entry["contents"] = described = held.described(self._room)
                self._room -= len(described.get("packed", ""))
                if held.dtype in _ADDRESS_TYPES and "values" in described:
                    self._tables.append((storage.device, described["values"]))
            self.described.append(entry)
        return self._numbers[storage._cdata]
