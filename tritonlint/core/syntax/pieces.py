"""A statement's shape, put together from the shapes of its calls and parentheses.

Whole statements are often new, while their pieces rarely are, and libcst's time grows with the text that it is given.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from tritonlint.core.syntax.nodes import Node

NAME, NUMBER, STRING = "\x01", "\x02", "\x03"  # what stands for a word in a shape
PLACEHOLDER = re.compile(f"[{NAME}-{STRING}]")
# Where a name could stand but a call could not: in a header, or as a target.
_BINDS_NAMES = re.compile(r"\b(?:for|del|import|global|nonlocal)\b|:=|;|:\s*$")
_PLAIN_TARGETS = re.compile(f"[{NAME}, ]+=")
_PARENTHESIS = re.compile(r"([()])")


class WordIndex(int):
    """In a template, the position of the word that belongs here."""


class _Piece(NamedTuple):
    root: Node
    words: list[WordIndex | _Piece]


class _NotAValue(Exception):
    """A piece stands where only a name may."""


def assembled(shape: str, template_of: Callable[[str], tuple[Node, ...]]) -> Node | None:
    """The Node that `template_of(shape)` would give, marks included; None if the shape must be parsed whole."""
    if "(" not in shape or _BINDS_NAMES.search(shape):
        return None
    slots = map(WordIndex, count())
    text, words = "", list[WordIndex | _Piece]()
    enclosing: list[tuple[str, list[WordIndex | _Piece], int]] = []  # with the length of the callee that ends each text
    for part in _PARENTHESIS.split(shape):
        if part == "(":
            enclosing.append((text, words, len(text) - len(text.rstrip(f"{NAME}."))))
            text, words = "", []
        elif part != ")":
            text += part
            words += [next(slots) for _ in PLACEHOLDER.findall(part)]
        elif not enclosing:
            return None
        else:
            inside, own = f"({text})", words
            text, words, length = enclosing.pop()
            before, callee = text[: len(text) - length], text[len(text) - length :]
            if callee.startswith("."):  # a method of something longer than a name
                text += inside
                words += own
                continue
            taken = len(words) - callee.count(NAME)
            words[taken:] = [_Piece(template_of(callee + inside)[0].args[0], words[taken:] + own)]
            text = before + NAME
    if enclosing:
        return None
    (root,) = template_of(text)
    is_plain = root.kind == "assign" and len(root.args) == 2 and _PLAIN_TARGETS.match(shape)
    try:
        return _spliced(root, words, {}, count()) if is_plain or root.kind in ("expr", "return") else None
    except _NotAValue:
        return None


def _spliced(node: Node, words: list[WordIndex | _Piece], done: dict[int, Node], marks: Iterator[int]) -> Node:
    """Operands are marked first, as Lowering does it. The middle of `a < b < c` is met twice."""
    if node.mark < 0 or node.mark in done:
        return done.get(node.mark, node)
    value = words[node.value] if type(node.value) is WordIndex else node.value
    if type(value) is not _Piece:
        args = tuple([_spliced(arg, words, done, marks) for arg in node.args])
        done[node.mark] = Node(node.kind, value, args, next(marks))
    elif node.kind == "name":
        done[node.mark] = _spliced(value.root, value.words, {}, marks)
    else:
        raise _NotAValue
    return done[node.mark]
