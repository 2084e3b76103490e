"""Races that need the recorded values, or the order of the programs."""

import pytest
from launches import check, floats, ints, summary

WARNING, ERROR = "warning data-race", "error data-race"
ROWS = "i = tl.arange(0, 64)\ntl.store(out + tl.load(rows + pid) * 64 + i, {})"
LANES = "i = tl.arange(0, 4)\nrow = tl.load(rows + i)\ntl.store(out + row, {})"


@pytest.mark.parametrize(
    ("body", "programs", "rows", "expected"),
    [
        (ROWS.format("tl.load(x + pid * 64 + i)"), 4, [2, 5, 0, 7], "proved"),
        (ROWS.format("tl.load(x + pid * 64 + i)"), 4, [2, 5, 0, 5], WARNING),
        (ROWS.format("tl.load(x + tl.load(rows + pid) * 64 + i)"), 4, [2, 5, 0, 5], "unknown"),  # the same values
        (ROWS.format("0.0"), 4, [2, 5, 0, 5], "unknown"),
        (ROWS.format("tl.load(out + tl.load(rows + pid) * 64 + i) + 1"), 4, [2, 5, 0, 5], ERROR),
        (ROWS.format("tl.load(out + tl.load(rows + pid) * 64 + i) + 1"), 4, [2, 5, 0, 7], "proved"),
        (LANES.format("tl.load(x + i)"), 1, [3, 1, 2, 0], "proved"),
        (LANES.format("tl.load(x + i)"), 1, [3, 1, 3, 0], WARNING),
        (LANES.format("tl.load(out + row) + 1"), 1, [3, 1, 3, 0], WARNING),
        (LANES.format("tl.load(x + i), mask=row >= 0"), 1, [3, -1, -1, 0], "proved"),
        (LANES.replace("store", "atomic_add").format("tl.load(x + i)"), 2, [3, 1, 3, 0], "proved"),
    ],
)
def test_a_scatter(body, programs, rows, expected):
    assert summary(check(body, programs, rows=ints(rows), x=floats(8, 64), out=floats(8, 64))) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("tl.store(out + i, 1)", "tl.store(out + i, 2)", WARNING),
        ("tl.store(out + i, 1.5)", "tl.store(out + 63, -1.5)", WARNING),
        ("tl.store(out + i, tl.load(x + i))", "tl.store(out + i, 0.0)", WARNING),
        ("tl.store(out + i, 0)", "tl.store(out + i, 0.0)", "unknown"),
        ("tl.store(out + i, 1)", "tl.store(out + 64 + i, 2)", "proved"),
        ("tl.atomic_add(out, 1.0, scope='cta')", "tl.atomic_add(out, 1.0)", WARNING),
        ("tl.atomic_add(out + i * 0, 1.0, scope='cta')", "tl.atomic_add(out + 1, 1.0)", "proved"),
        ("tl.atomic_add(out, 1.0, scope='sys')", "tl.atomic_add(out, 1.0, sem='relaxed')", "proved"),
    ],
)
def test_two_programs_at_one_place(first, second, expected):
    body = f"i = tl.arange(0, 64)\nif pid == 0:\n    {first}\nelse:\n    {second}"
    assert summary(check(body, 2, x=floats(64), out=floats(128))) == expected


MESSAGE = """
    if pid == {producer}:
        tl.store(data, 1.0)
        {signal}
    else:
        while {waits}:
            pass
        tl.store(out + pid, tl.load(data))
"""


@pytest.mark.parametrize("producer", [0, 2])
@pytest.mark.parametrize(
    ("signal", "waits", "expected"),
    [
        ("tl.atomic_add(flag, 1)", "tl.atomic_add(flag, 0) == 0", "unknown"),
        ("tl.atomic_or(flag, 4, sem='release')", "tl.atomic_cas(flag, 4, 4, sem='acquire') != 4", "unknown"),
        ("tl.atomic_add(flag, 1, sem='relaxed')", "tl.atomic_add(flag, 0) == 0", WARNING),
        ("tl.atomic_add(flag, 1)", "tl.atomic_add(flag, 0, sem='release') == 0", WARNING),
        ("tl.atomic_add(flag, 1)", "tl.atomic_add(flag, 0, scope='cta') == 0", WARNING),
        ("tl.store(flag, 1)", "tl.load(flag, volatile=True) == 0", WARNING),
    ],
)
def test_data_behind_a_flag(producer, signal, waits, expected):
    body = MESSAGE.format(producer=producer, signal=signal, waits=waits)
    assert summary(check(body, 3, flag=ints([0]), data=floats(1), out=floats(3))) == expected


LOCK = """
    while tl.atomic_cas(lock + {lock}, 0, 1) == 1:
        pass
    {inside}
    tl.atomic_xchg(lock + {lock}, 0)
    {outside}
"""
UPDATE = "tl.store(total, tl.load(total) + tl.load(x + pid))"


@pytest.mark.parametrize(
    ("lock", "inside", "outside", "expected"),
    [("0", UPDATE, "", "unknown"), ("pid % 2", UPDATE, "", ERROR), ("0", "", UPDATE, ERROR)],
)
def test_data_behind_a_lock(lock, inside, outside, expected):
    body = LOCK.format(lock=lock, inside=inside, outside=outside)
    assert summary(check(body, 4, lock=ints([0, 0]), total=floats(1), x=floats(4))) == expected


def test_a_lock_whose_state_was_not_recorded_gives_no_finding():
    body = LOCK.format(lock="0", inside=UPDATE, outside="")
    lock = floats(1, dtype=ints([0]).dtype)
    assert summary(check(body, 4, lock=lock, total=floats(1), x=floats(4))) == "unknown"


@pytest.mark.parametrize(("sem", "expected"), [("acq_rel", "unknown"), ("relaxed", WARNING)])
def test_a_barrier_across_the_grid(sem, expected):
    body = f"""
        tl.store(parts + pid, tl.load(x + pid))
        tl.atomic_add(arrived, 1, sem="{sem}")
        while tl.atomic_add(arrived, 0, sem="{sem}") < 4:
            pass
        tl.store(out + pid, tl.sum(tl.load(parts + tl.arange(0, 4)), 0))
    """
    assert summary(check(body, 4, arrived=ints([0]), parts=floats(4), x=floats(4), out=floats(4))) == expected
