"""Stands in for the fused attention operators of CUDA, forward and backward, by their definition.

Of what a forward operator saves, only the log of each row's sum is real. A dropout has one fixed mask.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.reference.operators.tensors import TorchTensor, as_tensor

_PADDED_ROWS = 32  # the memory-efficient back end saves its sums for a multiple of so many


class _Attention:
    def __init__(
        self,
        operands: tuple[TorchTensor, TorchTensor, TorchTensor],
        bias: TorchTensor | None,
        dropout_p: float,
        is_causal: bool,
        scale: float | None,
    ) -> None:
        self.query, key, value = operands
        self.groups = self.query.shape[1] // key.shape[1]  # several heads may share their keys and values
        self.key, self.value = (tensor.repeat_interleave(self.groups, 1) for tensor in (key, value))
        self.scale = self.query.shape[-1] ** -0.5 if scale is None else scale
        self.scores = self.query @ self.key.mT * self.scale
        if bias is not None:
            self.scores += bias
        if is_causal:
            self.scores.masked_fill_(~torch.ones(self.scores.shape[-2:], dtype=torch.bool).tril(), -math.inf)
        self.kept = 1.0
        if dropout_p:
            draws = numbers.scrambled(np.arange(self.scores.numel()), 2) * 2.0**-64
            self.kept = as_tensor((draws >= dropout_p) / (1 - dropout_p)).reshape(self.scores.shape)

    def _weights(self, log_sums: TorchTensor) -> TorchTensor:
        """A row that is all masked gives zeros."""
        return (self.scores - log_sums.masked_fill(log_sums == -math.inf, 0)[..., None]).exp_()

    def forward(self) -> tuple[TorchTensor, TorchTensor]:
        log_sums = self.scores.logsumexp(-1)
        result = (self._weights(log_sums) * self.kept) @ self.value
        return result.transpose(1, 2).contiguous().transpose(1, 2), log_sums

    def backward(self, grad: TorchTensor, out: TorchTensor, log_sums: TorchTensor) -> list[TorchTensor]:
        """Returns the gradients of the query, the key, the value and the bias."""
        weights = self._weights(log_sums.flatten(2)[..., : self.query.shape[2]])
        of_scores = weights * (grad @ self.value.mT * self.kept - (grad * out).sum(-1, keepdim=True))
        of_key, of_value = of_scores.mT @ self.query * self.scale, (weights * self.kept).mT @ grad
        shared = [gradient.unflatten(1, (-1, self.groups)).sum(2) for gradient in (of_key, of_value)]
        return [of_scores @ self.key * self.scale, *shared, of_scores]


def _nothing() -> TorchTensor:
    return torch.zeros((), dtype=torch.int64)


def _flash(
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> list[Any]:
    return _cudnn(query, key, value, None, True, dropout_p, is_causal, return_debug_mask, scale)


def _cudnn(
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    attn_bias: TorchTensor | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> list[Any]:
    result, log_sums = _Attention((query, key, value), attn_bias, dropout_p, is_causal, scale).forward()
    return [result, log_sums, _nothing(), _nothing(), query.shape[2], key.shape[2], *(_nothing() for _ in range(3))]


def _efficient(
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    attn_bias: TorchTensor | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> list[Any]:
    result, log_sums = _Attention((query, key, value), attn_bias, dropout_p, is_causal, scale).forward()
    return [result, torch.nn.functional.pad(log_sums, (0, -query.shape[2] % _PADDED_ROWS)), _nothing(), _nothing()]


def _flash_backward(
    grad_out: TorchTensor,
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    out: TorchTensor,
    logsumexp: TorchTensor,
    cum_seq_q: Any,
    cum_seq_k: Any,
    max_q: int,
    max_k: int,
    dropout_p: float,
    is_causal: bool,
    philox_seed: Any,
    philox_offset: Any,
    scale: float | None = None,
) -> list[TorchTensor]:
    return _Attention((query, key, value), None, dropout_p, is_causal, scale).backward(grad_out, out, logsumexp)[:3]


def _cudnn_backward(
    grad_out: TorchTensor,
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    out: TorchTensor,
    logsumexp: TorchTensor,
    philox_seed: Any,
    philox_offset: Any,
    attn_bias: TorchTensor | None,
    cum_seq_q: Any,
    cum_seq_k: Any,
    max_q: int,
    max_k: int,
    dropout_p: float,
    is_causal: bool,
    scale: float | None = None,
) -> list[TorchTensor]:
    attention = _Attention((query, key, value), attn_bias, dropout_p, is_causal, scale)
    return attention.backward(grad_out, out, logsumexp)[:3]


def _efficient_backward(
    grad_out_: TorchTensor,
    query: TorchTensor,
    key: TorchTensor,
    value: TorchTensor,
    attn_bias: TorchTensor | None,
    out: TorchTensor,
    logsumexp: TorchTensor,
    philox_seed: Any,
    philox_offset: Any,
    dropout_p: float,
    grad_input_mask: Sequence[bool],
    is_causal: bool = False,
    scale: float | None = None,
) -> list[TorchTensor]:
    return _Attention((query, key, value), attn_bias, dropout_p, is_causal, scale).backward(grad_out_, out, logsumexp)


def fitted(saved: Array, shape: tuple[int, ...]) -> Array:
    """Gives a saved result the shape that a wrapper expects, which depends on the release and on the GPU."""
    return saved.reshape(shape) if saved.size == math.prod(shape) else np.zeros(shape, saved.dtype)


STAND_INS: dict[str, Callable[..., Any]] = {
    "aten._scaled_dot_product_flash_attention": _flash,
    "aten._scaled_dot_product_cudnn_attention": _cudnn,
    "aten._scaled_dot_product_efficient_attention": _efficient,
    "aten._scaled_dot_product_flash_attention_backward": _flash_backward,
    "aten._scaled_dot_product_cudnn_attention_backward": _cudnn_backward,
    "aten._scaled_dot_product_efficient_attention_backward": _efficient_backward,
}
