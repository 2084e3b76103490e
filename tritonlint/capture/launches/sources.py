"""Describes a kernel's source and all that it names: helpers, constants, and Triton's functions under any alias."""

from __future__ import annotations

import ast
import enum
import functools
import inspect
import numbers
import os
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from tritonlint.capture.launches.calls import compilable, is_jit

Json = dict[str, Any]
# The linter knows these modules under these names, so what is used through them needs no description.
_USUAL_IMPORTS = {"tl": "triton.language", "triton": "triton", "math": "math"}


class Sources:
    """The functions that a kernel reaches, numbered in the order in which they are met. The kernel is number 0."""

    def __init__(self, kernel: Any) -> None:
        self.described: list[Json] = []
        self._numbers: dict[int, int] = {}
        self._function(kernel)

    def constant(self, value: Any) -> Json:
        """Describe a value that is known when the kernel is compiled."""
        while isinstance(value, tl.constexpr):
            value = value.value
        if isinstance(value, enum.Enum):
            value = value.value if isinstance(value, int | str) else repr(value)
        if value is None or isinstance(value, bool | str):
            return {"kind": "constant", "value": value}
        if isinstance(value, numbers.Integral):
            return {"kind": "constant", "value": int(value)}
        if isinstance(value, numbers.Real):
            return {"kind": "float", "value": repr(float(value))}  # JSON has no infinity
        if isinstance(value, tuple | list):
            return described_tuple(value, [self.constant(item) for item in value])
        if isinstance(value, tl.tuple):
            return self.constant(tuple(value.values))
        if isinstance(value, type) and (described := self._class(value)):
            return described
        if name := _name_in_triton(value):
            return {"kind": "name", "name": name}
        if _is_traced(value):
            return {"kind": "function", "function": self._function(value)}
        return unsupported(value)

    def number_of(self, source: str) -> int | None:
        """Return the number of the function that has this source."""
        return next((at for at, entry in enumerate(self.described) if entry["source"] == source), None)

    def _class(self, kind: Any) -> Json | None:
        """Describe a named tuple's class or an aggregate's. Return None for any other."""
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            fields, members = kind._fields, kind._field_defaults
        elif getattr(kind, "__triton_aggregate__", False):
            fields = getattr(kind, "__aggregate_fields__", None) or _annotated_fields(kind)
            members = {name: value for name, value in vars(kind).items() if _is_traced(value)}
            members.update(getattr(kind, "__aggregate_defaults__", {}))
        else:
            return None
        described = {name: self.constant(value) for name, value in members.items()}
        if (initialiser := _own_initialiser(kind)) is not None:
            described["__init__"] = {"kind": "function", "function": self._function(initialiser)}
        return {
            "kind": "class",
            "name": kind.__name__,
            "fields": list(fields),
            "members": described,
            "is_tuple": issubclass(kind, tuple),
        }

    def _function(self, function: Any) -> int:
        """Return a function's number, and describe it if it is new."""
        python = getattr(function, "fn", function)
        if id(python) not in self._numbers:
            self._numbers[id(python)] = len(self.described)  # first, since the function may name itself
            is_python = not is_jit(function)
            source = _source_of(function)
            line, indent = _place_of_def(python)
            line = getattr(function, "def_file_line_number", line)  # a library that rewrites a kernel sets this
            path = os.path.abspath(python.__code__.co_filename)
            entry = {"path": path, "line": line, "indent": indent, "source": source, "is_python": is_python}
            self.described.append(entry)
            entry["names"] = {name: self.constant(value) for name, value in _globals_used(python, source)}
        return self._numbers[id(python)]


def _is_traced(value: object) -> bool:
    """Return whether it is a function that a kernel may call."""
    return is_jit(value) or type(value).__name__ == "ConstexprFunction"


def _source_of(function: Any) -> str:
    """Return a function's source from its `def` on, without its indent."""
    if _is_traced(function):
        return str(compilable(function).src if is_jit(function) else function.src)
    source = textwrap.dedent(inspect.getsource(function))
    return source[source.index("def ") :]


