"""The model's graph tells a `torch.empty` that was asked for from a buffer whose kernel was lost."""

import re
import shutil

import pytest
from paths import FIXTURES
from programs import found, verdicts_of

import tritonlint


@pytest.fixture
def cache(tmp_path):
    return shutil.copytree(FIXTURES / "caches/empty-2.14.1", tmp_path / "cache")


def wrapper_with(text, cache):
    (path,) = (path for path in cache.glob("??/*.py") if text in path.read_text())
    return path


def test_unwritten_bytes_that_are_only_copied_and_reach_no_result_are_no_fault(cache):
    report = tritonlint.lint_paths(wrapper_with("triton_poi_fused_slice_1.run", cache))
    assert (found(report), verdicts_of(report, "uninitialized-read")) == ([], {"proved"})


def test_the_same_bytes_are_a_fault_if_they_are_returned(cache):
    path = wrapper_with("triton_poi_fused_slice_1.run", cache)
    path.write_text(path.read_text().replace("del buf1", "pass").replace("return (buf2, )", "return (buf2, buf1, )"))
    report = tritonlint.lint_paths(path)
    assert verdicts_of(report, "uninitialized-read") != {"proved"}


def test_an_empty_that_the_model_computes_with_is_a_warning_at_its_line(cache):
    (finding,) = tritonlint.lint_paths(wrapper_with("extern_kernels.mm(", cache)).findings
    assert (finding.rule, finding.severity) == ("uninitialized-read", "warning")
    assert "the model asks for this `torch.empty` at /home/user/project/empty.py:19" in finding.message


def test_a_lost_launch_beside_an_empty_that_is_returned_is_an_error(cache):
    path = wrapper_with("triton_poi_fused_sin_0.run", cache)
    assert found(tritonlint.lint_paths(path)) == []
    path.write_text(re.sub(r"triton_poi_fused_sin_0\.run\(.*", "pass", path.read_text()))
    (finding,) = tritonlint.lint_paths(path).findings
    assert (finding.rule, finding.severity) == ("unwritten-output", "error")
    assert "output 0" in finding.message and "the model's graph has no `torch.empty` for it" in finding.message
