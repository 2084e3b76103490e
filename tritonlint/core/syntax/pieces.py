"""Puts the template of a new shape together from the templates of its calls and parentheses.

Whole statements are often new, while their pieces rarely are, and libcst's time grows with the text that it is given.
Each innermost piece is parsed alone, and then counts as one name in the text around it:

    tmp0 = tl.load(in_ptr0 + (x0 + 64*x1), xmask)

    (NAME + NUMBER*NAME)            words x0, 64, x1
    NAME.NAME(NAME + NAME, NAME)    words tl, load, in_ptr0, the piece above, xmask
    NAME = NAME                     words tmp0, the piece above

Any of the three that was met before is not parsed again. Splicing then puts each piece's nodes in the place of its
name, and marks all nodes afresh.

A run of plain items, as in `f(a, b, c, 4)`, is parsed as one item, so lists of all lengths share a template.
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
# Items that are one word each, all of one sort. One more must follow, or `x[a, b, ]` would cease to hold a tuple.
_RUN = re.compile(rf"(?:^|(?<=[(\[])|(?<=, ))([{NAME}-{STRING}]), (?:\1, )+(?=[{NAME}-{STRING}])")
_PARENTHESIS = re.compile(r"([()])")


class WordIndex(int):
    """A slot in a template: the index, among a statement's words, of the word that belongs here."""


class _Piece(NamedTuple):
    """A piece's template, and what belongs in each of its slots: a word of the statement, or an inner piece."""

    root: Node
    words: _Words


_Words = list[WordIndex | _Piece | range]  # a range holds the words of a run


class _NotAValue(Exception):
    """A piece stands where only a name may."""


def assembled(shape: str, template_of: Callable[[str], tuple[Node, ...]]) -> Node | None:
    """Return the node that `template_of(shape)` would give, marks included; None if it must be parsed whole."""
    if "(" not in shape or _BINDS_NAMES.search(shape):
        return None
    slots = map(WordIndex, count())
    # The text and the words so far within the innermost open parenthesis. `enclosing` keeps those of the outer ones.
    text = ""
    words: _Words = []
    enclosing: list[tuple[str, _Words]] = []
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


def with_runs_repeated(shape: str, template_of: Callable[[str], tuple[Node, ...]]) -> tuple[Node, ...]:
    """Return what `template_of(shape)` would, but give it only the first item of each run."""
    if not (runs := list(_RUN.finditer(shape))):
        return template_of(shape)
    words: _Words = []
    slots, end = count(), 0
    for run in runs:
        words += [WordIndex(next(slots)) for _ in PLACEHOLDER.findall(shape, end, run.start())]
        items = [next(slots) for _ in PLACEHOLDER.findall(run[0])]
        words.append(range(items[0], items[-1] + 1))
        end = run.end()
    words += [WordIndex(next(slots)) for _ in PLACEHOLDER.findall(shape, end)]
    marks = count()
    return tuple(_spliced(root, words, {}, marks) for root in template_of(_RUN.sub(r"\1, ", shape)))


def _spliced(node: Node, words: _Words, done: dict[int, Node], marks: Iterator[int]) -> Node:
    """Copy a template with its pieces in place, and mark operands before their parents, as `Lowering` does.

    `done` holds the copies by their old marks, because the node in the middle of `a < b < c` is met twice.
    """
    if node.mark < 0 or node.mark in done:
        return done.get(node.mark, node)
    value = words[node.value] if type(node.value) is WordIndex else node.value
    if type(value) is not _Piece:
        args: list[Node] = []
        for arg in node.args:
            if type(arg.value) is WordIndex and type(run := words[arg.value]) is range:
                args += [Node(arg.kind, WordIndex(at), arg.args, next(marks)) for at in run]
            else:
                args.append(_spliced(arg, words, done, marks))
        done[node.mark] = Node(node.kind, value, tuple(args), next(marks))
    elif node.kind == "name":
        done[node.mark] = _spliced(value.root, value.words, {}, marks)
    else:
        raise _NotAValue
    return done[node.mark]
