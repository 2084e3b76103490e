"""Runs a C++ wrapper's entry point, and then gives the graph its guards."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence

from tritonlint import limits
from tritonlint.core.graph.events import Launch, Return, Stream
from tritonlint.core.graph.graph import Graph
from tritonlint.readers.frontends.cpp.example_sizes import declare_sizes
from tritonlint.readers.frontends.cpp.parse import CppStatement, parse_function
from tritonlint.readers.frontends.cpp.state import CppState, Frame
from tritonlint.readers.frontends.cpp.statements import Statements
from tritonlint.readers.frontends.cpp.text import CppText, Region
from tritonlint.readers.frontends.cpp.values import Members, Variable
from tritonlint.readers.frontends.wrapper.flow import Deleted
from tritonlint.readers.inductor.kernels import GeneratedKernel

_EXPORTED, _JIT = "run_impl", "inductor_entry_impl"
_FOLDS_CONSTANTS = "_const_run_impl"  # an exported model runs this once, before its first call


def entry_point(source: CppText) -> str | None:
    return next((name for name in (_EXPORTED, _JIT) if name in source.functions), None)


def interpret(
    source: CppText, entry: str, kernels: Mapping[str, GeneratedKernel], guards: Sequence[str | None], is_damaged: bool
) -> Graph:
    state = CppState(source, is_damaged)
    statements = Statements(state, kernels)
    try:
        if folding := source.functions.get(_FOLDS_CONSTANTS):
            _run_function(state, statements, folding)
        outputs = _run_function(state, statements, source.functions[entry])
        if not source.functions[entry].is_cut_off:
            _add_return(state, outputs)
    except limits.LimitExceeded as error:
        state.reading.give_up(f"the rest of the wrapper: {error}")
    state.inputs.settle()
    state.reading.note_donated_inputs()
    graph = state.builder.graph
    graph.exported = entry == _EXPORTED
    if graph.exported:
        checks = dict.fromkeys(check for launch in graph.all(Launch) for check in launch.scope.conditions)
        declare_sizes(graph, state.inputs.ranges, statements.launches.hints, list(checks))
    else:
        state.reading.attach_guards(guards, set(state.inputs.symbol_names.values()))
    return graph


def _run_function(state: CppState, statements: Statements, region: Region) -> Members:
    """Runs a function that takes the arrays of input and output handles, and returns the second of these."""
    state.reading.statement = CppStatement(state.source, region.start, region.end)
    function = parse_function(state.source, region)
    state.inputs.note_copies(function.body)
    outputs, stream = Members(), Stream(None, state.reading.site())
    state.frame = Frame(ChainMap({"output_handles": Variable(outputs), "stream": Variable(stream)}))
    statements.run_block(function.body)
    statements.launches.count_lost(region.start, region.end)
    return outputs


def _add_return(state: CppState, outputs: Members) -> None:
    positions = (key for key in outputs.members if isinstance(key, int) and key < limits.SEQUENCE_LENGTH)
    count = max(positions, default=-1) + 1
    returned = [outputs.members[position].value if position in outputs.members else None for position in range(count)]
    for position, value in enumerate(returned):
        if isinstance(value, Deleted):
            returned[position] = state.use_deleted(value, state.reading.site(), f"output_handles[{position}]")
    state.builder.add(Return, state.reading.site(), returned)
