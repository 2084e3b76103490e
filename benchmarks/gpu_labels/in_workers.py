"""What `label.py` does in the processes that import torch. The label rests on no code of tritonlint's."""

from __future__ import annotations

import gc
import os
import runpy
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from msgspec.structs import replace

from tritonlint.capture import settings, startup
from tritonlint.capture.no_gpu import budget
from tritonlint.capture.no_gpu.devices import DEFAULT_GPU

CHAINS_PER_PROGRAM = 2
# By the narrowest float type that a script names. A compiled kernel rounds less often than eager mode.
TOLERANCES = {"bfloat16": 5e-2, "float16": 1e-2, "": 1e-3}


def generated(seed: int, number: int) -> list[str]:
    """Cut a generated program into small ones, so that one chain's fault hides few others."""
    from tritonlint.sweep.generate.chains import generate

    program = generate(seed, number)
    starts = range(0, len(program.chains), CHAINS_PER_PROGRAM)
    return [replace(program, chains=program.chains[at : at + CHAINS_PER_PROGRAM]).text() for at in starts]


def label(script: Path) -> tuple[str, str, bool]:
    """Return the script's label, what shows it, and whether this process can still use the GPU."""
    import torch
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    precompile = CachingAutotuner.precompile

    def first_config_only(kernel: Any, *args: Any, **kwargs: Any) -> None:
        """Spare the autotuning. Inductor's own option for that would change the code that is linted."""
        kernel.configs = kernel.configs and kernel.configs[:1]
        precompile(kernel, *args, **kwargs)

    expected = None
    try:
        _start_afresh(tempfile.gettempdir())
        expected = _results(script, lambda function, **_: function)
        _start_afresh(script.with_name("cache"))
        with patch.object(CachingAutotuner, "precompile", first_config_only):
            actual = _results(script, torch.compile)
    except Exception as error:
        detail, is_healthy = _one_line(error), _is_healthy()
        return "invalid" if expected is None else "raised" if is_healthy else "wrong", detail, is_healthy
    tolerance = next(tolerance for name, tolerance in TOLERANCES.items() if name in script.read_text())
    return (*_compared(expected, actual, tolerance), True)


def _results(script: Path, compiler: Callable[..., Any]) -> dict[str, tuple[Any, int]]:
    """Run a script. Return the arguments and results of its compiled calls and the gradients, each with its address."""
    import torch
    from torch.utils._pytree import tree_leaves

    results, tensors = {}, {}

    def recorded(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        def call(*inputs: Any) -> Any:
            outputs = compiler(function, **options)(*inputs)
            for kind, values in (("input", inputs), ("output", outputs)):
                for at, value in enumerate(map(torch.as_tensor, tree_leaves(values))):
                    name = f"{kind} {at} ({len(tensors)})"
                    tensors[name], results[name] = value, (value.detach().to("cpu", copy=True), value.data_ptr())
            return outputs

        return call

    recording = script.with_name("recording.py")
    recording.write_text(script.read_text().replace("torch.compile(", "recorded("))
    runpy.run_path(str(recording), {"recorded": recorded}, "program")
    for name, tensor in tensors.items():
        if name.startswith("input") and tensor.is_leaf and tensor.requires_grad:
            gradient = torch.zeros_like(tensor) if tensor.grad is None else tensor.grad
            results[f"the gradient of {name}"] = gradient.cpu(), 0
    return results


def _compared(expected: dict[str, Any], actual: dict[str, Any], tolerance: float) -> tuple[str, str]:
    import torch

    if expected.keys() != actual.keys():
        return "wrong", "it has other results"
    for name, (wanted, _) in expected.items():
        found = actual[name][0]
        if (wanted.shape, wanted.dtype) != (found.shape, found.dtype):
            return "wrong", f"{name} is {found.dtype}{list(found.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        if wanted.is_floating_point() or wanted.is_complex():
            wanted, found = (
                tensor.to(torch.complex128 if tensor.is_complex() else float) for tensor in (wanted, found)
            )
            typical = max(1, float(wanted.abs().nan_to_num(0, 0).mean().nan_to_num(0, 0)))
            differs = ~torch.isclose(found, wanted, tolerance, tolerance * typical, equal_nan=True)
        else:
            differs = found != wanted
        if differs.any():
            first = f"{found[differs][0].item()}, not {wanted[differs][0].item()}"
            return "wrong", f"{name} differs in {int(differs.sum())} of {differs.numel()} elements: {first}"
    owners: dict[int, str] = {}
    for name, (_, address) in actual.items():
        owner = owners.setdefault(address, name)
        if address and expected[owner][1] != expected[name][1]:
            return "aliased", f"{name} has the memory of {owner}"
    return "right", ""


def _is_healthy() -> bool:
    import torch

    try:
        torch.cuda.synchronize()
    except RuntimeError:  # a bad address or a failed assert sticks to the CUDA context
        return False
    return True


def start_mock() -> None:
    startup.start(settings.Capture(gpu=DEFAULT_GPU, coverage=True, values=True))


def run_on_mock(script: Path) -> str | None:
    """Run a script as `tritonlint run --no-gpu --values` does, and return what it raises."""
    folder = script.with_name("mock")
    startup.start(settings.current()._replace(folders=(str(folder),)))
    with tempfile.TemporaryDirectory() as cache, budget.separate():
        _start_afresh(cache)
        try:
            runpy.run_path(str(script), run_name="program")
        except Exception as error:
            return _one_line(error)
    return None


def _start_afresh(cache: Path | str) -> None:
    import torch._dynamo
    from torch._inductor.utils import clear_caches

    torch._dynamo.reset()
    clear_caches()
    torch.manual_seed(0)
    os.environ.update(
        TORCHINDUCTOR_CACHE_DIR=str(cache), TRITON_CACHE_DIR=os.path.join(tempfile.gettempdir(), "triton")
    )
    gc.collect()
    gc.freeze()  # or the collector goes through all of torch again and again


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:300]
