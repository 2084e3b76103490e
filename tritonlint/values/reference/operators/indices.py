"""Checks a call's indices before torch sees them. Some CPU kernels do not, and would write outside their result."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.operators.binding import Call
from tritonlint.values.reference.operators.tensors import Value

_ALONG_ONE_AXIS = {
    f"aten.{name}"
    for name in (
        *("gather", "index_select", "index_add", "index_copy", "index_fill", "index_reduce"),
        *("scatter", "scatter_add", "scatter_reduce"),
    )
}
_BY_AXIS = {"aten.index", "aten._unsafe_index", "aten.index_put", "aten._unsafe_index_put", "prims._unsafe_index_put"}
_COUNT_FROM_THE_END = _BY_AXIS | {"aten.index_fill", "aten.take", "aten.put"}
_FAR_OUTSIDE = 2**20  # a grid has -1 and 1 at the edges, and one with a NaN crashes the CPU kernel
_POOLED_AXES = {
    "aten.max_pool2d_with_indices_backward": 2,
    "aten.max_pool3d_with_indices_backward": 3,
    "aten.adaptive_max_pool2d_backward": 2,
    "aten.adaptive_max_pool3d_backward": 3,
    "aten.fractional_max_pool2d_backward": 2,
}


def indexed(call: Call) -> Iterator[tuple[Value, int]]:
    """Yields each tensor of indices with the number of places that it chooses from."""
    given, name = call.arguments, call.name
    if name in _ALONG_ONE_AXIS:
        tensor = given["self"].tensor
        yield given["index"], tensor.shape[given["dim"]] if tensor.dim() else 1
    elif name in _BY_AXIS:
        axis = 0
        for index in given["indices"]:
            is_mask = index is not None and index.dtype.name in ("i1", "u8")
            if index is not None and not is_mask:
                yield index, given["self"].tensor.shape[axis]
            axis += index.tensor.dim() if is_mask else 1
    elif name in ("aten._unsafe_masked_index", "aten._unsafe_masked_index_put_accumulate"):
        yield from _where_masked(given["self"], given["mask"], given["indices"])
    elif name in allowed.BAGS:
        yield given["indices"], len(given["weight"].tensor)
    elif name == "aten._embedding_bag_backward":
        yield given["indices"], given["num_weights"]
        yield given["offset2bag"], len(given["grad"].tensor)
    elif name in ("aten.take", "aten.put"):
        yield given["index"], given["self"].tensor.numel()
    elif name == "aten.embedding":
        yield given["indices"], len(given["weight"].tensor)
    elif name == "aten.embedding_dense_backward":
        yield given["indices"], given["num_weights"]
    elif name in _POOLED_AXES:
        yield given["indices"], math.prod(given["self"].tensor.shape[-_POOLED_AXES[name] :])
    elif name in ("aten.max_unpool2d", "aten.max_unpool3d"):
        yield given["indices"], math.prod(given["output_size"])


def _where_masked(source: Value, mask: Value, indices: list[Value | None]) -> Iterator[tuple[Value, int]]:
    """Such an operator takes the indices under its mask to be valid."""
    if len(indices) == source.tensor.dim() and None not in indices:
        for index, size in zip(indices, source.tensor.shape, strict=True):
            assert index
            yield replace(index, tensor=index.tensor * mask.tensor), size
    else:
        given = zip(indices, source.tensor.shape, strict=False)
        yield from ((index, size) for index, size in given if index and index.memory.sources)


def are_bags_in_order(call: Call) -> bool:
    if call.name not in (*allowed.BAGS, "aten._embedding_bag_backward"):
        return True
    starts = [*call.arguments["offsets"].tensor.tolist(), call.arguments["indices"].tensor.numel()]
    return starts[0] == 0 and starts == sorted(starts)


def out_of_range(call: Call) -> Value | None:
    """Finds a tensor with an index that eager mode refuses, or is not safe with."""
    if call.name.startswith("aten.grid_sampler") and not (call.arguments["grid"].tensor.abs() < _FAR_OUTSIDE).all():
        grid: Value = call.arguments["grid"]
        return grid
    for index, size in indexed(call):
        lowest = -size if call.name in _COUNT_FROM_THE_END else 0
        if index.tensor.numel() and not lowest <= int(index.tensor.min()) <= int(index.tensor.max()) < size:
            return index
    return None
