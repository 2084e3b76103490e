"""One program for each kind of kernel and wrapper that Inductor writes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.script import Snippet, tensor

Release = tuple[int, ...]

_USER_KERNEL = """
@triton.jit
def clip_kernel(source, target, count, BLOCK: tl.constexpr):
    lanes = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + lanes, tl.minimum(tl.load(source + lanes, lanes < count), 6.0), lanes < count)
def clip(x):
    out = torch.empty_like(x)
    clip_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel()%s)
    return out
"""
_TWO_CONFIGS = '@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 256})], key=[])'
_LAYER = "layer = torch.nn.TransformerEncoderLayer(96, 4, 200, batch_first=True).cuda().half()"
_CONVOLUTION = """
layer = torch.nn.Sequential(torch.nn.Conv2d(3, 18, 3), torch.nn.BatchNorm2d(18), torch.nn.MaxPool2d(3, 2))
layer.cuda().half()
"""
_AUTOTUNE = {"max_autotune": True}
_COMBO = {"combo_kernels": True, "benchmark_combo_kernel": False}
_TMA = {"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True}


def _script(result: str, *shapes: tuple[int, ...], dtype: str = "half", **settings: Any) -> Snippet:
    """Return a program that computes `result` from `x`, `y` and `z`, which have these shapes."""
    inputs = {name: tensor(*shape, dtype=dtype) for name, shape in zip("xyz", shapes, strict=False)}
    return Snippet(result, inputs, **settings)


_ATTENTION = [(2, 3, 333, 32)] * 3
_KINDS = {
    "pointwise": _script("(x * y).tanh()", (210, 45), (45,)),
    "pointwise_without_mask": _script("F.silu(x - y)", (64, 256), (64, 1)),
    "pointwise_int64": _script("x * y", (70_001, 31_001), (31_001,)),
    "tiled": _script("x * y.t()", (300, 520), (520, 300)),
    "tiled_3d": _script(
        "x[:, :40, :50] + y.permute(2, 1, 0)",
        (30, 45, 55),
        (50, 40, 30),
        options={"triton.prefer_nd_tiling": True, "triton.max_tiles": 3},
    ),
    "tiled_past_grid_y": _script("x.t().contiguous()", (17, 70_000_001)),
    "persistent_reduction": _script("x.abs().amin(1)", (700, 27)),
    "looped_reduction": _script("x.log_softmax(1)", (120, 25_001)),
    "reduction_int64": _script("x.sum(1)", (70_001, 31_001)),
    "split_reduction": _script("x.square().sum()", (1_500_007,)),
    "split_reduction_dynamic": _script("x.sum()", (700, 1900), dynamic=True),
    "welford_reduction": _script("torch.var_mean(x, 1)", (3, 700_001)),
    "tiled_reduction": _script(
        "x[:, :33, :45].sum((1, 2))",
        (20, 40, 50),
        options={"triton.prefer_nd_tiling": True, "triton.tile_reductions": True},
    ),
    "cooperative_reduction": _script("x.exp().sum(1)", (3, 600_001), options={"triton.cooperative_reductions": True}),
    "mix_order_reduction": _script("x.sum(1), x.sum(0)", (40_960, 384), dtype="float"),
    "multi_kernel": _script("x.softmax(1)", (90, 1500), options={"triton.multi_kernel": 1}),
    "scan": _script("x.sigmoid().cumprod(1)", (600, 1500), dtype="float"),
    "split_scan": _script("x.abs().cumsum(0)", (900_001,), dtype="float"),
    "sort": _script("x.sort(1)", (70, 45)),
    "foreach": _script("torch._foreach_mul([x, y, z], 0.5)", (1500,), (9, 41), (12,)),
    "combo": _script(
        "x.exp(), y.neg(), z.sum(1)",
        (1300,),
        (21, 50),
        (77, 19),
        options=_COMBO,
    ),
    "combo_with_own_blocks": _script(
        "x.exp(), y * z.t()",
        (1300,),
        (210, 50),
        (50, 210),
        options={**_COMBO, "combo_kernel_per_subkernel_blocks": True},
    ),
    "atomic_add": _script("x.index_add(0, y.long().clamp(0, 29), z)", (30, 24), (55,), (55, 24), dtype="float"),
    "mm_template": _script("(x @ y).sigmoid()", (150, 88), (88, 200), options=_AUTOTUNE),
    "mm_template_dynamic": _script("x @ y", (150, 88), (88, 200), options=_AUTOTUNE, dynamic=True),
    "addmm_template": _script("torch.addmm(z, x, y)", (150, 91), (91, 200), (200,), options=_AUTOTUNE),
    "persistent_mm_template": _script(
        "x @ y",
        (152, 88),
        (88, 200),
        options={
            **_AUTOTUNE,
            "triton.enable_persistent_tma_matmul": True,
            "test_configs.autotune_choice_name_regex": "persistent",
        },
    ),
    "bmm_template": _script("x @ y", (5, 70, 48), (5, 48, 40), options=_AUTOTUNE),
    "conv_template": _script("F.conv2d(x, y, stride=2, padding=1)", (2, 8, 21, 21), (24, 8, 3, 3), options=_AUTOTUNE),
    "conv_backward_template": _script(
        "F.conv2d(x, y + x.mean(), padding=1)", (2, 8, 21, 21), (24, 8, 3, 3), options=_AUTOTUNE, train=True
    ),
    "depthwise_conv_template": _script(
        "F.conv1d(x, y, padding=1, groups=24)", (3, 24, 77), (24, 1, 3), options=_AUTOTUNE
    ),
    "mm_plus_mm_template": _script("x @ y + x.sin() @ y.cos()", (150, 88), (88, 200), options=_AUTOTUNE),
    "scaled_mm_template": _script(
        "torch._scaled_mm(x.to(fp8), y.to(fp8).t(), z, z, out_dtype=torch.half)",
        (150, 96),
        (208, 96),
        (),
        dtype="float",
        options=_AUTOTUNE,
        definitions="fp8 = torch.float8_e4m3fn",
    ),
    "grouped_mm_template": _script(
        "torch._grouped_mm(x, y.mT, ends)",
        (160, 64),
        (3, 48, 64),
        dtype="bfloat16",
        options=_AUTOTUNE,
        definitions='ends = torch.tensor([48, 112, 160], device="cuda", dtype=torch.int32)',
    ),
    "native_matmul": _script("(x @ y).relu()", (150, 88), (88, 200), options={"triton.native_matmul": True}),
    "native_batched_matmul": _script("x @ y", (5, 70, 48), (5, 48, 40), options={"triton.native_matmul": True}),
    "native_matmul_to_float": _script(
        "torch.mm(x[0], y[0], out_dtype=torch.float), torch.bmm(x, y, out_dtype=torch.float)",
        (2, 32, 48),
        (2, 48, 32),
        options={"triton.native_matmul": True},
    ),
    "flex_attention": _script("flex_attention(x, y, z, lambda s, b, h, i, j: s + i - j)", *_ATTENTION, train=True),
    "flex_decoding": _script("flex_attention(x, y, z)", (2, 4, 1, 32), (2, 4, 999, 32), (2, 4, 999, 32)),
    "block_pointers": _script("x - y.t(), x.amax(1)", (200, 2100), (2100, 200), options={"triton.use_block_ptr": True}),
    "tensor_descriptors": _script("x * y", (100, 72), (100, 72), options=_TMA),
    "user_kernel": _script("clip(x.exp())", (3000,), dtype="float", definitions=_USER_KERNEL % ", BLOCK=256"),
    "user_kernel_autotuned": _script(
        "clip(x.exp())", (3000,), dtype="float", definitions=_TWO_CONFIGS + _USER_KERNEL % ""
    ),
    "while_loop": _script(
        "torch.while_loop(lambda x: x.sum() < 999, lambda x: (x + x.softmax(0) * 9,), (x,))", (14, 50), dtype="float"
    ),
    "cond": _script("torch.cond(x.sum() > 0, lambda x: x.exp(), lambda x: x - x.mean(0), (x,))", (14, 50)),
    "cond_backward": _script(
        "torch.cond(x.sum() > 0, lambda x, y: x.exp() * y, lambda x, y: x * y.sin(), (x.sin(), (x * y).softmax(0)))",
        (14, 50),
        (14, 50),
        dtype="float",
        train=True,
    ),
    "saved_input_updated": Snippet(
        "x * y.clone() + y.mul_(2)",
        {"x": tensor(14, 50, dtype="float"), "y": tensor(14, 50, dtype="float") + ".requires_grad_() * 1"},
        train=True,
    ),
    "scan_loop": _script(
        "scan(lambda total, row: (total * 0.5 + row, total.clone()), y, x)",
        (6, 20),
        (20,),
        dtype="float",
        definitions="from torch._higher_order_ops import scan",
    ),
    "cpu_scalar": _script("x * (y[1] * 2)", (14, 50), definitions="y = torch.arange(3.0)"),
    "unbacked_size": _script("(x > 0).nonzero() * 3", (18, 35)),
    "partitions": _script(
        "x.exp().cpu().cuda().tanh()", (25, 60), options={"graph_partition": True, "triton.cudagraphs": True}
    ),
    "memory_planning": _script("(x.exp() @ y).sin() @ y.cos()", (33, 50), (50, 50), options={"memory_planning": True}),
    "cpp_wrapper": _script("(x * y).softmax(1)", (210, 45), (45,), options={"cpp_wrapper": True}),
    "transformer": _script("layer(x)", (8, 33, 96), definitions=_LAYER, train=True),
    "transformer_dynamic": _script("layer(x)", (8, 33, 96), definitions=_LAYER, train=True, dynamic=True),
    "convolution": _script("layer(x).mean((2, 3))", (4, 3, 37, 41), definitions=_CONVOLUTION, train=True),
}
# Each is called again with other arguments, for which it must not run the code that it compiled for the first.
_CALLED_AGAIN = {
    "other_float": ("F.softplus(x * y, beta=y) + torch.full_like(x, y)", "[(x, scale) for scale in (0.5, 1.5, 3.0)]"),
    "other_int": ("x.roll(y, 1)[:, : y + 9] * y", "[(x, count) for count in (2, 3, -4)]"),
    "other_sizes": ("F.pad(x, (0, y)).flip(1).cumsum(1)", "[(x, 1), (x[:5, :7].clone(), 1), (x[:9, :3].clone(), 1)]"),
    "other_aliases": ("x.add_(1) * y", "[(x, x.clone()), (x, x)]"),
}
_CALLS = """import torch
import torch.nn.functional as F
x = {x}
def f(x, y): return {result}
compiled = torch.compile(f)
out = [compiled(*arguments) for arguments in {calls}]
"""
_FIRST_RELEASE = {
    "persistent_mm_template": (2, 8),
    "tensor_descriptors": (2, 9),
    "partitions": (2, 9),
    "native_matmul": (2, 10),
    "native_matmul_to_float": (2, 16),
    "native_batched_matmul": (2, 10),
    "grouped_mm_template": (2, 8),
    "combo_with_own_blocks": (2, 11),
    "cond_backward": (2, 8),
    "scan_loop": (2, 9),
}
_LAST_RELEASE = {"block_pointers": (2, 14)}


def kinds(release: Release) -> Iterator[SweepProgram]:
    """Yield the programs whose kind of kernel this release of torch can write."""
    for name, script in _KINDS.items():
        if _FIRST_RELEASE.get(name, release) <= release <= _LAST_RELEASE.get(name, release):
            yield SweepProgram(f"kind-{name}", script.text())
    for name, (result, calls) in _CALLED_AGAIN.items():
        source = _CALLS.format(x=tensor(12, 20, dtype="float"), result=result, calls=calls)
        yield SweepProgram(f"kind-{name}", source, compiles_again=True)
