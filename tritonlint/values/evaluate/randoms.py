"""Triton's random numbers: Philox 4x32 (Salmon and others, 2011), so that a seed gives what it gives on a GPU."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tritonlint.core.graph.dtypes import FP32, I64, U32, DType
from tritonlint.values.evaluate import layouts
from tritonlint.values.evaluate.arithmetic import as_block
from tritonlint.values.evaluate.batch import Batch
from tritonlint.values.evaluate.blocks import Block, Value
from tritonlint.values.evaluate.numbers import Array

_LOW, _HALF = np.uint64(2**32 - 1), np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
_ROUNDS = 10


def _philox(seed: Array, counters: list[Array]) -> list[Array]:
    """Four words of 32 bits, each held in 64."""
    seed = seed.astype(np.uint64)
    keys, (a, b, c, d) = [seed & _LOW, seed >> _HALF], counters
    for _ in range(_ROUNDS):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (second >> _HALF) ^ b ^ keys[0], second & _LOW, (first >> _HALF) ^ d ^ keys[1], first & _LOW
        keys = [(key + step) & _LOW for key, step in zip(keys, _KEY_STEPS, strict=True)]
    return [a, b, c, d]


def _words(seed: Array, offset: Array) -> list[Array]:
    counter = offset.astype(np.uint64)
    zero = np.zeros_like(counter)
    return _philox(seed, [counter & _LOW, counter >> _HALF if offset.itemsize == 8 else zero, zero, zero])


def _uniform(words: list[Array]) -> list[Array]:
    folded = (np.where(word >> np.uint64(31), word ^ _LOW, word) for word in words)
    return [(each.astype(np.float32) * np.float32(4.6566127342e-10)).astype(np.float64) for each in folded]


def _normal(words: list[Array]) -> list[Array]:
    draws = _uniform(words)
    radii = [np.sqrt(-2 * np.log(np.maximum(each, 1e-7))) for each in draws[::2]]
    return [r * turn(math.tau * u) for r, u in zip(radii, draws[1::2], strict=True) for turn in (np.cos, np.sin)]


KINDS: dict[str, tuple[DType, Callable[[list[Array]], list[Array]]]] = {
    "rand": (FP32, _uniform),
    "randn": (FP32, _normal),
    "randint": (U32, list),
}


def _operands(batch: Batch, *given: Value) -> tuple[tuple[int, ...], tuple[Block, ...]]:
    shape, blocks = layouts.aligned(batch, *(as_block(batch, each) for each in given))
    batch.circumstances.work.spend(100 * blocks[1].data.size)
    return shape, blocks


def four(batch: Batch, kind: str, seed: Value, offset: Value) -> tuple[Block, ...]:
    shape, (seed, offset) = _operands(batch, seed, offset)
    dtype, draw = KINDS[kind]
    return tuple(batch.computed(dtype, shape, each, seed, offset) for each in draw(_words(seed.data, offset.data)))


def one(batch: Batch, kind: str, seed: Value, offset: Value) -> Block:
    return four(batch, kind, seed, offset)[0]


def interleaved(batch: Batch, kind: str, seed: Value, offsets: Value, BLOCK: int) -> Block:
    """Inductor's `rand4x`: four neighbouring lanes share one counter, from the block's lowest offset on."""
    if BLOCK % 4 or batch.circumstances.draws_singly:
        return one(batch, kind, seed, offsets)
    shape, (seed, offsets) = _operands(batch, seed, offsets)
    first = offsets.data.astype(np.uint32).min(1, keepdims=True) // 4
    draws = KINDS[kind][1](_words(seed.data.min(1, keepdims=True), first + np.arange(BLOCK // 4, dtype=np.uint32)))
    return batch.computed(FP32, shape, np.stack(draws, -1).reshape(-1, BLOCK), seed, offsets)


def as_in_eager_mode(batch: Batch, seed: Value, offset_blocks: Value, tid: Value, VEC: int) -> Block:
    shape, blocks = _operands(batch, seed, tid, offset_blocks)
    key, thread, offset = (each.data.astype(np.uint64) for each in blocks)
    counter, sequence = offset + thread % np.uint64(VEC) // np.uint64(4), thread // np.uint64(VEC)
    words = _philox(key, [counter & _LOW, counter >> _HALF, sequence & _LOW, sequence >> _HALF])
    drawn = np.choose((thread % np.uint64(4)).astype(np.intp), words).astype(np.float32).astype(np.float64)
    return batch.computed(FP32, shape, 1 - (drawn + 0.5) * 2.0**-32, *blocks)


def between(batch: Batch, *given: Value) -> Block:
    shape, blocks = _operands(batch, *given)
    seed, offset, low, high = (each.data for each in blocks)
    words = _words(seed, offset)
    draws = (words[0] | words[1] << _HALF) % (high.astype(np.int64) - low).astype(np.uint64)
    return batch.computed(I64, shape, draws.astype(np.int64) + low, *blocks)
