"""What a row of the operator table can say, and the functions that the rows are written with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.sizes import Size

# Bound arguments, by the parameter's name. They come from the input, so any of them may be of any type.
Arguments = Mapping[Any, Any]


class Role(Enum):
    """What an operator or a kernel's access does to one tensor."""

    READ = "reads it"
    FILL = "writes all of it"
    UPDATE = "reads it, and writes all of it"
    ACCUMULATE = "reads and writes parts that data decides"
    SCATTER = "writes parts that data decides"
    PASS_ON = "views or copies it, without computing from its values"
    UNKNOWN = "may do anything to it"
    IGNORE = "uses at most its shape and type"

    @property
    def reads(self) -> bool:
        return self in _READING

    @property
    def writes(self) -> bool:
        return self in _WRITING


_READING = (Role.READ, Role.UPDATE, Role.ACCUMULATE, Role.PASS_ON)
_WRITING = (Role.FILL, Role.UPDATE, Role.ACCUMULATE, Role.SCATTER, Role.UNKNOWN)


class Returns(Enum):
    """Whose memory an operator's results are."""

    NEW = "new memory, which it writes"
    UNWRITTEN = "new memory, which it does not write"
    FIRST = "its first operand itself"
    VIEW = "views of its first operand"
    VIEW_OR_COPY = "a view of its first operand where the layout allows one, and otherwise a copy"
    ANY = "new memory, or views of any operand"


class Sync(Enum):
    """What an operator means for the order of work, besides taking its turn on the current stream."""

    NONE = "nothing"
    BLOCKS_HOST = "the host waits for the stream, because it needs a value from the device"
    SIZES_RESULT = "the host waits for the stream to learn how large the result is, which the stream then writes"
    COPY = "it copies `src` to `self`, perhaps between the host and the device"
    STARTS_COLLECTIVE = "it returns while a collective is still at work on its operands and results"
    AWAITS_COLLECTIVE = "the stream waits for the collective that made its operand"
    KEEPS_MEMORY = "the allocator does not reuse its operand's memory until the stream that it names is done"


class Result(NamedTuple):
    """The shape and type of one result, whose storage has just as many elements as its shape."""

    shape: Sequence[Size]
    dtype: DType | None  # None where it is not modelled
    may_be_padded: bool = False  # then the shape only tells how many elements the storage has at least


Span = tuple[Size, Size]  # the lowest and the highest integer, both included
Shapes = Callable[[Arguments], Sequence[Result | None]]
RoleRule = Role | Callable[[Arguments], Role]


class Row(NamedTuple):
    """One operator, or several that agree in all of this."""

    # Separated by spaces, each as `[library::]operator[.overload]`; the usual library is aten. A name that ends in
    # `@2.4` has the parameters that the operator had up to that release.
    names: str
    # As in torch's schema, but shorter: a plain tensor has no type, `=None` implies `?`, and nothing says `Sym` or
    # a list's length.
    signature: str
    returns: Returns = Returns.NEW
    roles: Mapping[str, RoleRule] = {}  # by parameter; any other tensor is read
    out: str = "out"  # the keywords by which its `out=` overload takes the tensors to write its results to
    results: Shapes | None = None
    integers: Mapping[int, Callable[[Arguments], Span]] = {}  # the range of a result, by its position
    is_random: bool | Callable[[Arguments], bool] = False  # whether it draws from torch's generator
    values: str = ""  # the function in `values/evaluate/operators.py` that computes it, if there is one
    factors: tuple[str, ...] = ()  # of a matrix product, the two parameters that it multiplies
    sync: Sync = Sync.NONE
    changes_layout: bool = False  # it may resize, restride or replace the storage of its first operand


def first_parameter(signature: str) -> str:
    return signature.partition(",")[0].rpartition(" ")[2]


def view(names: str, signature: str, returns: Returns = Returns.VIEW, values: str = "") -> Row:
    """Describes an operator that returns views of its first operand."""
    return Row(names, signature, returns, {first_parameter(signature): Role.PASS_ON}, values=values)


def in_place(names: str, signature: str, role: RoleRule = Role.UPDATE, **options: Any) -> Row:
    """Describes an operator that changes its first operand, and returns it."""
    return Row(names, signature, Returns.FIRST, {first_parameter(signature): role}, **options)


def relayout(names: str, signature: str) -> Row:
    """Describes an operator that changes which bytes its first operand views."""
    return in_place(names, signature, Role.UNKNOWN, changes_layout=True)


def ignores(*parameters: str) -> dict[str, RoleRule]:
    return dict.fromkeys(parameters, Role.IGNORE)


def copies(*parameters: str) -> dict[str, RoleRule]:
    return dict.fromkeys(parameters, Role.PASS_ON)


def updates(*parameters: str) -> dict[str, RoleRule]:
    return dict.fromkeys(parameters, Role.UPDATE)


def may_change(*parameters: str) -> dict[str, RoleRule]:
    return dict.fromkeys(parameters, Role.UNKNOWN)


def depending_on(flag: str, if_set: Role, if_zero: Role) -> RoleRule:
    """Makes a role that another argument decides. Where that argument is no literal, the role is unknown."""

    def role(given: Arguments) -> Role:
        if not isinstance(given[flag], int | float):
            return Role.UNKNOWN
        return if_set if given[flag] else if_zero

    return role


def unless_zero(parameter: str) -> Callable[[Arguments], bool]:
    """Makes `is_random` for an operator that draws only if this argument, such as a dropout rate, is not zero."""
    return lambda given: bool(given[parameter] != 0)
