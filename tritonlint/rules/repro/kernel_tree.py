"""Holds a kernel's source as a libcst tree, finds the evidence's spans in it, and tells its calls apart."""

from __future__ import annotations

import re
from collections.abc import Callable

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider

from tritonlint.places import Span
from tritonlint.rules.repro.plan import Unstageable

_EMPTY = cst.Module([])
DESCRIPTORS = ("tl.make_tensor_descriptor", "tl._experimental_make_tensor_descriptor")
_REDUCTIONS = re.compile(r"(?:tl|triton_helpers)\.\w*(?:sum|max|min|prod|any|reduce|welford|scan|sort|dot)\w*")


def code(node: cst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


def callee(node: cst.CSTNode) -> str:
    """Return the dotted name that a call calls, `.method` for a method of a computed value, or "" for no call."""
    if not isinstance(node, cst.Call):
        return ""
    root = node.func
    while isinstance(root, cst.Attribute):
        root = root.value
    if isinstance(root, cst.Name):
        return get_full_name_for_node(node.func) or ""
    return f".{node.func.attr.value}" if isinstance(node.func, cst.Attribute) else ""


def access_kind(node: cst.CSTNode) -> str | None:
    """Return "load", "store" or "atomic" for a memory access, be it through `tl` or a descriptor, and else None."""
    _, dot, name = callee(node).rpartition(".")
    if not dot:
        return None
    if name in ("load", "store"):
        return name
    return "atomic" if name.startswith("atomic_") else None


def is_descriptor(node: cst.CSTNode) -> bool:
    return callee(node) in DESCRIPTORS


def is_look_back(node: cst.CSTNode) -> bool:
    """Return whether this is the helper with which a split scan's programs pass on their totals through memory."""
    return callee(node).startswith("triton_helpers.exclusive_scan_decoupled_lookback")


def is_reduction(node: cst.CSTNode) -> bool:
    name = callee(node)
    return bool(_REDUCTIONS.fullmatch(name)) and not name.endswith("imum")  # maximum and minimum are elementwise


def bound_arguments(call: cst.Call, parameters: str) -> dict[str, str]:
    """Return the code of each argument by its parameter's name. `parameters` lists those, with spaces between."""
    positional = [code(argument.value) for argument in call.args if argument.keyword is None]
    keywords = {argument.keyword.value: code(argument.value) for argument in call.args if argument.keyword}
    return {**dict(zip(parameters.split(), positional, strict=False)), **keywords}


def assigned_names(statement: cst.CSTNode) -> list[str]:
    def names(target: cst.BaseExpression) -> list[str]:
        if isinstance(target, cst.Tuple | cst.List):
            return [name for element in target.elements for name in names(element.value)]
        return [target.value] if isinstance(target, cst.Name) else []

    if isinstance(statement, cst.Assign):
        return [name for item in statement.targets for name in names(item.target)]
    return names(statement.target) if isinstance(statement, cst.AugAssign) else []


class KernelTree:
    def __init__(self, source: str) -> None:
        try:
            self.module = cst.parse_module(source)
        except cst.ParserSyntaxError as error:
            raise Unstageable(f"the kernel is not valid Python: {error.message}") from None
        self.positions = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)
        self.functions = {node.name.value: node for node in self.module.body if isinstance(node, cst.FunctionDef)}

    def nodes_in(self, outer: cst.CSTNode) -> list[cst.CSTNode]:
        """Return the nodes that start on the lines of `outer`, in the order of the text."""
        first, last = self.positions[outer].start.line, self.positions[outer].end.line
        inside = [node for node, place in self.positions.items() if first <= place.start.line <= last]
        return sorted(inside, key=lambda node: (self.positions[node].start.line, self.positions[node].start.column))

    def find(self, span: Span | None, wanted: Callable[[cst.CSTNode], bool], what: str) -> cst.CSTNode:
        """Return the wanted node that best fits a span, which may or may not include its parentheses.

        Raises Unstageable, which calls the node `what`, if the span's line has none.
        """
        line, column, end_line, end_column = span or (0, 0, 0, 0)

        def distance(node: cst.CSTNode) -> tuple[int, int]:
            start, end = self.positions[node].start, self.positions[node].end
            return abs(end.line - end_line), abs(start.column + 1 - column) + abs(end.column + 1 - end_column)

        found = [node for node, place in self.positions.items() if place.start.line == line and wanted(node)]
        if not found:
            raise Unstageable(f"the line holds no {what} that can be instrumented")
        return min(found, key=distance)
