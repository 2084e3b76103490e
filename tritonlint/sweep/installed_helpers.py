"""Has the mock GPU run torch's own `triton_helpers`, in place of tritonlint's account of them.

The account is faster and cannot be wrong in the way that torch's code can, so a change to that code would go unseen.
A few programs of a sweep are therefore computed with the installed source, and note which of its statements they ran.
"""

from __future__ import annotations

import ast
import importlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest import mock

from tritonlint.core.language.context import Context
from tritonlint.core.language.library.table import Table
from tritonlint.readers.inductor import helpers
from tritonlint.sweep import probes
from tritonlint.sweep.inductor_source import HELPERS_FILE

_MODULE = "triton_helpers"
_NOTE_LINE = "_note_line"
_IMPORTED = {"math": "tl.math", "_log2": "tl._log2"}  # from Triton, under names of the module's own


@contextmanager
def in_use() -> Iterator[None]:
    with ExitStack() as stack:
        for functions in helpers.FUNCTIONS.values():
            stack.enter_context(mock.patch.dict(functions, _installed()))
        yield


@cache
def _installed() -> Table:
    module = importlib.import_module(f"torch._inductor.runtime.{_MODULE}")
    definitions = [
        statement
        for statement in ast.parse(Path(str(module.__file__)).read_bytes()).body
        if isinstance(statement, ast.FunctionDef) and "triton.jit" in map(ast.unparse, statement.decorator_list)
    ]
    table = Table(_MODULE)
    table.add(_NOTE_LINE, _note_line)
    for definition in definitions:
        if definition.name not in (*helpers.ACROSS_PROGRAMS, *helpers.NOT_MODELLED):
            definition.decorator_list = []
            definition = _GlobalsSpelledOut(module, definition, {other.name for other in definitions}).visit(definition)
            probes.add_probes(definition, lambda line: ast.parse(f"{_MODULE}.{_NOTE_LINE}({line})").body[0])
            table.add_source(ast.unparse(definition))
    return table


def _note_line(_context: Context, line: int) -> None:
    probes.note(HELPERS_FILE, line)


class _GlobalsSpelledOut(ast.NodeTransformer):
    """Rewrites a helper so that it stands alone, as the functions of tritonlint's library do."""

    def __init__(self, module: ModuleType, definition: ast.FunctionDef, helper_names: set[str]) -> None:
        self._spellings = {name: f"{_MODULE}.{name}" for name in helper_names} | _IMPORTED
        for name, value in vars(module).items():
            if type(value).__name__ == "constexpr" and isinstance(value.value, int | float):
                self._spellings[name] = repr(value.value)
        for node in ast.walk(definition):
            if isinstance(node, ast.arg):
                self._spellings.pop(node.arg, None)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._spellings.pop(node.id, None)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.parse(self._spellings[node.id], mode="eval").body if node.id in self._spellings else node
