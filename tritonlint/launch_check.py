"""`check_launch`, the one public function that takes a kernel itself, and so needs Triton."""

from __future__ import annotations

from typing import Any

from tritonlint.api import lint_source
from tritonlint.results import Report


def check_launch(kernel: Any, grid: Any, /, *args: Any, **kwargs: Any) -> Report:
    """Check the launch `kernel[grid](*args, **kwargs)` under every autotune config, without compiling or running it.

    Tensors may be meta, fake or real. Raises TypeError if `kernel` is no `@triton.jit` function or the arguments
    do not fit it.
    """
    from tritonlint.capture.launches.record import describe  # which imports Triton

    return lint_source(describe(kernel, args, {**kwargs, "grid": grid, "warmup": False}), "<launch>")
