"""Works out what `tritonlint bounds` says of one graph: the limit of each size, and on request each access's ends."""

from __future__ import annotations

from dataclasses import replace

from tritonlint.analysis.sizes.growth import Growth
from tritonlint.analysis.sizes.scenarios import Planner, names_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Allocate, Launch, View
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.sizes import Size
from tritonlint.engine.checked import CheckedGraph, Fault
from tritonlint.engine.findings import Findings
from tritonlint.engine.safe_sizes import SafeSize, SizeLimits
from tritonlint.results import Finding, GraphBounds, SizeBounds, SizeFault


def bounds_of(limits: SizeLimits, found: list[Finding], *, with_accesses: bool) -> GraphBounds:
    """The guards, and the span that they admit, come with the accesses."""
    checked = limits.checked
    planner, skips = checked.planner, checked.skips
    described, used = {name: _named(planner, name) for name in planner.names.in_order}, _used_sizes(planner.graph)
    searched: list[SafeSize] = []
    with skips.guard("the largest safe sizes", 1):
        for name in (name for name in described if name in planner.examples):
            leader = next((safe for safe in searched if safe.growth.leads(name)), None)
            if leader is None:
                searched.append(leader := limits.of(name))
            described[name] = _with_limit(described[name], leader, checked, used)
            if with_accesses and planner.guards and not planner.ignores_guards:
                described[name] = replace(described[name], admitted=_admitted(name, leader.growth))
    if unchecked := limits.unchecked:  # that no fault was found says little then
        for name in planner.examples:
            described[name] = replace(described[name], no_fault_up_to=None, proved_up_to=None, unproved=unchecked)
    undecided = unchecked or limits.unknown_claim or None
    bounds = GraphBounds(
        guards=[],
        sizes=list(described.values()),
        accesses=[],
        undecided=undecided,
        findings=len(found),
        is_recorded=planner.graph.is_lone_launch,
        is_exported=planner.graph.exported,
        lacks_guards=not planner.has_limits,
    )
    if not with_accesses:
        return bounds
    from tritonlint.analysis.bounds.spelling import spelled_condition
    from tritonlint.engine.access_bounds import access_bounds

    entries = [] if planner.ignores_guards else planner.guards
    guards = [list(dict.fromkeys(map(spelled_condition, entry.conditions))) for entry in entries]
    return replace(bounds, guards=guards, accesses=list(access_bounds(checked.program, planner, skips)))


def _named(planner: Planner, name: str) -> SizeBounds:
    names = planner.names
    is_users_name = bool(names.meaning(name).known)
    return SizeBounds(name, names.explanation(name), names.spelling(name), is_users_name, planner.symbols[name].example)


def _used_sizes(graph: Graph) -> frozenset[str]:
    """Name the sizes that matter. A backward graph is also given saved ones that it never reads."""
    tensors = [event.tensor for event in graph.all(Allocate)] + [event.view for event in graph.all(View)]
    in_shapes = (sizes.names_in(size) for tensor in tensors for size in tensor.shape or ())
    in_launches = (names_of(facts) for launch in graph.all(Launch) for facts in launch.variants)
    return frozenset().union(*in_shapes, *in_launches) or frozenset(graph.symbols)


def _with_limit(size: SizeBounds, safe: SafeSize, checked: CheckedGraph, used: frozenset[str]) -> SizeBounds:
    """Fill in a size from the search along it, or along the size that it follows."""
    planner, growth, span = checked.planner, safe.growth, safe.span

    def own(value: int) -> int:
        return growth.sizes_at(value)[size.name]

    is_quiet = span.has_room
    return replace(
        size,
        is_used=bool(growth.moving & used),
        follows=None if growth.name == size.name else growth.name,
        held={name: value for name, value in growth.planner.examples.items() if name not in growth.moving},
        safe_from=own(span.first) if span.first > growth.least and is_quiet else None,
        no_fault_up_to=own(span.quiet_up_to) if is_quiet else None,
        proved_up_to=own(span.proved_up_to) if span.proved_up_to >= span.first else None,
        unproved=span.doubt if span.proved_up_to < span.quiet_up_to else None,
        ends_with=_end_of(safe, planner),
        fault=_placed(span.fault, size.name, checked, span.bound),
        fault_below=_placed(safe.fault_below, size.name, checked),
    )


def _admitted(name: str, growth: Growth) -> tuple[int, int | None]:
    """Return the span that the guards alone admit. They set no upper limit for 64-bit kernels."""
    planner = growth.planner
    guarded = Growth(planner, growth.name, entries=planner.guards)
    has_end = guarded.most < planner.symbols[growth.name].high // 2
    return guarded.sizes_at(guarded.least)[name], guarded.sizes_at(guarded.most)[name] if has_end else None


def _end_of(safe: SafeSize, planner: Planner) -> str:
    """Say what keeps a size from growing further."""
    if safe.span.fault:
        return "fault"
    if safe.span.quiet_up_to < safe.growth.most:
        return "32-bit"
    broken = safe.growth.what_ends_it()
    entries = [] if planner.ignores_guards else planner.guards
    if any(condition in guards.conditions for guards in entries for condition in broken):
        return "export" if planner.graph.exported else "guards"
    if any(condition in planner.fit_in_memory for condition in broken):
        return "memory"
    return "check" if broken else "nothing"


def _placed(fault: Fault | None, name: str, checked: CheckedGraph, bound: Size = None) -> SizeFault | None:
    if fault is None:
        return None
    from tritonlint.analysis.bounds.spelling import spelled_condition

    finding = Findings(checked.program).placed(fault.issue, fault.launch)
    spelled = None if bound is None else spelled_condition(bound)
    return SizeFault(fault.sizes[name], replace(finding, evidence=None), spelled)
