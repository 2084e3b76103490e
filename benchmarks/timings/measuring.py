"""What the timing scripts share: the cost of a child process, and the rows of a Markdown table."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

TRITONLINT = ("-m", "tritonlint")


class Cost(NamedTuple):
    """What one run took, with its times in seconds."""

    cpu: float
    wall: float
    megabytes: float  # of the largest process
    output: str


def measure(*arguments: str | Path) -> Cost:
    """Run Python with these arguments, and return its cost together with that of the workers that it starts."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(map(str, arguments))} failed:\n{output[:2000]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes, output)


def best(costs: Iterable[Cost]) -> Cost:
    """Return the least of each figure, since other work on the machine only ever adds time."""
    return Cost(*map(min, zip(*costs, strict=True)))


def show(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
