"""The values in a kernel. A constexpr is a plain Python value, or a Term if it depends on a block size.

None is ever changed, but the frequent ones are not frozen, which would triple the cost of making one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.prove.terms import Expr, Term
from tritonlint.core.syntax.outline import Statement

Shape = tuple[Expr, ...]


class Unknown:
    """The result of anything that is not modelled."""


UNKNOWN = Unknown()


class Unsupported(Exception):
    """An operation is not modelled for these operands; its result is unknown."""


@dataclass(slots=True)
class Tile:
    """`term` is one lane's value. An integer's is exact, and wraps only when something observes it."""

    dtype: DType
    shape: Shape
    term: Expr


@dataclass(slots=True)
class Pointer:
    dtype: DType  # of what it points to
    shape: Shape | None  # None if an offset of unknown shape was added
    param: str | None
    offset: Expr = 0  # in elements
    shift: Expr = 0  # bytes that were added before it was re-typed


@dataclass(frozen=True, slots=True)
class Window:
    """A block pointer, or a tensor descriptor (which has no offsets, and checks every boundary)."""

    base: Pointer
    sizes: tuple[Expr, ...]
    strides: tuple[Expr, ...]
    block: Shape
    offsets: tuple[Expr, ...] | None = None


@dataclass(frozen=True)
class PointerType:
    element: DType


@dataclass(slots=True)
class Named:
    path: str


@dataclass(frozen=True)
class Helper:
    definition: Statement


@dataclass(frozen=True)
class BlockType:
    """`x.type`"""

    element: DType | PointerType
    shape: Shape


Block: TypeAlias = Tile | Pointer
Type: TypeAlias = DType | PointerType | BlockType
Value: TypeAlias = Block | Window | Type | Named | Helper | Unknown | Expr | str | tuple["Value", ...] | None


def is_constexpr_number(value: Value) -> TypeGuard[Expr]:
    return isinstance(value, (int, float, Term))


def is_tensor(value: Value) -> bool:
    """Surely one: a scalar of unknown type may stand for anything."""
    return isinstance(value, Pointer) or (isinstance(value, Tile) and (bool(value.shape) or value.dtype.kind != "?"))
