"""A mock GPU, on which an unmodified program compiles as it would on a real one. No kernel runs."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from tritonlint.capture import settings
from tritonlint.capture.patching import after_import, before_import

NOTICE = (
    "No kernel runs on the mock GPU, so GPU tensors read as zeros: a branch on their values may go another way, and "
    "an assert on them may fail. Passes that time kernels are off: matmul padding, and autotuning, which takes the "
    "first Triton template."
)
REFUSAL_FILE = "no-gpu-refused"  # in the capture's folders, if a process could not be given the mock


class MockUnavailable(Exception):
    """Says, in one line, what to install."""


@functools.cache
def install() -> None:
    """Call before torch is imported. Nothing costs time until it is."""
    from tritonlint.capture.no_gpu import cpp, eager, inductor, triton_driver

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
    after_import("torch", eager.replace_library_calls)
    after_import("triton.backends", triton_driver.replace_driver)
    inductor.install()
    cpp.install()


def check_installation() -> None:
    """Raise now what importing torch in this interpreter would."""
    from importlib.util import find_spec

    from tritonlint.capture.no_gpu import runtime

    torch = find_spec("torch")
    runtime.find_tools((torch and torch.submodule_search_locations) or [])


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
    for folder in settings.current().folders:
        Path(folder, REFUSAL_FILE).write_text(reason)
    raise SystemExit(f"tritonlint: {reason}")
