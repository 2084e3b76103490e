"""Picks the sizes, besides the example, at which a pair of dynamic graphs is tried."""

from __future__ import annotations

import random

from tritonlint.analysis.sizes.questions import Asked
from tritonlint.values.compare.interface import Interface, admits
from tritonlint.values.compare.sides import SizeValues
from tritonlint.values.evaluate.failures import Unevaluated

_DRAWN_SETS = 2
_TRIES = 200


def other_sizes(interface: Interface, asked: Asked, examples: SizeValues) -> list[SizeValues]:
    """List both ends of the sizes that were asked for, and a few near the example that both graphs' guards admit."""
    found: list[SizeValues] = []

    def consider(values: SizeValues, is_asked: bool) -> None:
        if values != examples and values not in found and _both_admit(interface, values, is_asked):
            found.append(values)

    for end in (min, max):
        consider(examples | {name: end(first, last) for name, first, last in asked if name in examples}, is_asked=True)
    dice, wanted = random.Random(0), len(found) + _DRAWN_SETS
    for attempt in range(_TRIES):
        if not examples or len(found) == wanted:
            break
        consider(_drawn(examples, dice, attempt), is_asked=False)
    return found


def _drawn(examples: SizeValues, dice: random.Random, attempt: int) -> SizeValues:
    """Sizes that are equal in the example should come apart. Since guards may forbid that, every other try does not."""
    together = {size: _near(size, dice) for size in examples.values()}
    values = {name: together[size] if attempt % 2 else _near(size, dice) for name, size in examples.items()}
    if attempt > _TRIES // 2:  # the guards may allow only some of the sizes to move
        values = {name: examples[name] if dice.random() < 0.5 else size for name, size in values.items()}
    return values


def _near(size: int, dice: random.Random) -> int:
    """Large sizes mostly shrink, so that every element can be compared."""
    if size > 4096 and dice.random() < 0.7:
        return dice.choice((dice.randrange(33, 300), 16 * dice.randrange(3, 20)))
    return max(2, size + dice.choice((-3, -2, -1, 1, 2, 3, 5, 8, -8, 16, size, -(size // 2))))


def _both_admit(interface: Interface, values: SizeValues, is_asked: bool) -> bool:
    """Where a graph has no guards, the user's word is taken."""
    try:
        sides = zip(interface.graphs, (values, interface.translated(values)), strict=True)
        return all(admits(graph, own) or (is_asked and not graph.guards) for graph, own in sides)
    except Unevaluated:
        return False
