"""The shapes of convolutions and poolings, which slide a window over each spatial dimension.

A window of 3 with dilation 2 reaches 4 elements past its first. With a padding of 1 on each side of 10 elements, it
can start at 10 + 2 - 4 = 8 places, and with a stride of 3 it takes 3 of them.
"""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.core.aten.row import Arguments, Result, Shapes
from tritonlint.core.graph.dtypes import I64
from tritonlint.core.graph.sizes import Size, ceildiv, compute


class _Window(NamedTuple):
    """The window along one dimension."""

    kernel: Size
    stride: Size
    padding: Size
    dilation: Size

    @property
    def overhang(self) -> Size:
        """How far it reaches past its first element, less the padding on both sides."""
        reach = compute("mul", self.dilation, compute("sub", self.kernel, 1))
        return compute("sub", reach, compute("mul", 2, self.padding))

    def steps_over(self, size: Size) -> Size:
        room = compute("sub", compute("sub", size, self.overhang), 1)
        return compute("add", room if self.stride == 1 else compute("floordiv", room, self.stride), 1)

    def steps_rounded_up(self, size: Size) -> Size:
        """With `ceil_mode` the last window may reach past the end, but must start before the padding there."""
        count = self.steps_over(compute("add", size, compute("sub", self.stride, 1)))
        return compute("min", count, ceildiv(compute("add", size, self.padding), self.stride))

    def spread(self, size: Size, output_padding: Size) -> Size:
        """The size that a transposed convolution makes."""
        last = compute("add", compute("mul", compute("sub", size, 1), self.stride), self.overhang)
        return compute("add", last, compute("add", output_padding, 1))


def _per_dimension(listed: list[Size], count: int) -> list[Size]:
    return listed * count if len(listed) == 1 else listed


def _windows(count: int, *settings: list[Size]) -> list[_Window]:
    return [_Window(*setting) for setting in zip(*(_per_dimension(listed, count) for listed in settings), strict=True)]


def convolution(given: Arguments) -> list[Result]:
    batch, _, *space = given["input"].shape
    filters, channels_per_group, *kernel = given["weight"].shape
    windows = _windows(len(space), kernel, given["stride"], given["padding"], given["dilation"])
    if given["transposed"] is False:
        shape = [batch, filters, *(window.steps_over(size) for window, size in zip(windows, space, strict=True))]
    elif given["transposed"] is True:
        sides = zip(windows, space, _per_dimension(given["output_padding"], len(space)), strict=True)
        shape = [batch, compute("mul", channels_per_group, given["groups"])]
        shape += [window.spread(size, extra) for window, size, extra in sides]
    else:
        return []
    return [Result(shape, given["input"].dtype)]


def convolution_gradients(given: Arguments) -> list[Result]:
    """Those of the input, the weight and the bias."""
    weight, dtype = given["weight"].shape, given["grad_output"].dtype
    channels = {False: weight[0], True: compute("mul", weight[1], given["groups"])}[given["transposed"]]
    return [Result(given["input"].shape, dtype), Result(weight, dtype), Result([channels], dtype)]


def pooling(dimensions: int) -> Shapes:
    """A max pool returns indices too."""

    def shapes(given: Arguments) -> list[Result]:
        shape, kernel = given["self"].shape, given["kernel_size"]
        windows = _windows(dimensions, kernel, given["stride"] or kernel, given["padding"], given.get("dilation", [1]))
        steps = {False: _Window.steps_over, True: _Window.steps_rounded_up}[given["ceil_mode"]]
        space = [steps(window, size) for window, size in zip(windows, shape[-dimensions:], strict=True)]
        pooled = [*shape[:-dimensions], *space]
        return [Result(pooled, given["self"].dtype), Result(pooled, I64)]

    return shapes
