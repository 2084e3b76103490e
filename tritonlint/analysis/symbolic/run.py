"""Sets up one launch's variables and arguments, and runs the kernel."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tritonlint import limits
from tritonlint.analysis.symbolic import casts, windows
from tritonlint.analysis.symbolic.assertions import Pruned
from tritonlint.analysis.symbolic.definition import Definition, HostDescriptor
from tritonlint.analysis.symbolic.interpreter import Interpreter
from tritonlint.analysis.symbolic.record import Loaded, Record
from tritonlint.analysis.symbolic.state import KnownContents, State
from tritonlint.analysis.symbolic.values import UNKNOWN, Pointer, Tile, Unsupported, Value, Window
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import ANY, BY_SIGNATURE, I32, I64, DType
from tritonlint.core.graph.facts import MOST_PROGRAMS, Buffer, GridTerms, LaunchFacts, Scenario
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Decider
from tritonlint.core.prove.intervals import Interval
from tritonlint.core.prove.prover import Prover
from tritonlint.core.prove.terms import OPAQUE, Expr, Kind, Space, Term, Var, flags, free, interval, opaque
from tritonlint.core.syntax.parse import Unparsable, parse_expression
from tritonlint.places import Site


class Memory(NamedTuple):
    """A tensor argument, with terms for its sizes in bytes; None where the program does not say."""

    storage: int
    offset: Expr | None
    extent: Expr | None
    dtype: DType | None


@dataclass(eq=False)
class KernelRun:
    """All that the rules read."""

    definition: Definition
    meta: KernelMeta
    facts: LaunchFacts
    scenario: Scenario
    space: Space
    record: Record
    decider: Decider
    symbols: dict[str, Expr]
    blocks: dict[str, Value] = field(default_factory=dict)  # each constexpr parameter's value
    types: dict[str, str] = field(default_factory=dict)  # the signature, with its gaps filled where they can be
    scalars: dict[str, Expr] = field(default_factory=dict)
    buffers: dict[str, Memory] = field(default_factory=dict)
    grid: list[Expr] | None = None
    programs: list[Expr] = field(default_factory=list)
    running: tuple[Expr, ...] = ()  # the grid is not empty
    is_pruned: bool = False  # a static assert fails, so the tuner never launches this setting
    unread: list[tuple[Site, str]] = field(default_factory=list)


def run_kernel(kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelRun:
    run = _run(kernel, facts, scenario)
    stocked = {name: given.storage for name, given in facts.arguments if isinstance(given, Buffer) and given.contents}
    if not stocked:
        return run
    writes = [access.pointer and access.pointer.param for access in run.record.accesses if access.kind != "load"]
    written = {run.buffers[name].storage if name in run.buffers else None for name in writes}
    if changed := {name for name, storage in stocked.items() if storage in written or None in written}:
        # What a buffer held at the start says nothing once the kernel may write to it.
        arguments = tuple(
            (name, given._replace(contents=None) if name in changed and isinstance(given, Buffer) else given)
            for name, given in facts.arguments
        )
        return run_kernel(kernel, facts._replace(arguments=arguments), scenario)
    _note_recorded_contents(run)
    return run


def _note_recorded_contents(run: KernelRun) -> None:
    seen = {
        name
        for name, given in run.facts.arguments
        if isinstance(given, Buffer) and given.contents and given.contents.seen
    }
    for access in run.record.accesses:
        bits = free(access.pointer.offset) if access.pointer else 0
        for condition in (*access.flow.path, access.mask):
            bits |= free(condition)
        sources = (var.source for var in run.space.among(bits & run.space.bits[Kind.DATA]))
        access.rests_on = next((each.param for each in sources if isinstance(each, Loaded) and each.param in seen), "")


def _run(kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelRun:
    space = Space()
    symbols, terms, decider = _sizes(space, facts, scenario)
    state = State(kernel, decider.prover)
    if any(flags(terms(each)) & OPAQUE for each in scenario.conditions):
        scenario = scenario._replace(exact=False)
    run = KernelRun(kernel, kernel.meta, facts, scenario, space, state.record, decider, symbols)
    interpreter = Interpreter(kernel.text, state)
    _bind_parameters(run, interpreter, terms)
    _bind_programs(run, state, terms)
    try:
        interpreter.run_kernel()
    except Pruned:
        run.record, run.grid, run.running, run.is_pruned = Record(), None, (0,), True
        return run
    if state.static_asserts:
        _keep_to_asserted_blocks(run, state.static_asserts)
    run.unread = [(Site(statement), reason) for statement, reason in interpreter.unread]
    return run


def _keep_to_asserted_blocks(run: KernelRun, facts: list[Expr]) -> None:
    """A static assert speaks for the whole kernel, the lines above it too."""
    run.decider = run.decider.assuming(facts)

    def is_allowed(blocks: dict[Var, int]) -> bool:
        pinned = tuple(build.eq(var, size) for var, size in blocks.items())
        return not run.decider.prover.proves(build.negate(build.fold(build.both, facts, 1)), pinned)

    run.record.refusals[:] = [each for each in run.record.refusals if not each.blocks or is_allowed(each.blocks)]


def _sizes(space: Space, facts: LaunchFacts, scenario: Scenario) -> tuple[dict[str, Expr], sizes.Terms, Decider]:
    if not scenario.symbols:
        return {}, sizes.Terms({}), Decider(Prover(space, map(sizes.Terms({}), scenario.conditions)), {})
    # A first pass narrows each symbol, so that the terms built from it start with tight intervals.
    trial = _symbolic(Space(), facts, scenario, {})
    narrowed = trial[2].prover.context().ranges
    return _symbolic(space, facts, scenario, {var.name: narrowed.of(var) for var in trial[2].space.variables})


def bind_symbols(space: Space, scenario: Scenario, spans: dict[str, Interval]) -> tuple[dict[str, Expr], sizes.Terms]:
    """A variable for each free size, in its span if one is given, and a term for each derived one."""
    symbols: dict[str, Expr] = {
        each.name: space.variable(each.name, Kind.SIZE, *spans.get(each.name, (each.low, each.high)))
        for each in scenario.symbols
    }
    terms = sizes.Terms(symbols)
    for name, size in scenario.derived:
        symbols[name] = terms(size)
    return symbols, terms


def _symbolic(
    space: Space, facts: LaunchFacts, scenario: Scenario, spans: dict[str, Interval]
) -> tuple[dict[str, Expr], sizes.Terms, Decider]:
    symbols, terms = bind_symbols(space, scenario, spans)
    example = {
        var: each.example
        for var, each in zip(space.variables, scenario.symbols, strict=True)
        if each.example is not None
    }
    extents = [
        value.extent for _, value in facts.arguments if isinstance(value, Buffer) and sizes.is_symbolic(value.extent)
    ]
    axioms = [
        *map(terms, scenario.conditions),
        *(build.between(0, terms(each), limits.LARGEST_STORAGE_BYTES) for each in extents),
    ]
    return symbols, terms, Decider(Prover(space, (each for each in axioms if not flags(each) & OPAQUE)), example)


def _bind_parameters(run: KernelRun, interpreter: Interpreter, terms: sizes.Terms) -> None:
    state = interpreter.state
    meta, arguments, constants = run.meta, dict(run.facts.arguments), dict(run.facts.constants)
    value: Value
    for name in meta.params:
        declared, given = meta.signature.get(name, ""), arguments.get(name)
        presumed = "" if declared else state.conventions.presumed_type(name)
        if name in constants and not isinstance(given, Buffer):
            constant = constants[name]
            run.blocks[name] = terms(constant) if sizes.is_size(constant) else constant
            value = UNKNOWN if sizes.is_symbolic(constant) else constant
        elif name in meta.constexprs:
            value = run.blocks[name] = _constexpr(run, name)
        elif isinstance(given, Buffer) or (declared or presumed).startswith("*"):
            value = _pointer(run, state, name, given if isinstance(given, Buffer) else None, terms)
        elif declared == "constexpr" and state.conventions.is_generated and name not in meta.choices:
            interpreter.valueless.add(name)
            run.types[name] = declared
            continue
        elif not declared or declared in BY_SIGNATURE:
            passed = None if given is None else terms(given)
            dtype = BY_SIGNATURE.get(declared or presumed)
            if not declared and passed is not None:
                # With no signature, only a size that needs 64 bits is known to have them.
                dtype = I64 if interval(passed)[1] > I32.high else dtype or I32
            value = _scalar(run, state, name, dtype, passed) if dtype else UNKNOWN
        else:
            value = UNKNOWN
        state.kernel_locals[name] = value
        if declared:
            run.types[name] = declared
        elif isinstance(value, Tile | Pointer) and value.dtype is not ANY:
            run.types[name] = "*" * isinstance(value, Pointer) + value.dtype.name
    for name in meta.params:
        if parts := state.conventions.host_descriptor(name):
            state.kernel_locals[name] = _host_descriptor(interpreter, state.kernel_locals.get(name), parts)


def _host_descriptor(interpreter: Interpreter, base: Value, parts: HostDescriptor) -> Value:
    state, was_damaged = interpreter.state, interpreter.damaged
    interpreter.damaged = True  # a name that is not a parameter is no fault of the kernel's
    try:
        shape, strides, block = (tuple(interpreter.evaluate(parse_expression(each)) for each in part) for part in parts)
        return windows.window(state, base, shape, strides, block)
    except (Unparsable, Unsupported):
        return UNKNOWN
    finally:
        interpreter.damaged = was_damaged


def _constexpr(run: KernelRun, name: str) -> Value:
    choices = run.meta.choices.get(name, ())
    if len(choices) < 2:
        return choices[0] if choices else UNKNOWN
    var = run.space.variable(name, Kind.BLOCK, min(choices), max(choices))
    var.choices = choices
    return var


def _pointer(run: KernelRun, state: State, name: str, given: Buffer | None, terms: sizes.Terms) -> Value:
    declared = run.meta.signature.get(name, "")
    dtype = BY_SIGNATURE.get(declared[1:]) or (given and given.dtype) or ANY
    pointer = Pointer(dtype if dtype.kind != "?" else ANY, (), name)
    if given:
        offset, extent = (None if size is None else terms(size) for size in (given.offset, given.extent))
        usable = not (flags(offset or 0) | flags(extent or 0)) & OPAQUE
        run.buffers[name] = Memory(given.storage, offset if usable else None, extent if usable else None, given.dtype)
        if given.contents and given.dtype is dtype and dtype.is_integer and offset is not None and usable:
            low, high = terms(given.contents.low), terms(given.contents.high)
            if not flags(low) | flags(high):
                ends = build.maximum(low, dtype.low), build.minimum(high, dtype.high)
                state.known_contents[name] = KnownContents(
                    dtype, *ends, given.contents, build.floordiv(offset, dtype.size)
                )
        if given.descriptor:
            shape, strides, block = (tuple(map(terms, part)) for part in given.descriptor)
            return Window(pointer, shape, strides, block)
    return UNKNOWN if declared.startswith("tensordesc") and not state.conventions.host_descriptor(name) else pointer


def _scalar(run: KernelRun, state: State, name: str, dtype: DType, given: Expr | None) -> Tile:
    if not dtype.is_integer:
        return Tile(dtype, (), opaque("load"))
    if given is None or flags(given) & OPAQUE or isinstance(interval(given)[0], float):
        return Tile(dtype, (), state.unknown_integer(f"the argument {name}", dtype.low, dtype.high))
    run.scalars[name] = given
    prover = run.decider.prover
    if prover.proves(build.between(dtype.low, given, dtype.high)):
        low, high = prover.context().ranges.of(given)
        if low < 1:
            low = next((least for least in (1, 0) if prover.proves(build.le(least, given))), low)
        return Tile(dtype, (), build.within(given, max(low, dtype.low), min(high, dtype.high)))
    term = casts.observed(state, Tile(dtype, (), given))
    if isinstance(term, Term):
        run.record.unfit_arguments[term] = name
    return Tile(dtype, (), term)


def _bind_programs(run: KernelRun, state: State, terms: sizes.Terms) -> None:
    def block(name: str) -> Expr:
        value = run.blocks.get(name, run.meta.stated.get(name, 1 if name == "XBLOCK" else None))
        if not isinstance(value, int | Var) or value == 0:
            raise KeyError(name)
        return value

    def numel(name: str, size: sizes.Size) -> Expr:
        """The argument's own term where they are equal, so that the mask and the grid are seen to share it."""
        given, passed = terms(size), state.kernel_locals.get(name)
        if flags(given) & OPAQUE or isinstance(interval(given)[0], float):
            raise KeyError(name)
        if (
            run.scalars.get(name) is given
            and isinstance(passed, Tile)
            and passed.term not in run.record.unfit_arguments
        ):
            return passed.term
        return given

    grid = run.facts.grid
    try:
        known = {name: numel(name, size) for name, size in grid.sizes} if grid else {}
        counts = grid.formula(GridTerms(known, dict(grid.options), block)) if grid else None
    except KeyError:
        counts = None
    for axis, most in enumerate(MOST_PROGRAMS):
        count, covers = (
            counts[axis] if counts else (state.unknown_integer("the grid, which is not known", 1, most), None)
        )
        program: Expr = 0
        if interval(count)[1] > 1:
            program = run.space.variable("xyz"[axis], Kind.PROGRAM, 0, build.sub(count, 1))
            program.covers = covers
            # A larger grid is not launched at all.
            program.range = (0, min(program.range[1], I32.high - 1))
        state.programs.append(program)
        state.grid.append(build.within(count, 0, I32.high) if isinstance(count, Term) else count)
    run.programs = state.programs
    run.grid = [count.programs for count in counts] if counts else None
    run.running = build.conjuncts(
        build.lt(0, count.covers[0] if count.covers else count.programs) for count in counts or ()
    )
    state.flow = state.flow._replace(path=run.running)
