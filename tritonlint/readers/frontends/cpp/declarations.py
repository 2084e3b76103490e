"""Reads what is declared of a model's inputs and constants, outside the function that runs it."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from tritonlint.core.graph.builder import LARGEST_SIZE
from tritonlint.core.graph.dtypes import BY_TORCH_NAME, DType
from tritonlint.core.graph.memory import Device, Storage, Tensor
from tritonlint.core.graph.sizes import reach
from tritonlint.core.syntax.literals import Call, Data, as_sequence, read_literal
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.parse import CppStatement, parse_function
from tritonlint.readers.frontends.cpp.text import CppText

_CHECK = re.compile(r"check_input_\d+|__check_inputs_outputs")
_DEVICE_TYPES = {0: "cpu", 1: "cuda", 12: "xpu"}  # c10::DeviceType
_CONSTANT_FIELD = re.compile(r"constants_info_\[(\d{1,9})\]\.(\w+) = ([^;]{0,2000});")
_CONSTANT_NAME = re.compile(r'constants_info_\[(\d{1,9})\]\.name = "(\w{1,2000})";')
_NUMBER = re.compile(r"\b\d{1,20}\b")
_EXAMPLE = re.compile(r"(?m)^[ \t]*(\w+) = (-?\d{1,20}$|(?:rand_strided|generate_example_value)\(.*)")
_LARGEST_RANK = 64
_MIRRORED = {"!=": "!=", "<": ">", ">": "<"}


@dataclass
class InputCheck:
    """What an AOTInductor model checks of one input when AOTI_RUNTIME_CHECK_INPUTS is set."""

    site: Site
    dtype: DType | None = None
    device: Device | None = None
    sizes: dict[int, int] = field(default_factory=dict)
    strides: dict[int, int] = field(default_factory=dict)
    ranges: dict[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def rank(self) -> int:
        """The number of axes that are seen. Last axes that are dynamic and have no check at all are missed."""
        return max((*self.sizes, *self.strides, *self.ranges), default=-1) + 1


def input_checks(source: CppText) -> dict[int, InputCheck]:
    """Reads the functions that check the inputs, and returns the checks by the input's position."""
    checks: dict[int, InputCheck] = {}
    for name, region in source.functions.items():
        if _CHECK.fullmatch(name):
            _read_checks(parse_function(source, region).body, checks)
    return checks


def _read_checks(body: list[CppStatement], checks: dict[int, InputCheck]) -> None:
    check: InputCheck | None = None  # of the input that the statements are about
    held: dict[str, Node] = {}  # each variable's initializer
    asked_for_device = False  # a bare number in a comparison is then a device's type
    for statement in body:
        node = statement.nodes[0] if statement.nodes else None
        if node is None:
            continue
        if node.kind == "declare" and node.args:
            held[node.value.name] = node.args[0]
            handles = [part.args for part in node.walk() if part.kind == "index"]
            if handles and handles[0][0].value == "input_handles" and isinstance(index := handles[0][1].value, int):
                check = checks[index] = InputCheck(Site(statement))
        elif statement.kind == "simple":
            asked_for_device |= "aoti_torch_get_device_type" in statement.words
        elif check and statement.kind == "if" and node.kind == "binary" and node.name in _MIRRORED:
            a, b = (held.get(side.name, side) if side.kind == "name" else side for side in node.args)
            operator = node.name
            if b.kind == "index":
                operator, a, b = _MIRRORED[operator], b, a
            if "throw" in statement.words:
                _note(check, operator, a, b, held, asked_for_device)


