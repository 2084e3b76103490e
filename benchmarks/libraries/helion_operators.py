"""Helion ships a compiler and no operators, so these kernels are ours. Each is generated under several configs."""

from functools import partial

import helion
import helion.language as hl
import torch
from tensors import Size, indices, zeros


def add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    for tile in hl.tile(x.size()):
        out[tile] = x[tile] + y[tile]
    return out


def transpose(x: torch.Tensor) -> torch.Tensor:
    out = x.new_empty([x.size(1), x.size(0)])
    for rows, columns in hl.tile(x.size()):
        out[columns, rows] = x[rows, columns].T
    return out


def softmax(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        out[rows, :] = torch.softmax(x[rows, :].float(), -1).to(out.dtype)
    return out


def running_sum(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    for rows in hl.tile(x.size(0)):
        out[rows, :] = torch.cumsum(x[rows, :], -1)
    return out


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = a.new_empty([a.size(0), b.size(1)])
    for rows, columns in hl.tile(out.size()):
        total = hl.zeros([rows, columns], dtype=torch.float32)
        for inner in hl.tile(a.size(1)):
            total = torch.addmm(total, a[rows, inner], b[inner, columns])
        out[rows, columns] = total.to(out.dtype)
    return out


def column_sums(x: torch.Tensor) -> torch.Tensor:
    out = torch.zeros([x.size(1)], dtype=torch.float32, device=x.device)
    for rows, columns in hl.tile(x.size()):
        hl.atomic_add(out, [columns], x[rows, columns].float().sum(0))
    return out


def lookup(ids: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
    out = table.new_empty([ids.size(0), table.size(1)])
    for rows, columns in hl.tile(out.size()):
        out[rows, columns] = table[ids[rows], columns]
    return out


def join(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    out = x.new_empty([x.size(0), x.size(1) + y.size(1)])
    for rows, columns in hl.tile(out.size()):
        is_left = (columns.index < x.size(1))[None, :]
        left = hl.load(x, [rows, columns], extra_mask=is_left)
        right = hl.load(y, [rows, columns.index - x.size(1)], extra_mask=~is_left)
        out[rows, columns] = torch.where(is_left, left, right)
    return out


CONFIGS = {
    "default": {},
    "blocks": {"indexing": "block_ptr"},
    "descriptors": {"indexing": "tensor_descriptor"},
    "persistent": {"pid_type": "persistent_blocked"},
    "interleaved": {"pid_type": "persistent_interleaved", "l2_groupings": [8]},
}


def operators(size: Size) -> dict:
    def x(rows=size.rows, width=size.width):
        return zeros(rows, width).detach()

    def call(function, arguments, changes):
        given = arguments()
        bound = helion.kernel(function, static_shapes="pid_type" not in changes, fast_math=True).bind(given)
        usual = bound.config_spec.default_config().config
        chosen = {name: value for name, value in changes.items() if name in usual}
        return bound.compile_config(helion.Config(**usual | chosen))(*given)

    kernels = {
        add: lambda: (x(), x()),
        transpose: lambda: (x(),),
        softmax: lambda: (x(),),
        running_sum: lambda: (x(),),
        matmul: lambda: (x(), x(size.width, 200)),
        column_sums: lambda: (x(),),
        lookup: lambda: (indices(size.rows, 1000, dtype=torch.int32), x()),
        join: lambda: (x(width=size.width // 2), x(width=size.width // 2)),
    }
    return {
        f"{function.__name__}_{name}": partial(call, function, arguments, changes)
        for function, arguments in kernels.items()
        for name, changes in CONFIGS.items()
    }
