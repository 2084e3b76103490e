"""Precision is a difference where fusion does not explain it."""

import pytest
from values.compare.wrappers import pointwise, typed, verdict_on

UPCAST = "a = tmp0.to(tl.float32); b = tmp1.to(tl.float32); "
LOOPING = UPCAST + "total = a * 0.0; for i in range(7):;     total = {}; tmp5 = total"
SUMMING = "tmp5 = tl.sum(tl.load(in_ptr0 + (x2[:, None] + tl.arange(0, 64)[None, :]) % 9450){}, 1)"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("before", "after", "source"),
    [
        (UPCAST + "tmp5 = a * b + a", "c = tmp0 * tmp1; tmp5 = c + tmp0", "c = tmp0 * tmp1"),
        (SUMMING.format(".to(tl.float32)"), SUMMING.format(""), SUMMING.format("")),
        (LOOPING.format("total + b"), LOOPING.format("(total + b).to(tmp0.dtype).to(tl.float32)"), "total = "),
    ],
    ids=["a dropped upcast", "a sum in half precision", "a total that is cast in each round"],
)
def test_narrower_arithmetic_differs(tmp_path, dtype, before, after, source):
    witness = verdict_on(tmp_path, typed(before, dtype), typed(after, dtype))["witness"]
    assert witness["kind"] == "precision" and witness["parting"]["source"].startswith(source)
    assert abs(witness["after"] - witness["exact"]) > abs(witness["before"] - witness["exact"])
    assert (
        "less precisely before than after" in verdict_on(tmp_path, typed(after, dtype), typed(before, dtype))["reason"]
    )


def test_a_trip_through_float32_differs_in_a_float64_program(tmp_path):
    before, after = (typed(f"tmp5 = tmp0{trip} * tmp1", "float64") for trip in ("", ".to(tl.float32).to(tl.float64)"))
    assert verdict_on(tmp_path, before, after)["witness"]["kind"] == "precision"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        # These results depend on the cast itself.
        ("tmp5 = c - STORED", "differs"),
        ("tmp5 = a + (c - STORED) * 2048.0", "differs"),
        ("tmp5 = (c == STORED).to(tl.float32)", "differs"),
        # Here float32's own error is all that is left without it.
        ("tmp5 = b * 0.1 - (STORED - a * b)", "unknown"),
        # These are what storing an intermediate does, however ill-conditioned the result is.
        ("tmp5 = STORED - a", "same"),
        ("tmp5 = tl.sin(STORED * 1000.0)", "same"),
        ("tmp5 = tl.floor(STORED * 50.0)", "same"),
        ("tmp5 = (STORED > a).to(tl.float32)", "same"),
    ],
)
def test_a_cast_counts_only_if_the_result_depends_on_it(tmp_path, body, verdict):
    fused, unfused = (
        typed(f"{UPCAST}c = a * b + b * 0.1; {body.replace('STORED', stored)}", "bfloat16")
        for stored in ("c", "c.to(tl.bfloat16).to(tl.float32)")
    )
    assert verdict_on(tmp_path, fused, unfused)["verdict"] == verdict
    assert verdict_on(tmp_path, unfused, fused)["verdict"] == verdict


def test_an_intermediate_that_overflows_when_it_is_stored_is_no_difference(tmp_path):
    fused, unfused = (
        typed(f"{UPCAST}tmp5 = tl.sqrt((a * a){stored})", "float16")
        for stored in ("", ".to(tl.float16).to(tl.float32)")
    )
    assert verdict_on(tmp_path, fused, unfused)["verdict"] == "same"


def test_fusion_explains_a_cast_only_if_the_model_may_have_one(tmp_path):
    before, after = pointwise("tmp5 = tmp0 * tmp1"), pointwise("tmp5 = tmp0.to(tl.float16).to(tl.float32) * tmp1")
    assert "rounds to 16 bits after" in verdict_on(tmp_path, before, after)["reason"]
    assert verdict_on(tmp_path, before, after.replace("aten.tanh,", "aten._to_copy,"))["verdict"] == "same"


def test_no_fusion_drops_a_cast_to_8_bits(tmp_path):
    before = pointwise("tmp5 = tmp0.to(tl.float8e4nv).to(tl.float32)")
    assert verdict_on(tmp_path, before, pointwise("tmp5 = tmp0"))["verdict"] == "differs"


def test_code_that_relies_on_rounding_is_taken_as_it_runs(tmp_path):
    before, after = "tmp5 = libdevice.rint(a)", "tmp5 = a + 12582912.0 - 12582912.0"
    bounded = (pointwise(f"a = tl.where(tl.abs(tmp0) < 99.0, tmp0, 0.0); {body}") for body in (before, after))
    assert verdict_on(tmp_path, *bounded)["verdict"] == "same"
