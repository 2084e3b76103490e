"""How many programs each of Inductor's kinds of grid has on each axis, in terms of the block sizes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from tritonlint.core.graph.facts import MOST_PROGRAMS, Count, Formula, GridTerms
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Var

_ONE = Count(1)


def _cover(terms: GridTerms, prefix: str, block_name: str = "") -> Count:
    """Counts the programs that it takes to cover an axis, with one block each."""
    elements, block = terms.sizes[f"{prefix}numel"], terms.block(block_name or f"{prefix.upper()}BLOCK")
    return Count(build.ceildiv(elements, block), (elements, block) if isinstance(block, Var) else None)


def _plain(terms: GridTerms) -> list[Count]:
    """Gives each tiled axis a grid axis. From torch 2.16 on, several may share z."""
    depth = [_cover(terms, name.removesuffix("numel")) for name in terms.sizes if name[0] == "z"] or [_ONE]
    z = depth[0] if len(depth) == 1 else Count(reduce(build.mul, (count.programs for count in depth)))
    return [_cover(terms, "x"), _cover(terms, "y") if "ynumel" in terms.sizes else _ONE, z]


def _spilled(rows: Count, divide: Callable[[Expr, Expr], Expr] = build.ceildiv) -> list[Count]:
    """Gives the y and z counts, when programs that y cannot hold go on z."""
    layers = build.maximum(build.ceildiv(rows.programs, MOST_PROGRAMS[1]), 1)
    if layers == 1:
        return [rows, _ONE]
    return [Count(build.within(divide(rows.programs, layers), 0, MOST_PROGRAMS[1])), Count(layers)]


def _combo(order: str, terms: GridTerms) -> list[Count]:
    """A combo kernel runs several parts in one launch: one after another along x, or taking turns."""
    sizes, options, block = terms
    flat = order == "SequentialFlatten"  # each part has its own block sizes, and its y is folded into x
    parts = range(min(options["num_kernels"], len(sizes) + 1))

    def blocks(prefix: str, part: int) -> Expr:
        name = f"{prefix.upper()}BLOCK" + (f"_{part}" if flat else "")
        size = 1 if prefix == "x" and options.get(f"no_x_dim_{part}") else options.get(name) or block(name)
        return build.ceildiv(sizes[f"{prefix}numel_{part}"], size)

    across = [blocks("x", part) for part in parts]
    down = [blocks("y", part) if f"ynumel_{part}" in sizes else 1 for part in parts]
    if order == "RoundRobin":
        x = build.mul(build.fold(build.maximum, across, 0), len(parts))
    else:
        x = build.fold(build.add, map(build.mul, across, down) if flat else across, 0)
    rows = [_ONE, _ONE] if flat else _spilled(Count(build.fold(build.maximum, down, 1)))
    return [Count(build.maximum(x, options.get("min_blocks", 0))), *rows]


# By the class names of recent releases.
FORMULAS: dict[str, Formula] = {
    **dict.fromkeys(("Grid1D", "Grid2D", "Grid3D", "GridND"), _plain),
    **{f"{way}ComboKernelGrid": partial(_combo, way) for way in ("Sequential", "SequentialFlatten", "RoundRobin")},
    "Grid2DWithYZOverflow": lambda terms: [_cover(terms, "x"), *_spilled(_cover(terms, "y"))],
    "Grid2DWithYZRemainderLost": lambda terms: [_cover(terms, "x"), *_spilled(_cover(terms, "y"), build.floordiv)],
    "BatchMatmulGrid3D": lambda terms: _plain(terms)[::-1],
    "CooperativeReductionGrid": lambda terms: [Count(terms.block("RSPLIT")), _cover(terms, "x"), _ONE],
    "SplitScanGrid": lambda terms: [
        _cover(terms, "r0_" if "r0_numel" in terms.sizes else "r"), Count(terms.sizes["xnumel"]), _ONE
    ],
    "MixOrderReductionGrid": lambda terms: [_cover(terms, "x", "RSPLIT_SIZE"), _ONE, _ONE],
}  # fmt: skip
