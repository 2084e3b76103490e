"""Brings every release's way of giving a launch its grid to one form, a `Grid`.

Up to torch 2.6 a launch says `grid=grid(600)`, and later ones say `'grid_type': 'Grid1D'` in the decorator. Both become
the formula of that name in `grid_kinds.py`, with `xnumel = 600`. A grid that is not understood is None.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tritonlint.core.graph.facts import Grid, fixed_grid
from tritonlint.core.graph.sizes import Size, ceildiv, compute, is_size, product
from tritonlint.core.syntax.literals import Data, as_mapping, as_sequence
from tritonlint.core.syntax.parse import Unparsable, parse_expression
from tritonlint.readers.inductor import arithmetic
from tritonlint.readers.inductor.grid_kinds import FORMULAS
from tritonlint.readers.inductor.metadata import Decorator, Setting, axis_prefixes, plain_values

_BY_HEURISTIC = {"split_scan": "SplitScanGrid", "cooperative_reduction": "CooperativeReductionGrid"}


@dataclass(frozen=True)
class GridCall:
    """A call of one of the grid functions of torch 2.6 and earlier."""

    function: str
    args: Sequence[object]
    keywords: Mapping[str, object]


def _sized(kind: str, numels: Mapping[str, object], options: Mapping[str, object] | None = None) -> Grid | None:
    """Makes a grid of one of Inductor's kinds, if all of its counts of elements are known."""
    known = tuple((name, size) for name, size in numels.items() if is_size(size))
    plain = tuple((key, value) for key, value in (options or {}).items() if isinstance(value, int))
    return Grid(FORMULAS[kind], known, plain) if kind in FORMULAS and len(known) == len(numels) else None


def from_metadata(meta: Decorator, arguments: Mapping[str, object], config: Setting) -> Grid | None:
    """Reads the grid that the decorator declares, from torch 2.7 on or for a kernel without a launch."""
    inductor = meta.inductor
    kind = inductor.get("grid_type")
    if kind == "FixedGrid":
        return _spelled(inductor.get("fixed_grid"), arguments)
    if kind == "PrecomputedGrid":
        for entry in map(as_mapping, as_sequence(inductor.get("precomputed_grids"))):
            if all(config.get(key) == value for key, value in plain_values(entry.get("config")).items()):
                return _spelled(entry.get("python"), arguments)
        return None
    if combo := as_mapping(inductor.get("combo_grid_meta")):
        listed = plain_values(combo)
        numels = {key: value or arguments.get(key) for key, value in listed.items() if key[1:7] == "numel_"}
        options = {key: value for key, value in listed.items() if key not in numels}
        defaults = plain_values(combo.get("default_config"))
        return _sized(str(kind), numels, options | {key: defaults[key] for key in defaults if key not in meta.params})
    prefixes = axis_prefixes(meta.params)
    if not prefixes or not meta.is_tiled:
        return None
    kind = kind or _BY_HEURISTIC.get(meta.heuristic) or _plain_kind(meta, [p for p in prefixes if p[0] != "r"])
    needed = [prefix for prefix in prefixes if prefix[0] != "r" or kind == "SplitScanGrid"]
    return _sized(str(kind), {f"{prefix}numel": arguments.get(f"{prefix}numel") for prefix in needed})


def _spelled(counts: Data, arguments: Mapping[str, object]) -> Grid | None:
    """Reads counts of programs that are numbers, or expressions in the launch's arguments."""
    try:
        expressions = [parse_expression(str(count)) for count in as_sequence(counts)]
        return fixed_grid([arithmetic.evaluate(expression, arguments) for expression in expressions])
    except Unparsable:
        return None


def _plain_kind(meta: Decorator, prefixes: list[str]) -> str:
    return meta.releases.newest.grid_2d if len(prefixes) == 2 else f"Grid{len(prefixes)}D"


