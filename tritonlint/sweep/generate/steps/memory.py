"""Views, copies, in-place updates, indexing and scatters: the steps that decide who reads which memory, and when."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import FLOATS, Family, lines

VIEWS = lines("""
    {a}.transpose({d}, {e})
    {a}.transpose({d}, {e})
    {a}.permute({order})
    {a}.narrow({d}, {i}, {k})
    {a}.select({d}, {{i}|-1})
    {a}[{1:|:-1|::2|1::3|-3:|:100}]
    {a}[..., {1:|:-1|::2|1::2|-2:|-100:|1:-1}]
    {a}.unsqueeze({d})
    {a}.squeeze()
    {a}.flatten({|0, 1|-2})
    {a}.reshape({-1, {size}|{size}, -1})
    {a}.unflatten({d}, ({2, -1|-1, 2|-1, 3|1, -1}))
    {a}.diagonal({0|1|-1|2}, {d}, {e})
    {a}.unfold({d}, {k}, {1|2|{k}})
    {a}.chunk({2|3}, {d})[{0|-1}]
    {a}.unsqueeze({d}).expand(*{a}.unsqueeze({d}).shape[:{d}], {2|3}, *{a}.unsqueeze({d}).shape[{d}:][1:])
    {a}.expand(2, *{a}.shape)
    {a}.{detach()|view_as({a})|contiguous()}
""")
# In these, `{a}` is written. `{source}` never overlaps it, which would be undefined.
UPDATES = lines("""
    {a}.{add_|mul_|sub_}({2|3})
    {a}.{add_|mul_|copy_}({source})
    {a}.{neg_|abs_|relu_|sin_|zero_}()
    {a}.fill_({2|1})
    {a}.masked_fill_({mask}, 3)
    {a}.narrow({d}, {i}, {k}).{mul_|fill_|add_}(3)
    {a}.select({d}, {i}).copy_({source}.select({d}, 0))
    {a}[{permutation0}[:2]] = 5
    {a}.index_add_({d}, {permutation}, {source})
    torch._foreach_add_([{a}], {1|[{source}]})
""")
_COPIES = [
    "{a}.clone()",
    "{a} {* 1|+ 0|- 0|/ 1|** 1}",
    "{a} {*|/} torch.ones_like({a})",
    "torch.zeros_like({a}) + {a}",
    "torch.cat([{a}], {d})",
    "{a}.repeat([1] * {a}.dim())",
    "F.pad({a}, (0, 0))",
    "{a}.to(torch.float64).to({a}.dtype)",
    "torch.empty_like({a}).copy_({a})",
    "{a}.flip({d}).flip({d})",
    "{a}.roll({0|{size}}, {d})",
    "torch.cat({a}.split([{i}, {size} - {i}], {d}), {d})",
    "torch.cat([{a}, {b}], {d}).split([{size}, {size}], {d})[0]",
    "{b}.slice_scatter({a}, {d})",
    "{a}.slice_scatter({a}.narrow({d}, {i}, {k}), {d}, {i}, {i} + {k})",
    "{a}.{ceil|floor|round|trunc}()",
    "torch.{alias_copy({a})|view_copy({a}, {a}.shape)|narrow_copy({a}, {d}, 0, {size})|expand_copy({a}, {a}.shape)}",
]
# A copy that Inductor may take for a no-op, where the copy matters: one side is written later, or both are returned.
_NEEDED_COPIES = [
    f"{{t}} = {copy}; {use}"
    for copy in _COPIES
    for use in (
        "{{a}.add_(1)|{a}.copy_({source})|{a}[0].zero_()|{a}.index_fill_({d}, {permutation}[:1], 7)}",
        "{{t}.index_add_({d}, {permutation}, {a})|{t}[{permutation0}] = {a}|{u} = {t}.clone()|{u} = {a}.clone()|"
        "{source}.copy_({t}); {a}.mul_(2)|{u} = {t}.transpose({d}, {e})}",
    )
]
_CUSTOM_OPERATORS = lines("""
    overwrite({a}, {a}{.clone()| * 1| + 0|.flip({d})})
    overwrite({a}[{1:|:-1}], {a}[{1:|:-1}].clone())
    overwrite({a}.view({same_width}), {source}.view({same_width}) % 5)
    overwrite_both({a}, {source}); {t} = {a} + {source}
    overwrite_both({a}[0], {a}[-1]); {t} = {a} * 2
    {t} = {a}{.clone()| * 1| + 0}; overwrite({t}, {a})
    {t} = {a}.clone(); {u} = {a}.clone(); overwrite_both({t}, {u})
    {t} = torch.zeros_like({a}); {u} = torch.zeros_like({a}); overwrite_both({t}, {u}); {v} = {t} * {a}
    {t} = {a}.transpose({d}, {e}) * 2; overwrite({a}, {source}); {u} = {t} + 1
    {t} = ({a} + 1)[1:]; {u} = {t}.sum({d}); overwrite({t}.narrow({d}, 0, 1), {a}[1:].narrow({d}, 0, 1))
    {t} = torch.cat({a}.split([1, {size} - 1], {d}), {d}); overwrite({t}, {a})
    {t} = {a}.clone(); overwrite({t}, {source}); {a}.copy_({t}); overwrite({a}, {t})
