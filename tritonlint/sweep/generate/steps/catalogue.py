"""All families of steps, and what is drawn around them: the steps before and after, and Inductor's settings."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import corners, elementwise, guards, layers, lines, memory, reductions

FAMILIES = [family for topic in (elementwise, memory, reductions, layers, corners, guards) for family in topic.FAMILIES]

# Most of these turn zero into something else, so that a padding lane which leaks into a result shows.
_POINTWISE = lines("""
    {a} + 1
    {a} * 2 - 1
    {a} {+|-|*} {b}
    {a} {+|*} {row}
    {a}.{abs|neg|relu|clone}()
    {a}.{cos|sigmoid}()
    torch.where({mask}, {a}, {b})
    {a}.to({dtype})
""")
# These give a buffer of its own, or a load that is masked or indirect.
_PRODUCERS = lines("""
    {a}.flip({d})
    {a}.cumsum({d})
    {a} - {a}.amax({d}, keepdim=True)
    {a}.index_select({d}, {permutation})
    {a}.transpose({d}, {e}).contiguous().transpose({d}, {e})
    F.pad({a}[..., 1:], (1, 0), value=1)
    torch.cat([{a}.narrow({d}, 1, {size} - 1), {b}.narrow({d}, 0, 1)], {d})
""")
_CONSUMERS = lines("""
    {a}.{sum|amax}({d})
    {a}.sum()
    {a}.argmax({|{d}})
    torch.cat([{a}, {b}], {d})
    F.pad({a}, (1, 2), value=1)
    {a}.flatten() + 1
    {a}.transpose({d}, {e}).contiguous()
    {a}.to(torch.float32) @ {new:s[-1], 3}.to(torch.float32)
""")
BEFORE = [_POINTWISE, _POINTWISE, _POINTWISE, memory.VIEWS, memory.VIEWS, memory.UPDATES, _PRODUCERS]
AFTER = [_POINTWISE, _POINTWISE, memory.VIEWS, memory.UPDATES, memory.UPDATES, _CONSUMERS, _CONSUMERS]

SETTINGS: list[dict[str, object]] = [
    {"triton.prefer_nd_tiling": True, "triton.max_tiles": 3},
    {"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True},
    {"triton.persistent_reductions": False, "unroll_reductions_threshold": 1},
    {"combo_kernels": True, "benchmark_combo_kernel": False},
    {"memory_planning": True},
    {"aggressive_fusion": True, "realize_reads_threshold": 1},
    {"pad_outputs": True, "padding_stride_threshold": 8},
    {"padding_stride_threshold": 4},
    {"force_pointwise_cat": True},
    {"max_pointwise_cat_inputs": 1},
    {"emulate_precision_casts": True},
    {"expand_dimension_for_pointwise_nodes": True},
]
