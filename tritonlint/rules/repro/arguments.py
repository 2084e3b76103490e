"""Gives a stubbed kernel its arguments: typed scalars, and a made-up range of addresses for each storage."""

from __future__ import annotations

import re

from tritonlint.rules.repro.evidence import StagedBuffer, StagedLaunch
from tritonlint.rules.repro.plan import Unstageable

# Far apart, so that a wild offset still tells which storage it started from.
_WINDOW_BYTES = 2**48
_FLOATS = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "fp64": "float64"}


def triton_dtype(signature_type: str) -> str:
    """Return the spelling in a kernel of a signature's element type: `tl.float16` for "*fp16"."""
    name = signature_type.lstrip("*k")
    if found := re.fullmatch(r"([iu])(\d+)", name):
        sign, bits = found.groups()
        return f"tl.uint{bits}" if sign == "u" and bits != "1" else f"tl.int{bits}"
    if name in _FLOATS or name.startswith("fp8"):
        return "tl." + _FLOATS.get(name, name.replace("fp8", "float8"))
    raise Unstageable(f"an argument of type '{signature_type}' cannot be written into a script")


class Arguments:
    """The arguments of one launch. The nth storage that is asked for starts at the address n * 2**48."""

    def __init__(self, launch: StagedLaunch) -> None:
        self.launch = launch
        self._windows: dict[object, int] = {}

    def buffer(self, parameter: str) -> StagedBuffer:
        return self.launch.buffers.get(parameter, StagedBuffer())

    def storage_start(self, parameter: str) -> int:
        storage = self.buffer(parameter).storage
        key = parameter if storage is None else storage  # an unknown storage is shared with no other parameter
        return self._windows.setdefault(key, len(self._windows) + 1) * _WINDOW_BYTES

    def address(self, parameter: str, offset: int = 0) -> int:
        """Return the address that is `offset` elements from where a parameter points."""
        bits = re.search(r"\d+", self.launch.signature[parameter])
        width = (int(bits[0]) + 7) // 8 if bits else 1
        return self.storage_start(parameter) + (self.buffer(parameter).offset or 0) + offset * width

    def window(self, parameter: str | None) -> tuple[int, int]:
        """Return the first and last address that count as this parameter's. For None, any address counts."""
        if parameter is None:
            return -(2**62), 2**62
        start = self.storage_start(parameter)
        return start - _WINDOW_BYTES // 2, start + _WINDOW_BYTES // 2 - 1

    def code(self, parameter: str) -> str:
        """Return the Triton expression that gives a parameter its value."""
        declared = self.launch.signature[parameter]
        if declared == "constexpr" or parameter in self.launch.constants:
            if parameter not in self.launch.constants:
                raise Unstageable(f"the value of {parameter} is not known")
            return literal(self.launch.constants[parameter])
        dtype = triton_dtype(declared)
        if declared.startswith("*"):
            return f"pointer_at({self.address(parameter):#x}, {dtype})"
        value = self.launch.scalars.get(parameter)  # if it is not known, the witness does not rest on it
        return f"at_run_time(probe_log, {typed(1 if value is None else value)}).to({dtype})"


def literal(value: object) -> str:
    """Return Python's spelling of a value, which for an infinity or a NaN is not its `repr`."""
    return f"float('{value}')" if isinstance(value, float) and not abs(value) < float("inf") else repr(value)


def typed(number: float) -> str:
    """Return a 64-bit Triton scalar with this value, since a bare literal's type would depend on its size."""
    if isinstance(number, float):
        return f"tl.full([], {literal(number)}, tl.float64)"
    wrapped = (int(number) + 2**63) % 2**64 - 2**63
    return f"tl.full([], {wrapped}, tl.int64)"
