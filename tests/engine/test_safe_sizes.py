"""Holds each limit that `tritonlint bounds` states against linting up to it and just past it."""

import re

import pytest
from paths import FIXTURES

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint

BINDS_A_SIZE = re.compile(r" s\d+ = ")
DYNAMIC = sorted(
    path
    for folder in ("caches", "releases", "cpp", "faults")
    for path in (FIXTURES / folder).rglob("*")
    if path.suffix in (".py", ".cpp") and BINDS_A_SIZE.search(path.read_text()) and path.parent.name != "cpp"
)


def linted_at(path, size, first, last, **options):
    """Lint with one size in a range, and the sizes that do not follow it where `bounds` held them."""
    held = [(name, value, value) for name, value in size.held.items()]
    return lint([str(path)], Options(sizes=((size.name, first, last), *held), **options))


def rules_of(report):
    return {finding.rule for finding in report.findings}


def check_limits(path, **options):
    """Check each size of a wrapper, and return how many of them had a proved limit."""
    report = lint([str(path)], Options(bounds=True, **options))
    assert not [skip for skip in report.skipped if skip.internal]
    sizes = [size for file in report.files for graph in file.bounds for size in graph.sizes]
    sizes = [size for size in sizes if size.example is not None and not size.follows]
    at_example = rules_of(
        lint([str(path)], Options(sizes=tuple((size.name, size.example, size.example) for size in sizes), **options))
    )
    for size in sizes:
        if size.proved_up_to is not None:
            first = size.safe_from or (size.admitted[0] if size.admitted else min(size.example, size.proved_up_to))
            assert rules_of(linted_at(path, size, first, size.proved_up_to, **options)) <= at_example, size
        if (last := size.no_fault_up_to) is not None:
            there = linted_at(path, size, last, last, **options)
            assert rules_of(there) <= at_example, size
            assert not there.files[0].unanswered, size
        if size.fault:
            past = linted_at(path, size, size.fault.value, size.fault.value, **options)
            assert size.fault.finding.rule in rules_of(past), size
        elif size.ends_with in ("guards", "export", "memory"):
            assert last is None or linted_at(path, size, last + 1, last + 1, **options).files[0].unanswered, size
    return sum(size.proved_up_to is not None for size in sizes)


@pytest.mark.parametrize("ignore_guards", [False, True])
def test_linting_agrees_with_each_limit_of_every_dynamic_fixture(ignore_guards):
    proved_limits = sum(check_limits(path, ignore_guards=ignore_guards) for path in DYNAMIC)
    assert proved_limits >= len(DYNAMIC) > 30