def _note(check: InputCheck, operator: str, a: Node, b: Node, held: dict[str, Node], asked_for_device: bool) -> None:
    """Notes what follows if the model throws where `a OPERATOR b` holds."""
    if a.kind == "call" and a.args[0].name.startswith("aoti_torch_dtype_"):
        check.dtype = dtype_named(a.args[0].name)
    elif a.kind == "const" and asked_for_device and a.value in _DEVICE_TYPES:
        check.device = Device(_DEVICE_TYPES[a.value])
    elif a.kind == "index" and isinstance(b.value, int) and (measure := held.get(a.args[0].name)):
        axis, what = a.args[1].value, measure.args[0].value if measure.kind == "call" else ""
        if axis not in range(_LARGEST_RANK) or what not in ("sizes", "strides"):
            return
        low, high = check.ranges.get(axis, (0, LARGEST_SIZE))
        if operator == "!=":
            (check.sizes if what == "sizes" else check.strides)[axis] = b.value
        elif what == "sizes":
            check.ranges[axis] = (b.value, high) if operator == "<" else (low, b.value)


def dtype_named(spelled: str) -> DType | None:
    """Reads a name such as `cached_torch_dtype_float32` or `aoti_torch_dtype_float32`."""
    return BY_TORCH_NAME.get(spelled.rpartition("_dtype_")[2].rstrip(")"))


def constant_table(source: CppText) -> dict[int, Tensor]:
    """Reads the constants, by position. A large model has a hundred thousand such assignments, so none is parsed."""
    rows = defaultdict[int, dict[str, re.Match[str]]](dict)
    for found in _CONSTANT_FIELD.finditer(source.tokens):
        rows[int(found[1])][found[2]] = found
    return {index: _constant(source, row) for index, row in rows.items()}


def constant_names(source: CppText) -> dict[int, str]:
    return {int(index): name for index, name in _CONSTANT_NAME.findall(source.code)}


def _constant(source: CppText, row: dict[str, re.Match[str]]) -> Tensor:
    if not {"shape", "stride", "offset", "data_size", "dtype"} <= row.keys():
        return Tensor()
    shape, strides, offset, size = (
        tuple(map(int, _NUMBER.findall(row[key][3]))) for key in ("shape", "stride", "offset", "data_size")
    )
    dtype = dtype_named(row["dtype"][3])
    if not dtype or len(shape) != len(strides) or len(offset) != 1 or len(size) != 1:
        return Tensor()
    device = Device(row["device_type"][3].rpartition("_")[2]) if "device_type" in row else None
    # A folded constant is made at run time, and what stands as its size is a placeholder's.
    is_folded = "from_folded" in row and row["from_folded"][3] == "true"
    extent = reach(shape, strides) if is_folded else size[0] // dtype.size
    site = Site(CppStatement(source, *row["shape" if is_folded else "data_size"].span()))
    return Tensor(Storage(site, False, extent, dtype, device), shape, strides, 0 if is_folded else offset[0], dtype)


def python_examples(source: CppText) -> dict[str, Tensor | int]:
    """Reads the benchmark's inputs and constants, and the buffers that the tuning block makes up, by their names."""
    examples: dict[str, Tensor | int] = {}
    if not source.is_in_python:
        return examples
    for found in _EXAMPLE.finditer(source.text):
        with suppress(Unparsable):
            value = read_literal(found[2])
            if isinstance(value, int):
                examples[found[1]] = value
            elif isinstance(value, Call) and len(value.args) >= 2:
                examples[found[1]] = _example(value, found[2], Site(CppStatement(source, found.start(1), found.end())))
    return examples


def _example(call: Call, text: str, site: Site) -> Tensor:
    def numbers(data: Data) -> tuple[int | None, ...]:
        return tuple(item if isinstance(item, int) else None for item in as_sequence(data))

    shape, strides = numbers(call.args[0]), numbers(call.args[1])
    if len(shape) != len(strides):
        return Tensor()
    named, on = re.search(r"torch\.(\w+)", text), re.search(r"""['"](\w+)(?::(\d{1,5}))?['"]""", text)
    dtype = BY_TORCH_NAME.get(named[1]) if named else None
    device = Device(on[1], int(on[2]) if on[2] else None) if on else None
    allocated = numbers(call.args[5]) if len(call.args) > 5 else shape
    extent = reach(allocated if len(allocated) == len(shape) else shape, strides)
    return Tensor(Storage(site, False, extent, dtype, device, from_example=True), shape, strides, 0, dtype)
