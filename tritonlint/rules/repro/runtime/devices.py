# mypy: allow-untyped-decorators
"""Repeats a wrapper's handling of devices around a tiny kernel, in a thread that has never used CUDA."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import torch
import triton
import triton.language as tl

from tritonlint.rules.repro.runtime.compiling import compile_kernel
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification, gist


@triton.jit
def write_one(out: tl.tensor) -> None:
    tl.store(out, 1)


def launch_in_fresh_thread(gpus: dict[str, Any], calls_set_device: bool) -> str | None:
    """Return how the launch fails, or None. `gpus` has the caller's current device and each that the wrapper names."""
    with torch.cuda.device(gpus["kernel"]):
        launch = compile_kernel(write_one, {"out": "*i32"}, {})[1, 1, 1]
    out = torch.zeros(1, dtype=torch.int32, device="cpu" if gpus["buffers"] is None else gpus["buffers"])
    stream = torch.cuda.current_stream(gpus["stream"]).cuda_stream
    torch.cuda.synchronize(gpus["buffers"])

    def call() -> None:
        if gpus["caller"]:
            torch.cuda.set_device(gpus["caller"])
        with nullcontext() if gpus["guard"] is None else torch.cuda.device(gpus["guard"]):
            if calls_set_device:
                torch.cuda.set_device(gpus["guard"])
            launch(out, stream=stream)
            torch.cuda.synchronize()

    with ThreadPoolExecutor(1) as thread:
        error = thread.submit(call).exception()
    if error is None:
        return None if out.item() == 1 else "the kernel's store is lost"
    if not any(word in str(error) for word in ("context", "resource handle", "illegal memory", "cannot be accessed")):
        raise error
    return gist(error)


def check_device(gpus: dict[str, Any], calls_set_device: bool) -> Verification:
    """Confirm that a launch fails when it is made as the wrapper makes it, and works under a proper guard."""
    count = torch.cuda.device_count()
    needed = 1 + max(gpu or 0 for gpu in gpus.values())
    if needed > count:
        raise CannotRun(f"it takes {needed} GPUs to try, and this machine has {count}")
    for caller in range(min(count, 2)):
        guarded = {**dict.fromkeys(gpus, gpus["kernel"]), "caller": caller}
        if failure := launch_in_fresh_thread(guarded, True):
            raise CannotRun(f"even a guarded launch fails: {failure}")
        if failure := launch_in_fresh_thread({**gpus, "caller": caller}, calls_set_device):
            setting = "a thread whose current GPU is another" if caller else "a fresh thread"
            return "confirmed", f"from {setting}, a guarded launch works and one made as here fails: {failure}"
    second = "and from one on a second GPU" if count > 1 else "and there is no second GPU to try"
    return "not-reproduced", f"with Triton {triton.__version__}, such a launch works from a fresh thread, {second}"
