"""Steps that stand on the far side of one of Inductor's guards, with data on which the unguarded code is wrong.

The default sweep has every alternative of these, so they leave as little as possible to chance.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tritonlint.sweep.generate.steps import Family, lines

_UPDATES = lines("""
    torch._foreach_{add|mul|copy}_([{a}, {source}], [{source}, {a}])
    torch._foreach_add_([{a}, {source}], [{source}.flip(0), {a}.mT])
    {u} = {a}.view(torch.{int16|int64}) * 2; {u}.sub_(4); {a}[:, 2:5] = 2; {t} = {u}.view(torch.int32)
    {u} = {a}.view(torch.{int16|int32}) + 1; {a}[{permutation0}[:2]] = 2; {t} = {u} * 2
    {u} = {a} + 1; {a}.view(torch.{int16|int32})[{permutation0}[:2]] = 0; {t} = {u} * 2
    {a}.view(torch.int32).index_put_(({permutation0}[:2],), {source}[:2].view(torch.int32)); {t} = {a} + 1
    {a}.copy_({a}.index_put(({permutation0}[:2],), {source}[:2]).view(torch.int32))
    {a}.copy_(torch._neg_view({a}.index_put(({permutation0}[:2],), {source}[:2])))
    {u} = {a} {* 1|+ 0|- 0|/ 1}; {a}.copy_({source}); {t} = {u}.flip(0) * 2
    {u} = torch.{zeros_like|ones_like}({a}); overwrite({u}, {source}); {t} = {a} * {u} + {u}
    {u} = torch.ones_like({a}); overwrite({u}[1:], {source}[1:]); {t} = {u}.sum(0) + {u}[1]
    {u} = {a} * 2; {v} = {u}.sum(0); {u}[{permutation0}[:2]] = {source}[:2]; {t} = {u} + {v}
    {t}, {u} = torch.cat([{a} + 1, {source}]).split([6, 6]); overwrite({t}, {source})
    {v} = {a}.cumsum(0); {t}, {u} = torch.cat([{v}, {v}]).split([6, 6]); overwrite_both({t}, {u})
    {u} = {a}.cumsum(0); {t} = torch.empty_like({u}); {t}[{-6:|:100}] = {u}; {u}[{permutation0}[:2]] = 9; {v} = {u} + 1
    {u} = {a}.to(torch.int32); {a}.add_(1); {t} = {a}.to(torch.int32) + {u}
    {a}.as_strided((2, 3), (6, 1){|, 1}).add_(1); {t} = {a} * 2
    torch._foreach_add_([{a}, {source}], 1); torch._foreach_mul_([{a}, {source}], [{source}.clone(), {a}.clone()])
    {t} = {row}[:, None] * {a}[:, :1] + {source}; {row}[{arange}[:, None].expand(6, 6)] = {a}[:, :1].expand(6, 6)
    {t} = {a}[:, :1] + {source}; {a}.scatter_(1, torch.zeros_like({positions}), 2)
    {t} = torch.empty_like({a}); {t}[:2] = {a}[:2] @ {b}; {t}[{2:] = {b}[2:]|1:] = {b}[1:]} @ {a}; {u} = {t} + 1
    {t} = torch.empty_like({a}); {t}[:3] = {a}[3:]; {t}[3:] = {a}[:3]; {a}.copy_({t})
