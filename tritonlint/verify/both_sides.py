"""Runs in the worker: executes both wrappers of a pair on a witness's inputs, with the installed torch."""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

from tritonlint.rules.repro.runtime.real_wrappers import call_wrapper, load_wrapper
from tritonlint.rules.repro.runtime.verdicts import DEVICE, Verification, gist, require_memory
from tritonlint.values.compare.restaging import drawn_again

# A larger input repeats these, which keeps its indices valid. A prime, so that an offset that wraps reads other values.
_DRAWN_CELLS = 2**24 - 3
# What a wrapper's fresh buffers hold, in turn. Both are valid indices.
_FILLS = (0, 1)
_CLEARLY_APART = 0.02


class _Result(NamedTuple):
    tensor: Any  # with the two parts of a complex number along a last axis
    interface: str


def check_pair(staging: dict[str, Any], element: list[int], gap: float, kind: str) -> Verification:
    """Run both wrappers and compare one element. `gap` is how far apart its values should be, or 0 if unknown."""
    modules = [load_wrapper(side["text"]) for side in staging["sides"]]
    for fill in _FILLS:
        before = _result(modules[0], staging, 0, fill)
        try:
            after = _result(modules[1], staging, 1, fill)
        except (RuntimeError, NameError) as error:
            if not _is_the_fault(error, is_expected=not staging["output"]):
                raise
            return "confirmed", f"BEFORE runs to its end, and AFTER raises {gist(error)}"
        if before is None or after is None:
            continue
        if kind == "interface" and before.interface != after.interface:
            return "confirmed", f"on the GPU it is {before.interface} before and {after.interface} after"
        if kind != "interface" and (detail := _apart(before.tensor, after.tensor, tuple(element), gap)):
            return "confirmed", detail
    return "not-reproduced", "both wrappers give the same on the GPU, up to rounding"


def _is_the_fault(error: Exception, is_expected: bool) -> bool:
    """Whether AFTER's error is the difference. It may also fail for want of memory, or under another release."""
    text = str(error)
    return "out of memory" not in text and (is_expected or "illegal memory access" in text)


def _input(sample: dict[str, Any], given: dict[str, Any]) -> Any:
    """Make an input of a wrapper again, with the values that the evaluator drew for it."""
    if "value" in given:
        return given["value"]
    dtype, count = getattr(torch, given["torch_type"]), given["cells"]
    require_memory(2 * count * dtype.itemsize)
    drawn = torch.from_numpy(drawn_again(sample, given, np.arange(min(count, _DRAWN_CELLS))))
    cells = drawn.to("cpu" if given["on_host"] else DEVICE).to(dtype)
    repeats = math.ceil(count / max(len(cells), 1))
    tensor = cells.repeat(repeats).as_strided(given["shape"], given["strides"])
    return torch.view_as_complex(tensor) if given["is_complex"] else tensor


def _result(module: ModuleType, staging: dict[str, Any], side: int, fill: int) -> _Result | None:
    """Run one wrapper, with `fill` in each buffer that it allocates, and return the output in question."""
    inputs = [(given, _input(staging["sample"], given)) for given in staging["sides"][side]["inputs"]]
    returned = call_wrapper(module, inputs, fill)
    if not staging["output"]:
        return None
    is_input, number = staging["output"]
    tensors = {given["number"]: value for given, value in inputs if "number" in given}
    value = tensors[number] if is_input else [*returned[number:], None][0]
    if not isinstance(value, torch.Tensor):
        return _Result(None, str(value))
    others = {
        **{f"input {at}": tensors[at] for at in sorted(tensors)},
        **{f"output {at}": other for at, other in enumerate(returned[:number])},
    }
    return _Result(torch.view_as_real(value) if value.is_complex() else value, _interface(value, others))


def _interface(tensor: Any, others: dict[str, Any]) -> str:
    """Describe all that a caller sees of a tensor, but for its values and its padding."""
    axes = [axis for axis in range(tensor.dim()) if tensor.size(axis) > 1]
    order = [axis for axis in sorted(axes, key=lambda axis: -tensor.stride(axis)) if tensor.stride(axis)]
    text = f"{tensor.dtype}{list(tensor.shape)} on {tensor.device} with its axes in the order {order}"
    for name, other in others.items():
        if (
            isinstance(other, torch.Tensor)
            and other.untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr()
        ):
            return f"{text}, in the memory of {name}"
    return text


def _apart(before: Any, after: Any, element: tuple[int, ...], gap: float) -> str | None:
    """Say how two outputs differ beyond rounding, or return None if they do not."""
    if before.shape != after.shape:
        return f"on the GPU its shape is {list(before.shape)} before and {list(after.shape)} after"
    a, b = before[element].item(), after[element].item()
    if before.is_floating_point():
        ours, theirs = before.float(), after.float()
        typical = ours.nan_to_num(0, 0, 0).abs().mean().item()
        differing = ~torch.isclose(ours, theirs, _CLEARLY_APART, _CLEARLY_APART * typical, equal_nan=True)
    else:
        differing = before != after
    if abs(a - b) >= gap / 2 > 0 or differing[element]:
        return f"on the GPU this element is {a} before and {b} after"
    # Random numbers and races need not strike the same element there.
    count = int(differing.count_nonzero())
    return f"on the GPU {count:,} other elements of this output differ" if count else None
