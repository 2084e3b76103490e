"""Programs that Inductor gets wrong, each with the changes that a user might try. `advice.py` compiles them.

A variant is a function that calls `torch.compile`. The first of each fault is the program as it was.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch._inductor.utils import run_and_get_code

Variants = dict[str, Callable[[], object]]
TEMPLATES = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
ATEN = {"max_autotune": True, "max_autotune_gemm_backends": "ATEN"}
DESCRIPTORS = {"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True}


def gpu(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device="cuda")


def run(function: Callable[..., Any], *inputs: object, dynamic: bool = False, **options: Any) -> object:
    return torch.compile(function, dynamic=dynamic, options=options)(*inputs)


def steps(x: torch.Tensor) -> torch.Tensor:
    return torch.arange(len(x), device=x.device)


def scaled_arange() -> Variants:
    x = gpu(60, dtype=torch.int64)
    return {
        "as it is": lambda: run(lambda x: x + steps(x) * 10**9, x),
        "`.long()` on the arange": lambda: run(lambda x: x + steps(x).long() * 10**9, x),
        "`.clone()` on the arange": lambda: run(lambda x: x + steps(x).clone() * 10**9, x),
        "pass the arange in": lambda: run(lambda x, at: x + at * 10**9, x, steps(x)),
        "pass the factor in as a tensor": lambda: run(lambda x, k: x + steps(x) * k, x, x.new_full((), 10**9)),
    }


def int32_ids() -> Variants:
    table, ids, look_up = gpu(2_500_000, 1024, dtype=torch.float16), gpu(64, dtype=torch.int32), torch.embedding
    return {
        "as it is": lambda: run(lambda table, ids: look_up(table, ids) * 2, table, ids),
        "`.long()` on the ids, inside": lambda: run(lambda table, ids: look_up(table, ids.long()) * 2, table, ids),
        "`.long()` on the ids, outside": lambda: run(lambda table, ids: look_up(table, ids) * 2, table, ids.long()),
    }


def sum_of_positions() -> Variants:
    x = gpu(2000)
    return {
        "as it is": lambda: run(lambda x: (steps(x)[:, None] * steps(x)).sum(), x),
        "pass the arange in": lambda: run(lambda at: (at[:, None] * at).sum(), steps(x)),
    }


def large_offset() -> Variants:
    rows, log = gpu(500, 400), gpu(7_000_000, 2)

    def append(rows: torch.Tensor, log: torch.Tensor, copy: bool = False) -> torch.Tensor:
        return log.slice_scatter(rows[:, :2].clone() if copy else rows[:, :2], 0, len(log) - len(rows)) + 1

    return {
        "as it is": lambda: run(append, rows, log),
        "`.clone()` on the slice, inside": lambda: run(append, rows, log, True),
        "`.contiguous()` on the slice, outside": lambda: run(append, rows[:, :2].contiguous(), log),
    }


def argmax_of_bytes() -> Variants:
    x = gpu(4, 500, dtype=torch.int8)
    return {
        "as it is": lambda: run(lambda x: x.argmax(1), x),
        "`.int()` first": lambda: run(lambda x: x.int().argmax(1), x),
    }


def shift_in_place() -> Variants:
    def shift(x: torch.Tensor, copy: bool = False) -> None:
        x[1:] = x[:-1].clone() if copy else x[:-1]

    x = gpu(3000, 512)
    return {
        "as it is": lambda: run(shift, x),
        "`.clone()` on the source, inside": lambda: run(shift, x, True),
        "return a new tensor": lambda: run(lambda x: torch.cat([x[:1], x[:-1]]), x),
        "assign outside": lambda: x[1:].copy_(run(lambda x: x[:-1].clone(), x)),
    }


def large_batch_of_matmuls() -> Variants:
    a = gpu(80_000, 16, 16, dtype=torch.float16)
    return {
        "as it is": lambda: run(lambda a: a @ a, a, **TEMPLATES),
        "the ATen backend": lambda: run(lambda a: a @ a, a, **ATEN),
        "split the batch": lambda: run(lambda a: torch.cat([part @ part for part in a.chunk(2)]), a, **TEMPLATES),
    }


def integers_to_fp8() -> Variants:
    x, fp8 = gpu(200, dtype=torch.int32), torch.float8_e4m3fn
    cast = torch.compiler.disable(lambda x: x.to(fp8))
    return {
        "as it is": lambda: run(lambda x: (x * 3).to(fp8), x),
        "`.float()` first": lambda: run(lambda x: (x * 3).float().to(fp8), x),
        "`torch.compiler.disable` on that op": lambda: run(lambda x: cast(x * 3), x),
    }


def descriptor_on_a_slice() -> Variants:
    x = gpu(8193)
    return {
        "as it is": lambda: run(lambda x: x[1:] + 1, x, **DESCRIPTORS),
        "`.clone()` on the slice, inside": lambda: run(lambda x: x[1:].clone() + 1, x, **DESCRIPTORS),
        "`.clone()` on the slice, outside": lambda: run(lambda x: x + 1, x[1:].clone(), **DESCRIPTORS),
        "slice at 16 bytes": lambda: run(lambda x: x[4:] + 1, gpu(8196), **DESCRIPTORS),
        "descriptors off": lambda: run(lambda x: x[1:] + 1, x),
    }


def padded_strides() -> Variants:
    def pooled(x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.adaptive_avg_pool2d(x, 7)

    x = gpu(4, 33, 10, 10)
    return {
        "as it is": lambda: run(lambda x: pooled(x).flatten(1).sum(1), x),
        "`.contiguous()`, inside": lambda: run(lambda x: pooled(x).contiguous().flatten(1).sum(1), x),
        "`comprehensive_padding` off": lambda: run(
            lambda x: pooled(x).flatten(1).sum(1), x, comprehensive_padding=False
        ),
        "a graph break": lambda: run(lambda x: with_graph_break(pooled(x)).flatten(1).sum(1), x),
    }


def with_graph_break(x: torch.Tensor) -> torch.Tensor:
    torch._dynamo.graph_break()
    return x


def sums_in_both_orders() -> Variants:
    def both(x: torch.Tensor) -> object:
        return (x + 1).amax(1), (x + 1).sum(0)

    x = gpu(50_001, 130)
    return {
        "as it is": lambda: run(both, x),
        "`triton.mix_order_reduction` off": lambda: run(both, x, **{"triton.mix_order_reduction": False}),
    }


def scatter_into_one() -> Variants:
    def total(x: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
        return x.new_zeros(1, 1).scatter_add(0, at[:, None], x + 1)

    return {
        "as it is": lambda: run(total, gpu(30, 1), gpu(30, dtype=torch.int64)),
        "a size that is a multiple of every block": lambda: run(total, gpu(4096, 1), gpu(4096, dtype=torch.int64)),
        "`torch.compiler.disable` on that op": lambda: run(
            lambda x, at: torch.compiler.disable(total)(x * 2, at), gpu(30, 1), gpu(30, dtype=torch.int64)
        ),
    }


FAULTS = (
    scaled_arange,
    int32_ids,
    sum_of_positions,
    large_offset,
    argmax_of_bytes,
    shift_in_place,
    large_batch_of_matmuls,
    integers_to_fp8,
    descriptor_on_a_slice,
    padded_strides,
    sums_in_both_orders,
    scatter_into_one,
)


def compile_into(folder: Path, wanted: list[str]) -> None:
    """Give each variant a folder, with its name and its wrappers, or with the reason why there are none."""
    warnings.simplefilter("ignore")
    for fault in FAULTS:
        if wanted and fault.__name__ not in wanted:
            continue
        for number, (name, variant) in enumerate(fault().items()):
            own = folder / fault.__name__ / str(number)
            own.mkdir(parents=True)
            (own / "name.txt").write_text(name)
            try:
                for index, text in enumerate(run_and_get_code(variant)[1]):
                    (own / f"wrapper_{index}.py").write_text(text)
            except Exception as error:
                (own / "failure.txt").write_text(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    compile_into(Path(sys.argv[1]), sys.argv[2:])
