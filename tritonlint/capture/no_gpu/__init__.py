"""A mock GPU, on which an unmodified program compiles as it would on a real one, and computes on the CPU.

A real CUDA build of torch is used. The mock replaces only what lies under it:

    x = torch.randn(8, device="cuda")   `runtime`, `memory`: cudaMalloc maps host memory, and no CUDA kernel runs
    y = torch.conv2d(...)               `eager`, `operators`, `on_cpu`: the CPU kernel runs over the same bytes
    torch.compile(f)(x)                 `inductor`, `generated`, `cpp`: the code is written, and the wrapper runs
    kernel[grid](x)                     `triton_driver`, `launching`: tritonlint's evaluator runs the kernel

So `x` has its true size, strides and device, which are all that the compiler looks at. It has its true values too,
within a `budget`. What is not computed is `unknown`, and so is all that is made from it.
"""

from __future__ import annotations

import atexit
import functools
import os
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from tritonlint.capture import mirror, settings
from tritonlint.capture.no_gpu.requirements import MockUnavailable
from tritonlint.capture.patching import after_import, before_import

# Shown to the user after each run on the mock.
NOTICE = (
    "The mock GPU computes on the CPU, and values past its budget are unknown. Passes that time kernels are off: "
    "matmul padding, and autotuning, which takes the first Triton template."
)
REFUSAL_FILE = "no-gpu-refused"  # is written to the capture's folders if a process could not be given the mock


@functools.cache
def install() -> None:
    """Arrange for the mock to be set up when torch is imported, which must not have happened yet."""
    from tritonlint.capture.no_gpu import budget, cpp, eager, inductor, triton_driver

    if "torch" in sys.modules:
        raise MockUnavailable(
            "torch was imported before the mock GPU: start the command with `tritonlint run --no-gpu`"
        )
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # as CPU runners often have it
        del os.environ["CUDA_VISIBLE_DEVICES"]
    os.environ.update(
        PYTORCH_NO_CUDA_MEMORY_CACHING="1",  # so that no tensor shows what an earlier one held
        TORCHINDUCTOR_COMPILE_THREADS="1",
        TORCHINDUCTOR_SHAPE_PADDING="0",
    )
    before_import("torch", _load_runtime)
    after_import("torch", eager.replace_kernels)
    after_import("triton.backends", triton_driver.replace_driver)
    after_import("triton.testing", triton_driver.skip_timing)
    mirror.listeners.append(lambda _wrapper: budget.add_for_compilation())
    inductor.install()
    cpp.install()


def _load_runtime(torch: ModuleType) -> None:
    from tritonlint.capture.no_gpu import runtime
    from tritonlint.capture.no_gpu.devices import mocked_device

    try:
        runtime.load(mocked_device(), torch.__path__)
    except MockUnavailable as error:
        _refuse(str(error))
    # Autograd's thread aborts the process if it is still tidying up at exit. A real GPU's last wait gives it the time.
    atexit.register(time.sleep, 0.2)


def _refuse(reason: str) -> NoReturn:
    """End this process, and leave the reason where the command that started the capture will find it."""
    for folder in settings.current().folders:
        Path(folder, REFUSAL_FILE).write_text(reason)
    raise SystemExit(f"tritonlint: {reason}")
