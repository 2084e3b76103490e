"""Names a buffer in a finding about a whole graph. The graph keeps no variable names, so this goes by position."""

from __future__ import annotations

from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Return
from tritonlint.core.graph.memory import tensors_in


def name_of(use: Use) -> str:
    """Return a name such as "in_ptr0", "output 1" or "operand 0"."""
    event = use.event
    if use.touch:
        return use.touch.parameter or "a buffer"
    if isinstance(event, ExternCall):
        return _name_of_operand(event, use)
    if isinstance(event, Return):
        places = (f"output {at}" for at, value in enumerate(event.values) if use.tensor in tensors_in(value))
        return next(places, "an output")
    return "a buffer"


def _name_of_operand(call: ExternCall, use: Use) -> str:
    """An `out=`, and a keyword of an operator that has no row, go by name. Other operands go by position."""
    outputs = calls.outputs_of(calls.row_of(call), call.arguments)
    names = []
    for position, (parameter, value) in enumerate(call.arguments.items()):
        if use.tensor in tensors_in(value):
            is_named = parameter in outputs or (isinstance(parameter, str) and not call.row_name)
            names.append(f"`{parameter}=`" if is_named else f"operand {position}")
    if not names:
        return "its result" if use.role is Role.FILL else "an operand"
    return names[-1] if use.role is Role.FILL else names[0]


def element_of(use: Use, byte: int) -> int:
    """Return the element that holds a byte, counting from the start of the storage."""
    return byte // (use.tensor.dtype.size if use.tensor.dtype else 1)


def sizes_of(history: History, use: Use) -> dict[str, int]:
    """Return the examples of the sizes that the buffer depends on."""
    names = frozenset().union(*map(sizes.names_in, (use.tensor.storage.extent, *(use.tensor.shape or ()))))
    return {name: size for name, size in history.numbers.examples.items() if name in names}
