"""Which input and which size of one graph is which of the other, and the sizes to try them at."""

from __future__ import annotations

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..evaluation.failures import Unevaluated
from ..evaluation.strided import Strided
from ..evaluation.tensors import Bindings
from ..graph import sizes
from ..graph.events import Input, Launch
from ..graph.graph import Graph
from ..graph.memory import Tensor

SizeValues = dict[str, int]
_POSITIONAL_NAME = re.compile(r"arg\d+_\d+|primals_\d+|tangents_\d+")
_NUMBER = re.compile(r"_?\d+$")
_OTHER_SIZES = 2
_TRIES = 200


@dataclass(frozen=True)
class Interface:
    graphs: tuple[Graph, Graph]
    inputs: tuple[list[Input], list[Input]]  # the tensors, in one order

    @classmethod
    def of(cls, before: Graph, after: Graph) -> Interface:
        ours, theirs = _tensor_inputs(before), _tensor_inputs(after)
        if len(ours) != len(theirs):
            raise Unevaluated(f"one graph takes {len(ours)} tensors and the other {len(theirs)}")
        # A backward graph's inputs are named after what the forward graph saved.
        for a, b in zip(ours, theirs, strict=True):
            if _meaning(a) != _meaning(b) and any(each.name.startswith("tangents_") for each in ours):
                raise Unevaluated(f"the graphs take different saved values: {a.name} and {b.name}")
        interface = cls((before, after), (ours, theirs))
        interface.translated(examples(before))
        return interface

    def tensors(self, side: int) -> list[Tensor]:
        return [each.value for each in self.inputs[side] if isinstance(each.value, Tensor)]

    def views(self, side: int, values: SizeValues) -> list[Strided]:
        return list(map(Bindings(self.graphs[side], values).view, self.tensors(side)))

    def translated(self, values: SizeValues) -> SizeValues:
        """The sizes of AFTER at which it takes the inputs that BEFORE takes at these."""
        before, after = self.graphs
        views, theirs = self.views(0, values), SizeValues()
        for view, tensor in zip(views, self.tensors(1), strict=True):
            for size, length in zip(tensor.shape or (), view.shape, strict=False):
                if name := sizes.name_of(size):
                    theirs.setdefault(name, length)
        numbers = [[name for each in graph.all(Input) if (name := sizes.name_of(each.value))] for graph in self.graphs]
        if len(numbers[0]) == len(numbers[1]):
            theirs = {new: values[old] for old, new in zip(*numbers, strict=True) if old in values} | theirs
        elif values != examples(before) and examples(after).keys() - theirs.keys():
            raise Unevaluated("the graphs take different numbers")
        theirs = examples(after) | theirs
        for ours, its, given in zip(views, self.views(1, theirs), self.inputs[0], strict=True):
            if (ours.shape, ours.dtype) != (its.shape, its.dtype):
                raise Unevaluated(f"{given.name} is {described(ours)} before and {described(its)} after")
            strides = [
                [step for step, n in zip(each.strides, each.shape, strict=True) if n > 1] for each in (ours, its)
            ]
            if strides[0] != strides[1] and (_overlaps(ours) or _overlaps(its)):
                raise Unevaluated(f"the elements of {given.name} overlap in one graph, and not alike in the other")
        if not _admits(after, theirs) and theirs != examples(after):
            raise Unevaluated("the graphs were compiled for different sizes")
        return theirs

    def other_sizes(self, asked: Sequence[tuple[str, int, int]]) -> list[SizeValues]:
        """Those that were asked for, and some that the guards of both graphs admit, with no two sizes alike."""
        usual, found = examples(self.graphs[0]), list[SizeValues]()
        for end in (min, max):
            values = usual | {name: end(first, last) for name, first, last in asked if name in usual}
            if values != usual and values not in found and self._fit(values, not self.graphs[0].guards):
                found.append(values)
        dice, wanted = random.Random(0), len(found) + _OTHER_SIZES
        for attempt in range(_TRIES if usual else 0):
            moved = {size: _near(size, dice) for size in usual.values()}  # guards may hold equal sizes equal
            values = {name: moved[size] if attempt % 2 else _near(size, dice) for name, size in usual.items()}
            values = {
                name: usual[name] if attempt > _TRIES // 2 and dice.random() < 0.5 else v for name, v in values.items()
            }
            if len(found) < wanted and values != usual and values not in found and self._fit(values, False):
                found.append(values)
        return found

    def _fit(self, values: SizeValues, is_vouched_for: bool) -> bool:
        try:
            return bool(self.translated(values)) and (is_vouched_for or _admits(self.graphs[0], values))
        except Unevaluated:
            return False


def examples(graph: Graph) -> SizeValues:
    return {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}


def described(view: Strided) -> str:
    return f"{view.dtype}{list(view.shape)}"


def _tensor_inputs(graph: Graph) -> list[Input]:
    return sorted(
        (each for each in graph.all(Input) if isinstance(each.value, Tensor)), key=lambda each: each.is_constant
    )


def _meaning(given: Input) -> str:
    return "" if given.is_constant else _NUMBER.sub("", given.name)


def _overlaps(view: Strided) -> bool:
    reach = 0
    for stride, length in sorted(each for each in zip(view.strides, view.shape, strict=True) if each[1] > 1):
        if stride <= reach:
            return True
        reach += stride * (length - 1)
    return False


def _near(size: int, dice: random.Random) -> int:
    """Large sizes shrink, so that every element can be compared."""
    if size > 4096 and dice.random() < 0.7:
        return dice.choice((dice.randrange(33, 300), 16 * dice.randrange(3, 20)))
    return max(2, size + dice.choice((-3, -2, -1, 1, 2, 3, 5, 8, -8, 16, size, -(size // 2))))


def _admits(graph: Graph, values: Mapping[str, int]) -> bool:
    if any(each.at_example_only for each in graph.all(Launch)):
        return False
    number = sizes.Terms(values)

    def holds(condition: sizes.Size) -> bool:
        return (
            sizes.names_in(condition) <= values.keys() and isinstance(result := number(condition), int) and bool(result)
        )

    in_range = all(graph.symbols[name].low <= value <= graph.symbols[name].high for name, value in values.items())
    return in_range and any(
        each and values.keys() <= each.covered and all(map(holds, each.conditions)) for each in graph.guards
    )
