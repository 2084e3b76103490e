"""Accesses that only the recorded values decide. Each right launch has a wrong one beside it."""

import pytest
from launches import check, floats, ints, summary, torch

from tritonlint import limits

OVERRUN = "error out-of-bounds"
SLOTS = """
    i = tl.arange(0, 64)
    slot = tl.load(slots + pid)
    if slot >= least:
        tl.store(cache + slot * 64 + i, tl.load(x + pid * 64 + i))
"""
BISECTION = """
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        if tl.load(starts + middle) <= pid:
            low = middle + 1
        else:
            high = middle
    tl.store(out + pid, tl.load(scales + low - 1))
"""
LABELS = """
    rows = pid * 128 + tl.arange(0, 128)
    label = tl.load(labels + rows)
    tl.store(out + rows, tl.load(logits + rows * 1000 + label, mask=label != ignored, other=0.0))
"""
TABLE = """
    base = tl.load(table + pid).to(tl.pointer_type(tl.float32))
    for start in range(0, tl.load(sizes + pid), 32):
        i = start + tl.arange(0, 32)
        tl.store(base + i, 0.0, mask=i < tl.load(sizes + pid))
"""


def with_ignored(count):
    labels = torch.arange(count) % 1000
    labels[::7] = -100
    return labels


def test_a_padding_slot_that_is_not_skipped_is_an_error_which_quotes_it():
    given = {"slots": ints([2, 5, 0, -1]), "cache": floats(8, 64), "x": floats(4, 64)}
    right = check(SLOTS, 4, least=0, **given)
    assert summary(right) == "proved"
    assert right.accesses["proved_at_example"] == 2
    [finding] = check(SLOTS, 4, least=-1, **given).findings
    assert "writes cache[-64], but only offsets 0 to 511" in finding.message
    assert finding.witness["program"] == [3, 0, 0]
    assert finding.witness["data"] == [{"pointer": "slots", "offset": 3, "value": -1}]


@pytest.mark.parametrize(("ignored", "expected"), [(-100, "proved"), (-1, OVERRUN)])
def test_more_labels_than_are_listed_are_packed_and_still_decide(ignored, expected):
    given = {"labels": with_ignored(65536), "logits": floats(65536, 1000), "out": floats(65536)}
    assert summary(check(LABELS, 512, ignored=ignored, **given)) == expected


@pytest.mark.parametrize(("starts", "expected"), [([0, 40, 90], "proved"), ([5, 40, 90], OVERRUN)])
def test_a_bisection_is_followed(starts, expected):
    assert summary(check(BISECTION, 100, starts=ints(starts), count=3, scales=floats(3), out=floats(100))) == expected


@pytest.mark.parametrize(("lengths", "expected"), [([7, 3, 10], "proved"), ([7, 3, 11], OVERRUN)])
def test_a_remainder_by_a_loaded_length(lengths, expected):
    body = """
        i = (tl.arange(0, 64) % tl.load(lengths + pid))[:, None]
        tl.load(x + (tl.load(starts + pid) + i) * 16 + tl.arange(0, 16)[None, :])
    """
    assert summary(check(body, 3, lengths=ints(lengths), starts=ints([0, 7, 10]), x=floats(20, 16))) == expected


@pytest.mark.parametrize(("room", "expected"), [(3, "proved"), (2, OVERRUN)])
def test_a_compaction_by_a_recorded_mask(room, expected):
    body = """
        i = tl.arange(0, 8)
        keep = tl.load(mask + i)
        tl.store(out + tl.cumsum(keep.to(tl.int32), 0) - 1, tl.load(x + i), mask=keep)
    """
    mask = ints([0, 1, 0, 0, 1, 0, 0, 1], torch.bool)
    assert summary(check(body, 1, mask=mask, x=floats(8), out=floats(room))) == expected


@pytest.mark.parametrize(
    ("place", "is_proved"),
    [
        ("base + tl.cumsum(ones, 0) - 1", True),
        ("base + tl.cumsum(ones, 0) - ones", True),
        ("base + tl.cumsum(ones, 0, reverse=True) - 1", True),
        ("base + tl.cumsum(ones, 0)", False),
        ("base + tl.cumsum(ones, 0) - 2", False),
    ],
)
def test_a_compaction_by_floats_is_proved_for_any_of_them(place, is_proved):
    body = f"""
        base = 0
        for start in range(0, 512, 128):
            v = tl.load(x + start + tl.arange(0, 128))
            ones = (v > 0).to(tl.int32)
            tl.store(out + {place}, v, mask=v > 0)
            base += tl.sum(ones, 0)
    """
    report = check(body, 1, x=floats(512), out=floats(512))
    assert (report.findings, report.accesses["unknown"]) == ([], 0 if is_proved else 1)


@pytest.mark.parametrize(
    ("dtype", "other", "counted", "stored", "is_proved"),
    [
        (torch.float32, "0.0", "v > 0", "v > 0", True),
        (torch.float32, "float('-inf')", "v >= 0.25", "v >= 0.25", True),
        (torch.float16, "0.0", "v != 0", "v != 0", True),
        (torch.float16, "0.0", "tl.abs(v) > 0", "tl.abs(v) > 0", True),
        (torch.float32, "0.0", "v >= 0", "v >= 0", False),  # the padding is kept too
        (torch.float32, "-1.0", "tl.abs(v) > 0", "tl.abs(v) > 0", False),
        (torch.float32, "None", "v > 0", "v > 0", False),
        (torch.float32, "0.0", "v > 1", "v > 0", False),
        (torch.float32, "0.0", "v > 0", "v < 0", False),
        (torch.float32, "0.0", "v.to(tl.float16) > 0", "v.to(tl.bfloat16) > 0", False),
        (torch.float32, "0.0", "tl.flip(v, 0) > 0", "v > 0", False),
    ],
)
def test_a_compaction_leaves_out_the_padding_of_its_load(dtype, other, counted, stored, is_proved):
    body = f"""
        i = tl.arange(0, 128)
        v = tl.load(x + i, mask=i < 100, other={other})
        tl.store(out + tl.cumsum(({counted}).to(tl.int32), 0) - 1, v, mask={stored})
    """
    report = check(body, 1, x=floats(100, dtype=dtype), out=floats(100))
    assert (report.accesses["proved"] == 2) is is_proved


