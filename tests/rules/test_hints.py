"""Hints to the compiler are claims."""

import pytest
from launches import check, floats, ints, summary, torch

ERROR, WARNING = "error misaligned-access", "warning misaligned-access"
ROW = "i = tl.arange(0, 512)\n{}\ntl.store(out + pid * 512 + i, tl.load({}))"


@pytest.mark.parametrize(
    ("hint", "pointer", "stride", "expected"),
    [
        ("start = tl.multiple_of(pid * stride, 16)", "x + start + i", 1008, "proved"),
        ("start = tl.multiple_of(pid * stride, 16)", "x + start + i", 1001, ERROR),
        ("start = pid * stride\ntl.multiple_of(start, 16)", "x + start + i", 1001, ERROR),
        ("start = tl.multiple_of(pid * stride, 16)", "x + start + i", 1004, "proved"),  # 16 bytes are all that count
        ("start = tl.multiple_of(pid * stride, 16)", "x + start + i * 0", 1001, "proved"),  # no vector is loaded
        ("row = tl.multiple_of(x + pid * stride, 16)", "row + i", 1004, "proved"),
        ("row = tl.multiple_of(x + pid * stride, 16)", "row + i", 1002, ERROR),
        ("at = tl.max_contiguous(tl.multiple_of(i % stride, 512), 512)", "x + at", 1024, "proved"),
        ("at = tl.max_contiguous(tl.multiple_of(i % stride, 512), 512)", "x + at", 100, "proved"),
        ("at = tl.max_contiguous(tl.multiple_of(i % stride, 512), 512)", "x + at", 101, WARNING),
        ("at = tl.max_contiguous(tl.multiple_of(i % stride, 512), 512)", "x + pid + at", 101, "proved"),
        ("at = tl.max_contiguous(i * stride, 512)", "x + at", 2, WARNING),
        ("at = tl.max_contiguous(i * stride, 512)", "x + at", 4, WARNING),
        ("at = tl.max_constancy(i // stride, 4)", "x + at", 4, "proved"),
        ("at = tl.max_constancy(i // stride, 4)", "x + at", 3, WARNING),
        ("tl.assume(stride % 16 == 0)", "x + i", 32, "proved"),
        ("tl.assume(stride % 16 == 0)", "x + i", 33, WARNING),
        ("tl.assume(pid < stride)", "x + i", 7, WARNING),
        ("tl.assume(tl.load(x) > 0)", "x + i", 7, "unknown"),
    ],
)
def test_a_hint(hint, pointer, stride, expected):
    report = check(ROW.format(hint, pointer), 8, x=floats(10_000), out=floats(8, 512), stride=stride)
    assert summary(report) == expected
    assert "misaligned-access" in report.claims


@pytest.mark.parametrize(("starts", "expected"), [([0, 32, 48], "proved"), ([0, 32, 50], ERROR)])
def test_a_hint_on_a_recorded_value(starts, expected):
    body = ROW.format("start = tl.multiple_of(tl.load(starts + pid), 16)", "x + start + i")
    assert (
        summary(check(body, 3, starts=ints(starts), x=floats(1000, dtype=torch.half), out=floats(3, 512))) == expected
    )


def test_a_false_length_misleads_the_mask():
    body = "i = tl.arange(0, 1024)\ntl.store(x + i, 0.0, mask=i < tl.multiple_of(n, 16))"
    report = check(body, 1, x=floats(1001), n=1001)
    assert (summary(report), report.accesses["violated"]) == (ERROR, 1)