""")
_SELF_UPDATES = lines("""
    {a}[1:] = {a}[:-1].clone()
    {a}[..., :-1] = {a}[..., 1:]{.clone()| * 2| + 0}
    {a}[..., 1:] += {a}[..., :-1].clone()
    {a}.copy_({a}.slice_scatter({a}.narrow({d}, 0, {size} - 1), {d}, 1))
    {a}.copy_({a}.select_scatter({a}.select({d}, 0), {d}, -1))
    {a}.copy_({a}.diagonal_scatter({a}[0, : min({a}.shape)]))
    {a}.{copy_|add_}({a}.flip({d}){| + 1})
    {a}.{copy_|mul_}({a}.roll({1|-2}, {d}))
    {a}.{copy_|add_}({a}.mT{.clone()|.contiguous()| * 2})
    {a}.{sub_|copy_}({a}.{sum|amax}({d}, keepdim=True))
    {a}.{add_|mul_}({a}.narrow({d}, {i}, 1).clone())
    {a}.copy_({a}.index_select({d}, {permutation}))
    {a}[{permutation0}] = {a}{.clone()| * 2|.flip(0)}
    {a}[{indices0}] += {a}[{indices0}]
    {a}.index_put_(({permutation0},), {a}.clone(), accumulate={True|False})
    {a}.{index_add_|index_copy_}({d}, {permutation}, {a}{.clone()| + 1})
    {a}.scatter_add_({d}, {positions}, {a}{.clone()| * 2})
    {a}.scatter_({d}, {positions}.argsort(dim={d}, stable=True), {a}.clone())
    {u} = {a}[0].clone(); {a}[0] = {a}[-1].clone(); {a}[-1] = {u}
    {u} = {a}.clone(); {a}.copy_({source}); {source}.copy_({u})
    {a}.{cumsum_({d})|tril_()|triu_(1)|clamp_(-1, 1)|fill_diagonal_(4)|lerp_({source}, 0.25)|addcmul_({source},
        {source})}
    {a}.diagonal({0|1|-1}, {d}, {e}).{fill_|mul_}(3)
    {a}[..., ::2] = 1; {a}[..., 1::2] *= 2
    {a}[{mask}] = {scalar}
    {a}[{1:|:2}][..., {1:|::2}].add_(2); {a}[0].mul_(3); {t} = {a} + 1
    torch.{add|mul}({source}, 2, out={a})
    {a}.view({same_width}).{add_(1)|zero_()|mul_(2)}
    {t} = {a}.view({same_width}) * 2; {t}.sub_(4); {a}[..., 1:3] = 2
    {t} = {a}.transpose({d}, {e}) {+|*} 2; {a}.{add_|copy_}({source})
    {t} = {a}.flip({d}) + {a}; {a}.{zero_()|mul_(2)}; {u} = {t} * {a}
    {t} = {a}.sum({d}); {a}.add_(1); {u} = {a}.sum({d})
    {t} = {a}[{indices0}]; {a}[{permutation0}] = {source}
    {t} = {a} * 2; {a}.index_add_({d}, {permutation}, {source}); {u} = {t} + {a}
    {t} = {a}.index_put(({permutation0}[:2],), {source}[:2]); {a}.copy_({t}); {a}.add_(1)
    {t} = {a}.index_put(({permutation0}[:2],), {source}[:2]); {u} = {a}[0] + 1; {a}.copy_({{t}|{source}})
    {t} = {a} + 1; {u} = {t}.view(-1); {t}[{permutation0}[:1]] = 0; {v} = {u} * 2
    {t} = torch.zeros_like({a}); {u} = torch.zeros_like({a}); {t}.index_add_({d}, {permutation}, {a}); {u}[0] += 1
    {t} = torch.ones_like({a}); {u} = {t} * {a}; {t}[{permutation0}[:1]] = 3; {v} = {t} * {a}
    {t} = torch.empty_like({a}); {t}[:1] = {a}[-1:]; {t}[1:] = {a}[:-1] * 2
    {t} = torch.cat([{a} + 1, {b} * 2], {d}); {u} = {t}.narrow({d}, 0, 1) * 1; {t}.index_fill_({d}, {permutation}, 0)
    {u} = {a} * 2; {t} = torch.cat([{u}, {b}.cumsum({d}).to({a}.dtype)], {d}); {u}[{permutation0}[:1]] = 9
    {t} = {a}.clone(); {t}.{t_()|unsqueeze_(0)|squeeze_()|transpose_(0, -1)}; {t}[0] += 1
    {t} = {a}.clone(); {t}.as_strided(({k}, 2), (2, 1), {0|1}).add_(1)
    {t} = {a}.clone(); {t}.resize_({k}, 2); {t}.add_(1)
    {t} = {a}.clone(); {u}, {v} = {t}.chunk(2, {d}); {u}.mul_(2); {v}.{add_(1)|copy_({v})}
