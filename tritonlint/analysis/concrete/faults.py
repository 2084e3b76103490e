"""Holds one access against the bounds of its storage, and notes an overrun, a wrap or a doubt."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tritonlint.analysis.concrete import reach
from tritonlint.analysis.concrete.lanes import GRID_AXES, Array, Lanes
from tritonlint.analysis.concrete.results import Overrun, Wrap
from tritonlint.analysis.concrete.state import WRAPS, State
from tritonlint.analysis.concrete.touches import Touch


def why_unknown(state: State, offset: Lanes, live: Lanes) -> str:
    """Says why the address of some lane that may be live is not known, or returns ""."""
    if offset.unknown is None:
        return ""
    for cause in np.unique(offset.unknown)[::-1].tolist():
        if cause and reach.any_live(state, (*live.parts, offset.unknown == cause)).any():
            return state.reason(cause)
    return ""


def check(state: State, touch: Touch) -> str:
    """Notes a fault of an access, or a doubt about its bounds. Returns why it is not known where it goes."""
    offset, live, findings = touch.offset, touch.live, state.findings
    sure = live.parts if live.unknown is None else (*live.parts, live.unknown == 0)
    reason = why_unknown(state, offset, live)
    if offset.unknown is not None:
        if reason and state.wraps and touch.site not in findings.faults:
            _find_wrap(state, touch, (*sure, state.is_wrap(offset.unknown)))
        sure = (*sure, offset.unknown == 0)
    if _mask_rests_on_a_wrap(state, live):  # it may stay in bounds, and still reach elements that it was not meant to
        findings.doubts.setdefault(touch.site, WRAPS)
    if touch.storage.extent is None:
        findings.doubts.setdefault(touch.site, f"it is not known how large {touch.storage.name} is")
        return reason
    last = touch.storage.extent - touch.dtype.size
    if touch.site not in findings.faults and (programs := reach.leaves(state, offset.parts, sure, last)) is not None:
        place = reach.first_of(programs)
        offsets, is_live = touch.in_program(place, sure)
        lane = touch.lane(place, reach.first_of(is_live & ((offsets < 0) | (offsets > last))), offsets)
        start, width = touch.storage.start, touch.dtype.size
        findings.faults[touch.site] = Overrun(
            lane, -(start // width), (touch.storage.extent - start) // width, touch.storage.address
        )
    if live.unknown is not None and not reason and reach.leaves(state, offset.parts, live.parts, last) is not None:
        findings.doubts.setdefault(touch.site, state.reason(int(live.unknown.max())))
    return reason


def _mask_rests_on_a_wrap(state: State, live: Lanes) -> bool:
    causes = state.inexact(live.unknown)
    return causes is not None and bool(reach.any_live(state, (*live.parts, causes == state.cause(WRAPS))).any())


def _find_wrap(state: State, touch: Touch, masks: Sequence[Array]) -> None:
    causes = touch.offset.unknown
    if causes is not None and (programs := reach.any_live(state, masks)).any():
        place = reach.first_of(programs)
        offsets, is_live = touch.in_program(place, masks)
        at = reach.first_of(is_live)
        lane = touch.lane(place, at, offsets)
        cause = int(reach.in_program(causes, place, touch.shape)[at])
        (site, dtype, shape), exact = list(state.wraps.items())[cause - 1]
        of_program = reach.in_program(exact, place, shape[:-GRID_AXES])
        # What wrapped may be only a part of the offset, such as the step by which a loop advances a pointer.
        values = of_program[of_program != 0].tolist()
        # If the offset fits, another wrap may have undone this one.
        if values and not dtype.low <= lane.offset <= dtype.high:
            value = lane.offset if lane.offset in values else values[0]
            state.findings.faults[touch.site] = Wrap(lane, site, dtype, value)
