"""What `tritonlint sweep` shows while it runs with --hunt or --reach, and afterwards."""

from __future__ import annotations

import contextlib
import textwrap
import time
from collections.abc import Callable, Iterator

from tritonlint.cli.progress import progress_bar
from tritonlint.cli.streams import tell
from tritonlint.hunt.causes import RAISES, Fault, by_cause
from tritonlint.hunt.reaching import reach
from tritonlint.hunt.session import Hunt, hunt
from tritonlint.results import counted
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.session import Sweep

_SECONDS_BETWEEN_LINES = 30
_LISTED_NAMES = 5


def run_hunt(sweep: Sweep, seed: int, seconds: float, jobs: int, timeout: float) -> list[SweepProgram]:
    """Hunt, print the groups of faults, and return the simplest program of each, whose findings are to be reported."""

    def totals(state: Hunt) -> str:
        causes = counted(len(by_cause(state.faults)), "group")
        return f"{counted(state.programs, 'program')} tried: {counted(len(state.faults), 'fault')} in {causes}"

    with _progress("Hunting", seconds) as show:
        state = hunt(sweep, seed, seconds, jobs, timeout, lambda state: show(totals(state)))
    groups = by_cause(state.faults)
    for number, group in enumerate(groups, 1):
        for line in _described(number, group).split("\n"):
            tell(line)
    for name, reason in state.lost.items():
        tell(f"{name} {reason}")
    uncompared = f"; {counted(len(state.unknown), 'part')} of programs could not be compared" if state.unknown else ""
    tell(f"{totals(state)}{uncompared}.")
    return [SweepProgram(group[0].name, group[0].program.text()) for group in groups]


def run_reach(sweep: Sweep, other: str, seed: int, seconds: float, jobs: int, timeout: float) -> list[str]:
    """Add programs that run changed lines, and return their names."""
    with _progress("Reaching", seconds) as show:

        def advance(tried: int, left: int) -> None:
            show(f"{counted(tried, 'program')} tried, {counted(left, 'changed line')} still not run")

        names = reach(sweep, other, seed, seconds, jobs, timeout, advance)
    tell(f"{counted(len(names), 'more program')} for changed lines.")
    return names


def _described(number: int, group: list[Fault]) -> str:
    simplest = group[0]
    names = ", ".join(fault.name for fault in group[:_LISTED_NAMES]) + (", ..." if group[_LISTED_NAMES:] else "")
    failure = simplest.failure
    what = f"it raises {failure.message}" if failure.kind == RAISES else f"{failure.kind}: {failure.message}"
    text = simplest.program.text()
    first_input = text.index(f"\n{next(iter(simplest.program.chains[0].inputs))} = ")
    return f"Group {number}, {what}\n  {names}{textwrap.indent(text[first_input:], '    ')}"


@contextlib.contextmanager
def _progress(activity: str, seconds: float) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a bar of the time used on a terminal, and its text now and then."""
    start = time.monotonic()
    next_line = start + _SECONDS_BETWEEN_LINES

    def show(text: str) -> None:
        nonlocal next_line
        now = time.monotonic()
        if bar:
            bar(int(now - start), int(seconds))
        if now >= next_line:
            next_line = now + _SECONDS_BETWEEN_LINES
            tell(f"{activity}, {now - start:,.0f} of {seconds:,.0f} s: {text}")

    with progress_bar(activity) as bar:
        yield show
