# mypy: allow-untyped-decorators
"""The experiments on a launch itself: on its grid, and on how a scalar arrives."""

from typing import Any

import torch
import triton
import triton.language as tl

from tritonlint.rules.repro.runtime.compiling import compile_kernel
from tritonlint.rules.repro.runtime.recording import new_log
from tritonlint.rules.repro.runtime.verdicts import DEVICE, Verification, gist


def check_grid(entry: Any, grid: list[int]) -> Verification:
    log = new_log([0, 0, 0], 0)
    entry[(1, 1, 1)](log)
    torch.cuda.synchronize()
    try:
        entry[tuple(grid)](log)
    except (RuntimeError, OverflowError) as error:
        if isinstance(error, RuntimeError) and "invalid argument" not in str(error):
            raise
        return "confirmed", f"the grid {tuple(grid)} is refused, while (1, 1, 1) launches: {gist(error)}"
    torch.cuda.synchronize()
    return "not-reproduced", f"the grid {tuple(grid)} launches"


@triton.jit
def receive(out: tl.tensor, argument: tl.tensor) -> None:
    """Store the argument as it arrived, and whether it compares as greater than an int32 -1."""
    received = argument
    tl.store(out, received.to(tl.int64))
    tl.store(out + 1, (tl.full([], -1, tl.int32) < received).to(tl.int64))


def check_scalar(parameter: str, declared: str, passed: float, constant: int | None) -> Verification:
    """Send the value through Triton's launcher, under the type that the signature declares."""
    out = torch.zeros(2, dtype=torch.int64, device=DEVICE)
    constants = {"argument": constant} if declared == "constexpr" else {}
    launch = compile_kernel(receive, {"out": "*i64", "argument": declared}, constants)[1, 1, 1]
    launch(out, 1)  # the control: if even this raises, the fault is another
    try:
        launch(out, passed)
    except (OverflowError, TypeError) as error:
        return "confirmed", f"Triton's launcher takes 1 as '{declared}' but refuses {passed}: {gist(error)}"
    received, is_above_minus_one = out.tolist()
    if received != int(passed):
        return "confirmed", f"{parameter} is passed as {passed} and arrives as {received} through '{declared}'"
    if passed >= 0 and not is_above_minus_one:
        return "confirmed", f"{parameter} = {passed} arrives unsigned: on the GPU, an int32 -1 < {parameter} is false"
    return "not-reproduced", f"{parameter} arrives as {received}, and compares as a signed number"
