"""Every release's way of giving a launch its grid, brought to one form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..syntax.parse import Unparsable, parse_expression
from . import arithmetic
from .facts import Grid
from .metadata import KernelMeta, axis_prefixes
from .sizes import Size, ceildiv, compute, is_size, product
from .values import GridCall

_BY_HEURISTIC = {"split_scan": "SplitScanGrid", "cooperative_reduction": "CooperativeReductionGrid"}


def fixed(counts: Any) -> Grid | None:
    if not isinstance(counts, tuple | list) or not 1 <= len(counts) <= 3 or not all(map(is_size, counts)):
        return None
    return Grid("Fixed", tuple(zip("xyz", (*counts, 1, 1), strict=False)))


def _sized(kind: str, numels: Mapping[str, Any], options: Mapping[str, Any] | None = None) -> Grid | None:
    if not all(map(is_size, numels.values())):
        return None
    plain = {key: value for key, value in (options or {}).items() if isinstance(value, int)}
    return Grid(kind, tuple(numels.items()), tuple(plain.items()))


def from_metadata(meta: KernelMeta, arguments: Mapping[str, Any], config: Mapping[str, Any]) -> Grid | None:
    """From torch 2.7 on, or for a kernel without a launch."""
    inductor = meta.inductor
    kind = inductor.get("grid_type")
    if kind == "FixedGrid":
        return _spelled(inductor.get("fixed_grid"), arguments)
    if kind == "PrecomputedGrid":
        for entry in inductor.get("precomputed_grids") or ():
            if all(config.get(key) == value for key, value in entry["config"].items()):
                return _spelled(entry.get("python"), arguments)
        return None
    if isinstance(combo := inductor.get("combo_grid_meta"), dict):
        numels = {key: value or arguments.get(key) for key, value in combo.items() if key[1:7] == "numel_"}
        options = {key: value for key, value in combo.items() if key not in numels}
        return _sized(str(kind), numels, {**options, **(combo.get("default_config") or {})})
    prefixes = axis_prefixes(meta.params)
    if not prefixes or not meta.is_tiled_by_inductor:
        return None
    kind = kind or _BY_HEURISTIC.get(meta.heuristic) or _plain_kind(meta, [p for p in prefixes if p[0] != "r"])
    needed = [prefix for prefix in prefixes if prefix[0] != "r" or kind == "SplitScanGrid"]
    return _sized(str(kind), {f"{prefix}numel": arguments.get(f"{prefix}numel") for prefix in needed})


def _spelled(counts: Any, arguments: Mapping[str, Any]) -> Grid | None:
    try:
        return fixed([arithmetic.evaluate(parse_expression(str(count)), arguments) for count in counts or ()])
    except Unparsable:
        return None


def _plain_kind(meta: KernelMeta, prefixes: list[str]) -> str:
    if len(prefixes) == 2 and meta.dialect.newest >= 3:
        return "Grid2DWithYZRemainderLost" if meta.dialect.newest == 3 else "Grid2DWithYZOverflow"
    return f"Grid{len(prefixes)}D"


def from_call(meta: KernelMeta, call: GridCall) -> Grid | None:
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
        return fixed(_template_counts(function, args[:-1], args[-1]))
    return None


def _combo(numels: tuple[Any, ...], keywords: dict[str, Any]) -> Grid | None:
    count = keywords.get("num_kernels")
    if not isinstance(count, int) or count > 4096:
        return None
    options = {"num_kernels": count, "min_blocks": keywords.get("min_blocks"), **(keywords.get("default_meta") or {})}
    sizes: dict[str, Size] = {}
    for prefix, given in zip("xy", numels[::-1], strict=False):
        for at, size in enumerate(given if isinstance(given, list | tuple) else [given] * count):
            unblocked = isinstance(size, int) and size < 0
            sizes[f"{prefix}numel_{at}"] = -size if unblocked else size
            if prefix == "x":
                options[f"no_x_dim_{at}"] = unblocked
    kind = "SequentialComboKernelGrid" if keywords.get("is_sequential") else "RoundRobinComboKernelGrid"
    return _sized(kind, sizes, options) if len(numels) <= 2 else None


def _template_counts(function: str, args: tuple[Any, ...], meta: dict[str, Any]) -> tuple[Size, ...] | None:
    def blocks(size: Size, name: str) -> Size:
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
