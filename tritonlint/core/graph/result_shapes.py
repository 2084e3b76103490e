"""The results of library operators, for wrappers that neither assert nor state their sizes.

Each result is dense, so its shape gives its extent. One that a library may pad has no entry.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tritonlint.core.graph.dtypes import I32, I64, DType
from tritonlint.core.graph.sizes import Size, ceildiv, compute

# By the parameter's name. Whatever is not of the type that the operator takes raises one of `MISFITS`.
Operands = Mapping[str, Any]
MISFITS = (AttributeError, IndexError, KeyError, TypeError, ValueError)


class ResultShape(NamedTuple):
    shape: Sequence[Size]
    dtype: DType | None


Shapes = Callable[[Operands], Sequence[ResultShape | None]]


def like(*names: str) -> Shapes:
    return lambda given: [ResultShape(given[name].shape, given[name].dtype) for name in names]


def _with_places(given: Operands, shape: Sequence[Size]) -> list[ResultShape]:
    return [ResultShape(shape, given["self"].dtype), ResultShape(shape, I64)]


def _resized(shape: Sequence[Size], axis: int, *size: Size) -> list[Size]:
    axis = range(len(shape))[axis]
    return [*shape[:axis], *size, *shape[axis + 1 :]]


def _each_axis(given: Operands, name: str, count: int) -> list[Size]:
    listed: list[Size] = given[name]
    return listed * count if len(listed) == 1 else listed


def _span(kernel: Size, dilation: Size, padding: Size) -> Size:
    """How far a window reaches past its first element, less the padding."""
    return compute("sub", compute("mul", dilation, compute("sub", kernel, 1)), compute("mul", 2, padding))


def _windows(size: Size, span: Size, stride: Size) -> Size:
    room = compute("sub", compute("sub", size, span), 1)
    return compute("add", room if stride == 1 else compute("floordiv", room, stride), 1)


def _windows_rounded_up(size: Size, span: Size, stride: Size, padding: Size) -> Size:
    """The last may reach past the end, but must start before the padding there."""
    count = _windows(compute("add", size, compute("sub", stride, 1)), span, stride)
    return compute("min", count, ceildiv(compute("add", size, padding), stride))


def convolution(given: Operands) -> list[ResultShape]:
    (batch, _, *space), (filters, grouped, *kernel) = given["input"].shape, given["weight"].shape
    stride, padding, dilation = (_each_axis(given, name, len(space)) for name in ("stride", "padding", "dilation"))
    spans = [_span(*each) for each in zip(kernel, dilation, padding, strict=True)]
    if given["transposed"] == 0:
        shape = [batch, filters, *(_windows(*each) for each in zip(space, spans, stride, strict=True))]
    else:
        shape = [batch, compute("mul", grouped, given["groups"])]
        for size, span, step, extra in zip(
            space, spans, stride, _each_axis(given, "output_padding", len(space)), strict=True
        ):
            last = compute("add", compute("mul", compute("sub", size, 1), step), span)
            shape.append(compute("add", last, compute("add", extra, 1)))
    return [ResultShape(shape, given["input"].dtype)]


def pooling(axes: int) -> Shapes:
    def shapes(given: Operands) -> list[ResultShape]:
        shape, kernel = given["self"].shape, _each_axis(given, "kernel_size", axes)
        dilation = _each_axis(given, "dilation", axes) if "dilation" in given else [1] * axes
        spans = [_span(*each) for each in zip(kernel, dilation, _each_axis(given, "padding", axes), strict=True)]
        stride = _each_axis(given, "stride", axes) if given["stride"] else kernel
        sides = list(zip(shape[-axes:], spans, stride, _each_axis(given, "padding", axes), strict=True))
        space = {False: [_windows(*each[:3]) for each in sides], True: [_windows_rounded_up(*each) for each in sides]}
        return _with_places(given, [*shape[:-axes], *space[given["ceil_mode"]]])

    return shapes


def adaptive_pooling(given: Operands) -> list[ResultShape]:
    return _with_places(given, [*given["self"].shape[: -len(given["output_size"])], *given["output_size"]])


def attention(given: Operands) -> list[ResultShape]:
    return [ResultShape([*given["query"].shape[:-1], given["value"].shape[-1]], given["query"].dtype)]


def ordered(given: Operands) -> list[ResultShape]:
    shape = given["self"].shape
    return _with_places(given, _resized(shape, given["dim"], given["k"]) if "k" in given else shape)


def selected(given: Operands) -> list[ResultShape]:
    return _with_places(given, _resized(given["self"].shape, given["dim"], *[1] * given["keepdim"]))


def accumulated(given: Operands) -> list[ResultShape]:
    dtype = given["self"].dtype
    return [ResultShape(given["self"].shape, given["dtype"] or (I64 if dtype.is_integer else dtype))]


def searched(given: Operands) -> list[ResultShape]:
    return [ResultShape(given["self"].shape, I32 if given["out_int32"] else I64)]


def bags(given: Operands) -> list[ResultShape]:
    count = compute("sub", given["offsets"].shape[0], given["include_last_offset"])
    return [ResultShape([count, given["weight"].shape[1]], given["weight"].dtype)]


def drawn(given: Operands) -> list[ResultShape]:
    return [ResultShape(given["size"] if "size" in given else [given["n"]], given["dtype"])]


def counted(name: str) -> Shapes:
    return lambda given: [ResultShape([given.get(name)], given["self"].dtype)]


def places(given: Operands) -> list[ResultShape]:
    return [ResultShape([given.get("size"), len(given["self"].shape)], I64)]


def indexed(given: Operands) -> list[ResultShape]:
    """By one tensor. How many elements a mask selects is known only once the wrapper asks."""
    shape, ((axis, index),) = given["self"].shape, [each for each in enumerate(given["indices"]) if each[1] is not None]
    taken, made = (len(index.shape), [None]) if index.dtype.bits <= 8 else (1, index.shape)
    return [ResultShape([*shape[:axis], *made, *shape[axis + taken :]], given["self"].dtype)]


def distances(given: Operands) -> list[ResultShape]:
    a, b = given["x1"].shape, given["x2"].shape
    return [ResultShape([*a[:-1], b[-2]], given["x1"].dtype)] if a[:-2] == b[:-2] else []


def product_of(left: str, right: str) -> Shapes:
    """Of a batch of matrices that is summed, or of one matrix, with a matrix or a vector."""
    return lambda given: [ResultShape([given[left].shape[-2], *given[right].shape[1:][-1:]], given[left].dtype)]
