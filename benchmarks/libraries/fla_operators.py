"""The calls of flash-linear-attention's operators (the package fla-core)."""

import inspect
from functools import partial

import fla.modules as modules
import fla.ops
import torch
from fla.modules import activations
from fla.modules.causal_conv1d import causal_conv1d
from fla.modules.grpo import fused_grpo_loss
from fla.modules.token_shift import token_shift
from fla.ops import utils
from tensors import Size, floats, indices, zeros

# Token mixers, with their tensor parameters as NAME:SHAPE. The shape gives each head and token a (v)ector, a (n)arrow
# vector, (m)emory slots or a (s)calar; or it is a (t)able with a vector for each head. A capital means float32.
MIXERS = {
    "chunk_abc": "q:v k:v v:v s:m",
    "parallel_attn": "q:v k:v v:v",
    "parallel_forgetting_attn": "q:v k:v v:v g:S",
    "parallel_stickbreaking_attn": "q:v k:v v:v",
    "parallel_parallax": "q:v r:v k:v v:v",
    "parallel_path_attn": "q:v k:v v:v w:V beta:S",
    "parallel_wall_attn": "q:v k:v v:v g:V",
    "parallel_based fused_chunk_based": "q:n k:n v:v",
    "chunk_comba fused_recurrent_comba": "q:v k:v v:v p:v g:S beta:s",
    "chunk_delta_rule fused_recurrent_delta_rule": "q:v k:v v:v beta:s",
    "chunk_gated_delta_rule fused_recurrent_gated_delta_rule": "q:v k:v v:v g:S beta:s",
    "chunk_dplr_delta_rule fused_recurrent_dplr_delta_rule": "q:v k:v v:v a:v b:v gk:v",
    "chunk_iplr_delta_rule fused_recurrent_iplr_delta_rule": "q:v k:v v:v a:v b:v",
    "chunk_gla": "q:v k:v v:v g:v",
    "fused_recurrent_gla": "q:v k:v v:v gk:v",
    "chunk_gsa fused_recurrent_gsa": "q:v k:v v:v s:m g:m",
    "chunk_kda fused_recurrent_kda": "q:v k:v v:v g:V beta:s",
    "chunk_linear_attn fused_chunk_linear_attn fused_recurrent_linear_attn": "q:v k:v v:v",
    "chunk_retention parallel_retention": "q:v k:v v:v",
    "chunk_simple_gla fused_chunk_simple_gla fused_recurrent_simple_gla parallel_simple_gla": "q:v k:v v:v g:S",
    "chunk_mesa_net": "q:v k:v v:v g:S beta:S lamb:T",
    "chunk_rwkv6 fused_recurrent_rwkv6": "r:v k:v v:v w:v u:t",
    "chunk_rwkv7 fused_recurrent_rwkv7": "r:v w:v k:v v:v a:v b:v",
    "chunk_precond_gated_delta_rule": "q:v k:v v:v g_atk:S g:S beta_atk:s beta:s",
    "chunk_gated_oja_rule2": "q:v k:v v:m gv:M b:m c:v",
}


