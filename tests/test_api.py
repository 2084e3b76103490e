import subprocess
import sys

import pytest
from paths import FIXTURES, ROOT

import tritonlint

CASE = FIXTURES / "faults/int32-overflow/small-grid-large-stride"
DYNAMIC = FIXTURES / "caches/dynamic-overflow-2.11.0"


@pytest.mark.parametrize("paths", [CASE, str(CASE), [CASE / "faulty.py", str(CASE / "fixed.py")]])
def test_lint_paths_takes_one_path_or_many(paths):
    report = tritonlint.lint_paths(paths)
    assert isinstance(report, tritonlint.Report)
    assert len(report.files) == 2
    assert [(finding.rule, finding.path) for finding in report.findings] == [
        ("int32-overflow", str(CASE / "faulty.py"))
    ]


def test_lint_source_agrees_with_lint_paths():
    path = CASE / "faulty.py"
    (finding,) = tritonlint.lint_source(path.read_text(), path).findings
    assert [finding] == tritonlint.lint_paths(path).findings


def test_select_and_ignore():
    assert len(tritonlint.lint_paths(CASE, select="int32-overflow").findings) == 1
    assert tritonlint.lint_paths(CASE, select=["data-race"]).findings == []
    assert tritonlint.lint_source((CASE / "faulty.py").read_text(), ignore=["int32-overflow"]).findings == []


@pytest.mark.parametrize(("size", "findings"), [(2000, 0), ((2, 2000), 0), (4096, 1), ((2, 4096), 1)])
def test_sizes_ask_what_if(size, findings):
    assert len(tritonlint.lint_paths(DYNAMIC, sizes={"s77": size}).findings) == findings


def test_results_are_cached_only_where_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    uncached = tritonlint.lint_paths(CASE)
    assert list(tmp_path.iterdir()) == []
    assert [tritonlint.lint_paths(CASE, cache_dir=tmp_path) for _ in range(2)] == [uncached, uncached]
    assert list(tmp_path.iterdir()) != []


def test_unrelated_text_gives_an_empty_report():
    assert tritonlint.lint_source("print('hello')\n") == tritonlint.Report()


def test_a_missing_path_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        tritonlint.lint_paths(tmp_path / "absent")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"select": ["data-rase"]}, "data-race"),
        ({"sizes": {"s999": 4}}, "s999"),
        ({"sizes": {"s0": (9, 2)}}, "empty"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_arguments_raise_value_error(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        tritonlint.lint_paths(CASE, **arguments)


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/reference/api.md").read_text()
    assert [name for name in tritonlint.__all__ if f"`{name}" not in page or not hasattr(tritonlint, name)] == []
    assert not hasattr(tritonlint, "lint_everything")


def test_importing_the_package_loads_nothing_else():
    code = "import sys, tritonlint; print(*sorted(name for name in sys.modules if name.startswith('tritonlint')))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["tritonlint", "tritonlint.version"]
