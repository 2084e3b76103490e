"""The calls of liger-kernel's operators. On the mock GPU it needs PYTHONOPTIMIZE=1, since it asserts on labels."""

import torch
from liger_kernel.ops.experimental.embedding import LigerEmbeddingFunction
from liger_kernel.ops.fused_ce_tvd import LigerFusedCETVDFunction
from liger_kernel.ops.fused_moe import LigerFusedMoEFunction
from liger_kernel.ops.llama4_rope import LigerLlama4RopeFunction
from liger_kernel.ops.mlp import LigerMLPFunction
from liger_kernel.transformers import functional as liger
from liger_kernel.transformers.grpo_loss import triton_grpo_loss
from tensors import Size, floats, indices, zeros


def operators(size: Size) -> dict:
    batch, tokens, heads, vocabulary, _, head = size
    rows, width, scored = size.rows, size.width, size.scored_rows
    side = min(tokens, 1024)  # of attention scores that are held whole
    squares = max(1, rows * width // (heads * side * side))

    def x():
        return zeros(batch, tokens, width)

    def row():
        return zeros(width)

    def per_head(count=heads):
        return zeros(batch, tokens, count, head).transpose(1, 2)

    def rotation(*leading):
        return zeros(*leading, tokens, head).detach()

    def logits():
        return zeros(scored, vocabulary)

    def labels():
        return indices(vocabulary, scored)

    def projection():
        return zeros(scored, 512), zeros(vocabulary, 512)

    def streams():
        return zeros(batch, tokens, 4, width // 4)

    def mixing(*shape):
        return floats(batch, tokens, *shape)

    def grpo(**options):
        old, chosen = floats(8, scored // 8).detach(), indices(vocabulary, 8, scored // 8)
        given = zeros(8, scored // 8 + 1, vocabulary), old, old.clone(), chosen, floats(8).detach()
        return triton_grpo_loss(*given, torch.ones(8, scored // 8, dtype=torch.int32).cuda(), **options)

    return {
        "rms_norm": lambda: liger.liger_rms_norm(x(), row(), 1e-6),
        "rms_norm_of_heads": lambda: liger.liger_rms_norm(zeros(rows, heads, head), zeros(head), 1e-6),
        "fused_add_rms_norm": lambda: liger.liger_fused_add_rms_norm(x(), x(), row(), 1e-6),
        "modulated_rms_norm": lambda: liger.liger_modulated_rms_norm(
            x(), row(), *(zeros(batch, width) for _ in range(2))
        ),
        "layer_norm": lambda: liger.liger_layer_norm(x(), row(), row(), 1e-6),
        "group_norm": lambda: liger.liger_group_norm(zeros(batch, width, tokens), row(), row(), width, 32, 1e-6),
        "poly_norm": lambda: liger.liger_poly_norm(x(), zeros(3), zeros()),
        "dyt": lambda: liger.liger_dyt(x(), zeros(1), row(), row()),
        "swiglu": lambda: liger.liger_swiglu(x(), x()),
        "geglu": lambda: liger.liger_geglu(x(), x()),
        "relu_squared": lambda: liger.liger_relu_squared(x()),
        "softmax": lambda: liger.liger_softmax(x()),
        "sparsemax": lambda: liger.liger_sparsemax(x()),
        "rope": lambda: liger.liger_rope(per_head(), per_head(2), rotation(1), rotation(1)),
        "mrope": lambda: liger.liger_qwen2vl_mrope(
            per_head(), per_head(2), rotation(3, batch), rotation(3, batch), [16, 24, 24]
        ),
        "llama4_rope": lambda: LigerLlama4RopeFunction.apply(
            zeros(batch, tokens, heads, head),
            zeros(batch, tokens, 2, head),
            zeros(tokens, head // 2, dtype=torch.complex64).detach(),
        ),
        "cross_entropy": lambda: liger.liger_cross_entropy(logits(), labels()),
        "weighted_cross_entropy": lambda: liger.liger_cross_entropy(
            logits(), labels(), floats(vocabulary).detach(), label_smoothing=0.1, softcap=30.0, return_z_loss=True
        ),
        "fused_linear_cross_entropy": lambda: liger.liger_fused_linear_cross_entropy(*projection(), labels()),
        "fused_linear_jsd": lambda: liger.liger_fused_linear_jsd(*projection(), *projection()),
        "fused_linear_kl_div": lambda: liger.liger_fused_linear_kl_div(*projection(), logits().detach()),
        "jsd": lambda: liger.liger_jsd(logits(), logits().detach()),
        "kl_div": lambda: liger.liger_kl_div(logits(), logits().detach()),
        "tvd": lambda: liger.liger_tvd(logits(), logits().detach()),
        "fused_ce_tvd": lambda: LigerFusedCETVDFunction.apply(logits(), logits().detach(), labels()),
        "grpo": grpo,
        "grpo_by_sequence": lambda: grpo(importance_sampling_level="sequence"),
        "multi_token_attention": lambda: liger.liger_multi_token_attention(
            zeros(squares, heads, side, side), zeros(heads, 1, 3, 3), padding=1, groups=heads
        ),
        "neighborhood_attention": lambda: liger.liger_fused_neighborhood_attention(
            *(zeros(squares, heads, side, head) for _ in range(3))
        ),
        "mhc_coeffs": lambda: liger.liger_mhc_coeffs(
            streams(), zeros(width, 24), floats(24), *(floats() for _ in range(3))
        ),
        "mhc_pre": lambda: liger.liger_mhc_pre(streams(), mixing(4)),
        "mhc_post_res": lambda: liger.liger_mhc_post_res(
            streams(), zeros(batch, tokens, width // 4), mixing(4), mixing(4, 4)
        ),
        "attn_res": lambda: liger.liger_attn_res(
            zeros(4, batch, tokens, width // 4), zeros(width // 4), zeros(width // 4)
        ),
        "embedding": lambda: LigerEmbeddingFunction.apply(zeros(vocabulary, width), indices(vocabulary, rows)),
        "mlp": lambda: LigerMLPFunction.apply(
            zeros(batch, tokens, 512), zeros(width, 512), zeros(width, 512), zeros(512, width)
        ),
        "moe": lambda: LigerFusedMoEFunction.apply(
            zeros(rows // 2, width),
            zeros(16, 1024, width),
            zeros(16, width, 512),
            indices(16, rows // 2, 2, dtype=torch.int32),
            zeros(rows // 2, 2),
        ),
    }
