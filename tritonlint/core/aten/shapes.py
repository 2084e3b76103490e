"""The shapes and types of operators' results, for wrappers that do not assert them.

Each function takes the bound arguments and returns the results in order. It may stop before the last one, and it
raises where an operand's shape is not known. A size that only the data decides is None.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from tritonlint.core.aten.row import Arguments, Result, Shapes
from tritonlint.core.graph.dtypes import BOOL, I32, I64, DType
from tritonlint.core.graph.memory import Tensor, tensors_in
from tritonlint.core.graph.sizes import Size, compute, is_symbolic, product


def like(*parameters: str) -> Shapes:
    """Each result has the shape and the type of one operand."""
    return lambda given: [Result(given[name].shape, given[name].dtype) for name in parameters]


def like_self(given: Arguments) -> list[Result]:
    """The result has the shape of `self`, and its type unless `dtype=` names another."""
    return [Result(given["self"].shape, given.get("dtype") or given["self"].dtype)]


def sized(parameter: str, typed_like: str = "") -> Shapes:
    """An argument lists the result's sizes. Its type is `dtype=`, or else that of the operand `typed_like`."""

    def shapes(given: Arguments) -> list[Result]:
        sizes = given[parameter] if isinstance(given[parameter], list) else [given[parameter]]
        return [Result(sizes, given.get("dtype") or (given[typed_like].dtype if typed_like else None))]

    return shapes


def _broadcast(tensors: Sequence[Tensor]) -> list[Size]:
    shape: list[Size] = []
    for sizes in zip_longest(*(_shape(tensor)[::-1] for tensor in tensors), fillvalue=1):
        larger = {size for size in sizes if size != 1}
        fixed = {size for size in larger if size is not None and not is_symbolic(size)}
        # A dynamic size may turn out to be 1, so two different ones do not tell the result's.
        choices = fixed or larger or {1}
        shape.append(choices.pop() if len(choices) == 1 else None)
    return shape[::-1]


def _shape(tensor: Tensor) -> list[Size]:
    if tensor.shape is None:
        raise ValueError("the shape is not known")
    return list(tensor.shape)


def _operands(given: Arguments) -> list[Tensor]:
    return list(tensors_in([value for name, value in given.items() if name != "out"]))


def _shared_float_type(tensors: Sequence[Tensor]) -> DType | None:
    """Type promotion is modelled only where there is nothing to promote."""
    dtype = tensors[0].dtype
    return dtype if dtype and dtype.kind == "float" and all(tensor.dtype is dtype for tensor in tensors) else None


def elementwise(given: Arguments) -> list[Result]:
    return [Result(_broadcast(_operands(given)), _shared_float_type(_operands(given)))]


def predicate(given: Arguments) -> list[Result]:
    return [Result(_broadcast(_operands(given)), BOOL)]


def masked(given: Arguments) -> list[Result]:
    return [Result(_broadcast([given["self"], given["mask"]]), given["self"].dtype)]


def _with_size(shape: Sequence[Size], dim: int, size: Size) -> list[Size]:
    resized = list(shape)
    resized[dim] = size
    return resized


def _with_indices(given: Arguments, shape: Sequence[Size]) -> list[Result]:
    return [Result(shape, given["self"].dtype), Result(shape, I64)]


def _reduced_shape(given: Arguments) -> list[Size]:
    shape, dim, keepdim = _shape(given["self"]), given.get("dim"), given.get("keepdim", False)
    if not isinstance(keepdim, bool):
        raise TypeError("`keepdim` is not known")
    listed = [] if dim is None else dim if isinstance(dim, list) else [dim]
    dims = range(len(shape))
    gone = {dims[axis] for axis in listed} or set(dims)
    return [1 if axis in gone else shape[axis] for axis in dims if keepdim or axis not in gone]


def _total_type(given: Arguments) -> DType | None:
    """Integers are summed and multiplied in 64 bits."""
    dtype: DType | None = given["self"].dtype
    asked: DType | None = given.get("dtype")
    return asked or (I64 if dtype and dtype.is_integer else dtype)


def total(given: Arguments) -> list[Result]:
    return [Result(_reduced_shape(given), _total_type(given))]


def running_total(given: Arguments) -> list[Result]:
    return [Result(given["self"].shape, _total_type(given))]


def extreme(given: Arguments) -> list[Result]:
    return [Result(_reduced_shape(given), given["self"].dtype)]


def statistic(given: Arguments) -> list[Result]:
    """Such as a mean or a norm, whose type is that of a float operand."""
    return [Result(_reduced_shape(given), given.get("dtype") or _shared_float_type([given["self"]]))]


def position(given: Arguments) -> list[Result]:
    return [Result(_reduced_shape(given), I64)]


