"""What lanes race for is undefined."""

import pytest
from values.compare.wrappers import edited, pointwise, verdict_on

from tritonlint import limits
from tritonlint.values.evaluate import deferring  # noqa: F401  # so that it keeps its own limit when a test lowers another


def in_place(body):
    """Returns a wrapper that computes into a buffer and copies that to its input, and one that stores there at once."""
    text = edited(pointwise(body), "return (buf0, )", "return ()")
    return edited(text, "del arg0_1", "arg0_1.copy_(buf0)"), edited(text, "arg1_1, buf0,", "arg1_1, arg0_1,")


@pytest.mark.parametrize("address", ["tl.maximum(x2 - 45, 0)", "x2 ^ 1", "x2 * 0"])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_load_of_what_another_lane_stores_is_undefined(tmp_path, monkeypatch, address, is_whole):
    monkeypatch.setattr(limits, "HELD_CELLS", limits.HELD_CELLS if is_whole else 9000)
    before, after = in_place(f"tmp5 = tl.load(in_ptr0 + ({address}), xmask) + tmp1")
    witness = verdict_on(tmp_path, before, after)["witness"]
    assert (witness["output"], witness["after"]) == ("input arg0_1", "undefined")


@pytest.mark.parametrize(
    "body",
    [
        "tmp5 = tl.load(in_ptr0 + (x2 * 2 - x2), xmask) + tmp1",
        "tmp5 = tl.where(x2 < 0, tl.load(in_ptr0 + (x2 ^ 1), xmask), tmp0 + tmp1)",
        "tmp5 = tl.where(x2 == 0, tmp0, tl.load(in_ptr0 + x2 * 0))",
        "tmp5 = tl.load(in_ptr0 + (x2 ^ 1), xmask); tl.debug_barrier()",
    ],
    ids=["its own cell", "a value that is dropped", "a cell that keeps its value", "a barrier"],
)
def test_these_are_no_races(tmp_path, body):
    assert verdict_on(tmp_path, *in_place(body))["verdict"] == "same"


def test_two_stores_of_different_lanes_to_one_cell_leave_it_undefined(tmp_path):
    before = pointwise("tmp5 = tmp0")
    after = pointwise("tmp5 = tmp0; tl.store(out_ptr0 + (x2 ^ 1), tmp1, x2 == 4000)")
    witness = verdict_on(tmp_path, before, after)["witness"]
    assert (witness["element"], witness["after"], witness["differing"]) == (list(divmod(4001, 45)), "undefined", 1)
