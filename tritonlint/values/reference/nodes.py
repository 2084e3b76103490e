"""Goes through a parsed graph, node by node. Nothing of its text is executed: each target is looked up in a list.

What an operator of torch gives is up to the caller. Arithmetic on sizes, and taking an item of a list, are done here.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from tritonlint import limits
from tritonlint.core.graph.fx import FxGraph, FxNode, Reference, Spelled
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.reference.operators.binding import why_refused

_DEVICE = re.compile(r"(?:torch\.)?device\((?:type=)?'[\w:]+'(?:, (?:index=)?\d+)?\)")
_TORCH_CONSTANT = re.compile(r"torch\.(\w+)")
_COMPLEX = re.compile(r"complex\(([-+\w.]+), ([-+\w.]+)\)")
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **{
        f"operator.{name}": getattr(operator, name)
        for name in (
            *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and_", "or_", "xor"),
            *("neg", "pos", "invert", "not_", "eq", "ne", "lt", "le", "gt", "ge"),
        )
    },
    **{f"math{dot}{name}": getattr(math, name) for name in ("ceil", "floor", "trunc", "sqrt", "pow") for dot in "._"},
    **{f"torch._sym_{name}": getattr(math, name) for name in ("sqrt", "log2", "cos", "sin", "tan", "tanh")},
    **{"abs": abs, "operator.abs": abs, "round": round, "torch.sym_max": max, "torch.sym_min": min},
    **{"torch.sym_float": float, "torch.sym_int": int, "torch.sym_not": operator.not_, "torch.sym_sum": sum},
    "torch.sym_sqrt": math.sqrt,
    "torch.sym_ite": lambda test, a, b: a if test else b,
}
_CALL_SUBGRAPHS = ("higher_order.cond", "higher_order.invoke_subgraph")
_TOKENS = ("prims._make_token", "prims._sink_tokens")
_ITEM = "torch.ops.aten._local_scalar_dense.default"
_GROWING = ("operator.pow", "operator.lshift")

Caller = Callable[[FxNode, list[Any], dict[str, Any]], Any]


class Missing(NamedTuple):
    """Stands for a value that is not known. That does no harm unless the graph uses it."""

    reason: str


def obstacle(graph: FxGraph, subgraphs: Mapping[str, FxGraph]) -> str | None:
    """Says why a graph, or a subgraph that it names, cannot be evaluated on any inputs."""
    reached, unreached = [graph], dict(subgraphs)
    for caller in reached:
        if reason := _own_obstacle(caller):
            return reason
        named = (node.target for node in caller.nodes if node.kind == "get_attr")
        reached += [unreached.pop(name) for name in named if name in unreached]
    return None


def _own_obstacle(graph: FxGraph) -> str | None:
    for node in map(_without_effects, graph.nodes):
        if node.operator in _TOKENS:
            continue
        if node.kind != "call" or node.target in (*_ON_NUMBERS, "operator.getitem") or node.operator in _CALL_SUBGRAPHS:
            continue
        if not node.operator:
            return f"the graph calls {node.target[:200]}, which is not evaluated"
        if refusal := why_refused(node.operator):
            return refusal
    if graph.why_unread or not graph.output:
        return f"a part of its graph's text could not be read: {graph.why_unread or 'it ends before its return'}"
    return None


def evaluate(
    graph: FxGraph,
    inputs: Sequence[Any],
    constants: Mapping[str, Any],
    call: Caller,
    observe: Callable[[FxNode, Any], None] | None = None,
) -> list[Any]:
    """Returns the outputs of a graph that has no obstacle. `constants` has its subgraphs too.

    `observe` is shown each node's value as it is made.
    """
    if len(inputs) != sum(node.kind == "placeholder" for node in graph.nodes):
        raise Unevaluated(f"the graph {graph.name} is given {len(inputs)} values, and takes another number")
    last_use = {name: node for node in graph.nodes for name in node.operands}
    values: dict[str, Any] = {}
    unused_inputs = iter(inputs)
    for node in graph.nodes:
        if node.kind == "placeholder":
            value = next(unused_inputs)
        elif node.kind == "get_attr":
            unknown = Missing(f"the graph's {node.target} is not stored with it")
            value = constants.get(constant_name(node.target), unknown)
        else:
            plain = _without_effects(node)
            args, kwargs = arguments_of(plain, values)
            if node.kind == "output":
                return args[0] if isinstance(args[0], list) else args
            if node.operator in _CALL_SUBGRAPHS:
                subgraph, operands = _chosen(node, args, call)
                others = {name: known for name, known in constants.items() if known is not subgraph}
                value = evaluate(subgraph, operands, others, call)
            elif node.operator in _TOKENS:
                value = None
            elif plain is not node:
                results = call(plain, args, kwargs)
                value = [None, *results] if isinstance(results, list) else [None, results]
            else:
                value = call(node, args, kwargs) if node.operator else _of_python(node, args)
        if observe:
            observe(node, value)
        values[node.name] = value
        for name in (*node.operands, node.name):
            if last_use.get(name, node) is node:
                values.pop(name, None)
    raise Unevaluated("the graph returns nothing")


def _without_effects(node: FxNode) -> FxNode:
    """A call whose place in the order matters, such as a check, also takes a token and returns one first."""
    match node.operator, node.args:
        case "higher_order.with_effects", [_, Spelled(target), *args] if target.startswith("torch.ops.aten."):
            return replace(node, target=target, args=tuple(args))
    return node


def _chosen(node: FxNode, args: list[Any], call: Caller) -> tuple[FxGraph, list[Any]]:
    """Returns the subgraph that a node calls, and its operands."""
    match node.operator, args:
        case "higher_order.cond", [test, FxGraph() as if_true, FxGraph() as if_false, list(operands)]:
            holds = test if isinstance(test, int) else call(replace(node, target=_ITEM), [test], {})
            return if_true if holds else if_false, operands
        case "higher_order.invoke_subgraph", [FxGraph() as subgraph, _, *operands]:
            return subgraph, operands[0] if len(operands) == 1 and isinstance(operands[0], list) else operands
    raise Unevaluated(f"the graph's node {node.name} has arguments that are not understood")


def constant_name(attribute: str) -> str:
    """Spells an attribute's path as Inductor names its constant."""
    return re.sub(r"\W", "_", attribute)


