"""What the mock hands to the evaluator for one launch, and what it gets back. It is all plain data."""

from __future__ import annotations

from typing import NamedTuple, Union


class Region(NamedTuple):
    """The bytes of one storage."""

    start: int
    size: int


class TensorArgument(NamedTuple):
    region: Region
    offset: int  # in bytes
    dtype: str
    descriptor: tuple[tuple[int, ...], ...] | None = None  # shape, strides and block shape


Argument = Union[TensorArgument, int, float]  # noqa: UP007 - the user's interpreter may be Python 3.9


class Fault(NamedTuple):
    """Why a launch stopped before its end: an access outside its storage, or else a device-side assert."""

    path: str
    line: int
    column: int
    lines: tuple[str, ...]  # those of the statement
    line_above: str
    message: str
    is_out_of_bounds: bool = False
    is_load: bool = False


class Outcome(NamedTuple):
    """How a launch ended. With neither field, it ran to its end."""

    cause: str | None = None  # why it could not be evaluated
    fault: Fault | None = None
