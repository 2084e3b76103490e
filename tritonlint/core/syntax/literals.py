"""Reads a decorator's arguments as plain data. Nothing is called: a call stays a record of its name and arguments.

Decorators are a third of a kernel's text, rarely share a shape, and need no positions, so the standard library's parser
reads them in a fraction of libcst's time.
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
# A keyword argument that has a line to itself and is a dict: `    triton_meta={'signature': ...},`
_DICT_LINE = re.compile(r"\n    (\w+)=\{'(.*)\}(?=,? ?\n)")
# A variable: not an attribute, a keyword's name, or the underscores that stand for a string.
_NAME = re.compile(r"(?<![\w.])(?!_+\b)[A-Za-z_]\w*\b(?!\s*=)")


class Call(NamedTuple):
    """A call that was not made. `name` is the last part of the callee's dotted name."""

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
    """Return the data that an expression spells. Any part that is not data reads as None.

    Raises Unparsable for invalid syntax and for text that is past a limit.
    """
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
            return _call_by_entries(text) or _parse(text)
    except (SyntaxError, ValueError):
        raise Unparsable("invalid syntax in its decorator") from None


def _parse(text: str) -> Data:
    return _literal(ast.parse(text, mode="eval").body)


_parse_memoised = lru_cache(maxsize=4096)(_parse)


def _call_by_entries(text: str) -> Call | None:
    """Read a call that has a dict on each line, one entry at a time. Return None if it must be parsed whole.

    No two kernels have the same decorator, but most of their entries are the same, and those are parsed only once.
    """
    if len(text) > _ALWAYS_SHALLOW or '"' in text or "'''" in text or "#" in text:
        return None
    with suppress(SyntaxError):
        call = _parse_memoised(_DICT_LINE.sub(r"\n    \1={}", text))
        dicts = [(name, _dict_by_entries(entries)) for name, entries in _DICT_LINE.findall(text)]
        if isinstance(call, Call) and all(value and call.keywords.get(name) == {} for name, value in dicts):
            return call._replace(keywords={**call.keywords, **dict(dicts)})
    return None


def _dict_by_entries(entries: str) -> Mapping[Key, Data]:
    """Read the inside of a dict, from after its first quote, by cutting it at each `, '` outside brackets.

    A cut in the wrong place, such as within a string, leaves a piece that is no entry. The result is then empty.
    """
    result: dict[Key, Data] = {}
    entry, depth = "", 0
    for piece in entries.split(", '"):
        entry += ", '" + piece
        depth += _depth_of(piece)
        if depth == 0:
            if not (parsed := _entry(entry)):
                return {}
            result.update(parsed)
            entry = ""
    return {} if entry else result


@lru_cache(maxsize=4096)
def _entry(text: str) -> Mapping[Key, Data]:
    return as_mapping(_parse("{" + text.removeprefix(", ") + "}"))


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
        keywords = {keyword.arg: _literal(keyword.value) for keyword in node.keywords if keyword.arg}
        return Call(str(name), tuple(map(_literal, node.args)), keywords)
    if (
        type(node) is ast.UnaryOp
        and type(node.op) is ast.USub
        and isinstance(magnitude := _literal(node.operand), int | float)
    ):
        return -magnitude
    return None


def _is_key(value: Data) -> TypeGuard[Key]:
    return isinstance(value, str | int) or (type(value) is tuple and all(isinstance(part, int) for part in value))


def names_read(text: str) -> frozenset[str]:
    """Return the variables that an expression reads. `read_literal` must have accepted the text."""
    return frozenset().union(*map(_names_in_argument, set(without_strings(text).split(","))))


_names_in_argument = lru_cache(maxsize=4096)(_NAME.findall)
