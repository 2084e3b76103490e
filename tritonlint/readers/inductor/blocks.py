"""Works out the block sizes that a kernel's heuristic, or a tuner after it, may pick.

A block size is a power of two, at most the size hint of its axis and at most its release's largest. So a pointwise
kernel with `size_hints={'x': 512}` may run with any XBLOCK from 1 to 512, and must be safe with each.
"""

from __future__ import annotations

import re
from math import prod

from tritonlint.core.graph.facts import MOST_PROGRAMS
from tritonlint.core.graph.kernels import CompiledBlock
from tritonlint.core.syntax.literals import as_integer, as_mapping
from tritonlint.readers.inductor.metadata import Decorator
from tritonlint.readers.inductor.releases import RELEASES

_BLOCK = re.compile(r"([XYZR]|[RZ]\d+_)BLOCK(_\d+)?")
_POWERS_OF_TWO = [1 << bit for bit in range(31)]
_LEAST_REDUCTION_BLOCK = 4
_MODES_WITH_ONE_CONFIG = (
    "deterministic",
    "batch_invariant",
    "force_filter_reduction_configs",
    "are_deterministic_algorithms_enabled",
    "RSPLIT_SIZE",
)


def choices(meta: Decorator, name: str) -> tuple[int, ...]:
    """Lists the values of a constexpr that the launch leaves open, the most usual first. Empty if not known."""
    is_mix_order_stages = name == "NUM_STAGES" and "RSPLIT_SIZE" in meta.inductor
    stated = meta.inductor.get(name, 1 if is_mix_order_stages else None)
    return _block_choices(meta, name) or ((stated,) if isinstance(stated, int) else ())


