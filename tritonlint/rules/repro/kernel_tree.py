"""A kernel's source as a libcst tree in which the evidence's spans can be found."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider

from tritonlint.places import Span
from tritonlint.rules.repro.plan import Unstageable

_EMPTY = cst.Module([])


def code(node: cst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


def callee(node: cst.CSTNode) -> str:
    """The dotted name that a call calls, `.method` for a method of a computed value, and "" for any other node."""
    if not isinstance(node, cst.Call):
        return ""
    root = node.func
    while isinstance(root, cst.Attribute):
        root = root.value
    if isinstance(root, cst.Name):
        return get_full_name_for_node(node.func) or ""
    return f".{node.func.attr.value}" if isinstance(node.func, cst.Attribute) else ""


def bound_arguments(call: cst.Call, parameters: str) -> dict[str, str]:
    positional = [code(each.value) for each in call.args if each.keyword is None]
    keywords = {each.keyword.value: code(each.value) for each in call.args if each.keyword}
    return {**dict(zip(parameters.split(), positional, strict=False)), **keywords}


def assigned_names(statement: cst.CSTNode) -> list[str]:
    def names(target: cst.BaseExpression) -> list[str]:
        if isinstance(target, cst.Tuple | cst.List):
            return [name for element in target.elements for name in names(element.value)]
        return [target.value] if isinstance(target, cst.Name) else []

    if isinstance(statement, cst.Assign):
        return [name for each in statement.targets for name in names(each.target)]
    return names(statement.target) if isinstance(statement, cst.AugAssign) else []


class KernelTree:
    def __init__(self, source: str) -> None:
        try:
            self.module = cst.parse_module(source)
        except cst.ParserSyntaxError as error:
            raise Unstageable(f"the kernel is not valid Python: {error.message}") from None
        self.positions = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)
        self.functions = {each.name.value: each for each in self.module.body if isinstance(each, cst.FunctionDef)}

    def nodes_in(self, outer: cst.CSTNode) -> list[cst.CSTNode]:
        """In the order of the text."""
        first, last = self.positions[outer].start.line, self.positions[outer].end.line
        inside = [node for node, place in self.positions.items() if first <= place.start.line <= last]
        return sorted(inside, key=lambda node: (self.positions[node].start.line, self.positions[node].start.column))

    def find(self, span: Span | None, wanted: Callable[[cst.CSTNode], bool], what: str) -> cst.CSTNode:
        """The nearest fit on the span's line, since a span may or may not include parentheses."""
        line, column, end_line, end_column = span or (0, 0, 0, 0)

        def distance(node: cst.CSTNode) -> tuple[int, int]:
            start, end = self.positions[node].start, self.positions[node].end
            return abs(end.line - end_line), abs(start.column + 1 - column) + abs(end.column + 1 - end_column)

        found = [node for node, place in self.positions.items() if place.start.line == line and wanted(node)]
        if not found:
            raise Unstageable(f"the line holds no {what} that can be instrumented")
        return min(found, key=distance)
