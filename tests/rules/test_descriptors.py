"""What NVIDIA's copy engine asks of a recorded launch's tensor descriptors. Each row is as an H200 behaves."""

import pytest
from launches import check, floats, summary, torch

BLOCK = "tl.zeros([8], tl.float32)"


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        ("load([8 * pid])", "proved"),
        ("load([4 * pid - 4])", "proved"),
        ("load([2 * pid])", "error misaligned-access"),
        (f"store([8 * pid], {BLOCK})", "proved"),
        (f"store([8 * pid + 21], {BLOCK})", "error misaligned-access"),
        (f"store([8 * pid - 4], {BLOCK})", "error misaligned-access"),
    ],
)
def test_where_a_block_may_start(access, expected):
    assert summary(check(f"tl.make_tensor_descriptor(x, [16], [1], [8]).{access}", 2, x=floats(16))) == expected


@pytest.mark.parametrize(("factor", "is_unknown"), [(1, True), (4, False)])
def test_an_offset_from_data_that_was_not_recorded_is_unknown(factor, is_unknown):
    body = f"tl.make_tensor_descriptor(x, [16], [1], [8]).load([tl.load(starts).to(tl.int32) * {factor}])"
    report = check(body, 1, x=floats(16), starts=floats(1, dtype=torch.int8))
    assert not report.findings and ("misaligned-access" in report.claims) == is_unknown
    assert summary(report) == ("unknown" if is_unknown else "proved")


@pytest.mark.parametrize(("storage", "expected"), [(13, "proved"), (14, "unknown")])
def test_a_write_past_the_end_of_a_view_may_hit_the_rest_of_its_storage(storage, expected):
    body = f"tl.make_tensor_descriptor(x, [13], [1], [8]).store([8 * pid], {BLOCK})"
    assert summary(check(body, 2, x=floats(storage)[:13])) == expected
