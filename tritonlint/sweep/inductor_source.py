"""Keeps the text of torch/_inductor with a sweep, and finds the statements that differ between two such copies."""

from __future__ import annotations

import ast
import difflib
import hashlib
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from tritonlint.results import InputError

LinesRun = dict[str, bytes]  # for each file, a byte for each line: 1 if a statement that starts there was run

HELPERS_FILE = "runtime/triton_helpers.py"  # its functions are Triton, which Python does not run

_Contents = TypeVar("_Contents")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_MOST_BYTES = 2**28


class Snapshot(msgspec.Struct, frozen=True):
    files: dict[str, str]  # Python modules and templates, by their paths within torch/_inductor
    rest_of_torch: str  # a digest of the other Python files


class Statement(NamedTuple):
    line: int
    meaning: str  # without comments, layout or the statements within it
    function_line: int  # where the innermost function around it starts, or 0


def snapshot_of(torch: Path) -> Snapshot:
    inductor, files, rest = torch / "_inductor", {}, hashlib.sha256()
    for path in sorted([*torch.rglob("*.py"), *torch.rglob("*.jinja")]):
        if path.is_relative_to(inductor):
            files[path.relative_to(inductor).as_posix()] = path.read_text("utf-8", "replace")
        else:
            rest.update(path.read_bytes())
    return Snapshot(files, rest.hexdigest())


def packed(contents: Snapshot | LinesRun) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(contents), 1)


def unpacked(data: bytes, kind: type[_Contents], path: Path) -> _Contents:
    """Undo `packed`. Raises InputError, which names `path`."""
    try:
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(data, _MOST_BYTES), type=kind)
    except (zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read as part of a sweep: {error}") from None


def is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def changed_statements(file: str, before: str, after: str) -> tuple[list[Statement], list[Statement]]:
    """Return the statements that were only removed from `before`, and those that are new or rewritten in `after`."""
    old, new = _statements(file, before), _statements(file, after)
    matcher = difflib.SequenceMatcher(None, [was.meaning for was in old], [now.meaning for now in new])
    removed, added = [], []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            added += new[new_start:new_end]
            if end - start > new_end - new_start:
                removed += old[start:end]
    return removed, added


def _statements(file: str, text: str) -> list[Statement]:
    """List a module's statements. In a template, or in a module that is no Python, each line of code is one."""
    if file.endswith(".py"):
        try:
            return list(_within(ast.parse(text), "", 0))
        except (SyntaxError, ValueError, RecursionError):
            pass
    lines = enumerate(text.split("\n"), 1)
    return [Statement(number, line, 0) for number, line in lines if line.strip() and not line.lstrip().startswith("#")]


def _within(node: ast.AST, nesting: str, function_line: int) -> Iterator[Statement]:
    for block in _BLOCKS:
        for child in getattr(node, block, ()):
            if is_docstring(child):
                continue
            own = [_spelled(value) for field, value in ast.iter_fields(child) if field not in _BLOCKS]
            # An `except` or a `case` has no probe of its own, and has run if its first statement has.
            line = (child if isinstance(child, ast.stmt) else child.body[0]).lineno
            yield Statement(line, f"{nesting}/{block} {type(child).__name__}{own}", function_line)
            is_function = isinstance(child, ast.FunctionDef)
            yield from _within(child, f"{nesting}/{block}", line if is_function else function_line)


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)
