"""Says which graph of AFTER stands for which of BEFORE. A wrong pair would be a false alarm, so doubt pairs nothing.

File names in a cache are hashes, so they tell nothing. Keys are tried from the surest to the loosest, and a key pairs
two graphs only if each is alone with it on its side. A forward and a backward graph differ in their inputs' shapes, and
two graphs with the same inputs may still differ in their operators.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Input, Launch, Return
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.compare.wrappers import WrapperText

Pair = tuple[WrapperText | None, WrapperText | None]
_GRAPH_ID = re.compile(r"(?m)^# AOT ID: (.*)")
_HASHED_NAME = re.compile(r"c[a-z0-9]{51}\b")


class _Traits(NamedTuple):
    interface: Hashable  # the shapes and types of its inputs, and how many outputs it has; None if it has no graph
    operators: frozenset[str]  # those that it was made from


def paired(before: list[WrapperText], after: list[WrapperText], roots: tuple[str, str]) -> list[Pair]:
    """List the pairs, and then each graph that has no partner, with None in its place."""
    if len(before) == len(after) == 1 and not any(map(os.path.isdir, roots)):
        return [(before[0], after[0])]
    root_of = dict.fromkeys(before, roots[0]) | dict.fromkeys(after, roots[1])
    traits = cache(_traits_of)

    def place_in_sweep(wrapper: WrapperText) -> Hashable:
        return (wrapper.program_name, wrapper.position) if wrapper.program_name else None

    def name_given_by_user(wrapper: WrapperText) -> Hashable:
        path = os.path.relpath(wrapper.document.path, root_of[wrapper])
        return None if wrapper.program_name or wrapper.document.origins or _HASHED_NAME.search(path) else path

    def interface(wrapper: WrapperText) -> Hashable:
        return None if wrapper.program_name else traits(wrapper).interface

    def interface_and_operators(wrapper: WrapperText) -> Hashable:
        return traits(wrapper) if interface(wrapper) else None

    def interface_and_graph_id(wrapper: WrapperText) -> Hashable:
        return (interface(wrapper), *_GRAPH_ID.findall(wrapper.document.text)) if interface(wrapper) else None

    def share_half_their_operators(old: WrapperText, new: WrapperText) -> bool:
        first, second = traits(old).operators, traits(new).operators
        return 2 * len(first & second) >= min(len(first), len(second))

    pairing = _Pairing(list(before), list(after), [])
    pairing.match(place_in_sweep)
    pairing.match(lambda wrapper: (wrapper.program_name, wrapper.code))
    pairing.match(name_given_by_user)
    pairing.match(interface_and_operators)
    pairing.match(interface_and_graph_id, share_half_their_operators)
    pairing.match(interface, share_half_their_operators)
    if len(before) == len(after) == 1:
        pairing.match(lambda wrapper: not wrapper.program_name)
    return [*pairing.pairs, *((old, None) for old in pairing.before), *((None, new) for new in pairing.after)]


@dataclass
class _Pairing:
    before: list[WrapperText]  # those that have no partner yet
    after: list[WrapperText]
    pairs: list[Pair]

    def match(
        self,
        key_of: Callable[[WrapperText], Hashable],
        are_alike: Callable[[WrapperText, WrapperText], bool] = lambda old, new: True,
    ) -> None:
        """Pair those that are alone on each side with their key. A key that is false pairs nothing."""
        if not self.before or not self.after:
            return
        groups = defaultdict[Hashable, tuple[list[WrapperText], list[WrapperText]]](lambda: ([], []))
        for side, wrappers in enumerate((self.before, self.after)):
            for wrapper in wrappers:
                groups[key_of(wrapper)][side].append(wrapper)
        taken: set[WrapperText] = set()
        for key, (olds, news) in groups.items():
            if key and len(olds) == len(news) == 1 and are_alike(olds[0], news[0]):
                self.pairs.append((olds[0], news[0]))
                taken.update(olds, news)
        self.before = [wrapper for wrapper in self.before if wrapper not in taken]
        self.after = [wrapper for wrapper in self.after if wrapper not in taken]


def _traits_of(wrapper: WrapperText) -> _Traits:
    program, _ = wrapper.read()
    if not program or not (graph := program.graph):
        return _Traits(None, frozenset())
    number = sizes.Terms({name: symbol.example or 0 for name, symbol in graph.symbols.items()})
    tensors = [given.value for given in graph.all(Input) if isinstance(given.value, Tensor) and not given.is_constant]
    inputs = tuple((tensor.dtype, tuple(str(number(size)) for size in tensor.shape or ())) for tensor in tensors)
    output_counts = [len(returned.values) for returned in graph.all(Return)]
    operators = {name for launch in graph.all(Launch) for name in program.provenance(launch.kernel, launch).aten_ops}
    operators |= {call.operator for call in graph.all(ExternCall)}
    # So that `aten.mm` and `extern_kernels.mm` are one.
    bare_names = frozenset(name.split(".")[1] if "." in name else name for name in operators)
    return _Traits((inputs, bool(graph.symbols), *output_counts), bare_names)
