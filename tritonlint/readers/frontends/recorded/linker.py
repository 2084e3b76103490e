"""Puts a kernel and what it names, from whatever modules, into one scope.

A name that is dotted or already taken is replaced by one of the same length, so that columns stay true.
"""

from __future__ import annotations

import hashlib
import itertools
import keyword
import re
import string
from collections.abc import Mapping, Sequence

from tritonlint import limits
from tritonlint.core.language.refusals import CompileError, Refused
from tritonlint.core.language.text import KernelText, TopLevel
from tritonlint.core.syntax.outline import Statement, outline
from tritonlint.places import Site
from tritonlint.readers.frontends.recorded.schema import (
    ClassRecord,
    FunctionNumber,
    Items,
    JitFunction,
    Plain,
    Real,
    Refusal,
    SourceLine,
    TritonName,
    Value,
)
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Unreadable

MODULES = frozenset({"tl", "triton", "libdevice", "math", "collections"})
_DEF = re.compile(r"def +\w+ *\(")
_DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*(?!\w|=(?!=))")  # but no keyword argument
_NO_SUCH_NAME = re.compile(r"module '[\w.]+' has no attribute|NameError\(")
_WORD = re.compile(r"\w+")


class Collage:
    """The user's lines, one after another, and where each came from."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._origins: list[tuple[int, int]] = []
        self._files: list[str] = []

    def add(self, start: SourceLine, lines: Sequence[str], indent: int = 0) -> int:
        """Appends lines of one file, and returns the number that the first of them has here."""
        first = len(self._lines) + 1
        if first + len(lines) > limits.RECORDED_LINES:
            raise limits.LimitExceeded(f"its functions have more than {limits.RECORDED_LINES:,} lines")
        self._lines += lines
        self._origins += [(start.line + at, indent) for at in range(len(lines))]
        self._files += [start.path] * len(lines)
        return first

    def document(self, path: str) -> Document:
        return Document(path, "\n".join(self._lines), self._origins, files=self._files)


def digest_of(function: Statement) -> str:
    """Hashes a kernel's words, so that it has the same digest in a record and in its source file."""
    text = "\n".join([function.name, *(word for line in function.body for word in _WORD.findall(line.text))])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Linker:
    """Gives each outer name a meaning in the one scope, and links the functions among them in turn."""

    def __init__(self, functions: Sequence[JitFunction], collage: Collage) -> None:
        self._recorded, self._collage = functions, collage
        self._words = {word for function in functions for word in _WORD.findall(function.source)}
        self._meanings: dict[str, Value | None] = dict.fromkeys(MODULES)
        self._functions: dict[str, Statement] = {}
        self._constants: dict[str, Statement] = {}
        self._first_lines: dict[int, int] = {}
        self._pending: list[tuple[str, int]] = []

    def kernel(
        self, header: str, prologue: Sequence[str], fixed: Mapping[str, Value], settings: str, refusal: Refusal | None
    ) -> KernelText:
        """Links the kernel, with `header` as its parameter list and `prologue` as its first statements.

        `fixed` are parameters that the header leaves out, and that become constants of the module.
        """
        name = self._name_of(0)
        self._meanings[name] = FunctionNumber(0)
        main = self._functions[name] = self._linked(name, 0, fixed)
        main.text = f"def {name}({header}):"
        indent = main.body[0].indent if main.body else 4
        main.body[:0] = [Statement(text, main.line, indent, "") for text in prologue]
        while self._pending:
            helper, number = self._pending.pop()
            self._functions[helper] = self._linked(helper, number, {})
        unknown = self._meanings.keys() - self._functions.keys() - self._constants.keys()
        scope = TopLevel(self._functions, self._constants, frozenset(unknown), True)
        error = self._compile_error(refusal, main) if refusal else None
        return KernelText(name, main, scope, main, settings=settings + repr(refusal), refusal=error)

    def _compile_error(self, refusal: Refusal, main: Statement) -> CompileError:
        """Places what Triton raised at the statement that holds its line."""
        line = self._first_lines.get(refusal.function, 0) + refusal.line - 1
        statements = (statement for function in self._functions.values() for statement in function.walk())
        holders = (held for held in statements if held.line <= line <= held.line + held.text.count("\n"))
        kind = Refused.NAME if refusal.error == "NameError" or _NO_SUCH_NAME.match(refusal.message) else Refused.CALL
        return CompileError(kind, Site(next(holders, main)), f"Triton raises {refusal.error}: {refusal.message}", {})

    def uses(self, word: str) -> bool:
        return word in self._words

    def spelled(self, value: Value) -> str | None:
        """Writes a constant as an expression. Returns None for a value that cannot be written."""
        if isinstance(value, Plain):
            return repr(value.value)
        if isinstance(value, Real):
            return f"float('{value.value}')"
        if isinstance(value, TritonName):
            return value.name
        if isinstance(value, FunctionNumber):
            return self._bind(self._name_of(value.function), value)
        if isinstance(value, Items):
            items = [self.spelled(item) or self._bind("unknown", item) for item in value.items]
            return self.spelled_items(value, items)
        if isinstance(value, ClassRecord):
            return self._bind(value.name, value)
        return None

    def spelled_items(self, value: Items, items: Sequence[str]) -> str:
        """Writes a tuple of these expressions, with the names of its fields if it has them."""
        name = "" if value.fields is None else self.spelled(ClassRecord("Fields", value.fields, {}, is_tuple=True))
        return f"{name}({''.join(f'{item}, ' for item in items)})"

    def _spelled_class(self, kind: ClassRecord) -> str:
        members = {name: self.spelled(value) or self._bind("unknown", value) for name, value in kind.members.items()}
        if kind.is_tuple:
            defaults = "".join(f"{members[name]}, " for name in kind.fields if name in members)
            return f"collections.namedtuple({kind.name!r}, {kind.fields!r}, defaults=({defaults}))"
        return f"tl._aggregate_of({kind.fields!r}, {', '.join(f'{name}={text}' for name, text in members.items())})"

    def _function(self, number: int) -> JitFunction:
        if number >= len(self._recorded) or not _DEF.match(self._recorded[number].source):
            raise Unreadable(f"it has no function {number}")
        return self._recorded[number]

    def _name_of(self, number: int) -> str:
        return str(_WORD.findall(self._function(number).source.partition("(")[0])[1])

    def _linked(self, name: str, number: int, fixed: Mapping[str, Value]) -> Statement:
        """Outlines one function, with its outer names replaced by those of the scope."""
        function = self._function(number)
        renamed = {spelled: self._bind(spelled, value) for spelled, value in {**function.names, **fixed}.items()}

        def rename(found: re.Match[str]) -> str:
            known = found[0]
            while known and known not in renamed:
                known = known.rpartition(".")[0]
            return renamed.get(known, "") + found[0][len(known) :]

        lines = function.source.split("\n")
        if number not in self._first_lines:
            self._first_lines[number] = self._collage.add(function, lines, function.indent)
        head, _, rest = function.source.partition("(")
        statement = outline(f"{head}({_DOTTED.sub(rename, rest)}".split("\n"), None, self._first_lines[number])[0]
        statement.text = f"def {name}({statement.text.partition('(')[2]}"
        if self._name_of(number) == "__init__" and statement.body:
            last, own_name = statement.body[-1], _WORD.findall(rest)[0]
            statement.body.append(Statement(f"return {own_name}", last.line, last.indent, "return"))
        if function.is_python:
            statement.decorators = (Statement("@triton.constexpr_function", statement.line, 0, "@"),)
        return statement

    def _bind(self, spelled: str, value: Value) -> str:
        """Finds the name that stands for this value in the scope: as it is spelled, unless that is taken."""
        wanted = spelled.replace(".", "_")
        fresh = (name for name in _variants(wanted) if name not in self._words and not keyword.iskeyword(name))
        for name in itertools.chain([wanted] if wanted == spelled else [], fresh):
            if name not in self._meanings:
                self._define(name, value)
            if repr(self._meanings[name]) == repr(value):  # True is not 1
                return name
        raise Unreadable(f"too many things are named {spelled}")

    def _define(self, name: str, value: Value) -> None:
        self._meanings[name] = value
        if len(self._meanings) > limits.RECORDED_NAMES:
            raise limits.LimitExceeded(f"its functions use more than {limits.RECORDED_NAMES:,} outer names")
        if isinstance(value, FunctionNumber):
            self._pending.append((name, value.function))
        elif isinstance(value, ClassRecord):
            self._constants[name] = Statement(f"{name} = {self._spelled_class(value)}", 1, 0, "")
        elif (text := self.spelled(value)) is not None:
            is_callable = isinstance(value, TritonName) and not re.fullmatch(r"tl\.(u?int|b?float)\d\w*", value.name)
            text = text if is_callable else f"tl.constexpr({text})"
            self._constants[name] = Statement(f"{name} = {text}", 1, 0, "")


def _variants(name: str) -> list[str]:
    """Lists names of the same length."""
    return [name, *(letter + name[1:] for letter in string.ascii_letters)]
