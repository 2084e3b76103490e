"""Says where two graphs part on the way to an element, and which input elements each of them reads for it.

Each side's **trail** holds the operations that the element depends on, with their values. An operation is new if it
gives a value that occurs nowhere in the other trail. If its kernel has a namesake on the other side
that differs in only a few statements, the first of those is shown instead.
"""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.core.graph.events import Event, Launch
from tritonlint.places import Anchor, Site
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.outputs import Output
from tritonlint.values.compare.verdicts import InputReads, Parting
from tritonlint.values.evaluate.backward_slice import Link, Trail
from tritonlint.values.evaluate.machine import GraphRun
from tritonlint.values.evaluate.numbers import Array, distinct

SIDES = ("before", "after")
_SHOWN_ELEMENTS = 4
_FEW_EDITS = 3
_AGREEMENT = 1e-9


class _Place(NamedTuple):
    side: int
    event: Event
    statement: Anchor


def side_of(programs: Sequence[Program], site: Site) -> int:
    before = programs[0]
    statements = {event.site.statement for event in (before.graph.events if before.graph else ())}
    statements |= {statement for kernel in before.definitions.values() for statement in kernel.text.statements()}
    return 0 if site.statement in statements else 1


def located(programs: Sequence[Program], site: Site | None, text: object) -> str:
    """Put the side and the line before a text, as in "after, line 12: ..."."""
    if site is None:
        return str(text)
    side = side_of(programs, site)
    return f"{SIDES[side]}, line {programs[side].document.locate(site.statement.line, 1)[0]}: {text}"


def explain(
    runs: list[GraphRun], output: Output, element: int, input_names: list[str]
) -> tuple[Parting | None, dict[str, list[InputReads]]]:
    """Return where the sides part, and what each reads. The runs must have kept their steps."""
    trails = [Trail(run, output.view(run), element) for run in runs]
    reads: dict[str, list[InputReads]] = {side: [] for side in SIDES}
    for number, name in enumerate(input_names):
        read = [_elements_read(run, trail, number) for run, trail in zip(runs, trails, strict=True)]
        for side in (0, 1):
            if len(read[side]):
                reads[SIDES[side]].append(_reads(name, runs[side].inputs[number].shape, read[side], read[1 - side]))
    for side in (1, 0):
        if links := _new_links(trails[side], trails[1 - side]):
            return _parting_among(runs, side, links), reads
    side = 0 if trails[0].end.operands else 1
    return _parting_among(runs, side, trails[side].end.operands), reads


def guessed_parting(runs: list[GraphRun]) -> Parting | None:
    """Point at the first edit in any kernel, for an element that depends on too much to follow."""
    place = _first_edit(runs, 1, runs[1].graph.events)
    return parting_at(runs[place.side], *place) if place else None


def parting_at(run: GraphRun, side: int, event: Event, statement: Anchor) -> Parting:
    document = run.program.document
    return Parting(
        side=SIDES[side],
        path=document.file_of(statement.line),
        line=document.locate(statement.line, 1)[0],
        source=statement.text[:400],
        kernel=event.kernel.name if isinstance(event, Launch) else None,
        launch_line=document.locate(event.site.statement.line, 1)[0],
    )


def _elements_read(run: GraphRun, trail: Trail, number: int) -> Array:
    view = run.inputs[number]
    return distinct(view.elements(trail.left(view.storage)))


def _reads(name: str, shape: tuple[int, ...], here: Array, on_other_side: Array) -> InputReads:
    def first(elements: Array) -> list[list[int]]:
        return [list(map(int, np.unravel_index(element, shape))) for element in elements[:_SHOWN_ELEMENTS]]

    only_here = np.setdiff1d(here, on_other_side, assume_unique=True)
    return InputReads(name, len(here), first(here), len(only_here), first(only_here))


def _new_links(trail: Trail, other: Trail) -> list[Link]:
    """List the operations with new values, in order. Behind a value that the other side has too, all is well."""
    if not other.end.operands:  # the other side never writes the element
        return trail.end.operands
    known = distinct(np.array([-np.inf, np.inf]), *(link.values for link in other.links if link.values is not None))
    known = known[~np.isnan(known)]

    def is_new(values: Array) -> bool:
        above = np.clip(np.searchsorted(known, values), 1, len(known) - 1)
        gap = np.fmin(np.abs(known[above] - values), np.abs(known[above - 1] - values))
        return not (np.isinf(values) | (gap <= _AGREEMENT * np.abs(values))).all()

    pending = list(trail.end.operands)
    seen: set[Link] = set()
    new: list[Link] = []
    while pending:
        link = pending.pop()
        if link in seen:
            continue
        seen.add(link)
        if link.values is None:
            pending += link.operands
        elif is_new(link.values):
            new.append(link)
            pending += link.operands
    return sorted(new, key=lambda link: link.order)


def _parting_among(runs: list[GraphRun], side: int, links: list[Link]) -> Parting | None:
    """Point at the first edit in these operations' launches, or else at the first operation."""
    places = (_Place(side, link.event, link.site.statement) for link in links if link.event and link.site)
    place = _first_edit(runs, side, [link.event for link in links]) or next(places, None)
    return parting_at(runs[place.side], *place) if place else None


def _first_edit(runs: list[GraphRun], side: int, events: Sequence[Event | None]) -> _Place | None:
    for launch in dict.fromkeys(event for event in events if isinstance(event, Launch)):
        if place := _edit_behind(runs, side, launch):
            return place
    return None


def _edit_behind(runs: list[GraphRun], side: int, launch: Launch) -> _Place | None:
    """If the other side has nearly the same kernel, find the first statement that is not the same."""
    other_side = 1 - side
    namesakes = [other for other in runs[other_side].graph.all(Launch) if other.kernel.name == launch.kernel.name]
    if not namesakes:
        return None
    body = runs[side].program.definitions[launch.kernel].text.statements()[1:]
    other_body = runs[other_side].program.definitions[namesakes[0].kernel].text.statements()[1:]
    texts, other_texts = ([statement.text for statement in statements] for statements in (body, other_body))
    opcodes = difflib.SequenceMatcher(None, texts, other_texts, autojunk=False).get_opcodes()
    edits = [(kind, start, other_start) for kind, start, _, other_start, _ in opcodes if kind != "equal"]
    if not edits:  # then the launch itself may be what changed
        are_comparable = len(namesakes) == 1 and runs[0].graph.symbols.keys() == runs[1].graph.symbols.keys()
        if are_comparable and namesakes[0].site.statement.text != launch.site.statement.text:
            in_after = launch if side == 1 else namesakes[0]
            return _Place(1, in_after, in_after.site.statement)
        return None
    if len(edits) > _FEW_EDITS:
        return None
    # A changed statement is shown as AFTER has it, and any other on the side that has it.
    kind, start, other_start = edits[0]
    if kind == "delete" or (kind == "replace" and side == 1):
        return _Place(side, launch, body[start])
    return _Place(other_side, namesakes[0], other_body[other_start])
