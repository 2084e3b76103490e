"""Tells what the user most likely sees when an access leaves its buffer."""

from __future__ import annotations

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.results import Consequence
from tritonlint.rules.base.witness import Witness

# The caching allocator keeps tensors side by side, so only an address this far off is likely to be unmapped.
_UNMAPPED_BYTES = 2**30


def of_stray_access(kind: str, bytes_outside: int) -> Consequence:
    if bytes_outside >= _UNMAPPED_BYTES:
        return "crash"
    return "wrong-numbers" if kind == "load" else "corrupted-memory"


def of_overrun(access: MemoryAccess, elements_outside: int, witness: Witness) -> Consequence:
    assert access.pointer is not None
    consequence = of_stray_access(access.kind, elements_outside * access.pointer.dtype.size)
    if consequence != "wrong-numbers":
        return consequence
    is_padding = any(witness.number(axis.live) == 0 for axis in access.flow.active_axes())
    return "crash" if is_padding else "wrong-numbers"  # nothing uses what a padding lane reads


def of_wrong_arithmetic(access: MemoryAccess | None, witness: Witness) -> Consequence:
    """Tell the consequence of a wrong integer by where the machine's arithmetic takes the witness's lane."""
    outside = elements_outside(access, witness)
    return of_overrun(access, outside, witness) if access and outside else "wrong-numbers"


def elements_outside(access: MemoryAccess | None, witness: Witness) -> int:
    """Return how far outside its buffer the machine's arithmetic takes the witness's lane, or 0."""
    if access is None or access.pointer is None or witness.number(access.mask, machine=True) == 0:
        return 0
    offset, width = witness.number(access.pointer.offset, machine=True), access.pointer.dtype.size
    buffer = witness.run.buffers.get(access.pointer.param or "")
    if offset is None or not width:
        return 0
    start, extent = (witness.number(buffer.offset), witness.number(buffer.extent)) if buffer else (0, None)
    offset += (start or 0) // width
    past_the_end = 0 if extent is None else offset + 1 - extent // width
    return max(-offset, past_the_end, 0)
