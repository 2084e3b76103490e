"""Reductions, scans and sorts, and the groups of them that the scheduler fuses."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import FLOATS, Family, lines

_REDUCTIONS = lines("""
    {a}.sum({dims}, keepdim={True|False})
    {a}.sum({d}, dtype={dtype})
    {a}.{mean|nansum|nanmean}({dims})
    {a}.mean({d}, dtype={float_dtype})
    {a}.clamp(-1, 2).prod({d}{|, dtype={float_dtype}})
    {a}.{amax|amin}({dims}, keepdim={True|False})
    {t}, {u} = {a}.aminmax(dim={d})
    {t}, {u} = {a}.{max|min}({d}, keepdim={True|False})
    {a}.{argmax|argmin}({d})
    {a}.{argmax|argmin}()
    ({a}.permute({order}) {* 2|+ {row}.sum()|> 0}).{argmax|argmin}({|keepdim=True})
    ({a} > {0|100}).to(torch.uint8).{argmax|argmin}({d})
    {t}, {u} = ({a} > 0).{max|min}({d})
    {t} = {a}.{amax|amin}({d}); {u} = {a}.{max|min|amax|amin}()
    {t} = {a}.argmax({d}); {u} = {a}.amax({d}); {v} = {a}.argmin({d})
    {a}.{any|all}({d})
    ({a} {>|<} {2|-100}).{any|all}({dims})
    {a}.count_nonzero({d})
    {a}.{var|std}({dims}, correction={0|1|2|0.5|100})
    {t}, {u} = torch.{var_mean|std_mean}({a}{| + 100}, {dims}, keepdim={True|False})
    {a}.logsumexp({dims})
    {a}.{softmax|log_softmax}({d}{|, dtype=torch.float32})
    {a}.masked_fill({mask}, float("-inf")).{softmax|log_softmax|logsumexp}({d})
    torch.linalg.vector_norm({a}, {0|1|2|3|float("inf")|-float("inf")|-1}, {dims})
    {a}.cumsum({d}{|, dtype={dtype}})
    {a}.clamp(-1, 1).cumprod({d})
    {a}.logcumsumexp({d})
    {t}, {u} = {a}.{cummax|cummin}({d})
    {a}.flip({d}).cumsum({d}).flip({d})
    {t} = {a}.cumsum({d}); {u} = {a}.sum({d}); {v} = {b}.cumsum({d})
    {a}.narrow({d}, 0, 1).expand_as({a}).{cumsum|sum|argmax|softmax|amax}({d})
    {a}.narrow({d}, 0, 1).{cumsum|sum|argmax|softmax|var|prod|any|logcumsumexp}({d})
    {t}, {u} = {a}.sort(dim={d}, descending={True|False}, stable=True)
    {a}.argsort(dim={d}, descending={True|False}, stable=True)
    {a}.topk({k}, {{d}|-1}, largest={True|True|False})[0]
    {a}.{median({d})|kthvalue({k}, {d})|nanmedian({d})}[0]
    {a}.{median|trace|max|min}()
    F.pad({a}, (1, 2), value={1|-5}).{sum|amax|argmin|cumsum}(-1)
    torch.cat([{a}, {b} + 1], {d}).{sum|amax|argmax|softmax}({{d}|{e}})
