"""The layers of neural networks: convolutions, pooling, resampling, normalization and losses."""

from __future__ import annotations

from tritonlint.core.aten import shapes, windows
from tritonlint.core.aten.row import Arguments, Returns, Role, RoleRule, Row, depending_on, ignores, may_change, updates


def _read_for_gradient(position: int) -> RoleRule:
    """A convolution's input is read only for the weight's gradient, and its weight only for the input's."""

    def role(given: Arguments) -> Role:
        wanted = given["output_mask"]
        if not isinstance(wanted, list) or len(wanted) != 3 or not isinstance(wanted[position], bool):
            return Role.UNKNOWN
        return Role.READ if wanted[position] else Role.IGNORE

    return role


# A batch norm updates its running statistics in training, although some of these schemas do not say so.
_STATISTICS = dict.fromkeys(("running_mean", "running_var"), depending_on("training", Role.UPDATE, Role.READ))

ROWS = [
    # Convolutions.
    Row("convolution",
         "input, weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed, "
         "int[] output_padding, int groups",
         results=windows.convolution, values="convolution"),
    Row("convolution_backward",
        "grad_output, input, weight, int[]? bias_sizes, int[] stride, int[] padding, int[] dilation, "
        "bool transposed, int[] output_padding, int groups, bool[] output_mask",
        roles={"input": _read_for_gradient(1), "weight": _read_for_gradient(0)},
        results=windows.convolution_gradients, values="convolution_backward", out="out0 out1 out2"),
    Row("im2col", "self, int[] kernel_size, int[] dilation, int[] padding, int[] stride"),
    Row("col2im", "self, int[] output_size, int[] kernel_size, int[] dilation, int[] padding, int[] stride"),
    Row("conv_tbc", "self, weight, bias, int pad=0"),
    Row("mkldnn::_convolution_pointwise",
        "X, W, Tensor? B, int[] padding, int[] stride, int[] dilation, int groups, str attr, Scalar?[] scalars, "
        "str? algorithm"),
    Row("mkldnn::_convolution_pointwise.binary",
        "X, other, W, Tensor? B, int[] padding, int[] stride, int[] dilation, int groups, str binary_attr, "
        "Scalar? alpha, str? unary_attr, Scalar?[] unary_scalars, str? unary_algorithm"),
    Row("mkldnn::_convolution_transpose_pointwise",
        "X, W, Tensor? B, int[] padding, int[] output_padding, int[] stride, int[] dilation, int groups, str attr, "
        "Scalar?[] scalars, str? algorithm"),

    # Pooling. The backward operators take only the shape of the forward's input.
    Row("avg_pool2d",
        "self, int[] kernel_size, int[] stride=[], int[] padding=[0], bool ceil_mode=False, "
        "bool count_include_pad=True, int divisor_override=None",
        results=windows.pooling(2)),
    Row("max_pool2d_with_indices",
        "self, int[] kernel_size, int[] stride=[], int[] padding=[0], int[] dilation=[1], bool ceil_mode=False",
        results=windows.pooling(2)),
    Row("avg_pool3d",
        "self, int[] kernel_size, int[] stride=[], int[] padding=[0], bool ceil_mode=False, "
        "bool count_include_pad=True, int divisor_override=None",
        results=windows.pooling(3)),
    Row("max_pool3d_with_indices",
        "self, int[] kernel_size, int[] stride=[], int[] padding=[0], int[] dilation=[1], bool ceil_mode=False",
        results=windows.pooling(3)),
    Row("_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool2d", "self, int[] output_size",
        results=shapes.resampled),
    Row("adaptive_max_pool3d", "self, int[] output_size", results=shapes.resampled, out="out indices"),
    Row("avg_pool2d_backward avg_pool3d_backward",
        "grad_output, self, int[] kernel_size, int[] stride, int[] padding, bool ceil_mode, bool count_include_pad, "
        "int? divisor_override",
        roles=ignores("self"), results=shapes.like_self),
    Row("max_pool2d_with_indices_backward",
        "grad_output, self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode, indices",
        roles=ignores("self"), results=shapes.like_self),
    Row("max_pool3d_with_indices_backward",
        "grad_output, self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode, indices",
        roles=ignores("self"), results=shapes.like_self, out="grad_input"),
    Row("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", "grad_output, self",
        roles=ignores("self"), results=shapes.like_self),
    Row("adaptive_max_pool2d_backward adaptive_max_pool3d_backward", "grad_output, self, indices",
        roles=ignores("self"), results=shapes.like_self, out="grad_input"),
    Row("fractional_max_pool2d_backward fractional_max_pool3d_backward",
        "grad_output, self, int[] kernel_size, int[] output_size, indices",
        roles=ignores("self"), results=shapes.like_self, out="grad_input"),
    Row("avg_pool1d",
        "self, int[] kernel_size, int[] stride=[], int[] padding=[0], bool ceil_mode=False, "
        "bool count_include_pad=True"),
    Row("adaptive_avg_pool1d", "self, int[] output_size"),
    Row("fractional_max_pool2d fractional_max_pool3d", "self, int[] kernel_size, int[] output_size, random_samples"),
    Row("max_unpool2d", "self, indices, int[] output_size"),
    Row("max_unpool3d", "self, indices, int[] output_size, int[] stride, int[] padding"),
    Row("quantized::max_pool2d", "qx, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode"),

    # Resampling and padding.
    Row("upsample_nearest1d _upsample_nearest_exact1d", "self, int[] output_size, float scales=None",
        results=shapes.resampled),
    Row("upsample_nearest2d _upsample_nearest_exact2d",
        "self, int[] output_size, float scales_h=None, float scales_w=None", results=shapes.resampled),
    Row("upsample_nearest3d _upsample_nearest_exact3d",
        "self, int[] output_size, float scales_d=None, float scales_h=None, float scales_w=None",
        results=shapes.resampled),
    Row("upsample_linear1d", "self, int[] output_size, bool align_corners, float scales=None",
        results=shapes.resampled),
    Row("upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa",
        "self, int[] output_size, bool align_corners, float scales_h=None, float scales_w=None",
        results=shapes.resampled),
    Row("upsample_trilinear3d",
        "self, int[] output_size, bool align_corners, float scales_d=None, float scales_h=None, float scales_w=None",
        results=shapes.resampled),
    Row("upsample_nearest1d_backward _upsample_nearest_exact1d_backward",
        "grad_output, int[] output_size, int[] input_size, float scales=None",
        results=shapes.sized("input_size", "grad_output")),
    Row("upsample_nearest2d_backward _upsample_nearest_exact2d_backward",
        "grad_output, int[] output_size, int[] input_size, float scales_h=None, float scales_w=None",
        results=shapes.sized("input_size", "grad_output")),
    Row("upsample_nearest3d_backward _upsample_nearest_exact3d_backward",
        "grad_output, int[] output_size, int[] input_size, float scales_d=None, float scales_h=None, "
        "float scales_w=None",
        results=shapes.sized("input_size", "grad_output")),
    Row("upsample_linear1d_backward",
        "grad_output, int[] output_size, int[] input_size, bool align_corners, float scales=None",
        results=shapes.sized("input_size", "grad_output"), out="grad_input"),
    Row("upsample_bilinear2d_backward _upsample_bilinear2d_aa_backward _upsample_bicubic2d_aa_backward",
        "grad_output, int[] output_size, int[] input_size, bool align_corners, float scales_h=None, "
        "float scales_w=None",
        results=shapes.sized("input_size", "grad_output")),
    Row("upsample_bicubic2d_backward",
        "grad_output, int[] output_size, int[] input_size, bool align_corners, float scales_h=None, "
        "float scales_w=None",
        results=shapes.sized("input_size", "grad_output"), out="grad_input"),
    Row("upsample_trilinear3d_backward",
        "grad_output, int[] output_size, int[] input_size, bool align_corners, float scales_d=None, "
        "float scales_h=None, float scales_w=None",
        results=shapes.sized("input_size", "grad_output"), out="grad_input"),
    Row("upsample_linear1d.vec upsample_bilinear2d.vec upsample_trilinear3d.vec",
        "input, int[]? output_size, bool align_corners, float[]? scale_factors"),
    Row("upsample_nearest2d.vec", "input, int[]? output_size, float[]? scale_factors"),
    Row("_upsample_inter_area2d", "self, int[] output_size, float scales_h=None, float scales_w=None"),
    Row("grid_sampler_2d grid_sampler_3d",
        "input, grid, int interpolation_mode, int padding_mode, bool align_corners"),
    Row("grid_sampler_2d_backward",
        "grad_output, input, grid, int interpolation_mode, int padding_mode, bool align_corners, bool[] output_mask",
        out="out0 out1"),
    Row("grid_sampler_3d_backward",
        "grad_output, input, grid, int interpolation_mode, int padding_mode, bool align_corners, bool[] output_mask"),
    Row("cudnn_grid_sampler", "self, grid"),
    Row("cudnn_grid_sampler_backward", "self, grid, grad_output"),
    Row("pixel_shuffle", "self, int upscale_factor"),
    Row("pixel_unshuffle", "self, int downscale_factor"),
    Row("channel_shuffle", "self, int groups"),
    Row("constant_pad_nd", "self, int[] pad, Scalar value=0", results=shapes.padded, values="constant_pad"),
    Row("reflection_pad1d reflection_pad2d reflection_pad3d", "self, int[] padding",
        results=shapes.padded, values="reflection_pad"),
    Row("replication_pad1d replication_pad2d replication_pad3d", "self, int[] padding",
        results=shapes.padded, values="replication_pad"),
    Row("pad", "self, int[] pad, str mode='constant', float value=None", results=shapes.padded),
    Row("reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward replication_pad3d_backward",
        "grad_output, self, int[] padding", roles=ignores("self"), results=shapes.like_self),
    Row("replication_pad1d_backward replication_pad2d_backward", "grad_output, self, int[] padding",
        roles=ignores("self"), results=shapes.like_self, out="grad_input"),

    # Normalization.
    Row("native_batch_norm",
        "input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, "
        "float momentum, float eps",
        roles=_STATISTICS, results=shapes.like("input")),
    Row("_native_batch_norm_legit",
        "input, Tensor? weight, Tensor? bias, running_mean, running_var, bool training, float momentum, float eps",
        roles=_STATISTICS, results=shapes.like("input")),
    Row("cudnn_batch_norm miopen_batch_norm",
        "input, weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, "
        "float exponential_average_factor, float epsilon",
        roles=_STATISTICS, results=shapes.like("input")),
    Row("_batch_norm_with_update",
        "input, Tensor? weight, Tensor? bias, running_mean, running_var, float momentum, float eps",
        roles=updates("running_mean", "running_var"), results=shapes.like("input")),
    Row("_native_batch_norm_legit.no_stats",
        "input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps", results=shapes.like("input")),
    Row("_native_batch_norm_legit_no_training",
        "input, Tensor? weight, Tensor? bias, running_mean, running_var, float momentum, float eps",
        results=shapes.like("input")),
    Row("_native_batch_norm_legit_functional",
        "input, Tensor? weight, Tensor? bias, running_mean, running_var, bool training, float momentum, float eps",
        results=shapes.like("input")),
    Row("native_group_norm", "input, Tensor? weight, Tensor? bias, int N, int C, int HxW, int group, float eps",
        results=shapes.like("input")),
    Row("native_layer_norm", "input, int[] normalized_shape, Tensor? weight, Tensor? bias, float eps",
        results=shapes.like("input")),
    Row("_fused_rms_norm", "input, int[] normalized_shape, Tensor? weight, float? eps", results=shapes.like("input")),
    Row("native_batch_norm_backward",
        "grad_out, input, Tensor? weight, Tensor? running_mean, Tensor? running_var, Tensor? save_mean, "
        "Tensor? save_invstd, bool train, float eps, bool[] output_mask"),
    Row("batch_norm_backward",
        "grad_out, input, weight, Tensor? running_mean, Tensor? running_var, Tensor? save_mean, Tensor? save_var, "
        "bool update, float eps, bool[] output_mask, reserve"),
    Row("native_group_norm_backward",
        "grad_out, input, mean, rstd, Tensor? weight, int N, int C, int HxW, int group, bool[] output_mask"),
    Row("native_layer_norm_backward",
        "grad_out, input, int[] normalized_shape, mean, rstd, Tensor? weight, Tensor? bias, bool[] output_mask"),
    Row("_fused_rms_norm_backward",
        "grad_out, input, int[] normalized_shape, rstd, Tensor? weight, bool[] output_mask"),
    Row("_weight_norm_interface", "v, g, int dim=0"),
    Row("_weight_norm_interface_backward", "grad_w, saved_v, saved_g, saved_norms, int dim"),

    # Recurrent layers.
    Row("_thnn_fused_lstm_cell", "input_gates, hidden_gates, cx, input_bias=None, hidden_bias=None",
        results=shapes.like("cx", "cx", "input_gates"), out="out0 out1 out2"),
    Row("_thnn_fused_lstm_cell_backward_impl", "Tensor? grad_hy, Tensor? grad_cy, cx, cy, workspace, bool has_bias"),
    Row("_thnn_fused_gru_cell", "input_gates, hidden_gates, hx, input_bias=None, hidden_bias=None"),
    Row("_thnn_fused_gru_cell_backward", "grad_hy, workspace, bool has_bias"),
    Row("mkldnn_rnn_layer",
        "input, weight0, weight1, weight2, weight3, hx_, cx_, bool reverse, int[] batch_sizes, int mode, "
        "int hidden_size, int num_layers, bool has_biases, bool bidirectional, bool batch_first, bool train"),
    # These keep the state of their dropout in an operand, and may return their weights' buffer.
    Row("_cudnn_rnn",
        "input, Tensor[] weight, int weight_stride0, Tensor? weight_buf, hx, Tensor? cx, int mode, int hidden_size, "
        "int proj_size, int num_layers, bool batch_first, float dropout, bool train, bool bidirectional, "
        "int[] batch_sizes, Tensor? dropout_state",
        Returns.ANY, may_change("dropout_state"), out="out0 out1 out2 out3 out4"),
    Row("miopen_rnn",
        "input, Tensor[] weight, int weight_stride0, hx, Tensor? cx, int mode, int hidden_size, int num_layers, "
        "bool batch_first, float dropout, bool train, bool bidirectional, int[] batch_sizes, Tensor? dropout_state",
        Returns.ANY, may_change("dropout_state"), out="out0 out1 out2 out3 out4"),
    Row("_cudnn_rnn_backward",
        "input, Tensor[] weight, int weight_stride0, weight_buf, hx, Tensor? cx, output, Tensor? grad_output, "
        "Tensor? grad_hy, Tensor? grad_cy, int mode, int hidden_size, int proj_size, int num_layers, "
        "bool batch_first, float dropout, bool train, bool bidirectional, int[] batch_sizes, Tensor? dropout_state, "
        "reserve, bool[] output_mask",
        roles=may_change("dropout_state", "reserve"), out="out0 out1 out2 out3"),
    Row("miopen_rnn_backward",
        "input, Tensor[] weight, int weight_stride0, weight_buf, hx, Tensor? cx, output, Tensor? grad_output, "
        "Tensor? grad_hy, Tensor? grad_cy, int mode, int hidden_size, int num_layers, bool batch_first, "
        "float dropout, bool train, bool bidirectional, int[] batch_sizes, Tensor? dropout_state, reserve, "
        "bool[] output_mask",
        roles=may_change("dropout_state", "reserve"), out="out0 out1 out2 out3"),

    # Losses.
    Row("mse_loss soft_margin_loss", "self, target, int reduction=1"),
    Row("mse_loss_backward", "grad_output, self, target, int reduction"),
    Row("soft_margin_loss_backward", "grad_output, self, target, int reduction", out="grad_input"),
    Row("huber_loss", "self, target, int reduction=1, float delta=1.0"),
    Row("huber_loss_backward", "grad_output, self, target, int reduction, float delta"),
    Row("smooth_l1_loss", "self, target, int reduction=1, float beta=1.0"),
    Row("smooth_l1_loss_backward", "grad_output, self, target, int reduction, float beta"),
    Row("binary_cross_entropy", "self, target, weight=None, int reduction=1"),
    Row("binary_cross_entropy_backward", "grad_output, self, target, weight=None, int reduction=1"),
    Row("binary_cross_entropy_with_logits", "self, target, weight=None, pos_weight=None, int reduction=1"),
    Row("nll_loss_forward nll_loss2d_forward", "self, target, Tensor? weight, int reduction, int ignore_index"),
    Row("nll_loss_backward nll_loss2d_backward",
        "grad_output, self, target, Tensor? weight, int reduction, int ignore_index, total_weight"),
    Row("multi_margin_loss", "self, target, Scalar p=1, Scalar margin=1, weight=None, int reduction=1"),
    Row("multi_margin_loss_backward",
        "grad_output, self, target, Scalar p, Scalar margin, weight=None, int reduction=1"),
    Row("multilabel_margin_loss_forward", "self, target, int reduction"),
    Row("multilabel_margin_loss_backward", "grad_output, self, target, int reduction, is_target"),
    Row("_ctc_loss",
        "log_probs, targets, int[] input_lengths, int[] target_lengths, int blank=0, bool zero_infinity=False"),
    Row("_ctc_loss.Tensor",
        "log_probs, targets, input_lengths, target_lengths, int blank=0, bool zero_infinity=False"),
    Row("_ctc_loss_backward",
        "grad, log_probs, targets, int[] input_lengths, int[] target_lengths, neg_log_likelihood, log_alpha, "
        "int blank, bool zero_infinity=False"),
    Row("_ctc_loss_backward.Tensor",
        "grad, log_probs, targets, input_lengths, target_lengths, neg_log_likelihood, log_alpha, int blank, "
        "bool zero_infinity=False"),
]  # fmt: skip