def from_call(meta: Decorator, call: GridCall) -> Grid | None:
    """Reads the `grid=` of a launch, up to torch 2.6."""
    function, args = call.function, call.args
    if function == "grid":
        # The counts come in the order of the kernel's own numel parameters, which changed in 2.1.
        prefixes = [prefix for prefix in axis_prefixes(meta.params) if prefix[0] != "r"]
        prefixes = prefixes if len(prefixes) == len(args) else list("zyx"[-len(args) :])
        return _sized(_plain_kind(meta, prefixes), {f"{p}numel": size for p, size in zip(prefixes, args, strict=False)})
    if function == "split_scan_grid" and len(args) == 2:
        return _sized("SplitScanGrid", {"xnumel": args[0], "rnumel": args[1]})
    if function.endswith("cooperative_reduction_grid") and len(args) == 1:
        return _sized("CooperativeReductionGrid" if "RSPLIT" in meta.params else "Grid1D", {"xnumel": args[0]})
    if function == "grid_combo_kernels" and args:
        return _combo(args, call.keywords)
    if args and isinstance(args[-1], dict):
        return fixed_grid(_template_counts(function, args[:-1], args[-1]))
    return None


def unpacked(call: GridCall) -> list[Size] | None:
    """Gives the three counts of a template's grid. In torch 2.7, one with dynamic sizes takes `*its_grid(...)`."""
    meta = call.args[-1] if call.args else None
    counts = _template_counts(call.function, call.args[:-1], meta) if isinstance(meta, dict) else None
    return None if counts is None else [count if is_size(count) else None for count in (*counts, 1, 1)[:3]]


def _combo(numels: Sequence[object], keywords: Mapping[str, object]) -> Grid | None:
    """Reads `grid_combo_kernels(...)`, in which a negative count marks a part that has no x block."""
    count = keywords.get("num_kernels")
    if not isinstance(count, int) or count > 4096:
        return None
    options = {"num_kernels": count, "min_blocks": keywords.get("min_blocks")}
    options.update(defaults if isinstance(defaults := keywords.get("default_meta"), dict) else {})
    sizes: dict[str, object] = {}
    for prefix, given in zip("xy", numels[::-1], strict=False):
        for at, size in enumerate(given if isinstance(given, list | tuple) else [given] * count):
            unblocked = isinstance(size, int) and size < 0
            sizes[f"{prefix}numel_{at}"] = abs(size) if isinstance(size, int) else size
            if prefix == "x":
                options[f"no_x_dim_{at}"] = unblocked
    kind = "SequentialComboKernelGrid" if keywords.get("is_sequential") else "RoundRobinComboKernelGrid"
    return _sized(kind, sizes, options) if len(numels) <= 2 else None


def _template_counts(function: str, args: Sequence[object], meta: Mapping[str, object]) -> tuple[object, ...] | None:
    """Restates the grid functions of Inductor's templates. `meta` has the template's block sizes."""

    def blocks(size: object, name: str) -> Size:
        return ceildiv(size, meta.get(name))

    match function, args:
        case "mm_grid", (m, n):
            return (product([blocks(m, "BLOCK_M"), blocks(n, "BLOCK_N")]),)
        case "persistent_mm_grid", (m, n):
            return (compute("min", meta.get("NUM_SMS"), product([blocks(m, "BLOCK_M"), blocks(n, "BLOCK_N")])),)
        case "bmm_grid", (batch, m, n):
            return product([blocks(m, "BLOCK_M"), blocks(n, "BLOCK_N")]), batch
        case "conv_grid" | "conv2d_grid" | "conv3d_grid", (batch, channels, *space):
            return blocks(product([batch, *space]), "BLOCK_M"), blocks(channels, "BLOCK_N"), meta.get("GROUPS")
        case "flex_attention_grid", (batch, heads, queries, _):
            return blocks(queries, "BLOCK_M"), product([batch, heads])
        case "flex_attention_backward_grid", (batch, heads, queries, _, kv_heads, keys):
            by_query = product([blocks(queries, "BLOCK_M2"), compute("floordiv", heads, kv_heads)])
            return compute("add", by_query, blocks(keys, "BLOCK_N1")), 1, product([batch, kv_heads])
        case "flex_decoding_grid", (batch, kv_heads, *_):
            return product([batch, kv_heads]), meta.get("SPLIT_KV")
    return None
