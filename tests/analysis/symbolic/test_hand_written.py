"""Static asserts, known contents, unchecked indices and sums of positions."""

import pytest
from plain_kernels import judged, run, tensor

from tritonlint.core.graph.facts import Contents
from tritonlint.core.language.dialect import Dialect

BLOCKS = {"OUTER": (16, 32, 64), "INNER": (16, 32, 64)}
NESTED = "for i in range(0, OUTER, INNER):\n    tl.load(p + 64 - OUTER + i + tl.arange(0, INNER))"


@pytest.mark.parametrize(
    "check",
    ["OUTER % INNER == 0", "INNER <= OUTER", "INNER == 16", "OUTER >= INNER and OUTER > 0", "not OUTER % INNER"],
)
def test_a_static_assert_rules_out_block_sizes_wherever_it_stands(check):
    for body in (f"tl.static_assert({check})\n{NESTED}", f"{NESTED}\ntl.static_assert({check})"):
        assert judged(body, p=tensor(64), choices=BLOCKS) == ([], ["proved"])


@pytest.mark.parametrize(
    "check", ["tl.static_assert(INNER > 16)", "if OUTER > 16:\n    tl.static_assert(INNER <= OUTER)", "pass"]
)
def test_the_block_sizes_that_an_assert_leaves_are_still_judged(check):
    assert judged(f"{check}\n{NESTED}", p=tensor(64), choices=BLOCKS)[0] == ["error out-of-bounds"]


@pytest.mark.parametrize("check", ["OUTER > 64", "False"])
def test_an_assert_that_always_fails_is_refused_unless_the_tuner_has_other_configs(check):
    body = f"{NESTED}\ntl.static_assert({check})"
    assert judged(body, p=tensor(64), choices=BLOCKS) == (["error invalid-operation"], ["unknown"])
    assert judged(body, p=tensor(64), choices=BLOCKS, configs=2) == ([], [])


def test_a_constexpr_function_keeps_its_numbers():
    header = """
        @triton.constexpr_function
        def padded(n):
            size = 1
            while size < n:
                size *= 2
            return size
    """
    assert judged("tl.load(p + tl.arange(0, padded(5)))", header=header, p=tensor(8)) == ([], ["proved"])
    assert judged("tl.load(p + tl.arange(0, padded(9)))", header=header, p=tensor(8))[1] == ["violated"]


@pytest.mark.parametrize(
    "body",
    [
        "i = 0\nfor i in range(2):\n    pass\ntl.load(p + i)",
        "i = 0\nfor j in range(2):\n    tl.load(p + i)\n    for i in range(99):\n        pass",
        "i = 0\nwhile i < 99:\n    tl.load(p + i)\n    i = i * 2 + 1",
        "i = 2147483640\nwhile i < 2147483647:\n    tl.load(p + (i - 2147483640))\n    i += 4",
    ],
)
def test_counters_that_may_be_anything_are_not_proved(body):
    assert "proved" not in judged(body, p=tensor(8))[1]


def test_a_type_on_which_the_releases_differ_is_not_known():
    body = "tl.load(p + (tl.maximum(tl.minimum(tl.load(q), 100), 0) + 100))"
    standings = [
        judged(body, p=tensor(201), q=tensor(1, "i8"), dialect=Dialect(*releases))[1]
        for releases in (((3, 6), (3, 8)), ((3, 8), (3, 9)), ((3, 9), (3, 9)))
    ]
    assert standings == [["proved", "proved"], ["proved", "unknown"], ["proved", "violated"]]


LOOK_UP = "tl.load(p + tl.load(ids + tl.program_id(0)) * 10 + 9)"


@pytest.mark.parametrize(
    ("contents", "size", "expected"),
    [
        (None, 80, ([], "unknown")),
        (Contents(0, 7), 80, ([], "proved")),
        (Contents(0, 8), 80, ([], "unknown")),
        (Contents(0, 8, True), 80, (["warning out-of-bounds"], "violated")),
        (Contents(0, 8, True, (0, 8, 1)), 80, (["error out-of-bounds"], "violated")),
        (Contents(0, 8, True, (0, 1, 8)), 80, ([], "proved")),
    ],
)
def test_known_contents_decide_an_index(contents, size, expected):
    found, standings = judged(LOOK_UP, grid=(2,), p=tensor(size), ids=tensor(3, "i32", contents))
    assert (found, standings[-1].partition("_")[0]) == expected


