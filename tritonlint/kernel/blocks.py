"""The block sizes that a kernel's heuristic may pick."""

from __future__ import annotations

import re

from ..wrapper.metadata import KernelMeta

_BLOCK = re.compile(r"([XYZR]|[RZ]\d+_)BLOCK(_\d+)?")
MOST_PROGRAMS = (2**31 - 1, 65535, 65535)


def _largest(meta: KernelMeta, prefix: str) -> int:
    """Inductor drops a mask when the count is a multiple of this, so a kernel must hold up to it."""
    newest = meta.dialect.newest
    if prefix == "x":
        on_rocm = meta.device_type == "hip" and newest >= 10 and meta.dialect.oldest >= 10
        return 1024 if newest == 0 else 2048 if meta.dialect.oldest <= 5 else 8192 if on_rocm else 4096
    if prefix[0] != "r":
        return 1024
    return 2048 if meta.dialect.oldest <= 2 else 4096 if newest == 3 else 65536 if prefix in ("r", "r0_") else 32768


def block_choices(meta: KernelMeta, name: str) -> tuple[int, ...] | None:
    """Powers of two, the most usual first. None if `name` is not a block size that Inductor tunes."""
    block = _BLOCK.fullmatch(name)
    if not block or not meta.is_tiled_by_inductor:
        return None
    prefix, inductor = block[1].lower(), meta.inductor
    hint = None if block[2] else meta.size_hints.get(prefix)
    if meta.static_numbers.get(f"{prefix}numel") == 1 or (prefix == "x" and inductor.get("no_x_dim")):
        hint = 1
    if meta.native_matmul and prefix[0] == "z":
        return (1,)
    if prefix[0] == "r" and hint and (meta.heuristic == "persistent_reduction" or inductor.get("persistent_reduction")):
        return (hint,)
    largest = _largest(meta, prefix)
    smallest, high = 1, min(hint or largest, largest)
    if prefix == "x" and isinstance(rows := inductor.get("RSPLIT_SIZE"), int):
        high = rows
    if prefix[0] != "r" and hint and not (prefix == "y" and inductor.get("coordinate_descent_tuning")):
        # The heuristic grows a block until the hinted grid can be launched.
        limit = MOST_PROGRAMS[0 if prefix == "x" else 1]
        while smallest * limit < hint and (smallest < high or meta.dialect.newest == 0):
            smallest *= 2
    floors = [smallest, inductor.get("min_xblock" if prefix == "x" else "min_rblock" if prefix[0] == "r" else "")]
    if isinstance(for_descriptors := inductor.get("tma_min_block_sizes"), dict):
        floors.append(for_descriptors.get(name))
    if meta.heuristic == "split_scan" and prefix[0] == "r":
        floors.append(inductor.get("min_split_scan_rblock", 256))
    if meta.native_matmul:
        floors.append(16)
    smallest = max(floor for floor in floors if isinstance(floor, int))
    sizes = [1 << bit for bit in range(31) if smallest <= 1 << bit <= max(high, smallest)] or [1]
    usual = _usual(meta, prefix)
    return tuple(sorted(sizes, key=lambda size: (size > usual, abs(size - usual))))


def _usual(meta: KernelMeta, prefix: str) -> int:
    if isinstance(rows := meta.inductor.get("RSPLIT_SIZE"), int):
        return min(max(rows // 32, 4 if meta.size_hints.get("r0_", 1024) <= 512 else 1), 16)
    tiled = sum(name.endswith("BLOCK") for name in meta.params) > 1
    if meta.heuristic.endswith("reduction") or any(name[0] == "r" for name in meta.size_hints):
        return 8 if prefix[0] != "r" else 1024
    return 32 if tiled else 1024
