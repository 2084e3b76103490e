"""Which graph of AFTER stands for which of BEFORE. A wrong pair would be a false alarm, so doubt pairs nothing."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Input, Launch, Return
from tritonlint.core.graph.memory import Tensor
from tritonlint.values.compare.wrappers import WrapperText

Pair = tuple[WrapperText | None, WrapperText | None]
_GRAPH_ID = re.compile(r"(?m)^# AOT ID: (.*)")
_HASHED_NAME = re.compile(r"c[a-z0-9]{51}\b")


def paired(before: list[WrapperText], after: list[WrapperText], roots: tuple[str, str]) -> list[Pair]:
    if len(before) == len(after) == 1 and not any(map(os.path.isdir, roots)):
        return [(before[0], after[0])]
    sides, pairs = (list(before), list(after)), list[Pair]()
    root_of = {each: root for side, root in zip(sides, roots, strict=True) for each in side}
    traits = cache(_traits)

    def match(key: Callable[[WrapperText], Hashable], alike: Callable[..., bool] = lambda a, b: True) -> None:
        """Pair those that are alone on each side with their key."""
        groups = defaultdict[Hashable, tuple[list[WrapperText], ...]](lambda: ([], []))
        for at, side in enumerate(sides if all(sides) else ()):
            for each in side:
                groups[key(each)][at].append(each)
        found = [
            (a[0], b[0]) for name, (a, b) in groups.items() if name and len(a) == len(b) == 1 and alike(a[0], b[0])
        ]
        pairs.extend(found)
        taken = {each for pair in found for each in pair}
        for side in sides:
            side[:] = [each for each in side if each not in taken]

    def own_name(each: WrapperText) -> Hashable:
        path = os.path.relpath(each.document.path, root_of[each])
        return not each.program_name and not each.document.origins and not _HASHED_NAME.search(path) and path

    def interface(each: WrapperText) -> Hashable:
        return not each.program_name and traits(each)[0]

    def share_operators(a: WrapperText, b: WrapperText) -> bool:
        ours, theirs = traits(a)[1], traits(b)[1]
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))

    match(lambda each: each.program_name and (each.program_name, each.position))
    match(lambda each: (each.program_name, each.code))
    match(own_name)
    match(lambda each: interface(each) and traits(each))
    match(lambda each: interface(each) and (interface(each), *_GRAPH_ID.findall(each.document.text)), share_operators)
    match(interface, share_operators)
    if len(before) == len(after) == 1:
        match(lambda each: not each.program_name)
    return [*pairs, *((each, None) for each in sides[0]), *((None, each) for each in sides[1])]


def _traits(wrapper: WrapperText) -> tuple[Hashable, frozenset[str]]:
    """The shapes and types of its inputs and how many outputs it has; and the operators that it was made from."""
    program, _ = wrapper.read()
    if not program or not (graph := program.graph):
        return None, frozenset()
    examples = {name: symbol.example or 0 for name, symbol in graph.symbols.items()}
    number = sizes.Terms(examples)
    tensors = [each.value for each in graph.all(Input) if isinstance(each.value, Tensor) and not each.is_constant]
    inputs = tuple((each.dtype, tuple(str(number(size)) for size in each.shape or ())) for each in tensors)
    operators = {op for each in graph.all(Launch) for op in program.provenance(each.kernel, each).aten_ops}
    operators |= {each.operator for each in graph.all(ExternCall)}
    names = frozenset((*each.split("."), each)[1] for each in operators)
    return (inputs, bool(examples), *(len(each.values) for each in graph.all(Return))), names
