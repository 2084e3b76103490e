"""Adds to a witness where two wrappers part (`parting.py`), and which input elements each reads for its element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritonlint.values.compare.parting import edited_operand, first_new, parting_at
from tritonlint.values.compare.sides import Mode, Output
from tritonlint.values.compare.verdicts import Difference, InputReads, Parting
from tritonlint.values.compare.wrapper_side import WrapperRun
from tritonlint.values.evaluate.backward_slice import Link, Trail
from tritonlint.values.evaluate.failures import Crash
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.options import Rounding

_SHOWN_ELEMENTS = 4
_AGREEMENT, _AGREEMENT_IN_FLOAT32 = 1e-9, 2.0**-18


def explained(
    found: Difference, runs: Sequence[WrapperRun], output: Output, input_names: list[str], mode: Mode, suspect: int
) -> Difference:
    """The runs must have kept their steps. Raises Unevaluated if the element depends on too much to follow."""
    element = int(np.ravel_multi_index(found.element, runs[0].view(output).shape)) if found.element else 0
    try:
        trails = [Trail(run.machine, run.view(output), element) for run in runs]
    except Crash:
        return found
    reads: dict[str, list[InputReads]] = {run.side.name: [] for run in runs}
    for number, name in enumerate(input_names):
        views = [run.inputs[number].view for run in runs]
        read = [distinct(view.elements(trail.left(view.storage))) for view, trail in zip(views, trails, strict=True)]
        for side, run in enumerate(runs):
            if len(read[side]):
                reads[run.side.name].append(_reads(name, views[side].shape, read[side], read[1 - side]))
    agreement = _AGREEMENT if mode.rounding is Rounding.EXACT else _AGREEMENT_IN_FLOAT32
    return replace(found, parting=_parting(runs, trails, agreement, suspect), reads=reads)


def _reads(name: str, shape: tuple[int, ...], here: Array, on_other_side: Array) -> InputReads:
    def first(elements: Array) -> list[list[int]]:
        return [list(map(int, np.unravel_index(element, shape))) for element in elements[:_SHOWN_ELEMENTS]]

    only_here = np.setdiff1d(here, on_other_side, assume_unique=True)
    return InputReads(name, len(here), first(here), len(only_here), first(only_here))


def _parting(runs: Sequence[WrapperRun], trails: Sequence[Trail], agreement: float, suspect: int) -> Parting | None:
    """If one side only leaves something out, the new operation is on the other. Failing both, show a store."""

    def at(side: int, link: Link) -> Parting | None:
        wrapper = runs[side].side
        return (
            parting_at(wrapper.program, wrapper.name, link.event, link.site.statement)
            if link.event and link.site
            else None
        )

    if all(trail.end.operands for trail in trails):
        for side in (suspect, 1 - suspect):
            other = 1 - side
            if link := first_new(trails[side], trails[other], agreement):
                # A load gets a new value from a store that has gone astray, too.
                stores = [operand for operand in link.operands if operand.event is not link.event]
                ours, theirs = runs[side].side.program, runs[other].side.program
                edited = (edited_operand(user, ours, trails[other], theirs) for user in (*stores[:1], link))
                return at(side, next(filter(None, edited), link))
    last = ((side, link) for side in (suspect, 1 - suspect) for link in trails[side].end.operands)
    return next((at(side, link) for side, link in last), None)
