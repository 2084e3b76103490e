"""Recovers a launch's block sizes from its grid, which is all that a C++ wrapper shows of them.

The kernel's decorator declares a formula, such as `ceil(xnumel / XBLOCK)`, and the wrapper computes the counts of
programs. If it writes `(xnumel + 255) / 256`, XBLOCK is read off the divisor. If it only says 3 for `xnumel = 600`,
each power of two is tried, and 256 alone fits. Where several fit, the block size stays open.

A wrapper that tunes at its first call has no block sizes yet. Primes stand in for them, which is enough to tell
whether the wrapper's formula is the declared one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product

from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import Variant
from tritonlint.core.graph.facts import Grid, GridTerms, fixed_grid
from tritonlint.core.graph.memory import Sizes
from tritonlint.readers.frontends.cpp.parse import CppFunction
from tritonlint.readers.inductor import grids, launches
from tritonlint.readers.inductor.kernels import GeneratedKernel
from tritonlint.readers.inductor.metadata import Setting

# What stands in for a block size that is tuned at the first call, by the field of the tuner's result that holds it.
STAND_INS = {"xblocks": 7, "yblocks": 5, "zblocks": 3, "r0blocks": 11, "rsplit": 13, "rsplit_size": 17}
_NUMEL = re.compile(r"([xyzr]|[rz]\d+_)numel(_\d+)?")
_POWERS = tuple(1 << bit for bit in range(17))
_MOST_SEARCHED_BLOCKS = 3
# Two grids in dynamic sizes are taken to be one formula if they agree at these.
_PROBES = (1009, 2, 3, 64, 65, 4097, 2**16 + 1, 2**22 + 5, 2**31 + 11, 2**35)


def divisors_in(launcher: CppFunction) -> dict[str, int]:
    """Finds the block sizes that a launcher divides by, as in `(xnumel + (256 - 1)) / (256)`."""
    found: dict[str, int] = {}
    for node in (node for statement in launcher.body for top in statement.nodes for node in top.walk()):
        if node.kind == "binary" and node.name == "/" and type(divisor := node.args[1].value) is int and divisor > 0:
            for numel in filter(None, (_NUMEL.fullmatch(part.name) for part in node.args[0].walk())):
                name = f"{numel[1].upper()}BLOCK"
                found[name] = found[name + (numel[2] or "")] = divisor
    return found


def variants(
    kernel: GeneratedKernel, values: Mapping[str, object], counts: Sizes, divisors: Mapping[str, int], is_tuned: bool
) -> list[Variant]:
    """Lists the settings that give these counts of programs. If `is_tuned`, they were computed from `STAND_INS`."""
    meta = kernel.decorator
    configs = launches.configurations(meta)
    if "RSPLIT" in meta.params and isinstance(counts[0], int) and not is_tuned:
        configs = [{**configs[0], "RSPLIT": counts[0]}]
    fitting: list[Variant] = []
    unfit: list[Variant] = []
    for config in configs:
        constants = launches.constants(meta, config, values)
        setting = {**config, **dict(constants)}
        grid = grids.from_metadata(meta, values, setting)
        if is_tuned:
            is_as_declared = grid and (not meta.is_tiled or _agree(_without_blocks(grid), counts, _stand_in))
            fitting.append((constants, grid if is_as_declared else None))
            continue
        read = _blocks_read(grid) if grid else []
        fixed = {**dict.fromkeys(set(read) - set(meta.params), 1), **meta.stated, **_numbers(setting)}
        pinned = {name: divisors[name] for name in read if name in divisors and name not in fixed}
        searched = [name for name in read if name not in fixed and name not in pinned]
        candidates = {name: {*_POWERS, *kernel.kernel.meta.choices.get(name, ())} for name in searched}
        found = _matching(grid, counts, fixed | pinned, candidates) if grid else None
        constants = launches.constants(meta, {**config, **pinned, **(found or {})}, values)
        if found is not None:
            fitting.append((constants, grid))
        else:
            # The grid is not the one that the kernel declares. It tells the truth only beside all of its blocks.
            is_whole = len(configs) == 1 and not searched and (grid is not None or not meta.is_tiled)
            unfit.append((constants, fixed_grid(counts) if is_whole else None))
    return fitting or unfit


def _numbers(setting: Setting) -> dict[str, int]:
    return {name: value for name, value in setting.items() if isinstance(value, int)}


def _stand_in(name: str) -> int:
    """Gives the number that stands in for a block size such as `XBLOCK` or `RSPLIT`."""
    field = "r0blocks" if name[0] == "R" else f"{name[0].lower()}blocks"
    return STAND_INS.get(name.lower()) or STAND_INS.get(field, 1)


def _without_blocks(grid: Grid) -> Grid:
    return grid._replace(options=tuple(option for option in grid.options if "BLOCK" not in option[0]))


def _blocks_read(grid: Grid) -> list[str]:
    """Lists the block sizes that a grid's formula asks for."""
    read: dict[str, int] = {}
    with suppress(KeyError):
        numels = dict.fromkeys(dict(grid.sizes), 1)
        grid.formula(GridTerms(numels, dict(grid.options), lambda name: read.setdefault(name, 1)))
    return list(read)


def _matching(
    grid: Grid, counts: Sizes, known: dict[str, int], candidates: Mapping[str, set[int]]
) -> dict[str, int] | None:
    """Finds the blocks that can have but one value if the grid is to give these counts. None if it never does."""
    if len(candidates) > _MOST_SEARCHED_BLOCKS:
        return None
    tried = (dict(zip(candidates, choice, strict=True)) for choice in product(*candidates.values()))
    matches = [blocks for blocks in tried if _agree(grid, counts, (known | blocks).__getitem__)]
    if not matches:
        return None
    return {name: value for name, value in matches[0].items() if all(match[name] == value for match in matches)}


def _agree(grid: Grid, counts: Sizes, block: Callable[[str], int]) -> bool:
    """Whether the declared grid gives the wrapper's counts with these block sizes."""
    names = sorted(frozenset().union(*map(sizes.names_in, (*counts, *dict(grid.sizes).values()))))
    for turn in range(len(_PROBES) if names else 1):
        at = sizes.Terms({name: _PROBES[(turn + 3 * place) % len(_PROBES)] for place, name in enumerate(names)})
        numels = {name: at(size) for name, size in grid.sizes}
        try:
            declared = [count.programs for count in grid.formula(GridTerms(numels, dict(grid.options), block))]
        except KeyError:
            return False
        written = list(map(at, counts))
        if declared != written and not (0 in declared and 0 in written):
            return False
    return True
