"""One statement's text to Nodes.

Generated code repeats a few hundred statement shapes under other names and numbers. libcst parses each shape once;
every further statement of that shape only fills in its own words.
"""

from __future__ import annotations

import ast
import keyword
import re
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, Any

from tritonlint import limits
from tritonlint.core.syntax import tokens
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.pieces import NAME, NUMBER, PLACEHOLDER, STRING, WordIndex, assembled
from tritonlint.skips import Unreadable

if TYPE_CHECKING:
    import libcst

_KEYWORDS = frozenset(keyword.kwlist)
_NAMED_KINDS = frozenset({"name", "attr", "keyword", "param", "varargs", "varkeywords", "def"})
_STRUCTURE = re.compile(r"[-+*/%&|^~<>@.=,;()\[\]{}]|[a-z]+")
_WHOLE_STRING = re.compile(tokens.STRING)
_MEMOISED_CHARACTERS = 4000


class Unparsable(Unreadable):
    """The statement is not Python, or is past a limit."""


def parse_statement(text: str) -> tuple[Node, ...]:
    """The Nodes of a simple statement (several, with semicolons) or of a block's header."""
    return _parse_short(text) if len(text) < _MEMOISED_CHARACTERS else _parse(text)


def parse_expression(text: str) -> Node:
    nodes = parse_statement(f"({text})")
    if len(nodes) != 1 or nodes[0].kind != "expr":
        raise Unparsable("not an expression")
    return nodes[0].args[0]


def parse_tree(text: str) -> libcst.Module:
    """libcst's own tree for a statement that `parse_statement` has accepted."""
    import libcst

    return libcst.parse_module(text + " pass" if text.rstrip().endswith(":") else text)


def _parse(text: str) -> tuple[Node, ...]:
    if len(text) > limits.STATEMENT_CHARACTERS:
        raise Unparsable(f"a statement is longer than {limits.STATEMENT_CHARACTERS:,} characters")
    if PLACEHOLDER.search(text):
        raise Unparsable("a statement holds control characters")
    parts = tokens.WORDS.split(text, limits.STATEMENT_WORDS + 1)
    if len(parts) > 2 * limits.STATEMENT_WORDS + 1:
        raise Unparsable(f"a statement has more than {limits.STATEMENT_WORDS:,} names and literals")
    values = []
    for at in range(1, len(parts), 2):
        parts[at], value = _classify(parts[at])
        if value is not None:
            values.append(value)
    shape = "".join(parts)
    templates = _short_template(shape) if len(shape) < _MEMOISED_CHARACTERS else _template(shape)
    return tuple(map(_fill, templates, repeat(values)))


_parse_short = lru_cache(maxsize=8192)(_parse)


@lru_cache(maxsize=16384)
def _classify(word: str) -> tuple[str, Any]:
    """What stands for `word` in the statement's shape, and its value."""
    if word.isidentifier():
        return (word, None) if word in _KEYWORDS else (NAME, word)
    if word[0] == "#":
        return "", None
    if "'" in word or '"' in word:
        if not _WHOLE_STRING.fullmatch(word):
            raise Unparsable("a string is not closed")
        return STRING, _string(word)
    if word[0].isdigit() or word[0] == ".":
        return NUMBER, _number(word)
    return NAME, word


def _string(word: str) -> str:
    return word.lstrip("rRbBfFuU").strip(word[-1])


def _number(word: str) -> int | float | complex:
    if len(word) > limits.INTEGER_BITS * 2:
        raise Unparsable(f"a number has more than {limits.INTEGER_BITS * 2} digits")
    try:
        value: int | float | complex = int(word, 0) if word.isascii() and word.isdigit() else ast.literal_eval(word)
    except (SyntaxError, ValueError):
        raise Unparsable(f"{word[:20]} is not a number") from None
    if isinstance(value, int) and value.bit_length() > limits.INTEGER_BITS:
        raise Unparsable(f"an integer has more than {limits.INTEGER_BITS} bits")
    return value


def _template(shape: str) -> tuple[Node, ...]:
    check_depth(shape)
    with suppress(Unparsable):
        if statement := assembled(shape, _piece):
            return (statement,)
    return _piece(shape)


def _piece(shape: str) -> tuple[Node, ...]:
    return _short_lowered(shape) if len(shape) < _MEMOISED_CHARACTERS else _lowered(shape)


def _lowered(shape: str) -> tuple[Node, ...]:
    import libcst

    from tritonlint.core.syntax.lower import Lowering

    positions = iter(range(len(shape)))
    spelling = {NAME: " _{} ", NUMBER: " {} ", STRING: "'{}' "}
    text = PLACEHOLDER.sub(lambda found: spelling[found[0]].format(next(positions)), shape).strip()
    try:
        (statement,) = parse_tree(text).body
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, ValueError):
        raise Unparsable("invalid syntax") from None
    return tuple(map(_number_slots, Lowering().statements(statement)))


_short_template = lru_cache(maxsize=8192)(_template)
_short_lowered = lru_cache(maxsize=8192)(_lowered)


def check_depth(shape: str) -> None:
    """Refuse a statement whose tree could be deeper than the parser's stack."""
    if len(shape) < limits.BRACKET_DEPTH:
        return
    commas_separate = not re.search(r"\b(?:lambda|for)\b", shape)  # these nest across commas
    levels = [[0, 0, 0]]  # per open bracket: operators in this item, its deepest bracket, the deepest earlier item
    for token in _STRUCTURE.findall(shape):
        level = levels[-1]
        if token in "([{":
            level[0] += 1
            levels.append([0, 0, 0])
        elif token in ")]}" and len(levels) > 1:
            levels.pop()
            levels[-1][1] = max(levels[-1][1], level[0] + level[1], level[2])
        elif token in ",;" and commas_separate:
            level[:] = 0, 0, max(level[2], level[0] + level[1])
        else:
            level[0] += 1
        if len(levels) > limits.BRACKET_DEPTH:
            raise Unparsable(f"brackets are nested more than {limits.BRACKET_DEPTH} deep")
        if levels[-1][0] + levels[-1][1] > limits.EXPRESSION_DEPTH:
            raise Unparsable(f"an expression chains more than {limits.EXPRESSION_DEPTH} operations")


def _number_slots(node: Node) -> Node:
    value = node.value
    if isinstance(value, str) and (node.kind in _NAMED_KINDS or node.kind == "const"):
        digits = value.strip("_'")
        if not digits.isdigit():
            raise Unparsable("invalid syntax")
        value = WordIndex(digits)
    return Node(node.kind, value, tuple(map(_number_slots, node.args)), node.mark)


def _fill(node: Node, values: list[Any]) -> Node:
    value = values[node.value] if type(node.value) is WordIndex else node.value
    args = []
    for arg in node.args:
        if arg.args:
            arg = _fill(arg, values)
        elif type(arg.value) is WordIndex:
            arg = Node(arg.kind, values[arg.value], (), arg.mark)
        args.append(arg)
    return Node(node.kind, value, tuple(args), node.mark)
