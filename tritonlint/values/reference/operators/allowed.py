"""The operators that a graph's text may make us call. Each only computes results from its operands.

Any other is never looked up in torch: one that reads files, prints, or talks to other processes, and every custom one.
A listed name also stands for its overloads, for its in-place form (`add_`) and for its `_foreach_` form.
"""

from __future__ import annotations


def _named(aten: str, prims: str = "") -> frozenset[str]:
    return frozenset([*(f"aten.{name}" for name in aten.split()), *(f"prims.{name}" for name in prims.split())])


# A result may share its operand's memory.
VIEWS = _named(
    """alias as_strided chunk detach diagonal expand lift_fresh movedim narrow permute reshape select slice split
    split_with_sizes squeeze t transpose unbind unfold unsafe_split unsafe_split_with_sizes unsqueeze view
    view_as_complex view_as_real _reshape_alias _unsafe_view _conj _neg_view real imag""",
    "broadcast_in_dim collapse_view split_dim squeeze transpose view_of",
)
COMPARISONS = _named("eq ne lt le gt ge clamp clamp_min clamp_max hardtanh threshold threshold_backward")
CASTS = _named("_to_copy copy", "convert_element_type")
# Each element of the result comes from the same element of each operand.
_CHOOSE_POINTWISE = COMPARISONS | _named(
    """abs ceil clone conj_physical _conj_physical copysign floor fmax fmin heaviside isfinite isinf isnan isneginf
    isposinf logical_and logical_not logical_or logical_xor masked_fill maximum minimum nan_to_num neg positive relu
    round sign signbit trunc where bitwise_and bitwise_not bitwise_or bitwise_xor bitwise_left_shift
    bitwise_right_shift __and__ __or__ __xor__ __lshift__ __rshift__ hardtanh_backward hardshrink""",
    "copy_strided device_put inductor_force_stride_order",
)
_COMPUTE_POINTWISE = _named(
    """acos acosh add addcdiv addcmul angle asin asinh atan atan2 atanh celu complex cos cosh deg2rad digamma div elu
    elu_backward erf erfc erfinv exp exp2 expm1 floor_divide fmod frac frexp gcd gelu gelu_backward hardsigmoid
    hardsigmoid_backward hardswish hardswish_backward hypot i0 igamma igammac lcm ldexp leaky_relu leaky_relu_backward
    lerp lgamma log log10 log1p log2 logaddexp logaddexp2 logit logit_backward mish mish_backward mul mvlgamma
    native_dropout_backward nextafter polar polygamma pow rad2deg reciprocal remainder rsqrt rsub sgn sigmoid
    sigmoid_backward silu silu_backward sin sinc sinh softplus softplus_backward softshrink sqrt square sub tan tanh
    tanh_backward true_divide xlogy special_airy_ai special_bessel_j0 special_bessel_j1 special_bessel_y0
    special_bessel_y1 special_chebyshev_polynomial_t special_chebyshev_polynomial_u special_chebyshev_polynomial_v
    special_chebyshev_polynomial_w special_entr special_erfcx special_hermite_polynomial_h
    special_hermite_polynomial_he special_i0e special_i1 special_i1e special_laguerre_polynomial_l
    special_legendre_polynomial_p special_log_ndtr special_modified_bessel_i0 special_modified_bessel_i1
    special_modified_bessel_k0 special_modified_bessel_k1 special_ndtri special_scaled_modified_bessel_k0
    special_scaled_modified_bessel_k1 special_shifted_chebyshev_polynomial_t special_shifted_chebyshev_polynomial_u
    special_shifted_chebyshev_polynomial_v special_shifted_chebyshev_polynomial_w special_spherical_bessel_j0
    special_xlog1py special_zeta""",
    """fma div erfcx bessel_i0 bessel_i0e bessel_i1 bessel_i1e bessel_j0 bessel_j1 cbrt digamma erf_inv frexp ndtri
    spherical_bessel_j0 zeta mul add sub signbit""",
)
POINTWISE = _CHOOSE_POINTWISE | _COMPUTE_POINTWISE | CASTS

