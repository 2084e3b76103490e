"""Fingerprints and baseline files."""

import json
import os
import re
from dataclasses import replace

import pytest
from commands import invoke, json_of
from paths import FIXTURES

from tritonlint.gate.baseline import BaselineError, new_findings, read_baseline, write_baseline
from tritonlint.gate.fingerprint import fingerprint
from tritonlint.results import Finding, Place

LOAD = "    tmp0 = tl.load(in_ptr0 + («x0 + 4000000*x1»), xmask).to(tl.float32)"
LAUNCH = "        triton_poi_fused_add_0.run(«arg2_1», buf0, s27, triton_poi_fused_add_0_xnumel, stream=stream0)"


def apply_baseline(path, findings):
    """The findings that are new, and the number of those that the baseline hides."""
    new = new_findings(read_baseline(path), findings)
    return new, len(findings) - len(new)


def finding(marked=LOAD, *, line=20, prefix=0, **fields):
    """A finding that underlines what stands between « and »."""
    start, end = marked.index("«") + 1 + prefix, marked.index("»") + prefix
    place = Place(line, start, line, end, "here", marked.replace("«", "").replace("»", ""), 1 + prefix)
    base = Finding("int32-overflow", "error", "ab/cabc.py", place, "triton_poi_fused_add_0", "it wraps", "widen it")
    return replace(base, **fields)


@pytest.fixture
def baseline(tmp_path):
    return tmp_path / "baseline.json"


@pytest.mark.parametrize(
    "same",
    [
        finding(path="zz/czzz.py"),
        finding(line=900),
        finding(prefix=71),
        finding(kernel="triton_poi_fused_add_17"),
        finding(message="reworded", help="reworded"),
        finding("tmp12 = tl.load(in_ptr3 + («x2 + 4000000*x3»), xmask).to(tl.float32)  # a remark"),
        finding("tmp0 = tl.load(in_ptr0 + («x0 + (4000000*x1)»), xmask, eviction_policy='evict_last').to(tl.float32)"),
    ],
)
def test_fingerprint_survives_regenerating(same):
    assert fingerprint(same) == fingerprint(finding())


def test_fingerprint_survives_renumbering_a_launch():
    renumbered = "triton_poi_fused_add_11.run(«arg10_1», buf7, s0, triton_poi_fused_add_11_xnumel, stream=stream1)"
    assert fingerprint(finding(renumbered)) == fingerprint(finding(LAUNCH))


def test_fingerprint_survives_both_spellings_of_the_reduction_axis():
    old, new = "tmp0 = «tl.load(in_ptr0 + (r1), rmask)»", "tmp0 = «tl.load(in_ptr0 + (r0_1), r0_mask)»"
    assert fingerprint(finding(old)) == fingerprint(finding(new))


def test_different_faults_have_different_fingerprints():
    different = [
        finding(),
        finding(rule="out-of-bounds"),
        finding(kernel="triton_poi_fused_log2_0"),
        finding(kernel="triton_poi_fused_log10_0"),
        finding(kernel=None),
        finding(LOAD.replace("4000000", "5000000")),
        finding(LOAD.replace("xmask", "None")),
        finding(LOAD.replace("float32", "float64")),
        finding(LOAD.replace("«x0 + ", "x0 + «")),
    ]
    assert len({fingerprint(other) for other in different}) == len(different)


def test_only_new_findings_are_returned(baseline):
    write_baseline(baseline, [finding()])
    new = finding(rule="out-of-bounds")
    assert apply_baseline(baseline, [finding(path="other.py", line=3), new]) == ([new], 1)


def test_the_same_fault_in_one_more_kernel_is_new(baseline):
    second, third = (finding(kernel=f"triton_poi_fused_add_{number}") for number in (1, 2))
    write_baseline(baseline, [finding(), second])
    assert apply_baseline(baseline, [finding(), second, third]) == ([third], 2)


def test_the_same_fault_at_other_sizes_in_another_wrapper_is_new(baseline):
    write_baseline(baseline, [finding()])
    other = finding(path="other.py", message="it wraps at another lane")
    assert apply_baseline(baseline, [finding(), other]) == ([other], 1)


def test_copies_of_a_wrapper_count_once(baseline):
    copies = [finding(), finding(path="rank1/cabc.py"), finding(line=220)]
    write_baseline(baseline, copies[:1])
    assert apply_baseline(baseline, copies) == ([], 3)
    write_baseline(baseline, copies)
    second = finding(kernel="triton_poi_fused_add_1")
    assert apply_baseline(baseline, [finding(), second]) == ([second], 1)


def test_a_warning_that_became_an_error_is_new(baseline):
    write_baseline(baseline, [finding(severity="warning")])
    assert apply_baseline(baseline, [finding()]) == ([finding()], 0)


def test_a_known_error_covers_a_warning_unless_an_error_needs_it(baseline):
    warning = finding(severity="warning", kernel="triton_poi_fused_add_1")
    write_baseline(baseline, [finding()])
    assert apply_baseline(baseline, [warning]) == ([], 1)
    assert apply_baseline(baseline, [warning, finding()]) == ([warning], 1)


