"""Runs a wrapper of any release. Its tensors and extern calls are real; its Triton launches are only looked at."""

import ast
import builtins
import importlib
import inspect
import re
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from tritonlint.rules.repro.runtime.full_size import TORCH_DTYPES
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification, require_memory


class Inert:
    """Stands in for what the run does not depend on: metadata classes, grids, profiling hooks."""

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self


class RunEnded(BaseException):
    """Carries a verdict out of the wrapper."""


class StubKernel:
    """A kernel that is never compiled. Launching it calls `on_launch` with the arguments."""

    def __init__(self, function: Any, metadata: dict[str, Any], on_launch: Callable[..., None]) -> None:
        self.parameters = inspect.signature(function).parameters
        self.metadata, self.on_launch = metadata, on_launch

    def run(self, *arguments: Any, grid: Any = None, stream: Any = None, **keywords: Any) -> None:
        self.on_launch(self, arguments, keywords)


def example_tensor(size: list[int], stride: list[int], dtype: Any, device: Any, **_: Any) -> torch.Tensor:
    count = 1 + sum((extent - 1) * step for extent, step in zip(size, stride, strict=True)) if all(size) else 0
    require_memory(count * dtype.itemsize)
    return torch.zeros(count, dtype=dtype, device=device).as_strided(size, stride)


