"""Matrix products, among them the functions that Inductor calls as `extern_kernels.NAME`."""

from __future__ import annotations

from tritonlint.core.aten import shapes
from tritonlint.core.aten.row import Returns, Role, Row, depending_on, in_place, may_change
from tritonlint.core.graph.dtypes import I32

# These extern kernels are torch's own functions. The others have rows in the library `extern_kernels`.
EXTERN_KERNELS = {
    **{
        f"extern_kernels.{name}": f"aten.{name}"
        for name in (
            "mm", "bmm", "addmm", "baddbmm", "convolution", "_int_mm", "_scaled_mm", "_grouped_mm",
            "_scaled_grouped_mm", "_sparse_semi_structured_mm", "_weight_int8pack_mm",
        )
    },
    **{f"extern_kernels.{name}_dtype": f"aten.{name}.dtype" for name in ("mm", "bmm", "addmm")},
    "extern_kernels._linear_pointwise": "mkldnn._linear_pointwise.default",
    "extern_kernels._linear_pointwise.binary": "mkldnn._linear_pointwise.binary",
    "extern_kernels._mkl_linear": "mkl._mkl_linear.default",
    "extern_kernels.qlinear_pointwise": "onednn.qlinear_pointwise",
    "extern_kernels.qlinear_pointwise.binary": "onednn.qlinear_pointwise",
    "extern_kernels.int4mm_packed_weight_cpu": "quantized.int4mm_packed_weight_cpu.default",
}  # fmt: skip
# With `beta=0` the addend is not read, so it may be a buffer that nothing has written.
_ADDS = {"self": depending_on("beta", Role.READ, Role.IGNORE)}
_SELF_BY_MAT2, _MAT1_BY_MAT2, _BATCHES = ("self", "mat2"), ("mat1", "mat2"), ("batch1", "batch2")

