"""Computes convolutions of any rank and their gradients, as one matrix product for each position of the filter.

A convolution takes a *wide* image to a *narrow* one. Its input's gradient goes the other way, and so does a transposed
convolution, so both use the same two routines with their roles swapped.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from tritonlint.core.aten.row import Arguments
from tritonlint.values.evaluate.numbers import Array

Numbers = Sequence[int]
Index = tuple[EllipsisType | int | slice, ...]


class _Geometry(NamedTuple):
    """The spatial sizes and settings of the convolution that is not transposed."""

    wide: tuple[int, ...]
    narrow: tuple[int, ...]
    filter: tuple[int, ...]
    stride: Numbers
    padding: Numbers
    dilation: Numbers
    groups: int

    def taps(self) -> Iterator[tuple[Index, Index]]:
        """Yields, for each position of the filter, its index and that of the padded image's elements which it meets."""
        for tap in np.ndindex(self.filter):
            axes = zip(tap, self.dilation, self.stride, self.narrow, strict=True)
            yield (
                (..., *tap),
                (..., *(slice(at * gap, at * gap + (n - 1) * step + 1, step) for at, gap, step, n in axes)),
            )

    def padded(self, image: Array) -> Array:
        return np.pad(image, [(0, 0), (0, 0), *((width, width) for width in self.padding)])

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
        inner: Index = (..., *(slice(width, width + n) for width, n in zip(self.padding, self.wide, strict=True)))
        return np.asarray(padded[inner])

    def filter_gradient(self, wide: Array, narrow: Array) -> Array:
        padded, gradient = self.padded(wide), np.zeros((narrow.shape[1], wide.shape[1] // self.groups, *self.filter))
        for tap, met in self.taps():
            product = self.grouped(narrow) @ self.grouped(padded[met]).swapaxes(2, 3)
            gradient[tap] = product.sum(0).reshape(gradient.shape[:2])
        return gradient


def _geometry(given: Arguments) -> _Geometry:
    """The settings that `conv1x1_via_mm` lacks have their neutral values."""
    space, kernel = given["input"].shape[2:], given["weight"].shape[2:]
    stride, dilation = (np.broadcast_to(given.get(name, 1), len(space)) for name in ("stride", "dilation"))
    padding, extra = (np.broadcast_to(given.get(name, 0), len(space)) for name in ("padding", "output_padding"))
    span = dilation * (np.array(kernel) - 1) + 1 - 2 * padding
    if given.get("transposed"):
        wide, narrow = tuple((np.array(space) - 1) * stride + span + extra), space
    else:
        wide, narrow = space, tuple((space - span) // stride + 1)
    return _Geometry(wide, narrow, kernel, list(stride), list(padding), list(dilation), given.get("groups", 1))


def forward(given: Arguments) -> list[Array]:
    geometry, image, bias = _geometry(given), given["input"], given.get("bias")
    apply = geometry.widened if given.get("transposed") else geometry.narrowed
    result = apply(image, given["weight"])
    return [result if bias is None else result + bias.reshape(-1, *[1] * (image.ndim - 2))]


def backward(given: Arguments) -> list[Array | None]:
    """Returns the gradients of the input, the weight and the bias, as far as they are asked for."""
    geometry, gradient, image = _geometry(given), given["grad_output"], given["input"]
    of_input, of_weight, of_bias = given["output_mask"]
    if given["transposed"]:
        apply, wide, narrow = geometry.narrowed, gradient, image
    else:
        apply, wide, narrow = geometry.widened, image, gradient
    return [
        apply(gradient, given["weight"]) if of_input else None,
        geometry.filter_gradient(wide, narrow) if of_weight else None,
        gradient.sum((0, *range(2, image.ndim))) if of_bias else None,
    ]
