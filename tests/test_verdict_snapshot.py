"""Findings and verdict counts over all fixtures, so that any change of a verdict shows in review.

`UPDATE_SNAPSHOTS=1 pytest tests/test_verdict_snapshot.py` rewrites the file.
"""

from paths import FIXTURES
from snapshots import assert_snapshot

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint

SNAPSHOT = FIXTURES / "verdicts.txt"


def counts(verdicts):
    return "/".join(map(str, verdicts.values()))


def summary_line(name, report):
    claims = "".join(f" {rule} {counts(verdicts)}" for rule, verdicts in sorted(report.claims.items()))
    return f"{name}: launches {report.launches} accesses {counts(report.accesses)}{claims}"


def lines_for(part, name):
    yield summary_line(name, part.report)
    yield from (f"  {finding.severity} {finding.rule} {finding.line}:{finding.column}" for finding in part.findings)
    yield from (f"  skipped {reason}" for reason in part.skipped)


def test_verdicts_are_as_recorded():
    linter, lines = FileLinter(Options()), ["# proved/proved at the example/violated/unknown"]
    for path in sorted(path for folder in ("faults", "releases") for path in (FIXTURES / folder).rglob("*.py")):
        for part in linter(Task(str(path))):
            lines += lines_for(part, path.relative_to(FIXTURES).as_posix())
    # These are linted as a user would, since their guards and kernels may stand in files of their own.
    for path in (*sorted(FIXTURES.glob("caches/*")), *sorted(FIXTURES.glob("cpp/torch-*/*"))):
        report = lint([str(path)], Options())
        lines.append(summary_line(path.relative_to(FIXTURES).as_posix(), report))
        lines += [f"  {finding.severity} {finding.rule} {finding.line}:{finding.column}" for finding in report.findings]
        lines += [f"  skipped {skip.reason}" for skip in report.skipped]
    assert_snapshot(SNAPSHOT, "\n".join(lines) + "\n")