""")
_MOVES = lines("""
    {a}.scatter(0, {positions}[:0], {b}{|, reduce="add"}) + 1
    {a}.scatter_reduce(0, {positions}[:0], {b}, "sum", include_self=False) + 1
    torch.cat([{a}.new_empty(0), {a}, {b}], {1|-1}).split([6, 6], {1|-1})[1] + 1
    torch.cat({a}.split([3, 3], {-1|0}), {-2|1}) + 1
    torch.cat([{a}, {b}], -1).split([3, 3], 0)[1] + 1
    {a}[:0].split(2)[0].sum(0) + {a}
    {a}[1:].view(torch.int32).as_strided((2, 3), (6, 1)) + 1
    ({a} * 2)[2:].as_strided((2, 3), (6, 1)) + 1
    {a}.expand(2, 6, 6).flatten(0, 1)[5:7].reshape(3, 4).flatten()[1::3] + 1
    {a}.flatten().repeat_interleave(2)[3:].unfold(0, 4, 6).sum(1)
    {a}[torch.minimum({arange} > 1, {arange} % 2 > 0).long()] + torch.maximum({arange} > 3, {arange} < 2)
    torch.ops.prims.var({a}, [1], {0|2})
    {t} = {a}.to(torch.float64); {u} = {a}.mT.to(torch.float64); {v} = {a}[1:].to(torch.float64)
    {u} = {a}.to(torch.float64); {t} = {u} + {u}.mT * {a}[{1|:, 1}].to(torch.float64)
    torch.searchsorted({a}.sort()[0][1:, {1:|::2}], {b}[1:])
    torch.searchsorted({a}.flatten().sort()[0][{5:|::3}], {b})
    torch.searchsorted({a}[1:], {b}[1:], sorter={a}.argsort(stable=True)[1:])
    torch.bucketize({a}, ({b} + 1).flatten().sort()[0][7:])
    {a}.long().clamp(-2, 2).to(torch.{float8_e4m3fn|float8_e5m2}).float()
    torch.lerp({a}.mT, {b}, {0.25|{c}}).as_strided((6,), (1,)) + 1
    F.pad({a}.cumsum(1) > 0, (0, 2), value=True)
    {u} = {a} + 1; {t} = {u} * 2; {v} = F.pad({u}[:, :-1], (0, 1), value=3)
    torch.randperm(6, device={a}.device).sort()[0] + {a}
    {u} = {a} @ {b}; {t} = torch.cat([{u}, {a} @ {c}], {0|1}); {v} = {u} * {t}[:6, :6].sum()
    {u} = {a}.cumsum(0); {t} = torch.cat([{u}, {a} @ {c}]); {v} = ({u} * ({t} @ {b})[:6]) @ {b}
    {u}, {v} = torch._foreach_add([{a}, {b}], 1);
        {t} = torch.mm(*torch._foreach_mul([{u}, {v}], [{v}, {u}])) - {u} @ {v}
    ({a} > 0).scatter(0, {positions} // 2, True, reduce="add"){.view(torch.uint8)|.sum(0)}
    ({a}.mT + 1).contiguous().view(torch.{int16|int64}) + 1
    torch.full_like({a}, 1).view(torch.int16) + 1
    {a}[:1].cumsum(1).expand(6, 6).{index_put(({permutation0}[:2],), {b}[:2])|select_scatter({row}, 0, 1)} + 1
    {a}.flatten()[(torch.arange(36, device={a}.device) * 0.9).long()] + 1
    {a}.slice_scatter({a}[{1:3], 0, 2, 4|:, :2], 1, -6, 2|-3:], 0, 3}) + 1
    ({a}[:2, :3].mT + 1).{argmax|argmin}()
    torch.full((6, 6), {2.7, dtype=torch.int32|3, dtype=torch.bool}, device={a}.device).cumsum(1) + {a}
    torch.full((6, 6), 100, dtype=torch.int8, device={a}.device).cumsum(1, dtype=torch.int8) + {a}
""")
_FLOAT_EDGES = lines("""
    {a} * {0|torch.zeros_like({a})|torch.zeros_like({a}, dtype=torch.int64)}
    {u} = {a} + 1; {t} = {u} - {u}
    {a} // {({b} / 0)|float("inf")|-2.0}
    1 / torch.{full_like({a}, -0.0)|where({a} > 0, {a}, -0.0)}
    torch.special.log_ndtr({a}.abs() + 50).signbit()
    torch.special.{i0e|i1|modified_bessel_i0|modified_bessel_i1}({a}.clamp(min=-3) * ({a}.abs() != 90))
    ({a} {*|/} {2|-2|0.0}).softmax(-1)
    ({a}[:, :2] {*|/} {b}[:, :1]).softmax(-1)
    torch.bucketize({a}, torch.arange(5, device={a}.device), right={True|False})
    {t}, {u} = {a}[:, :5].{max|min}(1)
    {a}[:, :12].topk({1|3}, largest={True|False})[0]
    torch.full_like({a}, float("{inf|nan}")).{bool()|clamp(0, 1).nan_to_num(2).int()} + {a}
    torch.lerp({a}, {b}, {0|1|0.75})
