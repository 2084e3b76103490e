"""Finds where two wrappers part: the first operation on the way to an element whose value the other side never has.

Each side's **trail** holds the operations that the element depends on, with their values. Going back from the element,
an operation is *new* if the other trail lacks its values. Behind one that is not, all is well. Say BEFORE computes
`(a * b + a) ** 2` and AFTER `(a * b - a) ** 2`: the square and the difference are new, and the product is not.

Kernels that are tiled differently agree in no index, so only operations on data can be new. If two kernels differ in
just a few statements, the search goes on into the index or the constant that such an operation was given.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from tritonlint.core.graph.events import Event, Launch
from tritonlint.places import Anchor
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.verdicts import Parting
from tritonlint.values.evaluate.backward_slice import Link, Trail
from tritonlint.values.evaluate.numbers import Array, distinct

_FEW_STATEMENTS = 4
_TEMPORARY = re.compile(r"tmp\d+")


def parting_at(program: Program, side: str, event: Event, statement: Anchor) -> Parting:
    document = program.document
    return Parting(
        side=side,
        path=document.file_of(statement.line),
        line=document.locate(statement.line, 1)[0],
        source=statement.text[:400],
        kernel=event.kernel.name if isinstance(event, Launch) else None,
        launch_line=document.locate(event.site.statement.line, 1)[0],
    )


def first_new(trail: Trail, other: Trail, agreement: float) -> Link | None:
    """Return the first operation on data that is new. Floats agree if they are this close, relatively."""
    known = _Known((link for link in other.links if not link.is_position), agreement)
    pending, seen, new = list(trail.end.operands), set[Link](), []
    while pending:
        link = pending.pop()
        if link in seen or (link.is_position and link not in trail.end.operands):
            continue
        seen.add(link)
        if link.values is not None:
            is_known = known.has(link)
            if is_known and not known.is_by_chance(link):
                continue
            if known.contradicts(link) if _is_truth(link) else not (is_known and link.site in trail.stores):
                new.append(link)
        # If a condition differs, the other side has not computed what this one selects.
        conditions = [operand for operand in link.operands if _is_truth(operand) and known.contradicts(operand)]
        pending += conditions or link.operands
    return min(new, key=_order, default=None)


def edited_operand(link: Link, program: Program, other: Trail, other_program: Program) -> Link | None:
    """Return the first index or constant behind an operation that is new, and comes from an edited statement."""
    if not isinstance(link.event, Launch):
        return None
    ours = _statements(program, link.event)
    launches = dict.fromkeys(partner.event for partner in other.links if isinstance(partner.event, Launch))
    kernels = [_statements(other_program, launch) for launch in launches]
    theirs = min(kernels, key=lambda kernel: ((ours - kernel) + (kernel - ours)).total(), default=None)
    if theirs is None or (ours - theirs).total() + (theirs - ours).total() > _FEW_STATEMENTS:
        return None
    added, removed = ours - theirs, theirs - ours
    replaced = {_value_set(partner) for partner in other.links if _is_among(partner, removed)}
    edited = (operand for operand in _positions_behind(link) if _is_among(operand, added))
    return min((operand for operand in edited if _value_set(operand) not in replaced), key=_order, default=None)


def _order(link: Link) -> tuple[int, int]:
    return link.order


def _is_among(link: Link, statements: Counter[str]) -> bool:
    return link.site is not None and _spelling(link.site.statement) in statements


def _statements(program: Program, launch: Launch) -> Counter[str]:
    return Counter(map(_spelling, program.definitions[launch.kernel].text.statements()[1:]))


def _spelling(statement: Anchor) -> str:
    """One more temporary renumbers all later ones."""
    return _TEMPORARY.sub("tmp", statement.text)


def _positions_behind(link: Link) -> Iterator[Link]:
    pending, seen = [link], {link}
    while pending:
        for operand in pending.pop().operands:
            # A store is part of the operation whose result it stores, as a mask is of its load.
            if operand not in seen and (operand.is_position or operand.site == link.site):
                seen.add(operand)
                pending.append(operand)
                yield operand


def _is_truth(link: Link) -> bool:
    return link.is_bool and not link.is_position and link.values is not None


def _value_set(link: Link) -> Hashable:
    return None if link.values is None else distinct(link.values).astype(np.float32).tobytes()


class _Known:
    """The values of one trail. A fraction tells where it comes from; an integer or a truth value alone does not."""

    def __init__(self, links: Iterable[Link], agreement: float) -> None:
        kept = [link for link in links if link.values is not None]
        self._agreement = agreement
        self._values = distinct(np.array([-np.inf, np.inf]), *(link.values for link in kept if link.values is not None))
        self._keys = set(map(self._key, kept))
        self._tested = {operands for _, operands in self._keys}
        self._by_statement = defaultdict[str, set[Hashable]](set)
        for link in kept:
            self._by_statement[link.site.statement.text if link.site else ""].add(_value_set(link))

    def contradicts(self, test: Link) -> bool:
        """Whether this trail tests the same operands with another result. A test that it lacks says nothing."""
        return not self.has(test) and self._key(test)[1] in self._tested

    def is_by_chance(self, link: Link) -> bool:
        """Whether it only hands on an operand, as `x + 0` does, and the same statement has other values here."""
        theirs = self._by_statement.get(link.site.statement.text) if link.site else None
        values = _value_set(link)
        return theirs is not None and values not in theirs and values in map(_value_set, link.operands)

    @staticmethod
    def _key(link: Link) -> tuple[Hashable, Hashable]:
        """Truth values are so alike that their operands must agree too."""
        operands = (operand for operand in link.operands if not operand.is_position)
        return _value_set(link), frozenset(map(_value_set, operands)) if _is_truth(link) else None

    def has(self, link: Link) -> bool:
        assert link.values is not None
        values: Array = link.values
        if (np.isinf(values) | (values % 1 == 0)).all():
            return self._key(link) in self._keys
        above = np.clip(np.searchsorted(self._values, values), 1, len(self._values) - 1)
        gap = np.fmin(np.abs(self._values[above] - values), np.abs(self._values[above - 1] - values))
        # Which lanes are padded with zeros or infinities depends on the block size.
        return bool((np.isinf(values) | (values == 0) | (gap <= self._agreement * np.abs(values))).all())
