"""Measures `tritonlint bounds` against linting the same input, and prints Markdown.

    python benchmarks/timings/bounds.py [PATH...]

Without paths it takes the fixtures that have dynamic shapes. Times are CPU seconds of a whole process, with one job and
no cached results, best of 3.
"""

from __future__ import annotations

import sys
from pathlib import Path

from measuring import TRITONLINT, best, measure, show

FIXTURES = Path(__file__).parents[2] / "fixtures"
INPUTS = {
    "caches with guards": sorted(FIXTURES.glob("caches/dynamic*")),
    "exported models": sorted(FIXTURES.glob("cpp/*/dynamic_*.wrapper.cpp")),
    "wrappers without guards": sorted(FIXTURES.glob("releases/*/dynamic.py")),
}
COMMANDS = {"lint": (), "bounds": ("bounds",), "bounds --accesses": ("bounds", "--accesses")}


def row(label: str, paths: list[Path]) -> list[str]:
    # The commands take turns, so that other work on the machine weighs on all of them alike.
    options = ("--isolated", "--no-cache", "--jobs=1")
    rounds = [[measure(*TRITONLINT, *command, *options, *paths) for command in COMMANDS.values()] for _ in range(3)]
    lint, *others = (best(costs).cpu for costs in zip(*rounds, strict=True))
    return [label, f"{lint:.2f}", *(f"{seconds:.2f} ({seconds / lint:.1f}x)" for seconds in others)]


def main() -> None:
    inputs = {"the paths given": list(map(Path, sys.argv[1:]))} if sys.argv[1:] else INPUTS
    show(["input", *(f"{name} s" for name in COMMANDS)])
    show(["---", *("---:" for _ in COMMANDS)])
    for label, paths in inputs.items():
        show(row(label, paths))


if __name__ == "__main__":
    main()
