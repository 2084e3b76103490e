"""Describes an argument, with the type and the specialisation that Triton gives it."""

from __future__ import annotations

from typing import Any, NamedTuple

import triton.language as tl

from tritonlint.capture.launches.calls import is_jit
from tritonlint.capture.launches.sources import Json, Sources, described_tuple, unsupported
from tritonlint.capture.launches.tensors import Storages


class Compiled(NamedTuple):
    """What a kernel that was compiled earlier takes one argument to be, whatever it is given now."""

    source: Any  # Triton's `ASTSource`
    path: tuple[int, ...]  # the argument's position, and then its position within each tuple
    type: Any  # as in a signature; a tuple of them for a tuple

    def item(self, at: int) -> Compiled:
        return Compiled(self.source, (*self.path, at), self.type[at])

    @property
    def is_divisible_by_16(self) -> bool:
        return any(tuple(hint) == ("tt.divisibility", 16) for hint in self.source.attrs.get(self.path, ()))


class Values:
    """Describes the arguments of one launch, and adds what they refer to to its sources and storages."""

    def __init__(self, sources: Sources, storages: Storages) -> None:
        self._sources, self._storages = sources, storages

    def argument(self, parameter: Any, value: Any, source: Any) -> Json:
        """Describe an argument. `source` is the kernel's `ASTSource`, if it was compiled before this launch."""
        if source is not None:
            compiled = Compiled(source, (parameter.num,), source.signature.get(parameter.name, "constexpr"))
            if parameter.is_constexpr:
                return self._sources.constant(source.constants.get(compiled.path, value))
            return self._as_compiled(value, compiled)
        if parameter.is_constexpr:
            return self._sources.constant(value)
        # Triton specialises a kernel in two ways: an integer 1 becomes a constant, and a multiple of 16 gets a hint.
        by_value = not parameter.do_not_specialize
        by_alignment = by_value and not parameter.do_not_specialize_on_alignment
        return self._value(value, parameter.annotation_type, by_value, by_alignment)

    def _as_compiled(self, value: Any, compiled: Compiled) -> Json:
        if isinstance(compiled.type, tuple):
            return described_tuple(
                compiled.type, [self._as_compiled(item, compiled.item(at)) for at, item in enumerate(value)]
            )
        if compiled.type == "constexpr":
            constant = compiled.source.constants.get(compiled.path, value)
            entry = self._sources.constant(constant)
            # Triton makes a constant of a 1 or a None, and the kernel then never reads the argument.
            if constant is None and hasattr(value, "data_ptr"):
                entry["passed"] = "a tensor"
            elif isinstance(constant, int) and isinstance(value, int) and constant != value:
                entry["passed"] = str(value)
            return entry
        if compiled.type.startswith("*") and not hasattr(value, "data_ptr"):  # a bare address, or None
            return {"kind": "tensor", "dtype": _element_type(compiled.type)}
        entry = self._value(value, compiled.type, by_value=False, by_alignment=False)
        if entry["kind"] in ("number", "tensor"):
            entry["divisible_by_16"] = compiled.is_divisible_by_16
        return entry

    def _value(self, value: Any, declared: str, by_value: bool, by_alignment: bool) -> Json:
        if value is None or isinstance(value, tl.constexpr | str | tl.dtype) or is_jit(value):
            return self._sources.constant(value)
        if isinstance(value, int) and declared.startswith("*"):
            return {"kind": "tensor", "dtype": _element_type(declared)}
        if isinstance(value, bool):
            return {"kind": "number", "type": declared or "u1", "value": int(value)}
        if isinstance(value, float) or (isinstance(value, int) and declared.startswith(("fp", "bf"))):
            return {"kind": "number", "type": declared or "fp32"}
        if isinstance(value, int):
            if value == 1 and by_value and not declared:
                return self._sources.constant(value)
            dtype = declared or _integer_type(value)
            hint = by_alignment and value % 16 == 0
            return {"kind": "number", "type": dtype, "value": int(value), "divisible_by_16": hint}
        if isinstance(value, tuple):
            return described_tuple(value, [self._value(item, "", by_value, by_alignment) for item in value])
        if hasattr(value, "data_ptr"):
            entry = self._storages.view(value, by_alignment=by_alignment)
            if declared.startswith("*"):
                entry["declared"] = _element_type(declared)
            return entry
        if hasattr(value, "block_shape") and not hasattr(value, "layout"):  # Gluon's descriptors have a layout
            layout = {part: list(map(int, getattr(value, part))) for part in ("shape", "strides", "block_shape")}
            return {"kind": "descriptor", "base": self._storages.view(value.base, by_alignment=False), **layout}
        return unsupported(value)


def _element_type(pointer_type: str) -> str:
    """Return "fp16" for "*fp16", and for "*kfp16", which points to constants."""
    return pointer_type.removeprefix("*").removeprefix("k")


def _integer_type(value: int) -> str:
    """Return the type that Triton gives an integer argument which has no annotation."""
    if -(2**31) <= value < 2**31:
        return "i32"
    return "i64" if value < 2**63 else "u64"