def _annotated_fields(aggregate: Any) -> list[str]:
    """Return an aggregate's fields before Triton 3.8, where only the class that it was made of has them."""
    return list(inspect.get_annotations(inspect.getclosurevars(aggregate.__setattr__).nonlocals["cls"]))


def _own_initialiser(kind: Any) -> Any:
    """Return the `__init__` that the author of an aggregate wrote, or None if Triton made one from its fields."""
    initialiser = getattr(kind, "hash_attrs", [None])[0]
    return None if getattr(initialiser, "__module__", None) in (None, tl.core.__name__) else initialiser


def described_tuple(value: object, items: list[Json]) -> Json:
    """Describe a tuple with these items, and with the names of its fields if it has them."""
    names = {"fields": list(value._fields)} if hasattr(value, "_fields") else {}
    return {"kind": "tuple", "items": items, **names}


def unsupported(value: object) -> Json:
    """Describe a value of which the record can say nothing but its type."""
    return {"kind": "other", "type": type(value).__name__}


@functools.cache
def _place_of_def(function: Any) -> tuple[int, int]:
    """Return the line and the indent of a function's `def`, which stands below its decorators."""
    lines, first = inspect.getsourcelines(function)
    at = next(at for at, line in enumerate(lines) if line.lstrip().startswith("def "))
    return first + at, len(lines[at]) - len(lines[at].lstrip())


def _globals_used(function: Any, source: str) -> Iterator[tuple[str, object]]:
    """Yield each outer name that a function uses, as it is spelled (such as `utils.exp`), with its value."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = {**function.__globals__, **{name: cell.cell_contents for name, cell in cells}}
    for root, *attributes in _free_names(source):
        if root not in scope or (
            root in _USUAL_IMPORTS and getattr(scope[root], "__name__", "") == _USUAL_IMPORTS[root]
        ):
            continue
        spelled, value = root, scope[root]
        for attribute in attributes:
            if not (isinstance(value, ModuleType | type | enum.Enum) and hasattr(value, attribute)):
                break
            spelled, value = f"{spelled}.{attribute}", getattr(value, attribute)
        yield spelled, value


@functools.cache
def _free_names(source: str) -> list[tuple[str, ...]]:
    """Return the longest dotted names in a function whose first part it does not bind itself."""
    nodes = list(ast.walk(ast.parse(source)))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    chains = (_dotted_parts(node) for node in nodes if node not in inner)
    return sorted({chain for chain in chains if chain and chain[0] not in bound})


def _dotted_parts(node: ast.AST) -> tuple[str, ...]:
    """Return ("a", "b") for `a.b`, and nothing for an expression that is not a dotted name."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (base := _dotted_parts(node.value)):
        return (*base, node.attr)
    return ()


def _name_in_triton(value: Any) -> str | None:
    """Return the usual name of one of Triton's own dtypes or functions, or None for any other value."""
    if isinstance(value, tl.dtype):
        names = (name for name, dtype in vars(tl).items() if type(dtype) is tl.dtype and dtype == value)
        return next((f"tl.{name}" for name in names), None)
    if getattr(value, "__module__", "") == "triton.language.target_info" and value.__name__ == "current_target":
        return "tl.target_info.current_target"
    # Each backend has its own copy of libdevice's functions.
    if str(getattr(value, "__module__", "")).endswith(".libdevice") and hasattr(libdevice, value.__name__):
        return f"libdevice.{value.__name__}"
    return _triton_functions().get(id(value))


@functools.cache
def _triton_functions() -> dict[int, str]:
    modules = {"triton": triton, "tl.extra.cuda": tl.extra.cuda, "tl.core": tl.core, "tl.math": tl.math, "tl": tl}
    return {
        id(value): f"{prefix}.{name}"
        for prefix, module in modules.items()  # the last name wins
        for name, value in vars(module).items()
        if callable(value) and not name.startswith("__")
    }
