"""Finds a module's statements and their nesting by scanning its lines, without parsing any of them.

Most of a cache's text is never needed, and a damaged statement must not cost its neighbours. The scanner knows only
brackets, strings and indentation:

    1  triton_poi_0 = async_compile.triton('triton_poi_0', '''
    2  @triton.jit
    3  def triton_poi_0(out_ptr0):
    4      tl.store(out_ptr0, 0)
    5  ''')
    6  def call(args):
    7      buf0 = empty_strided_cuda((8,),
    8          (1,), torch.float32)  # a comment
    9      buf1 = reinterpret_tensor(buf0, (2,
   10      return (buf0,)

This gives two statements. Lines 1 to 5 are a kernel's string, whose body is the outline of the module inside it: one
`def`, which holds line 2 as its decorator. The other is `call`, with three statements in its body. Line 7 leaves a
bracket open, so it takes in line 8. Line 9 does too, but line 10 plainly starts a new statement. So line 9 ends there,
and it alone fails when it is parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tritonlint import limits
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.parse import parse_statement
from tritonlint.core.syntax.positions import spans_in
from tritonlint.core.syntax.tokens import blank_strings, open_brackets, without_strings
from tritonlint.places import Span

KERNEL_STRING = "'''"  # the `word` of a statement that assigns a kernel's source
_BLOCK_WORDS = frozenset({"if", "elif", "else", "for", "while", "with", "def", "class", "try", "except", "finally"})
# Without this many leading characters, a decorator parses as an expression and an `elif` as an `if`.
_CODE_OFFSETS = {"@": 1, "elif": 2}
_MEMOISED_CHARACTERS = 2000
_FIRST_WORD = re.compile(r"@|\w*")
_DEFINED_NAME = re.compile(r"(?:def|class)\s+(\w+)")
# Inside an unclosed bracket, these show that the bracket was never going to close.
_FRESH_STATEMENT = re.compile(r"(?:\w+ = |def |class |@\w|with |del |return\b|import |tl\.store\()")
_BRACKET_OR_COLON = re.compile(r"[()\[\]{}:]")
_ESCAPE = re.compile(r"""\\(['"\\])""")


class Statement(msgspec.Struct, eq=False):
    """A simple statement, or the header of a block with the statements under it. It is parsed on demand."""

    text: str  # without its indentation and its last comment
    line: int
    indent: int
    word: str  # its first word, or "@"
    body: list[Statement] = []
    decorators: tuple[Statement, ...] = ()
    # These are for a kernel's string, whose `text` is the name assigned and whose `body` is the string's statements.
    cut_off: bool = False  # the string is never closed
    source: str = ""  # the string's contents

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The parsed statement. `elif` reads as `if`, and a decorator as its expression. Raises Unparsable."""
        return parse_statement(self.code if self.word in _CODE_OFFSETS else self.text)

    @property
    def code(self) -> str:
        """The part of the text that is parsed."""
        return self.text[self.code_offset :]

    @property
    def code_offset(self) -> int:
        return _CODE_OFFSETS.get(self.word, 0)

    @property
    def name(self) -> str:
        """The name that a `def` or a `class` defines, or the empty string."""
        found = _DEFINED_NAME.match(self.text)
        return found[1] if found else ""

    def span(self, mark: int) -> Span:
        """Return the place of the node with this mark, or of the statement's first line if there is no such node."""
        spans = spans_in(self.code) if mark >= 0 else ()
        if not 0 <= mark < len(spans):
            first_line = self.text.partition("\n")[0]
            return Span(self.line, self.indent + 1, self.line, self.indent + len(first_line) + 1)
        line, column, end_line, end_column = spans[mark]
        shift = self.indent + self.code_offset  # only the first line lost its start
        return Span(
            self.line + line - 1,
            column + 1 + (shift if line == 1 else 0),
            self.line + end_line - 1,
            end_column + 1 + (shift if end_line == 1 else 0),
        )

    def walk(self) -> list[Statement]:
        """List this statement and all statements under it, in the order of the text."""
        found = [self]
        for statement in self.body:
            if statement.body:
                found += statement.walk()
            else:
                found.append(statement)
        return found


class Embedding(NamedTuple):
    """The patterns by which a module holds other modules in strings. Neither may start with a space."""

    opener: re.Pattern[str]  # its groups are the name that is assigned, and the quote
    beyond: re.Pattern[str]  # a line that shows that the string was cut off


def outline(lines: list[str], embedding: Embedding | None = None, first_line: int = 1) -> list[Statement]:
    """Return a module's top-level statements. With an `embedding`, kernels' strings are outlined too."""
    top: list[Statement] = []
    open_blocks: list[Statement] = []
    decorators: list[Statement] = []
    for statement, opens_block in _statements(lines, embedding, first_line):
        if statement.word == "@":
            decorators.append(statement)
            continue
        if decorators:
            statement.decorators, decorators = tuple(decorators), []
        while open_blocks and open_blocks[-1].indent >= statement.indent:
            open_blocks.pop()
        (open_blocks[-1].body if open_blocks else top).append(statement)
        if opens_block:
            open_blocks.append(statement)
            if len(open_blocks) > limits.BLOCK_DEPTH:
                raise limits.LimitExceeded(f"blocks are nested more than {limits.BLOCK_DEPTH} deep")
    return top + decorators  # those of a function that was cut off


def _statements(lines: list[str], embedding: Embedding | None, first_line: int) -> Iterator[tuple[Statement, bool]]:
    """Yield each statement, not yet nested, with whether it opens a block."""
    at, end = 0, len(lines)
    while at < end:
        start, line = at, lines[at]
        at += 1
        if not line or line[0] == "#":
            continue
        scanned = _scan_short(line) if len(line) < _MEMOISED_CHARACTERS else _scan(line)
        if not scanned:
            continue
        text, indent, word, continues = scanned
        if embedding and continues and (opener := _opener(lines, start, line[indent:], embedding)):
            kernel, at = _kernel_string(lines, at + opener[0].count("\n"), opener[2], embedding, first_line)
            kernel.text, kernel.line, kernel.indent = opener[1], first_line + start, indent
            yield kernel, False
            continue
        if continues:
            at = _statement_end(lines, start, indent)
            text = _without_comment("\n".join(lines[start:at])[indent:])
        statement = Statement(text, first_line + start, indent, word)
        if word in _BLOCK_WORDS and not text.endswith(":"):
            _split_inline_body(statement)
        yield statement, word in _BLOCK_WORDS


def _scan(line: str) -> tuple[str, int, str, bool] | None:
    """Return a line's code, indent and first word, and whether its statement continues; None if it has no code."""
    text = line.lstrip()
    if not text or text[0] == "#":
        return None
    code = without_strings(text)
    continues = open_brackets(code) > 0 or "'''" in code or '"""' in code or code.endswith("\\")
    word = _FIRST_WORD.match(text)[0]  # type: ignore[index]
    return _without_comment(text), len(line) - len(text), word, continues


_scan_short = lru_cache(maxsize=16384)(_scan)


def _without_comment(text: str) -> str:
    return text[: len(blank_strings(text).rstrip())] if "#" in text else text.rstrip()


def _opener(lines: list[str], at: int, text: str, embedding: Embedding) -> re.Match[str] | None:
    """Match the start of a kernel's string against `text`, which is `lines[at]` without its indentation."""
    if text[-1] == "(":  # a formatter gives each argument a line
        return embedding.opener.match("\n".join([text, *lines[at + 1 : at + 4]]))
    return embedding.opener.match(text) if "'''" in text or '"""' in text else None


def _statement_end(lines: list[str], start: int, indent: int) -> int:
    """Return the index of the first line after the statement that starts at `lines[start]`."""
    depth = 0
    quote = ""  # of a triple-quoted string that is open
    for at in range(start, len(lines)):
        line = lines[at]
        if quote:
            if quote not in line:
                continue
            line, quote = line.partition(quote)[2], ""
        elif at > start and _FRESH_STATEMENT.match(line.lstrip()) and len(line) - len(line.lstrip()) <= indent:
            return at
        code = without_strings(line)
        if ("'''" in code or '"""' in code) and (opened := re.search("'''|\"\"\"", code)):
            code, quote = code[: opened.start()], opened[0]
        depth += open_brackets(code)
        if depth <= 0 and not quote and not code.endswith("\\"):
            return at + 1
    return len(lines)


def _kernel_string(
    lines: list[str], start: int, quote: str, embedding: Embedding, first_line: int
) -> tuple[Statement, int]:
    """Outline the string whose contents start at `lines[start]`. Also return the index of the line after its call."""
    end, source, is_closed = start, [], False
    while end < len(lines) and not is_closed:
        line = lines[end]
        if line and line[0] != " " and (embedding.beyond.match(line) or _opener(lines, end, line, embedding)):
            break
        if is_closed := quote in line:
            line = line.partition(quote)[0]
        source.append(_ESCAPE.sub(r"\1", line) if "\\" in line else line)
        end += 1
    if is_closed and ")" not in lines[end - 1].partition(quote)[2]:
        end = _after_closing_parenthesis(lines, end)
    body = outline(source, None, first_line + start)
    kernel = Statement(
        "", first_line + start - 1, 0, KERNEL_STRING, body, cut_off=not is_closed, source="\n".join(source)
    )
    return kernel, end


def _after_closing_parenthesis(lines: list[str], start: int) -> int:
    """Step over the last arguments and the `)` of a call, to which a formatter gave lines of their own."""
    for at in range(start, min(start + 4, len(lines))):
        if lines[at].rstrip() == ")":
            return at + 1
    if start < len(lines) and lines[start].strip() == ")":
        return start + 1
    return start


def _split_inline_body(statement: Statement) -> None:
    """Make `if test: action` a header with a body."""
    depth = 0
    for found in _BRACKET_OR_COLON.finditer(blank_strings(statement.text)):
        if found[0] != ":":
            depth += 1 if found[0] in "([{" else -1
        elif depth == 0:
            text = statement.text
            rest = text[found.end() :].lstrip()
            before = text[: len(text) - len(rest)]
            indent = len(before.rpartition("\n")[2]) + (0 if "\n" in before else statement.indent)
            word = _FIRST_WORD.match(rest)[0]  # type: ignore[index]
            statement.text = text[: found.end()]
            statement.body.append(Statement(rest, statement.line + before.count("\n"), indent, word))
            return


def branches(block: list[Statement], at: int) -> list[Statement]:
    """Return the `if` at `block[at]`, followed by its `elif`s and its `else`."""
    end = at + 1
    while end < len(block) and block[end].word in ("elif", "else") and block[end - 1].word != "else":
        end += 1
    return block[at:end]