@pytest.mark.parametrize(
    "change", ["v = tl.load(x + i + 8)", "v = tl.dot(v, v)", "v -= 1", "v = tl.where(i % 2 == 0, v, 1.0)"]
)
@pytest.mark.parametrize("opening", ["if pid > 0:", "for _ in range(pid):"])
def test_a_float_that_has_changed_is_compared_anew(opening, change):
    body = f"""
        i = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        v = tl.load(x + i, mask=i < 100, other=0.0)
        before = v > 0
        {opening}
            {change}
        tl.load(x + 1000 + i, mask=(v > 0) & ~before)
    """
    assert summary(check(body, 3, x=floats(264))) != "proved"


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint64])
@pytest.mark.parametrize(("sizes", "expected"), [([100, 40], "proved"), ([100, 41], OVERRUN)])
def test_a_table_of_pointers(dtype, sizes, expected):
    tensors = [torch.empty(100), torch.empty(50)[10:]]
    table = torch.tensor([tensor.data_ptr() for tensor in tensors], dtype=dtype)
    assert summary(check(TABLE, 2, table=table, sizes=ints(sizes))) == expected


def test_two_entries_of_a_table_that_share_memory_race():
    body = "tl.store(tl.load(table + pid).to(tl.pointer_type(tl.float32)) + tl.arange(0, 8), tl.load(x + pid))"
    shared = torch.empty(12)
    table = torch.tensor([shared.data_ptr(), shared[4:].data_ptr()])
    assert summary(check(body, 2, table=table, x=floats(2))) == "warning data-race"


def test_an_integer_that_is_no_tensors_address_is_unknown():
    assert summary(check(TABLE, 2, table=torch.tensor([4096, 1 << 46]), sizes=ints([4, 4]))) == "unknown"


@pytest.mark.parametrize(("lengths", "expected"), [([3, 7], "proved"), ([3, 8], OVERRUN)])
def test_a_length_that_the_kernel_updates_is_read_as_it_was(lengths, expected):
    body = """
        length = tl.load(lengths + pid)
        tl.store(tokens + pid * 8 + length, 0.0)
        tl.store(lengths + pid, length + 1)
    """
    assert summary(check(body, 2, lengths=ints(lengths), tokens=floats(16))) == expected


def test_a_value_that_another_program_may_overwrite_proves_nothing():
    body = """
        tl.load(x + tl.load(index + pid))
        tl.store(index + (pid + 1) % 2, 1000)
    """
    assert check(body, 2, index=ints([0, 1]), x=floats(2)).accesses["unknown"] == 1


@pytest.mark.parametrize(
    "index",
    [
        "tl.load(index + pid, mask=pid == 0)",  # what a masked lane holds
        "tl.load(unrecorded + pid)",
        "tl.load(x + pid).to(tl.int32)",
        "tl.where(tl.load(x + pid) > 0, tl.load(index + pid), 99)",
        "tl.load(index + pid) // (1 - pid)",
    ],
)
def test_no_verdict_rests_on_what_was_not_recorded(index):
    report = check(f"tl.load(x + {index})", 2, index=ints([0, 1]), unrecorded=floats(2, dtype=torch.int32), x=floats(2))
    assert report.accesses["unknown"] + report.accesses["violated"] == 1
    assert "out-of-bounds" not in summary(report)


def test_a_loop_of_unknown_length_may_read_what_it_has_stored():
    body = """
        while tl.load(x) > 0:
            tl.load(x + tl.load(index))
            tl.store(index, 1000)
    """
    assert summary(check(body, 1, index=ints([0]), x=floats(2))) == "unknown"


@pytest.mark.parametrize(("cast", "expected"), [(".to(tl.int64)", "proved"), ("", "error int32-overflow")])
def test_an_offset_that_wraps_at_a_recorded_value(cast, expected):
    body = f"""
        page = pid
        for _ in range(tl.load(hops)):
            page = tl.load(links + page)
        tl.load(cache + page{cast} * 65536 + tl.arange(0, 16))
    """
    links = ints([1, 40000, *range(5000)])
    assert summary(check(body, 2, hops=ints([1]), links=links, cache=floats(40001, 65536))) == expected


@pytest.mark.parametrize(("room", "expected"), [(8, "unknown"), (7, OVERRUN)])
def test_a_queue_that_an_atomic_fills_can_overflow_but_is_never_proved(room, expected):
    body = "tl.store(queue + tl.atomic_add(head, 1), pid)"
    assert summary(check(body, 8, head=ints([0]), queue=floats(room))) == expected


def test_a_proof_from_one_recorded_number_holds_only_at_the_example():
    report = check("tl.load(x + 2 * tl.load(index))", 1, index=ints([3]), x=floats(8))
    assert (report.accesses["proved"], report.accesses["proved_at_example"]) == (1, 1)


def test_past_the_budget_nothing_is_proved(monkeypatch):
    monkeypatch.setattr(limits, "CONCRETE_WORK", 200_000)
    report = check(BISECTION, 100, starts=ints([0, 40, 90]), count=3, scales=floats(3), out=floats(100))
    [unknown] = report.files[0].listed
    assert unknown.reason == "the launch is too large to run on its recorded values"
