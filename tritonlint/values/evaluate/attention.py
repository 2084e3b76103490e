"""The first result of torch's fused attention operators. A ValueError says that these operands are not modelled."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tritonlint import limits
from tritonlint.values.evaluate.numbers import Array


def _attended(
    query: Array,
    key: Array,
    value: Array,
    attn_bias: Array | None,
    compute_log_sumexp: object,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: object = False,
    *,
    scale: float | None = None,
) -> tuple[Array]:
    rows, columns = query.shape[-2], key.shape[-2]
    # Back ends align a causal mask differently where it is not square.
    if dropout_p or (is_causal and rows != columns) or query[..., 0].size * columns > limits.OPERAND_CELLS // 4:
        raise ValueError
    scores = query @ key.swapaxes(-1, -2) * (query.shape[-1] ** -0.5 if scale is None else scale)
    scores += 0 if attn_bias is None else attn_bias
    if is_causal:
        scores[..., ~np.tri(rows, dtype=bool)] = -np.inf
    if ((peak := scores.max(-1, keepdims=True)) == -np.inf).any():
        raise ValueError  # a row that is all masked gives zeros or NaN, by release
    weights = np.exp(scores - peak)
    return (weights @ value / weights.sum(-1, keepdims=True),)


def _flash(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: object = False,
    *,
    scale: float | None = None,
) -> tuple[Array]:
    return _attended(query, key, value, None, False, dropout_p, is_causal, scale=scale)


ATTENTION: dict[str, Callable[..., tuple[Array]]] = {
    "_scaled_dot_product_flash_attention": _flash,
    "_scaled_dot_product_efficient_attention": _attended,
    "_scaled_dot_product_cudnn_attention": _attended,
}