""")
_INTEGERS = lines("""
    {a} ** {2|7|33}
    {3|-3} ** ({a} % 40)
    {a} // {-2|-3|{divisor}}
    {a}.cumsum(-1, dtype={a}.dtype)
    {t}, {u} = {a}.{cummax|cummin}(-1)
    {a} + ({arange} * 2**30 + 2**31) // 2**20
    {a}.long() + {arange} * {arange} * 10**9 % 1009
""")
_SIZES = lines("""
    {a}[: int({a}.shape[0] / 6)].{neg|clone}().expand(3, -1) + {b}[:3]
    ({a}[: {a}.shape[0] // 6] + 1).expand(3, -1) * {b}[:3]
    {a}[:, -({a}.shape[1] // 2) :].{roll(-{a}.shape[1] // 3, 1)|flip(1)} + 1
    {a}[:, ({arange} + (3 - {a}.shape[1]) // 2){| % {a}.shape[1]|.abs()}] + 1
    {a} + ({arange} + {-{a}.shape[1] // 4|(9 - {a}.shape[1]) // 4|math.ceil(-{a}.shape[1] / 4)}) {//|%} 3
    F.pad({a}, ({(3 - {a}.shape[1]) // 2|-{a}.shape[1] // 4|math.ceil(-{a}.shape[1] / 4)}, 9), value=1)
    {a} * math.trunc({a}.shape[0] * 1e10 / 3)
    {a}.long() + {a}.shape[0] * {2**31|{a}.shape[1] * 2**28}
    {a}.half() * ({a}.shape[0] * 0.5) + torch.full((), {a}.shape[1], dtype=torch.half, device={a}.device)
    {a} + 2 ** {a}.shape[0]
    torch.cat([{a} * 2, {b}], 1).split([{a}.shape[1]] * 2, -1)[0] * 3
    {a}.flatten()[: {a}.numel() // 6 * 6].view(-1, 3).t().reshape(-1, 2).t() + 1
    {a} + torch.full_like({a}, {a}.shape[0] {/ 2|* 2**31})
    torch.full({a}.shape, {a}.shape[1] * 10, dtype=torch.{bool|uint8|half}, device={a}.device) * 3 + {a}
    torch.full({a}.shape, {a}.shape[1], device={a}.device).cumsum(0) + {a}
    {a}.flatten()[(torch.arange({a}.numel(), device={a}.device).sqrt() * 8.7).long()] + 1
""")
_UNBACKED = lines("""
    {u} = {mask}.nonzero()[:, 1]; {t} = ({a} @ {a}[{u}].T).relu() @ ({a}[{u}] + 1); {v} = ({a} @ {b}).sin() @ {b}
    {u} = {a}[{mask}]; {t} = {u} {* torch.ones_like({u})|+ 0} + 1
    {a}.slice_scatter({b}[: {indices0}[0].item()], 0, 0, {indices0}[0].item())
    {a}[1:].select(0, {indices0}[0].item() % 5) + 1
    {a}[{indices0}[0].item() : {indices0}[1].item() : 2] + 1
""")
_LOOPS = lines("""
    (({a} > 2.9) & ({a}[:, :1] > 0)).any(-1){.view(torch.uint8) + 1|.bitwise_not()| ^ ({a}[:, 0] > 1)|.float().neg()}
    (({a} > {a}[:, :1] * 2).any(-1, keepdim=True) {&|^} ({a} > 2)).{any|all|sum}(-1)
    torch.ops.aten._unsafe_masked_index({a}[:, 0], ({a} > {a}[:, :1] * 2).any(-1), [{permutation0}], 5)
    {t}, {u} = ({a} > 2).{max|min}(-1)
    {u} = {a}.half().{argmax|argmin}(-1); {t} = {a}.gather(1, {u}[:, None])
    {t}, {u} = torch.var_mean(torch.where({a}[:, :1] > 2, float("inf"), {a}), -1)
    torch.where({a} > {a}[:, :1] * 3, float("{-inf|inf}"), {a}).{logsumexp|softmax}(-1)
    {a}[:, :1].expand_as({a}).{sum|cumsum|argmax}(-1)
    ({a} > 0).cumsum(-1, dtype=torch.{uint8|int16})
""")
# Inductor pads these rows' strides, and may then pad the rows themselves in place.
_LONG_ROWS = lines("""
    F.pad({a} + {a}.amax(1, keepdim=True), (0, {3, 0, 0), value=2) @ {new:1028, 8}|-3, 0, 0)) @ {new:1022, 8}}
    {u} = {a} + {a}.amax(1, keepdim=True); {t} = F.pad({u}, (0, -3, 0, 0)) @ {new:s[1] - 3, 8}; {v} = {u}.sum(0)
    ({a} + 1).cumsum(0).as_strided((4, 1000), (1025, 1), {0|7}) * 2
    torch.cat([{a} @ {new:s[1], s[1]}, {b}.cumsum(0)]).view(-1)[5:] + 1
    {u} = {a}.cumsum(0); {v} = {u}[1:] @ {new:s[1], 2}; overwrite({u}{|[1:]}, {row}); {t} = {u}[1:] @ {new:s[1], 2}
    {u} = {a} * 2; {v} = {u}.mT.sum(1); overwrite({u}, {u}.clone()); {t} = {u}.mT + 1
""")
_PRODUCTS = lines("""
    torch.addmm({{row}|{c}} / 0, {a}, {b}, beta=0, alpha={1|2}){| + 1}
    torch.addmm({row} / 0, {a} / 0, {b}, beta=0, alpha=0) + 1
    torch.baddbmm({row} / 0, {a}.expand(2, -1, -1), {new:2, s[1], s[1]}, beta=0, alpha=2) + 1
    torch.addmm({row}, {a}, {b}, beta=2, alpha=-0.5).relu()
    torch.bmm({a}[:, None], {b}[:, :, None])
    {a} @ {b} + {{c}[:1] @ {b}|{c}[:, :8] @ {b}[:8]}
    {a}[:, :1] @ {b}[:1, {:1|:}]
""")
_HEADS = "{a}.expand(2, 2, 8, 8).reshape(4, 8, 8), {b}.transpose(-2, -1).expand(2, 2, 8, 8).reshape(4, 8, 8)"
_WEIGHTS = f"(torch.bmm({_HEADS}).view({{2, 2, 8, 8|2, 2, 16, 4|2, 2, 4, 16}}) / 4.0).softmax(-1)"
_SCORES = "{a} @ {b}.transpose(-2, -1)"
_PERMUTED = "{a}.permute(0, 2, 1, 3) @ {b}.permute(0, 2, 1, 3).transpose(-2, -1)"
_ATTENTION = [
    f"{{u}} = {_WEIGHTS}; {{v}} = {{c}}.expand(2, 2, 8, 8).reshape(4, 8, 8); "
    "{t} = torch.bmm({u}.expand({u}.shape).reshape(4, 8, 8), {v}).view(2, 2, 8, 8)",
    f"({_SCORES} / {{3.0|0.0}} + {{new:s[2], s[2]}}).softmax(-1) @ {{c}}",
    f"({_SCORES} / 3.0).softmax({{-1|-2}}) @ {{c}}",
    f"({_SCORES} * {{new:s[2]}}).softmax(-1) @ {{c}}",
    f"({_SCORES} / 3.0 + ({{new:s[2], s[2]}} > 0)).softmax(-1) @ {{c}}",
    f"({_PERMUTED} / 3.0).to(torch.float32).softmax(-1).to(torch.float16) @ {{c}}.permute(0, 2, 1, 3)",
    "F.scaled_dot_product_attention({a}, {b}, {c}, {a}.new_{zeros|ones}(8, 8){|.tril()})",
]
_WINDOWS = lines("""
    {t}, {u} = F.fractional_max_pool2d({a}.mT + 1, 6, (2, 2), return_indices=True,
        _random_samples={new:s[0], s[1], 2}.sigmoid() * 0.9)
    {t}, {u} = F.{max_pool2d({a}.mT + 1, 6|adaptive_max_pool2d({a}.mT + 1, 2}, return_indices=True)
    F.conv_transpose2d({a}, {new:s[1], 3, 2, 3}, None, 2, dilation=2)
""")
_ROUNDING = lines("""
    ({arange} * 301).to({a}.dtype).float() + {a}
    ({a} {*|+|/} 0.1).float() * 3
    ({a}.float() * 1.001).to({a}.dtype).float()
    {a} {==|<} 0.1
    {a}.cumsum(-1).float()
""")
_BATCHES = lines("""
    {t}, {u}, {v} = [torch.div(x, {divisor}, rounding_mode=mode) for x, mode in zip({new:3, *s}, (None, None, "floor"))]
    {t}, {u} = [torch.nan_to_num(x / 0, 0.0, high, 0.0) + 1 for x, high in (({a}, 1.0), ({b}, 2.0))]
    {t}, {u} = [torch.clamp(x, low, 2) + 1 for x, low in (({a}, -1), ({b}, {-1|0}))]
    {t}, {u} = [F.relu(x, inplace=True) + 1 for x in ({a}, {source})]
    {t}, {u} = [F.linear({a}, weight){|.as_strided((3, 3), (5, 1))} for weight in {new:2, 5, s[1]}]
    {t}, {u} = [torch.div(x, {divisor}, rounding_mode="floor") + 1 for x in ({a}, {b})]
    {t}, {u} = [torch.sub(x, {c}, alpha=2) + 1 for x in ({a}, {b})]
""")
_SELECTS = lines("""
    {u} = {a} * 2; {t} = torch.cat([{u}.select(1, number) for number in {range(4)|(1, 0, 2, 3)}], 1); {v} = {u}[:]
    {t} = torch.cat([{a}.select(1, number) for number in range(4)], 1); {a}.add_(1)
    torch.cat([{a}.select(1, 0), {b}.select(1, 1), {a}.select(1, 2), {a}.select(1, 3)], 1) + 1
    torch.stack({a}.unbind({0|1}), {1|-1}) + 1
""")
_MERGED: dict[str, object] = {
    name: {} for name in ("normalization_aten_pass", "select_cat_aten_pass", "unbind_stack_aten_pass")
}
_GRADIENTS = lines("""
    {t} = {a} * {positions}.clone(); {positions}.add_(1)
    {t} = {a} * {mask}.clone(); {mask}.logical_not_()
    {u} = {a} * 2; {t} = {u}.clone().sin(); {u}[{permutation0}[:2]] = 1; {v} = {u} * {b}
    F.adaptive_avg_pool2d({a}[None], {(4, 5)|(9, 3)})
""")
_NATIVE_PRODUCTS = lines("""
    torch.addmm({row}, {a}, {b}, {beta=2, alpha=0|beta=0, alpha=2|beta=-1, alpha=3})
    torch.baddbmm({row} {/ 0, {a}[None], {b}[None], beta=0|+ 1, {a}.expand(2, -1, -1), {new:2, 16, 16}, alpha=0})
""")
# Between them these call most of `triton_helpers`, which a sweep computes from torch's own source for this family.
_HELPERS = lines("""
    torch.{minimum|maximum}({a}, {b})
    {a}[:, :3].{amax|amin}(0)
    {a}[:, {:9|:}].{amax|amin|argmax|argmin}(-1)
    {t}, {u} = {a}[:, {:9|:}].{max|min}(-1)
    {a}.nan_to_num(1, 1, 1).sign().add(0.5).sign().prod(-1)
    ({a} > 100).any(-1)
    torch.where({b}[:, :1] > 0, {a}, {a}.nan_to_num({0, 1, -math.inf|0, math.inf, 1})).softmax(-1)
    {a}[:, :1].expand_as({a}).mul({b}.isfinite() + 1).softmax(-1)
    {t}, {u} = torch.var_mean({{a}.nan_to_num(0, 0, 0)|{a}[:, :1] + {b}.isnan()}, -1)
    {t}, {u} = {a}[:, :40].sort(descending={True|False}, stable=True)
    {t}, {u} = torch.frexp({a})
    torch.bucketize({a}, torch.arange(5, device={a}.device), right={True|False})
    torch.searchsorted({a}[:, :7].nan_to_num(), {b}, sorter={a}[:, :7].nan_to_num().argsort(stable=True))
    {a}.nan_to_num(0, 0, 0).to(torch.int32).cumsum(-1, dtype=torch.{int16|int32})
    {a} + ({arange} - 7) {//|%} {3|-3}
    {a}.nan_to_num(0, 0, 0).long() ** {b}.nan_to_num(0, 0, 0).abs().clamp(max=5).long()
""")
_SMALL = {"min_fuse_set_size": 2}
_BATCHED = {
    "pre_grad_fusion_options": dict.fromkeys(
        ["batch_linear_lhs", "batch_relu", "batch_clamp", "batch_nan_to_num"], _SMALL
    ),
    "post_grad_fusion_options": {"batch_aten_div": _SMALL, "batch_aten_sub": _SMALL},
}


def _family(name: str, steps: list[str], shape: tuple[int, ...], *options: dict[str, Any], **more: Any) -> Family:
    dtypes: Sequence[str] = more.pop("dtypes", ["float32"])
    edge_values = more.pop("edge_values", 0)
    return Family(f"guards-{name}", steps, dtypes, [shape], edge_values, is_bare=True, options=options or [{}], **more)


FAMILIES = [
    _family("updates", _UPDATES, (6, 6)),
    _family("moves", _MOVES, (6, 6), per_program=12),
    _family("float-edges", _FLOAT_EDGES, (9, 23), edge_values=1, per_program=12),
    _family("integers", _INTEGERS, (9, 23), dtypes=["int64", "int8"], edge_values=1, per_program=12),
    _family("sizes", _SIZES, (7, 11), dynamic=True),
    _family("unbacked", _UNBACKED, (6, 6), {"memory_planning": True}, fullgraph=True),
    _family("loops", _LOOPS, (70, 1100), {"split_reductions": False}),
    _family("long-rows", _LONG_ROWS, (5, 1025)),
    _family("products", _PRODUCTS, (16, 16), {}, {"max_autotune": True}, {"coordinate_descent_tuning": True}),
    _family("attention", _ATTENTION, (2, 2, 8, 8), dtypes=["float16"]),
    _family("windows", _WINDOWS, (2, 4, 18, 18)),
    _family(
        "rounding",
        _ROUNDING,
        (9, 23),
        {"emulate_precision_casts": True},
        {"triton.codegen_upcast_to_fp32": False},
        dtypes=["bfloat16"],
        per_program=12,
    ),
    _family("selects", _SELECTS, (4, 4, 6), {"post_grad_fusion_options": _MERGED}),
    _family("gradients", _GRADIENTS, (6, 6), train=True),
    _family("native-products", _NATIVE_PRODUCTS, (16, 16), {"triton.native_matmul": True}, dtypes=["float16"]),
    _family("helpers", _HELPERS, (14, 1100), {"split_reductions": False}, edge_values=1),
    _family("batches", _BATCHES, (6, 6), _BATCHED),
]
