"""Reads FX graphs from the two forms in which torch prints them. The text is parsed, and never executed.

A cache entry and a debug folder hold the whole graph as Python:

    def forward(self, arg0_1: "f32[4, 8][8, 1]cuda:0"):
        # File: model.py:12 in forward, code: return x * 2
        mul: "f32[4, 8][8, 1]cuda:0" = torch.ops.aten.mul.Tensor(arg0_1, 2);  arg0_1 = None
        return (mul,)

A wrapper has, above each kernel, the fragment that was fused into it:

    #   %mul : Tensor "f32[4, 8][8, 1]cuda:0"[num_users=1] = call_function[target=torch.ops.aten.mul.Tensor](args = ...

Each line is read by itself, so one that is damaged costs only its node.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Container
from contextlib import suppress

from tritonlint import limits
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.graph.fx import Annotation, FxGraph, FxNode, Reference, Signature, SourceLine, Spelled
from tritonlint.core.syntax.parse import Unparsable, check_depth
from tritonlint.core.syntax.tokens import blank_strings

_SOURCE = re.compile(r"#.{0,2000}?File: (.{1,1000}?):(\d{1,9})(?: in [^,]{1,200})?, code: (.*)")
_CLASS = re.compile(r"class ([^(\s]{1,200})\(")
_ANNOTATION = re.compile(r"(\w+)\[([^\]]*)\](?:\[([^\]]*)\])?([\w:]*)")
_FRAGMENT_NODE = re.compile(r"#   %(\w+) : (.{0,2000}?) = (\w+)\[target=([\w.]*)[^\]]{0,200}\](.*)")
_DROPS = re.compile(r"[\w =]+")
_QUOTED = re.compile(r'"([^"]*)"')
_KERNEL_DEFINITION = re.compile(r"(?:def )?(\w+)(?:\(| = async_compile)")
_FORWARD = re.compile(r"(?m)^ *def forward\(self(.*)")
_RETURN = re.compile(r"(?m)^ +return [(\[]([\w, .-]*)[)\]] *$")
_PARAMETER = re.compile(r', (\w+)(?:: "([^"]*)")?')
_ASSIGNED = re.compile(r'\n +(\w+): "([^"\n]*)" = ')
_UNPACKED = re.compile(r"(?m)^ *def forward\(self.*\n(.*)\n(?: *\n)? *(\w[\w, ]*)= fx_pytree\.tree_flatten_spec\(.*")
_DECLARED = re.compile(r'\b(\w+): "([^"]*)";')
_REPACKED = re.compile(r"(?m)^( *return )pytree\.tree_unflatten\((.*), self\._out_spec\)")
_F_STRING = re.compile(r"(?i)\b(?:f|fr|rf)['\"]")
_NO_NODE = "a statement is no node of a graph"
_SHOWN = 60  # characters of a line that cannot be read
_SHALLOW_LINE = 4000  # a shorter one cannot nest deeply enough to crash Python's parser
# Where torch.fx.graph.dtype_abbrs spells a type otherwise than a kernel's signature does.
_SIGNATURE_NAMES = {
    **{f"f{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{"b8": "i1", "f8e4m3fn": "fp8e4nv", "f8e5m2": "fp8e5", "f8e4m3fnuz": "fp8e4b8", "f8e5m2fnuz": "fp8e5b16"},
}
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Not: "not_",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip


def read_graphs(text: str) -> list[FxGraph]:
    """Reads a printed module. Its own graph comes first, and then those of its submodules."""
    graphs: list[FxGraph] = []
    names: set[str] = set()
    class_name, source = "", None
    for line in map(str.strip, _without_pytrees(text).split("\n")):
        if found := _CLASS.match(line):
            class_name = found[1]
        elif found := _SOURCE.match(line):
            source = SourceLine(found[1], int(found[2]), found[3].strip())
        elif line.startswith("# No stacktrace"):
            source = None
        elif line and not line.startswith("#"):
            if line.startswith("def forward("):
                graphs.append(FxGraph(class_name))
                line, names, source = f"{line} pass", set(), None
            if graphs and not graphs[-1].output:
                try:
                    nodes = _nodes_of(line, names, source)
                except Unparsable as error:
                    graphs[-1].why_unread = graphs[-1].why_unread or f"{error}, in `{line[:_SHOWN]}`"
                else:
                    graphs[-1].nodes += nodes
                    names.update(node.name for node in nodes)
    return graphs


def _without_pytrees(text: str) -> str:
    """An exported graph declares its inputs in its body, and unpacks them there. This makes parameters of them."""
    if "fx_pytree.tree_flatten_spec(" not in text:
        return text

    def as_parameters(found: re.Match[str]) -> str:
        declared = dict(_DECLARED.findall(found[1]))
        names = found[2].replace(",", " ").split()
        listed = (f', {name}: "{declared[name]}"' if name in declared else f", {name}" for name in names)
        return f"def forward(self{''.join(listed)}):"

    return _REPACKED.sub(r"\1\2", _UNPACKED.sub(as_parameters, text, count=1), count=1)


def read_signature(text: str) -> Signature | None:
    """Reads the inputs and outputs of a printed module's own graph, without parsing what lies between them."""
    text = _without_pytrees(text)
    forward = _FORWARD.search(text)
    if not forward:
        return None
    body = text[forward.end() :].partition("def forward(")[0]
    returned = _RETURN.search(body)
    if not returned:
        return None
    inputs = dict(_PARAMETER.findall(forward[1]))
    annotations = inputs | dict(_ASSIGNED.findall(body))
    names = returned[1].replace(",", " ").split()
    return Signature(list(inputs), [(name, read_annotation(annotations.get(name, ""))) for name in names])