def operators(size: Size) -> dict:
    batch, tokens, heads, vocabulary, boundaries, head = size
    width, scored = size.width, size.scored_rows
    leading = (batch, tokens, heads)
    shapes = {"v": (*leading, head), "s": leading, "m": (*leading, 64), "n": (*leading, 16), "t": (heads, head)}

    def packed(function, *args, **kwargs):
        if boundaries:
            on_cpu = torch.tensor(boundaries, dtype=torch.int32)
            known = inspect.signature(getattr(function, "forward", function)).parameters
            offered = {"cu_seqlens": on_cpu.cuda(), "cu_seqlens_cpu": on_cpu}
            kwargs |= {name: value for name, value in offered.items() if name in known}
        return function(*args, **kwargs)

    def mix(name, tensors):
        kinds = dict(tensor.split(":") for tensor in tensors.split())
        given = {key: (floats if kind.isupper() else zeros)(*shapes[kind.lower()]) for key, kind in kinds.items()}
        return packed(getattr(fla.ops, name), **given)

    def layer(kind, *args, **kwargs):
        return kind(*args, **kwargs).to("cuda", torch.bfloat16)

    def x():
        return zeros(batch, tokens, width)

    def per_head():
        return zeros(*shapes["v"])

    def streams():
        return zeros(batch, tokens, 4, width // 4)

    return {
        **{name: partial(mix, name, tensors) for names, tensors in MIXERS.items() for name in names.split()},
        **{
            name: lambda name=name: getattr(activations, name)(x())
            for name in ("sigmoid", "logsigmoid", "swish", "sqrelu", "elu_p1")
        },
        "swiglu": lambda: activations.swiglu(x(), x()),
        # With one tensor in four roles and narrow values, the long size fits a real GPU.
        "lean_iplr": lambda: fla.ops.fused_recurrent_iplr_delta_rule(q := per_head(), q, zeros(*shapes["n"]), q, q),
        "hgrn": lambda: packed(fla.ops.fused_recurrent_hgrn, x(), x()),
        "hc_pre": lambda: fla.ops.fused_hc_pre(streams(), floats(batch, tokens, 4)),
        "hc_post": lambda: fla.ops.fused_hc_post(
            streams(), zeros(batch, tokens, width // 4), floats(batch, tokens, 4), floats(batch, tokens, 4, 4)
        ),
        "attnres": lambda: fla.ops.fused_attnres(zeros(width), [x(), x(), x()], zeros(width)),
        "causal_conv1d": lambda: packed(causal_conv1d, x(), zeros(width, 4), activation="silu"),
        "token_shift": lambda: packed(token_shift, x()),
        "rotary": lambda: packed(layer(modules.RotaryEmbedding, head), per_head(), per_head(), max_seqlen=tokens),
        "rms_norm": lambda: layer(modules.RMSNorm, width)(x()),
        "layer_norm": lambda: layer(modules.LayerNorm, width, bias=True)(x(), x(), prenorm=True),
        "group_norm": lambda: layer(modules.GroupNorm, heads, width)(x()),
        "gated_rms_norm": lambda: layer(modules.FusedRMSNormGated, head)(per_head(), per_head()),
        "wide_gated_rms_norm": lambda: layer(modules.FusedRMSNormGated, width)(x(), x()),
        "l2_norm": lambda: modules.L2Norm()(per_head()),
        "wide_l2_norm": lambda: modules.L2Norm()(x()),
        "bit_linear": lambda: layer(modules.FusedBitLinear, width, 64)(x()),
        "cross_entropy": lambda: modules.FusedCrossEntropyLoss()(
            zeros(scored, vocabulary), indices(vocabulary, scored)
        ),
        "linear_cross_entropy": lambda: modules.FusedLinearCrossEntropyLoss()(
            zeros(1, scored, 512), indices(vocabulary, 1, scored), zeros(vocabulary, 512)
        ),
        "kl_div": lambda: modules.FusedKLDivLoss()(
            zeros(scored, 512), zeros(scored, 512).detach(), zeros(vocabulary, 512), zeros(vocabulary, 512).detach()
        ),
        "grpo": lambda: fused_grpo_loss(
            zeros(8, scored // 8 + 1, vocabulary),
            floats(8, scored // 8).detach(),
            indices(vocabulary, 8, scored // 8),
            floats(8).detach(),
        ),
        "global_cumsum": lambda: packed(utils.chunk_global_cumsum, per_head().detach()),
        "mean_pooling": lambda: packed(utils.mean_pooling, per_head(), 64),
        "softmax": lambda: utils.softmax_fwd(x().detach()),
        "logsumexp": lambda: utils.logsumexp_fwd(x().detach()),
        "matmul": lambda: utils.matmul(zeros(size.rows, width).detach(), zeros(width, 200).detach()),
    }
