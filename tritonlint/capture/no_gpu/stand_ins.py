"""CPU versions of the operators that only CUDA has, or whose CPU kernel keeps other things for its backward pass.

Each takes the operator's arguments, with 16-bit floats widened, and returns its results in order. A result that it
leaves out, or gives as None, stays unwritten, as a reserve space does.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

aten = torch.ops.aten
# For these, torch's own decomposition is used, although there is a CPU kernel.
_DECOMPOSED = frozenset({"aten::log_sigmoid_backward", "aten::log_sigmoid_backward.grad_input"})


def stand_in_for(operator: Any, has_cpu_kernel: bool) -> Callable[..., Any] | None:
    """Return what computes an operator in the place of its CPU kernel, or None if nothing does or has to."""
    name = operator.name()
    if own := _STAND_INS.get(name.removeprefix("aten::")):
        names = [parameter.name for parameter in operator._schema.arguments]
        return lambda *args, **kwargs: own(**dict(zip(names, args, strict=False)), **kwargs)
    if has_cpu_kernel and name not in _DECOMPOSED:
        return None
    from torch._decomp import decomposition_table

    decomposition: Callable[..., Any] | None = decomposition_table.get(operator)
    return decomposition


class _Attention:
    """Scaled dot-product attention over tensors of shape (batch, heads, length, features)."""

    def __init__(self, given: dict[str, Any], seed: int, *, aligns_ends: bool = False) -> None:
        self.query, key, value = given["query"], given["key"], given["value"]
        self.group = self.query.size(1) // key.size(1)
        self.key, self.value = (tensor.repeat_interleave(self.group, 1) for tensor in (key, value))
        self.scale = self.query.size(-1) ** -0.5 if given.get("scale") is None else given["scale"]
        scores = self.query @ self.key.mT * self.scale
        if given.get("attn_bias") is not None:
            scores = scores + given["attn_bias"]
        if given.get("is_causal"):
            rows, columns = scores.shape[-2:]
            is_seen = torch.ones(rows, columns, dtype=torch.bool).tril(columns - rows if aligns_ends else 0)
            scores = scores.masked_fill(~is_seen, -torch.inf)
        self.logsumexp, self.weights = scores.logsumexp(-1), aten._safe_softmax(scores, -1)
        self.kept: Any = 1.0
        if dropout := given.get("dropout_p"):
            draws = torch.rand(scores.shape, generator=torch.Generator().manual_seed(seed))
            self.kept = (draws >= dropout) / (1 - dropout)

    def output(self) -> Any:
        return self.weights * self.kept @ self.value

    def gradients(self, of_output: Any) -> tuple[Any, ...]:
        """Return those of the query, the key, the value and the scores."""
        of_weights = of_output @ self.value.mT * self.kept
        of_scores = self.weights * (of_weights - (of_weights * self.weights).sum(-1, keepdim=True))
        of_key, of_value = of_scores.mT @ self.query * self.scale, (self.weights * self.kept).mT @ of_output
        of_key, of_value = (tensor.unflatten(1, (-1, self.group)).sum(2) for tensor in (of_key, of_value))
        return of_scores @ self.key * self.scale, of_key, of_value, of_scores


def _new_seed() -> Any:
    return torch.randint(2**31, ())


def _flash_attention(**given: Any) -> tuple[Any, ...]:
    attention = _Attention(given, int(seed := _new_seed()), aligns_ends=True)
    return attention.output(), attention.logsumexp, *[None] * 4, seed.expand(2)


def _efficient_attention(**given: Any) -> tuple[Any, ...]:
    attention = _Attention(given, int(seed := _new_seed()))
    padding = -attention.logsumexp.size(-1) % 32
    return attention.output(), functional.pad(attention.logsumexp, (0, padding), value=torch.inf), seed


def _cudnn_attention(**given: Any) -> tuple[Any, ...]:
    attention = _Attention(given, int(seed := _new_seed()))
    return attention.output(), attention.logsumexp, *[None] * 4, seed


def _attention_backward(*, aligns_ends: bool = False, **given: Any) -> tuple[Any, ...]:
    seed = int(given["philox_seed"].flatten()[0]) if given["dropout_p"] else 0
    of_output = given["grad_out"] if "grad_out" in given else given["grad_out_"]
    *gradients, of_scores = _Attention(given, seed, aligns_ends=aligns_ends).gradients(of_output)
    bias = given.get("attn_bias")
    return *gradients, None if bias is None else of_scores.sum_to_size(bias.shape)


def _batch_norm(**given: Any) -> tuple[Any, ...]:
    """Outside training, CUDA saves the running statistics for the backward pass, and the CPU saves nothing."""
    operands = [given[name] for name in ("input", "weight", "bias", "running_mean", "running_var", "training")]
    momentum, eps = list(given.values())[-2:]
    output, mean, inverse_deviation = aten.native_batch_norm(*operands, momentum, eps)
    if not given["training"]:
        mean, inverse_deviation = given["running_mean"], (given["running_var"] + eps).rsqrt()
    return output, mean, inverse_deviation


def _embedding_bag(**given: Any) -> tuple[Any, ...]:
    """CUDA returns each index's bag and each bag's size, which the CPU does only where it needs them."""
    output, _, _, largest = aten._embedding_bag(**given)
    indices, offsets = given["indices"], given["offsets"]
    bags = torch.searchsorted(offsets, torch.arange(len(indices)), right=True) - 1
    sizes = torch.zeros(len(offsets), dtype=torch.int64).index_add_(
        0, bags, (indices != given.get("padding_idx", -1)).long()
    )
    return output, bags, sizes, largest


def _lstm_cell(
    input_gates: Any, hidden_gates: Any, cx: Any, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Any, ...]:
    gates = input_gates + hidden_gates + (0 if input_bias is None else input_bias + hidden_bias)
    entry, keep, cell, leave = gates.chunk(4, 1)
    entry, keep, cell, leave = entry.sigmoid(), keep.sigmoid(), cell.tanh(), leave.sigmoid()
    cy = keep * cx + entry * cell
    return leave * cy.tanh(), cy, torch.cat([entry, keep, cell, leave], 1)


def _lstm_cell_backward(grad_hy: Any, grad_cy: Any, cx: Any, cy: Any, workspace: Any, has_bias: bool) -> Any:
    entry, keep, cell, leave = workspace.chunk(4, 1)
    grad_hy, grad_cy = (torch.zeros_like(cy) if grad is None else grad for grad in (grad_hy, grad_cy))
    grad_cy = grad_cy + grad_hy * leave * (1 - cy.tanh() ** 2)
    of_gates = [
        grad_cy * cell * entry * (1 - entry),
        grad_cy * cx * keep * (1 - keep),
        grad_cy * entry * (1 - cell**2),
        grad_hy * cy.tanh() * leave * (1 - leave),
    ]
    return (joined := torch.cat(of_gates, 1)), grad_cy * keep, joined.sum(0)


def _gru_cell(input_gates: Any, hidden_gates: Any, hx: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    inputs = (input_gates if input_bias is None else input_gates + input_bias).chunk(3, 1)
    hiddens = (hidden_gates if hidden_bias is None else hidden_gates + hidden_bias).chunk(3, 1)
    reset, update = (inputs[0] + hiddens[0]).sigmoid(), (inputs[1] + hiddens[1]).sigmoid()
    new = (inputs[2] + reset * hiddens[2]).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, hx, hiddens[2]], 1)


def _gru_cell_backward(grad_hy: Any, workspace: Any, has_bias: bool) -> tuple[Any, ...]:
    reset, update, new, hx, hidden_new = workspace.chunk(5, 1)
    of_new = grad_hy * (1 - update) * (1 - new**2)
    shared = [of_new * hidden_new * reset * (1 - reset), grad_hy * (hx - new) * update * (1 - update)]
    of_input, of_hidden = torch.cat([*shared, of_new], 1), torch.cat([*shared, of_new * reset], 1)
    return of_input, of_hidden, grad_hy * update, of_input.sum(0), of_hidden.sum(0)


def _grouped_mm(self: Any, mat2: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None) -> Any:
    """Multiply group by group. `offs` has the end of each, along the axis of a matrix that holds all groups."""
    if offs is None:
        return self @ mat2
    groups = list(itertools.pairwise([0, *offs.tolist()]))
    if self.dim() == mat2.dim():
        return torch.stack([self[:, start:end] @ mat2[start:end] for start, end in groups])
    result = self.new_zeros(self.size(-2), mat2.size(-1))
    for group, (start, end) in enumerate(groups):
        if self.dim() == 2:
            result[start:end] = self[start:end] @ mat2[group]
        else:
            result[:, start:end] = self[group] @ mat2[:, start:end]
    return result


def _without_out_dtype(operator: Any) -> Callable[..., Any]:
    """The product is made in 32 bits anyway."""
    return lambda out_dtype, **given: operator(**given)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "_scaled_dot_product_flash_attention": _flash_attention,
    "_scaled_dot_product_flash_attention_backward": lambda **given: _attention_backward(aligns_ends=True, **given),
    "_scaled_dot_product_efficient_attention": _efficient_attention,
    "_scaled_dot_product_efficient_attention_backward": _attention_backward,
    "_scaled_dot_product_cudnn_attention": _cudnn_attention,
    "_scaled_dot_product_cudnn_attention_backward": _attention_backward,
    "native_batch_norm": _batch_norm,
    "_native_batch_norm_legit": _batch_norm,
    "cudnn_batch_norm": _batch_norm,
    "_embedding_bag": _embedding_bag,
    "_embedding_bag_forward_only": _embedding_bag,
    "histc": lambda self, **given: aten.histc(self if self.is_floating_point() else self.double(), **given),
    "_grouped_mm": _grouped_mm,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_cell_backward,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
}
for _name in ("mm", "bmm", "addmm", "baddbmm"):
    _STAND_INS[f"{_name}.dtype"] = _STAND_INS[f"{_name}.dtype_out"] = _without_out_dtype(getattr(aten, _name))