@pytest.mark.parametrize(
    "body",
    [
        f"{LOOK_UP}\ntl.atomic_add(ids, 1)",
        "tl.load(p + tl.load(ids + 1, tl.program_id(0) > 0))",
        "tl.load(p + tl.load(ids.to(tl.pointer_type(tl.int8))))",
    ],
)
def test_contents_do_not_hold_once_written_masked_or_retyped(body):
    assert judged(body, grid=(2,), p=tensor(80), ids=tensor(3, "i32", Contents(0, 7)))[1][1] == "unknown"


@pytest.mark.parametrize("count", [3, 3000])
def test_one_bad_index_is_found_anywhere_in_a_recorded_table(count):
    values = tuple(8 if at == count // 2 else at % 8 for at in range(count))
    ids = tensor(count, "i32", Contents(0, 8, True, values))
    assert judged(LOOK_UP, grid=(count,), p=tensor(80), ids=ids)[0] == ["error out-of-bounds"]


def test_what_a_masked_lane_does_not_read_rules_nothing_out():
    body = "at = tl.arange(0, 4)\ntl.load(p + (tl.load(ids + at, at < 2, 0) * 7 + at * at * 5) % 64)"
    assert judged(body, p=tensor(45), ids=tensor(4, "i32", Contents(0, 9, True, (0, 1, 9, 9))))[1][-1] != "proved"


def test_an_access_names_the_recorded_contents_that_it_rests_on():
    ran = run(LOOK_UP, p=tensor(80), ids=tensor(3, "i32", Contents(0, 7, True)))
    assert [access.rests_on for access in ran.record.accesses] == ["", "ids"]


@pytest.mark.parametrize(
    ("offset", "size", "warns"),
    [
        ("row * 1024 + at", 2**31 + 1024, True),
        ("(row * 1024).to(tl.int64) + at", 2**32, True),
        ("row * 1024 + at", 2**31, False),
        ("row.to(tl.int64) * 1024 + at", 2**32, False),
        ("pid.to(tl.int64) * 2**30 + row * 1024 + at", 2**32, False),
        ("(row * 1000003 % 64).to(tl.int64) * 2**26", 2**32, False),
        ("pid * 2**30 + row", 2**32, True),
    ],
)
def test_an_unchecked_int32_index_warns_only_if_its_table_needs_it_to_wrap(offset, size, warns):
    body = f"pid, at = tl.program_id(0), tl.arange(0, 1024)\nrow = tl.load(ids + pid)\ntl.load(p + ({offset}))"
    assert judged(body, grid=(4,), p=tensor(size), ids=tensor(4, "i32"))[0] == ["warning int32-overflow"] * warns


LOOPED = """
total = tl.zeros([1024], tl.int64)
for start in range(0, {count}, 1024):
    at = start + tl.arange(0, 1024)
    total += tl.where(at < {count}, at, 0)
tl.store(p, tl.sum(total, 0).to(tl.{through}))
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (LOOPED.format(count=65536, through="int32"), False),  # 2147450880
        (LOOPED.format(count=65537, through="int32"), True),
        (LOOPED.format(count=2**30, through="int32"), True),
        (LOOPED.format(count=65537, through="int64"), False),
        ("tl.store(p, tl.sum(tl.arange(0, 1024) * 8192, 0))", True),
        ("tl.store(p, tl.sum(tl.arange(0, 1024) * 2048 * tl.program_id(0), 0))", True),
        ("tl.store(p, tl.max(tl.arange(0, 4).to(tl.int64) << 30, 0).to(tl.int32))", True),
        ("tl.store(p, tl.min(tl.arange(0, 4).to(tl.int64) << 30, 0).to(tl.int32))", False),
        ("tl.store(p, tl.sum(tl.load(p + 0 * tl.arange(0, 4)), 0).to(tl.int32))", False),
    ],
)
def test_a_reduction_of_positions_must_fit_the_int32_that_it_passes_through(body, expected):
    found, _ = judged(body, grid=(4,), p=tensor(1, "i64"))
    assert [finding.split()[1] for finding in found if "race" not in finding] == ["int32-overflow"] * expected
