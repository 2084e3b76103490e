"""Operators that one side calls, and the other computes in another way."""

import numpy as np
import pytest
from values.compare.wrappers import edited, pointwise, verdict_on

from tritonlint.values.evaluate.attention import attention


def calling(call, item, shape, strides):
    lines = f"buf1 = torch.ops.aten.{call}; buf2 = buf1[{item}]; assert_size_stride(buf2, {shape}, {strides})"
    return edited(pointwise("tmp5 = tmp0 * tmp1"), "return (buf0, )", f"{lines}\n        return (buf2, )")


def test_only_a_stable_sort_orders_ties(tmp_path):
    stable = calling("sort.stable(buf0, stable=True, dim=0, descending=False)", 1, (210, 45), (45, 1))
    unstable = edited(stable, "stable=True", "stable=False")
    assert verdict_on(tmp_path, stable, unstable)["verdict"] == "differs"
    assert verdict_on(tmp_path, unstable, stable)["verdict"] == "same"
    assert verdict_on(tmp_path, unstable, edited(unstable, "tmp0 * tmp1", "2.0 * tmp0 * tmp1"))["verdict"] == "same"


def test_back_ends_of_attention_agree(tmp_path):
    def attending(back_end, options):
        layout = (2, 3, 35, 45), (4725, 1575, 45, 1)
        operands = f"reinterpret_tensor(buf0, {layout[0]}, {layout[1]}, 0), " * 3
        return calling(f"_scaled_dot_product_{back_end}_attention.default({operands}{options})", 0, *layout)

    flash = attending("flash", "0.0, True, scale=0.25")
    assert verdict_on(tmp_path, flash, attending("cudnn", "None, False, 0.0, True, scale=0.25"))["verdict"] == "same"
    with_unused = edited(flash, "buf2 = ", "buf3 = buf1[1]; buf2 = ", "return (buf2, ", "return (buf2, None, ")
    assert verdict_on(tmp_path, flash, with_unused)["verdict"] == "same"
    assert verdict_on(tmp_path, flash, attending("cudnn", "None, False, scale=0.25"))["verdict"] == "differs"
    assert verdict_on(tmp_path, flash, attending("flash", "0.5, True, scale=0.25"))["verdict"] == "unknown"


@pytest.mark.parametrize(("is_causal", "scale"), [(True, None), (False, 0.3)])
def test_attention_is_torchs(is_causal, scale):
    torch = pytest.importorskip("torch")
    *operands, bias = np.random.default_rng(0).normal(size=(4, 2, 3, 8, 8))
    bias = None if is_causal else bias
    tensors = [array if array is None else torch.from_numpy(array) for array in (*operands, bias)]
    expected = torch.nn.functional.scaled_dot_product_attention(*tensors, is_causal=is_causal, scale=scale)
    (found,) = attention(
        {
            **dict(zip(("query", "key", "value"), operands, strict=True)),
            "attn_bias": bias,
            "is_causal": is_causal,
            "scale": scale,
        }
    )
    assert found == pytest.approx(expected.numpy())


def test_topk_has_no_order_for_ties(tmp_path):
    fetched = calling("topk.default(buf0, 3)", 1, (210, 3), (3, 1))
    sliced = calling("sort.stable(buf0, stable=True, descending=True)", 1, (210, 45), (45, 1))
    sliced = edited(sliced, "return (buf2, ", "return (reinterpret_tensor(buf2, (210, 3), (45, 1), 0), ")
    assert verdict_on(tmp_path, fetched, sliced)["verdict"] == "unknown"
    assert verdict_on(tmp_path, fetched, edited(fetched, "(buf0, 3)", "(buf0, 3, -1, False)"))["verdict"] == "differs"


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("aten.cummax.default(buf0, 0)", "aten.cummax(dim=0, self=buf0)", True),
        ("mylib.pair.default(buf0, arg0_1, arg0_1)", "mylib.pair.default(buf0, arg0_1, buf0)", False),
        ("mylib.pair.default(buf0, low=2)", "mylib.pair.default(buf0, high=2)", False),
        ("aten.randint_like.default(buf0, 10)", "aten.randint_like.default(buf0, 1000)", False),
    ],
)
def test_an_unknown_call_goes_by_all_of_its_arguments(tmp_path, before, after, is_same):
    first, second = (calling("CALL", 0, (210, 45), (45, 1)).replace("aten.CALL", call) for call in (before, after))
    assert (verdict_on(tmp_path, first, second)["verdict"] == "same") == is_same


