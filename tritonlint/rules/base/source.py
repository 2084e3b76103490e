"""A kernel's definitions as a module of their own, which `--verify` can run."""

from __future__ import annotations

from tritonlint.core.language.definition import Definition
from tritonlint.core.syntax.outline import Statement
from tritonlint.places import Anchor, Site, Span
from tritonlint.rules.repro.evidence import StagedKernel


class KernelSource:
    def __init__(self, definition: Definition) -> None:
        text, meta, dialect, _ = definition
        self._lines: list[str] = []
        self._shifts: dict[Anchor, tuple[int, int]] = {}
        for top in sorted(text.definitions, key=lambda each: (each is text.main, each.word == "def", each.line)):
            self._lines += [_decorator_of(top)] * (top.word == "def")
            self._add(top, 0)
            self._lines.append("")
        source = "\n".join(self._lines)
        self.staged = StagedKernel(text.main.name, source, dialect.oldest, meta.capability, meta.restored or ())

    def _add(self, statement: Statement, indent: int) -> None:
        self._shifts[statement] = (len(self._lines) + 1 - statement.line, indent - statement.indent)
        self._lines += (" " * indent + statement.text).split("\n")
        for each in statement.body:
            self._add(each, indent + 4)

    def span(self, site: Site | None) -> Span | None:
        if site is None or site.statement not in self._shifts:
            return None
        (down, right), (line, column, end_line, end_column) = self._shifts[site.statement], site.span
        first = site.statement.line
        return Span(
            line + down, column + right * (line == first), end_line + down, end_column + right * (end_line == first)
        )


def _decorator_of(function: Statement) -> str:
    runs_at_compile_time = any("constexpr_function" in each.text for each in function.decorators)
    return "@triton.constexpr_function" if runs_at_compile_time else "@triton.jit"
