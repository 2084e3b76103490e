"""Describes an argument, with the type and the specialisation that Triton gives it."""

from __future__ import annotations

from typing import Any

import triton.language as tl

from tritonlint.capture.launches.calls import is_jit
from tritonlint.capture.launches.sources import Json, Sources, unsupported
from tritonlint.capture.launches.tensors import Storages


class Values:
    """Describes the arguments of one launch, and adds what they refer to to its sources and storages."""

    def __init__(self, sources: Sources, storages: Storages) -> None:
        self._sources, self._storages = sources, storages

    def argument(self, parameter: Any, value: Any, compiled_as: object) -> Json:
        """Describe an argument. `compiled_as` is its type in the kernel's signature, if that was fixed earlier."""
        if parameter.is_constexpr or compiled_as == "constexpr":
            return self._sources.constant(value)
        declared = compiled_as if isinstance(compiled_as, str) else parameter.annotation_type
        # Triton specialises a kernel in two ways: an integer 1 becomes a constant, and a multiple of 16 gets a hint.
        by_value = not parameter.do_not_specialize and compiled_as is None
        by_alignment = by_value and not parameter.do_not_specialize_on_alignment
        return self._value(value, declared, by_value, by_alignment)

    def _value(self, value: Any, declared: str, by_value: bool, by_alignment: bool) -> Json:
        if value is None or isinstance(value, tl.constexpr | str | tl.dtype) or is_jit(value):
            return self._sources.constant(value)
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
            return {"kind": "tuple", "items": [self._value(item, "", by_value, by_alignment) for item in value]}
        if hasattr(value, "data_ptr"):
            return self._storages.view(value, by_alignment)
        if hasattr(value, "block_shape") and not hasattr(value, "layout"):  # Gluon's descriptors have a layout
            layout = {part: list(map(int, getattr(value, part))) for part in ("shape", "strides", "block_shape")}
            return {"kind": "descriptor", "base": self._storages.view(value.base, False), **layout}
        return unsupported(value)


def _integer_type(value: int) -> str:
    """Return the type that Triton gives an integer argument which has no annotation."""
    if -(2**31) <= value < 2**31:
        return "i32"
    return "i64" if value < 2**63 else "u64"
