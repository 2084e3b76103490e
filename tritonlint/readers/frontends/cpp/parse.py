"""Parses one C++ function with tree-sitter, and lowers it to the nodes of `syntax`.

Expressions have these kinds: name, const, attr, call, index, tuple, binary, unary (also `&` and `*`), ifexp, assign,
opaque, and cast (the type, then the operand). A `declare` has a `Declared` and its initializer, if there is one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import tree_sitter
import tree_sitter_cpp

from tritonlint import limits
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Span
from tritonlint.readers.frontends.cpp.text import CppText, Region

_Tree = tree_sitter.Node
_INTEGER = re.compile(r"([-+]?(?:0[xX][\da-fA-F]{1,32}|[1-9]\d{0,40}|0))[uUlL]*")
_FLOAT = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)[fF]?")
_CAST = re.compile(r"(?:static|reinterpret|const)_cast<(.*)>")
_WORD = re.compile(r"[A-Za-z_]\w*")
_OPERATORS = "([{<>,;.+-*/%&|^!~?:="
_NAMES = (
    "identifier",
    "qualified_identifier",
    "template_function",
    "this",
    "primitive_type",
    "null",
    "type_identifier",
)


class Declared(NamedTuple):
    name: str
    type: str  # without qualifiers; a pointer or an array ends in `*`


@dataclass(eq=False)
class CppStatement:
    """A statement, of the kind simple, block, if, while, switch, return, throw, break or opaque."""

    source: CppText
    start: int
    end: int
    kind: str = "opaque"
    nodes: list[Node] = field(default_factory=list)  # of a compound statement, its condition
    body: list[CppStatement] = field(default_factory=list)
    otherwise: list[CppStatement] = field(default_factory=list)
    offsets: list[tuple[int, int]] = field(default_factory=list)  # by mark
    line: int = field(init=False)
    text: str = field(init=False)  # of a compound statement, its first line

    def __post_init__(self) -> None:
        self.line = self.source.line_of(self.start)
        self.text = self.source.text[self.start : min(self.end, self.start + 1000)].partition("\n")[0]

    def span(self, mark: int) -> Span:
        return self.source.span(*(self.offsets[mark] if mark >= 0 else (self.start, self.start + len(self.text))))

    @property
    def words(self) -> list[str]:
        """Its identifiers and keywords, with those of the statements inside it."""
        return _WORD.findall(self.source.tokens, self.start, self.end)

    def walk(self) -> Iterator[CppStatement]:
        yield self
        for inner in (*self.body, *self.otherwise):
            yield from inner.walk()


class CppFunction(NamedTuple):
    params: list[Declared]
    body: list[CppStatement]


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


def parse_function(source: CppText, region: Region) -> CppFunction:
    """What tree-sitter cannot make out becomes an opaque statement."""
    end = region.end
    _check_size(source.tokens[region.start : end])
    closing = ""
    if region.is_cut_off:
        end = max(source.tokens.rfind(mark, region.start, end) for mark in ";{}") + 1
        closing = "}" * (source.tokens.count("{", region.start, end) - source.tokens.count("}", region.start, end))
    # tree-sitter takes `(long(x) & 15)` for a cast to a function type.
    code = re.sub(r"\blong\(", "Long(", source.code[region.start : end]) + closing
    definition = _parser().parse(code.encode("ascii", "replace")).root_node.children[0]
    lowering = _Lowering(source, region.start, code)
    header, body = definition.child_by_field_name("declarator"), definition.child_by_field_name("body")
    params = header and header.child_by_field_name("parameters")
    if definition.type != "function_definition" or not body or not params or params.has_error:
        return CppFunction([], [CppStatement(source, region.start, region.end)])
    declared = [lowering.declared(param, param.child_by_field_name("declarator")) for param in params.named_children]
    return CppFunction(declared, lowering.statement(body, 0).body)


def _check_size(tokens: str) -> None:
    """Refuses a function that would take too much memory to parse.

    tree-sitter takes some hundred bytes for each operator, and as much again for each open `<` around a `<`.
    """
    cost, open_angles = sum(map(tokens.count, _OPERATORS)), 0
    if cost <= limits.CPP_FUNCTION_OPERATORS:
        for mark in re.findall(r"<[<=]?|[>;]", tokens):
            if mark == "<":
                open_angles += 1
                cost += open_angles
            elif mark == ">":
                open_angles = max(open_angles - 1, 0)
            elif mark == ";":
                open_angles = 0
    if cost > limits.CPP_FUNCTION_OPERATORS:
        raise limits.LimitExceeded(f"a function has more than {limits.CPP_FUNCTION_OPERATORS:,} operators")


class _Lowering:
    """Turns tree-sitter's tree of one function into statements and nodes."""

    def __init__(self, source: CppText, offset: int, code: str) -> None:
        self._source, self._offset, self._code = source, offset, code
        self._offsets: list[tuple[int, int]] = []

    def _text(self, tree: _Tree | None) -> str:
        return "".join(self._code[tree.start_byte : tree.end_byte].split()) if tree else ""

    def statement(self, tree: _Tree, depth: int) -> CppStatement:
        if depth > limits.BRACKET_DEPTH:
            raise limits.LimitExceeded(f"blocks are nested more than {limits.BRACKET_DEPTH} deep")
        end = min(self._offset + tree.end_byte, len(self._source.tokens))
        made = CppStatement(self._source, min(self._offset + tree.start_byte, end), end)
        self._offsets, kind, part = made.offsets, tree.type.removesuffix("_statement"), tree.child_by_field_name
        if kind == "compound":
            made.kind, made.body = "block", [self.statement(child, depth + 1) for child in tree.named_children]
        elif kind in ("if", "while", "switch") and (test := part("condition")) and not test.has_error:
            made.kind, made.nodes = kind, [self._expression(test.child_by_field_name("value") or test, 0)]
            body, other = part("consequence") or part("body"), part("alternative")
            made.body = [self.statement(body, depth + 1)] if body else []
            made.otherwise = [self.statement(child, depth + 1) for child in (other.named_children if other else ())]
        elif tree.has_error:
            pass  # it stays opaque
        elif kind == "declaration":
            made.kind = "simple"
            made.nodes = [self._declaration(tree, child) for child in tree.children_by_field_name("declarator")]
        elif kind == "expression":
            made.kind, made.nodes = "simple", [self._expression(child, 0) for child in tree.named_children]
        elif kind in ("return", "throw", "break"):
            made.kind = kind
        return made

    def declared(self, declaration: _Tree, declarator: _Tree | None) -> Declared:
        spelled = self._text(declaration.child_by_field_name("type"))
        while declarator and declarator.type != "identifier" and declarator.named_children:
            if declarator.type in ("pointer_declarator", "array_declarator"):
                spelled += "*"
            elif declarator.type == "reference_declarator" and spelled == "auto":
                spelled += "&"
            declarator = declarator.child_by_field_name("declarator") or declarator.named_children[-1]
        return Declared(self._text(declarator), spelled)

    def _declaration(self, declaration: _Tree, declarator: _Tree) -> Node:
        given = declarator.child_by_field_name("value") or declarator.child_by_field_name("parameters")
        declared = self.declared(declaration, declarator)
        if given is None:
            return self._node("declare", declared, declarator)
        if given.type not in ("argument_list", "parameter_list"):
            return self._node("declare", declared, declarator, self._expression(given, 0))
        # `Handle a(b);` cannot be told from a function's declaration without knowing b.
        args = [self._expression(child, 0) for child in given.named_children]
        constructor = self._node("call", None, declarator, self._node("name", declared.type, declarator), *args)
        return self._node("declare", declared, declarator, constructor)

    def _node(self, kind: str, value: object, tree: _Tree, *args: Node) -> Node:
        self._offsets.append((self._offset + tree.start_byte, self._offset + tree.end_byte))
        return Node(kind, value, args, len(self._offsets) - 1)

    def _expression(self, tree: _Tree, depth: int) -> Node:
        if depth > limits.EXPRESSION_DEPTH:
            raise limits.LimitExceeded(f"an expression is nested more than {limits.EXPRESSION_DEPTH} deep")
        kind, parts = tree.type.removesuffix("_expression"), tree.named_children

        def node(lowered: str, value: object = None, operands: list[_Tree] = parts) -> Node:
            return self._node(lowered, value, tree, *(self._expression(child, depth + 1) for child in operands))

        if kind in _NAMES or (kind == "parameter_declaration" and len(parts) == 1):
            return node("name", self._text(tree), [])
        if kind == "parameter_declaration" and [part.type for part in parts[1:]] == ["abstract_function_declarator"]:
            # In `Handle a(f(b));`, tree-sitter takes `f(b)` for the type of a parameter.
            return node("call", None, [parts[0], *parts[1].named_children[0].named_children])
        if kind == "number_literal":
            number = _number(self._text(tree))
            return node("opaque" if number is None else "const", number, [])
        if kind in ("true", "false"):
            return node("const", int(kind == "true"), [])
        if kind in ("string_literal", "concatenated_string"):
            return node("const", self._code[tree.start_byte : tree.end_byte].strip('"'), [])
        if kind == "call":
            cast, arguments = _CAST.fullmatch(self._text(parts[0])), parts[-1].named_children
            if cast and len(arguments) == 1:
                return node("cast", cast[1].removeprefix("const"), arguments)
            return node("call", None, [parts[0], *arguments])
        if kind in ("binary", "unary", "pointer", "assignment"):
            operator = self._text(tree.child_by_field_name("operator"))
            return node({"pointer": "unary", "assignment": "assign"}.get(kind, kind), operator)
        if kind == "field":
            return node("attr", self._text(parts[-1]), parts[:1])
        if kind == "subscript" and parts[-1].named_child_count == 1:
            return node("index", None, [parts[0], *parts[-1].named_children])
        if kind == "cast":
            return node("cast", self._text(parts[0]).removeprefix("const"), parts[-1:])
        if kind in ("parenthesized", "compound_literal") and parts:
            return self._expression(parts[-1], depth + 1)
        if kind == "conditional" and len(parts) == 3:
            return node("ifexp")
        return node("tuple") if kind == "initializer_list" else node("opaque", None, [])


def _number(text: str) -> int | float | None:
    if found := _INTEGER.fullmatch(text):
        return int(found[1], 0)
    return float(found[1]) if (found := _FLOAT.fullmatch(text)) else None
