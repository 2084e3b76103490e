"""Each rule has a page, and the page's examples do what it says."""

import re

import pytest
from paths import ROOT
from rule_examples import faulty_example, fixed_example

from tritonlint import RULES, lint_source
from tritonlint.report.pages import rule_page

HEADINGS = ["What it checks", "Why it matters", "Faulty", "Fixed", "How to fix or avoid it"]
WITHOUT_A_GRAPH = [rule for rule in RULES if rule != "wrong-result"]  # tests/values/lint runs that page's examples


def test_every_rule_has_a_page_and_every_page_a_rule():
    assert sorted(page.stem for page in (ROOT / "rules").glob("*.md")) == sorted(RULES)


@pytest.mark.parametrize("rule", RULES)
def test_page_layout(rule):
    assert rule_page(rule).startswith(f"# {rule}\n\n")
    assert re.findall(r"^## (.*)", rule_page(rule), re.M) == HEADINGS


@pytest.mark.parametrize("rule", WITHOUT_A_GRAPH)
def test_faulty_example_has_exactly_the_expected_finding(rule):
    source = faulty_example(rule)
    (line,) = [number for number, text in enumerate(source.split("\n"), 1) if f"# expect: {rule}" in text]
    severity = "warning" if f"# expect: {rule} warning" in source else "error"
    report = lint_source(source)
    assert report.skipped == []
    assert [(finding.rule, finding.severity, finding.line) for finding in report.findings] == [(rule, severity, line)]


@pytest.mark.parametrize("rule", WITHOUT_A_GRAPH)
def test_fixed_example_is_clean(rule):
    report = lint_source(fixed_example(rule))
    assert report.findings == []
    assert report.skipped == []
    assert report.launches > 0
    assert report.accesses["proved"] > 0