""")
_FUSIONS = lines("""
    {a} - {a}.{mean|amax|sum}({d}, keepdim=True)
    {t} = ({a} + 1).sum({d}); {u} = ({a} + 1).{sum|amax}({e})
    {u} = {a} * 2 + {b}; {t} = {u}.sum({d}); {v} = {u}.transpose({d}, {e}).contiguous()
    {u} = {a}.transpose({d}, {e}).contiguous() + 1; {t} = {u}.flatten().view({a}.shape) * {a}
    {u} = ({a} + {b}).permute({order}).contiguous(); {t} = {u}.reshape(-1, {size}).{sum|amax|argmax}({0|1})
    {u} = {a}.sum({d}, keepdim=True); {t} = ({a} * {u}).sum({{d}|{e}})
    {u} = {a}.softmax(-1); {t} = {u}.flatten()[{1:|::2}] + 1
    {u} = {a}.cumsum({d}); {t} = {u} + {u}.{flip({d})|roll(1, {d})|narrow({d}, 0, 1)}
    {u} = {a}.sum(-1); {t} = {u} + {u}.{flip(0)|roll(1, 0)|unsqueeze(-1)}
    {u} = {a} + {b}; {t} = {u}[..., ::2].sum(-1); {v} = {u}[..., 1:].amax(-1)
    {u} = {a}.amax(-1, keepdim=True); {t} = torch.cat([{a} - {u}, {u}], -1)
    {t} = {a}.sum(-1); {a}.{mul_(2)|sub_({t}[..., None].to({a}.dtype))}; {u} = {a}.amax({-1|0})
    {u} = {a}.argmax(-1, keepdim=True); {t} = {b}.gather(-1, {u}) + {a}; {v} = {a}.scatter(-1, {u}, 0)
    {a}.new_zeros({a}.shape[:-1]).index_add(0, {permutation0} // 2, ({a} + 1).sum(-1).to({a}.dtype))
""")
_NORMS = lines("""
    F.layer_norm({a}, {a}.shape[{-1|-2}:], eps=0.1)
    F.layer_norm({a}, {a}.shape[-1:], {row}, {{row} + 1|None}, eps=0.1)
    F.rms_norm({a}, {a}.shape[-1:], {{row}|None}, eps=0.1)
    F.group_norm({a}, {1|2}, {{new:s[1]}|None}, {{new:s[1]}|None}, eps=0.1)
    F.batch_norm({a}, {new:s[1]}.detach(), {new:s[1]}.detach().abs(), {new:s[1]}, training={True|False}, eps=0.1)
    F.instance_norm({a}, eps=0.1)
    F.normalize({a}, {1|2}, {d}, eps=0.1)
    F.cosine_similarity({a}, {b}, {d}, eps=0.1)
    F.cross_entropy({a}, {labels}, {None|{new:s[1]}.detach().abs() + 1}, ignore_index={0|-100}, {reduction},
        label_smoothing={0.0|0.1})
    F.nll_loss({a}, {labels}, ignore_index={1|-100}, {reduction})
    F.{mse_loss|l1_loss|smooth_l1_loss|huber_loss|soft_margin_loss}({a}, {b}.detach(), {reduction})
    F.binary_cross_entropy_with_logits({a}, {b}.sigmoid(), pos_weight={None|{row}.detach()}, {reduction})
    F.kl_div({a}, {b}.abs(), log_target={True|False}, reduction="sum")
    F.prelu({a}, {new:s[1]})
""")
# What follows a reduction that is split in two is fused into its second kernel, which may have a single element.
_AFTER_SPLIT = lines("""
    F.pad({a}.{sum|amax}(-1), ({1, 0|0, 2}), value={0|5})
    torch.cat([{a}.new_ones(2), {a}.amax(-1)]) * 2
    {a}.new_zeros(3).index_add(0, torch.arange(len({a}), device={a}.device), {a}.amax(-1))
    {t}, {u} = torch.var_mean({a} + 3, -1)
    {t}, {u} = ({a} * 2).{max|min}(-1)
    ({a} + 1).sum() + {a}[..., :3]
""")
# A reduction over small groups of a row that has just been normalised, as in block quantisation.
_NORMALISED = "{F.rms_norm({a}, {a}.shape[-1:])|F.layer_norm({a}, {a}.shape[-1:])|{a} - {a}.amax(-1, keepdim=True)}"
_GROUPED = [
    f"{{u}} = {_NORMALISED}; {use}"
    for use in lines("""
    {t} = {u}.unflatten(-1, (-1, {16|32})).abs().{amax|sum|amin}(-1)
    {v} = {u}.unflatten(-1, (-1, {16|32})); {t} = {v} / ({v}.abs().amax(-1, keepdim=True) + 1)
    {t} = ({u} + 1).unflatten(0, (-1, {2|4})).{sum|amax}(1)
    {t} = {u}[..., ::2] {+|*} {u}[..., 1::2]
    {t} = {u}.chunk(2, -1)[0] * {u}.chunk(2, -1)[1]
    {v} = {u}.unflatten(-1, (-1, 16)); {t} = ({v} - {v}.amax(-1, keepdim=True))[..., {::2|1::2}] * {v}[..., 1::2]
""")
]
# Sums along both axes of a tensor of over 5 * 2**20 elements, which are fused into one mix-order reduction.
_MIX_ORDER = lines("""
    {u} = {a} + 1; {t} = {u}.sum(1); {v} = {u}.{sum|mean}(0)
    {t} = {a}.amax(1); {u} = torch.cat([({a} - 1).abs().sum(0), {row}])
    {t} = {a}.sum(1, keepdim=True) * 2; {u} = {a}.cos().sum(0, keepdim={True|False}){| * 2|.to(torch.float64)}
    {t} = {a}.sum(1); {row}.{copy_|add_}(({a} * {a} + 1).sum(0))
""")
_LONG = [(3, 2500), (2500, 3), (1, 16391), (40, 1100), (1100, 40), (2, 33001), (70001,), (7, 33, 130), (9001, 2)]
_BATCHES = [(4, 6), (3, 4, 10), (2, 6, 5, 7), (33, 130), (1, 4, 9), (2, 4, 1100)]
_KERNEL_KINDS: list[dict[str, object]] = [
    {"triton.cooperative_reductions": True, "triton.force_cooperative_reductions": True},
    {"triton.persistent_reductions": False},
    {"split_reductions": False},
    {"triton.prefer_nd_tiling": True, "triton.tile_reductions": True},
    {"triton.multi_kernel": 1},
    {"combo_kernels": True, "benchmark_combo_kernel": False},
    {"triton.use_tensor_descriptor": True, "assume_aligned_inputs": True},
]

FAMILIES = [
    Family("reductions", _REDUCTIONS, edge_values=0.4, side_by_side=2, repeats=2),
    Family("long-reductions", _REDUCTIONS, shapes=_LONG, edge_values=0.3),
    Family("reduction-kernels", _REDUCTIONS[::2] + _FUSIONS[::2], shapes=_LONG, per_program=4, options=_KERNEL_KINDS),
    Family("after-split", _AFTER_SPLIT, shapes=[(1, 16384), (1, 20011), (2, 33001)], edge_values=0.1),
    Family("fusions", _FUSIONS, edge_values=0),
    Family("long-fusions", _FUSIONS, FLOATS, [*_LONG, (64, 256), (16, 32, 64)], edge_values=0),
    Family("norms", _NORMS, FLOATS, _BATCHES),
    Family("gradients-of-norms", _NORMS + _REDUCTIONS[::3], FLOATS, _BATCHES, edge_values=0, train=True, per_program=6),
    Family("grouped", _GROUPED, FLOATS, [(12, 1024), (36, 384), (8, 4096), (20, 96)], edge_values=0, per_program=3),
    Family("mix-order", _MIX_ORDER, ["float32", "bfloat16"], [(20483, 256), (41003, 129)], 0, per_program=1),
]
