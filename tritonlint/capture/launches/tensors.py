"""Describes tensors as views of numbered storages, with the contents of the storages that may hold indices."""

from __future__ import annotations

import sys
from typing import Any

from tritonlint.capture.launches.sources import Json

LARGEST_READ_BYTES = 1 << 20
MOST_VALUES = 4096
_INDEX_TYPES = ("int16", "int32", "int64")


class Storages:
    """The storages of one launch, numbered so that the record shows which arguments share memory."""

    def __init__(self, is_mocked: bool) -> None:
        self.described: list[Json] = []
        self._is_mocked = is_mocked
        self._numbers: dict[int, int] = {}
        self._device: Any = None

    def view(self, tensor: Any, by_alignment: bool) -> Json:
        """Describe a tensor. `by_alignment` says whether Triton specialises the kernel on its address."""
        entry: Json = {"kind": "tensor", "dtype": _type_name(tensor)}
        base = tensor if hasattr(tensor, "untyped_storage") else getattr(tensor, "base", None)  # triton.reinterpret
        if base is None or not hasattr(base, "untyped_storage"):
            return entry
        if self._is_mocked and base.untyped_storage().device.type == "cuda" and not base.untyped_storage().nbytes():
            return entry  # its size may be a count that a kernel would have computed, and so is unknown
        start = base.storage_offset() * base.element_size()
        layout = {"shape": list(map(int, base.shape)), "strides": list(map(int, base.stride()))}
        hint = by_alignment and start % 16 == 0
        return {**entry, "storage": self._number(base), "start": int(start), **layout, "divisible_by_16": bool(hint)}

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
            if self._can_read(tensor, storage) and (contents := self._contents(tensor, storage)):
                entry["contents"] = contents
            self.described.append(entry)
        return self._numbers[storage._cdata]

    def _can_read(self, tensor: Any, storage: Any) -> bool:
        """Return whether a storage is a small one of indices, whose true values can be read without harm."""
        if _type_name(tensor) not in _INDEX_TYPES or not 0 < storage.nbytes() <= LARGEST_READ_BYTES:
            return False
        if storage.device.type != "cuda":
            return bool(storage.device.type == "cpu")
        # On the mock a change in place has no effect, so a tensor that had one, or does not count them, may be stale.
        if self._is_mocked and (tensor.is_inference() or tensor._version):
            return False
        # Reading synchronises, which would break the capture of a CUDA graph and trip torch's check for syncs.
        cuda = sys.modules["torch"].cuda
        return not cuda.is_current_stream_capturing() and not cuda.get_sync_debug_mode()

    def _contents(self, tensor: Any, storage: Any) -> Json | None:
        torch = sys.modules["torch"]
        # A mode that counts or replays operators must not see these.
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            whole = torch.empty(0, dtype=tensor.dtype, device=storage.device).set_(storage).cpu()
            low, high = map(int, whole.aminmax())
            values = {"values": whole.tolist()} if whole.numel() <= MOST_VALUES else {}
        if self._is_mocked and storage.device.type == "cuda" and low == high == 0:  # no kernel has filled it
            return None
        return {"dtype": _type_name(tensor), "low": low, "high": high, **values}


def _type_name(tensor: Any) -> str:
    """Return a dtype's name without its module, as torch or Triton spells it."""
    return str(tensor.dtype).rpartition(".")[2]
