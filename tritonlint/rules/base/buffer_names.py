"""How a finding about a whole program speaks of a buffer. The graph knows no names, so it goes by place."""

from __future__ import annotations

from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.dataflow.operators import Role, tensors_in
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Return


def name_of(use: Use) -> str:
    """Such as "in_ptr0", "output 1" or "operand 0"."""
    event = use.event
    if use.touch:
        return use.touch.parameter or "a buffer"
    if isinstance(event, ExternCall):
        named = next((f"`{key}=`" for key, value in event.keywords.items() if value is use.tensor), None)
        places = (f"operand {at}" for at, value in enumerate(event.args) if use.tensor in tensors_in(value))
        return (named if use.role is Role.FILL else None) or next(places, named or "an operand")
    if isinstance(event, Return):
        places = (f"output {at}" for at, value in enumerate(event.values) if use.tensor in tensors_in(value))
        return next(places, "an output")
    return "a buffer"


def element_of(use: Use, byte: int, width: int | None = None) -> int:
    """Counted from the start of the storage."""
    return byte // (width or (use.tensor.dtype.size if use.tensor.dtype else 1))


def sizes_of(history: History, use: Use) -> dict[str, int]:
    """The examples of the sizes that the buffer depends on."""
    names = frozenset().union(*map(sizes.names_in, (use.tensor.storage.extent, *(use.tensor.shape or ()))))
    return {name: size for name, size in history.numbers.examples.items() if name in names}
