"""Measures tritonlint on generated caches of the usual and ten times the usual size, and prints Markdown.

    python benchmarks/timings/speed.py           kernels, launches, lines, graph events and stores; start-up
    python benchmarks/timings/speed.py --huge    only a folder of 20,000 distinct kernels, without the peers

Times are CPU seconds of a whole process with one job, except where they say wall; the best of 3 runs, or of 1 with
--huge. Needs a POSIX system; the column for Triton's front end needs torch and triton, but no GPU.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from speed_inputs import long_kernels, many_events, many_kernels, many_launches, many_stores, write_cache

Inputs = Callable[[int], Iterable[str]]

TRITONLINT = ("-m", "tritonlint")
PEERS = str(Path(__file__).with_name("speed_peers.py"))
USUAL_SIZES: list[tuple[str, Inputs, int]] = [
    ("kernels per folder", many_kernels, 100),
    ("launches per wrapper", many_launches, 50),
    ("lines per kernel", long_kernels, 50),
    ("events per graph", many_events, 1000),
    ("stores per kernel", many_stores, 100),
]
HUGE = 20_000
COLUMNS = [
    *("input", "cold s", "ms a kernel", "warm s", "peak MB", "libcst s", "cold / libcst", "warm / libcst"),
    *("Triton front end s", "wall s, 1 job", "wall s, 2 jobs", "speed-up"),
]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # of the largest process
    output: str


def measure(*arguments: str | Path) -> Cost:
    """Of one run of Python, with the workers that it starts."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(map(str, arguments))} failed:\n{output[:2000]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes, output)


def lint(folder: Path, results: Path, jobs: int, kernels: int) -> Cost:
    cost = measure(*TRITONLINT, "--isolated", "--format=json", f"--jobs={jobs}", "--cache-dir", results, folder)
    summary = json.loads(cost.output)["summary"]
    # A run that gives up early would look fast.
    unknown = sum(counts["unknown"] for counts in (summary["accesses"], *summary["claims"].values()))
    if summary["kernels"] != kernels or summary["skipped"] or unknown:
        raise SystemExit(f"not all of the {kernels} kernels were decided: {summary}")
    return cost._replace(output="")


def best(costs: Iterable[Cost]) -> Cost:
    """The least of each figure, since other work on the machine only ever adds time."""
    return Cost(*map(min, zip(*costs, strict=True)))


def row(label: str, inputs: Inputs, size: int, with_peers: bool, repeats: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "inductor")
        kernels = write_cache(folder, inputs(size))
        rounds = [
            [lint(folder, Path(scratch, f"results-{at}-{jobs}"), jobs, kernels) for jobs in (1, 1, 2)]
            for at in range(repeats)
        ]
        cold, warm, parallel = map(best, zip(*rounds, strict=True))
        peers = ["-"] * 4
        if with_peers:
            parse = best(measure(PEERS, "libcst", folder) for _ in range(repeats)).cpu
            peers[:3] = f"{parse:.2f}", f"{cold.cpu / parse:.2f}", f"{warm.cpu / parse:.2f}"
            if find_spec("torch") and find_spec("triton"):
                peers[3] = f"{min(float(measure(PEERS, 'triton', folder).output) for _ in range(repeats)):.2f}"
    return [
        *(f"{size:,} {label}", f"{cold.cpu:.2f}", f"{1000 * cold.cpu / kernels:.1f}", f"{warm.cpu:.2f}"),
        f"{max(each.megabytes for each in (cold, warm, parallel)):.0f}",
        *peers,
        *(f"{cold.wall:.2f}", f"{parallel.wall:.2f}", f"{cold.wall / parallel.wall:.2f}"),
    ]


def start_up() -> str:
    commands = (("-c", "import click"), (*TRITONLINT, "--help"), (*TRITONLINT, "--version"))
    bare, usage, version = (1000 * min(measure(*command).cpu for _ in range(7)) for command in commands)
    return (
        f"Start-up, best of 7: `--help` {usage:.0f} ms and `--version` {version:.0f} ms, which is "
        f'{usage / bare:.1f} and {version / bare:.1f} times the {bare:.0f} ms of `python -c "import click"`.'
    )


def show(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--huge", action="store_true")
    huge = parser.parse_args().huge
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores.\n")
    show(COLUMNS)
    show(["---", *["---:"] * (len(COLUMNS) - 1)])
    if huge:
        show(row("kernels per folder", many_kernels, HUGE, with_peers=False, repeats=1))
        return
    for label, inputs, usual in USUAL_SIZES:
        for size in (usual, 10 * usual):
            show(row(label, inputs, size, with_peers=True, repeats=3))
    print(f"\n{start_up()}")


if __name__ == "__main__":
    main()
