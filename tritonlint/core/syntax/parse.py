"""Parses the text of one statement into `Node`s.

Generated code repeats about a thousand statement shapes under other names and numbers. libcst parses each shape once,
and every further statement of that shape only fills in its own words:

    text      x0 = xindex % 64
    words     x0, xindex, 64
    shape     NAME = NAME % NUMBER
    parsed    _0 = _1 % 2             what libcst is given: each word is spelled as its own index
    template  assign(name 0, binary %(name 1, const 2))
    nodes     assign(name x0, binary %(name xindex, const 64))

`r1 = rindex % 8` then costs a split, a look-up and a fill. A new shape is put together from `pieces` where it can be.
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
from tritonlint.core.syntax.nodes import ABSENT, Formatted, Node
from tritonlint.core.syntax.pieces import NAME, NUMBER, PLACEHOLDER, STRING, WordIndex, assembled, with_runs_repeated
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
    """Return the node of a block's header or of a simple statement, or several where semicolons join statements."""
    return _parse_short(text) if len(text) < _MEMOISED_CHARACTERS else _parse(text)


def parse_expression(text: str) -> Node:
    nodes = parse_statement(f"({text})")
    if len(nodes) != 1 or nodes[0].kind != "expr":
        raise Unparsable("not an expression")
    return nodes[0].args[0]


def parse_tree(text: str) -> libcst.Module:
    """Return libcst's own tree for a statement that `parse_statement` has accepted."""
    import libcst

    return libcst.parse_module(text + " pass" if text.rstrip().endswith(":") else text)


def _parse(text: str) -> tuple[Node, ...]:
    if len(text) > limits.STATEMENT_CHARACTERS:
        raise Unparsable(f"a statement is longer than {limits.STATEMENT_CHARACTERS:,} characters")
    if NAME in text or NUMBER in text or STRING in text:
        raise Unparsable("a statement holds control characters")
    parts = tokens.WORDS.split(text, limits.STATEMENT_WORDS + 1)
    if len(parts) > 2 * limits.STATEMENT_WORDS + 1:
        raise Unparsable(f"a statement has more than {limits.STATEMENT_WORDS:,} names and literals")
    values = []
    if words := parts[1::2]:  # punctuation stands between them
        parts[1::2], all_values = zip(*map(_classify, words), strict=True)
        values = [value for value in all_values if value is not None]
    shape = "".join(parts)
    templates = _short_template(shape) if len(shape) < _MEMOISED_CHARACTERS else _template(shape)
    return tuple(map(_fill, templates, repeat(values)))


_parse_short = lru_cache(maxsize=16384)(_parse)


@lru_cache(maxsize=16384)
def _classify(word: str) -> tuple[str, Any]:
    """Return what stands for `word` in a shape, and the word's value. A keyword or a comment has no value."""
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
    quoted = word.lstrip("rRbBfFuU")
    text = quoted.strip(word[-1])
    return Formatted(text) if "{" in text and "f" in word[: -len(quoted)].lower() else text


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
    """Return a shape's template, from its pieces if possible."""
    check_depth(shape)
    with suppress(Unparsable):
        if statement := assembled(shape, _parse_whole):
            return (statement,)
    return _parse_whole(shape)


def _parse_whole(shape: str) -> tuple[Node, ...]:
    return _parse_short_whole(shape) if len(shape) < _MEMOISED_CHARACTERS else with_runs_repeated(shape, _lower)


@lru_cache(maxsize=8192)
def _parse_short_whole(shape: str) -> tuple[Node, ...]:
    return with_runs_repeated(shape, _lower_short)


def _lower(shape: str) -> tuple[Node, ...]:
    """Have libcst parse a shape, with each placeholder spelled as a word that holds its index."""
    import libcst

    from tritonlint.core.syntax.lower import Lowering

    positions = iter(range(len(shape)))
    spelling = {NAME: " _{} ", NUMBER: " {} ", STRING: "'{}' "}
    text = PLACEHOLDER.sub(lambda found: spelling[found[0]].format(next(positions)), shape).strip()
    try:
        (statement,) = parse_tree(text).body
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, ValueError):
        raise Unparsable("invalid syntax") from None
    return tuple(map(_with_slots, Lowering().statements(statement)))


_short_template = lru_cache(maxsize=8192)(_template)
_lower_short = lru_cache(maxsize=8192)(_lower)


def check_depth(shape: str) -> None:
    """Refuse a statement whose tree could be deeper than the parser's stack.

    Each operator may add a level to the tree, and a bracket adds its deepest item to the item that it stands in.
    """
    if len(shape) < limits.BRACKET_DEPTH:
        return
    commas_separate = not re.search(r"\b(?:lambda|for)\b", shape)  # these nest across commas
    # Three counts describe the innermost open bracket, and `enclosing` keeps those of the brackets around it.
    operators = 0  # in the current item
    deepest_bracket = 0  # in the current item
    deepest_item = 0  # among the earlier items
    enclosing: list[tuple[int, int, int]] = []
    for token in _STRUCTURE.findall(shape):
        if token in "([{":
            enclosing.append((operators + 1, deepest_bracket, deepest_item))
            operators = deepest_bracket = deepest_item = 0
        elif token in ")]}" and enclosing:
            depth = max(operators + deepest_bracket, deepest_item)
            operators, deepest_bracket, deepest_item = enclosing.pop()
            deepest_bracket = max(deepest_bracket, depth)
        elif token in ",;" and commas_separate:
            deepest_item = max(deepest_item, operators + deepest_bracket)
            operators = deepest_bracket = 0
        else:
            operators += 1
        if len(enclosing) >= limits.BRACKET_DEPTH:
            raise Unparsable(f"brackets are nested more than {limits.BRACKET_DEPTH} deep")
        if operators + deepest_bracket > limits.EXPRESSION_DEPTH:
            raise Unparsable(f"an expression chains more than {limits.EXPRESSION_DEPTH} operations")


def _with_slots(node: Node) -> Node:
    """Turn the words that `_lower` made up, such as `_3`, `4` and `'5'`, back into the indices that they spell."""
    if node is ABSENT:
        return node
    value = node.value
    if isinstance(value, str) and (node.kind in _NAMED_KINDS or node.kind == "const"):
        digits = value.strip("_'")
        if not digits.isdigit():
            raise Unparsable("invalid syntax")
        value = WordIndex(digits)
    return Node(node.kind, value, tuple(map(_with_slots, node.args)), node.mark)


def _fill(node: Node, values: list[Any]) -> Node:
    """Copy a template, with a statement's own words in its slots."""
    value = values[node.value] if type(node.value) is WordIndex else node.value
    args = []
    for arg in node.args:  # leaves are filled here, since a call for each would cost more than the filling
        if arg.args:
            arg = _fill(arg, values)
        elif type(arg.value) is WordIndex:
            arg = Node(arg.kind, values[arg.value], (), arg.mark)
        args.append(arg)
    return Node(node.kind, value, tuple(args), node.mark)
