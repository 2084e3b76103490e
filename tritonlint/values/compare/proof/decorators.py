"""Brings a kernel's decorators to a form. Each entry is kept as it is written, unless it is listed here."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Hashable, Iterator

from tritonlint.core.language.definition import Definition
from tritonlint.readers.inductor.metadata import heuristic_of

# These name the kernel, count its operations, or steer the tuner and the caches. The block sizes that the tuner may
# pick are compared apart.
_STEER_ONLY_TUNING = frozenset({
    "filename", "kernel_name", "backend_hash", "origin_ops", "size_hints", "reduction_hint", "tile_hint",
    "min_elem_per_thread", "autotune_hints", "tiling_scores", "num_load", "num_store", "num_reduction",
    "atomic_add_found", "autotune_local_cache", "autotune_remote_cache", "force_disable_caches", "autotune_pointwise",
    "max_autotune", "max_autotune_pointwise", "max_autotune_reduction", "incremental_autotune", "dynamic_scale_rblock",
    "spill_threshold", "store_cubin", "optimize_mem", "force_filter_reduction_configs", "dynamic_disable_pipelining",
    "mix_order_reduction_allow_multi_stages", "rank",
    # Of the device.
    "multi_processor_count", "regs_per_multiprocessor", "max_threads_per_multi_processor", "max_threads_per_block",
    "xcc_count",
})  # fmt: skip
# What a release that lacks the entry does.
_DEFAULTS = {
    **dict.fromkeys(("native_matmul", "launch_pdl", "disable_ftz", "deterministic", "batch_invariant"), "False"),
    "enable_fp_fusion": "True",
}
_QUOTED_NAME = re.compile(r"'(\w+)'")


def decorators_form(definition: Definition) -> Hashable:
    """Parameters go by their position, since their names change with the numbers of the buffers."""
    main, positions = definition.text.main, {name: at for at, name in enumerate(definition.meta.params)}
    heuristic = heuristic_of(main)
    others = [
        line.text for function in definition.text.definitions for line in function.decorators if line is not heuristic
    ]
    if heuristic is None:
        return frozenset(others)
    text = _QUOTED_NAME.sub(
        lambda found: f"'#{positions[found[1]]}'" if found[1] in positions else found[0], heuristic.code
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return frozenset(others), tuple(_entries(ast.parse(text, mode="eval").body, depth=0))
    except (SyntaxError, ValueError):
        return frozenset(others), text


def _entries(node: ast.expr, depth: int) -> Iterator[Hashable]:
    """Goes into the decorator's call, its dicts of metadata, and the device's properties."""
    entries: list[tuple[ast.expr | str | None, ast.expr]]
    if isinstance(node, ast.Call) and not node.args and (depth == 0 or ast.unparse(node.func) == "DeviceProperties"):
        yield ast.unparse(node.func)
        entries = [(keyword.arg, keyword.value) for keyword in node.keywords]
    elif isinstance(node, ast.Dict) and depth == 1:
        entries = list(zip(node.keys, node.values, strict=True))
    else:
        yield ast.unparse(node)
        return
    named = [(ast.unparse(key).strip("'") if isinstance(key, ast.expr) else str(key), value) for key, value in entries]
    for name, value in sorted(named, key=lambda entry: entry[0]):
        if name not in _STEER_ONLY_TUNING and _DEFAULTS.get(name) != ast.unparse(value):
            yield name, tuple(_entries(value, depth + 1))
