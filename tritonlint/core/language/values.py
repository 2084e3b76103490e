"""The values that a kernel's expressions have.

A constexpr is a plain Python value, or a Term if it depends on a tuned block size. No value is ever changed, but the
frequent ones are not frozen, which would triple the cost of making one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, TypeAlias, TypeGuard, TypeVar

from tritonlint.core.graph.dtypes import ANY, I64, DType
from tritonlint.core.prove.terms import Expr, Term
from tritonlint.core.syntax.outline import Statement

Shape = tuple[Expr, ...]
Handle: TypeAlias = Any  # each builder has a type of its own for these

# The type in which block pointers and descriptors compute. It has 64 bits, and only a constant is taken to wrap.
INDEX = replace(I64, name="index")


class Unknown:
    """The result of anything that is not modelled."""


UNKNOWN = Unknown()


class Unsupported(Exception):
    """An operation is not modelled for these operands, so its result is unknown."""


@dataclass(slots=True)
class Block:
    """A scalar or a block of numbers. Its type is ANY where the input or the dialect leaves that open."""

    dtype: DType
    shape: Shape
    handle: Handle


@dataclass(slots=True)
class Pointer:
    """A pointer, or a block of them."""

    dtype: DType  # of what it points to
    shape: Shape | None  # None once an offset of unknown shape has been added
    handle: Handle


@dataclass(frozen=True, slots=True)
class TensorDescriptor:
    """A strided tensor that is accessed one block at a time. Its sizes and strides are scalars of type INDEX."""

    base: Pointer
    sizes: tuple[Block, ...]
    strides: tuple[Block, ...]
    block_shape: Shape
    padding: float = 0  # what a load gives outside the tensor


@dataclass(frozen=True, slots=True)
class BlockPointer:
    """One block of a strided tensor. Unlike a descriptor, it checks only the boundaries that an access names."""

    tensor: TensorDescriptor
    offsets: tuple[Block, ...]


@dataclass(frozen=True)
class PointerType:
    element: DType


@dataclass(frozen=True)
class BlockType:
    """What `x.type` gives for a block."""

    element: DType | PointerType
    shape: Shape


@dataclass(slots=True)
class Named:
    """A module, or a function or constant of one, under the dotted name that `names.canonical` gives it."""

    path: str


@dataclass(frozen=True)
class Helper:
    """A function that is written in Triton, and is inlined where it is called."""

    definition: Statement
    is_ours: bool = False  # it belongs to tritonlint's library, so whatever it does is reported at its call


@dataclass(frozen=True, eq=False)
class Class:
    """The class of a named tuple, or of an aggregate, which is Triton's word for a structure with methods."""

    fields: tuple[str, ...]
    members: Mapping[str, Value]  # its methods, and the defaults of its fields
    is_tuple: bool


class Instance(tuple["Value", ...]):
    """A named tuple or an aggregate. It is the tuple of its fields, so branches and loops treat it as any other."""

    kind: Class

    def __new__(cls, kind: Class, items: Iterable[Value]) -> Instance:
        instance = super().__new__(cls, items)
        instance.kind = kind
        return instance


Tensor: TypeAlias = Block | Pointer
Type: TypeAlias = DType | PointerType | BlockType
Value: TypeAlias = (
    Tensor
    | TensorDescriptor
    | BlockPointer
    | Type
    | Named
    | Helper
    | Class
    | Unknown
    | Expr
    | str
    | tuple["Value", ...]
    | None
)
# A branch's test is decided, or depends on the tuned block sizes alone, or is a scalar of type int1.
Condition: TypeAlias = bool | Term | Block
# A function that kernels call. Its first argument is the Context, and the others are the call's.
Function = Callable[..., Value]
SomeTensor = TypeVar("SomeTensor", Block, Pointer, Tensor)


def like(tensor: SomeTensor, shape: Shape, handle: Handle) -> SomeTensor:
    """Returns a tensor of the same kind and element type, with another shape and handle."""
    return type(tensor)(tensor.dtype, shape, handle)


def with_items(old: tuple[Value, ...], items: Iterable[Value]) -> tuple[Value, ...]:
    """Returns a tuple of the same class, with other items."""
    return Instance(old.kind, items) if isinstance(old, Instance) else tuple(items)


def as_carried(old: tuple[Value, ...], change: Callable[[Value], Value]) -> tuple[Value, ...]:
    """Returns what a loop may make of a tuple. An aggregate's constexprs are part of its type, so they stay."""
    is_aggregate = isinstance(old, Instance) and not old.kind.is_tuple
    fixed = (int, float, str, DType, Helper, NoneType) if is_aggregate else ()
    return with_items(old, [item if isinstance(item, fixed) else change(item) for item in old])


def is_constexpr_number(value: Value) -> TypeGuard[Expr]:
    return isinstance(value, (int, float, Term))


def is_surely_tensor(value: Value) -> bool:
    """Tells whether it is a tensor beyond doubt. A scalar of unknown type may stand for anything."""
    return isinstance(value, Pointer) or (isinstance(value, Block) and (bool(value.shape) or value.dtype is not ANY))


def base_of(value: Value) -> Pointer | None:
    """Returns the pointer through which a value reaches memory, if it has one."""
    if isinstance(value, BlockPointer):
        return value.tensor.base
    if isinstance(value, TensorDescriptor):
        return value.base
    return value if isinstance(value, Pointer) else None
