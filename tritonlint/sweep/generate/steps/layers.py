"""Pooling, resampling, convolutions and matrix products, and the graphs that Inductor's patterns match or nearly do."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import FLOATS, Family, lines

# Inductor unrolls windows of up to 25 elements, and lowers larger ones in another way.
_WINDOW = "{2|3|3, 2, 1|(2, 3), (1, 2)|6|6, 2, 3|(7, 4), 3, (2, 1)|1, 2}"
_IMAGES = lines(f"""
    {{t}}, {{u}} = F.max_pool2d({{a}}, {_WINDOW}, ceil_mode={{True|False}}, return_indices=True)
    {{t}}, {{u}} = F.max_pool2d({{a}}, {{6|(5, 7)}}, {{None|2}}, return_indices=True)
    F.avg_pool2d({{a}}, {_WINDOW}, ceil_mode={{True|False}}, count_include_pad={{True|False}})
    F.avg_pool2d({{a}}, {_WINDOW}, ceil_mode={{True|False}}, divisor_override={{3|None}})
""") + lines("""
    {t}, {u} = F.max_pool2d({a}, {2|3}, {1|2}, {0|1}, dilation={2|(1, 3)}, ceil_mode={True|False}, return_indices=True)
    {t}, {u} = F.max_pool3d({a}, {2|(1, 3, 3)|(2, 4, 4)}, {1|2}, ceil_mode={True|False}, return_indices=True)
    F.avg_pool3d({a}, {2|(2, 3, 3)|(2, 4, 4)}, 2, {0|1}, ceil_mode={True|False}, count_include_pad={True|False})
    F.{avg_pool1d|max_pool1d}({a}[0], {3|4}, {2|3}, {0|1}, ceil_mode={True|False})
    F.adaptive_avg_pool2d({a}, {1|(3, 4)|(5, None)|(2, 2)|(20, 7)})
    {t}, {u} = F.adaptive_max_pool2d({a}, {1|(3, 4)|(5, 6)|(2, 2)}, return_indices=True)
    {t}, {u} = F.adaptive_max_pool3d({a}, {1|(1, 3, 2)|(2, 2, 2)}, return_indices=True)
    F.adaptive_avg_pool3d({a}, (2, {3|5}, 4))
    {t}, {u} = F.fractional_max_pool2d({a}, {2|3}, (4, 3), return_indices=True,
        _random_samples={new:s[0], s[1], 2}.detach().nan_to_num().sigmoid() * 0.9)
    F.max_unpool2d(*F.max_pool2d({a}, 2, return_indices=True), 2)
    F.lp_pool2d({a}, 2, {2|3})
    F.interpolate({a}, scale_factor={2|0.5|1.5|(1, 3)|1.7}, mode="{nearest|nearest-exact}")
    F.interpolate({a}, {(5, 31)|(1, 1)|(26, 7)}, mode="{nearest|nearest-exact|area}")
    F.interpolate({a}, {(5, 21)|(1, 9)|scale_factor=1.5}, mode="{bilinear|bicubic}", align_corners={True|False})
    F.interpolate({a}{[0], 25, mode="linear"|[None], (3, 5, 20), mode="trilinear"|[None], (3, 5, 20)})
    F.grid_sample({a}, {new:s[0], 3, 4, 2} * 0.6, "{bilinear|bicubic}", "{zeros|border|reflection}", {True|False})
    F.{pixel_shuffle|pixel_unshuffle|channel_shuffle}({a}, 2)
    F.unfold({a}, {2|(3, 2)}, dilation={1|2}, padding={0|1}, stride={1|2})
    F.fold(F.unfold({a}, 3, padding=1, stride=2) + 1, {a}.shape[2:], 3, padding=1, stride=2)
    F.pad({a}, ({2, 1, 0, 3|-1, 2, 1, 1}), mode="{reflect|replicate|circular}")
    F.conv2d({a}, {new:4, s[1], 3, 3}, {None|{new:4}}, {1|2}, {0|1}, {1|2})
    F.conv2d({a}, {new:6, s[1], 1, 1}, {None|{new:6}}, {1|2}, {0|1})
    F.conv2d({a}, {new:s[1], 1, 3, 2}, {new:s[1]}, padding={1|"same"}, groups={a}.shape[1])
    F.conv_transpose2d({a}, {new:s[1], 3, 2, 3}, {new:3}, 2, {0|1}, {0|1})
    F.conv1d({a}[:, :, 0], {new:5, s[1], 3}, {new:5}, {1|2}, 1)
    torch.cat([{a}.contiguous(memory_format=torch.channels_last), F.max_pool2d({b}, 3, 1, 1)], {1|0|3})
