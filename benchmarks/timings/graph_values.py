"""Measures `tritonlint --values` on programs that it compiles on the mock GPU, and prints Markdown.

    python benchmarks/timings/graph_values.py [PART OF A PROGRAM'S NAME]

Times are CPU seconds of the whole command with one job and one thread, with linting and the import of torch. Needs
torch, Triton and a POSIX system.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from graph_values_programs import PROGRAMS
from measuring import TRITONLINT, measure, show


def row(name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        script = Path(__file__).with_name("graph_values_programs.py")
        measure(*TRITONLINT, "run", "--no-gpu", "--keep-cache", cache, "--", sys.executable, script, name)
        command = (*TRITONLINT, "--format=json", "--jobs=1", "--no-cache", cache)
        plain, compared = measure(*command), measure(*command, "--values")
    verdicts = json.loads(compared.output)["values"]
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(v["verdict"] for v in verdicts).items())
    inputs = min((verdict["samples"] or {"inputs": 0})["inputs"] for verdict in verdicts)
    return [name, counts, str(inputs), f"{plain.cpu:.1f}", f"{compared.cpu:.1f}", f"{compared.megabytes:,.0f}"]


if __name__ == "__main__":
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    show(["program", "verdicts", "sets of inputs", "lint s", "`--values` s", "peak MB"])
    show(["---", "---", *["---:"] * 4])
    for program in PROGRAMS:
        if "".join(sys.argv[1:]) in program:
            show(row(program))
