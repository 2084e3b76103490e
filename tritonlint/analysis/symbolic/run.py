"""Runs a kernel at one launch, for the sizes of one scenario."""

from __future__ import annotations

import msgspec

from tritonlint.analysis.symbolic.arithmetic import SymbolicArithmetic
from tritonlint.analysis.symbolic.control import SymbolicControl
from tritonlint.analysis.symbolic.launch import Memory, SymbolicLaunch
from tritonlint.analysis.symbolic.layout import SymbolicLayout
from tritonlint.analysis.symbolic.memory import SymbolicMemory
from tritonlint.analysis.symbolic.policy import SymbolicPolicy
from tritonlint.analysis.symbolic.record import Flow, Loaded, MemoryAccess, Record
from tritonlint.analysis.symbolic.reductions import SymbolicReductions
from tritonlint.analysis.symbolic.sizes import sizes_for
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.facts import Buffer, LaunchFacts, Scenario
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.language import interpreter
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.census import Census
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.refusals import Doubts, Pruned
from tritonlint.core.language.values import Value
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Decider
from tritonlint.core.prove.terms import Expr, Kind, Space, Var, free
from tritonlint.places import Site


class KernelRun(msgspec.Struct, eq=False):
    """One run of a kernel, with all that the rules read."""

    definition: Definition
    meta: KernelMeta
    facts: LaunchFacts
    scenario: Scenario
    space: Space
    record: Record
    decider: Decider
    symbols: dict[str, Expr]
    blocks: dict[str, Value] = {}  # each constexpr parameter's value
    types: dict[str, str] = {}  # the signature, with its gaps filled where they can be
    scalars: dict[str, Expr] = {}
    buffers: dict[str, Memory] = {}
    grid: list[Expr] | None = None
    programs: list[Expr] = []
    running: tuple[Expr, ...] = ()  # the grid is not empty
    given: LaunchFacts | None = None  # the facts with the contents that `facts` lacks because the kernel may write them
    is_pruned: bool = False  # a static assert fails, so the tuner never launches this setting
    doubts: Doubts = msgspec.field(default_factory=Doubts)
    unread: list[tuple[Site, str]] = []  # the statements that were skipped, and why


def run_kernel(kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelRun:
    run = _run(kernel, facts, scenario)
    filled = {name: given.storage for name, given in facts.arguments if isinstance(given, Buffer) and given.contents}
    if not filled:
        return run
    writes = [access.pointer and access.pointer.param for access in run.record.accesses if access.kind != "load"]
    written = {run.buffers[name].storage if name in run.buffers else None for name in writes}
    if changed := {name for name, storage in filled.items() if storage in written or None in written}:
        # What a buffer held at the start says nothing once the kernel may write to it.
        arguments = tuple(
            (name, given._replace(contents=None) if name in changed and isinstance(given, Buffer) else given)
            for name, given in facts.arguments
        )
        run = run_kernel(kernel, facts._replace(arguments=arguments), scenario)
        run.given = facts
        return run
    _note_recorded_contents(run)
    return run


def _note_recorded_contents(run: KernelRun) -> None:
    """Marks each access whose address or mask depends on values that were recorded from a real tensor."""
    seen = {
        name
        for name, given in run.facts.arguments
        if isinstance(given, Buffer) and given.contents and given.contents.seen
    }

    def recorded_in(*terms: Expr) -> str:
        bits = 0
        for term in terms:
            bits |= free(term)
        sources = (var.source for var in run.space.among(bits & run.space.bits[Kind.DATA]))
        return next((source.param for source in sources if isinstance(source, Loaded) and source.param in seen), "")

    for access in run.record.accesses:
        offset = access.pointer.offset if access.pointer else 0
        access.rests_on = recorded_in(offset, *access.flow.path, access.mask) or access.rests_on
    for promise in run.record.promises:
        promise.rests_on = recorded_in(promise.holds or 0, *promise.flow.path) or promise.rests_on


def _run(kernel: Definition, facts: LaunchFacts, scenario: Scenario) -> KernelRun:
    symbols, terms, decider, is_exact = sizes_for(facts, scenario)
    if not is_exact:
        scenario = scenario._replace(exact=False)
    state = State(kernel, decider.prover)
    launch = SymbolicLaunch(state, facts, terms)
    frame = interpreter.start(kernel, facts, _builder(kernel, state, launch), state.cursor, state.tuning)
    state.kernel_names = frame.names
    grid = launch.bind_programs()

    run = KernelRun(kernel, kernel.meta, facts, scenario, decider.space, state.record, decider, symbols)
    run.blocks, run.scalars, run.buffers, run.programs = launch.blocks, launch.scalars, launch.buffers, launch.programs
    types = ((name, kernel.meta.signature.get(name) or launch.types.get(name)) for name in kernel.meta.params)
    run.types = {name: spelled for name, spelled in types if spelled}
    if grid:
        run.grid = [count.programs for count in grid]
        run.running = build.conjuncts(
            build.lt(0, count.covers[0] if count.covers else count.programs) for count in grid
        )
    state.flow = Flow(path=run.running)
    try:
        interpreter.run(frame)
    except Pruned:
        run.record, run.grid, run.running, run.is_pruned = Record(), None, (0,), True
        return run
    _count_what_was_missed(run, frame.context.census)
    run.doubts = frame.context.doubts
    run.record.imprecise = not state.tuning.is_exact
    if state.tuning.asserted:
        _keep_to_asserted_blocks(run, state.tuning.asserted)
    return run


def _builder(kernel: Definition, state: State, launch: SymbolicLaunch) -> Builder:
    return Builder(
        launch,
        SymbolicArithmetic(state),
        SymbolicLayout(state),
        SymbolicReductions(state),
        SymbolicMemory(state),
        SymbolicControl(state),
        SymbolicPolicy(state, len(kernel.text.statements())),
    )


def _count_what_was_missed(run: KernelRun, census: Census) -> None:
    accesses = run.record.accesses
    for site, reason in census.missed({access.site for access in accesses}):
        accesses.append(MemoryAccess(site, "call", "", None, 1, None, Flow(), 0, 0, reason))
    run.unread = [(Site(statement), reason) for statement, reason in census.unread]


def _keep_to_asserted_blocks(run: KernelRun, facts: list[Expr]) -> None:
    """Applies the static asserts to the whole kernel, since they also speak for the lines above them."""
    run.decider = run.decider.assuming(facts)

    def is_allowed(blocks: dict[Var, int]) -> bool:
        pinned = tuple(build.eq(var, size) for var, size in blocks.items())
        return not run.decider.prover.proves(build.negate(build.fold(build.both, facts, 1)), pinned)

    run.record.refusals[:] = [error for error in run.record.refusals if not error.blocks or is_allowed(error.blocks)]
