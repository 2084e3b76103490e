"""Inductor's own random numbers. A kernel makes each of a seed and its position, with Philox, and so does this.

The graph and the wrapper are given the same seeds, so a dropout drops the same elements on both sides.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.reference.operators.tensors import TorchTensor, as_tensor

_LOW_HALF, _HALF = np.uint64(2**32 - 1), np.uint64(32)
_ROUNDS = 10


def seeds(count: int, device: Any = None) -> TorchTensor:
    return as_tensor((numbers.scrambled(np.arange(count), 1) >> np.uint64(2)).astype(np.int64))


def _seed(device: Any) -> TorchTensor:
    return seeds(1)[0]


def _lookup_seed(seeds: TorchTensor, index: int) -> TorchTensor:
    return seeds[index].clone()


def _philox(seed: TorchTensor, size: Sequence[int]) -> tuple[Array, Array]:
    """Returns the first two of the four 32-bit words that `tl.randint4x` gives for each position."""
    if seed.numel() != 1:
        raise NotImplementedError("random numbers that are aligned with eager mode are not evaluated")
    key = int(seed) % 2**64
    low_key, high_key = key % 2**32, key >> 32
    a = np.arange(math.prod(size), dtype=np.uint64)
    b = c = d = np.zeros_like(a)
    for _ in range(_ROUNDS):
        of_a, of_c = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, c = of_c >> _HALF ^ b ^ np.uint64(low_key), of_a >> _HALF ^ d ^ np.uint64(high_key)
        b, d = of_c & _LOW_HALF, of_a & _LOW_HALF
        low_key, high_key = (low_key + 0x9E3779B9) % 2**32, (high_key + 0xBB67AE85) % 2**32
    return a, b


def _uniform(words: Array) -> Array:
    signed = words.astype(np.uint32).view(np.int32)
    magnitude = np.where(signed < 0, ~signed, signed).astype(np.float32)
    return np.asarray(magnitude.astype(np.float64) * float(np.float32(4.6566127342e-10)))


def _random(size: Sequence[int], seed: TorchTensor, mode: str, align_dtype: Any = None) -> TorchTensor:
    drawn, angle = map(_uniform, _philox(seed, size))
    if mode == "randn":
        radius = np.sqrt(-2 * np.log(np.maximum(drawn, float(np.float32(1e-7)))))
        drawn = radius * np.cos(float(np.float32(math.tau)) * angle)
    return as_tensor(drawn.reshape(size))


def _randint(low: int, high: int, size: Sequence[int], seed: TorchTensor) -> TorchTensor:
    first, second = _philox(seed, size)
    drawn = ((first | second << _HALF) % np.uint64(high - low)).astype(np.int64) + low
    return as_tensor(drawn.reshape(size))


STAND_INS: dict[str, Callable[..., Any]] = {
    "prims.inductor_seed": _seed,
    "prims.inductor_seeds": seeds,
    "prims.inductor_lookup_seed": _lookup_seed,
    "prims.inductor_random": _random,
    "prims.inductor_randint": _randint,
}