def compiled(meta: Decorator, name: str, values: tuple[int, ...]) -> CompiledBlock | None:
    """Says which of a block's `values` the heuristic's own configs may have, or None if it has no hint for its axis."""
    block = _BLOCK.fullmatch(name)
    if not block or not (block[2] or block[1].lower() in meta.size_hints):
        return None
    least, most, axes = min(values), max(values), sorted(meta.size_hints)
    lengths = [hint for prefix, hint in meta.size_hints.items() if prefix[0] == "r"]
    if name in as_mapping(meta.inductor.get("tma_min_block_sizes")):
        return CompiledBlock(least, most)  # some releases add a config with exactly that floor
    if meta.heuristic == "pointwise" and axes == ["x"] and meta.device.type in ("cuda", None):
        # It tries this size and half of it, and with a hint a quarter.
        first = max(256, min(meta.size_hints["x"] // 128, 1024))
        smallest = first // (4 if meta.has_autotune_hints else 2)
        return CompiledBlock(max(least, min(smallest, most)), max(least, min(most, 1024)))
    if meta.heuristic == "reduction" and name[0] == "R" and len(lengths) == 1:
        return CompiledBlock(max(least, min(_LEAST_REDUCTION_BLOCK, most)), most)
    if meta.heuristic == "persistent_reduction" and name == "XBLOCK" and len(axes) == 2 and len(lengths) == 1:
        # Its configs start with one row to a program, unless a hint or a mode picks a single one of them.
        keeps_all = meta.reduction_hint == "DEFAULT" or (meta.reduction_hint == "INNER" and lengths[0] < 256)
        picks_one = meta.pinned or any(map(meta.inductor.get, _MODES_WITH_ONE_CONFIG))
        return CompiledBlock(least, most, is_least_taken=keeps_all and not picks_one)
    return CompiledBlock(least, most)


def _largest(meta: Decorator, prefix: str) -> int:
    """Gives the largest block on an axis that all of the kernel's possible releases allow."""
    oldest, newest = meta.releases
    if prefix == "x":
        release = oldest if oldest.caps_blocks or oldest is newest else RELEASES[1]
        return (meta.device.type == "hip" and release.largest_x_on_rocm) or release.largest_x
    if prefix[0] != "r":
        return 1024
    return oldest.largest_r if prefix in ("r", "r0_") else min(oldest.largest_r, 32768)


def _block_choices(meta: Decorator, name: str) -> tuple[int, ...] | None:
    block = _BLOCK.fullmatch(name)
    if not block or not meta.is_tiled:
        return None
    prefix, inductor, combo = block[1].lower(), meta.inductor, as_mapping(meta.inductor.get("combo_grid_meta"))
    hint = meta.size_hints.get(prefix)
    if block[2]:  # a part of a combo kernel has hints of its own
        hint = as_integer(as_mapping(combo.get(f"size_hints{block[2]}")).get(prefix))
    if meta.stated.get(f"{prefix}numel") == 1 or (prefix == "x" and inductor.get("no_x_dim")):
        hint = 1
    if meta.native_matmul and prefix[0] == "z":
        return (1,)
    if prefix[0] == "r" and hint and (meta.heuristic == "persistent_reduction" or inductor.get("persistent_reduction")):
        return (hint,)
    low, high = _of_matmul(meta, prefix, hint) if meta.native_matmul else _of_hint(meta, prefix, hint)
    floors = [low, as_mapping(inductor.get("tma_min_block_sizes")).get(name)]
    if prefix == "x" or prefix[0] == "r":
        floors.append(inductor.get(f"min_{prefix[0]}block"))
    if meta.heuristic == "split_scan" and prefix[0] == "r":
        # The tuner does not know this floor, although the workspace is sized by it.
        least = as_integer(inductor.get("min_split_scan_rblock")) or 256
        high = max(high, least)
        # Up to 2.12, torch adds a config with exactly a descriptor's floor, which is below this one.
        has_lower_config = floors[1] is not None and meta.releases.oldest.minor <= 11
        floors.append(None if _is_descended(meta) or has_lower_config else least)
    low = max(floor for floor in floors if isinstance(floor, int))
    sizes = [size for size in _POWERS_OF_TWO if low <= size <= high or size == low] or [1]
    if prefix == "x" and (rows := as_integer(inductor.get("RSPLIT_SIZE"))):
        sizes = [size for size in sizes if rows % size == 0] or [1]
    if default := as_integer(as_mapping(combo.get("default_config")).get(name)):
        sizes = list({*sizes, default})
    usual = _usual(meta, prefix)
    return tuple(sorted(sizes, key=lambda size: (size > usual, abs(size - usual))))


def _is_descended(meta: Decorator) -> bool:
    """Whether coordinate descent may halve and double its blocks."""
    is_held = meta.inductor.get("deterministic") and any(prefix[0] == "r" for prefix in meta.size_hints)
    return bool(meta.inductor.get("coordinate_descent_tuning")) and not is_held


def _of_matmul(meta: Decorator, prefix: str, hint: int | None) -> tuple[int, int]:
    """Gives the lowest and highest block of a native matmul, which come from a table that ignores the hints."""
    return 16, max(128, min(hint or 128, _largest(meta, prefix))) if _is_descended(meta) else 128


def _of_hint(meta: Decorator, prefix: str, hint: int | None) -> tuple[int, int]:
    """Gives the lowest and highest block that an axis with this size hint may get."""
    low, largest = 1, _largest(meta, prefix)
    high = min(hint or largest, largest)
    if prefix == "x" and (rows := as_integer(meta.inductor.get("RSPLIT_SIZE"))):
        high = min(rows, meta.releases.oldest.largest_mix_order_x)
    elif prefix == "x" and meta.inductor.get("batch_invariant") and meta.heuristic == "persistent_reduction":
        # The heuristic is told of at least 4096 rows, and fills a program with up to 4096 elements.
        length = prod(size for axis, size in meta.size_hints.items() if axis[0] == "r")
        high = high if meta.inductor.get("no_x_dim") else max(high, min(4096 // length, 128), min(512 // length, 512))
    is_tiled_reduction = "y" in meta.size_hints and any(axis[0] == "r" for axis in meta.size_hints)
    if prefix[0] != "r" and hint and not _is_descended(meta) and not is_tiled_reduction:
        # The other heuristics grow a block until the hinted grid can be launched.
        limit = MOST_PROGRAMS[0 if prefix == "x" else 1]
        while low * limit < hint and (low < high or not meta.releases.newest.caps_blocks):
            low *= 2
    return low, high


def _usual(meta: Decorator, prefix: str) -> int:
    """Guesses the block that torch picks by default. It only orders the choices, so that witnesses are realistic."""
    if isinstance(rows := meta.inductor.get("RSPLIT_SIZE"), int):
        return min(max(rows // 32, 4 if meta.size_hints.get("r0_", 1024) <= 512 else 1), 16)
    tiled = sum(name.endswith("BLOCK") for name in meta.params) > 1
    if meta.heuristic.endswith("reduction") or any(name[0] == "r" for name in meta.size_hints):
        return 8 if prefix[0] != "r" else 1024
    return 32 if tiled else 1024
