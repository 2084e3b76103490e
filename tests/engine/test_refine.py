"""Accesses that only the rest of the program decides."""

import pytest
from paths import FIXTURES
from programs import copying, found, kernel, lint, new, run, wrapper

GATHER = kernel(
    "gather",
    "ids:i64 in_ptr0 out_ptr0",
    "tl.store(out_ptr0 + xindex, tl.load(in_ptr0 + tl.load(ids + xindex, xmask), xmask), xmask)",
)


def unknown_in_gather(kernels, *statements):
    """`ids` has 600 indices into 600 elements."""
    gather = f"out = {new(600)}", run("gather", "ids", "x", "out", 600), "return (out,)"
    report = lint(wrapper([GATHER, *kernels], *statements, *gather))
    assert found(report) == []
    return report.accesses["unknown"]


@pytest.mark.parametrize(("value", "unknown"), [("599 - xindex", 0), ("600 - xindex", 1), ("xindex - 1", 1)])
def test_stored_integers_keep_their_range(value, unknown):
    make = kernel("make", "ids:i64", f"tl.store(ids + xindex, {value}, xmask)")
    assert unknown_in_gather([make], f"ids = {new(600, dtype='i64')}", run("make", "ids", 600)) == unknown


@pytest.mark.parametrize(("factor", "unknown"), [(2, 0), (3, 1)])
def test_a_range_passes_through_several_launches(factor, unknown):
    make = kernel("make", "ids:i64", "tl.store(ids + xindex, xindex // 2, xmask)")
    scale = kernel("scale", "a:i64 b:i64", f"tl.store(b + xindex, {factor} * tl.load(a + xindex, xmask), xmask)")
    buffers = [f"{name} = {new(600, dtype='i64')}" for name in ("half", "ids")]
    launches = run("make", "half", 600), run("scale", "half", "ids", 600)
    assert unknown_in_gather([make, scale], *buffers, *launches) == unknown


@pytest.mark.parametrize(
    ("statements", "unknown"),
    [
        (["ids = aten.sort.stable(x, stable=True, dim=1)[1]"], 0),
        (["ids = aten.topk.default(x, 30)[1]"], 0),
        (["ids = aten.randperm.default(600)"], 0),
        (["ids = aten.randperm.default(601)"], 1),
        (["ids = aten.nonzero.default(x)", "assert_size_stride(ids, (300, 2), (2, 1))"], 0),
        (["ids = aten.randperm.default(600)", "torch.ops.mine.shuffle.default(ids)"], 1),
    ],
)
def test_operators_give_indices_of_known_range(statements, unknown):
    assert unknown_in_gather([], *statements) == unknown


IMAGE = "reinterpret_tensor(x, (2, 10, 30), (300, 30, 1), 0)"
FILTERS = "reinterpret_tensor(x, (4, 10, 3), (30, 3, 1), 0)"
HEADS = "reinterpret_tensor(x, (2, 3, 10, 10), (300, 100, 10, 1), 0)"
CONVOLUTION = "stride=(2,), padding=(1,), dilation=(1,), transposed=False, output_padding=(0,), groups=1, bias=None"
BACKWARD = f"aten.convolution_backward(x, {IMAGE}, {FILTERS}, [4], [1], [0], [1], False, [0], 1, [True, True, True])"


def reading(result, count, *after):
    statements = f"buf0 = {result}", f"out = {new(count)}", run("copy", "buf0", "out", count), *after, "return (out,)"
    return lint(wrapper([copying("copy")], *statements))


@pytest.mark.parametrize(
    ("result", "count", "past_it"),
    [
        (f"extern_kernels.convolution({IMAGE}, {FILTERS}, {CONVOLUTION})", 2 * 4 * 15, "violated"),
        (f"{BACKWARD}[0]", 600, "violated"),
        (f"{BACKWARD}[1]", 120, "violated"),
        (f"aten._scaled_dot_product_flash_attention({HEADS}, {HEADS}, {HEADS})[0]", 600, "violated"),
        (f"aten._scaled_dot_product_flash_attention({HEADS}, {HEADS}, {HEADS})[1]", 60, "unknown"),  # may be padded
        (f"aten.sum.dim_IntList({HEADS}, [1, -1])", 20, "violated"),
    ],
)
def test_a_result_without_an_assert_has_the_size_that_its_operands_give(result, count, past_it):
    assert reading(result, count).accesses["proved"] == 2
    report = reading(result, count + 1)
    assert report.accesses[past_it] == 1
    assert found(report) == [("out-of-bounds", "error")] * (past_it == "violated")


def test_a_later_view_stands_in_for_an_assert_as_an_assumption():
    view = "aten.sum(reinterpret_tensor(buf0, (5, 20), (20, 1), 0))"
    (file,) = reading("torch.ops.mine.op.default(x)", 100, view).files
    assert [("views" in reason, count) for reason, count in file.example_only.items()] == [(True, 1)]
    report = reading("torch.ops.mine.op.default(x)", 101, view)
    assert (found(report), report.accesses["unknown"]) == ([], 1)


FLEX = (FIXTURES / "releases" / "torch-2.11.0" / "flex_attention_with_jumps.py").read_text()


def test_flex_attentions_loads_after_a_jump_are_decided():
    assert lint(FLEX).accesses["unknown"] == 0
    assert "(SPARSE_BLOCK_MULTIPLE - 1) * BLOCK" in FLEX
    overshoots = lint(FLEX.replace("(SPARSE_BLOCK_MULTIPLE - 1) * BLOCK", "SPARSE_BLOCK_MULTIPLE * BLOCK"))
    assert overshoots.accesses["unknown"] > 0
