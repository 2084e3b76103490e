"""Writes a comparison for the terminal."""

from __future__ import annotations

from tritonlint.gate.comparison import Comparison
from tritonlint.gate.lost_proofs import LostProof
from tritonlint.report.concise import finding_line
from tritonlint.report.diff import reach, values
from tritonlint.report.diff.wording import changes, proof_sections, sides, verdict
from tritonlint.report.escaping import terminal_text
from tritonlint.report.full import diagnostic
from tritonlint.report.presentation import Presentation
from tritonlint.report.triage import repeats
from tritonlint.report.wording import brief, unknown_text

_MOST_LINES = 100  # two releases differ in tens of thousands


def render(comparison: Comparison, presentation: Presentation) -> str:
    sections = {
        "New findings": [diagnostic(first, presentation, others) for first, *others in repeats(comparison.new)],
        "Fixed findings": [finding_line(finding, presentation) for finding in comparison.fixed],
        **{title: list(map(_lost_proof, proofs)) for title, proofs in proof_sections(comparison).items()},
    }
    for title, pairs in values.sections(comparison, terminal_text).items():
        sections[title] = ["\n  ".join(lines) for lines in pairs]
    if any(pair.program for pair in comparison.differing):
        sections[values.DIFFERING].append(values.ADVICE)
    for name, report in sides(comparison):
        sections[f"Skipped {name}"] = [terminal_text(f"{skip.path}: {skip.reason}") for skip in report.skipped]
    if not_run := reach.lines_not_run(comparison.reach, terminal_text):
        if len(not_run) > _MOST_LINES:
            not_run[_MOST_LINES:] = [f"and {len(not_run) - _MOST_LINES:,} more, which the JSON format lists"]
        sections[reach.TITLE] = [*not_run, reach.ADVICE]
    sections["Also failing"] = list(map(terminal_text, comparison.reasons))
    blocks = [
        "\n".join([presentation.paint(f"{title}:", "bold"), *items]).rstrip("\n")
        for title, items in sections.items()
        if items
    ]
    totals = [f"{name.title()}: {brief(report)}" for name, report in sides(comparison)]
    if comparison.values is not None:
        totals.append(f"Values: {values.totals(comparison)}")
    if comparison.reach:
        totals.append(f"Inductor: {reach.totals(comparison.reach)}")
    outcome = presentation.paint(verdict(comparison).capitalize(), f"bold {_colour(comparison)}")
    totals.append(f"{outcome}: {changes(comparison)}")
    return "\n\n".join([*blocks, "\n".join(totals)]) + "\n"


def _colour(comparison: Comparison) -> str:
    if comparison.status:
        return "red"
    return "yellow" if comparison.has_regressed or comparison.is_undecided else "green"


def _lost_proof(proof: LostProof) -> str:
    was, now = proof
    lines = (
        f"{now.path}:{now.access.line}: {unknown_text(now.access)}",
        f"  now: {now.access.source.strip()}",
        f"  was: {was.access.source.strip()} ({was.path}:{was.access.line})",
    )
    return "\n".join(map(terminal_text, lines))