""")
_FOREACH = lines("""
    torch._foreach_{add|mul|sub}_([{a}, {source}], [{source}{| * 2}, {a}.clone()])
    torch._foreach_{add|mul}_([{a}, {new:33}], {2|[2, 3]})
    torch._foreach_copy_([{a}, {source}], [{source}.clone(), {a}{.clone()|.flip({d})}])
    torch._foreach_{copy|add}_([{a}], [{a}.{flip({d})|roll(1, {d})|mT.clone()}])
    torch._foreach_{addcmul|addcdiv}_([{a}], [{source}], [{divisor}], {2|[0.5]})
    torch._foreach_lerp_([{a}], [{source}], {0.25|0.75|[0.5]})
    {t} = {a}.flip({d}) * 2; torch._foreach_mul_([{a}, {source}], 3); torch._foreach_add_([{a}], [{source}])
    {t}, {u} = torch._foreach_{add|sub}([{a}, {b}], [{{row}|{mixed}}, {c}], alpha={1|2})
    {t}, {u} = torch._foreach_{maximum|minimum|clamp_min|mul}([{a}, {b}], {[{b}, {row}]|1|0.5})
    {t}, {u} = torch._foreach_{abs|neg|sign|sqrt|reciprocal}([{a}, {mixed}])
    {t}, {u} = torch._foreach_{div|pow}([{a}, {new:3, 5}], {2|[2, 3]})
    {t}, {u} = torch._foreach_norm([{a}, {new:70}], {1|2|float("inf")})
    {t}, {u} = torch._foreach_mul([{a}, {b}], {new:}); {v} = torch.cat([{t}, {u}], {d})