def _parsed(line: str) -> ast.stmt | None:
    """Parses a line's first statement. What follows it, as in `;  a = b = None`, only drops references."""
    first, _, dropped = line.rpartition(";  ")
    if first and _DROPS.fullmatch(dropped):
        line = first
    if len(line) > limits.STATEMENT_CHARACTERS:
        raise Unparsable(f"a line has more than {limits.STATEMENT_CHARACTERS:,} characters")
    if len(line) > _SHALLOW_LINE:
        check_depth(blank_strings(line))
        if _F_STRING.search(line):  # torch prints none, and Python 3.11 parses one in quadratic time
            raise Unparsable("a long line has an f-string")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return next(iter(ast.parse(line).body), None)


def _nodes_of(line: str, names: Container[str], source: SourceLine | None) -> list[FxNode]:
    """Raises Unparsable."""
    try:
        match _parsed(line):
            case ast.FunctionDef(args=ast.arguments(args=[_, *parameters])):
                return [_placeholder(parameter) for parameter in parameters]
            case ast.Return(value=ast.expr() as value):
                return [FxNode("output", "output", "output", (_argument(value, names),))]
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=ast.expr() as value):
                return _assigned(name, value, names, _annotation_in(annotation), source)
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                return _assigned(name, value, names, None, source)
    except (RecursionError, MemoryError):
        raise Unparsable("an expression is nested too deeply") from None
    except (SyntaxError, ValueError):
        raise Unparsable("a line is not valid Python") from None
    raise Unparsable(_NO_NODE)


def _placeholder(parameter: ast.arg) -> FxNode:
    return FxNode(parameter.arg, "placeholder", parameter.arg, annotation=_annotation_in(parameter.annotation))


def _assigned(
    name: str, value: ast.expr, names: Container[str], annotation: Annotation | None, source: SourceLine | None
) -> list[FxNode]:
    keywords: list[ast.keyword] = []
    match value:
        case ast.Attribute() if (path := ast.unparse(value)).startswith("self."):
            return [FxNode(name, "get_attr", path.removeprefix("self."), annotation=annotation, source=source)]
        case ast.Call(func=ast.Attribute(value=ast.Name(id=owner) as first, attr=method)) if owner in names:
            target, operands, keywords = f"Tensor.{method}", [first, *value.args], value.keywords
        case ast.Call():
            target, operands, keywords = ast.unparse(value.func), value.args, value.keywords
        case ast.Subscript():
            target, operands = "operator.getitem", [value.value, value.slice]
        case ast.BinOp() if type(value.op) in _OPERATORS:
            target, operands = f"operator.{_OPERATORS[type(value.op)]}", [value.left, value.right]
        case ast.UnaryOp():
            target, operands = f"operator.{_OPERATORS[type(value.op)]}", [value.operand]
        case ast.Compare(ops=[comparison], comparators=[right]) if type(comparison) in _OPERATORS:
            target, operands = f"operator.{_OPERATORS[type(comparison)]}", [value.left, right]
        case _:
            raise Unparsable(_NO_NODE)
    args = tuple(_argument(operand, names) for operand in operands)
    kwargs = {keyword.arg or "**": _argument(keyword.value, names) for keyword in keywords}
    return [FxNode(name, "call", target, args, kwargs, annotation, source)]


