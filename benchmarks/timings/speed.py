"""Measures tritonlint on generated caches of the usual and ten times the usual size, and prints Markdown.

    python benchmarks/timings/speed.py           kernels, launches, lines, graph events, streams, collectives and stores
    python benchmarks/timings/speed.py --huge    only a folder of 20,000 distinct kernels, without the peers

Times are CPU seconds of a whole process with one job, except where they say wall; the best of 3 runs, or of 1 with
--huge. Needs a POSIX system; the column for Triton's front end needs torch and triton, but no GPU.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import tempfile
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

from measuring import TRITONLINT, Cost, best, measure, show
from speed_inputs import (
    collectives,
    long_kernels,
    many_events,
    many_kernels,
    many_launches,
    many_stores,
    side_streams,
    write_cache,
)

Inputs = Callable[[int], Iterable[str]]

PEERS = str(Path(__file__).with_name("speed_peers.py"))
USUAL_SIZES: list[tuple[str, Inputs, int]] = [
    ("kernels per folder", many_kernels, 100),
    ("launches per wrapper", many_launches, 50),
    ("lines per kernel", long_kernels, 50),
    ("events per graph", many_events, 1000),
    ("launches on side streams", side_streams, 500),
    ("launches with collectives", collectives, 500),
    ("stores per kernel", many_stores, 100),
]
HUGE = 20_000
COLUMNS = [
    *("input", "cold s", "ms a kernel", "warm s", "peak MB", "libcst s", "cold / libcst", "warm / libcst"),
    *("Triton front end s", "wall s, 1 job", "wall s, 2 jobs", "speed-up"),
]


def lint(folder: Path, results: Path, jobs: int, kernels: int) -> Cost:
    cost = measure(*TRITONLINT, "--isolated", "--format=json", f"--jobs={jobs}", "--cache-dir", results, folder)
    summary = json.loads(cost.output)["summary"]
    # A run that gives up early would look fast.
    unknown = sum(counts["unknown"] for counts in (summary["accesses"], *summary["claims"].values()))
    if summary["kernels"] != kernels or summary["skipped"] or unknown:
        raise SystemExit(f"not all of the {kernels} kernels were decided: {summary}")
    return cost._replace(output="")


def row(label: str, inputs: Inputs, size: int, with_peers: bool, repeats: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "inductor")
        kernels = write_cache(folder, inputs(size))
        # Each round lints with one job, then again from the results that this cached, then afresh with two jobs.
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
    cpu = [f"{cold.cpu:.2f}", f"{1000 * cold.cpu / kernels:.1f}", f"{warm.cpu:.2f}"]
    peak = max(cost.megabytes for cost in (cold, warm, parallel))
    wall = [f"{cold.wall:.2f}", f"{parallel.wall:.2f}", f"{cold.wall / parallel.wall:.2f}"]
    return [f"{size:,} {label}", *cpu, f"{peak:.0f}", *peers, *wall]


def start_up() -> str:
    commands = (("-c", "import click"), (*TRITONLINT, "--help"), (*TRITONLINT, "--version"))
    bare, usage, version = (1000 * min(measure(*command).cpu for _ in range(7)) for command in commands)
    return (
        f"Start-up, best of 7: `--help` {usage:.0f} ms and `--version` {version:.0f} ms, which is "
        f'{usage / bare:.1f} and {version / bare:.1f} times the {bare:.0f} ms of `python -c "import click"`.'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--huge", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores.\n")
    show(COLUMNS)
    show(["---", *["---:"] * (len(COLUMNS) - 1)])
    if options.huge:
        show(row("kernels per folder", many_kernels, HUGE, with_peers=False, repeats=1))
        return
    for label, inputs, usual in USUAL_SIZES:
        for size in (usual, 10 * usual):
            show(row(label, inputs, size, with_peers=True, repeats=options.repeats))
    print(f"\n{start_up()}")


if __name__ == "__main__":
    main()