""")
_MOVES = lines("""
    {a}.flip({{d}|{d}, {e}})
    {a}.roll({{k}|-{k}|100}{, {d}|})
    {a}.roll((1, -2), ({d}, {e}))
    {a}.repeat({2, |}*[{1|2}] * ({a}.dim() - 1), {2|3})
    {a}.repeat_interleave({2|3}, {d})
    {a}.repeat_interleave({permutation} % 2 + 1, {d}, output_size={n} + {n} // 2)
    {a}.rot90({1|3}, ({d}, {e}))
    {a}.{tril|triu}({0|1|-2|100})
    torch.diag_embed({a}, {0|1|-2})
    {a}.diff(n={1|2}, dim={d}{|, prepend={b}})
    F.pad({a}, ({1, 2|0, 3|2, 0|-1, 2|1, -1|-1, -1}{|, 1, 0|, -1, 2}), value={0|1|{scalar}})
    F.pad(F.pad({a}, (1, 0), value=2) + 1, ({0, 2|-2, 1}), value=3)
    F.pad({a}, ({1, 2|2, 0|-1, 2}{|, 1, 1}), mode="{reflect|replicate|circular}")
    F.pad({a}.{sum|amax|cumsum|argmax}(-1), ({1, 0|0, 2}), value={0|5})
    F.pad({a}[{indices0}], (1, 1, 1, 1), value=1)
    F.pad({a} > 0, (1, 2), value={True|False})
    torch.cat([{a}, {b}{|, {a}}], {d})
    torch.cat([{a}] * {2|3}, {d})
    torch.cat([{a} + 1, {b}.abs(), {c}.narrow({d}, 0, {k}) * 2], {d})
    torch.cat([{a}.narrow({d}, 0, 0), {a}, {a}.new_empty(0)], {d})
    torch.cat([{a}.{sum|amax}({d}, keepdim=True), {a}, {a}.new_ones({a}.shape)], {d})
    torch.cat([torch.cat([{a} * 2, {b}], {d}), torch.cat([{c}, {a} + 1], {d})], {{d}|{e}})
    torch.cat([{a}[{permutation0}], {b}.flip({d})], {d})
    torch.cat([{a} + number for number in range({5|10})], {d})
    {u} = {a}.cumsum({d}); {t} = torch.cat([{u}, {u} + 1], {d}); {v} = torch.cat([{u} * 2, {u}], {e})
    torch.stack([{a}, -{b}], {{d}|-1}).flatten({-2|0, 1})
    torch.cat([-{a}[..., {a}.shape[-1] // 2 :], {a}[..., : {a}.shape[-1] // 2]], -1) * {row} + {a}
    {a}.slice_scatter({b}.narrow({d}, 0, {k}), {d}, {i}, {i} + {k})
    {a}.slice_scatter({b}[1::2], 0, 1, {None|1000}, 2)
    {a}.slice_scatter({b}[..., -{k} :] * 2, -1, -{k})
    {a}.slice_scatter({b}[..., :-1:3], -1, {0|-1000|None}, -1, 3)
    {a}.select_scatter({{b}|{mixed}}.select({d}, 0), {d}, {{i}|-1})
    {a}.diagonal_scatter({b}.diagonal({offset}, {d}, {e}), {offset}, {d}, {e})
    {a}.contiguous().as_strided_scatter({new:2, 2}, (2, 2), (3, 1), {0|1})
    {a}.as_strided(({k}, 2), ({1, 2|2, 1|0, 1}){|, 1}) + 1
    ({a} * 2)[1:].as_strided((2, {k}), (1, 1){|, 0|, 2}) + 1
    {a}[1:].clone().as_strided(({k},), (1,), {0|1}) * 2
    {a}.transpose({d}, {e}).reshape({a}.shape) + {b}
    {a}.permute({order}).flatten()[{1::3|2:}] * 2
    {a}.reshape(-1, {size}).t().reshape({size}, -1).t().flatten() + 1
    torch.{zeros_like|ones_like}({a}).flatten().as_strided(({k},), (2,)) + {a}.flatten()[0]
    torch.{permute_copy({a}, {order})|diagonal_copy({a})|unfold_copy({a}, {d}, {k}, 2)|squeeze_copy({a})}
    torch.{kron|outer}({a}.flatten()[:5], {b}.flatten()[:3])
    torch.block_diag({a}, {b}[:2])
    F.glu({a}, {d})
    {a}[..., :0].sum(-1) + {a}[..., {5:2|100:}].prod(-1)
""")
_INDEXING = lines("""
    {a}[{signed_indices0}]
    {a}[{signed_indices0}[:, None], {-1|0|[0, -1]}]
    {a}[{indices0}, ..., {indices0} % {a}.shape[-1]]
    {a}[:, {signed_indices0} % {a}.shape[1] - {0|{a}.shape[1]}]
    {a}[{indices0}.to(torch.int32){| - {a}.shape[0]}]
    {a}[{permutation0}][{indices0}]
    {a}[{indices0}.clamp({0, 1|-1, 0}) - 1]
    {a}[torch.where({indices0} > 1, {indices0}, -1)]
    {a}[{[0, -1, 0]|[[0], [-1]]|torch.tensor(-1)|torch.arange(2)}]
    {a}.index_select({d}, {{indices}|{indices}[0]})
    {a}.gather({d}, {positions}{|[:1]|[..., :1]})
    {a}.gather({d}, {b}.argmax({d}, keepdim=True))
    {a}.take({signed_indices0})
    {a}.take_along_dim({positions}, {d})
    F.embedding({indices0}, {a}, padding_idx={None|0|-1}, scale_grad_by_freq={False|True})
    F.one_hot({indices}, {n}) * {scalar}
    {a}.index_add({d}, {indices}, {b}.index_select({d}, {indices}), alpha={1|2|-1})
    {a}.index_add({d}, {indices}[0], {b}.narrow({d}, 0, 1))
    {a}.index_copy({d}, {permutation}[:{k}], {b}.narrow({d}, 0, {k}))
    {a}.index_fill({d}, {indices}{| - {n}}, {scalar})
    {a}.index_reduce({d}, {permutation} // 2, {b}, "{amax|amin|mean|prod}", include_self={True|False})
    {a}.index_put(({signed_indices0},), {b}[{indices0}], accumulate=True)
    {a}.index_put(({signed_indices0},), {{new:}|{b}[0]}, accumulate={True|False})
    {a}.index_put(({mask},), {new:}, accumulate={True|False})
    {t} = {a}.clone(); {t}[:, {indices0} % {a}.shape[1]] = {scalar}
    {t} = {a}.clone(); {t}[{permutation0}, ..., {permutation0} % {a}.shape[-1]] {=|+=} 2
    {t} = {a}.clone(); {t}[{mask}.flatten()[: len({a})]] = {scalar}
    {a}.scatter({d}, {positions}{|[:1]}, {scalar}{|, reduce="add"|, reduce="multiply"})
    {a}.scatter({d}, {positions}.narrow({d}, 0, 1), {b})
    {a}.scatter_add({d}, {positions}{|[:1]|[..., :2]}, {b}{| + 1})
    {a}.scatter_reduce({d}, {positions}, {b}, "{sum|amax|amin|mean|prod}", include_self={True|False})
    {a}.new_zeros({k}).scatter_add(0, torch.zeros_like({positions}).flatten(), {a}.flatten() + 1)
    {a}.new_zeros(1).index_add(0, {permutation} * 0, {a}.movedim({d}, 0).reshape({size}, -1).sum(1).to({a}.dtype))
    torch.full({a}.shape, {0|1|2.5}, dtype={dtype}, device={a}.device).scatter({d}, {positions}.narrow({d}, 0, 1),
        {scalar})
    torch.full({a}.shape, 1, dtype={a}.dtype, device={a}.device).scatter(-1, {positions}[:1, ..., :1] * 0, 3) * {a}
    {a}.masked_scatter({{mask}|{mask}[0]}, {b})
    {a}.put({permutation}, {b}.flatten()[:{n}], accumulate={True|False})
    torch.bucketize({a}, {new:9}.sort()[0], right={True|False}, out_int32={True|False})
    torch.bucketize({a}, {new:20}.nan_to_num().sort()[0][{::2|3:|1::3}])
    torch.searchsorted({a}.sort()[0], {b}, side="{left|right}")
    torch.searchsorted({a}, {b}[..., :2], sorter={a}.argsort(stable=True), right={True|False})
    torch.searchsorted({a}.flatten().sort()[0]{|[1:]}, {scalar})
""")
# `{arange}` counts along the last dimension, and Inductor folds what is computed from it into index arithmetic.
_POSITIONS = lines("""
    {a} + ({arange} - {k}) {//|%} {2|3|-2|-3}
    {a} + torch.div({arange} - {3|5}, {2|-3}, rounding_mode="{trunc|floor}")
    {a} * torch.fmod({2|5} - {arange}, {3|-3})
    {a}[..., ({arange} * {2|3|-1} {+|-} {k}) % {a}.shape[-1]]
    {a}[..., ({arange} - {k}) // {2|3}]
    {a}[..., ({arange} - {k}).{abs()|clamp(min=0)|clamp(-1, 1)}]
    {a}[..., {-{arange}|-1 - {arange}|{arange} - 1}]
    {a}[..., ({arange} * {0.5|0.3|0.99}).{long()|floor().long()|int()}]
    {a}[..., torch.{minimum|maximum}({arange}, {arange}.flip(0))]
    {a}[..., torch.where({arange} % 2 == 0, {arange}, -{arange})]
    ({arange} * {100|1000}).to(torch.{int8|uint8|int16}) {+|*} {a}
    {arange} * {10**9|2**31|-(2**40)} {+|//|%} {7|1000003}
    ({arange} + {2**31 - 3|2**24|2**53}).to({torch.float32|torch.int32|torch.float64}).to(torch.int64)
    ({arange} * {0.7|-0.7}).to(torch.int32).to({float_dtype}) + {a}
    ({arange} {-|*} 2).to(torch.bool) {+|*} {a}
    ({arange} {/ 2|** 2|* -1.5|>> 1|& 5}) + {a}
    ({arange}[:, None] {<|==|>=} {arange} - {1|0}).sum({0|1}) + {a}
    {arange}.{sum()|cumsum(0)|amax()|argmin()|flip(0)} + {a}
    torch.arange({5, -7, -2|0, 3, 0.25|-4, 5|0.5, 6|3, 40, 7}, dtype={dtype}, device={a}.device) * {a}.flatten()[0]
    torch.{linspace|logspace}({0, 2|2, -1|1, 1}, {1|2|7}, dtype={{float_dtype}|torch.int64}, device={a}.device)
    torch.eye({k}, {size}, dtype={dtype}, device={a}.device) * 2
    torch.{tril_indices|triu_indices}({size}, {k} + 1, {offset}, device={a}.device)
    torch.tensor({[1, 2, 3]|[0.5, -0.0]|[True, False]|[2**40, 1]|[[1.5], [2]]|list(range(9))}, device={a}.device) * 2
""")
_SIZES = lines("""
    {a} * ({size} {/ 2|// 2|% 3|** 0.5|** -1|* 0.1|** 2})
    {a} + (({k} - {size}) {//|%} {2|-3|4})
    {a} + {int|round|math.floor|math.ceil|math.trunc}({size} {/ 2|/ -4|* 0.3|* 1e9})
    {a} + {min|max}({size}, {a}.shape[{e}] {- 2|* 2|/ 2})
    {a} * math.{sqrt|log2|sin}({size})
    {a} + {size} * {2**30|2**40}
    {a} / {a}.numel() + ({size} {>|==} 5)
    {a}[{{size} // 2 :|: -({size} // 3)|{size} - 7 :|: {size} - 7|:: max({size} // 2, 1)|-{size} :}] + 1
    {a}[..., {2:9|-9:|:-9|5:}] * 2
    F.pad({a}, ({-{size} % 4, 0|0, {size} // 2|{size} - 6, 1}))
    {a}.roll({{size} // 2|-{size} - 1|7}, {e})
    torch.full({a}.shape, {size}, dtype={dtype}, device={a}.device).cumsum({d})
    torch.arange({{size}, 0, -2|1, {size} * 2, 3|-{size}, {size}}, device={a}.device) {//|%|*} {3|{size}}
    {a}.flatten()[: {a}.numel() // 2 * 2].view(-1, 2).sum({0|1})
    {a}.var({d}, correction={1|2}) + {a}.mean({d})
    torch.add({a}, {b}, alpha={size}).clamp(max={size})
    {a}.{tril|triu}({size} - 4)
    {a}.softmax({d}) + ({a} {*|/} {(4 - {size} * 2 + 1)|{size} ** 0.5}).softmax({d})
""")
_DATA_DEPENDENT = lines("""
    {a}[{mask}] * 2
    {a}[{mask}].{sum()|cumsum(0)}
    {mask}.nonzero() {+ 1|.sum(0)}
    torch.cat([{a}[{mask}], {b}.flatten()]) + 1
    {a} + {indices}[0].item()
    {a} * {new:}.item()
    {a}.select(0, {signed_indices0}[0].item()) + 1
    {a}[{: {signed_indices0}[0].item()|{signed_indices0}[0].item() :}] * 2
    torch.cond({mask}.flatten()[0], lambda x: x + 1, lambda x: x.flip({d}) * 2, ({a}.contiguous(),))
    {t} = torch.cond({mask}.any(), lambda x: x.clone(), lambda x: x * 2, ({a},)); {a}.add_(1)
""")
_SQUARES = [(6, 6), (33, 33), (3, 8, 8), (70, 50), (5, 7), (130,), (4, 3, 5)]

FAMILIES = [
    Family("views", VIEWS),
    Family("needed-copies", _NEEDED_COPIES, repeats=2, edge_values=0),
    Family("self-updates", _SELF_UPDATES, shapes=_SQUARES, repeats=2, edge_values=0),
    Family("custom-operators", _CUSTOM_OPERATORS, shapes=_SQUARES, edge_values=0, per_program=6),
    Family("foreach", _FOREACH, edge_values=0.05),
    Family("moves", _MOVES),
    # Inductor pads the strides of rows that are longer than 1,024.
    Family("long-moves", _MOVES[1::3] + VIEWS[::3], shapes=[(5, 1025), (3, 4, 1031), (1027, 6)], edge_values=0),
    Family("indexing", _INDEXING),
    Family("positions", _POSITIONS, ["float32", "int64", "int32"], edge_values=0, side_by_side=2, repeats=2),
    Family("sizes", _SIZES, ["float32", "float32", "int64", "float64"], edge_values=0, dynamic=True, per_program=6),
    Family("data-dependent", _DATA_DEPENDENT, edge_values=0, fullgraph=True, per_program=4),
    Family("gradients-of-moves", _MOVES[::2] + _INDEXING[::2], FLOATS, edge_values=0, train=True),
]
