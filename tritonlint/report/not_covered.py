"""Says what a run without findings has not shown, and what to try next."""

from __future__ import annotations

from collections import Counter

from tritonlint.report.presentation import Presentation
from tritonlint.results import Report, counted

_MOST_REASONS = 3
_AT_A_LAUNCH = "accesses are checked at a launch: lint the whole cache, or `tritonlint run --no-gpu -- COMMAND`"


def not_covered(report: Report, presentation: Presentation) -> list[tuple[str, str]]:
    """Return the lines, each as a label and its text. There are none if everything was proved."""
    unknown_accesses = report.accesses["unknown"]
    unknown_claims = sum(counts["unknown"] for counts in report.claims.values())
    extern_calls = sum(file.extern_calls for file in report.files)
    custom_calls = sum(file.custom_calls for file in report.files)
    gaps = (
        (extern_calls, "extern call", "extern calls"),
        (custom_calls, "custom call", "custom calls"),
        (sum(file.cpu_kernels for file in report.files), "CPU kernel", "CPU kernels"),
        (unknown_accesses, "unknown access", "unknown accesses"),
        (unknown_claims, "unknown claim", "unknown claims"),
        (report.kernels_without_launch, "kernel without a launch", "kernels without a launch"),
        (len(report.skipped), "skipped part", "skipped parts"),
    )
    lines = [("not covered", ", ".join(counted(number, noun, plural) for number, noun, plural in gaps if number))]

    reasons = sum((Counter(file.example_only) for file in report.files), Counter[str]())
    for reason, number in reasons.most_common(_MOST_REASONS):
        lines.append(("only at the example sizes", f"{counted(number, 'access', 'accesses')}: {reason}"))

    steps = []
    if (unknown_accesses or unknown_claims) and not presentation.show_unknown:
        steps.append("--show-unknown gives the reasons")
    if report.accesses["proved_at_example"]:
        steps.append("--size NAME=N..M checks other sizes")
    if report.kernels and not report.launches:
        steps.append(_AT_A_LAUNCH)
    lines.append(("next", "; ".join(steps)))
    return [(label, text) for label, text in lines if text]
