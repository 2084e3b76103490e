"""Elementwise operators, type promotion and casts. Their faults show at edge values, and in one dtype of many."""

from __future__ import annotations

from tritonlint.sweep.generate.steps import EVERY_DTYPE, FLOATS, INTEGERS, Family, lines

_UNARY = """abs neg sign sgn signbit ceil floor round trunc frac reciprocal sqrt rsqrt square exp exp2 expm1 log log2
    log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid logit erf erfc erfinv lgamma sinc
    angle isnan isinf isfinite isposinf isneginf logical_not bitwise_not nan_to_num relu deg2rad i0"""
_SPECIAL = """entr erfcx i0e i1 i1e ndtr log_ndtr bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_i0
    modified_bessel_i1 spherical_bessel_j0"""
_ACTIVATIONS = """relu6 elu selu celu gelu silu mish softplus softsign hardtanh hardswish hardsigmoid hardshrink
    softshrink tanhshrink leaky_relu logsigmoid"""
_BINARY = """add sub mul true_divide maximum minimum fmax fmin copysign atan2 hypot logaddexp logaddexp2 xlogy heaviside
    eq ne lt ge logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor isclose rsub"""

_WITH_SCALARS = lines("""
    {a} {+|-|*} {scalar}
    {scalar} {-|/} {a}
    {a} / {3|-2|0.1|0|-0.0}
    {a} {==|<|>=|!=} {scalar}
    {a} {==|<=|>} {0.1|300|-1|2.5|16777217|2**31}
    {a} * {0|0.0|-0.0|-1|False}
    {a} - {a}
    {a} {/|==|!=} {a}
    {a} ** {0|1|2|3|5|-1|-2}
    {a} ** {0.5|-0.5|2.0|1.5|33}
    {2|(-2)|0.5|1|10} ** {a}.clamp(-6, 6)
    {a}.clamp(-4, 4) ** ({b}.abs().clamp(0, 9))
    torch.float_power({a}, {2|3|0.5})
    {a}.clamp({-1, 2|0.5, 2.5|2, -1|None, 0|0, None|-0.0, 0.0})
    {a}.clamp({b}, {c})
    {a}.{clamp_min|clamp_max}({{b}|{scalar}})
    {a}.clamp({min|max}=float("{nan|inf|-inf}"))
    torch.{add|sub|rsub}({a}, {b}, alpha={2|-3|0|0.5})
    torch.{add|sub}({a}, {scalar}, alpha={2|-1})
    torch.addcmul({a}, {b}, {c}, value={1|2|0|-0.5})
    torch.addcdiv({a}, {b}, {divisor}, value={1|2|-0.5})
    torch.add({a}, {b} / {divisor} * {2|0.5}, alpha={1|3})
    torch.lerp({a}, {b}, {0|0.25|0.75|1|-2|{c}})
    torch.where({mask}, {a}, {scalar})
    torch.where({a} > 0, {scalar}, {scalar})
    {a}.masked_fill({mask}, {scalar})
    {a}.nan_to_num({1.0|None}, {2.0|None}, -3.0)
    {a}.round(decimals={1|-1|0})
    {a}.logit({0.1|0.6})
    {a}.sqrt().reciprocal()
    torch.copysign({a}, {-0.0|0.0|-1})
    torch.ldexp({a}, {positions} {-|+} {3|0})
    {t}, {u} = torch.frexp({a})
    torch.nextafter({a}, {b})
    torch.special.xlog1py({a}, {b})
    F.threshold({a}, {0|0.5|1}, {scalar})
    F.softplus({a}, beta={2|-1|0.5}, threshold={1|20})
    F.{elu|celu|leaky_relu}({a}, {0.5|-2.0|2.0})
    F.{hardshrink|softshrink}({a}, {0.0|1.0})
    F.hardtanh({a}, {-2, 3|0, 0|-0.5, 1.5})
    F.gelu({a}, approximate="tanh")
    {a}.{relu|neg|abs|trunc|round|ceil|sign|sqrt|tanh|expm1|frac}().signbit()
    1 / {a}.{relu|neg|abs|trunc|round|floor|sign|clone}()
    torch.{minimum|maximum|mul|sub}({a}, -{b}).signbit()
    torch.isin({a}, {new:5}, invert={True|False})
""")
_DIVISIONS = lines("""
    {a} // {divisor}
    {a} // {2|-2|3|-7|4}
    {a} % {divisor}
    {a} % {2|-2|3|-7|8}
    torch.fmod({a}, {{divisor}|3|-4})
    torch.div({a}, {{divisor}|3|-4}, rounding_mode="trunc")
    torch.div({a}, {{divisor}|2.5|-0.5}, rounding_mode="floor")
    {7|-7|100} {//|%} {divisor}
    {a} // {divisor} * {divisor} + {a} % {divisor}
""")
_FLOAT_DIVISIONS = lines("""
    {a} // {b}
    {a} % {b}
    torch.fmod({a}, {b})
    torch.div({a}, {b}, rounding_mode="trunc")
    {a} {//|%} {0.1|-0.3|float("inf")|0.0}
""")
_BITS = lines("""
    {a} {<<|>>} {1|3|7}
    {a} {<<|>>} ({b} % {7|70})
    {a} {&|^} {1|5|-2|127}
    torch.{gcd|lcm}({a} % 50, {b} % 20)
    ({a} {+|*|-} {b}) {>|<} {a}
    ({a} {+|*} {100|3}).to({dtype})
    ({a}.abs() {//|%|>>} 3)
    (-{a}) {//|%|/} 3
    ({a} + {b}) / 2
""")
_MIXED_TYPES = lines("""
    {a}.to({dtype})
    {a}.to({dtype}).to({float_dtype})
    {a}.to({float_dtype}).to({float_dtype}) {+|*} 2
    {a}.to({dtype}) {+|*|-} {b}
    {a}.to(torch.bool).to({dtype}) + 1
    {a} {+|-|*|<|==} {mixed}
    torch.{maximum|minimum|atan2|copysign|logical_and|fmax}({a}, {mixed})
    torch.where({mask}, {a}, {mixed})
    torch.cat([{a}, {mixed}], {d})
    torch.{addcmul|clamp}({a}, {mixed}, {b})
    {a} {+|*|<} torch.tensor({scalar}, dtype={float_dtype}{, device={a}.device|})
    {a} {+|*|-} torch.full((), {3|100|1|0}, dtype={dtype}, device={a}.device)
    {a} {+|*} {new:}
    {a} {*|/} torch.ones_like({a}, dtype={dtype})
    {a} {+|-} torch.zeros_like({a}, dtype={dtype})
    {a} {*|/} {1|1.0}
    {a} {+|-} {0|0.0}
    torch.full_like({a}, {2.7|-1.5|0.1|100|True}).to({float_dtype}) + {a}
    torch.full_like({a}, {2.7|0.5|100}, dtype={float_dtype}).to({int_dtype}) * {a}
    {t} = torch.empty_like({a}, dtype={float_dtype}); {t}.copy_({a})
    {t} = {a}.to({float_dtype}); {u} = {t}.transpose({d}, {e}) + 1; {v} = {a}.transpose({d}, {e}).to({t}.dtype) * 2
    {t} = {a}.to({float_dtype}); {u} = {a}.to({t}.dtype)
    {a}.view({same_width}) {+ 1|* 2|}
    ({a} * 2).view({same_width}).view({a}.dtype) + 1
    {a}.contiguous().view({torch.uint8|torch.int16|torch.int64}) + 1
    torch.full_like({a}, {1|2}).view({{same_width}|torch.uint8}) + 0
    {a}.clamp(-8, 8).to(torch.{float8_e4m3fn|float8_e5m2}).to(torch.float32)
    {a}.abs().clamp(0, 100).to(torch.{uint16|uint32|uint64}).to({float_dtype})
""")
_COMPLEX = lines("""
    torch.view_as_real(torch.add(torch.complex({a}, {b}), torch.complex({b}, {c}){.conj()|}, alpha={1|2}))
    torch.complex({a}, {b}).{angle()|abs()|conj().imag|conj().resolve_conj().imag|real} * 2
    torch.view_as_real(torch.complex({a}, {b}).conj().clone() {+ 0|* 1|+ 1})
    torch._neg_view({a}){.clone()|} + 1
""")
_CALLS = [
    *(f"torch.{name}({{a}})" for name in _UNARY.split()),
    *(f"torch.special.{name}({{a}})" for name in _SPECIAL.split()),
    *(f"F.{name}({{a}})" for name in _ACTIVATIONS.split()),
    *(f"torch.{name}({{a}}, {{b}})" for name in _BINARY.split()),
]
_SHAPES = [(131,), (9, 23), (16, 16)]
_PRECISION = [
    {"emulate_precision_casts": True},
    {"emulate_precision_casts": True},
    {"triton.codegen_upcast_to_fp32": False},
]

