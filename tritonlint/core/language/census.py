"""Holds a run against the kernel's text: each access there was reached, or is ruled out, or counts as unknown.

    if HAS_BIAS:                 HAS_BIAS is False, so this load is ruled out
        tl.load(bias)
    f = lambda: tl.load(x)       no run reaches this one, so it is missed and counts as unknown

The accesses in the text are found by a pattern and not by the interpreter, so that a gap in it cannot hide one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set

from tritonlint.core.language.text import ACCESS, KernelText
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.core.syntax.tokens import without_strings
from tritonlint.places import Site


class Census:
    def __init__(self, kernel: KernelText) -> None:
        self._kernel = kernel
        self.entered: dict[Statement, None] = {}  # in the order in which they were first run
        self.unread: list[tuple[Statement, str]] = []  # with the reason
        self._dead: set[Statement] = set()
        self._dead_nodes: set[tuple[Statement, int]] = set()

    def rule_out(self, statements: Iterable[Statement]) -> None:
        """Notes that constexprs keep these statements from running. They count again if they run another time."""
        self._dead.update(statements)

    def rule_out_node(self, statement: Statement, node: Node) -> None:
        self._dead_nodes.add((statement, node.mark))

    def roll_back(self, entered: int) -> None:
        """Forgets all but the first so many statements that were entered."""
        while len(self.entered) > entered:
            self.entered.popitem()

    def missed(self, reached: Set[Site]) -> list[tuple[Site, str]]:
        """Returns each access that was neither reached nor ruled out, with the reason."""
        counts = Counter([site.statement for site in reached])
        spelled = self._kernel.access_counts
        lacking = {line: count - counts[line] for line, count in spelled.items() if count > counts[line]}
        if not lacking:
            return []
        reasons = {line: f"its statement cannot be read: {why}" for top, why in self.unread for line in top.walk()}
        return [
            (site, reasons.get(statement, "it stands in code that is not modelled"))
            for statement in self._live_statements()
            if statement in lacking
            for site in self._sites_in(statement, lacking[statement])
            if site not in reached
        ]

    def _live_statements(self) -> Iterator[Statement]:
        """Yields those of the kernel, and of each helper that a live statement names, whether or not it was called."""
        scope = self._kernel.scope
        unnamed, pending = {**scope.constants, **scope.functions}, [self._kernel.main]
        unnamed.pop(self._kernel.main.name, None)
        while pending:
            statement = pending.pop()
            if statement in self._dead and statement not in self.entered:
                continue
            yield statement
            pending += statement.body
            if not unnamed.keys().isdisjoint(re.findall(r"\w+", statement.text)):
                pending += [unnamed.pop(name) for name in self._names_in(statement) if name in unnamed]

    def _names_in(self, statement: Statement) -> list[str]:
        try:
            return [node.name for node in self._live_nodes(statement) if node.kind == "name"]
        except Unparsable:
            return re.findall(r"\w+", statement.text)

    def _live_nodes(self, statement: Statement) -> list[Node]:
        live, pending = [], list(statement.nodes)
        while pending:
            node = pending.pop()
            if (statement, node.mark) not in self._dead_nodes:
                live.append(node)
                pending += node.args
        return live

    def _sites_in(self, statement: Statement, lacking: int) -> list[Site]:
        """Returns a site for each access of a statement. One that has no node gets a negative mark."""
        try:
            nodes = self._live_nodes(statement)
        except Unparsable:
            nodes = []
        if not nodes or all(node.kind == "opaque" for node in nodes):
            return [Site(statement, -1 - at) for at in range(lacking)]
        in_f_strings = self._kernel.access_counts[statement] - len(ACCESS.findall(without_strings(statement.text)))
        calls = [node.mark for node in nodes if node.kind == "call" and self._is_access(node.args[0])]
        return [Site(statement, mark) for mark in (*calls, *range(-in_f_strings, 0))]

    def _is_access(self, callee: Node) -> bool:
        is_helper = callee.kind == "name" and callee.value in self._kernel.scope.functions
        return callee.kind in ("name", "attr") and not is_helper and bool(ACCESS.fullmatch(f"{callee.value}("))
