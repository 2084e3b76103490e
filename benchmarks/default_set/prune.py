"""Takes out of the default sweep what the installed torch gets wrong, and prints it.

    tritonlint sweep -k composed- --format json --out SWEEP > REPORT
    python benchmarks/default_set/prune.py REPORT

Repeat both until nothing is printed. Then that torch's default sweep passes, and no known fault hides a new one.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from msgspec.structs import replace

from tritonlint.hunt.shrinking import without_line
from tritonlint.sweep.generate.program import Chain, names_in
from tritonlint.sweep.programs.composed import store, stored


def without(chain: Chain, line: str) -> Chain | None:
    """Remove a line that only reads inputs. After any other the fault may have come earlier, so all of it goes."""
    if line not in chain.lines:
        return chain
    if set(names_in([line.partition(" = ")[2]])) <= set(chain.inputs) and " = " in line:
        rest = without_line(chain, chain.lines.index(line))
        return rest if rest.lines else None
    return None


def main(report_file: Path) -> None:
    report, programs = json.loads(report_file.read_text()), stored()
    for finding in report["findings"]:
        if finding["severity"] == "error" and (program := programs.get(finding["program"])):
            line = (finding["user_source"] or "").partition(": ")[2]
            print(f"{finding['program']}: {finding['rule']}: {line}")
            chains = tuple(filter(None, (without(chain, line) for chain in program.chains)))
            programs[finding["program"]] = replace(program, chains=chains)
    for skip in report["skipped"]:
        if programs.pop(skip["program"], None):
            print(f"{skip['program']}: {skip['reason']}")
    store({name: program for name, program in programs.items() if program.chains})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