FAMILIES = [
    Family("calls", _CALLS, EVERY_DTYPE, _SHAPES, edge_values=0.9, side_by_side=8, repeats=2, per_program=4),
    Family("scalars", _WITH_SCALARS, EVERY_DTYPE, _SHAPES, edge_values=0.8, side_by_side=5, repeats=4, per_program=4),
    Family("divisions", _DIVISIONS, EVERY_DTYPE, _SHAPES, edge_values=0.9, side_by_side=5, repeats=4, per_program=4),
    Family("float-divisions", _FLOAT_DIVISIONS, FLOATS, _SHAPES, edge_values=0.9, side_by_side=2, repeats=2),
    Family("bits", _BITS, INTEGERS, _SHAPES, edge_values=0.9, side_by_side=3, repeats=2),
    Family("mixed-types", _MIXED_TYPES, EVERY_DTYPE, edge_values=0.4, side_by_side=3, repeats=3),
    # Whatever other dtypes a step gets, it meets NaN, the infinities and -0.0 in float32.
    Family("corners-edges", _CALLS + _WITH_SCALARS, ["float32"], [(131,)], 1, 8, per_program=4, options=[{}]),
    Family("complex", _COMPLEX, ["float32"], edge_values=0.3),
    Family("precision", _MIXED_TYPES[:14], ["float16", "bfloat16"], side_by_side=3, options=_PRECISION),
    Family("gradients-of-calls", _CALLS[::2] + _WITH_SCALARS[8:24], FLOATS, _SHAPES, 0.2, side_by_side=5, train=True),
]
