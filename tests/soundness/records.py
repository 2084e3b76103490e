"""Writes a generated kernel as the record of one launch, as `tritonlint run` would for a hand-written kernel."""

import json

import numpy as np

from soundness.cases import TORCH_TYPES

_MOST_VALUES = 4096
# The two helpers of Inductor's that the kernels call, as a user's own functions.
_HELPERS = {
    "div_floor_integer": "r = a % b\n    return tl.where((r != 0) & ((r < 0) != (b < 0)), a // b - 1, a // b)",
    "remainder_integer": "r = a % b\n    return tl.where((r != 0) & ((r < 0) != (b < 0)), r + b, r)",
}


def has_values(case, name):
    """Whether a record can hold what is in this buffer."""
    buffer = case.buffers[name]
    return name.startswith("in") and buffer.dtype != "fp32" and case.number(buffer.extent) <= _MOST_VALUES


def as_record(case, settings, read=None):
    """Each of `settings` is one config of a tuner. With `read`, the record has the integers that the kernel loads."""
    arguments, storages = {}, []
    for name, buffer in case.buffers.items():
        width, count, dtype = int(buffer.dtype[-2:]) // 8, case.number(buffer.extent), TORCH_TYPES[buffer.dtype]
        arguments[name] = {"kind": "tensor", "dtype": dtype, "storage": len(storages), "start": buffer.start * width}
        storages.append({"bytes": count * width})
        if read and has_values(case, name):
            values = read(name, np.arange(count) - buffer.start).tolist()
            storages[-1]["contents"] = {"dtype": dtype, "low": min(values), "high": max(values), "values": values}
    for name, (dtype, size) in case.scalars.items():
        arguments[name] = {"kind": "number", "type": dtype, "value": case.number(size)}
    configs = [
        {"grid": case.grid(case.example, blocks), "arguments": {name: _constant(size) for name, size in blocks.items()}}
        for blocks in settings
    ]
    configs[0]["arguments"] = arguments | configs[0]["arguments"]
    helpers = ["\n".join([*case.helpers[1:], ""])] if case.helpers else []  # without its decorator
    helpers += [f"def {name}(a, b):\n    {body}\n" for name, body in _HELPERS.items()]
    names = {}
    for number, source in enumerate(helpers, 1):
        name = source.removeprefix("def ").partition("(")[0]
        names[f"triton_helpers.{name}" if name in _HELPERS else name] = {"kind": "function", "function": number}
    sources = [case.source().rpartition("@triton.jit\n")[2], *helpers]
    functions = [
        {"path": "kernels.py", "line": 1 + 1000 * number, "source": source, "names": names}
        for number, source in enumerate(sources)
    ]
    # Only with `debug` does Triton keep a `tl.device_assert`.
    record = {"tritonlint_launch": 1, "triton": "3.8.0", "capability": 90, "debug": True}
    return json.dumps(record | {"configs": configs, "storages": storages, "functions": functions})


def _constant(value):
    return {"kind": "constant", "value": value}
