"""The IR that the interpreters walk.

kind       value          args
name       identifier
const      the constant (a `Formatted` for an f-string with fields)
attr       attribute      object
call                      function, arguments...
keyword    name           value
star       "*" or "**"    value
binary     operator       left, right (also comparisons, `and`, `or`)
unary      operator       operand
ifexp                     test, then, otherwise
index                     object, subscript
slice                     start, stop, step
tuple                     items... (lists and sets too; value is "list" for them)
dict                      key, value, key, value...
assign                    targets..., value
annotated                 target, annotation, value
augmented  operator       target, value
param      name           annotation, default (also varargs for `*name`, and varkeywords for `**name`)
lambda                    params..., body
comprehension             element, then its `for` and `if` clauses (of a list or a generator)
assert                    test, message
opaque                    the expressions directly inside it, if it is one
def        name           params...
for                       target, iterable
expr, del, return, import, global, if, while, with: their operands
absent, pass, break, continue, raise: nothing
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec


class Formatted(str):
    """The text of an f-string, with its fields still in their braces."""


class Node(msgspec.Struct, eq=False, gc=False):
    """An expression or a simple statement.

    `mark` numbers the node within its statement, which is enough to find its position again.
    """

    kind: str
    value: Any
    args: tuple[Node, ...]
    mark: int

    @property
    def name(self) -> str:
        """The node's identifier or operator."""
        return str(self.value)

    def dotted(self) -> str:
        """Return `a.b.c` for a chain of attributes on a name, and the empty string for anything else."""
        if self.kind == "name":
            return str(self.value)
        if self.kind == "attr" and (base := self.args[0].dotted()):
            return f"{base}.{self.value}"
        return ""

    def walk(self) -> Iterator[Node]:
        """Yield this node and all nodes under it, parents first and from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.args))


ABSENT = Node("absent", None, (), -1)  # an operand that was left out, such as the step of `a[1:2]`
