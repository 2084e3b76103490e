"""The range of the integers that a load finds in a buffer, from what earlier launches and operators put there."""

from __future__ import annotations

from typing import NamedTuple

from tritonlint.analysis.dataflow import operators
from tritonlint.analysis.dataflow.coverage import coverage_of, earlier_writers, has_unknown_writer, holder_of
from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.analysis.dataflow.operators import Role
from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.symbolic.record import Loaded, Position
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, flags, free

_LONGEST_CHAIN = 8


class Held(NamedTuple):
    low: Size
    high: Size
    at_all_sizes: bool = True


class Integers:
    def __init__(self, history: History, results: Results) -> None:
        self._history, self._results = history, results
        self._stored: dict[Use, Held | None] = {}

    def read_by(self, read: Use, depth: int = 0) -> Held | None:
        history, tenant = self._history, holder_of(read)
        coverage = coverage_of(history, read)
        if depth > _LONGEST_CHAIN or not coverage.holds_at_example or has_unknown_writer(history, tenant, read):
            return None
        parts = [self._written_by(each, read, depth) for each in earlier_writers(tenant, read)]
        if tenant.origin is None:
            given = self._results.integers(tenant.storage)
            parts.append(given and Held(*given))
        known = [each for each in parts if each]
        if not known or len(known) < len(parts):
            return None
        low, high, _ = known[0]
        for each in known[1:]:
            low, high = sizes.compute("min", low, each.low), sizes.compute("max", high, each.high)
        return Held(low, high, coverage.is_proved and all(each.at_all_sizes for each in known))

    def _written_by(self, write: Use, read: Use, depth: int) -> Held | None:
        if write.tensor.dtype is not read.tensor.dtype or write.step >= read.step:
            return None
        if write not in self._stored:
            is_call = isinstance(write.event, ExternCall)
            self._stored[write] = _filled_with(write) if is_call else self._stored_by(write, depth)
        return self._stored[write]

    def _stored_by(self, write: Use, depth: int) -> Held | None:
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
                # A lane that the load's mask leaves out may hold anything.
                masks = (each.mask for each in reach.run.record.accesses if each.site == var.source.site)
                is_kept = all(each in reach.conditions for each in build.conjuncts(masks))
                if low is not None and high is not None and is_kept:
                    known.append(build.between(low, var, high))
                    at_all_sizes &= held.at_all_sizes and not any(map(sizes.is_symbolic, held[:2]))
        low, high = reach.run.decider.prover.context((*reach.conditions, *known)).ranges.of(value)
        return Held(low, high, at_all_sizes) if isinstance(low, int) and isinstance(high, int) else None

    def _loaded(self, write: Use, source: Loaded, depth: int) -> Held | None:
        uses = self._history.uses_of(write.event)
        reads = [each for each in uses if each.execution is write.execution and each.site == source.site]
        return self.read_by(reads[0], depth + 1) if len(reads) == 1 else None


def _filled_with(write: Use) -> Held | None:
    assert isinstance(write.event, ExternCall)
    name, args = operators.named(write.event)[1], write.event.args
    if name == "zero_":
        return Held(0, 0)
    if name == "fill_" and len(args) == 2 and isinstance(args[1], int):
        return Held(args[1], args[1])
    if name == "randint" and len(args) == 3 and isinstance(args[0], int) and sizes.is_size(args[1]):
        return Held(args[0], sizes.compute("sub", args[1], 1))
    return None
