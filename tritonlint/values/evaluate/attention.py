"""Computes the first result of torch's fused attention operators. The others depend on the back end."""

from __future__ import annotations

import numpy as np

from tritonlint import limits
from tritonlint.core.aten.row import Arguments
from tritonlint.values.evaluate.numbers import Array


def attention(given: Arguments) -> list[Array]:
    """Raises ValueError for arguments that are not modelled."""
    query, key, value = given["query"], given["key"], given["value"]
    rows, columns = query.shape[-2], key.shape[-2]
    if given.get("dropout_p"):
        raise ValueError("dropout is random")
    if not all(np.isfinite(operand).all() for operand in (query, key, value)):
        raise ValueError("back ends differ in which of the masked keys they read")
    if given["is_causal"] and rows != columns:
        raise ValueError("back ends align a causal mask differently where it is not square")
    if query[..., 0].size * columns > limits.OPERAND_CELLS // 4:
        raise ValueError("the scores are too large to hold")
    scale = query.shape[-1] ** -0.5 if given.get("scale") is None else given["scale"]
    scores = query @ key.swapaxes(-1, -2) * scale
    if (bias := given.get("attn_bias", given.get("attn_mask"))) is not None:
        scores += bias
    if given["is_causal"]:
        scores[..., ~np.tri(rows, dtype=bool)] = -np.inf
    peak = scores.max(-1, keepdims=True)
    if (peak == -np.inf).any():
        raise ValueError("a row that is all masked gives zeros or NaN, by release")
    weights = np.exp(scores - peak)
    return [weights @ value / weights.sum(-1, keepdims=True)]
