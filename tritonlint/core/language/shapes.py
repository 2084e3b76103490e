"""Which shapes a block may have, and how blocks are broadcast and reshaped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from tritonlint.core.language.context import Context
from tritonlint.core.language.refusals import Refused
from tritonlint.core.language.tuning import Setting, blocks_in
from tritonlint.core.language.values import Block, Pointer, Shape, SomeTensor, Tensor, Unsupported, Value, like
from tritonlint.core.prove import build
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Expr, Term, Var, interval

_LEAST_LIMIT = 131072  # of any release, on a block's elements
_MOST_AXES = 16


def refuse_shapes(context: Context, template: str, shapes: Sequence[Shape], setting: Setting | None) -> NoReturn:
    """Refuses with a message in which each `{}` is one of the shapes."""
    context.refuse(template.format(*(spelled(shape, setting or {}) for shape in shapes)), Refused.SHAPE, setting)


def spelled(shape: Shape, setting: Setting) -> str:
    """Writes a block size by its name, and an extent that is computed from some by its value."""
    value = Evaluator({var: var.choices[0] for var in blocks_in(shape)} | setting)
    return f"[{', '.join(str(extent if isinstance(extent, Var) else value(extent)) for extent in shape)}]"


def shape_of(value: Value) -> Shape:
    if not isinstance(value, (Block, Pointer)) or value.shape is None:
        raise Unsupported
    return value.shape


def count_of(shape: Shape) -> Expr:
    return build.fold(build.mul, shape, 1)


def unpacked(items: Value) -> tuple[Value, ...]:
    """Returns a list of arguments as one tuple. Triton takes `f(x, 2, 4)` and `f(x, (2, 4))` alike."""
    given = items if isinstance(items, tuple) else (items,)
    return given[0] if len(given) == 1 and isinstance(given[0], tuple) else given


def axis_of(axis: Value, rank: int) -> int:
    """Returns an axis argument counted from the front."""
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise Unsupported
    return axis % rank


def as_shape(context: Context, extents: Value) -> Shape:
    """Returns a shape argument, and refuses it if Triton cannot make such a block."""
    given = unpacked(extents)
    shape = tuple([extent for extent in given if type(extent) is int or isinstance(extent, Term)])
    if len(shape) < len(given) or len(shape) > _MOST_AXES:
        if any(isinstance(extent, Block) for extent in given):
            context.refuse("a block's extents must be constexprs, and one is a value at run time", Refused.SHAPE)
        raise Unsupported
    for extent in shape:
        if isinstance(extent, Var) or (isinstance(extent, int) and _is_power_of_two(extent)):
            continue
        setting = context.setting_where(lambda size: not _is_power_of_two(size), extent)
        if setting is not None:
            refuse_shapes(context, "the block shape {} has an extent that is no power of two", [shape], setting)
    _check_size(context, shape)
    return shape


def _is_power_of_two(size: int) -> bool:
    return size > 0 and not size & (size - 1)


def _check_size(context: Context, shape: Shape) -> None:
    """Refuses a block that is too large. Heuristics keep tuned blocks small, so only their smallest choice counts."""
    elements, largest = 1, context.dialect.largest_block
    for extent in shape:
        elements *= interval(extent)[0]
    if elements > _LEAST_LIMIT and context.all_refuse(lambda release: elements > (release.largest_block or elements)):
        complaint = f"a block of shape {{}} has {elements} elements, past Triton's limit of {largest}"
        refuse_shapes(context, complaint, [shape], {var: min(var.choices) for var in blocks_in(shape)})


def differing_setting(context: Context, a: Shape, b: Shape) -> Setting | None:
    """Returns a setting at which two shapes differ, or None if there is none."""
    if a == b:
        return None
    if len(a) != len(b):
        return {}
    for x, y in zip(a, b, strict=True):
        if (setting := context.setting_where(lambda m, n: m != n, x, y)) is not None:
            return setting
    return None


def broadcast(context: Context, *tensors: SomeTensor) -> Sequence[SomeTensor]:
    """Returns the tensors in the shape that they broadcast to."""
    shape = common_shape(context, *tensors)
    return [tensor if tensor.shape == shape else expanded(context, tensor, shape) for tensor in tensors]


def expanded(context: Context, tensor: SomeTensor, shape: Shape) -> SomeTensor:
    """Broadcasts a tensor to a shape that it is known to fit."""
    if context.appends_axes:
        tensor = _with_axes_appended(context, tensor, len(shape))
    return like(tensor, shape, context.layout.broadcast(tensor, shape))


def _with_axes_appended(context: Context, tensor: SomeTensor, rank: int) -> SomeTensor:
    """Triton 2.0 adds a block's missing axes at the end, where later releases add them in front."""
    own = shape_of(tensor)
    return reshape(context, tensor, own + (1,) * (rank - len(own))) if 0 < len(own) < rank else tensor


