"""Looks up an allowed operator, and gives each argument of a call its parameter's name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import torch

from tritonlint.core.aten.table import operator_of
from tritonlint.core.graph.fx import leaves
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.operators.stand_ins import STAND_INS
from tritonlint.values.reference.operators.tensors import Value


class Overload(NamedTuple):
    function: Callable[..., Any]
    parameters: list[str]
    required: set[str]


@dataclass(frozen=True)
class Call:
    operator: str  # its library and its name, such as `aten.add_`
    overload: Overload
    arguments: dict[str, Any]  # with a Value for each tensor

    @cached_property
    def name(self) -> str:
        """The name by which `allowed` lists the operator."""
        return allowed.plain_form(self.operator)

    @property
    def is_foreach(self) -> bool:
        return "._foreach_" in self.operator

    @property
    def is_in_place(self) -> bool:
        return allowed.is_in_place(self.operator)

    @property
    def first(self) -> Any:
        return self.arguments.get(self.overload.parameters[0])

    @cached_property
    def operands(self) -> list[Value]:
        return [value for value in leaves(self.arguments) if isinstance(value, Value)]

    def item(self, at: int) -> Call:
        """Returns the part of a `_foreach_` call that takes the tensors at one position of its lists."""
        picked = {name: value[at] if isinstance(value, list) else value for name, value in self.arguments.items()}
        return replace(self, arguments=picked)

    @property
    def is_exact(self) -> bool:
        """Whether it only picks and moves floats, so that no rounding error arises."""
        accumulates = self.arguments.get("accumulate") or self.arguments.get("reduce")
        return self.name in allowed.EXACT or (self.name in allowed.SCATTERS and not accumulates)


def why_refused(operator: str) -> str | None:
    """Says why an operator is not called. Nothing is looked up in torch before this has been asked."""
    if allowed.plain_form(operator) in allowed.ALLOWED:
        return None
    if operator.partition(".")[0] in ("aten", "prims", "higher_order"):
        return f"{operator} is not among the operators that are evaluated"
    return f"{operator} is a custom operator, which is never called"


@cache
def _overloads(operator: str) -> dict[str, Overload]:
    """Lists the overloads that write to no `out=` argument."""
    if refusal := why_refused(operator):
        raise Unevaluated(refusal)
    if operator in STAND_INS:
        return {"": _overload_of(STAND_INS[operator])}
    library, name = operator.split(".")
    packet, found = getattr(getattr(torch.ops, library), name, None), {}
    for overload in packet.overloads() if packet else ():
        function = getattr(packet, overload)
        parameters = function._schema.arguments
        if not any(parameter.is_out for parameter in parameters):
            required = {parameter.name for parameter in parameters if not parameter.has_default_value()}
            found[overload] = Overload(function, [parameter.name for parameter in parameters], required)
    return found


def _overload_of(function: Callable[..., Any]) -> Overload:
    parameters = inspect.signature(function).parameters
    required = {name for name, parameter in parameters.items() if parameter.default is parameter.empty}
    return Overload(function, list(parameters), required)


def bind(target: str, args: Sequence[object], kwargs: Mapping[str, object]) -> Call:
    """Binds a call of the graph. Its target is such as `aten.add.Tensor`."""
    operator = operator_of(target)
    overload_name = target[len(operator) + 1 :] or "default"
    overloads = _overloads(operator)
    overload = overloads.get(overload_name) or overloads.get("")
    if overload is None or len(args) > len(overload.parameters):
        raise Unevaluated(f"the installed torch {torch.__version__} has no such operator as {target}")
    return Call(operator, overload, {**dict(zip(overload.parameters, args, strict=False)), **kwargs})


def bind_by_name(operator: str, overload_name: str, arguments: Mapping[str, object]) -> Call | None:
    """Binds a call of a wrapper, whose overload may be one with `out=`, or of another release."""
    overloads = _overloads(operator)
    given = {name for name, value in arguments.items() if value is not None}
    for name in sorted(overloads, key=lambda name: name != overload_name):
        overload = overloads[name]
        if overload.required <= arguments.keys() and given <= set(overload.parameters):
            return Call(
                operator, overload, {name: arguments[name] for name in overload.parameters if name in arguments}
            )
    return None
