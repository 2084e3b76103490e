"""Tells which lines of one of Inductor's Jinja templates a wrapper's kernels run. Python's probes do not see those."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_OPENING = re.compile(r"\{%-?\s*(?:if|for|macro|call|block|filter)\b")
_CLOSING = re.compile(r"\{%-?\s*end")
_MAY_NOT_RUN = re.compile(r"(?:if|elif|else|def)\b")
_BLANK = "\0"  # stands for a tag


class _Line(NamedTuple):
    number: int
    text: str
    is_always_rendered: bool  # no Jinja block is around it
    is_always_run: bool  # once it is rendered: it is in no branch or helper function of the Triton code


def lines_run(template: str, wrappers: Iterable[str]) -> set[int]:
    """Return the numbers of the lines that some wrapper surely runs.

    A wrapper comes from the template if it holds all the plain lines that are always rendered. Any other line counts
    if the wrapper holds it, and the template has it only once.
    """
    lines = list(_lines_of(template))
    counts = Counter(line.text for line in lines)
    signature = {line.text for line in lines if line.is_always_rendered and _BLANK not in line.text}
    run: set[int] = set()
    for wrapper in wrappers if signature else ():
        if signature <= (held := set(map(str.strip, wrapper.split("\n")))):
            found = {text for text in held if counts[text] == 1}
            rendered = (line for line in lines if line.is_always_rendered or line.text in found)
            run.update(line.number for line in rendered if line.is_always_run)
    return run


def _lines_of(template: str) -> Iterator[_Line]:
    blanked = _TAG.sub(lambda tag: "\n".join(_BLANK for _ in tag[0].split("\n")), template)
    depth, branch_indent = 0, None
    for number, (source, line) in enumerate(zip(template.split("\n"), blanked.split("\n"), strict=True), 1):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if text and not text.startswith("#"):
            # A tag may stand at any indentation, and a signature ends with a line at that of its `def`.
            if branch_indent is not None and indent <= branch_indent and not text.startswith((_BLANK, ")")):
                branch_indent = None
            yield _Line(number, text, depth == 0, branch_indent is None)
            if branch_indent is None and _MAY_NOT_RUN.match(text):
                branch_indent = indent
        depth += len(_OPENING.findall(source)) - len(_CLOSING.findall(source))
