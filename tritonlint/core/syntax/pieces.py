"""Puts the template of a new shape together from the templates of its calls and parentheses.

Whole statements are often new, while their pieces rarely are, and libcst's time grows with the text that it is given.
Each innermost piece is parsed alone, and then counts as one name in the text around it:

    tmp0 = tl.load(in_ptr0 + (x0 + 64*x1), xmask)

    (NAME + NUMBER*NAME)            words x0, 64, x1
    NAME.NAME(NAME + NAME, NAME)    words tl, load, in_ptr0, the piece above, xmask
    NAME = NAME                     words tmp0, the piece above

Any of the three that was met before is not parsed again. Splicing then puts each piece's nodes in the place of its
name, and marks all nodes afresh.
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
    """A slot in a template: the index, among a statement's words, of the word that belongs here."""


class _Piece(NamedTuple):
    """A piece's template, and what belongs in each of its slots: a word of the statement, or an inner piece."""

    root: Node
    words: list[WordIndex | _Piece]


class _NotAValue(Exception):
    """A piece stands where only a name may."""


def assembled(shape: str, template_of: Callable[[str], tuple[Node, ...]]) -> Node | None:
    """Return the node that `template_of(shape)` would give, marks included; None if it must be parsed whole."""
    if "(" not in shape or _BINDS_NAMES.search(shape):
        return None
    slots = map(WordIndex, count())
    # The text and the words so far within the innermost open parenthesis. `enclosing` keeps those of the outer ones.
    text = ""
    words: list[WordIndex | _Piece] = []
    enclosing: list[tuple[str, list[WordIndex | _Piece]]] = []
    for part in _PARENTHESIS.split(shape):
        if part == "(":
            enclosing.append((text, words))
            text, words = "", []
        elif part != ")":
            text += part
            words += [next(slots) for _ in PLACEHOLDER.findall(part)]
        elif not enclosing:
            return None
        else:
            inner_text, inner_words = f"({text})", words
            text, words = enclosing.pop()
            before_callee = text.rstrip(f"{NAME}.")
            callee = text[len(before_callee) :]  # empty for plain parentheses
            if callee.startswith("."):  # a method of something longer than a name cannot be parsed alone
                text += inner_text
                words += inner_words
                continue
            callee_start = len(words) - callee.count(NAME)
            expression = template_of(callee + inner_text)[0].args[0]
            words[callee_start:] = [_Piece(expression, words[callee_start:] + inner_words)]
            text = before_callee + NAME
    if enclosing:
        return None
    (root,) = template_of(text)
    assigns_to_names = root.kind == "assign" and len(root.args) == 2 and _PLAIN_TARGETS.match(shape)
    if not (assigns_to_names or root.kind in ("expr", "return")):
        return None
    try:
        return _spliced(root, words, {}, count())
    except _NotAValue:
        return None


def _spliced(node: Node, words: list[WordIndex | _Piece], done: dict[int, Node], marks: Iterator[int]) -> Node:
    """Copy a template with its pieces in place, and mark operands before their parents, as `Lowering` does.

    `done` holds the copies by their old marks, because the node in the middle of `a < b < c` is met twice.
    """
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
