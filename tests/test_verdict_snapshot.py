"""Findings and verdict counts over all fixtures, so that any change of a verdict shows in review.

`UPDATE_SNAPSHOTS=1 pytest tests/test_verdict_snapshot.py` rewrites the file.
"""

import os
from pathlib import Path

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint

FIXTURES = Path(__file__).parents[1] / "fixtures"
SNAPSHOT = FIXTURES / "verdicts.txt"


def counts(verdicts):
    return "/".join(map(str, verdicts.values()))


def lines_for(part, name):
    claims = "".join(f" {rule} {counts(each)}" for rule, each in sorted(getattr(part.report, "claims", {}).items()))
    yield f"{name}: launches {part.report.launches} accesses {counts(part.report.accesses)}{claims}"
    yield from (f"  {each.severity} {each.rule} {each.line}:{each.column}" for each in part.findings)
    yield from (f"  skipped {reason}" for reason in part.skipped)


def test_verdicts_are_as_recorded():
    linter, lines = FileLinter(Options()), ["# proved/proved at the example/violated/unknown"]
    for path in sorted(path for folder in ("faults", "releases") for path in (FIXTURES / folder).rglob("*.py")):
        for part in linter(Task(str(path))):
            lines += lines_for(part, path.relative_to(FIXTURES).as_posix())
    for cache in sorted((FIXTURES / "caches").iterdir()):
        report = lint([str(cache)], Options())
        lines.append(f"caches/{cache.name}: launches {report.launches} accesses {counts(report.accesses)}")
        lines += [f"  {each.severity} {each.rule} {each.line}:{each.column}" for each in report.findings]
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("\n".join(lines) + "\n")
    assert lines == SNAPSHOT.read_text().splitlines()
