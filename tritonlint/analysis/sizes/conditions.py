"""Builds a scenario from conditions on the sizes, and states the conditions that hold without any guard."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from tritonlint import limits
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.symbolic.sizes import guarded_sizes
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Allocate, Input, Launch
from tritonlint.core.graph.facts import Buffer, Guards, Scenario, Symbol
from tritonlint.core.graph.formulas import without_common_factor
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size

Spans = Mapping[str, tuple[int, int]]  # for some symbols, the first and the last value
_UNBOUNDED = 2**62


def examples_of(graph: Graph) -> dict[str, int]:
    return {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}


def at_most(size: Size, most: int) -> Size:
    """Return the condition `size <= most`, in the form that torch's guards have."""
    return sizes.compute("not", sizes.compute("lt", most, size))


def with_conditions(guards: Guards, conditions: Sequence[Size]) -> Guards:
    """Add conditions, except an upper bound that another implies, as `8*s0 <= 100` does `4*s0 <= 1000`.

    Each condition slows every proof, and most bounds on memory are implied by a guard on 32-bit indexing.
    """
    tightest: dict[Size, tuple[int, Size]] = {}  # by the size without its factor
    for condition in (*guards.conditions, *conditions):
        if bound := _upper_bound(condition):
            size, most = bound
            if size not in tightest or most < tightest[size][0]:
                tightest[size] = most, condition
    needed = (test for test in conditions if not (bound := _upper_bound(test)) or tightest[bound[0]][1] == test)
    return guards._replace(conditions=tuple(dict.fromkeys((*guards.conditions, *needed))))


def _upper_bound(condition: Size) -> tuple[Size, int] | None:
    """Read `8*s0*s1 <= 100` as `s0*s1` and 12."""
    operation, operands = sizes.taken_apart(condition)
    operation, operands = sizes.taken_apart(operands[0]) if operation == "not" else ("", ())
    most = sizes.Terms({})(operands[0]) if operation == "lt" and not sizes.names_in(operands[0]) else None
    if not isinstance(most, int) or sizes.is_float(operands[1]):
        return None
    factor, size = without_common_factor(operands[1])
    return size, most // factor


def scenario_over(
    symbols: Mapping[str, Symbol],
    names: frozenset[str],
    conditions: Sequence[Size],
    *,
    held: Mapping[str, Size],
    spans: Spans,
    exact: bool,
) -> Scenario:
    """Make the scenario over `names` and every symbol that the conditions tie to them.

    The symbols in `held` have that value or formula, and those in `spans` stay within theirs. With the names {s0} and
    the guards `s1 == 2*s0` and `s2 < 9`, `s0` is free, `s1` is derived from it, and `s2` plays no part.
    """
    while True:
        relevant = tuple(condition for condition in conditions if sizes.names_in(condition) & names)
        tied = names.union(*map(sizes.names_in, relevant))
        if tied == names:
            break
        names = tied
    derived: dict[str, Size] = {name: held[name] for name in sorted(names) if name in held}
    derived.update(_definitions(relevant, kept={*held, *spans}))
    free = tuple(
        symbol._replace(low=spans[name][0], high=spans[name][1]) if name in spans else symbol
        for name, symbol in symbols.items()
        if name in names and name not in derived
    )
    scenario = Scenario(free, relevant, tuple(derived.items()), exact)
    return scenario if _is_bounded(scenario) else scenario._replace(exact=False)


def _definitions(conditions: Sequence[Size], kept: Collection[str]) -> Iterator[tuple[str, Size]]:
    """Yield the conditions of the form `symbol == size`, for symbols that are not `kept` and not yet relied on."""
    used = set(kept)
    for condition in conditions:
        operation, sides = sizes.taken_apart(condition)
        if operation != "eq":
            continue
        for symbol, size in (sides, sides[::-1]):
            if (name := sizes.name_of(symbol)) and name not in used and name not in sizes.names_in(size):
                used |= sizes.names_in(condition)
                yield name, size
                break


def admits_nothing(scenario: Scenario) -> bool:
    """Whether the scenario's conditions are proved to contradict each other."""
    return guarded_sizes(scenario).decider.prover.context().proves(0)


def _is_bounded(scenario: Scenario) -> bool:
    """Where the wrapper does not bound a size from data, its true bounds are not known, and no value is a witness."""
    from_data = [symbol for symbol in scenario.symbols if symbol.example is None]
    if not from_data:
        return True
    prover = guarded_sizes(scenario).decider.prover
    spans = {var.name: prover.context().ranges.of(var) for var in prover.space.variables}
    return all(spans[symbol.name][0] > -_UNBOUNDED and spans[symbol.name][1] < _UNBOUNDED for symbol in from_data)


def storages_fit_in_memory(graph: Graph) -> tuple[Size, ...]:
    """Return the conditions that bound the sizes of a 64-bit kernel, which has no upper guard."""
    inputs = (event.value.storage for event in graph.all(Input) if isinstance(event.value, Tensor))
    extents = [sizes.compute("mul", storage.extent, storage.unit.size if storage.unit else 1) for storage in inputs]
    for facts in dict.fromkeys(facts for launch in graph.all(Launch) for facts in launch.variants[:1]):
        extents += [given.extent for _, given in facts.arguments if isinstance(given, Buffer)]
    in_bytes = dict.fromkeys(filter(sizes.is_symbolic, extents))
    return tuple(filter(sizes.is_symbolic, (at_most(extent, limits.LARGEST_STORAGE_BYTES) for extent in in_bytes)))


def presumed_guards(graph: Graph, names: SizeNames, least_dimension: int) -> Guards:
    """Return what holds where guards are missing or ignored.

    No tensor has a negative size, no input has a dimension below `least_dimension`, and sizes that every entry makes
    equal are equal.
    """
    examples = examples_of(graph)
    tensors = [event.tensor for event in graph.all(Allocate)] + [event.value for event in graph.all(Input)]
    least_of = {size: 0 for tensor in tensors if isinstance(tensor, Tensor) for size in tensor.shape or ()}
    for name, example in examples.items():
        if names.is_dimension(name):
            least_of[sizes.symbol(name)] = min(least_dimension, example)
    conditions = [sizes.compute("lt", least - 1, size) for size, least in least_of.items() if sizes.is_symbolic(size)]
    conditions += _shared_equalities([guards for guards in graph.guards if guards])
    # A shape in a branch that the example does not take may be negative there.
    at_example = sizes.Terms(examples)
    holding = (
        condition
        for condition in conditions
        if sizes.names_in(condition) <= examples.keys() and at_example(condition) == 1
    )
    return Guards(tuple(holding), frozenset(examples), True)


def _shared_equalities(entries: list[Guards]) -> Iterator[Size]:
    """Yield the guards that make one symbol follow others, if every entry has them."""
    for condition in entries[0].conditions if entries else ():
        operation, sides = sizes.taken_apart(condition)
        is_tie = operation == "eq" and all(map(sizes.names_in, sides)) and any(map(sizes.name_of, sides))
        if is_tie and all(condition in guards.conditions for guards in entries):
            yield condition
