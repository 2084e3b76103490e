"""Lowers libcst's tree of one statement to `Node`s.

It dispatches on the name of each libcst class, because one pass of a libcst visitor costs as much as several parses.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import libcst as cst

from tritonlint.core.syntax.nodes import ABSENT, Node

_OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//", "Modulo": "%", "Power": "**",
    "LeftShift": "<<", "RightShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "MatrixMultiply": "@",
    "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=", "Equal": "==",
    "NotEqual": "!=", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in", "And": "and", "Or": "or",
    "Plus": "+", "Minus": "-", "BitInvert": "~", "Not": "not",
}  # fmt: skip
_CONSTANTS = {"True": True, "False": False, "None": None}


def _operator(node: cst.CSTNode) -> str:
    return _OPERATORS[type(node).__name__.removesuffix("Assign")]


def _expressions_in(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """Yield the outermost expressions under a libcst node."""
    for child in node.children:
        yield from [child] if isinstance(child, cst.BaseExpression) else _expressions_in(child)


class Lowering:
    """The lowering of one statement, which marks each node after its operands.

    `origins[mark]` is the libcst node behind a `Node`. A literal's value is still its spelling: `parse` converts it.
    """

    def __init__(self) -> None:
        self.origins: list[cst.CSTNode] = []

    def make(self, origin: cst.CSTNode, kind: str, value: Any = None, args: Sequence[Node] = ()) -> Node:
        self.origins.append(origin)
        return Node(kind, value, tuple(args), len(self.origins) - 1)

    def statements(self, tree: Any) -> tuple[Node, ...]:
        """Lower a block's header, or each of the simple statements that semicolons put on one line."""
        if isinstance(tree, cst.SimpleStatementLine):
            return tuple(self.simple(part) for part in tree.body)
        return (self.header(tree),)

    def header(self, node: Any) -> Node:
        lower = self.expression
        match type(node).__name__:
            case "If" | "While" as kind:
                return self.make(node.test, kind.lower(), None, [lower(node.test)])
            case "For":
                return self.make(node.iter, "for", None, [lower(node.target), lower(node.iter)])
            case "With":
                return self.make(node.items[0], "with", None, [lower(item.item) for item in node.items])
            case "FunctionDef":
                return self.make(node.name, "def", node.name.value, self.parameters(node.params))
        return self.make(node, "opaque")

    def parameters(self, params: cst.Parameters) -> list[Node]:
        listed = [*params.posonly_params, *params.params, params.star_arg, *params.kwonly_params, params.star_kwarg]
        return [self.parameter(param) for param in listed if isinstance(param, cst.Param)]

    def parameter(self, param: cst.Param) -> Node:
        annotation = self.expression(param.annotation.annotation if param.annotation else None)
        kind = {"*": "varargs", "**": "varkeywords"}.get(str(param.star), "param")
        return self.make(param.name, kind, param.name.value, [annotation, self.expression(param.default)])

    def simple(self, node: Any) -> Node:
        lower = self.expression
        match type(node).__name__:
            case "Assign":
                targets = [lower(item.target) for item in node.targets]
                return self.make(node, "assign", None, [*targets, lower(node.value)])
            case "AnnAssign":
                parts = [lower(node.target), lower(node.annotation.annotation), lower(node.value)]
                return self.make(node, "annotated", None, parts)
            case "AugAssign":
                return self.make(node, "augmented", _operator(node.operator), [lower(node.target), lower(node.value)])
            case "Expr" | "Return" as kind:
                return self.make(node, kind.lower(), None, [lower(node.value)])
            case "Del":
                return self.make(node, "del", None, [lower(node.target)])
            case "Import" | "ImportFrom" if not isinstance(node.names, cst.ImportStar):
                bound_names = [alias.asname.name if alias.asname else alias.name for alias in node.names]
                return self.make(node, "import", None, [lower(name) for name in bound_names])
            case "Assert":
                return self.make(node, "assert", None, [lower(node.test), lower(node.msg)])
            case "Global" | "Nonlocal":
                return self.make(node, "global", None, [lower(item.name) for item in node.names])
            case "Raise" | "Pass" | "Break" | "Continue" as kind:
                return self.make(node, kind.lower())
        return self.make(node, "opaque")

    def expression(self, node: Any) -> Node:
        if node is None:
            return ABSENT
        lower = self.expression
        match type(node).__name__:
            case "Name" if node.value in _CONSTANTS:
                return self.make(node, "const", _CONSTANTS[node.value])
            case "Name":
                return self.make(node, "name", node.value)
            case "Integer" | "Float" | "Imaginary" | "SimpleString":
                return self.make(node, "const", node.value)
            case "Attribute":
                return self.make(node, "attr", node.attr.value, [lower(node.value)])
            case "BinaryOperation" | "BooleanOperation":
                return self.make(node, "binary", _operator(node.operator), [lower(node.left), lower(node.right)])
            case "UnaryOperation":
                return self.make(node, "unary", _operator(node.operator), [lower(node.expression)])
            case "Comparison":
                return self.comparison(node)
            case "Call":
                return self.make(node, "call", None, [lower(node.func), *map(self.argument, node.args)])
            case "IfExp":
                return self.make(node, "ifexp", None, [lower(node.test), lower(node.body), lower(node.orelse)])
            case "Subscript":
                base, parts = lower(node.value), [lower(part.slice) for part in node.slice]
                subscript = parts[0] if len(parts) == 1 else self.make(node, "tuple", None, parts)
                return self.make(node, "index", None, [base, subscript])
            case "Index" | "Element":
                return lower(node.value)
            case "Slice":
                return self.make(node, "slice", None, [lower(node.lower), lower(node.upper), lower(node.step)])
            case "StarredElement":
                return self.make(node, "star", "*", [lower(node.value)])
            case "Tuple" | "List" | "Set" as kind:
                items = [lower(element) for element in node.elements]
                return self.make(node, "tuple", None if kind == "Tuple" else "list", items)
            case "Dict" if all(isinstance(entry, cst.DictElement) for entry in node.elements):
                keys_and_values = [lower(part) for entry in node.elements for part in (entry.key, entry.value)]
                return self.make(node, "dict", None, keys_and_values)
            case "Lambda":
                return self.make(node, "lambda", None, [*self.parameters(node.params), lower(node.body)])
            case "ListComp" | "GeneratorExp":
                return self.make(node, "comprehension", None, [lower(node.elt), *self.clauses(node.for_in)])
        return self.make(node, "opaque", None, [lower(child) for child in _expressions_in(node)])

    def clauses(self, clause: cst.CompFor | None) -> Iterator[Node]:
        """Yield the `for` and `if` clauses of a comprehension, in order."""
        while clause:
            yield self.make(clause, "for", None, [self.expression(clause.target), self.expression(clause.iter)])
            yield from (self.make(condition, "if", None, [self.expression(condition.test)]) for condition in clause.ifs)
            clause = clause.inner_for_in

    def argument(self, arg: cst.Arg) -> Node:
        value = self.expression(arg.value)
        if arg.keyword:
            return self.make(arg, "keyword", arg.keyword.value, [value])
        return self.make(arg, "star", arg.star, [value]) if arg.star else value

    def comparison(self, node: cst.Comparison) -> Node:
        """Lower `a < b < c` as `a < b and b < c`, in which both tests share the one node of `b`."""
        left = self.expression(node.left)
        result = None
        for link in node.comparisons:
            right = self.expression(link.comparator)
            test = self.make(node, "binary", _operator(link.operator), [left, right])
            result = test if result is None else self.make(node, "binary", "and", [result, test])
            left = right
        return result or left
