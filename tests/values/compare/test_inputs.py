"""Changes that show only on unusual inputs, and inputs on which BEFORE is not well defined."""

import pytest
from values.compare.wrappers import edited, fixture, pointwise, typed, verdict_on

SHOW_ONLY_ON = {
    "large floats": [
        ("tmp5 = tl.minimum(tl.maximum(tmp0, 0.0), 60.0)", "tmp5 = tl.maximum(tmp0, 0.0)"),
        ("tmp5 = tl.sigmoid(tmp0)", "e = tl.exp(tmp0); tmp5 = e / (1.0 + e)"),
        ("tmp5 = tmp0.to(tl.int64).to(tl.float32)", "tmp5 = tmp0.to(tl.int32).to(tl.float32)"),
    ],
    "zeros of both signs": [
        ("tmp5 = (tmp0 > 0.37).to(tl.float32)", "tmp5 = (tmp0 >= 0.37).to(tl.float32)"),
        ("tmp5 = tl.where(tmp0 == 12345.0, 1.0, tmp0)", "tmp5 = tmp0"),
        ("tmp5 = libdevice.copysign(tmp1, tmp0)", "tmp5 = tl.where(tmp0 < 0, -tl.abs(tmp1), tl.abs(tmp1))"),
        ("tmp5 = tmp0 / (tl.abs(tmp0) + 1e-30)", "tmp5 = tmp0 / tl.abs(tmp0)"),
    ],
    "some NaN": [
        ("tmp5 = tl.where(tmp0 != tmp0, 0.0, tmp0)", "tmp5 = tmp0"),
        ("tmp5 = triton_helpers.maximum(tmp0, tmp1)", "tmp5 = tl.maximum(tmp0, tmp1)"),
        ("tmp5 = (tmp0 < tmp1).to(tl.float32)", "tmp5 = 1.0 - (tmp0 >= tmp1).to(tl.float32)"),
        ("tmp5 = tl.where(libdevice.isinf(tmp0), 0.0, tmp0)", "tmp5 = tmp0"),
    ],
}


@pytest.mark.parametrize(("inputs", "pair"), [(key, pair) for key, pairs in SHOW_ONLY_ON.items() for pair in pairs])
def test_a_change_shows_on_unusual_floats(tmp_path, inputs, pair):
    assert verdict_on(tmp_path, *map(pointwise, pair))["witness"]["inputs"].startswith(inputs)


@pytest.mark.parametrize(
    ("dtype", "before", "after"),
    [
        ("int64", "tmp5 = tmp0", "tmp5 = tmp0.to(tl.int16).to(tl.int64)"),
        ("int64", "tmp5 = tmp0", "tmp5 = tmp0.to(tl.int32).to(tl.int64)"),
        ("int32", "tmp5 = tmp0 // 3", "tmp5 = (tmp0.to(tl.float32) / 3.0).to(tl.int32)"),
        ("int32", "tmp5 = tl.where(tmp0 == 123456789, 0, tmp0)", "tmp5 = tmp0"),
        ("int32", "tmp5 = tmp0 // 2", "tmp5 = tl.where(tmp0 < 0, -(-tmp0 // 2), tmp0 // 2)"),
    ],
)
def test_a_change_shows_on_wide_integers(tmp_path, dtype, before, after):
    assert verdict_on(tmp_path, typed(before, dtype), typed(after, dtype))["verdict"] == "differs"


@pytest.mark.parametrize(
    ("dtype", "before", "after"),
    [
        # An overflow, a float that its integer cannot hold, inf - inf, and the sign of the larger of two zeros.
        ("float32", "e = tl.exp(tmp0); tmp5 = e / (1.0 + e)", "tmp5 = tl.sigmoid(tmp0)"),
        ("float32", "tmp5 = tl.log(tl.exp(tmp0))", "tmp5 = tmp0"),
        ("float32", "tmp5 = tmp0.to(tl.int32).to(tl.float32)", "tmp5 = tmp0.to(tl.int64).to(tl.float32)"),
        ("float32", "tmp5 = tmp0 + tmp0 - tmp0", "tmp5 = tmp0"),
        ("float32", "tmp5 = 1.0 / tl.maximum(tmp0 * 0, 0.0)", "tmp5 = 1.0 / tl.maximum(0.0, tmp0 * 0)"),
        # A signed overflow, a division by zero, and a shift by more than the width.
        ("int32", "tmp5 = tmp0 * 4 // 2", "tmp5 = tmp0 * 2"),
        ("int32", "tmp5 = tmp0 // tmp1", "tmp5 = tmp0 // tl.where(tmp1 == 0, 1, tmp1)"),
        ("int32", "tmp5 = 1 << (tmp0 % 40)", "tmp5 = 1 << (tmp0 % 40 & 31)"),
    ],
)
def test_nothing_is_accused_where_before_is_not_well_defined(tmp_path, dtype, before, after):
    assert verdict_on(tmp_path, typed(before, dtype), typed(after, dtype))["verdict"] == "same"


def test_indices_stay_valid_among_extreme_values(tmp_path):
    after = edited(fixture("indirect"), "xindex = xoffset +", "xindex = xoffset + 0 +")
    assert len(verdict_on(tmp_path, fixture("indirect"), after)["samples"]["kinds"]) == 7


def test_what_before_leaves_unwritten_is_no_difference_but_is_not_the_same(tmp_path):
    whole = pointwise("tmp5 = tmp0 * tmp1")
    verdict = verdict_on(tmp_path, edited(whole, "tmp5, xmask)", "tmp5, xmask & (x0 > 0))"), whole)
    assert verdict["reason"] == "output 0 has elements that are undefined before, and have a value after"
