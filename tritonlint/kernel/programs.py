"""How many programs a launch has on each axis, in terms of the block sizes."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from ..prove import build
from ..prove.terms import Expr, Var
from ..wrapper.facts import Grid
from .blocks import MOST_PROGRAMS


class Count(NamedTuple):
    programs: Expr
    covers: tuple[Expr, Var] | None = None  # (elements, block size), if each program takes one block of them


_ONE = Count(1)


def program_counts(grid: Grid, sizes: dict[str, Expr], block: Callable[[str], Expr]) -> list[Count]:
    """Raises KeyError if the grid is of an unknown kind, or lacks a size."""

    def cover(prefix: str, block_name: str = "") -> Count:
        return _covering(sizes[f"{prefix}numel"], block(block_name or f"{prefix.upper()}BLOCK"))

    kind = grid.kind
    outer = [name.removesuffix("numel") for name in sizes if name[0] == "z"]
    if kind == "Fixed":
        return [Count(sizes[axis]) for axis in "xyz"]
    if kind.endswith("ComboKernelGrid"):
        return _combo(kind, dict(grid.options), sizes, block)
    if kind in ("Grid1D", "Grid2D", "Grid3D", "GridND"):
        depth = [cover(prefix) for prefix in outer] or [_ONE]
        z = depth[0] if len(depth) == 1 else Count(reduce(build.mul, (each.programs for each in depth)))
        return [cover("x"), cover("y") if "ynumel" in sizes else _ONE, z]
    if kind in ("Grid2DWithYZOverflow", "Grid2DWithYZRemainderLost"):
        return [cover("x"), *_spilled(cover("y"), build.ceildiv if kind.endswith("Overflow") else build.floordiv)]
    if kind == "BatchMatmulGrid3D" and outer:
        return [cover(outer[0]), cover("y"), cover("x")]
    if kind == "CooperativeReductionGrid":
        return [Count(block("RSPLIT")), cover("x"), _ONE]
    if kind == "SplitScanGrid":
        return [cover("r0_" if "r0_numel" in sizes else "r"), Count(sizes["xnumel"]), _ONE]
    if kind == "MixOrderReductionGrid":
        return [cover("x", "RSPLIT_SIZE"), _ONE, _ONE]
    raise KeyError(kind)


def _covering(elements: Expr, block: Expr) -> Count:
    return Count(build.ceildiv(elements, block), (elements, block) if isinstance(block, Var) else None)


def _spilled(rows: Count, divide: Callable[[Expr, Expr], Expr] = build.ceildiv) -> list[Count]:
    """The y and z counts, when programs that y cannot hold go on z."""
    layers = build.maximum(build.ceildiv(rows.programs, MOST_PROGRAMS[1]), 1)
    if layers == 1:
        return [rows, _ONE]
    return [Count(build.within(divide(rows.programs, layers), 0, MOST_PROGRAMS[1])), Count(layers)]


def _combo(kind: str, options: dict[str, int], sizes: dict[str, Expr], block: Callable[[str], Expr]) -> list[Count]:
    flat = kind == "SequentialFlattenComboKernelGrid"
    parts = range(min(options["num_kernels"], len(sizes) + 1))

    def blocks(prefix: str, part: int) -> Expr:
        name = f"{prefix.upper()}BLOCK" + (f"_{part}" if flat else "")
        size = 1 if prefix == "x" and options.get(f"no_x_dim_{part}") else options.get(name) or block(name)
        return build.ceildiv(sizes[f"{prefix}numel_{part}"], size)

    across = [blocks("x", part) for part in parts]
    down = [blocks("y", part) if f"ynumel_{part}" in sizes else 1 for part in parts]
    if kind == "RoundRobinComboKernelGrid":
        x = build.mul(build.fold(build.maximum, across, 0), len(parts))
    else:
        x = build.fold(build.add, map(build.mul, across, down) if flat else across, 0)
    rows = [_ONE, _ONE] if flat else _spilled(Count(build.fold(build.maximum, down, 1)))
    return [Count(build.maximum(x, options.get("min_blocks", 0))), *rows]
