"""Copies a kernel with its helpers and constants into a module of their own, which `--verify` can run."""

from __future__ import annotations

from tritonlint.core.language.definition import Definition
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Anchor, Site, Span
from tritonlint.rules.repro.evidence import StagedKernel


class KernelSource:
    """The copy, and where each statement of the input stands in it."""

    def __init__(self, definition: Definition) -> None:
        text, meta, dialect, _ = definition
        self._lines: list[str] = []
        self._shifts: dict[Anchor, tuple[int, int]] = {}  # lines down, and columns to the right
        if any("collections.namedtuple(" in statement.text for statement in text.definitions):
            self._lines.append("import collections")
        # Constants come first, then helpers, and the kernel last.
        for statement in sorted(text.definitions, key=lambda top: (top is text.main, top.word == "def", top.line)):
            if statement.word == "def":
                self._lines.append(_decorator_of(statement))
            self._add(statement, 0)
            self._lines.append("")
        source = "\n".join(self._lines)
        self.staged = StagedKernel(text.main.name, source, dialect.oldest, meta.capability, meta.restored or ())

    def _add(self, statement: Statement, indent: int) -> None:
        self._shifts[statement] = (len(self._lines) + 1 - statement.line, indent - statement.indent)
        self._lines += (" " * indent + statement.text).split("\n")
        for inner in statement.body:
            self._add(inner, indent + 4)

    def span(self, site: Site | None) -> Span | None:
        """Return where a site of the input stands in the copy, if it is a part of the kernel."""
        if site is None or site.statement not in self._shifts:
            return None
        down, right = self._shifts[site.statement]

        def moved(line: int, column: int) -> tuple[int, int]:
            """Only a statement's first line is indented anew."""
            return line + down, column + (right if line == site.statement.line else 0)

        span = site.span
        return Span(*moved(span.line, span.column), *moved(span.end_line, span.end_column))


def _decorator_of(function: Statement) -> str:
    runs_at_compile_time = any("constexpr_function" in decorator.text for decorator in function.decorators)
    return "@triton.constexpr_function" if runs_at_compile_time else "@triton.jit"
