"""Follows a value back to the loads of its kernel.

    tmp0 = tl.load(in_ptr0 + x1)
    tmp1 = tl.load(in_ptr1 + tmp0)
    tmp2 = tl.load(in_ptr2 + x1)
    tmp3 = tl.where(tmp2, tmp1 + 1, 0)

The values of `tmp3` come from `in_ptr1`. `in_ptr0` and `in_ptr2` only choose among them, so they are left out.
Where a value only chooses among constants, as a short `argmax` does, it comes from whatever chooses.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.skips import Unreadable


class Assert(NamedTuple):
    statement: Statement
    test: Node
    message: str


class _Write(NamedTuple):
    line: int
    pointer: Node
    value: Node


class KernelFlow:
    """A kernel's assignments, stores and asserts. `pointers` are the names of its pointer parameters."""

    def __init__(self, kernel: Statement, pointers: Collection[str]) -> None:
        self._pointers = pointers
        self._values = defaultdict[str, list[Node]](list)
        self._writes: list[_Write] = []
        self.asserts: list[Assert] = []
        for statement in kernel.walk():
            with suppress(Unreadable):  # linting has named it as skipped
                for node in statement.nodes if not statement.body else ():
                    self._note(statement, node)

    def _note(self, statement: Statement, node: Node) -> None:
        if node.kind in ("assign", "annotated", "augmented"):
            targets = node.args[:-1] if node.kind == "assign" else node.args[:1]
            for name in (name for target in targets for name in target.walk() if name.kind == "name"):
                self._values[name.name].append(node.args[-1])
        for call in node.walk():
            function, operands = _method_of(call), call.args[1:]
            if function == "device_assert" and operands:
                message = str(operands[1].value) if len(operands) > 1 and operands[1].kind == "const" else ""
                self.asserts.append(Assert(statement, operands[0], message))
            elif (function == "store" or function.startswith("atomic_")) and len(operands) > 1:
                self._writes.append(_Write(statement.line, _pointer_of(call), operands[1]))

    def written(self) -> set[str]:
        """Return the pointers through which the kernel stores."""
        return {pointer for write in self._writes for pointer in self._pointers_in(write.pointer)}

    def sources_of_assert(self, failed: Assert) -> list[str]:
        """List the pointers whose contents an assert tests."""
        test = failed.test
        if test.kind == "binary" and test.value == "|" and test.args[1].kind == "unary":
            test = test.args[0]  # the rest lets the lanes pass that a mask turns off
        return self._sources([test], failed.statement.line)

    def sources_of_stores(self, pointer: str) -> list[str]:
        """List the pointers from whose contents the kernel computes what it stores through this one."""
        writes = [write for write in self._writes if pointer in self._pointers_in(write.pointer)]
        return self._sources([write.value for write in writes], min((write.line for write in writes), default=0))

    def _sources(self, values: list[Node], line: int) -> list[str]:
        """A load may read what the kernel stored before `line`, so that is followed too."""
        found = list(self._reached(values, into_loads=True)) or list(self._reached(values, True, into_choices=True))
        stored = [write.value for write in self._writes if write.line < line and self._is_to(write, found)]
        return list(dict.fromkeys([*found, *self._reached(stored, into_loads=True)]))

    def _is_to(self, write: _Write, pointers: list[str]) -> bool:
        return any(pointer in pointers for pointer in self._pointers_in(write.pointer))

    def _pointers_in(self, address: Node) -> list[str]:
        return list(self._reached([address], into_loads=False))

    def _reached(self, roots: Iterable[Node], into_loads: bool, into_choices: bool = False) -> Iterator[str]:
        pending, seen = list(roots), set[str]()
        while pending:
            node = pending.pop()
            function = _method_of(node)
            if function == "load":
                yield from self._pointers_in(_pointer_of(node)) if into_loads else ()
            elif function == "where" and not into_choices:
                pending += node.args[:1:-1]
            elif node.kind != "name":
                pending += node.args[::-1]
            elif node.name in self._pointers:
                yield node.name
            elif node.name not in seen:
                seen.add(node.name)
                pending += self._values.get(node.name, ())


def _method_of(node: Node) -> str:
    """Return `load` for both `tl.load(...)` and `descriptor.load(...)`, and nothing for what is no such call."""
    return node.args[0].name if node.kind == "call" and node.args[0].kind == "attr" else ""


def _pointer_of(access: Node) -> Node:
    owner = access.args[0].args[0]
    return access.args[1] if owner.dotted() == "tl" and len(access.args) > 1 else owner
