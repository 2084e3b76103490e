"""Picks the sizes at which a wrapper is compared with its graph, and refuses at once what is too large for a CPU."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from tritonlint import limits
from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.core.aten import calls
from tritonlint.core.graph.events import Allocate, ExternCall
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.compare.comparing import Asked
from tritonlint.values.compare.interface import admits
from tritonlint.values.compare.sides import SizeValues
from tritonlint.values.compare.trial_sizes import other_sizes
from tritonlint.values.evaluate.failures import OverBudget, Unevaluated
from tritonlint.values.evaluate.tensors import Bindings
from tritonlint.values.reference import ADVICE
from tritonlint.values.reference.compilation import Compilation

_SMALL_CELLS = 4_000_000  # past this, a dynamic graph is tried at smaller sizes than its example's
_CAPS = (37, 40, 64, 67, 128, 131, 256, 259, 1024, 1027, 4096)  # guards often ask for a multiple, or for none


class Cost(NamedTuple):
    cells: int
    products: int

    @property
    def is_affordable(self) -> bool:
        return self.cells <= limits.REFERENCE_CELLS and self.products <= limits.REFERENCE_PRODUCTS


def cost_at(compilation: Compilation, sizes: SizeValues) -> Cost:
    """Counts the wrapper's inputs, buffers and matrix products. One whose size comes from data is left out."""
    bindings, graph = Bindings(compilation.graph, sizes), compilation.graph
    cells, products = sum(view.reach for view in compilation.views(sizes)), 0
    for allocation in graph.all(Allocate):
        with suppress(Unevaluated):
            cells += bindings.view(allocation.tensor).reach
    for call in graph.all(ExternCall):
        factors = [factor for factor in calls.factors_of(call) if isinstance(factor, Tensor)]
        with suppress(Unevaluated):
            if len(factors) == 2:
                products += bindings.view(factors[0]).size * math.prod(bindings.view(factors[1]).shape[-1:])
    return Cost(cells, products)


def trial_sizes(compilation: Compilation, asked: Asked, can_be_fed: Callable[[SizeValues], bool]) -> list[SizeValues]:
    """Lists the sizes to try. The first are the example's, unless those are large and the guards allow smaller ones."""
    first = examples_of(compilation.graph)
    cost = cost_at(compilation, first)
    if cost.cells > _SMALL_CELLS:
        smaller = (sizes for sizes in _capped(first) if admits(compilation.graph, sizes) and can_be_fed(sizes))
        first = next(smaller, first)
        cost = cost_at(compilation, first)
    if not cost.is_affordable:
        raise OverBudget(
            f"it is too large for the CPU, with {cost.cells:,} elements and {cost.products:,} multiplications: {ADVICE}"
        )
    others = other_sizes(compilation.interface, asked, first)
    return [first, *(sizes for sizes in others if can_be_fed(sizes) and cost_at(compilation, sizes).is_affordable)]


def _capped(examples: SizeValues) -> Iterator[SizeValues]:
    """Sizes that are equal stay equal. If the guards hold one of them fast, the others shrink without it."""
    for kept in (None, *sorted(set(examples.values()))):
        for cap in _CAPS:
            yield {name: size if size == kept else min(size, cap) for name, size in examples.items()}