# What the first release wrote. Never edit it: users have such files under version control.
VERSION_1 = """\
{
  "format": "tritonlint-baseline",
  "version": 1,
  "findings": [
    {
      "rule": "device-guard",
      "severity": "warning",
      "kernel": null,
      "code": "with torch.cuda.device(0):",
      "fingerprint": "4bdd2d32fd42814bb3f8",
      "count": 1
    },
    {
      "rule": "int32-overflow",
      "severity": "error",
      "kernel": "triton_poi_fused_add",
      "code": "tmp = tl.load(in_ptr + (x + 4000000*x), xmask).to(tl.float32)",
      "fingerprint": "cad29bd761f5d6b48205",
      "count": 2
    },
    {
      "rule": "misaligned-access",
      "severity": "error",
      "kernel": "triton_poi_fused_add",
      "code": "triton_poi_fused_add.run(arg, buf, s, triton_poi_fused_add_xnumel, stream=stream)",
      "fingerprint": "ff33b7f69b1a5754010d",
      "count": 1
    },
    {
      "rule": "out-of-bounds",
      "severity": "error",
      "kernel": "triton",
      "code": "_tmp = tl.load(in_ptr + (r), rmask, eviction_policy='evict_last', other=0.0)",
      "fingerprint": "b8722449523c6bfe6217",
      "count": 1
    }
  ]
}
"""
STORED_FINDINGS = [
    finding(),
    finding(kernel="triton_poi_fused_add_1"),
    finding(LAUNCH, rule="misaligned-access"),
    finding("    with «torch.cuda.device(0)»:", rule="device-guard", severity="warning", kernel=None),
    finding(
        "_tmp3 = «tl.load(in_ptr0 + (r0_1), r0_mask, eviction_policy='evict_last', other=0.0)»  # remark",
        rule="out-of-bounds",
        kernel="triton__0",
    ),
]


def test_a_stored_baseline_still_hides_its_findings(baseline):
    baseline.write_text(VERSION_1)
    assert apply_baseline(baseline, STORED_FINDINGS) == ([], len(STORED_FINDINGS))


@pytest.mark.parametrize("findings", [STORED_FINDINGS, STORED_FINDINGS[::-1]])
def test_the_file_is_the_same_in_any_order(baseline, findings):
    write_baseline(baseline, findings)
    assert baseline.read_text().replace('  "per_kernel": true,\n  "per_launch": true,\n', "") == VERSION_1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_opens(baseline, encoding):
    baseline.write_text(VERSION_1, encoding=encoding, newline="\r\n")
    assert apply_baseline(baseline, [finding()]) == ([], 1)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "not valid JSON"),
        ("<<<<<<< HEAD\n", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
        ("[]", "not a tritonlint baseline"),
        (VERSION_1.replace('"version": 1', '"version": 2'), "upgrade tritonlint"),
        ('{"format": "tritonlint-baseline", "version": 1}', "missing required field `findings`"),
        (VERSION_1.replace('"count": 2', '"count": "2"'), r"findings\[1\].count"),
        (VERSION_1.replace('"warning"', "[]"), r"findings\[0\].severity"),
    ],
    ids=lambda value: value[:24],
)
def test_a_damaged_baseline_is_refused(baseline, content, complaint):
    baseline.write_text(content)
    with pytest.raises(BaselineError, match=complaint):
        apply_baseline(baseline, [])


def test_unusable_paths_are_refused(tmp_path):
    with pytest.raises(BaselineError, match="--write-baseline"):
        apply_baseline(tmp_path / "absent.json", [])
    with pytest.raises(BaselineError, match="cannot read"):
        apply_baseline(tmp_path, [])
    for path in (tmp_path, tmp_path / "absent" / "baseline.json"):
        with pytest.raises(BaselineError, match="cannot write"):
            write_baseline(path, [])


def test_a_failed_write_leaves_the_old_file(baseline, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    baseline.write_text(VERSION_1)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(BaselineError, match="No space left"):
        write_baseline(baseline, [])
    assert baseline.read_text().replace('  "per_kernel": true,\n', "") == VERSION_1
    assert list(baseline.parent.iterdir()) == [baseline]


def test_rewriting_keeps_a_link_and_the_mode(baseline, tmp_path):
    baseline.write_text(VERSION_1)
    baseline.chmod(0o640)
    link = tmp_path / "link.json"
    link.symlink_to(baseline)
    write_baseline(link, [])
    assert json.loads(baseline.read_text())["findings"] == []
    assert baseline.stat().st_mode & 0o777 == 0o640


SHORT = FIXTURES / "faults/out-of-bounds/short-buffer/faulty.py"


def with_a_second_kernel(index):
    """Which stores into the first one's short buffer too."""
    text = SHORT.read_text()
    definition = re.search(r"(?ms)^(\w+) = async_compile\.triton\(.*?^'''.*?\n", text)
    launch = re.search(r"(?m)^ +\w+\.run\(.*\n", text)[0]
    second = definition[0].replace("fused_mul", "fused_neg").replace("out_ptr0 + (x0)", f"out_ptr0 + ({index})")
    return text.replace(definition[0], definition[0] + second).replace(launch, launch + launch.replace("mul", "neg"))


@pytest.mark.parametrize(
    ("index", "is_from_the_first_release", "shown"), [("x0", True, 0), ("7*x0", True, 1), ("x0", False, 1)]
)
def test_only_a_first_release_baseline_covers_other_kernels_and_only_for_the_same_overrun(
    tmp_path, baseline, index, is_from_the_first_release, shown
):
    invoke(SHORT, "--write-baseline", baseline)
    if is_from_the_first_release:
        baseline.write_text(baseline.read_text().replace('"per_kernel": true,', ""))
    (tmp_path / "two.py").write_text(with_a_second_kernel(index))
    assert len(json_of(tmp_path / "two.py", "--baseline", baseline)["findings"]) == shown


def test_kernels_of_one_name_and_another_body_are_two_occurrences(tmp_path, baseline):
    invoke(SHORT, "--write-baseline", baseline)
    (tmp_path / "other.py").write_text(SHORT.read_text().replace("tmp0 * tmp1", "tmp0 - tmp1"))
    assert len(json_of(SHORT, tmp_path / "other.py", "--baseline", baseline)["findings"]) == 1
