"""Checks that the soundness run can fail: plants one fault at a time in a copy of the prover.

From tests/: python -m soundness.planted [CASES_FOR_EACH_FAULT]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from paths import ROOT

# Each can make the prover claim too much: (what goes wrong, file, right text, wrong text).
FAULTS = [
    (
        "a product's interval ignores signs",
        "core/prove/intervals.py",
        "if a[0] >= 0 and b[0] >= 0:\n        return a[0] *",
        "if True:\n        return a[0] *",
    ),
    ("a remainder is never negative", "core/prove/intervals.py", "return max(min(a[0], 0), -largest),", "return 0,"),
    ("a select has one branch", "core/prove/intervals.py", "    return hull(a, b)\n", "    return a\n"),
    (
        "the last block has no padding",
        "core/prove/intervals.py",
        "-(-count[1] // largest) * largest - 1)",
        "count[1] - 1)",
    ),
    ("`>=` is read as `>`", "core/prove/ranges.py", "else (b, a, 0)", "else (b, a, 1)"),
    (
        "`or` is read as `and`",
        "core/prove/ranges.py",
        'elif op == ("and" if truth else "or"):',
        'elif op in ("and", "or"):',
    ),
    ("a polynomial may be -1", "core/prove/inequalities.py", "if low >= 0:\n", "if low >= -1:\n"),
    ("one case of a split is enough", "core/prove/prover.py", "return all(self._split(", "return any(self._split("),
    ("z3 rounds a quotient down, not to zero", "core/prove/operations.py", "if is_natural else", "if True else"),
    ("rows an element apart are joined", "analysis/dataflow/boxes.py", "if stride <= run:", "if stride <= run + 8:"),
]


def first_complaint(file, right, wrong, cases):
    with tempfile.TemporaryDirectory() as scratch:
        planted = shutil.copytree(ROOT / "tritonlint", Path(scratch, "tritonlint")) / file
        assert planted.read_text().count(right) == 1, f"{file} has changed: {right!r}"
        planted.write_text(planted.read_text().replace(right, wrong))
        command = [sys.executable, "-m", "soundness.differential", str(cases)]
        environment = {**os.environ, "PYTHONPATH": scratch}
        with subprocess.Popen(command, cwd=ROOT / "tests", env=environment, stdout=subprocess.PIPE, text=True) as run:
            complaint = next((line.strip() for line in run.stdout if line.startswith("seed ")), None)
            run.kill()
        return complaint


def main(cases=3000):
    caught = 0
    for name, *edit in FAULTS:
        complaint = first_complaint(*edit, cases)
        caught += complaint is not None
        print(f"{name}: {complaint or 'MISSED'}"[:200], flush=True)
    print(f"{caught} of {len(FAULTS)} caught")
    return caught < len(FAULTS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