def common_shape(context: Context, *tensors: Tensor) -> Shape:
    """Returns the shape that some tensors broadcast to, and refuses them if there is none."""
    common: Shape = ()
    for tensor in tensors:
        if tensor.shape is None:
            raise Unsupported
        if not common:
            common = tensor.shape
        elif tensor.shape and tensor.shape != common:
            common = context.common_shapes.get((common, tensor.shape)) or _joined(context, common, tensor.shape)
    return common


def _joined(context: Context, a: Shape, b: Shape) -> Shape:
    rank, key, joined, holds_everywhere = max(len(a), len(b)), (a, b), [], True
    if context.appends_axes:
        a, b = a + (1,) * (rank - len(a)), b + (1,) * (rank - len(b))
    for x, y in zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b, strict=True):
        if x == 1 or y == 1 or x == y or context.tuning.extent_key(x) == context.tuning.extent_key(y):
            joined.append(y if x == 1 else x)
            continue
        setting = context.setting_where(lambda m, n: m != n and 1 not in (m, n), x, y)
        if setting is not None:
            refuse_shapes(context, "blocks of shape {} and {} do not broadcast", [a, b], setting)
        context.tuning.is_exact = holds_everywhere = False
        joined.append(build.maximum(x, y))
    shape = tuple(joined)
    _check_size(context, shape)
    if holds_everywhere:  # another branch may be compiled at other settings
        context.common_shapes[key] = shape
    return shape


def broadcast_to(context: Context, tensor: SomeTensor, shape: Shape, complaint: str, equal_ranks: bool) -> SomeTensor:
    """Broadcasts one way only. `complaint` has a `{}` for the tensor's shape and one for the other."""
    own = shape_of(tensor)
    if own == shape:
        return tensor
    if len(own) > len(shape) or (equal_ranks and 0 < len(own) < len(shape)):
        refuse_shapes(context, complaint, [own, shape], None)
    for have, want in zip(own[::-1], shape[::-1], strict=False):
        if have != 1 and have != want and context.tuning.extent_key(have) != context.tuning.extent_key(want):
            setting = context.setting_where(lambda m, n: m not in (1, n), have, want)
            if setting is not None:
                refuse_shapes(context, complaint, [own, shape], setting)
            context.tuning.is_exact = False
    return like(tensor, shape, context.layout.broadcast(tensor, shape))


def reshape(context: Context, tensor: SomeTensor, shape: Shape) -> SomeTensor:
    own = shape_of(tensor)
    if [extent for extent in own if extent != 1] != [extent for extent in shape if extent != 1]:
        setting = differing_setting(context, (count_of(own),), (count_of(shape),))
        if setting is not None:
            refuse_shapes(context, "a block of shape {} cannot be reshaped to {}", [own, shape], setting)
    return like(tensor, shape, context.layout.reshape(tensor, shape))


def expand_dims(context: Context, tensor: SomeTensor, *axes: Value) -> SomeTensor:
    """Inserts axes of length 1, at the given places in the result."""
    shape = list(shape_of(tensor))
    for at in sorted([axis_of(axis, len(shape) + len(axes)) for axis in axes]):
        shape.insert(at, 1)
    return like(tensor, tuple(shape), context.layout.reshape(tensor, tuple(shape)))


def permute(context: Context, tensor: SomeTensor, order: Sequence[int] = ()) -> SomeTensor:
    """Without an order, this swaps the last two axes."""
    own: Shape = shape_of(tensor)
    order = order or (*range(len(own) - 2), len(own) - 1, len(own) - 2)
    if sorted(order) != list(range(len(own))):
        raise Unsupported
    return like(tensor, tuple(own[axis] for axis in order), context.layout.permute(tensor, order))
