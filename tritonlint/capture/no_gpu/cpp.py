"""Lets `cpp_wrapper` and AOTInductor write their C++ without building it, which takes a CUDA toolkit and minutes.

So that the program can go on, calling such a graph runs its operators in eager mode. The results count as unknown,
since they say nothing of the generated code.
"""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tritonlint.capture.no_gpu import memory
from tritonlint.capture.patching import after_import, wrap

_packaged: dict[object, Any] = {}  # the exported program in each package that this process wrote


def install() -> None:
    after_import("torch._inductor.codecache", _write_without_building)
    after_import("torch._inductor.graph", lambda graph: wrap(graph.GraphLowering, "compile_to_module", _to_module))
    after_import("torch._inductor", _remember_packages)


def _write_without_building(codecache: ModuleType) -> None:
    wrap(getattr(codecache, "CppWrapperCodeCache", None), "load_pybinding", _load_binding)
    wrap(getattr(codecache, "FxGraphCache", None), "_lookup_graph", _miss_cpp_wrappers)
    wrap(getattr(codecache, "AotCodeCompiler", None), "compile", functools.partial(_write_model, codecache))


def _load_binding(load: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    device = args[2] if len(args) > 2 else kwargs.get("device_type", "cpu")
    return _never_built if device.startswith("cuda") else load(*args, **kwargs)


def _never_built(*_args: object) -> None:
    raise RuntimeError("tritonlint's mock GPU does not build C++ wrappers, so this one cannot be called")


def _to_module(compile_to_module: Callable[..., Any], graph: Any) -> Any:
    """Give a wrapper that was never built a `call` that interprets its FX graph."""
    from torch.fx import Interpreter

    module = compile_to_module(graph)
    if getattr(module, "inductor_entry", None) is _never_built:
        module.call = lambda inputs, operators=graph.module: list(_unknown(Interpreter(operators).boxed_run(inputs)))
    return module


def _unknown(results: Any) -> Any:
    import torch

    for result in torch.utils._pytree.tree_leaves(results):
        if type(result) is torch.Tensor and torch._C._has_storage(result) and (block := memory.block_of(result)):
            block.forget("a C++ wrapper is not built, so its graph ran in eager mode")
    return results


def _miss_cpp_wrappers(look_up: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Turn a cache hit on a C++ wrapper into a miss, since an entry lacks the FX graph that `_to_module` needs."""
    result = look_up(*args, **kwargs)
    if isinstance(result, tuple) and "CppWrapperCodeCache" in getattr(result[0], "source_code", ""):
        return None, result[1]
    return result


def _write_model(codecache: ModuleType, build: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Write an AOTInductor model's sources, and return their paths where torch expects those of what was built."""
    given = inspect.signature(build).bind(*args, **kwargs).arguments
    if given["device_type"] != "cuda":
        return build(*args, **kwargs)
    options = codecache.config.aot_inductor
    folder, _ = codecache.split_aot_inductor_output_path(options.output_path)
    if "source_code" in given:  # torch 2.6 has one file
        _, whole = codecache.write(given["source_code"], "cpp", specified_dir=folder)
        return [*given["additional_files"], whole] if options.package else whole
    _, wrapper = codecache.write(given["wrapper_code"], "wrapper.cpp", specified_dir=folder)
    _, kernels = codecache.write(given["kernel_code"], "kernel.cpp", specified_dir=folder)
    return [*given["additional_files"], wrapper, kernels] if options.package else wrapper


def _remember_packages(inductor: ModuleType) -> None:
    """Make loading a package that this process wrote give its exported program, since the package has no library."""

    def identity(package: Any) -> object:
        return os.path.realpath(package) if isinstance(package, (str, os.PathLike)) else package

    def write(original: Callable[..., Any], exported_program: Any, *args: Any, **kwargs: Any) -> Any:
        package = original(exported_program, *args, **kwargs)
        _packaged[identity(package)] = exported_program
        return package

    def load(original: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> Any:
        program = _packaged.get(identity(path))
        if program is None:
            return original(path, *args, **kwargs)
        module = program.module()
        module.register_forward_hook(lambda _module, _inputs, results: _unknown(results))
        return module

    wrap(inductor, "aoti_compile_and_package", write)
    wrap(inductor, "aoti_load_package", load)
