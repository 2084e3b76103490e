"""Takes out of the default sweep what the installed torch gets wrong, and what the mock GPU cannot compare.

    tritonlint sweep -k composed- --format json --out SWEEP > REPORT
    python benchmarks/default_set/prune.py REPORT FAULTS

So the default sweep of that torch passes, and no known fault in a kernel hides a new one.
FAULTS gets a line of JSON for each, shrunk.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import msgspec

from tritonlint.hunt.causes import Fault
from tritonlint.hunt.examining import examine
from tritonlint.hunt.session import examine_if_valid
from tritonlint.hunt.shrinking import shrink, without_line
from tritonlint.sweep import worker
from tritonlint.sweep.generate.program import Chain, Composed
from tritonlint.sweep.programs.composed import store, stored


def pruned(chain: Chain, culprit: Chain) -> Chain | None:
    """Remove the last line that shrinking has left of a chain, or all of it if that line was rewritten."""
    if culprit.lines[-1] not in chain.lines:
        return None
    rest = without_line(chain, chain.lines.index(culprit.lines[-1]))
    return rest if rest.lines else None


def without_faults(name: str, program: Composed, faults: Path) -> Composed:
    while program.chains and (failure := examine(program)):
        shrunk, failure = shrink(program, failure, examine_if_valid)
        with faults.open("ab") as file:
            file.write(msgspec.json.encode(Fault(name, shrunk, failure)) + b"\n")
        culprit = shrunk.chains[-1]
        chains = [pruned(chain, culprit) if chain.letter == culprit.letter else chain for chain in program.chains]
        program = msgspec.structs.replace(program, chains=tuple(filter(None, chains)))
    return program


def main(report_file: Path, faults: Path) -> None:
    report = json.loads(report_file.read_text())
    doubtful = [graph for graph in report["values"] if graph["against"] == "eager" and graph["verdict"] != "same"]
    errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
    names = {entry.get("program") for entry in [*doubtful, *errors, *report["skipped"]]}
    worker.prepare("h100", {}, values=True)
    programs = stored()
    for name in [name for name in programs if name in names]:
        programs[name] = without_faults(name, programs[name], faults)
        store({name: program for name, program in programs.items() if program.chains})
        print(name, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
