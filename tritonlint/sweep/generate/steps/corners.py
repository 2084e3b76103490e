"""Kinds of program that Inductor has got wrong, and that the other families make too seldom to be sure of one."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import Family, lines

_MEMORY = lines("""
    torch._foreach_add_([{a}], [{a}.flip({d})])
    torch._foreach_mul_([{a}], [{a}.mT * 2])
    torch._foreach_{sub|add}_([{a}], [{a}.{sum|amax}({d}, keepdim=True)])
    torch._foreach_add_([{a}], [{a}[{permutation0}]])
    {a}[{permutation0}[:2]] = {source}[:2]; {a}.copy_({a}.{flip(0)|mT} + 1)
    {a}[{permutation0}[:2]] = {source}[:2]; {t} = {a}.{flip(0)|mT} * 2; {a}.add_({t})
    {a}.index_add_(0, {permutation0}, {source}); {t} = {a}.flip(1) + {source}; {a}.copy_({source} * 2)
    {t} = {a} + {source}; {a}.copy_({source}[:, :1].expand_as({a}))
    {t} = {a}[:, :1] + {source}; {a}[:, :1] = {source}[:, :1] * 2
    {a}.copy_({a}.index_put(({permutation0}[:2],), {source}[:2]).mT)
    {t} = {a}.index_put(({permutation0}[:2],), {source}[:2]); {a}.mT.copy_({t})
    {t} = {a}.index_put(({permutation0}[:2],), {source}[:2]); {a}.copy_({t}); {a}[{permutation0}[2:4]] = 7
    {u} = {a}.cumsum(0); {t} = torch.empty_like({u}); {t}.copy_({u}); {u}[{permutation0}[:2]] = 9
    {u} = {a}.cumsum(0); {t} = {u} * 2; {t}.copy_({u}); overwrite({t}, {u})
    {u} = {a}.cumsum(0); {t} = {u} * 2; torch._foreach_copy_([{t}], [{u}]); torch._foreach_add_([{u}], 1)
    {t} = torch.empty_like({a}.mT); {u} = {t}[1:]; {t}.copy_({a} + 1); overwrite({u}, {a}[1:])
    {u} = {a}.cumsum(0); {t} = torch.cat([{u}, {a} + 1], {d}); overwrite({u}, {a})
    {u} = {a}.cumsum(0); {t} = {u} {* 1|+ 0}; overwrite({t}, {u})
    {u} = {a}.cumsum(0); {t} = {u}.clone(); {t}.index_add_(0, {permutation0}, {u})
    {u} = {a} * 2; {t} = {u}.clone(); {v} = {u}.clone()
    {u} = {a}.clone()[1:]; {t} = {u}.clone().as_strided((3,), (1,), 0) + 1
    {t} = {a}.view(torch.int16) * 2; {t}.sub_(4); {a}[:, 2:5] = 2; {u} = {t}.view(torch.int32)
    {t} = {a}.view(torch.uint8) + 1; {a}.add_(1)
    {t} = torch.tensor([1], device={a}.device); {t}.add_({a}.amax().long()); {u} = {a} * {t}
    torch.ops.aten.resize.default({a}.mT[1:], {a}.mT[1:].shape) + 1
    torch.ops.aten.resize.default({a}[1:, {::2|1:}], [3, 2]) + 1
    torch.ops.aten.resize.default(({a} * 2).mT[1:], [2, 4]) + 1
    {t} = ({a} * 2).mT; {t}.resize_({t}.shape); {u} = {t} + 1
    {t} = torch.arange({size}); {u} = {a}[{t}] * 2
    {a} * torch.tensor([[2, 3], [5, 7]])[1, {0|1}]
    F.pad({a}[..., ({arange} * 0.5).long()], (2, 3), value=1)
    torch.cat([{a}[({permutation0} * 0.5).long()], {a}[..., ({arange} * 0.7).long()] + 1])
    {u} = {permutation0}.cumsum(0) % 3; {t} = {a}[:, 0][{u}].long() + {u}
    ({a} > 0).index_put(({indices0} // 3,), {mask}[{indices0}], accumulate=True).sum(0)
    ({a} > 0).scatter_add({d}, {positions} // 2, {mask}).to(torch.uint8) + 1
""")
_PRODUCTS = lines("""
    {u} = {a} * 2; {t} = torch.cat([{u}, {b} @ {new:s[1], s[1]}]); {u}.index_add_(0, {permutation0}, {b}); {v} = {u} + 1
    {u} = {a} @ {new:s[1], s[1]}; {v} = torch.cat({u}.split([3, len({a}) - 3])); overwrite({v}, {u}); {t} = {v} + 1
    torch.addmm({b} / 0, {a}[:, :1], {b}[:1], beta=0, alpha={1|2}) + 1
    torch.addmm({row} / 0, {a}, {new:s[1], s[1]}, beta=0, alpha={1|2}).relu()
    torch.baddbmm({row} / 0, {a}.expand(2, -1, -1), {new:2, s[1], s[1]}, beta=0).relu()
    F.pad({a}.softmax(-1), (0, -1)) @ {new:s[1] - 1, 8}
    {u} = {a} - {a}.amax(-1, keepdim=True); {t} = F.pad({u}, (0, -2)) @ {new:s[1] - 2, 8}; {v} = {u} + 1
    {u} = {a} - {a}.amax(-1, keepdim=True); {t} = F.pad({u}, (0, 3), value=2) @ {new:s[1] + 3, 8}; {v} = {u}.sum(0)
""")
_LOOPS = lines("""
    ~({a} > {0|100}).any(-1)
    (~({a} {> 2|> -100}).{any|all}(-1)).to(torch.int32) + 1
    ({a} > 0).{amax|max}(-1)[0].logical_not()
    ({a} + F.pad({a}[1:, :1], (0, 0, 1, 0), value=3)).{sum|amax}(-1)
    ({a} * F.pad({row}[:1], (len({a}) - 1, 0), value=2)[:, None]).sum(-1)
    ({a} + torch.ops.aten._unsafe_masked_index({a}[:, :1], {mask}[:, :1], [{permutation0}], 5)).sum(-1)
    {t} = {a}.argmax(); {u} = {a}.mT.argmax(); {v} = ({a}.mT + 1).argmin()
    {a}.to(torch.bfloat16).{argmax|argmin}(-1)
""")
_SIZES = lines("""
    {a} + torch.tensor({size} / 4, device={a}.device)
    {a} + torch.scalar_tensor({size} {* 2**31|/ 3}, dtype=torch.float64, device={a}.device)
    {a} * torch.full((), {size} * 100, dtype=torch.{float32|int64}, device={a}.device)
    {a}[::2].flip(0)[:, ::3].flip(1) + 1
    {a}.flatten()[math.ceil(-{size} / 2) :] + 1
    {a}.flatten()[-{size} // 2 :].flip(0) * 2
    {a}[:, : {a}.shape[1] // 2].flip(1) + {a}[:, -({a}.shape[1] // 2) :]
    {a}[: {size} // {size}].expand(3, -1) + 1
    F.pad({a}.softmax(-1), (0, 8 - {a}.shape[1])) @ {new:8, 5}
""")
_GRADIENTS = lines("""
    F.adaptive_max_pool3d({a}.transpose({1, 3|2, 3}) * 2, ({2|3}, 2, 3))
    F.adaptive_max_pool3d({a}[None].contiguous(memory_format=torch.channels_last_3d), (1, 2, 3))
    F.max_pool2d({a}.mT + 1, 6)
    F.adaptive_avg_pool2d({a}.mT, (5, 7))
    F.avg_pool2d({a}.mT, 3, 2, 1, ceil_mode=True, count_include_pad=False)
""")
_SQUARES = [(6, 6), (40, 40)]
_PLAIN: list[dict[str, object]] = [{}]

FAMILIES = [
    Family("corners-memory", _MEMORY, ["float32", "float32", "int32"], _SQUARES, 0, options=_PLAIN, is_bare=True),
    Family("corners-products", _PRODUCTS, ["float32"], [(16, 16), (9, 33)], 0, options=_PLAIN, is_bare=True),
    Family("corners-loops", _LOOPS, ["float32"], [(5, 3000), (70, 2100)], 0, options=_PLAIN, is_bare=True),
    Family("corners-sizes", _SIZES, ["float32"], [(7, 11), (13, 10)], 0, dynamic=True, options=_PLAIN, is_bare=True),
    Family("corners-gradients", _GRADIENTS, ["float32"], [(2, 4, 12, 18)], 0, train=True, options=_PLAIN, is_bare=True),
]
