"""Finds which programs of a launch may write given cells, without running it.

The prover gives each store's offset as a term, such as `x * 1024 + lane`. The search starts with one box that holds
all values of those variables, splits one variable into parts at a time, and drops each box whose offsets miss all the
cells. For cell 5000 and 64 programs, it keeps x in 0..7 and then x = 4.
"""

from __future__ import annotations

import numpy as np

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove.terms import Expr, Kind, Var, free
from tritonlint.values.evaluate.failures import Budget, OverBudget, Unevaluated
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.spans import Boxes, Spans
from tritonlint.values.evaluate.strided import Strided

_PARTS = 8
_MOST_BOXES = 100_000
_MOST_PROGRAMS = 2**21  # that are all run, when data decides where they write


class Writers:
    def __init__(self, dispatch: Dispatch) -> None:
        run = run_kernel(dispatch.definition, dispatch.facts, Scenario())
        self._dispatch, self._programs, self._space = dispatch, run.programs, run.space
        # By what they write to, the stores and atomics, each with the cell at which its pointer argument starts.
        self.stores: dict[tuple[Storage, DType], list[tuple[MemoryAccess, int]]] = {}
        for access in run.record.accesses:
            if access.kind == "load":
                continue
            view = dispatch.given.get(access.pointer.param or "") if access.pointer else None
            if not access.pointer or not isinstance(view, Strided) or access.pointer.shift != 0:
                raise Unevaluated("where a store of a large launch goes is not known")
            dtype = access.pointer.dtype
            start = view.offset * view.dtype.size // dtype.size
            self.stores.setdefault((view.storage, dtype), []).append((access, start))

    def of(self, storage: Storage, dtype: DType, cells: Array, work: Budget) -> Array:
        """Returns the programs that may write these cells. It may name too many, and never too few."""
        wanted = distinct(cells)
        work.spend(10 * cells.size)
        found = [self._search(access, wanted - start, work) for access, start in self.stores[storage, dtype]]
        return self._dispatch.with_their_rows(np.concatenate(found))

    def _search(self, access: MemoryAccess, wanted: Array, work: Budget) -> Array:
        offset, tests = access.pointer.offset if access.pointer else 0, (access.mask, *access.flow.path)
        if self._space.mentions(offset, Kind.DATA, Kind.UNKNOWN) and self._dispatch.count <= _MOST_PROGRAMS:
            return np.arange(self._dispatch.count)
        programs = [program for program in self._programs if isinstance(program, Var)]
        boxes = self._whole_box((offset, *tests, *programs))

        def kept(boxes: Boxes) -> Boxes:
            spans = Spans(boxes)
            low, high = spans.of(offset)
            hits = np.searchsorted(wanted, low) < np.searchsorted(wanted, high, "right")
            for test in tests:
                hits = hits & (spans.of(test)[1] > 0)
            work.spend(len(spans.done) * (4 * _count(boxes) + 20_000))
            rows = np.broadcast_to(hits, _count(boxes))
            return {var: (first[rows], last[rows]) for var, (first, last) in boxes.items()}

        while any((boxes[program][0] < boxes[program][1]).any() for program in programs):
            tried = []
            for var, (low, high) in boxes.items():
                if (low < high).any():
                    parts = _split(boxes, var)
                    left = kept(parts)
                    # The best split rules out the most. Of equals, that of a program id brings the end nearer.
                    tried.append(((_count(left) / _count(parts), var.kind), left))
            boxes = min(tried, key=lambda trial: trial[0])[1]
            if _count(boxes) > _MOST_BOXES:
                raise OverBudget("too many programs may write one element")
        numbers = np.zeros(_count(boxes), np.int64)
        for program, count in zip(self._programs[::-1], self._dispatch.grid[::-1], strict=True):
            numbers = numbers * count + (boxes[program][0].astype(np.int64) if isinstance(program, Var) else 0)
        return np.asarray(numbers[numbers < self._dispatch.count])

    def _whole_box(self, terms: tuple[Expr, ...]) -> Boxes:
        """Returns one box with the whole range of each program id, round and lane in some terms."""
        bits = 0
        for term in terms:
            bits |= free(term)
        variables = (var for var in self._space.among(bits) if var.kind in (Kind.PROGRAM, Kind.STEP, Kind.LANE))
        return {var: (np.array([float(var.range[0])]), np.array([float(var.range[1])])) for var in variables}


def _count(boxes: Boxes) -> int:
    return next((len(low) for low, _ in boxes.values()), 1)


def _split(boxes: Boxes, var: Var) -> Boxes:
    """Splits each box into up to _PARTS, along one variable."""
    low, high = boxes[var]
    step = np.ceil((high - low + 1) / _PARTS)
    starts = low[:, None] + step[:, None] * np.arange(_PARTS)
    rows, parts = np.nonzero(starts <= high[:, None])
    first = starts[rows, parts]
    others = {other: (least[rows], most[rows]) for other, (least, most) in boxes.items()}
    return {**others, var: (first, np.minimum(first + step[rows] - 1, high[rows]))}
