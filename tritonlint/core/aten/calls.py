"""Adds an operator's call to a graph, and says what a call that is in one does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from tritonlint.core.aten.row import Arguments, Result, Returns, Role, Row, Span, Sync, first_parameter
from tritonlint.core.aten.signatures import parameters_of
from tritonlint.core.aten.table import NO_ROW, ROWS, BoundCall, operator_of
from tritonlint.core.graph.builder import Builder
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Event, ExternCall
from tritonlint.core.graph.memory import Sizes, Tensor, tensors_in
from tritonlint.core.graph.sizes import is_size
from tritonlint.places import Site

CPU_KERNEL = "cpu_kernel"  # the library under which front ends put Inductor's own C++ kernels
_TORCHS_LIBRARIES = frozenset({"aten", "prims", "extern_kernels", "streams", "_c10d_functional", "c10d_functional"})
# What a row's function raises when an argument is not of the kind that the operator takes, or is not known.
_MISFITS = (AttributeError, IndexError, KeyError, TypeError, ValueError)


def add_call(builder: Builder, site: Site, spelled: str, bound: BoundCall, result: Tensor) -> Tensor:
    """Adds the call and returns what it returns: an operand that it writes in place, or else `result`."""
    row = ROWS.get(bound.row_name, NO_ROW)
    first = bound.arguments.get(first_parameter(row.signature))
    outputs = [bound.arguments[name] for name in outputs_of(row, bound.arguments)]
    returned = outputs or ([first] if row.returns is Returns.FIRST else [])
    is_operand = len(returned) == 1 and isinstance(returned[0], Tensor)
    call = ExternCall(site, builder.scope, spelled, *bound, next(tensors_in(returned)) if is_operand else result)
    builder.graph.events.append(call)
    if not is_operand:
        builder.may_alias(result, [*tensors_in(returned), *sources_of(call)])
    if row.changes_layout:
        builder.spoil(site, tensors_in(first))
    return call.result


def row_of(event: Event) -> Row:
    """Returns NO_ROW for an event that is no call, or a call that the table does not describe."""
    return ROWS.get(event.row_name, NO_ROW) if isinstance(event, ExternCall) else NO_ROW


def is_call_of(event: Event, *operators: str) -> bool:
    """Each of `operators` is a library and a name, such as `aten.copy_`, and stands for all of its overloads."""
    return isinstance(event, ExternCall) and operator_of(event.row_name) in operators


def is_cpu_kernel(call: ExternCall) -> bool:
    return call.operator.partition(".")[0] == CPU_KERNEL


def is_torchs_own(call: ExternCall) -> bool:
    """Tells torch's operators from custom ones, for the counts in a report. No verdict rests on it."""
    return bool(call.row_name) or call.operator.partition(".")[0] in _TORCHS_LIBRARIES


def is_collective(event: Event) -> bool:
    return row_of(event).sync is Sync.STARTS_COLLECTIVE


def is_random(call: ExternCall) -> bool:
    draws = row_of(call).is_random
    return draws(call.arguments) if callable(draws) else draws


def first_operand(call: ExternCall) -> object:
    return next(iter(call.arguments.values()), None)


def outputs_of(row: Row, arguments: Arguments) -> list[str]:
    """Names the `out=` arguments that were given. The backward operators have an input that is called `out`."""
    given = [name for name in row.out.split() if arguments.get(name) is not None]
    if row is NO_ROW or not given:
        return []
    return [name for name in given if all(name != parameter.name for parameter in parameters_of(row.signature))]


def roles_by_parameter(call: ExternCall) -> dict[str | int, Role]:
    row = row_of(call)
    if row is NO_ROW:
        return dict.fromkeys(call.arguments, Role.UNKNOWN)
    roles = dict.fromkeys(call.arguments, Role.READ)
    for name, rule in row.roles.items():
        roles[name] = rule(call.arguments) if callable(rule) else rule
    roles.update(dict.fromkeys(outputs_of(row, call.arguments), Role.FILL))
    return roles


def roles(call: ExternCall) -> Iterator[tuple[Tensor, Role]]:
    """Yields each tensor that the call is given, as often as it is given, with what is done to it."""
    for name, role in roles_by_parameter(call).items():
        for tensor in tensors_in(call.arguments[name]):
            yield tensor, role


def viewed_by_results(call: ExternCall) -> list[Tensor]:
    """Lists the operands whose memory its results may share."""
    returns = row_of(call).returns
    if returns in (Returns.NEW, Returns.UNWRITTEN):
        return []
    return list(tensors_in(list(call.arguments.values()) if returns is Returns.ANY else first_operand(call)))


def sources_of(call: ExternCall) -> list[Tensor]:
    """Lists the operands that its results may view or copy. Bytes that were unwritten there stay so in a result."""
    if viewed := viewed_by_results(call):
        return viewed
    return [tensor for tensor, role in roles(call) if role is Role.PASS_ON]


def factors_of(call: ExternCall) -> list[object]:
    """Returns the two operands that a matrix product multiplies, and none for any other call."""
    return [call.arguments[name] for name in row_of(call).factors]


def result_of(
    row: Row, arguments: Arguments, position: int, shape_of: Callable[[Tensor], Sizes | None] | None = None
) -> Result | None:
    """Works out one result's shape and type. `shape_of` may know the shape of an operand that states none."""
    if row.results is None:
        return None
    with suppress(*_MISFITS):
        result = row.results(_with_shapes(arguments, shape_of))[position]
        if result is not None:
            shape = tuple(size if is_size(size) else None for size in result.shape)
            return Result(shape, result.dtype if isinstance(result.dtype, DType) else None, result.may_be_padded)
    return None


def integers_of(
    row: Row, arguments: Arguments, position: int, shape_of: Callable[[Tensor], Sizes | None] | None = None
) -> Span | None:
    """Works out the range of one result's integers. An operand that is written in place is result 0."""
    with suppress(*_MISFITS):
        span = row.integers[position](_with_shapes(arguments, shape_of))
        if all(is_size(end) and not isinstance(end, float) for end in span):
            return span
    return None


def _with_shapes(arguments: Arguments, shape_of: Callable[[Tensor], Sizes | None] | None) -> Mapping[str, object]:
    def with_shape(value: object) -> object:
        if isinstance(value, list):
            return [with_shape(item) for item in value]
        if not isinstance(value, Tensor):
            return value
        shape = value.known_shape
        if shape is None and shape_of:
            shape = shape_of(value)
        return value if shape is value.shape else replace(value, shape=shape)

    return {name: with_shape(value) for name, value in arguments.items()}
