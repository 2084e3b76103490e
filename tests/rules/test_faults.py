"""Each faulty fixture raises exactly what its `# expect:` comment says, and its fixed twin raises nothing."""

import re

import pytest
from paths import FIXTURES

import tritonlint
from tritonlint.results import RULES

FAULTS = FIXTURES / "faults"
CASES = sorted(path.parent for path in FAULTS.glob("*/*/faulty.py"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")


@each_case
def test_the_fault_is_found_on_its_line(case):
    lines = (case / "faulty.py").read_text().splitlines()
    marks = ((number, re.search(r"# expect: ([\w-]+)( warning)?", line)) for number, line in enumerate(lines, 1))
    expected = [(mark[1], "warning" if mark[2] else "error", number) for number, mark in marks if mark]
    report = tritonlint.lint_paths([case / "faulty.py"])
    assert [(finding.rule, finding.severity, finding.line) for finding in report.findings] == expected
    assert all(finding.consequence for finding in report.findings)
    assert not report.skipped


@each_case
def test_the_fixed_twin_is_quiet(case):
    report = tritonlint.lint_paths([case / "fixed.py"])
    assert not report.findings
    assert not report.skipped
    assert report.accesses["proved"] + report.accesses["proved_at_example"] > 0


def test_every_rule_has_a_case():
    assert {case.parent.name for case in CASES} == set(RULES) - {"wrong-result"}  # which needs a graph beside it
