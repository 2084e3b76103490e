"""Holds the launches that the interpreter met against those in the text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.tokens import running_code

_CALLEE = re.compile(r"(\.run)\s*\(|(?<![\w.])(\w+)\s*[(\[]")
_COMMON_START = len("triton_")


class LaunchCensus:
    def __init__(self) -> None:
        self.launcher_names: set[str] = set()  # every name that a kernel was ever bound to
        self._launches: dict[Statement, set[int]] = {}  # each statement that ran, with the marks of its launches
        self._ruled_out: set[Statement] = set()

    def note_run(self, statement: Statement) -> None:
        self._launches.setdefault(statement, set())

    def note_launch(self, statement: Statement, mark: int) -> None:
        self._launches.setdefault(statement, set()).add(mark)

    def rule_out(self, block: Iterable[Statement]) -> None:
        """Notes that these statements cannot run, as after a `return`."""
        self._ruled_out.update(inner for statement in block for inner in statement.walk())

    def with_lost_launches(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        """Yields each statement that may spell a launch which was neither made nor ruled out."""
        names = self.launcher_names
        # Most statements hold not even the start of a kernel's name, which is much quicker to see.
        starts = {".run", *(name[:_COMMON_START] for name in names)}
        may_launch = re.compile("|".join(map(re.escape, sorted(starts)))).search
        for statement in statements:
            if not may_launch(statement.text):
                continue
            code = running_code(statement.text)
            if statement in self._launches:
                spelled = sum(bool(run) or name in names for run, name in _CALLEE.findall(code))
                if spelled > len(self._launches[statement]):
                    yield statement
            elif statement not in self._ruled_out:
                names_a_kernel = not names.isdisjoint(re.findall(r"\w+", code))
                if ".run(" in code or (names_a_kernel and "(" in code):
                    yield statement
