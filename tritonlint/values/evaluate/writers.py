"""Which programs of a launch may write given cells: a search through boxes of the kernel's variables."""

from __future__ import annotations

from functools import reduce

import numpy as np

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.memory import Storage
from tritonlint.core.prove.terms import Expr, Kind, Term, Var, free
from tritonlint.values.evaluate.failures import Budget, OverBudget, Unevaluated
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.strided import Strided

Span = tuple[Array, Array]  # in float64, so that nothing wraps
Boxes = dict[Var, Span]
_PARTS = 8
_MOST_BOXES = 100_000
_MOST_PROGRAMS = 2**21  # that are all run, when data decides where they write
_EXACT_BELOW = 2.0**52


class Writers:
    def __init__(self, dispatch: Dispatch) -> None:
        run = run_kernel(dispatch.definition, dispatch.facts, Scenario())
        self._dispatch, self._programs, self._space = dispatch, run.programs, run.space
        self.stores: dict[tuple[Storage, DType], list[tuple[MemoryAccess, int]]] = {}
        for access in run.record.accesses:
            view = dispatch.given.get(access.pointer.param or "") if access.pointer else None
            if access.kind != "load":
                if not access.pointer or not isinstance(view, Strided) or access.pointer.shift != 0:
                    raise Unevaluated("where a store of a large launch goes is not known")
                dtype = access.pointer.dtype
                start = view.offset * view.dtype.size // dtype.size
                self.stores.setdefault((view.storage, dtype), []).append((access, start))

    def of(self, storage: Storage, dtype: DType, cells: Array, work: Budget) -> Array:
        """It may name too many programs, and never too few."""
        wanted = distinct(cells)
        work.spend(10 * cells.size)
        found = [self._search(access, wanted - start, work) for access, start in self.stores[storage, dtype]]
        return self._dispatch.with_their_rows(np.concatenate(found))

    def _search(self, access: MemoryAccess, wanted: Array, work: Budget) -> Array:
        offset, tests = access.pointer.offset if access.pointer else 0, (access.mask, *access.flow.path)
        programs = [each for each in self._programs if isinstance(each, Var)]
        bits = reduce(int.__or__, map(free, (offset, *tests, *programs)), 0)
        ours = (each for each in self._space.among(bits) if each.kind in (Kind.PROGRAM, Kind.STEP, Kind.LANE))
        boxes: Boxes = {each: (np.array([float(each.range[0])]), np.array([float(each.range[1])])) for each in ours}

        def kept(boxes: Boxes) -> Boxes:
            spans = _Spans(boxes)
            low, high = spans.of(offset)
            hit = np.searchsorted(wanted, low) < np.searchsorted(wanted, high, "right")
            for test in tests:
                hit = hit & (spans.of(test)[1] > 0)
            work.spend(len(spans.done) * (4 * _count(boxes) + 20_000))
            return {
                var: (low[(rows := np.broadcast_to(hit, low.shape))], high[rows]) for var, (low, high) in boxes.items()
            }

        if self._space.mentions(offset, Kind.DATA, Kind.UNKNOWN) and self._dispatch.count <= _MOST_PROGRAMS:
            return np.arange(self._dispatch.count)
        while any((boxes[each][0] < boxes[each][1]).any() for each in programs):
            tries = [(_split(boxes, var), var) for var, (low, high) in boxes.items() if (low < high).any()]
            # The split that rules out the most, and of equals one that brings the end nearer.
            scored = [(kept(parts), _count(parts), var) for parts, var in tries]
            boxes = min(scored, key=lambda each: (_count(each[0]) / each[1], each[2].kind))[0]
            if _count(boxes) > _MOST_BOXES:
                raise OverBudget("too many programs may write one element")
        numbers = np.zeros(_count(boxes), np.int64)
        for program, count in zip(self._programs[::-1], self._dispatch.grid[::-1], strict=True):
            numbers = numbers * count + (boxes[program][0].astype(np.int64) if isinstance(program, Var) else 0)
        return np.asarray(numbers[numbers < self._dispatch.count])