def extreme_with_indices(given: Arguments) -> list[Result]:
    return _with_indices(given, _reduced_shape(given))


def ordered(given: Arguments) -> list[Result]:
    """Values and their indices, as `sort` gives them; `topk` keeps `k` of them."""
    shape = given["self"].shape
    return _with_indices(given, _with_size(shape, given["dim"], given["k"]) if "k" in given else shape)


def insertion_points(given: Arguments) -> list[Result]:
    return [Result(given["self"].shape, {True: I32, False: I64}[given["out_int32"]])]


def counted(parameter: str, typed_like: str = "self") -> Shapes:
    """A vector whose length is an argument. Where that is not given, the data decides it."""
    return lambda given: [Result([given.get(parameter)], given[typed_like].dtype)]


def coordinates(given: Arguments) -> list[Result]:
    return [Result([given.get("size"), len(given["self"].shape)], I64)]


def indexed(given: Arguments) -> list[Result]:
    """Models indexing by one tensor. How many elements a mask selects is up to the data."""
    shape = given["self"].shape
    ((dim, index),) = [(dim, index) for dim, index in enumerate(given["indices"]) if index is not None]
    is_mask = index.dtype.bits <= 8
    after = shape[dim + (len(index.shape) if is_mask else 1) :]
    return [Result([*shape[:dim], *([None] if is_mask else index.shape), *after], given["self"].dtype)]


def gathered(given: Arguments) -> list[Result]:
    return [Result(given["index"].shape, given["self"].dtype)]


def index_selected(given: Arguments) -> list[Result]:
    return [Result(_with_size(given["self"].shape, given["dim"], product(given["index"].shape)), given["self"].dtype)]


def embedded(given: Arguments) -> list[Result]:
    return [Result([*given["indices"].shape, *given["weight"].shape[1:]], given["weight"].dtype)]


def bags(given: Arguments) -> list[Result]:
    count = compute("sub", given["offsets"].shape[0], given["include_last_offset"])
    return [Result([count, given["weight"].shape[1]], given["weight"].dtype)]


def concatenated(given: Arguments) -> list[Result]:
    tensors, dim = given["tensors"], given["dim"]
    if len({len(tensor.shape) for tensor in tensors}) > 1:
        return []  # an empty vector may be joined to anything
    length: Size = 0
    for tensor in tensors:
        length = compute("add", length, tensor.shape[dim])
    return [Result(_with_size(tensors[0].shape, dim, length), _shared_float_type(tensors))]


def padded(given: Arguments) -> list[Result]:
    """The widths come in pairs, from the last dimension backwards."""
    shape, widths = _shape(given["self"]), given.get("padding", given.get("pad"))
    for pair, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        shape[-1 - pair] = compute("add", shape[-1 - pair], compute("add", before, after))
    return [Result(shape, given["self"].dtype)]


def resampled(given: Arguments) -> list[Result]:
    """The last dimensions get `output_size`. An adaptive max pool returns indices too."""
    size = given["output_size"]
    return _with_indices(given, [*given["self"].shape[: -len(size)], *size])


def product_of(left: str, right: str, dtype: DType | None = None) -> Shapes:
    """A matrix or a batch of them, times the same or a vector."""

    def shapes(given: Arguments) -> list[Result]:
        columns = given[right].shape[1:][-1:]
        return [Result([*given[left].shape[:-1], *columns], dtype or given.get("out_dtype") or given[left].dtype)]

    return shapes


def summed_products(given: Arguments) -> list[Result]:
    return [Result([given["batch1"].shape[1], given["batch2"].shape[2]], given["batch1"].dtype)]


def distances(given: Arguments) -> list[Result]:
    a, b = given["x1"].shape, given["x2"].shape
    return [Result([*a[:-1], b[-2]], given["x1"].dtype)] if a[:-2] == b[:-2] else []


def attention(given: Arguments) -> list[Result]:
    """The second result, the logarithm of each row's sum, has its rows rounded up by some back ends."""
    query = given["query"]
    rows = query.shape[:-1]
    return [Result([*rows, given["value"].shape[-1]], query.dtype), Result(rows, None, may_be_padded=True)]


def attention_gradients(given: Arguments) -> list[Result]:
    """Some releases carve all three out of one storage."""
    return [Result(given[name].shape, given[name].dtype, may_be_padded=True) for name in ("query", "key", "value")]


def rows_by_group(operation: str) -> Shapes:
    """A collective multiplies ("mul") or divides ("floordiv") the first size by the number of ranks."""

    def shapes(given: Arguments) -> list[Result]:
        rows, *rest = given["input"].shape
        return [Result([compute(operation, rows, given["group_size"]), *rest], given["input"].dtype)]

    return shapes
