"""Reads a row's signature, and binds the arguments of a call to it.

For the signature `self, int k, int dim=-1, bool largest=True`, the calls `topk(x, 3)` and
`topk(x, k=3, largest=1)` both bind to `{"self": x, "k": 3, "dim": -1, "largest": True}`.
"""

from __future__ import annotations

from ast import literal_eval
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tritonlint.core.aten.row import Arguments, Row
from tritonlint.core.graph.dtypes import BY_TORCH_NAME, DType
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.graph.sizes import is_float, is_size

REQUIRED = object()  # stands as the default of a parameter that has none
# C++ wrappers write some dtypes as the numbers of `c10::ScalarType`.
_SCALAR_TYPES = {
    0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 5: "float16", 6: "float32", 7: "float64", 11: "bool",
    15: "bfloat16",
}  # fmt: skip
_NUMBERS = ("int", "float", "bool", "Scalar")


class Parameter(NamedTuple):
    name: str
    type: str  # as a schema spells it, such as `Tensor`, `int[]` or `ScalarType`, but without the last `?`
    default: object
    is_optional: bool  # it may be None
    is_keyword_only: bool

    @property
    def is_list(self) -> bool:
        return self.type.endswith("[]")


@cache
def parameters_of(signature: str) -> tuple[Parameter, ...]:
    """Parses a signature when it is first needed, so that the table costs next to nothing to import."""
    parameters, is_keyword_only = [], False
    for text in filter(None, signature.split(", ")):
        if text == "*":
            is_keyword_only = True
            continue
        declaration, _, default = text.partition("=")
        declared_type, _, name = declaration.rpartition(" ")
        is_optional = declared_type.endswith("?") or default == "None"
        plain_type = declared_type.removesuffix("?") or "Tensor"
        parameters.append(Parameter(name, plain_type, _default(default), is_optional, is_keyword_only))
    return tuple(parameters)


def _default(text: str) -> object:
    if not text:
        return REQUIRED
    is_bare_name = text.isidentifier() and text.islower()  # a dtype, a layout or a memory format
    return BY_TORCH_NAME.get(text, text) if is_bare_name else literal_eval(text)


def bind(row: Row, args: Sequence[object], keywords: Mapping[str, object]) -> Arguments | None:
    """Returns the arguments in the order of the parameters, then any `out=`; None if the row does not take them."""
    parameters = parameters_of(row.signature)
    positional = [parameter for parameter in parameters if not parameter.is_keyword_only]
    if len(args) > len(positional) and [parameter.type for parameter in positional] == ["Tensor", "int[]"]:
        args = [args[0], list(args[1:])]  # a method takes `x.permute(1, 0)` for `x.permute([1, 0])`
    given = {parameter.name: value for parameter, value in zip(positional, args, strict=False)}
    if len(given) < len(args) or given.keys() & keywords.keys():
        return None
    given.update(keywords)
    bound = {}
    for parameter in parameters:
        value = given.pop(parameter.name, parameter.default)
        if value is REQUIRED:
            return None
        bound[parameter.name] = _normalised(parameter, value)
    bound.update({name: given.pop(name) for name in row.out.split() if name in given})
    return None if given else bound


def _normalised(parameter: Parameter, value: object) -> object:
    """Brings the Python and the C++ spelling of a value to one form."""
    declared = parameter.type
    if isinstance(value, list | tuple):
        return [bool(item) if declared == "bool[]" and isinstance(item, int) else item for item in value]
    if declared == "int[]" and is_size(value):
        return [value]
    if declared == "bool" and isinstance(value, int):
        return bool(value)
    if declared == "ScalarType" and isinstance(value, int) and value in _SCALAR_TYPES:
        return BY_TORCH_NAME[_SCALAR_TYPES[value]]
    if declared in ("Layout", "MemoryFormat") and isinstance(value, str):
        return value.removeprefix("torch.")
    return value


def has_declared_types(row: Row, bound: Arguments) -> bool:
    """Whether each argument is known, and of its parameter's type. This tells `add(x, y)` from `add(x, 2)`."""
    return all(
        _is_of_type(bound[parameter.name], parameter.type + ("?" if parameter.is_optional else ""))
        for parameter in parameters_of(row.signature)
    )


def _is_of_type(value: object, declared: str) -> bool:
    if declared.endswith("?"):
        return value is None or _is_of_type(value, declared[:-1])
    if declared == "Any":
        return True
    if declared.endswith("[]"):
        return isinstance(value, list) and all(_is_of_type(item, declared[:-2]) for item in value)
    if declared in _NUMBERS:
        if isinstance(value, int):
            return -(2**63) <= value < 2**63
        return is_size(value) and not (declared == "int" and is_float(value))
    if declared == "Device":
        return isinstance(value, Device | str)
    return isinstance(value, {"Tensor": Tensor, "ScalarType": DType}.get(declared, str))
