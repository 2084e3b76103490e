"""Patches modules as the user imports them, so that tritonlint never imports them first."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], object]


def before_import(name: str, action: Action) -> None:
    """Call `action` with the still empty module, just before its code runs."""
    _watcher().before[name].append(action)


def after_import(name: str, action: Action) -> None:
    """Call `action` with the module: at once if it is loaded, or else right after its code has run."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _watcher().after[name].append(action)


def wrap(owner: object, name: str, around: Callable[..., Any]) -> bool:
    """Send calls of `owner.name` to `around(original, ...)`. Return False if this release has no such function."""
    if not hasattr(owner, name):
        return False
    original = getattr(owner, name)

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    takes_no_instance = isinstance(inspect.getattr_static(owner, name), (staticmethod, classmethod))
    setattr(owner, name, staticmethod(replacement) if takes_no_instance else replacement)
    return True


def hide_from_dynamo(function: Callable[..., Any]) -> None:
    """Keep Dynamo out of a function and all that it calls. After a graph break, it would compile them as the user's."""

    def hide(_dynamo: ModuleType) -> None:
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        if hasattr(frames, "set_code_exec_strategy"):  # from torch 2.7 on
            skip = frames._FrameAction.SKIP
            frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))

    after_import("torch._dynamo", hide)


class _Watcher:
    """An import finder that lets the other finders find a module, and runs actions around the module's code."""

    def __init__(self) -> None:
        self.before: dict[str, list[Action]] = defaultdict(list)
        self.after: dict[str, list[Action]] = defaultdict(list)
        self._searching: set[str] = set()  # `find_spec` asks this finder too, which must then step aside

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in self._searching or not (name in self.before or name in self.after):
            return None
        self._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching.remove(name)
        if spec is not None and spec.loader is not None:
            spec.loader.exec_module = functools.partial(self._execute, spec.loader.exec_module)  # type: ignore[method-assign]
        return spec

    def _execute(self, execute: Action, module: ModuleType) -> None:
        name = module.__name__  # a loader may serve other modules too
        for action in self.before.get(name, ()):
            action(module)
        execute(module)
        self.before.pop(name, None)
        for action in self.after.pop(name, ()):
            action(module)


@functools.cache
def _watcher() -> _Watcher:
    watcher = _Watcher()
    sys.meta_path.insert(0, watcher)
    return watcher
