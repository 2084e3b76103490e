"""Pairs the items of two runs, although a change to the code generator renames kernels and rewrites their text.

The caller tries one `Likeness` after another, from strict to loose, and each takes out the pairs that it finds. An item
with the ops {add} may be paired with one that has {add, sum}, since kernels get fused, but not with one that has {mul}.
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

from tritonlint.gate.fingerprint import kernel_family

Item = TypeVar("Item")
Ops = frozenset[str]

_WORD = re.compile(r"[a-z][a-z0-9]*")


def ops_of(kernel: str | None, aten_ops: Sequence[str]) -> Ops:
    """Return the words in the names of a kernel's ops. There are none if nothing names them, as in torch 2.0."""
    names = " ".join(op.split(".")[1] if "." in op else op for op in aten_ops)
    return frozenset(_WORD.findall(names or kernel_family(kernel).partition("_fused_")[2]))


@dataclass(frozen=True)
class Likeness(Generic[Item]):
    """Two items are alike if their keys are equal and, given `ops`, the ops of one include those of the other."""

    key: Callable[[Item], Hashable]
    ops: Callable[[Item], Ops] = lambda _: frozenset()


class Matcher(Generic[Item]):
    """Holds the items of each side that have no partner yet."""

    def __init__(self, before: Sequence[Item], after: Sequence[Item]) -> None:
        self.before = list(before)
        self.after = list(after)

    def pair(
        self, likeness: Likeness[Item], was: Callable[[Item], bool], now: Callable[[Item], bool]
    ) -> list[tuple[Item, Item]]:
        """Take out pairs of alike items, the earlier of which satisfies `was` and the later `now`."""
        waiting: dict[Hashable, dict[Ops, deque[int]]] = defaultdict(lambda: defaultdict(deque))
        for index, item in enumerate(self.before):
            if was(item):
                waiting[likeness.key(item)][likeness.ops(item)].append(index)

        @cache
        def nearest_first(key: Hashable, ops: Ops) -> list[deque[int]]:
            related = [other for other in waiting[key] if other <= ops or ops <= other]
            return [waiting[key][other] for other in sorted(related, key=lambda other: len(other ^ ops))]

        partners: dict[int, int] = {}
        for index, item in enumerate(self.after):
            if now(item) and (queue := next(filter(None, nearest_first(likeness.key(item), likeness.ops(item))), None)):
                partners[index] = queue.popleft()
        pairs = [(self.before[earlier], self.after[later]) for later, earlier in partners.items()]
        taken = set(partners.values())
        self.before = [item for index, item in enumerate(self.before) if index not in taken]
        self.after = [item for index, item in enumerate(self.after) if index not in partners]
        return pairs
