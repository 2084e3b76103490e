"""What recorded launches cost. Needs torch and Triton.

python benchmarks/timings/launches.py lint      CPU time and memory to record and to lint 100 and 1,000 launches; no GPU
python benchmarks/timings/launches.py step      a training step on a GPU, with and without recording; needs liger-kernel
"""

from __future__ import annotations

import json
import os
import statistics
import sys
import tempfile
import time

from measuring import TRITONLINT, measure, show

from tritonlint.capture import startup
from tritonlint.capture.settings import Capture

KERNELS = 10
REPEATS = 50_000


def launch_many(count: int) -> None:
    """Make distinct launches, then print their CPU seconds and the microseconds of one that is repeated."""
    import torch
    import triton
    import triton.language as tl

    def rows(x, out, stride, width, BLOCK: tl.constexpr):
        row, columns = tl.program_id(0), tl.arange(0, BLOCK)
        values = tl.load(x + row * stride + columns, columns < width)
        tl.store(out + row * stride + columns, values / tl.sum(values), columns < width)

    kernels = [triton.jit(rows) for _ in range(KERNELS)]
    torch.empty(1, device="cuda")
    start = time.process_time()
    for at in range(count):
        x = torch.empty(100 + at, 200 + at, device="cuda")
        kernel, grid = kernels[at % KERNELS], (len(x),)
        arguments = x, torch.empty_like(x), x.stride(0), x.size(1), 2048
        kernel[grid](*arguments)
    seen = time.process_time()
    for _ in range(REPEATS):
        kernel[grid](*arguments)
    print(seen - start, (time.process_time() - seen) / REPEATS * 1e6)


def lint() -> None:
    show(["distinct launches", "recording s", "a repeat, µs", "cold lint s", "warm lint s", "peak MB"])
    show(["---:"] * 6)
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as records, tempfile.TemporaryDirectory() as results:
            plain = dict(os.environ)
            os.environ.update(startup.environment(Capture((records,), "h100"), plain))
            recording, repeat = map(float, measure(__file__, "launch", str(count)).output.split())
            os.environ.clear()
            os.environ.update(plain)
            command = (*TRITONLINT, "--isolated", "--format=json", "--jobs=1", "--cache-dir", results, records)
            cold, warm = measure(*command), measure(*command)
        assert json.loads(cold.output)["summary"]["accesses"]["proved"] == 2 * count
        linting = f"{cold.cpu:.2f}", f"{warm.cpu:.2f}", f"{cold.megabytes:.0f}"
        show([f"{count:,}", f"{recording:.2f}", f"{repeat:.1f}", *linting])


def step() -> None:
    """Time a training step of eight Llama-like layers that use Liger's norm, rotary embedding and activation.

    Plain steps and recorded steps take turns, so that a drift of the GPU's clock affects both.
    """
    import torch
    import triton
    from liger_kernel.transformers import functional as liger
    from torch.nn.functional import linear, scaled_dot_product_attention

    width, heads, like = 2048, 16, {"device": "cuda", "dtype": torch.bfloat16}
    shapes = [(width,), (3 * width, width), (width, width), (width,), *[(4 * width, width)] * 2, (width, 4 * width)]
    layers = [[(torch.randn(shape, **like) / 50).requires_grad_() for shape in shapes] for _ in range(8)]
    optimizer = torch.optim.AdamW([weight for layer in layers for weight in layer], fused=True)

    def train(x: torch.Tensor, turn: torch.Tensor) -> float:
        start = time.perf_counter()
        for norm, qkv, mix, second_norm, gate, up, down in layers:
            parts = linear(liger.liger_rms_norm(x, norm, 1e-6), qkv).unflatten(-1, (3, heads, -1))
            q, k, v = parts.permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(*liger.liger_rope(q, k, turn, turn), v, is_causal=True)
            x = x + linear(attended.transpose(1, 2).flatten(2), mix)
            normed = liger.liger_rms_norm(x, second_norm, 1e-6)
            x = x + linear(liger.liger_swiglu(linear(normed, gate), linear(normed, up)), down)
        x.float().square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    show(["tokens", "plain ms", "recording ms", "added"])
    show(["---:"] * 4)
    with tempfile.TemporaryDirectory() as records:
        runs = [triton.JITFunction.run]
        startup.start(Capture((records,)))
        runs.append(triton.JITFunction.run)
        for batch, tokens in ((4, 2048), (1, 128)):
            given = torch.randn(batch, tokens, width, **like), torch.rand(1, tokens, width // heads, **like)
            times: list[list[float]] = [[], []]
            for at in range(86):
                triton.JITFunction.run = runs[at % 2]
                times[at % 2].append(train(*given))
            plain, recording = (1000 * statistics.median(steps[3:]) for steps in times)  # after 3 to warm up
            show([f"{batch * tokens:,}", f"{plain:.2f}", f"{recording:.2f}", f"{recording / plain - 1:.1%}"])
        assert os.listdir(os.path.join(records, "launches"))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["lint"]:
            lint()
        case ["step"]:
            step()
        case ["launch", count]:
            launch_many(int(count))
        case _:
            sys.exit(__doc__)
