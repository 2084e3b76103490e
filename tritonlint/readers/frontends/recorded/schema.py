"""The record of a launch, as capture/launches/ writes it. Decoding checks every field."""

from __future__ import annotations

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tritonlint import limits
from tritonlint.skips import Unreadable

VERSION = 1
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Identifier = Annotated[str, Meta(pattern=r"^[^\W\d]\w*\Z")]
DottedName = Annotated[str, Meta(pattern=r"^[^\W\d]\w*(\.[^\W\d]\w*)*\Z")]
Extents = Annotated[tuple[int, ...], Meta(max_length=64)]


class _Tagged(Struct, tag_field="kind", frozen=True):
    pass


class Plain(_Tagged, tag="constant", frozen=True):
    """A constexpr that JSON can hold as it is."""

    value: bool | int | str | None
    passed: str | None = None  # what the launch gives instead, if the kernel was compiled for this value earlier


class Real(_Tagged, tag="float", frozen=True):
    """A constexpr float, as text because JSON has no infinities."""

    value: Annotated[str, Meta(pattern=r"^-?(inf|nan|\d+(\.\d+)?(e[-+]\d+)?)\Z")]


class TritonName(_Tagged, tag="name", frozen=True):
    """Something of Triton's own, such as `tl.float32`."""

    name: Annotated[str, Meta(pattern=r"^(tl|triton|libdevice)(\.[A-Za-z_]\w*)+\Z")]


class FunctionNumber(_Tagged, tag="function", frozen=True):
    """One of the record's functions, by its position."""

    function: Count


class Other(_Tagged, tag="other", frozen=True):
    """A value of which only the type was recorded."""

    type: str


class Number(_Tagged, tag="number", frozen=True):
    """A number that is given at run time. A float's value is not recorded."""

    type: str
    value: int | None = None
    divisible_by_16: bool = False


class TensorRecord(_Tagged, tag="tensor", frozen=True):
    dtype: str
    storage: Count | None = None
    start: Count = 0  # in bytes
    shape: Extents | None = None
    strides: Extents | None = None
    divisible_by_16: bool = False
    declared: str | None = None  # the element type that the kernel is compiled for, if the tensor does not decide it
    pageable: bool = False  # it lies in the CPU's memory, and the launch is on a GPU


class DescriptorRecord(_Tagged, tag="descriptor", frozen=True):
    base: TensorRecord
    shape: Extents
    strides: Extents
    block_shape: Extents


class Items(_Tagged, tag="tuple", frozen=True):
    items: tuple[Value, ...]
    fields: tuple[Identifier, ...] | None = None  # of a named tuple


class ClassRecord(_Tagged, tag="class", frozen=True):
    """The class of a named tuple or of an aggregate."""

    name: Identifier
    fields: tuple[Identifier, ...]
    members: dict[Identifier, Value]  # its methods, and the defaults of its fields
    is_tuple: bool = False


Value = (
    Plain | Real | TritonName | FunctionNumber | Other | Number | TensorRecord | DescriptorRecord | Items | ClassRecord
)


class ContentsRecord(Struct):
    """The range of the integers in a storage, and all of them: listed if they are few, and otherwise packed."""

    dtype: str
    low: int
    high: int
    values: Annotated[tuple[int, ...], Meta(max_length=limits.RECORDED_VALUES)] = ()
    packed: bytes = b""  # the storage's bytes, compressed with zlib
    unwritten: int | None = None  # an element that holds this may hold anything on a real GPU


class StorageRecord(Struct):
    bytes: Count
    contents: ContentsRecord | None = None
    address: Count | None = None  # only if a recorded integer points into it


class SourceLine(Struct):
    path: str
    line: Count
    source: str


class JitFunction(SourceLine):
    """A function whose `source` runs from its `def`, with `indent` columns cut from each line."""

    indent: Annotated[int, Meta(ge=0, le=1000)] = 0
    is_python: bool = False  # a `constexpr_function`
    names: dict[DottedName, Value] = {}


class Refusal(Struct, frozen=True):
    """What Triton's front end raised."""

    error: str
    message: str
    function: Count = 0
    line: Count = 1  # within the function's source


class TunerRecord(Struct):
    restores: tuple[str, ...] | None  # None if a hook of the user's may reset any argument
    is_tritons: bool


class TunedConfig(Struct):
    grid: Annotated[tuple[int, ...], Meta(min_length=1, max_length=3)]
    arguments: dict[Identifier, Value]  # in all but the first config, only those that differ from it
    accepted: bool = False  # by Triton's front end
    refused: Refusal | None = None


class LaunchRecord(Struct):
    triton: Annotated[str, Meta(pattern=r"^\d{1,3}\.\d{1,3}\b")]
    configs: Annotated[list[TunedConfig], Meta(min_length=1, max_length=limits.RECORDED_CONFIGS)]
    functions: Annotated[list[JitFunction], Meta(min_length=1, max_length=limits.RECORDED_FUNCTIONS)]  # kernel first
    storages: list[StorageRecord] = []
    device: str = "cuda"
    capability: int | None = None
    debug: bool = False
    tuner: TunerRecord | None = None  # if it times several configs
    caller: SourceLine | None = None  # the line that made the launch
    user: SourceLine | None = None  # the line of the user's own code that led to it
    after_unknown_read: SourceLine | None = None  # where the host had read an unknown number from the mock GPU


class _Header(Struct):
    tritonlint_launch: int
    lost: str | None = None


def decode(text: str) -> LaunchRecord | str:
    """Returns the record, or its message on what could not be recorded. Raises Unreadable."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.tritonlint_launch != VERSION:
            raise Unreadable(f"it has version {header.tritonlint_launch}, and this tritonlint reads version {VERSION}")
        return header.lost if header.lost is not None else msgspec.json.decode(text, type=LaunchRecord)
    except msgspec.DecodeError as error:
        raise Unreadable(str(error)) from None
