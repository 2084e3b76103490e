"""Puts the builder together, and runs a kernel for one box of programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import NoReturn

import numpy as np

from tritonlint import limits
from tritonlint.analysis import hints
from tritonlint.analysis.concrete import reach
from tritonlint.analysis.concrete.arithmetic import ConcreteArithmetic
from tritonlint.analysis.concrete.control import ConcreteControl
from tritonlint.analysis.concrete.lanes import GRID_AXES, NO_STORAGE, Addresses, Lanes, lanes_of, uniform
from tritonlint.analysis.concrete.layout import ConcreteLayout
from tritonlint.analysis.concrete.memory import ConcreteMemory
from tritonlint.analysis.concrete.ordering import Ordering
from tritonlint.analysis.concrete.reductions import ConcreteReductions
from tritonlint.analysis.concrete.results import BrokenHint
from tritonlint.analysis.concrete.state import FLOAT, Path, State, Stopped
from tritonlint.analysis.concrete.storages import Storage
from tritonlint.analysis.concrete.vectors import has_steps_within
from tritonlint.core.graph.dtypes import ANY, FP32, I32, I64, DType
from tritonlint.core.graph.facts import Buffer, LaunchFacts
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language import casts, interpreter, shapes
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.context import Context
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.language.tuning import Tuning
from tritonlint.core.language.values import INDEX, UNKNOWN, Block, Function, Pointer, Value
from tritonlint.places import Site

_STATEMENT_COST = 30_000


def run_box(
    definition: Definition,
    facts: LaunchFacts,
    storages: Mapping[str, Storage],
    state: State,
    memory: ConcreteMemory,
    hint_sites: Set[Site],
) -> None:
    """Runs the programs of `state.box`, and checks the hints at these sites. Raises Stopped, TooWide or Blocked."""
    builder = Builder(
        _Launch(state, facts, storages),
        ConcreteArithmetic(state),
        ConcreteLayout(state),
        ConcreteReductions(state),
        memory,
        ConcreteControl(state, memory),
        _Policy(state, memory, hint_sites),
    )
    state.path, state.barriers = Path(), 0
    frame = interpreter.start(definition, facts, builder, state.cursor, Tuning())
    with np.errstate(all="ignore"):
        interpreter.run(frame)
    if frame.context.census.unread:
        raise Stopped("a statement cannot be read")


class _Launch:
    def __init__(self, state: State, facts: LaunchFacts, storages: Mapping[str, Storage]) -> None:
        self._state, self._arguments, self._storages = state, dict(facts.arguments), storages
        self._arithmetic = ConcreteArithmetic(state)

    def tuned(self, name: str) -> Value:
        """A record has a value for every constexpr that it can describe."""
        return UNKNOWN

    def size(self, size: Size) -> int | float:
        if not isinstance(size, int | float):
            raise Stopped("a size is not known")
        return size

    def scalar(self, name: str, dtype: DType) -> Lanes:
        given = self._arguments.get(name)
        if isinstance(given, int) and dtype.is_integer and dtype.low <= given <= dtype.high:
            return self._arithmetic.constant(given, dtype)
        return self._state.not_known(dtype, f"it depends on the argument {name}" if dtype.is_integer else FLOAT, name)

    def pointer(self, name: str, dtype: DType) -> Addresses:
        given = self._arguments.get(name)
        if not isinstance(given, Buffer) or not isinstance(given.offset, int):
            return Addresses(uniform(NO_STORAGE), self._state.not_known(I64, f"it is not known where {name} points"))
        return Addresses(uniform(self._storages[name].number), Lanes((uniform(given.offset),)))

    def program_id(self, axis: int) -> Lanes:
        programs = self._state.box[axis]
        shape = [len(programs) if at == axis else 1 for at in reversed(range(GRID_AXES))]
        self._state.afford(tuple(shape))
        return Lanes((np.arange(programs.start, programs.stop, dtype=np.int64).reshape(shape),))

    def num_programs(self, axis: int) -> Lanes:
        return self._arithmetic.constant(self._state.grid[axis], I32)


class _Policy:
    most_unrolled = limits.SEQUENCE_LENGTH

    def __init__(self, state: State, memory: ConcreteMemory, hint_sites: Set[Site]) -> None:
        self._state, self._memory, self._hint_sites = state, memory, hint_sites

    def step(self) -> None:
        self._state.budget.spend(_STATEMENT_COST)

    def refuse(self, error: CompileError) -> NoReturn:
        raise Stopped("the kernel does not compile")

    def give_up(self, what: str) -> None:
        """The result is unknown, and so is every access that depends on it."""

    def open_type(self, by_release: Sequence[DType], latest: DType) -> DType:
        return ANY

    def hint(self, name: str, *values: Value) -> None:
        if name == "ordering":
            sem, scope = (*values, None, None)[:2]
            self._memory.ordering = Ordering(
                sem if isinstance(sem, str) else "acq_rel", "gpu" if scope in (None, "gpu", "sys") else "cta"
            )
        elif name == "volatile":
            self._memory.ordering = Ordering(is_volatile=bool(values[-1]))

    def named(self, name: str, old: Value, block: Block) -> Block:
        return block

    def intrinsic(self, name: str) -> Function | None:
        if name in hints.NAMES and self._state.site in self._hint_sites:
            return partial(self._hinted, name)
        return self._random if name in ("tl.rand", "tl.randn") else None

    def _random(self, context: Context, seed: Value, offset: Value, n_rounds: Value = None) -> Block:
        """Draws a float, whose bits are not worth computing."""
        seed, offset = shapes.broadcast(context, casts.to_block(context, seed), casts.to_block(context, offset))
        return Block(FP32, offset.shape, self._state.not_known(FP32, FLOAT, "rand", seed.handle, offset.handle))

    def _hinted(self, name: str, context: Context, *args: Value, **options: Value) -> Value:
        """Checks a hint. Where it is false, the value is marked, so that the accesses which it reaches can be told."""
        state, site, findings = self._state, self._state.site, self._state.findings
        hint = hints.read(name, context, _bytes_of, *args, **options)
        findings.met.add(site)
        if hint.holds is None:
            findings.doubts.setdefault(site, hints.NOT_MODELLED)
            return hint.result
        fails = state.both(state.path.live, state.negated(hint.holds.handle))
        if not reach.any_live(state, fails.parts).any():
            return hint.result
        programs = reach.any_live(state, fails.parts if fails.unknown is None else (*fails.parts, fails.unknown == 0))
        if programs.any() and site not in findings.broken_hints:
            place = reach.first_of(programs)
            x, y, z = (axis[at] for axis, at in zip(state.box, reversed(place), strict=True))
            number = int(reach.in_program(state.whole(hint.number.handle), place, ())) if hint.number else None
            findings.broken_hints[site] = BrokenHint((x, y, z), number)
        elif fails.unknown is not None:
            findings.doubts.setdefault(site, state.reason(int(fails.unknown.max())))
        self._mark(name, hint.result, site)
        return hint.result

    def _mark(self, name: str, value: Value, site: Site) -> None:
        """Changes the value in place, since a hint also holds for its operand where its result is thrown away."""
        state = self._state
        if not isinstance(value, Block | Pointer) or (lanes := lanes_of(value)).is_mask:
            return
        if site not in state.false_hints:
            state.false_hints.append(site)
        bit = 1 << state.false_hints.index(site)
        lanes.hints, lanes.unhinted = lanes.hints | bit, ()
        step = value.dtype.size if isinstance(value, Pointer) else 1
        if name == "tl.max_contiguous" and not has_steps_within(lanes, len(value.shape or ()), 2 * step):
            state.gapped_hints |= bit


def _bytes_of(pointer: Pointer) -> Block:
    return Block(INDEX, shapes.shape_of(pointer), lanes_of(pointer))
