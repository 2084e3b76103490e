"""Hooks the three ways in which Triton starts a kernel: by its JIT, by its interpreter, and from a compiled kernel."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tritonlint.capture import settings
from tritonlint.capture.no_gpu import triton_driver
from tritonlint.capture.no_gpu.launching import Launch
from tritonlint.capture.patching import hide_from_dynamo, wrap

if TYPE_CHECKING:
    from tritonlint.capture.launches.recorder import Recorder

OLDEST_TRITON = (3, 3)
# By id, since hashing a JITFunction hashes its source. A recorder keeps its function alive.
_recorders: dict[int, Recorder] = {}


def watch_jit(module: ModuleType) -> None:
    if _is_supported():
        _watch(module.JITFunction, compiles=True)


def watch_interpreter(module: ModuleType) -> None:
    if _is_supported() and hasattr(module.InterpretedFunction, "run"):
        _watch(module.InterpretedFunction, compiles=False)


def watch_compiled(module: ModuleType) -> None:
    if _is_supported():
        wrap(module.CompiledKernel, "__getitem__", _launcher)
        _watch_run(module.CompiledKernel)
        triton_driver.launch_listeners.append(_compute_compiled)
        hide_from_dynamo(_compute_compiled)


def _is_supported() -> bool:
    """Return whether Triton is new enough. If not, launches are left alone, and Inductor's code is still captured."""
    version = re.findall(r"\d+", getattr(sys.modules["triton"], "__version__", ""))
    return tuple(map(int, version[:2])) >= OLDEST_TRITON


def _recorder(function: Any) -> Recorder:
    if id(function) not in _recorders:
        from tritonlint.capture.launches.recorder import Recorder

        _recorders[id(function)] = Recorder(function)
    return _recorders[id(function)]


def _watch(kind: Any, *, compiles: bool) -> None:
    """Record each call of a class's `run`. It does not use `wrap`, which would copy the arguments once more."""
    run = kind.run

    @functools.wraps(run)
    def recorded_run(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        capture = settings.current()
        is_launch = capture.folders and not kwargs.get("warmup")
        if is_launch and (grid := _recorder(function).notice(capture, args, kwargs)) is not None:
            kwargs["grid"] = grid
            if compiles and capture.gpu:  # the mock evaluates the kernel's source, so compiling it can wait
                _recorder(function).evaluation.run(args, kwargs)
                return _CompiledOnDemand(functools.partial(run, function, *args, **{**kwargs, "warmup": True}))
        return run(function, *args, **kwargs)

    hide_from_dynamo(recorded_run)
    kind.run = recorded_run


def _launcher(get: Callable[..., Any], compiled: Any, grid: Any) -> Any:
    """Record the launches of a compiled kernel, such as the one that `warmup` returns."""
    launch, source = get(compiled, grid), compiled.src
    if not hasattr(source, "fn"):
        return launch

    def recorded_launch(*args: Any, **kwargs: Any) -> Any:
        if (capture := settings.current()).folders:
            _recorder(source.fn).notice_compiled(capture, source, args, grid)
        return launch(*args, **kwargs)

    return recorded_launch


def _compute_compiled(source: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
    if hasattr(source, "fn"):
        _recorder(source.fn).evaluation.run_compiled(source, grid, values)
    else:
        Launch(source.name, values).give_up("it is not written in Python")


def _watch_run(kind: Any) -> None:
    """Record the launches through a compiled kernel's `run`, which libraries call to spare the JIT's overhead."""

    def for_the_caller(compiled: Any, launcher: Any) -> Any:
        # Triton's own launches have been recorded by then, and Inductor's are checked in their wrapper.
        package = str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0]
        is_recorded = package not in ("triton", "torch") and hasattr(compiled.src, "fn")
        return _RecordedRun(compiled.src, launcher) if is_recorded else launcher

    if isinstance(run := vars(kind).get("run"), property):
        kind.run = property(lambda compiled: for_the_caller(compiled, run.__get__(compiled)))
        return
    look_up = kind.__getattribute__  # up to Triton 3.4, this is what makes `run`

    def attribute(compiled: Any, name: str) -> Any:
        value = look_up(compiled, name)
        return for_the_caller(compiled, value) if name == "run" else value

    kind.__getattribute__ = attribute


class _RecordedRun:
    """Stands in for a compiled kernel's launcher."""

    # After the grid come the stream, the function, two kinds of metadata and two hooks, and then the arguments.
    _FIRST_ARGUMENT = 9

    def __init__(self, source: Any, launcher: Any) -> None:
        self._source, self._launcher = source, launcher

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (capture := settings.current()).folders:
            _recorder(self._source.fn).notice_compiled(capture, self._source, args[self._FIRST_ARGUMENT :], args[:3])
        return self._launcher(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "launch" and (capture := settings.current()).folders:
            _recorder(self._source.fn).notice_unseen(capture, "its launcher's own `launch`")
        return getattr(self._launcher, name)


class _CompiledOnDemand:
    """Stands in for the compiled kernel that a launch returns, and compiles it only if the caller looks at it."""

    def __init__(self, compile_kernel: Callable[[], Any]) -> None:
        self._kernel = functools.cache(compile_kernel)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self._kernel()._init_handles()
        return getattr(self._kernel(), name)

    def __getitem__(self, grid: Any) -> Any:
        return self._kernel()[grid]
