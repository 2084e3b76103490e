"""Where two graphs part on the way to an element, and which input elements each of them reads for it."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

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


def side_of(programs: Sequence[Program], site: Site) -> int:
    before = programs[0]
    statements = {each.site.statement for each in (before.graph.events if before.graph else ())}
    statements |= {line for each in before.definitions.values() for line in each.text.statements()}
    return int(site.statement not in statements)


def located(programs: Sequence[Program], site: Site | None, text: object) -> str:
    if site is None:
        return str(text)
    side = side_of(programs, site)
    return f"{SIDES[side]}, line {programs[side].document.locate(site.statement.line, 1)[0]}: {text}"


def explain(
    runs: list[GraphRun], output: Output, element: int, input_names: list[str]
) -> tuple[Parting | None, dict[str, list[InputReads]]]:
    """The runs must have kept their steps."""
    trails = [Trail(run, output.view(run), element) for run in runs]
    read = [
        [_elements_read(run, trail, at) for at in range(len(input_names))]
        for run, trail in zip(runs, trails, strict=True)
    ]
    reads = {
        SIDES[side]: [
            _reads(name, view.shape, ours, theirs)
            for name, view, ours, theirs in zip(input_names, runs[side].inputs, read[side], read[1 - side], strict=True)
            if len(ours)
        ]
        for side in (0, 1)
    }
    for side in (1, 0):
        if links := _new_links(trails[side], trails[1 - side]):
            return _placed(runs, side, links), reads
    side = int(not trails[0].end.operands)
    return _placed(runs, side, trails[side].end.operands), reads


def _elements_read(run: GraphRun, trail: Trail, number: int) -> Array:
    view = run.inputs[number]
    return distinct(view.elements(trail.left(view.storage)))


def _reads(name: str, shape: tuple[int, ...], ours: Array, theirs: Array) -> InputReads:
    def first(elements: Array) -> list[list[int]]:
        return [list(map(int, np.unravel_index(each, shape))) for each in elements[:_SHOWN_ELEMENTS]]

    own = np.setdiff1d(ours, theirs, assume_unique=True)
    return InputReads(name, len(ours), first(ours), len(own), first(own))


def _new_links(ours: Trail, theirs: Trail) -> list[Link]:
    """Behind a value that the other side has too, all is well, however differently it was reached."""
    known = distinct(np.array([-np.inf, np.inf]), *(link.values for link in theirs.links if link.values is not None))
    known = known[known == known]

    def is_new(values: Array) -> bool:
        above = np.clip(np.searchsorted(known, values), 1, len(known) - 1)
        gap = np.fmin(np.abs(known[above] - values), np.abs(known[above - 1] - values))
        return not (np.isinf(values) | (gap <= _AGREEMENT * np.abs(values))).all()

    pending, seen, new = list(ours.end.operands), set[Link](), list[Link]()
    while pending:
        if (link := pending.pop()) not in seen:
            seen.add(link)
            if link.values is None or is_new(link.values):
                new += [link] * (link.values is not None)
                pending += link.operands
    if not theirs.end.operands:  # the other side never writes the element
        return ours.end.operands
    return sorted(new, key=lambda link: link.order)


def _placed(runs: list[GraphRun], side: int, links: list[Link]) -> Parting | None:
    """At the first edit among their launches, or else at the first of them."""
    places = ((side, link.event, link.site.statement) for link in links if link.event and link.site)
    place = _first_edit(runs, side, [link.event for link in links]) or next(places, None)
    return place and parting_at(runs[place[0]], *place)


def guessed_parting(runs: list[GraphRun]) -> Parting | None:
    """For an element that depends on too much to follow."""
    place = _first_edit(runs, 1, runs[1].graph.events)
    return place and parting_at(runs[place[0]], *place)


def _first_edit(runs: list[GraphRun], side: int, events: Sequence[Event | None]) -> tuple[int, Event, Anchor] | None:
    launches = dict.fromkeys(each for each in events if isinstance(each, Launch))
    return next(filter(None, (_edit_behind(runs, side, each) for each in launches)), None)


def parting_at(run: GraphRun, side: int, event: Event, statement: Anchor) -> Parting:
    document = run.program.document
    line, launch_line = (document.locate(each.line, 1)[0] for each in (statement, event.site.statement))
    kernel = event.kernel.name if isinstance(event, Launch) else None
    return Parting(SIDES[side], document.file_of(statement.line), line, statement.text[:400], kernel, launch_line)


def _edit_behind(runs: list[GraphRun], side: int, launch: Launch) -> tuple[int, Launch, Anchor] | None:
    """If the other side has nearly the same kernel, the first statement that is not the same says more."""
    ours = runs[side].program.definitions[launch.kernel].text.statements()[1:]
    twins = [each for each in runs[1 - side].graph.all(Launch) if each.kernel.name == launch.kernel.name]
    if not twins:
        return None
    theirs = runs[1 - side].program.definitions[twins[0].kernel].text.statements()[1:]
    a, b = ([each.text for each in lines] for lines in (ours, theirs))
    edits = [each for each in difflib.SequenceMatcher(None, a, b, autojunk=False).get_opcodes() if each[0] != "equal"]
    if not edits:
        is_changed = all(each.site.statement.text != launch.site.statement.text for each in twins)
        is_changed &= len(twins) == 1 and runs[0].graph.symbols.keys() == runs[1].graph.symbols.keys()
        later = launch if side == 1 else twins[0]
        return (1, later, later.site.statement) if is_changed else None
    if len(edits) > _FEW_EDITS:
        return None
    kind, first, _, other, _ = edits[0]
    is_ours = kind == "delete" or (kind == "replace" and side == 1)
    return (side, launch, ours[first]) if is_ours else (1 - side, twins[0], theirs[other])
