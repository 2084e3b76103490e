"""Tries the workarounds that the rules' pages give: compiles each with the installed torch and no GPU, and lints it.

usage: python benchmarks/reproducers/advice.py [FAULT]...
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import tritonlint


def outcomes(folder: Path, faults: list[str]) -> dict[tuple[str, str], str]:
    """Return, for each fault and variant, the rules that it breaks, or "clean"."""
    programs = Path(__file__).with_name("advice_programs.py")
    # `run` only supplies the mock GPU here. No kernel is named "none", so it lints nothing itself.
    command = ["-m", "tritonlint", "run", "--no-gpu", "--no-cache", "-j1", "--kernel", "none", "--", sys.executable]
    done = subprocess.run([sys.executable, *command, programs, folder, *faults], capture_output=True, text=True)
    if not any(folder.iterdir()):
        raise RuntimeError(done.stderr)
    variants = sorted(folder.glob("*/*"))
    return {(variant.parent.name, (variant / "name.txt").read_text()): _outcome(variant) for variant in variants}


def _outcome(variant: Path) -> str:
    if (failure := variant / "failure.txt").exists():
        return f"not compiled ({failure.read_text().splitlines()[0][:90]})"
    report = tritonlint.lint_paths(sorted(variant.glob("*.py")))
    if report.findings:
        return ", ".join(sorted({finding.rule for finding in report.findings}))
    return "undecided" if report.skipped or report.accesses["unknown"] else "clean"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for (fault, variant), outcome in outcomes(Path(scratch), sys.argv[1:]).items():
            print(f"{fault:<24} {variant:<42} {outcome}")
