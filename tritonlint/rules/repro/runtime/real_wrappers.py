"""Runs a wrapper as it is, with the installed torch's Inductor, which compiles and tunes its kernels."""

import atexit
import importlib.util
import os
import shutil
import sys
import tempfile
from typing import Any

import torch

from tritonlint.rules.repro.runtime.verdicts import DEVICE, CannotRun, gist


def load_wrapper(text: str) -> Any:
    """Import a wrapper from a file, since Triton reads a kernel's source from there."""
    folder = tempfile.mkdtemp(prefix="tritonlint_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    name, path = os.path.basename(folder), os.path.join(folder, "wrapper.py")
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise CannotRun("the wrapper cannot be imported")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (ImportError, AttributeError) as error:
        raise CannotRun(f"torch {torch.__version__} cannot load this wrapper: {gist(error)}") from None
    return module


def call_wrapper(module: Any, inputs: list[tuple[dict[str, Any], Any]], fill: int) -> Any:
    """Call a wrapper, with `fill` in each buffer that it allocates. Each input comes with its description."""

    def filled(size: Any, stride: Any, dtype: Any, device: Any = DEVICE) -> Any:
        tensor = torch.empty_strided(size, stride, dtype=dtype, device=device)
        torch.empty(0, dtype=dtype, device=device).set_(tensor.untyped_storage()).fill_(fill)
        return tensor

    vars(module).update({given["name"]: value for given, value in inputs if given["is_constant"]})
    vars(module).update(empty_strided_cuda=filled, empty_strided=filled)
    torch.manual_seed(0)
    returned = module.call([value for given, value in inputs if not given["is_constant"]])
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return returned
