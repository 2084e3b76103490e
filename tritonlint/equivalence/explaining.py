"""Where two graphs part on the way to an element, and which input elements each of them reads for it."""

from __future__ import annotations

import difflib

import numpy as np

from ..evaluation.machine import GraphRun
from ..evaluation.numbers import Array
from ..evaluation.strided import row_major
from ..evaluation.trails import Link, Trail
from ..graph.events import Event, Launch
from ..places import Anchor
from .outputs import Output
from .verdicts import InputReads, Parting

SIDES = ("before", "after")
_SHOWN_ELEMENTS = 4
_FEW_EDITS = 3
_AGREEMENT = 1e-9


def explain(
    runs: list[GraphRun], output: Output, element: int, input_names: list[str]
) -> tuple[Parting | None, dict[str, list[InputReads]]]:
    """The runs must have kept their steps."""
    trails = [Trail(run, output.view(run), element) for run in runs]
    read = [[_elements_read(run, trail, at) for at in range(len(input_names))] for run, trail in zip(runs, trails, strict=True)]
    reads = {
        SIDES[side]: [
            _reads(name, view.shape, ours, theirs)
            for name, view, ours, theirs in zip(input_names, runs[side].inputs, read[side], read[1 - side], strict=True)
            if len(ours)
        ]
        for side in (0, 1)
    }
    for side in (1, 0):
        if (link := _first_new(trails[side], trails[1 - side])) and link.event and link.site:
            return _placed(runs, side, link.event, link.site.statement), reads
    return None, reads


def _elements_read(run: GraphRun, trail: Trail, number: int) -> Array:
    view = run.inputs[number]
    cells = trail.left(view.storage)
    coordinates, holds = view.coordinates(cells)
    return np.unique(sum((at * step for at, step in zip(coordinates, row_major(view.shape), strict=True)), 0 * cells)[holds])


def _reads(name: str, shape: tuple[int, ...], ours: Array, theirs: Array) -> InputReads:
    def first(elements: Array) -> list[list[int]]:
        return [list(map(int, np.unravel_index(each, shape))) for each in elements[:_SHOWN_ELEMENTS]]

    own = np.setdiff1d(ours, theirs, assume_unique=True)
    return InputReads(name, len(ours), first(ours), len(own), first(own))


def _first_new(ours: Trail, theirs: Trail) -> Link | None:
    """Behind a value that the other side has too, all is well, however differently it was reached."""
    known = np.unique(np.concatenate([[-np.inf, np.inf], *(link.values for link in theirs.links)]))
    known = known[known == known]

    def is_new(link: Link) -> bool:
        above = np.clip(np.searchsorted(known, link.values), 1, len(known) - 1)
        gap = np.fmin(np.abs(known[above] - link.values), np.abs(known[above - 1] - link.values))
        return not (np.isinf(link.values) | (gap <= _AGREEMENT * np.abs(link.values))).all()

    pending, seen, new = list(ours.end.operands), set[Link](), list[Link]()
    while pending:
        if (link := pending.pop()) not in seen:
            seen.add(link)
            if is_new(link):
                new.append(link)
                pending += link.operands
    if not theirs.end.operands:  # the other side never writes the element
        return ours.end.operands[0] if ours.end.operands else None
    return min(new, key=lambda link: link.order, default=None)


def _placed(runs: list[GraphRun], side: int, event: Event, statement: Anchor) -> Parting:
    if isinstance(event, Launch):
        side, event, statement = _edit_behind(runs, side, event) or (side, event, statement)
    return parting_at(runs[side], side, event, statement)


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
    texts = ([each.text for each in lines] for lines in (ours, theirs))
    edits = [each for each in difflib.SequenceMatcher(None, *texts, autojunk=False).get_opcodes() if each[0] != "equal"]
    if not edits:
        is_changed = all(each.site.statement.text != launch.site.statement.text for each in twins)
        own = (0, launch) if side == 1 or len(twins) > 1 else (1, twins[0])
        return (side + own[0], own[1], own[1].site.statement) if is_changed else None
    if len(edits) > _FEW_EDITS:
        return None
    kind, first, _, other, _ = edits[0]
    is_ours = kind == "delete" or (kind == "replace" and side == 1)
    return (side, launch, ours[first]) if is_ours else (1 - side, twins[0], theirs[other])