def test_a_sum_casts_before_it_adds(tmp_path):
    def summing(expression):
        return edited(pointwise("tmp5 = tmp0 * tmp1"), "return (buf0, )", f"return ({expression}, )")

    casting = summing("buf0.sum(dim=0, dtype=torch.int64)")
    assert verdict_on(tmp_path, casting, summing("buf0.to(torch.int64).sum(dim=0)"))["verdict"] == "same"
    assert verdict_on(tmp_path, casting, summing("buf0.sum(dim=0).to(torch.int64)"))["verdict"] == "differs"


def after_the_kernel(*lines):
    """Runs these lines on `buf0`. A result that is assigned has its layout, and the last line says what is returned."""
    asserted = [
        f"{line}; assert_size_stride({line.split()[0]}, (210, 45), (45, 1))" if " = " in line else line
        for line in lines[:-1]
    ]
    return edited(pointwise("tmp5 = tmp0 * tmp1"), "return (buf0, )", "; ".join([*asserted, f"return ({lines[-1]}, )"]))


CUSTOM, COPIED = "buf1 = torch.ops.mine.mix.default(buf0)", "buf2 = aten.clone.default(buf0)"


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ((CUSTOM, COPIED, "buf1, buf2"), (COPIED, CUSTOM, "buf1, buf2"), "output 1 differs if a result is made up"),
        ((CUSTOM, "buf2 = aten.abs(buf1)", "buf2"), (CUSTOM, "buf2 = aten.clone(buf1)", "buf2"), "made up"),
        ((CUSTOM, "buf1"), (CUSTOM, "buf3 = buf0; del buf0  # reuse\n        pass", "buf1"), "may return a view"),
        (
            ("buf1 = aten.rand_like(buf0)", "buf2 = aten.randn_like(buf0)", "buf1, buf2"),
            ("buf2 = aten.randn_like(buf0)", "buf1 = aten.rand_like(buf0)", "buf1, buf2"),
            "no such call",
        ),
    ],
    ids=["it may write its operand", "its result may never be negative", "it may view its operand", "random draws"],
)
def test_what_rests_on_an_unknown_call_is_unknown(tmp_path, before, after, reason):
    assert reason in verdict_on(tmp_path, after_the_kernel(*before), after_the_kernel(*after))["reason"]


def test_an_unknown_call_hides_no_difference_that_does_not_rest_on_it(tmp_path):
    before = after_the_kernel(COPIED, CUSTOM, "buf1, buf2")
    assert verdict_on(tmp_path, before, edited(before, "aten.clone", "aten.abs"))["witness"]["output"] == "output 1"


def test_operators_that_are_left_to_torch_are_compared_with_a_kernel(tmp_path):
    fused = pointwise("tmp5 = tl.sigmoid(tmp0 * tmp1) * 2.0 - tl.load(in_ptr0 + 135 + x0) * tmp1")
    row = "row = aten.select.int(buf0, 0, 3); assert_size_stride(row, (45, ), (1, ))"
    lite = after_the_kernel("buf1 = aten.sigmoid(buf0)", "buf2 = aten.mul.Tensor(buf1, 2)", "buf3 = ROW", "buf3")
    lite = edited(lite, "buf3 = ROW", f"{row}; buf3 = aten.sub.Tensor(buf2, row)")
    assert verdict_on(tmp_path, fused, lite)["verdict"] == "same"
    witness = verdict_on(tmp_path, fused, edited(lite, "buf0, 0, 3", "buf0, 0, -3"))["witness"]
    assert [read["count"] for read in witness["reads"]["after"]] == [2, 1]
