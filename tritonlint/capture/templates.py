"""Writes down the launch of every template config that autotuning could pick, so that each of them is checked.

Inductor writes a kernel for each config and times it on buffers of the operator's sizes. Only the winner's launch gets
into a wrapper, and which one wins changes from run to run. So the timed launches of each operator go into a wrapper of
their own, in Inductor's format. It is only ever read.
"""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tritonlint.capture import settings
from tritonlint.capture.inbox import deliver
from tritonlint.capture.patching import after_import, wrap

FOLDER = "autotuning"
HEADING = "# The configs that autotuning chooses among"
_IMPORTS = """\
import torch
from torch._dynamo.testing import rand_strided
from torch._inductor.async_compile import AsyncCompile
from torch._C import _cuda_getCurrentRawStream as get_raw_stream

assert_size_stride = torch._C._dynamo.guards.assert_size_stride
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
async_compile = AsyncCompile()
"""


@functools.cache
def install() -> None:
    after_import("torch._inductor.select_algorithm", _attach)


def _attach(selection: ModuleType) -> None:
    def select(original: Callable[..., Any], selector: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        capture = settings.current()
        choices = kwargs["choices"] if "choices" in kwargs else args[0]
        for narrow in getattr(selector, "preprocessing_fns", ()):  # the user's choice by name
            choices = narrow(choices)
        templates = [choice for choice in choices if isinstance(choice, selection.TritonTemplateCaller)]
        templates = [choice for choice in templates if choice.layout.device.type == "cuda"]
        if capture.coverage and templates and len(choices) > 1:
            text = _wrapper(name, templates).encode()
            for folder in capture.folders:
                deliver(folder, Path(FOLDER, f"{name}-{hashlib.sha256(text).hexdigest()[:16]}.py"), text)
        return original(selector, name, *args, **kwargs)

    wrap(selection.AlgorithmSelectorCache, "__call__", select)


def _wrapper(operator: str, choices: list[Any]) -> str:
    kernels, results = [], []
    body: list[str] = []
    inputs: dict[str, Any] = {}  # their layouts, by name

    def allocated(shape: Any, strides: Any, dtype: Any) -> str:
        name = f"buf{len(body)}"
        body.append(f"{name} = empty_strided_cuda({tuple(shape)}, {tuple(strides)}, {dtype})")
        return name

    for number, choice in enumerate(choices):
        request = choice.bmreq
        written = {node.get_name() for node in choice.mutated_inputs or ()}
        arguments = []
        for layout in request.input_tensor_meta:
            if layout.name in written:
                arguments.append(allocated(layout.sizes, layout.strides, layout.dtype))
            else:
                name = next((name for name, known in inputs.items() if known == layout), f"arg{len(inputs)}_1")
                inputs[name] = layout
                arguments.append(name)
        output = request.output_tensor_meta
        results.append(allocated(output.sizes, output.strides, output.dtype))
        arguments.append(results[-1])
        for extra in request.extra_args:  # sizes, a workspace, and the grid
            if isinstance(extra, str) or hasattr(extra, "numel"):
                size = request.workspace_size if isinstance(extra, str) else extra.numel() * extra.element_size()
                arguments.append(allocated([size], [1], "torch.uint8"))
                if getattr(request, "workspace_zero_fill", True):
                    body.append(f"{arguments[-1]}.zero_()")
            else:
                arguments.append(str(extra))
        source = Path(request.module_path).read_text()
        kernel = f"{request.kernel_name}_{number}"
        kernels.append(f"{kernel} = async_compile.triton({request.kernel_name!r}, '''{source}''', device_str='cuda')")
        body.append(f"{kernel}.run({', '.join(arguments)}, stream=stream0)")

    layouts = {name: f"{tuple(layout.sizes)}, {tuple(layout.strides)}" for name, layout in inputs.items()}
    device = choices[0].layout.device
    lines = [
        f"{HEADING} for {operator}, each launched as it is for timing. tritonlint wrote this file.",
        _IMPORTS,
        *kernels,
        "\ndef call(args):",
        f"    {', '.join(inputs)}, = args",
        *(f"    assert_size_stride({name}, {layout})" for name, layout in layouts.items()),
        f"    with torch.cuda._DeviceGuard({device.index}):",
        f"        torch.cuda.set_device({device.index})",
        f"        stream0 = get_raw_stream({device.index})",
        *(f"        {statement}" for statement in body),
        f"    return ({', '.join(results)}, )",
        "\ndef benchmark_compiled_module():",
        *(
            f"    {name} = rand_strided({layouts[name]}, device='{device}', dtype={inputs[name].dtype})"
            for name in inputs
        ),
        f"    return call([{', '.join(inputs)}])\n",
    ]
    return "\n".join(lines)
