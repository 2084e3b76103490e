"""Finds the row for a call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tritonlint.core.aten.row import Returns, Row
from tritonlint.core.aten.rows import (
    attention,
    collectives,
    elementwise,
    factories,
    indexing,
    linalg,
    networks,
    products,
    reductions,
    views,
)
from tritonlint.core.aten.signatures import bind, has_declared_types, parameters_of
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Device, Tensor
from tritonlint.core.graph.sizes import is_size

_SUBJECTS = (attention, collectives, elementwise, factories, indexing, linalg, networks, products, reductions, views)
# What an operator that has no row is taken to do. Each of its operands has the role UNKNOWN.
NO_ROW = Row("", "", Returns.ANY)
# These run the operator that they are given, on the arguments after it, with the generator in a saved state.
# The number is that operator's position.
_RUN_AN_OPERATOR = {"graphsafe_run_with_rng_state": 0, "run_with_rng_state": 1}


def _full_name(name: str) -> str:
    """Spells `topk` as `aten.topk.default`, and `prims::iota@2.1` as `prims.iota.default@2.1`."""
    library, _, rest = name.rpartition("::")
    operator, at_sign, release = rest.partition("@")
    overload = "" if "." in operator else ".default"
    return f"{library or 'aten'}.{operator}{overload}{at_sign}{release}"


ROWS = {_full_name(name): row for subject in _SUBJECTS for row in subject.ROWS for name in row.names.split()}


class BoundCall(NamedTuple):
    row_name: str  # its key in `ROWS`; empty if it has no row
    arguments: Mapping[str | int, object]  # by the row's parameters; without a row, by position and keyword


def operator_of(name: str) -> str:
    """Drops the overload, so `aten.add.Tensor` gives `aten.add`."""
    return ".".join(name.split(".")[:2])


@cache
def _overloads() -> dict[str, list[str]]:
    """Groups the names of the rows by operator."""
    grouped: dict[str, list[str]] = {}
    for name in ROWS:
        grouped.setdefault(operator_of(name), []).append(name)
    return grouped


def resolve(spelled: str, args: Sequence[object], keywords: Mapping[str, object]) -> BoundCall:
    """Binds a call of `library.operator` or `library.operator.overload` to the row that takes its arguments."""
    library, _, name = spelled.partition(".")
    if library == "higher_order" and name in _RUN_AN_OPERATOR:
        return _with_saved_state(_RUN_AN_OPERATOR[name], args, keywords)
    fitting = []
    for row_name, needs_out in _candidates(products.EXTERN_KERNELS.get(spelled, spelled)):
        row = ROWS[row_name]
        bound = bind(row, args, keywords)
        if bound is not None and (not needs_out or any(name in keywords for name in row.out.split())):
            fitting.append((row_name, bound))
    # A number may stand for a tensor, and a value that is not known for anything, so a looser fit will do.
    if len(fitting) > 1:
        fitting.sort(key=lambda fit: not has_declared_types(ROWS[fit[0]], fit[1]))
    if not fitting:
        return as_written(args, keywords)
    return BoundCall(*fitting[0])


def resolve_in_order(spelled: str, values: Sequence[object]) -> BoundCall:
    """Binds a call of one overload that gives all of its arguments by position, as a C++ wrapper does."""
    if spelled in ROWS:
        row = ROWS[spelled]
        names = [*(parameter.name for parameter in parameters_of(row.signature)), *row.out.split()]
        bound = resolve(spelled, [], dict(zip(names, values, strict=False)))
        if bound.row_name and len(values) <= len(bound.arguments):
            return bound
    return as_written(values, {})


def is_operand(value: object) -> bool:
    """Whether a call's arguments can hold this value, alone or in a list."""
    return value is None or isinstance(value, Tensor | DType | Device | str) or is_size(value)


def as_written(args: Sequence[object], keywords: Mapping[str, object]) -> BoundCall:
    arguments: dict[str | int, object] = dict(enumerate(args))
    arguments.update(sorted(keywords.items()))
    return BoundCall("", arguments)


def _candidates(spelled: str) -> list[tuple[str, bool]]:
    """Lists the rows that a name may mean, each with whether it does so only in a call with `out=`.

    torch gives every `out=` overload the parameters of a functional one, so those overloads need no rows.
    """
    overloads = _overloads().get(operator_of(spelled), [])
    if spelled == operator_of(spelled):
        return [(name, False) for name in overloads]
    named = [(name, False) for name in overloads if name.partition("@")[0] == spelled]
    return named or [(name, True) for name in overloads]


def _with_saved_state(position: int, args: Sequence[object], keywords: Mapping[str, object]) -> BoundCall:
    inner = args[position] if position < len(args) else None
    if isinstance(inner, str):
        own = {name: value for name, value in keywords.items() if name != "rng_state"}
        call = resolve(inner.removeprefix("torch.ops."), args[position + 1 :], own)
        if call.row_name:
            state = args[0] if position else keywords.get("rng_state")
            return BoundCall(call.row_name, {**call.arguments, "rng_state": state})
    return as_written(args, keywords)