def stand_ins(on_launch: Callable[..., None]) -> dict[str, Any]:
    """Return a stand-in for each name that generated code imports from Inductor, since those move between releases."""

    def heuristic(*_: Any, **metadata: Any) -> Callable[[Any], StubKernel]:
        return lambda function: StubKernel(function, metadata, on_launch)

    def define_kernel(*texts: str, **_: Any) -> Any:
        module = run_module(max(texts, key=len), "kernel", names)
        return next(value for value in module.values() if isinstance(value, StubKernel))

    def call_once(function: Callable[[], Any], *_: Any, **__: Any) -> None:
        function()
        raise RunEnded("not-reproduced", "the wrapper runs to its end")

    kinds = "pointwise reduction persistent_reduction cooperative_reduction split_scan template foreach user_autotune"
    heuristics = dict.fromkeys([*kinds.split(), "fixed_config"], heuristic)
    compiler = type("AsyncCompile", (Inert,), {"triton": staticmethod(define_kernel)})
    names: dict[str, Any] = {
        **heuristics,
        "triton_heuristics": SimpleNamespace(**heuristics),
        "AsyncCompile": compiler,
        "rand_strided": example_tensor,
        "print_performance": call_once,
        "compiled_module_main": lambda name, benchmark: benchmark(times=1, repeat=1),
        "_align": lambda size: -(-size // 64) * 64,
        "cache_dir": lambda: "",
        "extern_kernels": ExternKernels(),
        "jit": lambda function=None, **_: function or (lambda later: later),
    }
    return names


class ExternKernels:
    """Stands in for `extern_kernels`, and imports Inductor's own only when the wrapper calls one."""

    def __getattr__(self, name: str) -> Any:
        importlib.import_module("torch._inductor.lowering")  # registers them, and takes seconds
        return getattr(importlib.import_module("torch._inductor.select_algorithm").extern_kernels, name)


def run_module(text: str, filename: str, names: dict[str, Any]) -> dict[str, Any]:
    """Run generated code with `names` in place of what it imports from Inductor and Triton. Return its globals."""
    replaced = type("Replaced", (Inert,), {name: staticmethod(value) for name, value in names.items()})()

    def lenient_import(module: str, *arguments: Any) -> Any:
        wanted = arguments[2] if len(arguments) > 2 else None
        is_inductors = module.startswith(("torch._inductor", "torch._dynamo", "torchinductor"))
        if module.startswith("triton") or (is_inductors and wanted):
            return replaced
        if is_inductors:
            return torch
        real = builtins.__import__(module, *arguments)
        return real if all(hasattr(real, name) for name in wanted or ()) else replaced

    namespace = {"__name__": "__main__" if filename == "wrapper" else filename, "__file__": filename}
    scope: dict[str, Any] = {**namespace, "__builtins__": {**vars(builtins), "__import__": lenient_import}}
    # Templates of older releases name their grid functions in full.
    for statement in ast.parse(re.sub(r"torch\._inductor\.kernel[\w.]+\(", "(lambda *_: None)(", text)).body:
        try:
            exec(compile(ast.Module([statement], []), filename, "exec", dont_inherit=True), scope)
        except AttributeError:
            # An alias of something that the installed torch lacks.
            if not isinstance(statement, ast.Assign) or not isinstance(statement.value, ast.Attribute):
                raise
            scope[ast.unparse(statement.targets[0])] = Inert()
    return scope


def run_wrapper(text: str, on_launch: Callable[..., None]) -> Verification:
    try:
        run_module(text, "wrapper", stand_ins(on_launch))
    except RunEnded as end:
        return end.args[0], end.args[1]
    raise CannotRun("the wrapper has no benchmark code to give it example inputs")


def is_running_line(frames: list[traceback.FrameSummary], lines: list[int]) -> bool:
    """Return whether the wrapper's innermost frame is on one of these lines."""
    innermost = [frame for frame in frames if frame.filename == "wrapper"][-1:]
    return any(frame.lineno in lines for frame in innermost)


def check_name(text: str, lines: list[int], name: str) -> Verification:
    try:
        return run_wrapper(text, lambda *_: None)
    except NameError as error:
        frames = traceback.extract_tb(error.__traceback__)
        if f"'{name}'" not in str(error) or not is_running_line(frames[-1:], lines):
            raise
        return "confirmed", f"running the wrapper raises {type(error).__name__} at this line: {error}"


def check_value_count(text: str, lines: list[int]) -> Verification:
    try:
        return run_wrapper(text, lambda *_: None)
    except (IndexError, TypeError, ValueError) as error:
        if not is_running_line(traceback.extract_tb(error.__traceback__)[-1:], lines):
            raise
        return "confirmed", f"running the wrapper raises {type(error).__name__} at this line: {error}"


def check_pointer_type(text: str, lines: list[int], parameter: str) -> Verification:
    def on_launch(kernel: StubKernel, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if not is_running_line(traceback.extract_stack(), lines):
            return
        signature = (kernel.metadata.get("triton_meta") or kernel.metadata["meta"])["signature"]
        declared = signature.get(parameter) or signature[list(kernel.parameters).index(parameter)]
        passed = {**dict(zip(kernel.parameters, arguments, strict=False)), **keywords}[parameter]
        if isinstance(passed, Inert):
            raise CannotRun(f"the installed torch cannot make the argument {parameter}")
        wanted = TORCH_DTYPES[declared.lstrip("*k")] if declared.startswith("*") else None
        found = str(passed.dtype).removeprefix("torch.") if isinstance(passed, torch.Tensor) else None
        if found != wanted or (isinstance(passed, float) and declared[0] in "iu"):
            what = f"a {found} tensor" if found else repr(passed)
            raise RunEnded("confirmed", f"the running wrapper passes {what} as {parameter}, declared '{declared}'")

    return run_wrapper(text, on_launch)


def check_argument_count(text: str, lines: list[int]) -> Verification:
    def on_launch(kernel: StubKernel, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if not is_running_line(traceback.extract_stack(), lines):
            return
        extra = len(kernel.metadata.get("inductor_meta", {}).get("extra_launcher_args", ()))
        # Only a constexpr has an annotation.
        wanted = extra + sum(parameter.annotation is parameter.empty for parameter in kernel.parameters.values())
        # Some releases also pass the constexprs of a user's kernel.
        most = extra + len(kernel.parameters) if kernel.metadata.get("custom_kernel") else wanted
        passed = len(arguments) + len(keywords)
        if not wanted <= passed <= most:
            raise RunEnded("confirmed", f"the running wrapper passes {passed} arguments; the kernel takes {wanted}")

    return run_wrapper(text, on_launch)
