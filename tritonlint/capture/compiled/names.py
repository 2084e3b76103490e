"""Names compiled functions and their lines as the user knows them."""

from __future__ import annotations

import functools
import inspect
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


_resumable: dict[CodeType, Function] = {}  # the last function that each code stood for


def line_at(path: str, number: int) -> Line:
    return {"path": path, "line": number, "code": linecache.getline(path, number).strip()}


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
    module = variables.get("self")
    # The frame may be that of a decorator around `forward`.
    if _is_module(module) and getattr(type(module).forward, "__code__", None) is code:  # type: ignore[union-attr]
        return of_code(code_of(module) or code)
    return of_code(code)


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