def _count(boxes: Boxes) -> int:
    return next((len(low) for low, _ in boxes.values()), 1)


def _split(boxes: Boxes, var: Var) -> Boxes:
    low, high = boxes[var]
    step = np.ceil((high - low + 1) / _PARTS)
    starts = low[:, None] + step[:, None] * np.arange(_PARTS)
    rows, parts = np.nonzero(starts <= high[:, None])
    first = starts[rows, parts]
    others = {each: (a[rows], b[rows]) for each, (a, b) in boxes.items()}
    return {**others, var: (first, np.minimum(first + step[rows] - 1, high[rows]))}


class _Spans:
    """Interval arithmetic for many boxes at once. An operation that is not here has its term's whole range."""

    def __init__(self, boxes: Boxes) -> None:
        self.done: dict[Term, Span] = {}
        self.done.update(boxes.items())

    def of(self, term: Expr) -> Span:
        if not isinstance(term, Term):
            return np.array(float(term)), np.array(float(term))
        if term not in self.done:
            whole = (
                (-np.inf, np.inf) if term.flags else tuple(float(max(-1e300, min(end, 1e300))) for end in term.range)
            )
            low, high = self._narrow(term) or whole
            exact = (np.abs(low) < _EXACT_BELOW) & (np.abs(high) < _EXACT_BELOW)
            self.done[term] = np.where(exact, low, whole[0]), np.where(exact, high, whole[1])
        return self.done[term]

    def _narrow(self, term: Term) -> Span | None:
        op = term.op
        if op in ("var", "opaque") or not all(isinstance(each, int | Term) for each in term.args):
            return None
        (a, b), (c, d), *rest = [*map(self.of, term.args), self.of(0)]
        if op in ("add", "tile", "sub"):
            return (a - d, b - c) if op == "sub" else (a + c, b + d)
        if op == "mul":
            corners = [a * c, a * d, b * c, b * d]
            return reduce(np.minimum, corners), reduce(np.maximum, corners)
        if op in ("min", "and", "max", "or"):
            pick = np.minimum if op in ("min", "and") else np.maximum
            return pick(a, c), pick(b, d)
        if op in ("lt", "eq", "not"):
            return {"lt": (1.0 * (b < c), 1.0 * (a < d)), "not": (1 - b, 1 - a)}.get(op) or (
                1.0 * ((a == b) & (a == c) & (c == d)),
                1.0 * ((a <= d) & (c <= b)),
            )
        if op == "where":
            e, f = rest[0]
            low, high = np.where(b > 0, np.minimum(c, e), e), np.where(b > 0, np.maximum(d, f), f)
            return np.where(a > 0, c, low), np.where(a > 0, d, high)
        if op == "within":
            return a, b
        divisor = term.args[-1]
        if op in ("div", "floordiv", "mod", "floormod") and isinstance(divisor, int) and divisor > 0:
            first, last = (end // divisor if op[0] == "f" else np.sign(end) * (abs(end) // divisor) for end in (a, b))
            if op.endswith("div"):
                return first, last
            least = np.where((a < 0) & (op == "mod"), 1 - divisor, 0)
            return np.where(first == last, a - first * divisor, least), np.where(
                first == last, b - last * divisor, divisor - 1
            )
        if op in ("wrap", "modular"):
            least, most = c, rest[0][1]
            first, last = (a - least) // (most - least + 1), (b - least) // (most - least + 1)
            alike = (first == last) & ((first == 0) | (op == "modular" or not term.args[3]))
            shift = first * (most - least + 1)
            fits = (a >= least) & (b <= most)
            return np.where(fits, a, np.where(alike, a - shift, least)), np.where(
                fits, b, np.where(alike, b - shift, most)
            )
        return None
