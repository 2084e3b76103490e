"""Finds the range of the integers that a load reads, from what earlier launches and operators put in its buffer.

If one kernel stores an `argmax` over 50 columns and the next indexes a table with it, the second finds 0 to 49.
"""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.analysis.dataflow.coverage import coverage_of, earlier_writers, has_unknown_writer, holder_of
from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.symbolic.record import Loaded, Position
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, flags, free

_LONGEST_CHAIN = 8  # of kernels that each compute their integers from the last one's


class Held(NamedTuple):
    """The lowest and the highest integer that a buffer may hold."""

    low: Size
    high: Size
    at_all_sizes: bool = True  # otherwise it is known only at the example sizes


class Integers:
    def __init__(self, history: History, results: Results) -> None:
        self._history, self._results = history, results
        self._stored: dict[Use, Held | None] = {}

    def read_by(self, read: Use, depth: int = 0) -> Held | None:
        """Returns None unless every byte that it reads was written, and by writers whose ranges are all known."""
        history, lifetime = self._history, holder_of(read)
        coverage = coverage_of(history, read)
        if depth > _LONGEST_CHAIN or not coverage.holds_at_example or has_unknown_writer(history, lifetime, read):
            return None
        parts = [self._written_by(write, read, depth) for write in earlier_writers(lifetime, read)]
        if lifetime.origin is None:
            span = self._results.integers(lifetime.storage)
            parts.append(Held(*span) if span else None)
        known = [part for part in parts if part]
        if not known or len(known) < len(parts):
            return None
        low, high, _ = known[0]
        for part in known[1:]:
            low, high = sizes.compute("min", low, part.low), sizes.compute("max", high, part.high)
        return Held(low, high, coverage.is_proved and all(part.at_all_sizes for part in known))

    def _written_by(self, write: Use, read: Use, depth: int) -> Held | None:
        if write.tensor.dtype is not read.tensor.dtype or write.step >= read.step:
            return None
        if write not in self._stored:
            if isinstance(write.event, ExternCall):
                self._stored[write] = _filled_by(write.event, write)
            else:
                self._stored[write] = self._stored_by(write, depth)
        return self._stored[write]

    def _stored_by(self, write: Use, depth: int) -> Held | None:
        """Bounds the value of a kernel's store, given what is known of the data that it is computed from."""
        reach = write.execution.reach(write.position) if write.execution and write.role is Role.FILL else None
        if reach is None or (value := reach.access.value) is None or flags(value):
            return None
        if write.tensor.dtype not in (None, reach.pointer.dtype):
            return None
        space, at_all_sizes = reach.run.space, self._history.is_static(write)
        known: list[Expr] = []
        for var in space.among(free(value) & space.bits[Kind.DATA]):
            if isinstance(var.source, Position):
                known.append(build.between(0, var, var.source.last))
            elif isinstance(var.source, Loaded) and (held := self._loaded(write, var.source, depth)):
                low, high = map(self._history.numbers, held[:2])
                # A lane that the load's mask leaves out may hold anything, so the store must leave it out too.
                masks = (access.mask for access in reach.run.record.accesses if access.site == var.source.site)
                is_masked_alike = all(mask in reach.conditions for mask in build.conjuncts(masks))
                if low is not None and high is not None and is_masked_alike:
                    known.append(build.between(low, var, high))
                    at_all_sizes &= held.at_all_sizes and not any(map(sizes.is_symbolic, held[:2]))
        low, high = reach.run.decider.prover.context((*reach.conditions, *known)).ranges.of(value)
        return Held(low, high, at_all_sizes) if isinstance(low, int) and isinstance(high, int) else None

    def _loaded(self, write: Use, source: Loaded, depth: int) -> Held | None:
        uses = self._history.uses_of(write.event)
        reads = [use for use in uses if use.execution is write.execution and use.site == source.site]
        return self.read_by(reads[0], depth + 1) if len(reads) == 1 else None


def _filled_by(call: ExternCall, write: Use) -> Held | None:
    """Asks the operator table what a call puts in the tensor that it writes in place, or in an `out=`."""
    row = calls.row_of(call)
    outputs = [call.arguments.get(name) for name in row.out.split()]
    position = outputs.index(write.tensor) if write.tensor in outputs else 0
    span = calls.integers_of(row, call.arguments, position) if write.role is Role.FILL else None
    dtype = write.tensor.dtype
    if span is None or (dtype and any(isinstance(end, int) and not dtype.low <= end <= dtype.high for end in span)):
        return None  # a number that does not fit the tensor's type wraps
    return Held(*span)
