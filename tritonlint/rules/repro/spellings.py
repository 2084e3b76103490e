"""Makes kernels of older releases run under the installed Triton, and says where they may mean something else."""

from __future__ import annotations

import re

from tritonlint.rules.repro.evidence import Evidence

FAULT_MARK = "# <- the fault"
_RENAMED = (
    (re.compile(r"\btriton_helpers\.online_softmax_(reduce|combine)\("), r"any_softmax_\1("),
    (re.compile(r"\btl\.(?:math|libdevice)\.(max|min)\("), r"tl.\1imum("),
    (re.compile(r"\btl\.(?:libdevice|extra\.cuda\.libdevice)\."), "libdevice."),
    # `tl.math` was all of libdevice until Triton 2.3; only these are left in it.
    (
        re.compile(r"\btl\.math\.(?!(?:abs|ceil|cos|div_rn|erf|exp2?|fdiv|floor|fma|log2?|r?sqrt|sin|sqrt_rn)\()"),
        "libdevice.",
    ),
)


def release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def modernised(source: str) -> str:
    """Replace the names that Triton or Inductor has since changed. Every line stays where it is."""
    for pattern, replacement in _RENAMED:
        source = pattern.sub(replacement, source)
    return source


def marked(source: str, first: int, last: int) -> str:
    """Put the fault's mark on the lines from `first` to `last`, where a script looks for it in Triton's errors."""
    lines = source.split("\n")
    for index in range(first - 1, last):
        if not lines[index].endswith("\\"):
            lines[index] += f"  {FAULT_MARK}"
    return "\n".join(lines)


def note_on_rules(evidence: Evidence, installed: str) -> str:
    """Return a caveat if a rule that the fault rests on changed between the kernel's Triton and the installed one."""
    written_for, now = evidence.scene.kernel.triton, release(installed)
    if written_for is None:
        return ""
    changed = [rule for since, rule in evidence.depends_on if (written_for < since) != (now < since)]
    if not changed:
        return ""
    older, rules = ".".join(map(str, written_for)), " and ".join(changed)
    return f" (run with Triton {installed}; the kernel may be for {older}, which differs in {rules})"
