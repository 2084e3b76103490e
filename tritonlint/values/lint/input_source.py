"""Writes each input of a reproducer: with the witness's own values if they are few, and else with others like them."""

from __future__ import annotations

import base64
import math
import textwrap

import numpy as np

from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.strided import row_major
from tritonlint.values.lint.staging import Described

_MOST_LITERALS = {"f": 64, "b": 128, "i": 512, "u": 512}  # by numpy's kind; random integers may be no valid indices
_MOST_CHOICES = 24
_WIDEST_LITERAL, _WIDTH = 50, 108
_ORDINARY = 1e4  # a larger value was put in on purpose


def input_text(given: Described) -> str:
    if "value" in given:
        return repr(given["value"])
    shape, strides, dtype = given["shape"], given["strides"], given["dtype"]
    is_dense = not all(shape) or tuple(strides) == row_major(tuple(shape))
    count = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) if all(shape) else 0
    drawn = _drawn(_values_of(given, count), shape if is_dense else [count], dtype)
    text = f"{drawn}.to(torch.{dtype})" if given["on_host"] else f'{drawn}.to("cuda", torch.{dtype})'
    return text if is_dense else f"{text}.as_strided({shape}, {strides})"


def _values_of(given: Described, count: int) -> Array | None:
    """Decode the witness's values, if they were kept and numpy has their type."""
    data, dtype = base64.b64decode(given.get("data", "")), given["dtype"]
    if not data or dtype.startswith(("float8", "complex")):
        return None
    stored = np.dtype(np.uint16 if dtype == "bfloat16" else dtype)
    if len(data) < count * stored.itemsize:
        return None
    values = np.frombuffer(data, stored, count)
    return (values.astype(np.uint32) << 16).view(np.float32) if dtype == "bfloat16" else values


def _drawn(values: Array | None, shape: list[int], dtype: str) -> str:
    if values is None or not values.size:
        if dtype.startswith("complex"):
            return f"torch.randn({shape}, dtype=torch.{dtype})"
        return f"torch.randn({shape})" if "float" in dtype else f"torch.randint(2, {shape})"
    if values.size <= _MOST_LITERALS[values.dtype.kind]:
        return _literal(values) + ("" if len(shape) == 1 else f".view({shape})")
    distinct = np.unique(values)
    is_special = ~(np.abs(distinct.astype(np.float64)) < _ORDINARY)
    if distinct.size <= _MOST_CHOICES or (is_special.any() and (values.dtype.kind == "f" or distinct[0] < 0)):
        halves = (distinct[is_special], distinct[~is_special]) if distinct.size > _MOST_CHOICES else (distinct,)
        choices = np.concatenate([half[:: math.ceil(half.size * len(halves) / _MOST_CHOICES) or 1] for half in halves])
        return f"{_literal(choices)}[torch.randint({choices.size}, {shape})]"
    low, high = distinct[0].item(), distinct[-1].item()
    if values.dtype.kind == "f":
        if low >= 0:
            return f"(torch.rand({shape}) * {high - low:.2g} + {low:.2g})"
        return f"(torch.randn({shape}) * {values.astype(np.float64).std():.2g})"
    if distinct.size == values.size and 0 <= low <= high < _ORDINARY:
        return f"torch.randperm({high + 1})[:{values.size}].view({shape})"
    return f"torch.randint({low}, {min(high + 1, 2**63 - 1)}, {shape})"


def _literal(values: Array) -> str:
    # numpy prints the fewest digits that give the same value again.
    wide = ", dtype=torch.float64" if values.dtype == np.float64 else ""
    listed = ", ".join(map(str, values))
    if len(listed) > _WIDEST_LITERAL:
        lines = textwrap.wrap(listed, _WIDTH, break_on_hyphens=False)
        listed = "".join(f"\n    {line}" for line in lines) + "\n"
    return f"torch.tensor([{listed}]{wide})"