ROWS = [
    Row("mm bmm", "self, mat2",
        results=shapes.product_of(*_SELF_BY_MAT2), values="matrix_product", factors=_SELF_BY_MAT2),
    Row("mm.dtype bmm.dtype", "self, mat2, ScalarType out_dtype",
        results=shapes.product_of(*_SELF_BY_MAT2), values="matrix_product", factors=_SELF_BY_MAT2),
    Row("_int_mm", "self, mat2",
        results=shapes.product_of(*_SELF_BY_MAT2, I32), values="matrix_product", factors=_SELF_BY_MAT2),
    Row("addmm", "self, mat1, mat2, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.product_of(*_MAT1_BY_MAT2), values="added_product", factors=_MAT1_BY_MAT2),
    Row("addmm.dtype", "self, mat1, mat2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.product_of(*_MAT1_BY_MAT2), values="added_product", factors=_MAT1_BY_MAT2),
    Row("baddbmm", "self, batch1, batch2, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.product_of(*_BATCHES), values="added_product", factors=_BATCHES),
    Row("baddbmm.dtype", "self, batch1, batch2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.product_of(*_BATCHES), values="added_product", factors=_BATCHES),
    Row("_addmm_activation", "self, mat1, mat2, *, Scalar beta=1, Scalar alpha=1, bool use_gelu=False",
        roles=_ADDS, results=shapes.product_of(*_MAT1_BY_MAT2)),
    Row("addbmm", "self, batch1, batch2, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.summed_products),
    Row("addmv", "self, mat, vec, *, Scalar beta=1, Scalar alpha=1",
        roles=_ADDS, results=shapes.product_of("mat", "vec")),
    Row("addr", "self, vec1, vec2, *, Scalar beta=1, Scalar alpha=1", roles=_ADDS),
    Row("mv", "self, vec", results=shapes.product_of("self", "vec")),
    in_place("addmm_", "self, mat1, mat2, *, Scalar beta=1, Scalar alpha=1",
        depending_on("beta", Role.UPDATE, Role.FILL)),
    Row("dot", "self, tensor"),
    Row("vdot", "self, other"),
    Row("_trilinear", "i1, i2, i3, int[] expand1, int[] expand2, int[] expand3, int[] sumdim, int unroll_dim=1"),
    Row("_euclidean_dist", "x1, x2"),
    Row("_cdist_backward", "grad_output, x1, x2, float p, cdist"),
    Row("_pdist_forward", "self, float p=2.0"),
    Row("_pdist_backward", "grad_output, self, float p, pdist"),
    Row("_cdist_forward", "x1, x2, float p, int? compute_mode", results=shapes.distances),

    # Scaled, grouped, packed and sparse products.
    Row("_scaled_mm",
        "self, mat2, scale_a, scale_b, bias=None, scale_result=None, ScalarType out_dtype=None, "
        "bool use_fast_accum=False"),
    Row("_scaled_mm@2.4",
        "self, mat2, *, bias=None, ScalarType out_dtype=None, scale_a=None, scale_b=None, scale_result=None, "
        "bool use_fast_accum=False"),
    Row("_scaled_mm_v2",
        "self, mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, Tensor[] scale_b, int[] recipe_b, "
        "int[] swizzle_b, Tensor? bias, ScalarType? out_dtype, int[] contraction_dim=[], bool use_fast_accum=False"),
    Row("_grouped_mm", "self, mat2, offs=None, bias=None, ScalarType out_dtype=None"),
    Row("_scaled_grouped_mm",
        "self, mat2, scale_a, scale_b, offs=None, bias=None, scale_result=None, ScalarType out_dtype=None, "
        "bool use_fast_accum=False"),
    Row("_scaled_grouped_mm_v2",
        "self, mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, Tensor[] scale_b, int[] recipe_b, "
        "int[] swizzle_b, offs=None, bias=None, ScalarType out_dtype=None, int[] contraction_dim=[], "
        "bool use_fast_accum=False"),
    Row("_scaled_addmm",
        "self, mat1, mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, Tensor[] scale_b, int[] recipe_b, "
        "int[] swizzle_b, int[] contraction_dim=[], *, Scalar beta=1, Scalar alpha=1, bool use_fast_accum=False"),
    in_place("_scaled_addmm_",
        "self, mat1, mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, Tensor[] scale_b, int[] recipe_b, "
        "int[] swizzle_b, int[] contraction_dim=[], *, Scalar beta=1, Scalar alpha=1, bool use_fast_accum=False",
        Role.UNKNOWN),
    Row("_weight_int8pack_mm", "self, mat2, scales"),
    Row("_weight_int4pack_mm _weight_int4pack_mm_for_cpu", "self, mat2, int qGroupSize, qScaleAndZeros"),
    Row("_weight_int4pack_mm_with_scales_and_zeros", "self, mat2, int qGroupSize, qScale, qZeros"),
    Row("_convert_weight_to_int4pack", "self, int innerKTiles"),
    Row("_dyn_quant_matmul_4bit", "inp, packed_weights, int block_size, int in_features, int out_features"),
    Row("_dyn_quant_pack_4bit_weight",
        "weights, scales_zeros, Tensor? bias, int block_size, int in_features, int out_features"),
    Row("_sparse_semi_structured_mm", "mat1, mat1_meta, mat2, *, ScalarType out_dtype=None"),
    Row("_sparse_semi_structured_addmm",
        "input, mat1, mat1_meta, mat2, *, Scalar alpha=1, Scalar beta=1, ScalarType out_dtype=None"),
    Row("_sparse_semi_structured_linear",
        "input, weight, meta, *, bias=None, str activation=None, ScalarType out_dtype=None"),
    Row("_cslt_sparse_mm",
        "compressed_A, dense_B, bias=None, alpha=None, ScalarType out_dtype=None, bool transpose_result=False, "
        "int alg_id=0, int split_k=1, int split_k_mode=-1"),

    # On the CPU.
    Row("mkldnn::_linear_pointwise", "X, W, Tensor? B, str attr, Scalar?[] scalars, str? algorithm"),
    Row("mkldnn::_linear_pointwise.binary", "X, other, W, Tensor? B, str attr"),
    Row("mkl::_mkl_linear", "X, MKL_W, ORI_W, Tensor? B, int batch_size"),
    Row("onednn::qlinear_pointwise",
        "qx, float x_scale, int x_zero_point, qw, w_scale, w_zero_point, Tensor? bias, float output_scale, "
        "int output_zero_point, ScalarType? output_dtype, str post_op_name, Scalar?[] post_op_args, "
        "str post_op_algorithm"),
    Row("onednn::qlinear_pointwise.tensor",
        "qx, x_scale, x_zero_point, qw, w_scale, w_zero_point, Tensor? bias, float output_scale, "
        "int output_zero_point, ScalarType? output_dtype, str post_op_name, Scalar?[] post_op_args, "
        "str post_op_algorithm"),
    Row("quantized::int4mm_packed_weight_cpu", "self, mat2, qGroupSize, qScaleAndZeros"),
    Row("_quantized::wrapped_fbgemm_linear_fp16_weight", "X, W, B, int out_channel"),
    Row("_quantized::wrapped_fbgemm_pack_gemm_matrix_fp16", "W"),
    Row("onednn::qlinear_pointwise.binary",
        "qx, float x_scale, int x_zero_point, qw, w_scale, w_zero_point, Tensor? other, Tensor? bias, "
        "float output_scale, int output_zero_point, ScalarType? output_dtype, float other_scale, int other_zp, "
        "str binary_post_op, float binary_alpha, str unary_post_op, Scalar?[] unary_post_op_args, "
        "str unary_post_op_algorithm",
        Returns.ANY, may_change("other")),
    Row("onednn::qlinear_pointwise.binary_tensor",
        "qx, x_scale, x_zero_point, qw, w_scale, w_zero_point, Tensor? other, Tensor? bias, float output_scale, "
        "int output_zero_point, ScalarType? output_dtype, float other_scale, int other_zp, str binary_post_op, "
        "float binary_alpha, str unary_post_op, Scalar?[] unary_post_op_args, str unary_post_op_algorithm",
        Returns.ANY, may_change("other")),

    # Python functions of Inductor's own.
    Row("extern_kernels::bias_addmm", "self, mat1, mat2, *, Scalar beta=1, Scalar alpha=1",
         roles=_ADDS, values="added_product", factors=_MAT1_BY_MAT2),
    Row("extern_kernels::_mm_plus_mm extern_kernels::ref_mm_plus_mm", "a, b, c, d", values="two_products"),
    Row("extern_kernels::conv1x1_via_mm", "input, weight", values="convolution"),
    Row("extern_kernels::fallback_mixed_mm", "mat1, mat2"),
    Row("extern_kernels::_quack_symmetric_mm", "x"),
    Row("extern_kernels::scaled_mm_with_output_scale",
         "mat_a, mat_b, scale_a, scale_b, output_scale, *, ScalarType out_dtype, bool use_fast_accum"),
    Row("extern_kernels::_scaled_mm_v2",
         "mat_a, mat_b, scale_a, scale_b, bias=None, *, int recipe_a, int recipe_b, ScalarType out_dtype, "
         "bool use_fast_accum"),
    Row("extern_kernels::call_aten_dw",
         "x_t, go_t, *, int[] w_shape, int[] stride, int[] padding, int[] dilation, bool transposed, "
         "int[] output_padding, int groups"),
    Row("extern_kernels::call_aten_dx",
         "go_t, w_t, *, int[] x_shape, int[] stride, int[] padding, int[] dilation, bool transposed, "
         "int[] output_padding, int groups"),
]  # fmt: skip
