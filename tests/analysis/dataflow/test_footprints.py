"""A store's footprint against the addresses that its lanes compute, one by one."""

import random

import pytest
from programs import copying, found, kernel, lint, new, run, verdicts_of, wrapper


def random_index(rng, depth):
    if not depth:
        return "xindex"
    a, b, n = random_index(rng, depth - 1), random_index(rng, rng.randrange(depth)), rng.choice([2, 3, 4, 5, 7, 12])
    forms = [f"({a} // {n})", f"({a} % {n})", f"({a} % {n} + {n + rng.randint(-1, 1)} * ({b} // {n}))"]
    return rng.choice([*forms, f"({a} + {n} * {b})", f"(200 - {a} % 200)", f"min({a}, {b} + {n})"])


@pytest.mark.parametrize("seed", range(60))
def test_the_first_unwritten_element_and_the_race_are_those_of_the_lanes(seed):
    rng = random.Random(seed)
    count, index = rng.choice([24, 60, 61, 140]), random_index(rng, rng.randint(1, 2))
    test = rng.choice(["xindex >= 0", f"{random_index(rng, 1)} < {rng.randint(1, 30)}", "xindex % 3 != 1"])
    written = [eval(index, {"xindex": lane}) for lane in range(count) if eval(test, {"xindex": lane})]
    size = max(written, default=0) + 1
    store = copying(
        "k", target=index.replace("min(", "tl.minimum("), mask=f"xmask & ({test.replace('min(', 'tl.minimum(')})"
    )
    report = lint(wrapper([store], f"buf0 = {new(size)}", run("k", "x", "buf0", count), "return (buf0,)"))
    unwritten = [finding.witness["element"] for finding in report.findings if finding.rule == "unwritten-output"]
    assert unwritten == sorted(set(range(size)) - set(written))[:1]
    assert verdicts_of(report, "data-race") == {"proved" if len(set(written)) == len(written) else "violated"}


def test_interleaved_stores_fill_a_buffer_and_do_not_race():
    parts = [f"tl.store(out_ptr0 + (70*xindex + {at}), tl.load(in_ptr0 + xindex, xmask), xmask)" for at in range(70)]
    stack = copying("k").rsplit("    tl.store", 1)[0] + "".join(f"    {part}\n" for part in parts)
    statements = f"buf0 = {new(600, 70)}", run("k", "x", "buf0", 600), "return (buf0,)"
    report = lint(wrapper([stack], *statements))
    assert report.claims["data-race"]["proved"] == 70
    assert verdicts_of(report, "unwritten-output") == {"proved"}
    report = lint(wrapper([stack.replace("+ 41)", "+ 40)")], *statements))
    assert [finding.witness["element"] for finding in report.findings if finding.rule == "unwritten-output"] == [41]


def test_hundreds_of_stores_side_by_side_are_all_decided():
    parts = [f"tl.store(out_ptr0 + (xindex + {600 * at}), xindex, xmask)" for at in range(300)]
    cat = copying("k").rsplit("    tl.store", 1)[0] + "".join(f"    {part}\n" for part in parts)
    statements = f"buf0 = {new(300, 600)}", run("k", "x", "buf0", 600), "return (buf0,)"
    assert lint(wrapper([cat], *statements)).claims["data-race"]["proved"] == 300
    report = lint(wrapper([cat.replace("+ 179400)", "+ 599)")], *statements))
    assert ("data-race", "error") in found(report)
    assert report.claims["data-race"]["proved"] == 297


def test_an_overrun_does_not_hide_a_race():
    shift = copying("k", source="xindex + 7", mutated=["in_ptr0", "out_ptr0"])
    report = lint(wrapper([shift], run("k", "x", "x", 600), "return (x,)"))
    assert sorted(found(report)) == [("data-race", "error"), ("out-of-bounds", "error")]


@pytest.mark.parametrize(("user", "findings"), [("1", []), ("0", [("data-race", "error")])])
def test_a_load_races_only_in_a_program_that_uses_its_value(user, findings):
    body = (
        "old = tl.load(in_out_ptr0)",
        "if tl.program_id(0) == 1:",
        "    tl.store(in_out_ptr0, old + 1)",
        f"if tl.program_id(0) == {user}:",
        "    tl.store(in_out_ptr0 + 1, old)",
    )
    update = kernel("k", "in_out_ptr0", *body, mutated=["in_out_ptr0"])
    assert found(lint(wrapper([update], run("k", "x", 600), "return (x,)"))) == findings