def _argument(value: ast.expr, names: Container[str]) -> object:
    match value:
        case ast.Constant():
            return value.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as magnitude)):
            return -magnitude
        case ast.Name(id=name) if name in names:
            return Reference(name)
        case ast.List() | ast.Tuple():
            return [_argument(item, names) for item in value.elts]
        case ast.Dict():
            entries = zip(value.keys, value.values, strict=True)
            return {_key(key): _argument(item, names) for key, item in entries}
    return Spelled(ast.unparse(value))


def _key(key: ast.expr | None) -> object:
    return key.value if isinstance(key, ast.Constant) else key and ast.unparse(key)


def _annotation_in(value: ast.expr | None) -> Annotation | None:
    return read_annotation(value.value) if isinstance(value, ast.Constant) and isinstance(value.value, str) else None


def read_annotation(text: str) -> Annotation | None:
    """Reads the annotation of a tensor. Any other, such as `Sym(s0)`, gives None."""
    found = _ANNOTATION.fullmatch(text) if len(text) < _SHALLOW_LINE else None
    if not found:
        return None
    dtype = BY_SIGNATURE.get(_SIGNATURE_NAMES.get(found[1], found[1]))
    return Annotation(dtype, _sizes(found[2]), None if found[3] is None else _sizes(found[3]), found[4])


def _sizes(text: str) -> tuple[int | str, ...]:
    """Splits at the commas that stand outside all parentheses, unlike those of `Max(1, Min(s0, 8))`."""
    parts: list[str] = []
    depth = 0
    for piece in text.split(",") if text else ():
        parts.append(f"{parts.pop()},{piece}" if depth else piece)
        depth += piece.count("(") - piece.count(")")
    parts = [part.strip() for part in parts]
    return tuple(int(part) if part.isdecimal() and len(part) < 20 else part for part in parts)


def read_fragments(wrapper: str) -> list[FxGraph]:
    """Reads the comments of a wrapper. A fragment has the name of the kernel that follows it."""
    fragments: list[FxGraph] = []
    nodes: list[FxNode] = []
    for line in wrapper.split("\n"):
        if line.startswith("# kernel path:"):
            nodes = []
        elif found := _FRAGMENT_NODE.match(line):
            nodes.append(_fragment_node(*found.groups()))
        elif nodes and (defined := _KERNEL_DEFINITION.match(line)) and not defined[1].startswith("_"):
            fragments.append(FxGraph(defined[1], nodes))
            nodes = []
    return fragments


def _fragment_node(name: str, described: str, kind: str, target: str, rest: str) -> FxNode:
    """A fragment does not quote its strings, so of a call that is no valid Python only the operands are kept."""
    quoted = _QUOTED.search(described)
    annotation = read_annotation(quoted[1]) if quoted else None
    if kind.lower() == "placeholder":
        return FxNode(name, "placeholder", target, annotation=annotation)
    names = re.findall(r"%(\w+)", rest)
    args: tuple[object, ...] = tuple(map(Reference, names))
    kwargs: dict[str, object] = {}
    operands, _, keywords = rest.rpartition(", kwargs = {")
    if operands.startswith("(args = ") and keywords.endswith("})"):
        keywords = re.sub(r"(?<=device: )(\w+:\d+)", r"'\1'", keywords.removesuffix("})"))
        call = f"_ = f({operands.removeprefix('(args = ')}, {{{keywords}}})".replace("%", "")
        with suppress(Unparsable):
            match _nodes_of(call, set(names), None):
                case [FxNode(args=(list(given), dict(named)))]:
                    args, kwargs = tuple(given), named
    return FxNode(name, "get_attr" if kind == "get_attr" else "call", target, args, kwargs, annotation)
