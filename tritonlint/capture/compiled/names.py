"""Names compiled functions and their lines as the user knows them."""

from __future__ import annotations

import functools
import inspect
import itertools
import linecache
import sys
from collections.abc import Mapping
from types import CodeType
from typing import Any, TypedDict

from tritonlint.capture.user_names import is_users_file, users_frame


class Line(TypedDict):
    path: str
    line: int
    code: str


class Function(TypedDict):
    name: str
    path: str
    line: int


_decorated: dict[tuple[CodeType, int], Function] = {}  # by a decorator's code, and the id of what it wraps
_resumable: dict[CodeType, Function] = {}  # the last function that each code stood for


def line_at(path: str, number: int) -> Line:
    return {"path": path, "line": number, "code": linecache.getline(path, number).strip()}


def expression_of(source: Any) -> str:
    """Return the expression by which Dynamo reaches a value, such as `L['self'].weight`."""
    return str(source.name() if callable(source.name) else source.name)  # a method in some releases


def module_of(compiled: Any) -> Any:
    """Return the module that this is, or whose call it is, or else None."""
    if inspect.ismethod(compiled) and compiled.__name__ in ("_call_impl", "_wrapped_call_impl"):
        compiled = compiled.__self__
    return compiled if _is_module(compiled) else None


def code_of(compiled: Any) -> CodeType | None:
    """Return the code that the user wrote for a function or a module, without its decorators."""
    if (module := module_of(compiled)) is not None:
        compiled = module.forward
    if isinstance(compiled, functools.partial):
        return code_of(compiled.func)
    if not inspect.isfunction(compiled) and not inspect.ismethod(compiled):
        return None
    return getattr(inspect.unwrap(compiled), "__code__", None)


def of_code(code: CodeType) -> Function:
    name = getattr(code, "co_qualname", code.co_name).rpartition("<locals>.")[2]
    return {"name": name, "path": code.co_filename, "line": code.co_firstlineno}


def of_frame(code: CodeType, variables: Mapping[str, Any]) -> Function:
    """Name the function that a frame belongs to. `variables` are its locals."""
    resumed = sys.modules["torch._dynamo.resume_execution"].ContinueExecutionCache.generated_code_metadata
    if code in resumed:
        original = resumed[code].code
        return _resumable.get(original) or of_code(original)
    _resumable[code] = _of_new_frame(code, variables)
    return _resumable[code]


def _of_new_frame(code: CodeType, variables: Mapping[str, Any]) -> Function:
    if code.co_filename == sys.modules["torch._dynamo.external_utils"].__file__ and "fn" in variables:
        return of_callable(variables["fn"])
    # The frame may be a decorator's, which many functions share. Its closure tells which of them it stands for.
    for value in variables.values():
        if function := _decorated.get((code, id(value))):
            return function
    arguments = variables.get("args")
    module: Any = variables.get("self", arguments[0] if isinstance(arguments, tuple) and arguments else None)
    if _is_module(module) and any(getattr(layer, "__code__", None) is code for layer in _layers(module.forward)):
        return of_code(code_of(module) or code)
    return of_code(code)


def remember_decorators(compiled: Any) -> None:
    """Let the frames of the decorators around a function, or around a module's `forward`, be named after it."""
    module = module_of(compiled)
    layers = _layers(compiled if module is None else module.forward)
    for outer, inner in itertools.pairwise(layers):
        if hasattr(outer, "__code__"):
            _decorated[outer.__code__, id(inner)] = of_callable(compiled)


def _layers(function: Any) -> list[Any]:
    """List a function's decorators from the outside in, and the function last."""
    layers: list[Any] = []
    innermost = inspect.unwrap(function, stop=layers.append)
    return [*layers, innermost]


def of_callable(compiled: Any) -> Function:
    """Name a function or a module. One of torch's, such as `torch.sin` or an `nn.Linear`, gets the user's line."""
    code = code_of(compiled)
    if code and is_users_file(code.co_filename):
        return of_code(code)
    owner = getattr(compiled, "__self__", compiled)
    name = type(owner).__name__ if _is_module(owner) else getattr(compiled, "__name__", type(compiled).__name__)
    path, line, _ = users_frame() or ("", 0, "")
    return {"name": name, "path": path, "line": line}


def _is_module(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].nn.Module)
