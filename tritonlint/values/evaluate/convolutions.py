"""Convolutions of any rank and their gradients, as one matrix product for each position of the filter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from tritonlint.values.evaluate.numbers import Array

Numbers = Sequence[int]
Index = tuple[EllipsisType | int | slice, ...]


class _Geometry(NamedTuple):
    """Of the convolution that is not transposed: it takes an image of `wide` to one of `narrow`."""

    wide: tuple[int, ...]
    narrow: tuple[int, ...]
    filter: tuple[int, ...]
    stride: Numbers
    padding: Numbers
    dilation: Numbers
    groups: int

    def taps(self) -> Iterator[tuple[Index, Index]]:
        """For each position of the filter, its index and that of the padded image's elements which it meets."""
        for tap in np.ndindex(self.filter):
            axes = zip(tap, self.dilation, self.stride, self.narrow, strict=True)
            yield (
                (..., *tap),
                (..., *(slice(at * gap, at * gap + (n - 1) * step + 1, step) for at, gap, step, n in axes)),
            )

    def padded(self, image: Array) -> Array:
        return np.pad(image, [(0, 0), (0, 0), *((each, each) for each in self.padding)])

    def grouped(self, image: Array) -> Array:
        return image.reshape(len(image), self.groups, image.shape[1] // self.groups, -1)

    def matrices(self, weights: Array) -> Array:
        return np.ascontiguousarray(weights).reshape(self.groups, -1, weights.shape[1])

    def narrowed(self, image: Array, weight: Array) -> Array:
        padded = self.padded(image)
        total = sum(self.matrices(weight[tap]) @ self.grouped(padded[met]) for tap, met in self.taps())
        return np.asarray(total).reshape(len(image), -1, *self.narrow)

    def widened(self, image: Array, weight: Array) -> Array:
        padded = self.padded(np.zeros((len(image), weight.shape[1] * self.groups, *self.wide)))
        for tap, met in self.taps():
            padded[met] += (self.matrices(weight[tap]).swapaxes(1, 2) @ self.grouped(image)).reshape(padded[met].shape)
        inner: Index = (..., *(slice(each, each + n) for each, n in zip(self.padding, self.wide, strict=True)))
        return np.asarray(padded[inner])

    def filter_gradient(self, wide: Array, narrow: Array) -> Array:
        padded, gradient = self.padded(wide), np.zeros((narrow.shape[1], wide.shape[1] // self.groups, *self.filter))
        for tap, met in self.taps():
            product = self.grouped(narrow) @ self.grouped(padded[met]).swapaxes(2, 3)
            gradient[tap] = product.sum(0).reshape(gradient.shape[:2])
        return gradient


def _geometry(x: Array, weight: Array, settings: Sequence[Numbers], transposed: bool, groups: int) -> _Geometry:
    given = x.shape[2:]
    stride, padding, dilation, extra = (np.broadcast_to(each, len(given)) for each in settings)
    span = dilation * (np.array(weight.shape[2:]) - 1) + 1 - 2 * padding
    other = tuple((np.array(given) - 1) * stride + span + extra if transposed else (given - span) // stride + 1)
    wide, narrow = (other, given) if transposed else (given, other)
    return _Geometry(wide, narrow, weight.shape[2:], list(stride), list(padding), list(dilation), groups)


def forward(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Numbers = (1,),
    padding: Numbers = (0,),
    dilation: Numbers = (1,),
    transposed: bool = False,
    output_padding: Numbers = (0,),
    groups: int = 1,
) -> Array:
    geometry = _geometry(x, weight, (stride, padding, dilation, output_padding), transposed, groups)
    result = geometry.widened(x, weight) if transposed else geometry.narrowed(x, weight)
    return result if bias is None else result + bias.reshape(-1, *[1] * (x.ndim - 2))


def backward(
    gradient: Array,
    x: Array,
    weight: Array,
    bias_sizes: object,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    transposed: bool,
    output_padding: Numbers,
    groups: int,
    wanted: Sequence[bool],
    /,
) -> tuple[Array | None, ...]:
    geometry = _geometry(x, weight, (stride, padding, dilation, output_padding), transposed, groups)
    return (
        (geometry.narrowed if transposed else geometry.widened)(gradient, weight) if wanted[0] else None,
        geometry.filter_gradient(*((gradient, x) if transposed else (x, gradient))) if wanted[1] else None,
        gradient.sum((0, *range(2, x.ndim))) if wanted[2] else None,
    )
