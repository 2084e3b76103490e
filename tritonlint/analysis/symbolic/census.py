"""Holds a run against the kernel's text: each access there was reached, or is ruled out, or counts as unknown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tritonlint import limits
from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.core.language.text import ACCESS, KernelText
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable
from tritonlint.core.syntax.tokens import without_strings
from tritonlint.places import Anchor, Site


class Census:
    def __init__(self, kernel: KernelText) -> None:
        self._kernel = kernel
        self.steps = limits.Steps(len(kernel.statements()))
        self.entered: dict[Statement, None] = {}
        self._dead: set[Statement] = set()
        self._dead_nodes: set[tuple[Statement, int]] = set()

    def rule_out(self, statements: Iterable[Statement]) -> None:
        """Constants say that they do not run, at least not this time."""
        self._dead.update(statements)

    def rule_out_node(self, statement: Statement, node: Node) -> None:
        self._dead_nodes.add((statement, node.mark))

    def roll_back(self, entered: int) -> None:
        while len(self.entered) > entered:
            self.entered.popitem()

    def missed(self, accesses: list[MemoryAccess]) -> list[Site]:
        kernel, reached = self._kernel, {access.site for access in accesses}
        counts = Counter[Anchor](site.statement for site in reached)
        short = {each: wanted for each, wanted in kernel.access_counts.items() if counts[each] < wanted}
        if not short:
            return []
        return [
            site
            for statement in self._live_statements()
            if statement in short
            for site in self._sites_in(statement, short[statement] - counts[statement])
            if site not in reached
        ]

    def _live_statements(self) -> Iterator[Statement]:
        """Of the kernel, and of each helper that a live statement names, whether or not it was called."""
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

    def _sites_in(self, statement: Statement, unaccounted: int) -> list[Site]:
        try:
            nodes = self._live_nodes(statement)
        except Unparsable:
            nodes = []
        if not nodes or all(node.kind == "opaque" for node in nodes):
            return [Site(statement, -1 - at) for at in range(unaccounted)]
        in_f_strings = self._kernel.access_counts[statement] - len(ACCESS.findall(without_strings(statement.text)))
        calls = [node.mark for node in nodes if node.kind == "call" and self._is_access(node.args[0])]
        return [Site(statement, mark) for mark in (*calls, *range(-in_f_strings, 0))]

    def _is_access(self, callee: Node) -> bool:
        is_helper = callee.kind == "name" and callee.value in self._kernel.scope.functions
        return callee.kind in ("name", "attr") and not is_helper and bool(ACCESS.fullmatch(f"{callee.value}("))
