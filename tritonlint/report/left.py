"""What a run without findings has not shown, and what to try next."""

from __future__ import annotations

from collections import Counter

from tritonlint.report.view import Presentation
from tritonlint.results import Report, counted

_MOST_REASONS = 3
_AT_A_LAUNCH = "accesses are judged at a launch: lint the whole cache, or `tritonlint run --no-gpu -- COMMAND`"


def what_is_left(report: Report, view: Presentation) -> list[tuple[str, str]]:
    """As (label, text); nothing if all was proved."""
    unknown_accesses = report.accesses["unknown"]
    unknown_claims = sum(counts["unknown"] for counts in report.claims.values())
    gaps = (
        (sum(file.extern_calls for file in report.files), "extern call", ""),
        (sum(file.custom_calls for file in report.files), "custom call", ""),
        (sum(file.cpu_kernels for file in report.files), "CPU kernel", ""),
        (unknown_accesses, "unknown access", "unknown accesses"),
        (unknown_claims, "unknown claim", ""),
        (report.kernels_without_launch, "kernel without a launch", "kernels without a launch"),
        (len(report.skipped), "skipped part", ""),
    )
    lines = [("not covered", ", ".join(counted(*gap) for gap in gaps if gap[0]))]
    reasons = sum((Counter(file.example_only) for file in report.files), Counter[str]())
    for reason, number in reasons.most_common(_MOST_REASONS):
        lines.append(("only at the example sizes", f"{counted(number, 'access', 'accesses')}: {reason}"))
    steps = (
        ((unknown_accesses or unknown_claims) and not view.show_unknown, "--show-unknown gives the reasons"),
        (report.accesses["proved_at_example"], "--size NAME=N..M judges other sizes"),
        (
            not report.launches and report.kernels,
            _AT_A_LAUNCH,
        ),
        (gaps[0][0] or gaps[1][0], "if it still crashes, CUDA_LAUNCH_BLOCKING=1 names the call"),
    )
    lines.append(("next", "; ".join(step for applies, step in steps if applies)))
    return [(label, text) for label, text in lines if text]
