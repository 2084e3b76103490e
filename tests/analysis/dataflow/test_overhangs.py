"""What a tensor descriptor writes past the end of a row. An H100 writes the block's values up to the next 16 bytes."""

import pytest
from programs import copying, found, kernel, lint, new, run, verdicts_of, wrapper

RULE = "clobbered-buffer"


def described(length, method="store", capability=90):
    body = (
        f"rows = tl.make_tensor_descriptor(out_ptr0, [{length}], [1], [16])",
        f"rows.{method}([0], tl.load(in_ptr0 + tl.arange(0, 16)))",
    )
    text = kernel("described", "in_ptr0 out_ptr0", *body, mutated=["out_ptr0"])
    return text.replace("index=0", f"index=0, cc={capability}")


def part(length, start, of="buf0"):
    return f"reinterpret_tensor({of}, ({length}, ), (1, ), {start})"


def verdict(kernels, *statements):
    report = lint(wrapper([*kernels, copying("copy")], *statements))
    return found(report) or verdicts_of(report, RULE)


def cat(length, is_described_first, **options):
    launches = [run("copy", "x", part(2, length), 2), run("described", "x", part(length, 0), 1)]
    in_order = reversed(launches) if is_described_first else launches
    return verdict([described(length, **options)], f"buf0 = {new(length + 2)}", *in_order, "return (buf0, )")


@pytest.mark.parametrize("length", [1, 5, 6, 15])
def test_the_next_part_of_a_cat_is_lost_only_if_it_was_written_first(length):
    assert cat(length, is_described_first=False) == [(RULE, "error")]
    assert cat(length, is_described_first=True) == {"proved"}


def test_whole_chunks_and_older_gpus_write_nothing_more():
    assert not cat(8, is_described_first=False)
    assert not cat(5, is_described_first=False, capability=80)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (["return (buf0, )"], [(RULE, "error")]),
        ([f"return ({part(5, 0)}, {part(4, 8)})"], {"proved"}),
        ([run("copy", "x", part(3, 5), 3), "return (buf0, )"], {"proved"}),
        ([run("copy", "x", part(2, 5), 2), "return (buf0, )"], [(RULE, "error")]),
        (["torch.ops.mine.f.default(buf0)", "return ()"], {"unknown"}),
    ],
)
def test_the_bytes_matter_only_if_they_are_read_before_they_are_written_again(after, expected):
    before = f"buf0 = {new(12)}", run("copy", "x", "buf0", 12), run("described", "x", "buf0", 1)
    assert verdict([described(5)], *before, *after) == expected


@pytest.mark.parametrize(("step", "expected"), [(1, [(RULE, "error")]), (-1, {"unknown"})])
def test_within_one_launch_a_later_store_may_come_last(step, expected):
    stores = (
        "tl.store(out_ptr0 + 5, 1.0)",
        "tl.make_tensor_descriptor(out_ptr0, [5], [1], [8]).store([0], tl.load(in_ptr0 + tl.arange(0, 8)))",
    )
    statements = f"buf0 = {new(6)}", run("both", "x", "buf0", 1), "return (buf0, )"
    assert verdict([kernel("both", "in_ptr0 out_ptr0", *stores[::step])], *statements) == expected


def test_an_atomic_may_add_zeros():
    before = f"buf0 = {new(12)}", run("copy", "x", "buf0", 12), run("described", "x", "buf0", 1)
    assert verdict([described(5, "atomic_add")], *before, "return (buf0, )") == {"unknown"}


def test_the_end_of_an_allocation_and_the_padding_of_rows_are_free():
    assert verdict([described(5)], f"buf0 = {new(5)}", run("described", "x", "buf0", 1), "return (buf0, )") == {
        "proved"
    }
    body = "tl.make_tensor_descriptor(out_ptr0, [3, 5], [8, 1], [4, 8]).store([0, 0], tl.zeros([4, 8], tl.float32))"
    statements = f"buf0 = {new(3, 5, strides=(8, 1))}", run("rows", "buf0", 1), "return (buf0, )"
    assert verdict([kernel("rows", "out_ptr0", body)], *statements) == {"proved"}


def test_an_input_loses_its_own_elements_and_perhaps_those_of_its_base():
    source = f"buf0 = {new(16)}", run("copy", "x", "buf0", 16)
    assert verdict([described(5)], *source, run("described", "buf0", "x", 1), "return ()") == [(RULE, "error")]
    at_its_end = run("described", "buf0", part(5, 592, of="x"), 1)
    text = wrapper([described(5), copying("copy")], *source, at_its_end, "return ()")
    report = lint(text.replace("(20, 30), (30, 1)", "(597, ), (1, )"))
    assert not report.findings and "unknown" in verdicts_of(report, RULE)
