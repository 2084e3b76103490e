"""Writes a comparison as a comment for a pull request.

All text from the input goes into code spans: a backslash does not stop GitHub from acting on `@name` or `#123`.
"""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.gate.comparison import Comparison
from tritonlint.gate.lost_proofs import LostProof
from tritonlint.report.diff import reach, values
from tritonlint.report.diff.wording import changes, proof_sections, sides, verdict
from tritonlint.report.escaping import markdown_code
from tritonlint.report.presentation import Presentation
from tritonlint.report.triage import worst_first
from tritonlint.report.wording import full_message
from tritonlint.results import Finding

# Twelve full sections stay within the 65,536 characters of a GitHub comment.
_SECTION_CHARACTERS = 5_200
_SPAN_CHARACTERS = 400


def render(comparison: Comparison, presentation: Presentation) -> str:
    lines = [
        f"### tritonlint: {verdict(comparison)}",
        "",
        f"{changes(comparison)}.",
        "",
        "| | kernels | proved | proved at example sizes | violated | unknown | findings |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for name, report in sides(comparison):
        numbers = (report.kernels, *report.accesses.values(), len(report.findings))
        lines.append(f"| {name} | {' | '.join(f'{number:,}' for number in numbers)} |")
    if comparison.values is not None:
        lines += ["", f"Values: {values.totals(comparison)}."]
    if comparison.reach:
        lines += ["", f"Inductor: {reach.totals(comparison.reach)}."]
    for title, pairs in values.sections(comparison, _code).items():
        lines += _section(title, ["- " + "\n  - ".join(map(str.strip, pair_lines)) for pair_lines in pairs])
    lines += _section("New findings", [_finding(finding) for finding in worst_first(comparison.new)])
    lines += _section("Fixed findings", [_finding(finding) for finding in comparison.fixed])
    for title, proofs in proof_sections(comparison).items():
        lines += _section(title, list(map(_lost_proof, proofs)))
    for name, report in sides(comparison):
        lines += _section(f"Skipped {name}", [f"- {_code(skip.path)}: {_code(skip.reason)}" for skip in report.skipped])
    lines += _section(reach.TITLE, [f"- {line}" for line in reach.lines_not_run(comparison.reach, _code)])
    lines += _section("Also failing", [f"- {_code(reason)}" for reason in comparison.reasons])
    return "\n".join([*lines, ""])


def _section(title: str, items: Sequence[str]) -> list[str]:
    """Return a heading and as many items as fit, or nothing if there are no items."""
    lines = ["", f"#### {title}", ""] if items else []
    length = 0
    for shown, item in enumerate(items):
        length += len(item) + 1
        if length > _SECTION_CHARACTERS:
            return [*lines, f"- and {len(items) - shown:,} more, which the text and JSON formats list"]
        lines.append(item)
    return lines


def _finding(finding: Finding) -> str:
    kernel = f" in {_code(finding.kernel)}" if finding.kernel else ""
    return (
        f"- **{finding.severity}** {_code(finding.rule)}{kernel} at {_code(f'{finding.path}:{finding.line}')}\n"
        f"  - {_code(full_message(finding))}\n"
        f"  - {_code(finding.place.source)}"
    )


def _lost_proof(proof: LostProof) -> str:
    was, now = proof
    return (
        f"- {_code(now.access.kernel)} at {_code(f'{now.path}:{now.access.line}')}: {_code(now.access.reason)}\n"
        f"  - now: {_code(now.access.source)}\n"
        f"  - was: {_code(was.access.source)}"
    )


def _code(text: str) -> str:
    text = text.strip()
    return markdown_code(text if len(text) <= _SPAN_CHARACTERS else f"{text[:_SPAN_CHARACTERS]}...")
