"""Operators that compute each element of their result from the same element of their operands."""

from __future__ import annotations

from tritonlint.core.aten import integers, shapes
from tritonlint.core.aten.row import Returns, Role, Row, Sync, copies, ignores, in_place, may_change

_OPTIONS = "ScalarType dtype=None, Layout layout=None, Device device=None, bool pin_memory=None"

ROWS = [
    # Functions of one tensor.
    Row("abs acos acosh angle asin asinh atan atanh bitwise_not ceil cos cosh deg2rad digamma erf erfc erfinv exp "
        "exp2 expm1 floor frac i0 lgamma log log10 log1p log2 neg rad2deg reciprocal round rsqrt sgn sigmoid sign "
        "sin sinc sinh sqrt tan tanh trunc _conj_physical prims::digamma",
        "self", results=shapes.elementwise),
    Row("special_airy_ai special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1 "
        "special_spherical_bessel_j0",
        "x", results=shapes.elementwise),
    Row("special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1 special_entr special_erfcx "
        "special_i0e special_i1 special_i1e special_log_ndtr special_modified_bessel_i0 special_modified_bessel_i1 "
        "special_modified_bessel_k0 special_modified_bessel_k1 special_ndtr special_ndtri",
        "self", results=shapes.elementwise),
    Row("round.decimals", "self, *, int decimals", results=shapes.elementwise),
    Row("logit", "self, float eps=None", results=shapes.elementwise),
    Row("mvlgamma", "self, int p", results=shapes.elementwise),
    Row("nan_to_num", "self, float nan=None, float posinf=None, float neginf=None", results=shapes.elementwise),
    Row("polygamma", "int n, self", results=shapes.elementwise),
    Row("frexp.Tensor", "self"),

    # Arithmetic.
    Row("add.Tensor sub.Tensor subtract.Tensor rsub.Tensor", "self, other, *, Scalar alpha=1",
        results=shapes.elementwise),
    Row("add.Scalar sub.Scalar rsub.Scalar", "self, Scalar other, Scalar alpha=1", results=shapes.elementwise),
    Row("mul.Tensor div.Tensor floor_divide fmod.Tensor remainder.Tensor atan2 copysign.Tensor fmax fmin gcd hypot "
        "igamma igammac lcm ldexp.Tensor logaddexp logaddexp2 maximum minimum nextafter xlogy.Tensor "
        "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor bitwise_left_shift.Tensor "
        "bitwise_right_shift.Tensor special_gammainc special_gammaincc special_xlog1py special_zeta prims::igamma "
        "prims::igammac",
        "self, other", results=shapes.elementwise),
    Row("bitwise_right_shift.Scalar_Tensor special_zeta.self_scalar", "Scalar self, other",
        results=shapes.elementwise),
    Row("bitwise_right_shift.Tensor_Scalar special_zeta.other_scalar mul.Scalar div.Scalar fmod.Scalar "
        "remainder.Scalar copysign.Scalar bitwise_and.Scalar bitwise_or.Scalar bitwise_xor.Scalar "
        "bitwise_left_shift.Tensor_Scalar",
        "self, Scalar other", results=shapes.elementwise),
    Row("div.Tensor_mode", "self, other, *, str? rounding_mode", results=shapes.elementwise),
    Row("div.Scalar_mode", "self, Scalar other, *, str? rounding_mode", results=shapes.elementwise),
    Row("pow.Tensor_Tensor", "self, exponent", results=shapes.elementwise),
    Row("pow.Tensor_Scalar", "self, Scalar exponent", results=shapes.elementwise),
    Row("pow.Scalar", "Scalar self, exponent", results=shapes.elementwise),
    Row("heaviside", "self, values", results=shapes.elementwise),
    Row("addcdiv addcmul", "self, tensor1, tensor2, *, Scalar value=1", results=shapes.elementwise),
    Row("lerp.Scalar", "self, end, Scalar weight", results=shapes.elementwise),
    Row("lerp.Tensor", "self, end, weight", results=shapes.elementwise),
    Row("clamp", "self, Scalar min=None, Scalar max=None", results=shapes.elementwise),
    Row("clamp.Tensor", "self, min=None, max=None", results=shapes.elementwise),
    Row("clamp_min", "self, Scalar min", results=shapes.elementwise),
    Row("clamp_min.Tensor", "self, min", results=shapes.elementwise),
    Row("clamp_max", "self, Scalar max", results=shapes.elementwise),
    Row("clamp_max.Tensor", "self, max", results=shapes.elementwise),
    Row("where.self", "condition, self, other", results=shapes.elementwise),
    Row("masked_fill.Scalar", "self, mask, Scalar value", results=shapes.elementwise),
    Row("masked_fill.Tensor", "self, mask, value", results=shapes.elementwise),
    Row("special_chebyshev_polynomial_t special_chebyshev_polynomial_u special_chebyshev_polynomial_v "
        "special_chebyshev_polynomial_w special_shifted_chebyshev_polynomial_t "
        "special_shifted_chebyshev_polynomial_u special_shifted_chebyshev_polynomial_v "
        "special_shifted_chebyshev_polynomial_w special_hermite_polynomial_h special_hermite_polynomial_he "
        "special_laguerre_polynomial_l special_legendre_polynomial_p",
        "x, n", results=shapes.elementwise),
    Row("special_chebyshev_polynomial_t.n_scalar special_chebyshev_polynomial_u.n_scalar "
        "special_chebyshev_polynomial_v.n_scalar special_chebyshev_polynomial_w.n_scalar "
        "special_shifted_chebyshev_polynomial_t.n_scalar special_shifted_chebyshev_polynomial_u.n_scalar "
        "special_shifted_chebyshev_polynomial_v.n_scalar special_shifted_chebyshev_polynomial_w.n_scalar "
        "special_hermite_polynomial_h.n_scalar special_hermite_polynomial_he.n_scalar "
        "special_laguerre_polynomial_l.n_scalar special_legendre_polynomial_p.n_scalar",
        "x, Scalar n", results=shapes.elementwise),
    Row("special_chebyshev_polynomial_t.x_scalar special_chebyshev_polynomial_u.x_scalar "
        "special_chebyshev_polynomial_v.x_scalar special_chebyshev_polynomial_w.x_scalar "
        "special_shifted_chebyshev_polynomial_t.x_scalar special_shifted_chebyshev_polynomial_u.x_scalar "
        "special_shifted_chebyshev_polynomial_v.x_scalar special_shifted_chebyshev_polynomial_w.x_scalar "
        "special_hermite_polynomial_h.x_scalar special_hermite_polynomial_he.x_scalar "
        "special_laguerre_polynomial_l.x_scalar special_legendre_polynomial_p.x_scalar",
        "Scalar x, n", results=shapes.elementwise),
    Row("complex", "real, imag"),
    Row("polar", "abs, angle"),

    # Comparisons and logic.
    Row("isinf isnan isneginf isposinf signbit logical_not", "self", results=shapes.predicate),
    Row("eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor logical_and logical_or logical_xor",
        "self, other", results=shapes.predicate),
    Row("eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar", "self, Scalar other", results=shapes.predicate),

    # Activations and their gradients.
    Row("relu silu mish hardsigmoid hardswish", "self", results=shapes.elementwise),
    Row("celu", "self, Scalar alpha=1.0", results=shapes.elementwise),
    Row("elu", "self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1", results=shapes.elementwise),
    Row("gelu", "self, *, str approximate='none'", results=shapes.elementwise),
    Row("hardshrink softshrink", "self, Scalar lambd=0.5", results=shapes.elementwise),
    Row("hardtanh", "self, Scalar min_val=-1, Scalar max_val=1", results=shapes.elementwise),
    Row("leaky_relu", "self, Scalar negative_slope=0.01", results=shapes.elementwise),
    Row("softplus", "self, Scalar beta=1, Scalar threshold=20", results=shapes.elementwise),
    Row("threshold", "self, Scalar threshold, Scalar value", results=shapes.elementwise),
    Row("_prelu_kernel", "self, weight", results=shapes.elementwise),
    Row("sigmoid_backward tanh_backward", "grad_output, output", results=shapes.elementwise),
    Row("silu_backward mish_backward hardsigmoid_backward hardswish_backward", "grad_output, self",
        results=shapes.elementwise),
    Row("elu_backward", "grad_output, Scalar alpha, Scalar scale, Scalar input_scale, bool is_result, self_or_result",
        results=shapes.elementwise),
    Row("gelu_backward", "grad_output, self, *, str approximate='none'", results=shapes.elementwise),
    Row("hardshrink_backward", "grad_out, self, Scalar lambd", results=shapes.elementwise),
    Row("softshrink_backward", "grad_output, self, Scalar lambd", results=shapes.elementwise),
    Row("hardtanh_backward", "grad_output, self, Scalar min_val, Scalar max_val", results=shapes.elementwise),
    Row("leaky_relu_backward", "grad_output, self, Scalar negative_slope, bool self_is_result",
        results=shapes.elementwise),
    Row("logit_backward", "grad_output, self, float eps=None", results=shapes.elementwise),
    Row("softplus_backward", "grad_output, self, Scalar beta, Scalar threshold", results=shapes.elementwise),
    Row("threshold_backward", "grad_output, self, Scalar threshold", results=shapes.elementwise),
    Row("native_dropout_backward", "grad_output, mask, float scale", results=shapes.elementwise),
    Row("glu", "self, int dim=-1"),
    Row("glu_backward", "grad_output, self, int dim"),
    Row("log_sigmoid_forward", "self"),
    Row("log_sigmoid_backward", "grad_output, self, buffer"),
    Row("_prelu_kernel_backward", "grad_output, self, weight"),
    Row("rrelu_with_noise_backward",
        "grad_output, self, noise, Scalar lower, Scalar upper, bool training, bool self_is_result"),

    # Copies, casts and fills.
    Row("clone", "self, *, MemoryFormat memory_format=None",
        roles=copies("self"), results=shapes.like_self, values="converted"),
    Row("_to_copy", f"self, *, {_OPTIONS}, bool non_blocking=False, MemoryFormat memory_format=None",
        roles=copies("self"), results=shapes.like_self, values="converted"),
    Row("prims::convert_element_type", "a, ScalarType dtype", Returns.VIEW_OR_COPY, copies("a"), values="converted"),
    Row("copy", "self, src, bool non_blocking=False", roles=ignores("self")),
    Row("fill.Scalar", "self, Scalar value", roles=ignores("self"), results=shapes.like_self),
    Row("fill.Tensor", "self, value", roles=ignores("self"), results=shapes.like_self),
    Row("zero", "self", roles=ignores("self"), results=shapes.like_self),
    in_place("copy_", "self, src, bool non_blocking=False", Role.FILL, values="source", sync=Sync.COPY),
    in_place("fill_.Scalar", "self, Scalar value", Role.FILL, integers={0: integers.filled}, values="source"),
    in_place("fill_.Tensor", "self, value", Role.FILL, values="source"),
    in_place("zero_", "self", Role.FILL, integers={0: integers.filled}, values="zeros"),

    # In place.
    in_place("abs_ ceil_ digamma_ exp_ floor_ log_ logical_not_ neg_ reciprocal_ relu_ sigmoid_ sqrt_ tanh_", "self"),
    in_place("add_.Tensor sub_.Tensor", "self, other, *, Scalar alpha=1"),
    in_place("add_.Scalar sub_.Scalar", "self, Scalar other, Scalar alpha=1"),
    in_place("mul_.Tensor div_.Tensor bitwise_and_.Tensor bitwise_or_.Tensor logical_and_ logical_or_", "self, other"),
    in_place("mul_.Scalar div_.Scalar bitwise_or_.Scalar", "self, Scalar other"),
    in_place("pow_.Scalar", "self, Scalar exponent"),
    in_place("lerp_.Tensor", "self, end, weight"),
    in_place("addcdiv_ addcmul_", "self, tensor1, tensor2, *, Scalar value=1"),
    in_place("clamp_", "self, Scalar min=None, Scalar max=None"),
    in_place("clamp_min_", "self, Scalar min"),
    in_place("clamp_min_.Tensor", "self, min"),
    in_place("masked_fill_.Scalar", "self, mask, Scalar value", Role.SCATTER),
    in_place("masked_fill_.Tensor", "self, mask, value", Role.SCATTER),

    # On lists of tensors. Inductor generates kernels for the other `_foreach_` operators.
    Row("_foreach_acos _foreach_asin _foreach_atan _foreach_ceil _foreach_cos _foreach_cosh _foreach_erf "
        "_foreach_erfc _foreach_exp _foreach_expm1 _foreach_floor _foreach_frac _foreach_lgamma _foreach_log "
        "_foreach_log10 _foreach_log1p _foreach_log2 _foreach_max _foreach_round _foreach_sigmoid _foreach_sin "
        "_foreach_sinh _foreach_tan _foreach_tanh _foreach_trunc",
        "Tensor[] self"),
    Row("_foreach_add.ScalarList _foreach_sub.ScalarList _foreach_mul.ScalarList _foreach_div.ScalarList "
        "_foreach_clamp_max.ScalarList _foreach_clamp_min.ScalarList _foreach_maximum.ScalarList "
        "_foreach_minimum.ScalarList",
        "Tensor[] self, Scalar[] scalars"),
    Row("_foreach_pow.ScalarList", "Tensor[] self, Scalar[] exponent"),
    Row("_foreach_addcdiv.ScalarList _foreach_addcmul.ScalarList",
        "Tensor[] self, Tensor[] tensor1, Tensor[] tensor2, Scalar[] scalars"),
    Row("_foreach_addcdiv.Tensor _foreach_addcmul.Tensor",
        "Tensor[] self, Tensor[] tensor1, Tensor[] tensor2, scalars"),
    Row("_foreach_lerp.List", "Tensor[] self, Tensor[] tensors1, Tensor[] weights"),
    Row("_foreach_norm.Scalar", "Tensor[] self, Scalar ord=2, ScalarType dtype=None"),
    in_place("_foreach_copy_", "Tensor[] self, Tensor[] src, bool non_blocking=False", Role.FILL),

    # Quantization and loss scaling.
    Row("_fused_moving_avg_obs_fq_helper",
        "self, observer_on, fake_quant_on, running_min, running_max, scale, zero_point, float averaging_const, "
        "int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, bool symmetric_quant=False",
        roles=may_change("running_min", "running_max", "scale", "zero_point"), out="out0 out1"),
    Row("_fused_moving_avg_obs_fq_helper_functional",
        "self, observer_on, fake_quant_on, running_min, running_max, scale, zero_point, float averaging_const, "
        "int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, bool symmetric_quant=False"),
    Row("fake_quantize_per_channel_affine_cachemask",
        "self, scale, zero_point, int axis, int quant_min, int quant_max"),
    Row("fake_quantize_per_tensor_affine_cachemask",
        "self, float scale, int zero_point, int quant_min, int quant_max"),
    Row("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
        "self, scale, zero_point, fake_quant_enabled, int quant_min, int quant_max"),
    Row("_quantize_tensor _quantize_tensor_dual",
        "input, *, int[] dim, int scaling_type, ScalarType qdata_dtype, int scaling_algorithm, int swizzle_type, "
        "bool scaling_type_use_square_block_size=False"),
    Row("_amp_update_scale",
        "self, growth_tracker, found_inf, float scale_growth_factor, float scale_backoff_factor, int growth_interval"),
    Row("_amp_foreach_non_finite_check_and_unscale", "Tensor[] self, found_inf, inv_scale"),
    Row("_amp_update_scale_",
        "self, growth_tracker, found_inf, float scale_growth_factor, float scale_backoff_factor, int growth_interval",
        Returns.FIRST, may_change("self", "growth_tracker")),
]  # fmt: skip
