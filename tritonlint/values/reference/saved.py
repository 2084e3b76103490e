"""Feeds a backward graph what its forward graph saves. Random offsets of a pooling, for one, would not be valid.

AOTAutograd has a forward graph return the saved values last, and a backward graph take them first. The tensors keep
their order, and so do the numbers.
"""

from __future__ import annotations

from typing import Any

from tritonlint import limits
from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.core.graph.fx import Reference
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.compare.sides import Case, Mode, SizeValues, Stop
from tritonlint.values.compare.trials import MOST_NARROWINGS, InvalidInputs
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.valid_values import Flavour, InputRanges, InputUses
from tritonlint.values.reference.compilation import Compilation, laid_out
from tritonlint.values.reference.graph_side import GraphSide
from tritonlint.values.reference.operators.tensors import Value
from tritonlint.values.reference.weights import with_weights

_FROM_THE_CALLER = ("tangents_", "bwd_")
_OTHER_SEEDS = 64  # so that a tangent does not get the values of the forward input with its number


def saved_positions(backward: Compilation) -> list[int]:
    return [at for at, name in enumerate(backward.names) if not name.startswith(_FROM_THE_CALLER)]


class Feeder:
    def __init__(self, forward: Compilation, backward: GraphSide) -> None:
        self.forward, self._backward = forward, backward
        self._side = GraphSide(forward, forward.reference)
        self._ranges = with_weights(InputRanges(), forward, examples_of(forward.graph))

    def sizes_for(self, sizes: SizeValues) -> SizeValues:
        """Both graphs have the same names for their symbols."""
        return {name: sizes.get(name, example) for name, example in examples_of(self.forward.graph).items()}

    def saved(self, sizes: SizeValues, flavour: Flavour, seed: int) -> dict[int, Array]:
        """Returns the storages of the saved tensors, by their numbers. Raises Unevaluated if they do not fit."""
        backward, given = self._backward.compilation, {}
        views = backward.views(sizes)
        for at, value in self._paired(self._outputs(self.sizes_for(sizes), flavour, seed + _OTHER_SEEDS)):
            if not isinstance(value, Value):
                self._backward.numbers_at(sizes)[at] = value
                continue
            number = backward.numbers[backward.arguments[at]]
            view, elements = views[number], value.array
            if value.is_opaque and elements.size != view.size:
                continue
            if not value.is_opaque and (elements.shape, value.dtype) != (view.shape, view.dtype):
                raise Unevaluated(f"its forward graph saves another kind of tensor for {backward.names[at]}")
            elements = numbers.converted(elements.reshape(view.shape), view.dtype)
            given[number] = laid_out(
                numbers.rounded(elements, view.dtype) if view.dtype.kind == "float" else elements, view
            )
        return given

    def _outputs(self, sizes: SizeValues, flavour: Flavour, seed: int) -> list[Any]:
        constants = self.forward.given_constants(sizes)
        for _ in range(MOST_NARROWINGS):
            case = Case(sizes, Sample(seed, flavour, self._ranges, 0, constants, limits.REFERENCE_SCALE))
            try:
                outputs = self._side.run(case, Mode()).outputs
            except Stop as stop:
                if not self._ranges.narrow(stop.sources, case.uses[0].bounds, flavour):
                    raise InvalidInputs(f"in its forward graph, {stop}") from None
            else:
                self._ranges.learn(case.uses[0], InputUses())
                return outputs
        raise InvalidInputs("too many integer inputs of its forward graph are out of range")

    def _paired(self, outputs: list[Any]) -> list[tuple[int, Any]]:
        """Gives each saved argument of the backward graph an output: that of its name, or else the next in order."""
        backward, positions = self._backward.compilation, saved_positions(self._backward.compilation)
        names = [given.name if isinstance(given, Reference) else None for given in self.forward.reference.returned]
        by_name = dict(zip(names, outputs, strict=False))
        is_tensor = {at: isinstance(backward.arguments[at].value, Tensor) for at in positions}
        if all(backward.names[at] in by_name for at in positions):
            pairs = [(at, by_name[backward.names[at]]) for at in positions]
        else:
            last = outputs[max(len(outputs) - len(positions), 0) :]
            in_order = sorted(positions, key=is_tensor.__getitem__)
            pairs = list(zip(in_order, sorted(last, key=lambda value: isinstance(value, Value)), strict=False))
        if len(pairs) < len(positions) or any(is_tensor[at] != isinstance(value, Value) for at, value in pairs):
            raise Unevaluated("its forward graph saves other values than it takes")
        return pairs
