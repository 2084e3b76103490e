"""Which input and which size of one graph is which of the other, and the sizes to try them at."""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings, tensors_of

SizeValues = dict[str, int]
_NUMBER = re.compile(r"_?\d+$")
_TOOLCHAIN = re.compile(r"'backend_hash': '(\w+)")
_OTHER_SIZES = 2
_TRIES = 200


@dataclass(frozen=True)
class Interface:
    graphs: tuple[Graph, Graph]
    inputs: tuple[list[Input], list[Input]]  # the tensors, in one order
    is_guessed: bool = False  # the graphs list them differently, and some have one shape and type

    @classmethod
    def of(cls, before: Graph, after: Graph) -> Interface:
        ours, theirs = _tensor_inputs(before), _tensor_inputs(after)
        if len(ours) != len(theirs):
            raise Unevaluated(f"one graph takes {len(ours)} tensors and the other {len(theirs)}")
        kinds = [_kinds(graph, inputs) for graph, inputs in ((before, ours), (after, theirs))]
        is_shuffled = kinds[0] != kinds[1] and Counter(kinds[0]) == Counter(kinds[1])
        if is_shuffled:  # as when one graph has for constants what the other takes as arguments
            theirs = _paired_by_kind(kinds[0], zip(kinds[1], theirs, strict=True))
        # A backward graph's inputs are named after what the forward graph saved.
        for a, b in zip(ours, theirs, strict=True) if is_backward(each.name for each in ours) else ():
            if _meaning(a) != _meaning(b):
                raise Unevaluated(f"the graphs take different saved values: {a.name} and {b.name}")
        interface = cls((before, after), (ours, theirs), is_shuffled and len(set(kinds[0])) < len(ours))
        sizes_after = interface.translated(examples(before))
        if sizes_after != examples(after) and not _admits(after, sizes_after):
            raise Unevaluated("the graphs were compiled for different sizes")
        return interface

    def by_first_use(self) -> Interface | None:
        """With inputs of one shape and type paired in the order in which they are used, if that is another pairing."""
        ours, theirs = (
            sorted(inputs, key=_first_use(graph)) for graph, inputs in zip(self.graphs, self.inputs, strict=True)
        )
        kinds = dict(zip((*self.inputs[0], *self.inputs[1]), _kinds(self.graphs[0], self.inputs[0]) * 2, strict=True))
        partners = _paired_by_kind([kinds[each] for each in ours], ((kinds[each], each) for each in theirs))
        reordered = [partners[ours.index(each)] for each in self.inputs[0]]
        return None if reordered == self.inputs[1] else Interface(self.graphs, (self.inputs[0], reordered))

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
        return theirs

    def other_sizes(self, asked: Sequence[tuple[str, int, int]]) -> list[SizeValues]:
        """Those that were asked for, and some that the guards of both graphs admit, with no two sizes alike."""
        usual, found = examples(self.graphs[0]), list[SizeValues]()
        for end in (min, max):
            values = usual | {name: end(first, last) for name, first, last in asked if name in usual}
            if values != usual and values not in found and self._fit(values, is_asked=True):
                found.append(values)
        dice, wanted = random.Random(0), len(found) + _OTHER_SIZES
        for attempt in range(_TRIES if usual else 0):
            moved = {size: _near(size, dice) for size in usual.values()}  # guards may hold equal sizes equal
            values = {name: moved[size] if attempt % 2 else _near(size, dice) for name, size in usual.items()}
            values = {
                name: usual[name] if attempt > _TRIES // 2 and dice.random() < 0.5 else v for name, v in values.items()
            }
            if len(found) < wanted and values != usual and values not in found and self._fit(values, is_asked=False):
                found.append(values)
        return found

    def _fit(self, values: SizeValues, is_asked: bool) -> bool:
        """Where there are no guards, the user's word is taken."""
        try:
            sides = zip(self.graphs, (values, self.translated(values)), strict=True)
            return all(_admits(graph, each) or (is_asked and not graph.guards) for graph, each in sides)
        except Unevaluated:
            return False


def are_of_two_releases(programs: Sequence[Program]) -> bool:
    """Neighbouring releases may spell their kernels alike, but Inductor records a hash of the Triton that it had."""
    old, new = (_TOOLCHAIN.search(program.document.text) for program in programs)
    ours, theirs = ({each.dialect for each in program.definitions.values()} for program in programs)
    return bool(old and new and old[1] != new[1]) or any(
        a.newest < b.oldest or b.newest < a.oldest for a in ours for b in theirs
    )


def is_backward(input_names: Iterable[str]) -> bool:
    return any(name.startswith("tangents_") for name in input_names)


def saves_for_backward(input_names: Sequence[str]) -> bool:
    """A forward graph also returns what it saves for the backward one, which each release chooses anew."""
    return any(name.startswith("primals_") for name in input_names) and not is_backward(input_names)


def examples(graph: Graph) -> SizeValues:
    return {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}


def described(view: Strided) -> str:
    return f"{view.dtype}{list(view.shape)}"


def _tensor_inputs(graph: Graph) -> list[Input]:
    return sorted(
        (each for each in graph.all(Input) if isinstance(each.value, Tensor)), key=lambda each: each.is_constant
    )


def _first_use(graph: Graph) -> Callable[[Input], int]:
    used = [tensor.storage for event in graph.events for tensor in tensors_of(event)]
    first: dict[object, int] = {storage: at for at, storage in reversed(list(enumerate(used)))}
    return lambda given: first.get(getattr(given.value, "storage", None), len(used))


def _kinds(graph: Graph, inputs: list[Input]) -> list[Hashable]:
    bindings = Bindings(graph, examples(graph))
    return [bindings.view(each.value)[1:3] for each in inputs if isinstance(each.value, Tensor)]


def _paired_by_kind(wanted: list[Hashable], offered: Iterable[tuple[Hashable, Input]]) -> list[Input]:
    queues = defaultdict[Hashable, list[Input]](list)
    for kind, given in offered:
        queues[kind].append(given)
    return [queues[kind].pop(0) for kind in wanted]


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