def arguments_of(node: FxNode, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    args = [_argument(given, values) for given in node.args]
    return args, {name: _argument(given, values) for name, given in node.kwargs.items()}


def _argument(given: object, values: Mapping[str, Any]) -> Any:
    if isinstance(given, Reference):
        if isinstance(value := values[given.name], Missing):
            raise Unevaluated(value.reason)
        return value
    if isinstance(given, Spelled):
        return _spelled(given.text)
    return [_argument(item, values) for item in given] if isinstance(given, list) else given


def _spelled(text: str) -> Any:
    if _DEVICE.fullmatch(text):
        return torch.device("cpu")
    if found := _TORCH_CONSTANT.fullmatch(text):
        # Not `getattr`, which makes torch import some of its submodules.
        constant = vars(torch).get(found[1])
        if isinstance(constant, torch.dtype | torch.memory_format) or constant is torch.strided:
            return constant
    try:
        if found := _COMPLEX.fullmatch(text):
            return complex(float(found[1]), float(found[2]))
        return complex(text.replace(" ", "")) if text.endswith("j") else float(text.replace("math.", ""))
    except ValueError:
        raise Unevaluated(f"the graph has an argument that is not understood: {text[:200]}") from None


def _of_python(node: FxNode, args: list[Any]) -> Any:
    try:
        if node.target == "operator.getitem" and isinstance(args[0], list):
            return args[0][args[1]]
        terms = args[0] if node.target == "torch.sym_sum" and len(args) == 1 else args
        are_sizes = all(isinstance(term, int | float) and abs(term) < 2**limits.INTEGER_BITS for term in terms)
        if are_sizes and (node.target not in _GROWING or terms[1] <= limits.INTEGER_BITS):
            function = _ON_NUMBERS[node.target]
            return function(terms) if function is sum else function(*terms)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Unevaluated(f"the graph's node {node.name} fails: {error}") from None
    raise Unevaluated(f"the graph's node {node.name} applies {node.target} to something other than sizes")