UNWRITTEN = _named("empty empty_like empty_permuted empty_strided new_empty new_empty_strided", "empty_strided")
# The values of their tensor operands play no part.
FACTORIES = UNWRITTEN | _named(
    """arange eye full full_like linspace logspace new_full new_ones new_zeros ones ones_like scalar_tensor
    tril_indices triu_indices zeros zeros_like zero _efficientzerotensor hann_window hamming_window bartlett_window
    blackman_window kaiser_window""",
    "iota",
)
# The order of equal values is up to the back end, and one value may move any other.
ORDERINGS = _named("sort argsort topk kthvalue median nanmedian mode")
# Every float of the result is one of an operand, so nothing is rounded.
MOVES = ORDERINGS | _named(
    """_unsafe_index _unsafe_masked_index adaptive_max_pool2d adaptive_max_pool3d all amax amin aminmax any argmax
    argmin as_strided_copy as_strided_scatter block_diag bucketize cat channel_shuffle constant_pad_nd cummax cummin
    diag_embed diagonal_backward diagonal_copy diagonal_scatter embedding expand_copy fill flip gather im2col index
    index_copy index_fill index_select isin lift_fresh_copy masked_scatter masked_select max max_pool2d_with_indices
    max_pool3d_with_indices min narrow_copy nonzero nonzero_static permute_copy pixel_shuffle pixel_unshuffle
    reflection_pad1d reflection_pad2d reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d
    replication_pad3d roll rot90 searchsorted select_backward select_scatter slice_backward slice_scatter
    split_with_sizes_copy squeeze_copy stack t_copy take transpose_copy tril triu unbind_copy unfold_copy unique_dim
    unique_consecutive _unique2 unsqueeze_copy view_copy upsample_nearest1d upsample_nearest2d upsample_nearest3d
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d fractional_max_pool2d
    fractional_max_pool3d max_unpool2d max_unpool3d _chunk_cat count_nonzero""",
    "rev _low_memory_max_pool_with_offsets _low_memory_max_pool2d_with_offsets",
)
# These move values too, unless they are asked to accumulate.
SCATTERS = _named("index_put _unsafe_index_put put scatter", "_unsafe_index_put")
# They draw from torch's generator. Inductor's own random numbers are among the stand-ins.
RANDOM = _named(
    """bernoulli cauchy exponential geometric log_normal multinomial native_dropout normal normal_functional poisson
    rand rand_like randint randint_like randn randn_like randperm uniform""",
    "uniform normal",
)
ATTENTION = _named(
    """_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention
    _scaled_dot_product_cudnn_attention"""
)
BAGS = _named("_embedding_bag _embedding_bag_forward_only")
# Their results after the first are what a back end saves for its own backward operator.
SAVING = ATTENTION | BAGS
_OTHERS = _named(
    """_adaptive_avg_pool2d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d _adaptive_avg_pool3d_backward
    _addmm_activation _assert_async _assert_scalar _assert_tensor_metadata _cdist_backward _cdist_forward _fft_c2c
    _fft_c2r _fft_r2c _int_mm _local_scalar_dense _log_softmax _log_softmax_backward_data _pdist_backward
    _pdist_forward _safe_softmax _scaled_mm _softmax _softmax_backward_data _trilinear
    _unsafe_masked_index_put_accumulate _upsample_bicubic2d_aa _upsample_bicubic2d_aa_backward _upsample_bilinear2d_aa
    _upsample_bilinear2d_aa_backward adaptive_max_pool2d_backward adaptive_max_pool3d_backward addbmm addmm addmv addr
    avg_pool2d avg_pool2d_backward avg_pool3d avg_pool3d_backward baddbmm bincount bmm col2im convolution
    convolution_backward cumprod cumsum dot embedding_dense_backward fractional_max_pool2d_backward glu glu_backward
    grid_sampler_2d grid_sampler_2d_backward grid_sampler_3d grid_sampler_3d_backward histc index_add index_reduce
    linalg_cross linalg_vector_norm logcumsumexp logsumexp masked_scatter_backward max_pool2d_with_indices_backward
    max_pool3d_with_indices_backward mean mm mv nansum native_group_norm native_group_norm_backward native_layer_norm
    native_layer_norm_backward nll_loss_backward nll_loss_forward norm prod reflection_pad1d_backward
    reflection_pad2d_backward reflection_pad3d_backward renorm replication_pad1d_backward replication_pad2d_backward
    replication_pad3d_backward scatter_add scatter_reduce std std_mean sum sym_constrain_range
    sym_constrain_range_for_size sym_numel sym_size sym_stride sym_storage_offset trace unfold_backward
    upsample_bicubic2d upsample_bicubic2d_backward upsample_bilinear2d upsample_bilinear2d_backward upsample_linear1d
    upsample_linear1d_backward upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward
    upsample_trilinear3d upsample_trilinear3d_backward var var_mean vdot cholesky_inverse cholesky_solve
    linalg_cholesky_ex linalg_inv_ex linalg_matrix_exp linalg_solve_triangular triangular_solve
    linalg_householder_product _linalg_det _linalg_slogdet _linalg_svd _linalg_eigh _linalg_solve_ex linalg_qr linalg_lu
    linalg_lu_factor_ex linalg_lu_solve lu_unpack linalg_pinv linalg_ldl_factor_ex geqrf ormqr
    _embedding_bag_backward _linalg_check_errors _scaled_dot_product_flash_attention_backward
    _scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward""",
    """sum prod var xor_sum prepare_softmax_online inductor_seed inductor_seeds inductor_lookup_seed inductor_random
    inductor_randint _low_memory_max_pool_offsets_to_indices _low_memory_max_pool2d_offsets_to_indices""",
)
EXACT = VIEWS | MOVES | _CHOOSE_POINTWISE
ALLOWED = VIEWS | POINTWISE | FACTORIES | MOVES | SCATTERS | RANDOM | SAVING | _OTHERS


def is_in_place(operator: str) -> bool:
    return operator.endswith("_") and not operator.endswith("__")


def plain_form(operator: str) -> str:
    """Returns `aten.add` for `aten.add_` and for `aten._foreach_add`."""
    name = operator.replace("._foreach_", ".")
    return name if name.endswith("__") else name.removesuffix("_")
