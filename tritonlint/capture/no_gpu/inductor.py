"""Lets Inductor write its code and run its wrappers, without compiling or timing a Triton kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from tritonlint.capture.no_gpu import generated
from tritonlint.capture.no_gpu.triton_driver import MILLISECONDS
from tritonlint.capture.no_gpu.unknown import can_compute
from tritonlint.capture.patching import after_import, wrap

_HOMES_OF_THE_AUTOTUNER = ("runtime.triton_heuristics", "triton_heuristics", "triton_ops.autotune")  # newest first


def install() -> None:
    for home in _HOMES_OF_THE_AUTOTUNER:
        after_import(f"torch._inductor.{home}", _skip_kernels)
    after_import("torch._inductor.select_algorithm", _take_first_template)
    after_import("torch._inductor.runtime.benchmarking", _skip_benchmarks)
    after_import("torch._inductor.compile_fx", _skip_cuda_graphs)
    after_import("torch._inductor.cudagraph_utils", _allow_cuda_graphs)
    after_import("torch._inductor.fx_passes.joint_graph", _fold_constants_on_the_host)


def _skip_kernels(heuristics: ModuleType) -> None:
    autotuner = heuristics.CachingAutotuner
    precompile = autotuner.precompile

    def run(kernel: Any, *args: object, stream: int = 0, benchmark_run: bool = False, **kwargs: object) -> None:
        pick_config(kernel, stream, **kwargs)
        if not benchmark_run:
            generated.run_generated(kernel, args, kwargs)

    def pick_config(kernel: Any, stream: int, **kwargs: object) -> None:
        if getattr(kernel, "inductor_meta", {}).get("store_cubin"):
            # A C++ wrapper's text holds what Triton's compiler says of the kernel: its arguments and shared memory.
            if not kernel.launchers:
                kernel.configs = kernel.configs[:1]
                precompile(kernel)
            # It is saved by name, and another export, even a failed one, may have had a kernel of that name since.
            grid = [kwargs["grid"]] if "grid" in kwargs else []  # up to torch 2.6
            kernel.save_gpu_kernel(*grid, stream, kernel.launchers[0])
        elif not kernel.launchers:  # passes that time kernels go on to ask for the register count
            kernel.launchers = [SimpleNamespace(config=kernel.configs[0], n_regs=32, n_spills=0, shared=0)]

    def use_first_config(_original: object, kernel: Any, stream: int) -> bool:
        """Stand in for what torch 2.16 calls when an exported kernel asserts, and say that it was not tuned."""
        pick_config(kernel, stream)
        return False

    wrap(autotuner, "use_first_config", use_first_config)
    autotuner.precompile = lambda *_args, **_kwargs: None
    autotuner.run = run


def _take_first_template(selection: ModuleType) -> None:
    """Make autotuning take the first Triton template, so that there is a kernel to lint."""

    def select(original: Callable[..., Any], selector: Any, *args: Any, **kwargs: Any) -> Any:
        def first(choices: list[Any]) -> list[Any]:
            for narrow in getattr(selector, "preprocessing_fns", ()):  # the user's choice by name
                choices = narrow(choices)
            templates = [choice for choice in choices if isinstance(choice, selection.TritonTemplateCaller)]
            return (templates or choices)[:1]  # Inductor does not time a lone choice

        if "choices" in kwargs:
            return original(selector, *args, **{**kwargs, "choices": first(kwargs["choices"])})
        position = next(number for number, argument in enumerate(args) if isinstance(argument, list))
        return original(selector, *args[:position], first(args[position]), *args[position + 1 :], **kwargs)

    wrap(selection.AlgorithmSelectorCache, "__call__", select)


def _skip_benchmarks(benchmarking: ModuleType) -> None:
    for kind in vars(benchmarking).values():
        if isinstance(kind, type) and issubclass(kind, benchmarking.Benchmarker):
            for name in ("benchmark_gpu", "benchmark_gpu_with_cuda_graph"):
                wrap(kind, name, lambda *_args, **_kwargs: MILLISECONDS)


def _skip_cuda_graphs(compile_fx: ModuleType) -> None:
    wrap(compile_fx, "cudagraphify", lambda _original, model, *_args, **_kwargs: model)


def _allow_cuda_graphs(utilities: ModuleType) -> None:
    """Compile as for CUDA graphs, although the mock's allocator could not record one."""
    wrap(utilities, "check_caching_allocator_for_cudagraphs", lambda _original: None)


def _fold_constants_on_the_host(joint_graph: ModuleType) -> None:
    """Have the pass that folds constants compute them on the CPU.

    It runs operators on tensors of one element and writes the results into the graph. Before torch 2.9 the mock
    does not compute them.
    """

    def run(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with _scalars_on_the_host()():
            return original(*args, **kwargs)

    if not can_compute():
        wrap(getattr(joint_graph, "UniformValueConstantFolder", None), "run", run)


@functools.cache
def _scalars_on_the_host() -> type[Any]:
    """Return a dispatch mode that repeats on the CPU each operator on GPU scalars, and copies the result back.

    The class is made in a function because torch must not be imported before the user imports it.
    """
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_flatten, tree_map

    def is_scalar(tensor: torch.Tensor) -> bool:
        return type(tensor) in (torch.Tensor, torch.nn.Parameter) and bool(tensor.numel() == 1)

    def on_the_host(value: object) -> object:
        if isinstance(value, torch.device):
            return torch.device("cpu")
        return value.cpu() if isinstance(value, torch.Tensor) else value

    class ScalarsOnTheHost(TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
            result = operator(*args, **(kwargs or {}))
            if not isinstance(result, torch.Tensor) or not result.is_cuda:
                return result
            tensors = [value for value in tree_flatten((result, args, kwargs))[0] if isinstance(value, torch.Tensor)]
            is_fresh = not any(value.alias_info for value in operator._schema.returns)
            if is_fresh and all(map(is_scalar, tensors)):
                args, kwargs = tree_map(on_the_host, (args, kwargs or {}))
                result.copy_(operator(*args, **kwargs).to(result.dtype))
            return result

    return ScalarsOnTheHost
