"""Finds the tensors that a table of addresses points into, as in `torch.tensor([t.data_ptr() for t in tensors])`."""

from __future__ import annotations

import gc
import sys
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

# Neither CUDA nor the C library hands out an address outside this range.
_PLAUSIBLE = range(1 << 16, 1 << 57)


def tensors_at(addresses: Iterable[int], device: Any) -> list[Any]:
    """Return a tensor for each storage on a device that holds one of these addresses, in the order of their addresses.

    No allocator tells the size that was asked for on every device, so they are looked for among Python's objects.
    """
    wanted = sorted({address for address in addresses if address in _PLAUSIBLE})
    if not wanted:
        return []
    torch = sys.modules["torch"]
    found: dict[int, Any] = {}
    with torch._C.DisableTorchFunction():
        for tensor in gc.get_objects():
            if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or not torch._C._has_storage(tensor):
                continue
            if tensor.device != device or torch._is_functional_tensor(tensor):
                continue
            storage = tensor.untyped_storage()
            start = storage.data_ptr()
            nearest = bisect_left(wanted, start)
            if nearest < len(wanted) and wanted[nearest] < start + storage.nbytes():
                # Two storages may wrap one allocation, and all of the longer one is there.
                found[start] = max(found.get(start, tensor), tensor, key=lambda held: held.untyped_storage().nbytes())
    return [found[start] for start in sorted(found)]
