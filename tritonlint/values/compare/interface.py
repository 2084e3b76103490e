"""Says which input and which size of one graph is which of the other.

Inputs are matched by position. Symbols cannot be matched by name: if BEFORE's first input is `[s0, 8]` and AFTER's is
`[s77, 8]`, then trying BEFORE at `s0 = 5` means trying AFTER at `s77 = 5`.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Input, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.outputs import described
from tritonlint.values.compare.sides import SizeValues
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.tensors import Bindings, tensors_of

_NUMBER = re.compile(r"_?\d+$")
_TOOLCHAIN = re.compile(r"'backend_hash': '(\w+)")


@dataclass(frozen=True)
class Interface:
    graphs: tuple[Graph, Graph]
    inputs: tuple[list[Input], list[Input]]  # the tensors, in one order
    is_guessed: bool = False  # the graphs list them differently, and some have one shape and type

    @classmethod
    def of(cls, before: Graph, after: Graph) -> Interface:
        """Match the inputs of two graphs. Raises Unevaluated if they cannot be given the same."""
        old, new = tensor_inputs(before), tensor_inputs(after)
        if len(old) != len(new):
            raise Unevaluated(f"one graph takes {len(old)} tensors and the other {len(new)}")
        new = _with_constants_by_name(old, new)
        old_kinds, new_kinds = _kinds(before, old), _kinds(after, new)
        is_shuffled = old_kinds != new_kinds and Counter(old_kinds) == Counter(new_kinds)
        if is_shuffled:  # as when one graph has for constants what the other takes as arguments
            new = _paired_by_kind(old_kinds, zip(new_kinds, new, strict=True))
        # A backward graph's inputs are named after what the forward graph saved.
        if is_backward(given.name for given in old):
            for first, second in zip(old, new, strict=True):
                if _name_without_number(first) != _name_without_number(second):
                    raise Unevaluated(f"the graphs take different saved values: {first.name} and {second.name}")
        interface = cls((before, after), (old, new), is_guessed=is_shuffled and len(set(old_kinds)) < len(old))
        sizes_after = interface.translated(examples_of(before))
        if sizes_after != examples_of(after) and not admits(after, sizes_after):
            raise Unevaluated("the graphs were compiled for different sizes")
        return interface

    def by_first_use(self) -> Interface | None:
        """Match inputs of one shape and type in the order in which they are used. Return None if nothing changes."""
        old, new = self.inputs
        kind_of: dict[Input, Hashable] = {}
        for kind, first, second in zip(_kinds(self.graphs[0], old), old, new, strict=True):
            kind_of[first] = kind_of[second] = kind
        old_by_use = sorted(old, key=_first_use(self.graphs[0]))
        new_by_use = sorted(new, key=_first_use(self.graphs[1]))
        partners = _paired_by_kind(
            [kind_of[given] for given in old_by_use], ((kind_of[given], given) for given in new_by_use)
        )
        reordered = [partners[old_by_use.index(given)] for given in old]
        return None if reordered == new else Interface(self.graphs, (old, reordered))

    def tensors(self, side: int) -> list[Tensor]:
        return [given.value for given in self.inputs[side] if isinstance(given.value, Tensor)]

    def views(self, side: int, values: SizeValues) -> list[Strided]:
        return list(map(Bindings(self.graphs[side], values).view, self.tensors(side)))

    def translated(self, values: SizeValues) -> SizeValues:
        """Return the sizes at which AFTER takes the inputs that BEFORE takes at these. Raises Unevaluated."""
        before, after = self.graphs
        old_views = self.views(0, values)
        found: SizeValues = {}
        for view, tensor in zip(old_views, self.tensors(1), strict=True):
            for size, length in zip(tensor.shape or (), view.shape, strict=False):
                if name := sizes.name_of(size):
                    found.setdefault(name, length)
        old_numbers, new_numbers = _number_inputs(before), _number_inputs(after)
        if len(old_numbers) == len(new_numbers):
            for old, new in zip(reversed(old_numbers), reversed(new_numbers), strict=True):
                if old in values:
                    found.setdefault(new, values[old])
        elif values != examples_of(before) and examples_of(after).keys() - found.keys():
            raise Unevaluated("the graphs take different numbers")
        found = examples_of(after) | found
        for given, old_view, new_view in zip(self.inputs[0], old_views, self.views(1, found), strict=True):
            _require_alike(given.name, old_view, new_view)
        return found


def _require_alike(name: str, before: Strided, after: Strided) -> None:
    """Strides may differ, as long as one set of values can be laid out in both ways."""
    if (before.shape, before.dtype) != (after.shape, after.dtype):
        raise Unevaluated(f"{name} is {described(before)} before and {described(after)} after")
    strides = zip(before.strides, after.strides, before.shape, strict=True)
    are_laid_out_alike = all(old == new for old, new, length in strides if length > 1)
    if not are_laid_out_alike and (overlaps_itself(before) or overlaps_itself(after)):
        raise Unevaluated(f"the elements of {name} overlap in one graph, and not alike in the other")


def are_of_two_releases(programs: Sequence[Program]) -> bool:
    """Neighbouring releases may spell their kernels alike, but Inductor records a hash of the Triton that it had."""
    old_hash, new_hash = (_TOOLCHAIN.search(program.document.text) for program in programs)
    if old_hash and new_hash and old_hash[1] != new_hash[1]:
        return True
    olds, news = ({kernel.dialect for kernel in program.definitions.values()} for program in programs)
    return any(old.newest < new.oldest or new.newest < old.oldest for old in olds for new in news)


def is_backward(input_names: Iterable[str]) -> bool:
    return any(name.startswith("tangents_") for name in input_names)


def saves_for_backward(input_names: Sequence[str]) -> bool:
    """A forward graph also returns what it saves for the backward one, which each release chooses anew."""
    return any(name.startswith("primals_") for name in input_names) and not is_backward(input_names)


def admits(graph: Graph, values: Mapping[str, int]) -> bool:
    """Whether the guards of some cache entry hold at these sizes."""
    if any(launch.at_example_only for launch in graph.all(Launch)):
        return False
    number = sizes.Terms(values)

    def holds(condition: sizes.Size) -> bool:
        if not sizes.names_in(condition) <= values.keys():
            return False
        result = number(condition)
        return isinstance(result, int) and result != 0

    in_range = all(graph.symbols[name].low <= value <= graph.symbols[name].high for name, value in values.items())
    return in_range and any(
        guards and values.keys() <= guards.covered and all(map(holds, guards.conditions)) for guards in graph.guards
    )


def tensor_inputs(graph: Graph) -> list[Input]:
    """List the arguments that are tensors, and then the constants."""
    tensors = [given for given in in_order(graph) if isinstance(given.value, Tensor)]
    return sorted(tensors, key=lambda given: given.is_constant)


def in_order(graph: Graph) -> list[Input]:
    """List the inputs as the caller passes them. A C++ wrapper may take them out of their array in any order."""
    return sorted(graph.all(Input), key=lambda given: given.slot or 0)


def _with_constants_by_name(old: list[Input], new: list[Input]) -> list[Input]:
    """Put AFTER's constants in BEFORE's order, if both have the same names: those say which weight is which."""
    old_names, new_names = ([given.name for given in inputs if given.is_constant] for inputs in (old, new))
    if sorted(old_names) != sorted(new_names):
        return new
    places = {name: place for place, name in enumerate(old_names)}
    return sorted(new, key=lambda given: places[given.name] if given.is_constant else -1)


def _number_inputs(graph: Graph) -> list[str]:
    """List the symbols that are arguments of their own."""
    return [name for given in in_order(graph) if (name := sizes.name_of(given.value))]


def _first_use(graph: Graph) -> Callable[[Input], int]:
    """Return a key that sorts inputs by when the graph first uses them."""
    used = [tensor.storage for event in graph.events for tensor in tensors_of(event)]
    first: dict[object, int] = {}
    for position, storage in enumerate(used):
        first.setdefault(storage, position)
    return lambda given: first.get(getattr(given.value, "storage", None), len(used))


def _kinds(graph: Graph, inputs: list[Input]) -> list[Hashable]:
    """List each input's type and shape at the example sizes."""
    bindings = Bindings(graph, examples_of(graph))
    views = (bindings.view(given.value) for given in inputs if isinstance(given.value, Tensor))
    return [(view.dtype, view.shape) for view in views]


def _paired_by_kind(wanted: list[Hashable], offered: Iterable[tuple[Hashable, Input]]) -> list[Input]:
    """For each wanted kind, take the first input of that kind that is left."""
    queues = defaultdict[Hashable, list[Input]](list)
    for kind, given in offered:
        queues[kind].append(given)
    return [queues[kind].pop(0) for kind in wanted]


def _name_without_number(given: Input) -> str:
    return "" if given.is_constant else _NUMBER.sub("", given.name)


def overlaps_itself(view: Strided) -> bool:
    """Whether two elements may share an address."""
    reach = 0
    for stride, length in sorted(zip(view.strides, view.shape, strict=True)):
        if length > 1:
            if stride <= reach:
                return True
            reach += stride * (length - 1)
    return False
