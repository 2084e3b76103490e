"""The block sizes that a kernel's heuristic may pick."""

from __future__ import annotations

import re

from ..graph.facts import MOST_PROGRAMS
from .metadata import Decorator
from .releases import RELEASES

_BLOCK = re.compile(r"([XYZR]|[RZ]\d+_)BLOCK(_\d+)?")


def choices(meta: Decorator, name: str) -> tuple[int, ...]:
    """The values of a constexpr that the launch leaves open, the most usual first; none if they are not known."""
    stated = meta.inductor.get(name, 1 if name == "NUM_STAGES" and "RSPLIT_SIZE" in meta.inductor else None)
    return _block_choices(meta, name) or ((stated,) if isinstance(stated, int) else ())


def _largest(meta: Decorator, prefix: str) -> int:
    oldest, newest = meta.releases
    if prefix == "x":
        release = oldest if oldest.caps_blocks or oldest is newest else RELEASES[1]
        return (meta.device.type == "hip" and release.largest_x_on_rocm) or release.largest_x
    return 1024 if prefix[0] != "r" else oldest.largest_r if prefix in ("r", "r0_") else min(oldest.largest_r, 32768)


def _block_choices(meta: Decorator, name: str) -> tuple[int, ...] | None:
    block = _BLOCK.fullmatch(name)
    if not block or not meta.is_tiled:
        return None
    prefix, inductor = block[1].lower(), meta.inductor
    hint = None if block[2] else meta.size_hints.get(prefix)
    if meta.stated.get(f"{prefix}numel") == 1 or (prefix == "x" and inductor.get("no_x_dim")):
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
        while smallest * limit < hint and (smallest < high or not meta.releases.newest.caps_blocks):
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


def _usual(meta: Decorator, prefix: str) -> int:
    if isinstance(rows := meta.inductor.get("RSPLIT_SIZE"), int):
        return min(max(rows // 32, 4 if meta.size_hints.get("r0_", 1024) <= 512 else 1), 16)
    tiled = sum(name.endswith("BLOCK") for name in meta.params) > 1
    if meta.heuristic.endswith("reduction") or any(name[0] == "r" for name in meta.size_hints):
        return 8 if prefix[0] != "r" else 1024
    return 32 if tiled else 1024
