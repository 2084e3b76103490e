# mypy: allow-untyped-decorators
"""The log: what probes write on the device, and how the host reads it."""

import struct
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from tritonlint.rules.repro.runtime.verdicts import DEVICE, require_memory

# The log starts with the program's id on 3 axes, the fill for integer loads, and a 0.
# After the header come 2 channels, in which each lane has the 7 numbers of a `Lane`.
LOG_HEADER = tl.constexpr(16)
LOG_LANES = tl.constexpr(65536)


@triton.jit
def record(probe_log: tl.tensor, channel: tl.constexpr, live: tl.tensor, key: tl.tensor, value: tl.tensor) -> None:
    """Add a key (usually an address) and a value to each live lane's summary, so that a loop of any length fits."""
    is_float: tl.constexpr = value.dtype.is_floating()
    bits = value.to(tl.float32).to(tl.int32, bitcast=True).to(tl.int64) if is_float else value.to(tl.int64)
    width = (key + 1).to(tl.int64) - key.to(tl.int64)  # of a pointer's element, in bytes
    # Adding this zero broadcasts each operand to the shape of all of them.
    zero = (tl.zeros([1], tl.int64) + key.to(tl.int64) + bits + live.to(tl.int64)) * 0
    number, lanes = key.to(tl.int64) + zero, (live.to(tl.int64) + zero) != 0
    lane = tl.reshape(tl.arange(0, zero.numel), zero.shape) % LOG_LANES
    slot = probe_log + LOG_HEADER + (channel * LOG_LANES + lane) * 7
    tl.atomic_add(slot, zero + 1, lanes, sem="relaxed")
    tl.atomic_min(slot + 1, number, lanes, sem="relaxed")
    tl.atomic_max(slot + 2, number, lanes, sem="relaxed")
    tl.atomic_add(slot + 3, number + bits * 1000003, lanes, sem="relaxed")
    tl.store(slot + 4, bits + zero, lanes)
    tl.store(slot + 5, zero + (1 if is_float else 0), lanes)
    tl.store(slot + 6, zero + width, lanes)


class Lane(NamedTuple):
    """The summary of all that one lane recorded."""

    visits: int
    lowest: int  # key
    highest: int  # key
    digest: int  # of all its keys and values
    bits: int  # of its last value
    is_float: int
    width: int  # of an element, in bytes

    @property
    def value(self) -> float:
        return struct.unpack("f", struct.pack("i", self.bits))[0] if self.is_float else self.bits


def new_log(program: list[int], fill: int) -> torch.Tensor:
    size = LOG_HEADER.value + 2 * LOG_LANES.value * 7
    require_memory(8 * size)
    log = torch.zeros(size, dtype=torch.int64, device=DEVICE)
    log[:4] = torch.tensor([*program, fill])
    log[LOG_HEADER.value + 1 :: 7] = 2**63 - 1  # each lane's `lowest`
    log[LOG_HEADER.value + 2 :: 7] = -(2**63)  # and its `highest`
    return log


def run_program(entry: Any, program: list[int], fill: int = 0, **constants: bool) -> list[dict[int, Lane]]:
    """Run one program of the grid. Return, for each channel, the lanes that were live, by their numbers."""
    log = new_log(program, fill)
    entry[(1,)](log, **constants, num_warps=getattr(entry, "num_warps", 4))
    channels = []
    for rows in log[LOG_HEADER.value :].view(2, -1, 7):
        lanes = rows[:, 0].nonzero().flatten()
        channels.append({lane: Lane(*row) for lane, row in zip(lanes.tolist(), rows[lanes].tolist(), strict=True)})
    return channels
