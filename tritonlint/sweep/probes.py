"""Notes which statements of torch/_inductor a worker runs.

Each module is compiled with `__ran__[LINE] = 1` before every statement. coverage.py would give the same, but before
Python 3.12 it takes 1.7 times as long to compile a program, and every sweep would pay that.
"""

from __future__ import annotations

import ast
import contextlib
import marshal
import os
import sys
from collections.abc import Callable, Sequence
from importlib import machinery, util
from pathlib import Path
from types import CodeType, ModuleType

import platformdirs

from tritonlint.sweep.inductor_source import LinesRun, is_docstring

_PACKAGE = "torch._inductor"
_MARKS = "__ran__"
_marks_by_file: dict[str, bytearray] = {}


def install() -> None:
    """Arrange for Inductor's modules to get probes. It must not have been imported yet."""
    sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder), _Finder())


def note(file: str, line: int) -> None:
    """Note a line that something other than Python has run. Its module must have been imported."""
    _marks_by_file[file][line] = 1


def take_lines_run() -> LinesRun:
    """Return what has run since the last call, by the file's path within torch/_inductor."""
    taken = {file: bytes(marks) for file, marks in _marks_by_file.items() if any(marks)}
    for marks in _marks_by_file.values():
        marks[:] = bytes(len(marks))
    return taken


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        if not f"{name}.".startswith(f"{_PACKAGE}."):
            return None
        spec = machinery.PathFinder.find_spec(name, path, target)
        if spec and spec.origin and isinstance(spec.loader, machinery.SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        source = Path(self.path).read_bytes()
        file = Path(self.path).as_posix().rpartition("/_inductor/")[2]
        vars(module)[_MARKS] = _marks_by_file.setdefault(file, bytearray(source.count(b"\n") + 2))
        exec(self._code_with_probes(source), vars(module))

    def _code_with_probes(self, source: bytes) -> CodeType:
        """Compile a module. That takes seconds for all of Inductor, so the code is kept in the user's cache."""
        cached = platformdirs.user_cache_path("tritonlint") / "probes" / util.source_hash(os.fsencode(self.path)).hex()
        key = util.source_hash(source + bytes([sys.flags.optimize]))  # it differs between releases of Python too
        with contextlib.suppress(OSError, ValueError, EOFError):
            if (stored := cached.read_bytes()).startswith(key):
                kept: CodeType = marshal.loads(stored[len(key) :])
                return kept
        code = compile(_with_probes(ast.parse(source, self.path)), self.path, "exec", dont_inherit=True)
        self.set_data(str(cached), key + marshal.dumps(code))  # atomic, and silent in a read-only folder
        return code


def _with_probes(tree: ast.Module) -> ast.Module:
    add_probes(tree, _mark)
    return tree


def _mark(line: int) -> ast.stmt:
    mark = ast.Subscript(ast.Name(_MARKS, ast.Load()), ast.Constant(line), ast.Store())
    probe = ast.Assign([mark], ast.Constant(1), lineno=line, col_offset=0, end_lineno=line, end_col_offset=0)
    return ast.fix_missing_locations(probe)


def add_probes(tree: ast.AST, probe_for: Callable[[int], ast.stmt]) -> None:
    """Put the probe for its line before each statement."""

    def probed(statement: ast.stmt) -> list[ast.stmt]:
        if is_docstring(statement) or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"):
            return [statement]  # these must come first
        return [probe_for(statement.lineno), statement]

    waiting = [tree]
    while waiting:
        node = waiting.pop()
        waiting += [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(node, field, None):
                waiting += block
                setattr(node, field, [part for statement in block for part in probed(statement)])
