"""The fused attention operators, forward and backward. Their parameters changed often up to torch 2.4."""

from __future__ import annotations

from tritonlint.core.aten import shapes
from tritonlint.core.aten.row import Row, may_change, unless_zero

_DROPS_OUT = unless_zero("dropout_p")

ROWS = [
    Row("_scaled_dot_product_flash_attention _scaled_dot_product_cudnn_attention@2.4",
        "query, key, value, float dropout_p=0.0, bool is_causal=False, bool return_debug_mask=False, *, "
        "float scale=None",
        results=shapes.attention, is_random=_DROPS_OUT, values="attention"),
    Row("_scaled_dot_product_efficient_attention",
        "query, key, value, Tensor? attn_bias, bool compute_log_sumexp, float dropout_p=0.0, bool is_causal=False, "
        "*, float scale=None",
        results=shapes.attention, is_random=_DROPS_OUT, values="attention"),
    Row("_scaled_dot_product_cudnn_attention",
        "query, key, value, Tensor? attn_bias, bool compute_log_sumexp, float dropout_p=0.0, bool is_causal=False, "
        "bool return_debug_mask=False, *, float scale=None",
        results=shapes.attention, is_random=_DROPS_OUT, values="attention"),
    Row("_scaled_dot_product_efficient_attention@2.0",
        "query, key, value, bool compute_log_sumexp, bool is_causal=False",
        results=shapes.attention, values="attention"),
    Row("_scaled_dot_product_flash_attention_for_cpu",
        "query, key, value, float dropout_p=0.0, bool is_causal=False, *, attn_mask=None, float scale=None",
        results=shapes.attention, is_random=_DROPS_OUT, values="attention"),
    Row("_scaled_dot_product_flash_attention.quantized",
        "query, key, value, Tensor? q_descale, Tensor? k_descale, Tensor? v_descale, float dropout_p=0.0, "
        "bool is_causal=False, bool return_debug_mask=False, *, float scale=None",
        is_random=_DROPS_OUT),
    Row("_scaled_dot_product_fused_attention_overrideable",
        "query, key, value, attn_bias=None, float dropout_p=0.0, bool is_causal=False, "
        "bool return_debug_mask=False, *, float scale=None",
        is_random=_DROPS_OUT),
    Row("_scaled_dot_product_attention_math_for_mps",
        "query, key, value, attn_mask=None, float dropout_p=0.0, bool is_causal=False, dropout_mask=None, *, "
        "float scale=None, bool enable_gqa=False",
        is_random=_DROPS_OUT),
    Row("_flash_attention_forward",
        "query, key, value, Tensor? cum_seq_q, Tensor? cum_seq_k, int max_q, int max_k, float dropout_p, "
        "bool is_causal, bool return_debug_mask, *, float scale=None, int window_size_left=None, "
        "int window_size_right=None, seqused_k=None, alibi_slopes=None, block_table=None, int num_splits=None",
        is_random=_DROPS_OUT),
    Row("_flash_attention_forward.quantized",
        "query, key, value, Tensor? cum_seq_q, Tensor? cum_seq_k, int max_q, int max_k, float dropout_p, "
        "bool is_causal, bool return_debug_mask, Tensor? q_descale, Tensor? k_descale, Tensor? v_descale, *, "
        "float scale=None, int window_size_left=None, int window_size_right=None, seqused_k=None, alibi_slopes=None",
        is_random=_DROPS_OUT),
    Row("_efficient_attention_forward",
        "query, key, value, Tensor? bias, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k, int? max_seqlen_q, "
        "int? max_seqlen_k, float dropout_p, int custom_mask_type, bool compute_log_sumexp=False, *, "
        "float scale=None, seqlen_k=None, int window_size=None",
        is_random=_DROPS_OUT),
    Row("_efficient_attention_forward@2.2",
        "query, key, value, Tensor? bias, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k, int? max_seqlen_q, "
        "float dropout_p, int custom_mask_type, bool compute_log_sumexp=False, *, float scale=None, "
        "causal_diagonal=None, seqlen_k=None",
        is_random=_DROPS_OUT),
    Row("_efficient_attention_forward@2.3",
        "query, key, value, Tensor? bias, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k, int? max_seqlen_q, "
        "int? max_seqlen_k, float dropout_p, int custom_mask_type, bool compute_log_sumexp=False, *, "
        "float scale=None, causal_diagonal=None, seqlen_k=None",
        is_random=_DROPS_OUT),
    Row("_cudnn_attention_forward",
        "query, key, value, Tensor? attn_bias, Tensor? cum_seq_q, Tensor? cum_seq_k, int max_q, int max_k, "
        "bool compute_log_sumexp, float dropout_p=0.0, bool is_causal=False, bool return_debug_mask=False, *, "
        "float scale=None, seqused_k=None, block_table=None",
        is_random=_DROPS_OUT),
    Row("_efficient_attention_forward@2.0",
        "query, key, value, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k, int? max_seqlen_q, "
        "bool compute_log_sumexp=False, bool causal=False"),
    Row("_native_multi_head_attention",
        "query, key, value, int embed_dim, int num_head, qkv_weight, qkv_bias, proj_weight, proj_bias, mask=None, "
        "bool need_weights=True, bool average_attn_weights=True, int mask_type=None"),
    Row("_transformer_encoder_layer_fwd",
        "src, int embed_dim, int num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, bool use_gelu, "
        "bool norm_first, float eps, norm_weight_1, norm_bias_1, norm_weight_2, norm_bias_2, ffn_weight_1, "
        "ffn_bias_1, ffn_weight_2, ffn_bias_2, mask=None, int mask_type=None"),
    Row("_flash_attention_forward_no_dropout_inplace",
        "out, query, key, value, Tensor? cum_seq_q, Tensor? cum_seq_k, int max_q, int max_k, float dropout_p, "
        "bool is_causal, bool return_debug_mask, *, float scale=None, int window_size_left=None, "
        "int window_size_right=None, seqused_k=None, alibi_slopes=None, block_table=None, int num_splits=None",
        roles=may_change("out")),
    Row("_scaled_dot_product_flash_attention_backward _scaled_dot_product_cudnn_attention_backward@2.4",
        "grad_out, query, key, value, out, logsumexp, cum_seq_q, cum_seq_k, int max_q, int max_k, float dropout_p, "
        "bool is_causal, philox_seed, philox_offset, *, float scale=None",
        results=shapes.attention_gradients),
    Row("_scaled_dot_product_efficient_attention_backward",
        "grad_out_, query, key, value, attn_bias, out, logsumexp, philox_seed, philox_offset, float dropout_p, "
        "bool[] grad_input_mask, bool is_causal=False, *, float scale=None",
        results=shapes.attention_gradients),
    Row("_scaled_dot_product_efficient_attention_backward@2.0",
        "grad_out_, query, key, value, out, logsumexp, bool is_causal=False, bool chunk_grad_outputs=False",
        results=shapes.attention_gradients),
    Row("_scaled_dot_product_cudnn_attention_backward",
        "grad_out, query, key, value, out, logsumexp, philox_seed, philox_offset, attn_bias, cum_seq_q, cum_seq_k, "
        "int max_q, int max_k, float dropout_p, bool is_causal, *, float scale=None",
        results=shapes.attention_gradients),
    Row("_scaled_dot_product_flash_attention_for_cpu_backward",
        "grad_out, query, key, value, out, logsumexp, float dropout_p, bool is_causal, *, attn_mask=None, "
        "float scale=None",
        results=shapes.attention_gradients),
    Row("_scaled_dot_product_fused_attention_overrideable_backward",
        "grad_out, query, key, value, attn_bias, bool[] grad_input_mask, out, logsumexp, cum_seq_q, cum_seq_k, "
        "int max_q, int max_k, float dropout_p, bool is_causal, philox_seed, philox_offset, *, float scale=None"),
    Row("_flash_attention_backward",
        "grad_out, query, key, value, out, logsumexp, cum_seq_q, cum_seq_k, int max_q, int max_k, float dropout_p, "
        "bool is_causal, rng_state, unused, *, float scale=None, int window_size_left=None, "
        "int window_size_right=None, grad_logsumexp=None"),
    Row("_efficient_attention_backward",
        "grad_out_, query, key, value, Tensor? bias, out, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k, "
        "int max_seqlen_q, int max_seqlen_k, logsumexp, float dropout_p, philox_seed, philox_offset, "
        "int custom_mask_type, bool bias_requires_grad, *, float scale=None, int num_splits_key=None, "
        "int window_size=None, bool shared_storage_dqdkdv=False"),
    Row("_efficient_attention_backward@2.0",
        "grad_out_, query, key, value, out, logsumexp, bool is_causal=False, bool chunk_grad_outputs=False"),
    Row("_cudnn_attention_backward",
        "grad_out, query, key, value, out, logsumexp, philox_seed, philox_offset, attn_bias, cum_seq_q, cum_seq_k, "
        "int max_q, int max_k, float dropout_p, bool is_causal, *, float scale=None"),
]  # fmt: skip
