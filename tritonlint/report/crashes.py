"""The sentences about a crash that a log shows. They hold text from the input, which each format must escape."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.results import Crash, Suspect, SuspectInput, counted

_MOST_SUSPECTS = 4
# The details that no headline states, each with its label.
_LABELS = {
    "kernel": "kernel",
    "code": "line",
    "reason": "reason",
    "operator": "operator",
    "statement": "statement",
    "free": "free memory",
    "needed": "bytes needed",
    "offered": "bytes that the GPU has",
    "caller": "surfaced at",
}


def crash_details(crash: Crash) -> Iterator[tuple[str, str]]:
    """Yield what is known of a crash, each as a label and its text. A label that starts with a space is a suspect's."""
    yield from ((label, crash.details[name]) for name, label in _LABELS.items() if name in crash.details)
    for suspect in crash.suspects[:_MOST_SUSPECTS]:
        yield "suspect", _suspect_text(suspect)
        yield from ((f"  {label}", text) for label, text in _suspect_details(suspect) if text)
    if more := len(crash.suspects[_MOST_SUSPECTS:]):
        yield "suspect", f"{more} more, which --format json lists"
    yield "meaning", crash.meaning
    yield from (("next", step) for step in crash.steps)


def crash_line(crash: Crash) -> str:
    """Say in one line what happened, where it leads, and what to do first."""
    parts = [crash.headline]
    for suspect in crash.suspects[:1]:
        parts += [_suspect_text(suspect), *(f"{label}: {text}" for label, text in _suspect_details(suspect) if text)]
    return "; ".join([*parts, *(f"next: {step}" for step in crash.steps[:1])])


def crashes_summary(crashes: list[Crash]) -> str:
    return f"{counted(len(crashes), 'crash', 'crashes')} explained"


def _suspect_text(suspect: Suspect) -> str:
    where = suspect.path if suspect.line is None else f"{suspect.path}:{suspect.line}"
    return f"{suspect.kernel or suspect.operator or 'the wrapper'} {suspect.reason} ({where})"


def _suspect_details(suspect: Suspect) -> Iterator[tuple[str, str | None]]:
    if suspect.kernel:
        yield "operator", suspect.operator
    yield "user code", suspect.user_source
    yield "limit", suspect.limit
    yield "computed by", ", then ".join(suspect.computed_by)
    for given in suspect.inputs:
        yield "from the input" if suspect.computed_by else "input", _input_text(given, suspect)


def _input_text(given: SuspectInput, suspect: Suspect) -> str:
    shape = "" if given.shape is None else f"[{', '.join(given.shape)}]"
    text = ", ".join(filter(None, (given.name, f"{given.dtype or ''}{shape}")))
    return text if given.first_use in (None, suspect.user_source) else f"{text}, first used at {given.first_use}"
