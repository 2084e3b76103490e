"""Commit 367a7a4 folded some findings of several kernels into one. It wrote `folded.baseline.json` for `folded/`.

Each file there has a fault in two kernels, and the baseline lists the first alone. The second stays hidden while it is
the same fault, and shows once an edit makes it a fault of its own.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from commands import json_of

import tritonlint
from tritonlint.gate.baseline import new_findings, read_baseline

STORED = Path(__file__).parent / "367a7a4"
BASELINE = STORED / "folded.baseline.json"
TEMPLATE, CANDIDATE = (f"cache/{letter * 2}/c{letter * 51}.py" for letter in "ab")


@pytest.fixture
def folded(tmp_path):
    return shutil.copytree(STORED / "folded", tmp_path / "folded")


def shown(folder, baseline=BASELINE):
    findings = json_of("--isolated", "--no-cache", "--baseline", baseline, folder)["findings"]
    return {finding["kernel"].removeprefix("triton_poi_fused_") for finding in findings}


def edit(file, old, new):
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


def test_it_hides_the_second_kernels_only_because_it_is_that_old(folded, tmp_path):
    assert shown(folded) == set()
    newer = tmp_path / "per_kernel.json"
    newer.write_text(json.dumps({**json.loads(BASELINE.read_text()), "per_kernel": True}))
    assert shown(folded, newer) >= {"mul_1", "abs_1", "cos_1", "triton_mm"}


@pytest.mark.parametrize(
    ("file", "old", "new", "kernel"),
    [
        ("one_short_buffer.py", "buf0, 595", "buf0, 600", None),
        ("one_short_buffer.py", "add_0.run(x, buf0, 600", "add_0.run(x, buf0, 594", "mul_1"),
        ("one_buffer_from_below.py", "xindex - 4", "xindex - 8", None),
        ("one_buffer_from_below.py", "xindex - 4", "xindex - 9", "abs_1"),
        ("one_buffer_from_below.py", "xindex - 4", "590 - xindex", "abs_1"),  # its witness is at -1, its bound at -9
    ],
)
def test_an_overrun_shows_once_it_reaches_further_than_the_listed_one(folded, file, old, new, kernel):
    edit(folded / file, old, new)
    assert shown(folded) == {kernel} - {None}


def test_an_overrun_of_another_buffer_shows(folded):
    launch = "triton_poi_fused_mul_1.run(x, "
    edit(
        folded / "one_short_buffer.py",
        f"{launch}buf0",
        f"empty = empty_strided_cuda((590, ), (1, ), torch.float32)\n        {launch}empty",
    )
    assert shown(folded) == {"mul_1"}


def test_the_same_overrun_in_another_wrapper_shows(folded):
    other = shutil.copy(folded / "one_short_buffer.py", folded / "other.py")
    edit(other, "add_0.run(x, buf0, 600", "add_0.run(x, buf0, 590")
    assert shown(folded) == {"mul_1"}


def test_a_candidate_shows_in_another_cache(folded):
    moved = folded / CANDIDATE.replace("cache", "other")
    moved.parent.mkdir(parents=True)
    (folded / CANDIDATE).rename(moved)
    assert shown(folded) == {"triton_mm"}


def test_a_candidate_with_another_fault_shows(folded):
    edit(folded / CANDIDATE, "tl.arange(0, 48)", "tl.arange(0, 40)")
    assert shown(folded) == {"triton_mm"}


def test_a_template_that_another_wrapper_launches_is_no_candidate(folded):
    (folded / CANDIDATE).write_text((folded / TEMPLATE).read_text().replace("fused_mm", "fused_bmm"))
    assert shown(folded) == {"triton_tem_fused_bmm_0"}


def findings_in(name):
    return tritonlint.lint_paths(STORED / "folded" / name).findings


def test_a_listed_warning_hides_no_error():
    listed, second = findings_in("one_short_buffer.py")
    known = read_baseline(BASELINE)
    warning = replace(listed, severity="warning")
    assert new_findings(known, [warning, replace(second, severity="warning")]) == []
    assert new_findings(known, [warning, second]) == [second]


@pytest.mark.parametrize("change", [{"line": 999}, {"source": "xnumel = 600"}], ids=["too late", "no allocation"])
def test_only_an_allocation_before_the_launch_names_a_buffer(change):
    listed, second = findings_in("one_short_buffer.py")

    def changed(finding):
        places = [replace(place, **change) if "empty" in place.source else place for place in finding.related]
        return replace(finding, related=tuple(places))

    both = [changed(listed), changed(second)]
    assert new_findings(read_baseline(BASELINE), both) == both[1:]


def test_a_second_launch_without_a_guard_is_hidden_even_as_a_finding_of_its_own():
    """The rule merges the two launches itself, so the second finding is made here."""
    listed = findings_in("no_guard.py")[0]
    second = replace(listed, kernel="triton_poi_fused_log_1")
    other_fault = replace(second, kernel="triton_poi_fused_tan_2", message="the guard selects cuda:1")
    assert new_findings(read_baseline(BASELINE), [listed, second, other_fault]) == [other_fault]
