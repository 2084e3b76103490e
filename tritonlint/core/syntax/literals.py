"""A decorator's arguments as plain data. Nothing is called: a call stays a record of its name and arguments.

Decorators are a third of a kernel's text, rarely share a shape, and need no positions, so the standard library's
parser reads them in a fraction of libcst's time.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from tritonlint import limits
from tritonlint.core.syntax.parse import Unparsable, check_depth
from tritonlint.core.syntax.tokens import blank_strings, open_brackets, without_strings

# Shorter text cannot nest deeply enough to crash the parser; it raises RecursionError at worst.
_ALWAYS_SHALLOW = 4000
_TABLE_LINE = re.compile(r"(?<=\n    )(\w+)=\{'(.*)\}(?=,? ?\n)")
_NAME = re.compile(r"(?<![\w.])(?!_+\b)[A-Za-z_]\w*\b(?!\s*=)")


class Call(NamedTuple):
    name: str
    args: tuple[Data, ...]
    keywords: Mapping[str, Data]


Key = str | int | tuple[int, ...]
Data = int | float | complex | str | bytes | None | Call | tuple["Data", ...] | Mapping[Key, "Data"]


def as_mapping(value: Data) -> Mapping[Key, Data]:
    return value if isinstance(value, dict) else {}


def as_sequence(value: Data) -> tuple[Data, ...]:
    return value if isinstance(value, tuple) and not isinstance(value, Call) else ()


def as_integer(value: Data) -> int | None:
    return value if isinstance(value, int) else None


def read_literal(text: str) -> Data:
    """Anything that is not data reads as None. Raises Unparsable."""
    if len(text) > limits.STATEMENT_CHARACTERS:
        raise Unparsable(f"a decorator is longer than {limits.STATEMENT_CHARACTERS:,} characters")
    if len(text) > _ALWAYS_SHALLOW:
        code = blank_strings(text)
        if re.search(rf"\b\d\w{{{2 * limits.INTEGER_BITS}}}", code):
            raise Unparsable(f"a number has more than {2 * limits.INTEGER_BITS} digits")
        check_depth(code)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _by_entries(text) or _parsed(text)
    except (SyntaxError, ValueError):
        raise Unparsable("invalid syntax in its decorator") from None


def _parsed(text: str) -> Data:
    return _literal(ast.parse(text, mode="eval").body)


_parsed_once = lru_cache(maxsize=4096)(_parsed)


def _by_entries(text: str) -> Call | None:
    """A call with a table on each line. No two are alike, but most entries are. None if it must be parsed whole."""
    if len(text) > _ALWAYS_SHALLOW or '"' in text or "'''" in text or "#" in text:
        return None
    with suppress(SyntaxError):
        call = _parsed_once(_TABLE_LINE.sub(r"\1={}", text))
        tables = [(name, _table(entries)) for name, entries in _TABLE_LINE.findall(text)]
        if isinstance(call, Call) and all(table and call.keywords.get(name) == {} for name, table in tables):
            return call._replace(keywords={**call.keywords, **dict(tables)})
    return None


def _table(entries: str) -> Mapping[Key, Data]:
    """Empty unless each piece reads as entries, which one that was cut in a wrong place does not."""
    table: dict[Key, Data] = {}
    entry, depth = "", 0
    for piece in entries.split(", '"):
        entry, depth = f"{entry}, '{piece}", depth + _depth_of(piece)
        if depth == 0:
            if not (found := as_mapping(_parsed_once(f"{{{entry[2:]}}}"))):
                return {}
            table.update(found)
            entry = ""
    return {} if entry else table


_depth_of = lru_cache(maxsize=4096)(open_brackets)


def _literal(node: ast.expr | None) -> Data:
    if type(node) is ast.Constant:
        if isinstance(node.value, int) and node.value.bit_length() > limits.INTEGER_BITS:
            raise Unparsable(f"an integer has more than {limits.INTEGER_BITS} bits")
        return None if node.value is ... else node.value
    if type(node) is ast.Dict:
        entries = zip(map(_literal, node.keys), map(_literal, node.values), strict=True)
        return {key: value for key, value in entries if _is_key(key)}
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return tuple(map(_literal, node.elts))
    if type(node) is ast.Call:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        keywords = {each.arg: _literal(each.value) for each in node.keywords if each.arg}
        return Call(str(name), tuple(map(_literal, node.args)), keywords)
    if (
        type(node) is ast.UnaryOp
        and type(node.op) is ast.USub
        and isinstance(size := _literal(node.operand), int | float)
    ):
        return -size
    return None


def _is_key(value: Data) -> TypeGuard[Key]:
    return isinstance(value, str | int) or (type(value) is tuple and all(isinstance(part, int) for part in value))


def names_read(text: str) -> frozenset[str]:
    """By an expression that `read_literal` has accepted."""
    return frozenset(_NAME.findall(without_strings(text)))