""")
_PRODUCTS = lines("""
    {a} @ {new:s[1], 9}
    {a} @ {a}.T
    {a}[:, :1] @ {b}[:1]
    {a}[:1] @ {b}.T
    {a} @ {row}
    torch.addmm({{new:9}|{new:s[0], 1}|{new:s[0], 9}|{new:}}, {a}, {new:s[1], 9}, {scales}){|.relu()}
    torch.addmm({{new:9}|{new:s[0], 9}} / 0, {a}, {new:s[1], 9}, beta=0, alpha={1|2}){| + 1}
    torch.baddbmm({new:9} / 0, {a}.expand(2, -1, -1), {new:2, s[1], 9}, beta=0, alpha={1|2}){| + 1}
    torch.addmm({{row}|{c}}, {a}[:, :1], {b}[:1], {scales})
    torch.baddbmm({{new:9}|{new:2, s[0], 9}}, {a}.expand(2, -1, -1), {new:2, s[1], 9}, {scales}){|.relu()}
    torch.{addmv({new:s[0]}, {a}, {row}|addr({a}, {a}[:, 0], {row}|addbmm({new:9}, {a}[None], {new:1, s[1], 9}},
        {scales})
    torch.{add|sub}({a} @ {new:s[1], 9}, {{new:9}|{new:s[0], 9}|{new:2, 1, 9}|{new:}|2}, alpha={1|2|-1})
    torch.add({{new:9}|{new:s[0], 9}.to(torch.float64)}, {a} @ {new:s[1], 9}, alpha={1|3})
    torch.add({a} @ {new:s[1], 9}, {{b} @ {new:s[1], 9}|{b}[:1] @ {new:s[1], 9}|{new:s[0], 5} @ {new:5, 9}},
        alpha={1|2})
    torch.bmm({a}[None], {b}.T[None])
    torch.bmm({a}[:, :, None], {b}[:, None])
    F.linear({a}.expand(2, -1, -1), {new:7, s[1]}, {new:7}).{relu()|transpose(0, 1) + 1|sum(-1)}
    ({a} + 1) @ ({b}.T {- 2|* 0.5})
    {u} = {a} @ {b}.T; {t} = {u} + {u}.{T|flip(0)|sum(0)}
    torch.cat([{a} @ {new:s[1], 3}, {b} @ {new:s[1], 5}{|, {c}}], 1){|.relu()}
    F.pad({a} {@ {b}.T|+ 1}, ({0, 3|0, 0, 0, 2}), value={0|1}) * 2
    {u} = {a}.softmax(-1); {t} = F.pad({u}, (0, 3), value={0|1}) @ {new:s[1] + 3, 8}
    {a}.addmm_({source}, {new:s[1], s[1]}, {scales})
    {t} = {a} @ {b}.T; {a}.mul_(2); {u} = {a} @ {t}[:1].expand({a}.shape[1], -1)
    torch.einsum("{ij,kj->ik|ij,ij->i|ij,ik->jk|ij,kj->kij}", {a}, {b})
    torch.cdist({a}, {b}[:3] + 1, p={1|2})
""")
_SCORES = "{{a} @ {b}.transpose(-2, -1)|{a} @ {b}.transpose(-2, -1)|{a} @ {b}}"
_HEADS = "{a}.permute(0, 2, 1, 3) @ {b}.permute({0, 2, 3, 1|0, 2, 1, 3).transpose(-2, -1|2, 0, 1, 3).transpose(-2, -1})"
_SCALE = "{/ 4.0|/ 3|* 0.25|* -0.5|/ {new:}.abs().add(2)}"
_SOFTMAX = "softmax({-1|-1|-1|-2|1})"
_ATTENTION = [
    f"({_SCORES} {_SCALE}).{_SOFTMAX} @ {{c}}",
    f"({_SCORES} {_SCALE} + {{{{new:s[2], s[2]}}|{{new:s[0], 1, 1, s[2]}}|({{new:s[2]}} > 0)}}).{_SOFTMAX} @ {{c}}",
    f"torch.add({_SCORES} / 4.0, {{new:s[2], s[2]}}, alpha={{1|2}}).softmax(-1) @ {{c}}",
    f"({_HEADS} {_SCALE}).{_SOFTMAX} @ {{c}}.permute({{0, 2, 1, 3|0, 2, 1, 3|2, 0, 1, 3|0, 1, 2, 3}})",
    f"({_HEADS} {_SCALE} + {{new:s[1], s[1]}}).{_SOFTMAX} @ {{c}}.permute(0, 2, 1, 3)",
    f"{{u}} = ({_SCORES} / 4.0).softmax(-1); {{t}} = {{u}} @ {{c}}",
    f"torch.bmm(torch.bmm({{a}}[0], {{b}}[0].transpose({{1, 2|1, 2|0, 0}})).{_SOFTMAX}, {{c}}[0])",
    f"F.dropout(({_SCORES} {_SCALE}).{_SOFTMAX}, 0.5, training=False) @ {{c}}",
    "F.scaled_dot_product_attention({a}, {b}, {c}, {is_causal=True|scale=0.3|{new:s[2], s[2]}|{a}.new_zeros(1, 1)})",
]
_REWRITES = lines("""
    ({a} {*|/} {2|-2|0.5|-0.125}).{softmax|log_softmax}({d})
    ({a} {*|/} {{divisor}|{divisor}.narrow({d}, 0, 1)|{divisor}.flatten()[0]|{divisor}[0]}).softmax({d})
    {u} = {a} * {3|-1|0}; {t} = {u} - {u}.amax({d}{, keepdim=True|})
    {u} = {a}.amax({d}, keepdim=True); {t} = ({a} - {u}).exp().sum({{d}|{e}}, keepdim=True)
    {u} = {a}.amax({d}, keepdim=True); {t} = torch.sub({a}, {u}, alpha=2).exp().sum({d}, keepdim=True)
    torch.full({a}.shape, {1|2|2.5|True|0.1}, dtype={dtype}, device={a}.device).cumsum({d}{|, dtype={dtype}})
    torch.ones({a}.shape, dtype=torch.bool, device={a}.device).cumsum({d}, dtype={dtype}) + {a}
    {u} = torch.cat([{a}, {b}], 1); {t} = torch.cat([{u}, {u}[:, {:2|:-1|1:3|:100|:4:2|:{a}.shape[1] + 1}]], 1)
    {u}, {v} = {a}.split([{i}, {size} - {i}], {d}); {t} = torch.cat([{{u}, {v}|{v}, {u}|{u}, {v}, {u}|{v}}], {d})
    torch.cat({a}.split([{size} // 2] * 2, {d}), {{d}|{e}}) + 1
    {t}, {u} = torch.cat([{a}, {b}], {d}).split([{{size}, {size}|{size} - 1, {size} + 1}], {d})
    {t}, {u} = torch.cat([{a}, {b}], {d}).split([1, {a}.shape[{e}] - 1], {e})
    {a}.permute({order}).permute({order}) + 1
    {a}.contiguous().view(-1).view({{a}.shape|{a}.shape[::-1]}) + 1
    {a}[{0:|-100:|0:-1|:{size}|-{size}:|::1}] * 2
    {a}.slice_scatter({a}.narrow({d}, {0|{i}}, {k}), {d}, {i}, {i} + {k})
    {a}.slice_scatter({a}[{:2|1:3}], 0, 0, {4, 2|3, 2|2})
    torch.{add|sub}({torch.zeros_like({a}), {a}|{a}, torch.zeros_like({a})}, alpha={1|2})
    torch.div({a}, {1|1.0|torch.ones_like({a})}, rounding_mode="{floor|trunc}")
    {a}[:1] {* torch.ones_like({a})|+ torch.zeros_like({a})}
    (torch.full_like({a}, {3|100}) {* 3|// 2|/ 0|** 2}){.sum({d})|.flip({d})|.cumsum({d})|[1:]}
    {a} * -torch.zeros_like({a}) + 1 / torch.full_like({a}, -0.0).{clamp(-1, 1)|neg()|abs()}
    {t} = {a}.var({d}, correction={0|1}); {u} = {a}.std({d}); {v} = {a}.mean({d})
    torch.cat([{a}, {b}], {d}).view(-1).{relu|tanh}()
""")
_SPLITS = lines("""
    torch.cat({a}.split(2, {d}){|[::-1]|[1:]|[::2]}, {{d}|{e}})
    torch.stack({a}.unbind({d}){|[::-1]|[1:]|[:2]}, {{d}|{e}})
    torch.cat({a}.unbind({d}){|[1:]}, {0|-1})
    torch.stack({a}.split(2, {d}){|[1:]}, {{d}|{e}})
    torch.stack([part.squeeze({d}) for part in {a}.split(1, {d})], {e})
    torch.cat([{b}, *torch.split({a}, [1, 1, {size} - 2], {d}){|[:2]|[::2]}, {c}], {d})
    torch.cat([piece for part in {a}.split({size} // 2, {d}) for piece in part.split(1, {{d}|{e}})], {d})
    torch.cat([{a}.select(1, number) for number in {(0, 1, 2, 3)|(1, 0, 2, 3)|(1, 2)}], 1)
    torch.cat([torch.{tanh|relu|sigmoid}(part) for part in {a}.split(2, {d})], {d})
    torch.stack([part.reshape(len(part), -1) for part in {a}.split(2, 1)], {0|1})
    {t}, {u}, {v} = [F.linear({a}, weight, bias) for weight, bias in zip({new:3, 5, s[-1]}, {new:3, 5})]
    {t}, {u}, {v} = [F.layer_norm(x, x.shape[-1:], {row}, {row}, eps) for x, eps in (({a}, 1), ({b}, 1), ({c}, {1|2}))]
    {t}, {u}, {v} = [torch.{add|sub}(x, {c}, alpha=alpha) for x, alpha in (({a}, 1), ({b}, {1|2}), ({b} + 1, 1))]
    {t}, {u} = [torch.clamp(x, min=-1, max=limit) for x, limit in (({a}, 1), ({b}, {1|2}))]
""")
_PRE_GRAD = """normalization_pass remove_split_with_size_one_pass merge_getitem_cat_pass merge_splits_pass
    mutate_cat_pass split_cat_pass unbind_stack_pass split_cat_to_slices_pass unbind_cat_to_view_pass
    split_stack_to_cats_pass unbind_stack_to_slices_pass move_reshape_out_of_split_stack_pass"""
_POST_GRAD = "normalization_aten_pass unbind_stack_aten_pass split_cat_aten_pass select_cat_aten_pass"
_SMALL_BATCHES = {"min_fuse_set_size": 2}
_PRE_GRAD_BATCHES = "batch_linear batch_linear_lhs batch_layernorm batch_tanh batch_relu batch_sigmoid batch_clamp"
_OPTIONAL_PASSES: list[dict[str, object]] = [
    {"pre_grad_fusion_options": {name: {} for name in _PRE_GRAD.split()}},
    {"post_grad_fusion_options": {name: {} for name in _POST_GRAD.split()}},
    {
        "pre_grad_fusion_options": dict.fromkeys(_PRE_GRAD_BATCHES.split(), _SMALL_BATCHES),
        "post_grad_fusion_options": dict.fromkeys(["batch_aten_add", "batch_aten_sub"], _SMALL_BATCHES),
    },
]
_TEMPLATES: list[dict[str, object]] = [
    {"max_autotune": True},
    {"max_autotune": True},
    {"triton.native_matmul": True},
    {"coordinate_descent_tuning": True},
]
_PICTURES = [(2, 4, 13, 13), (1, 4, 18, 18), (2, 2, 12, 17), (2, 8, 8, 14)]
_MATRICES = [(8, 16), (17, 33), (5, 5), (40, 24)]

FAMILIES = [
    Family("images", _IMAGES, FLOATS, _PICTURES, edge_values=0.2, per_program=6),
    Family("pools", _IMAGES[:7], FLOATS, _PICTURES, edge_values=0.2, per_program=6),
    Family("gradients-of-images", _IMAGES, FLOATS, _PICTURES, edge_values=0, train=True, per_program=4),
    Family("products", _PRODUCTS, FLOATS, _MATRICES, edge_values=0.25, repeats=2),
    Family("templates", _PRODUCTS[::2], FLOATS, _MATRICES, edge_values=0, per_program=3, options=_TEMPLATES),
    Family("attention", _ATTENTION, FLOATS, [(2, 2, 8, 8), (8, 8, 8, 8), (4, 4, 4, 8)], 0, repeats=2, per_program=4),
    Family("rewrites", _REWRITES, edge_values=0.3, repeats=2),
    Family("splits", _SPLITS, FLOATS, [(4, 4, 6), (6, 4), (4, 8, 4)], edge_values=0, options=_OPTIONAL_PASSES),
]
