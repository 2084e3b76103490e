"""A call's arguments are bound once, however it is spelled, and an operator without a row may do anything."""

import pytest
from programs import copying, found, lint, new, run, wrapper

from tritonlint.core.aten.table import resolve
from tritonlint.core.graph.dtypes import FP16
from tritonlint.core.graph.memory import Tensor

A, B, C = Tensor(), Tensor(), Tensor()


def test_positional_and_keyword_spellings_are_equal():
    expected = ("aten.topk.default", {"self": A, "k": 3, "dim": -1, "largest": True, "sorted": True})
    assert resolve("aten.topk.default", [A, 3], {}) == expected
    assert resolve("aten.topk", [A], {"sorted": 1, "k": 3}) == expected
    assert resolve("aten.topk.default", [A, 3, -1, 1, 1], {}) == expected


@pytest.mark.parametrize(
    ("spelled", "args", "keywords", "row_name"),
    [
        ("aten.add", [A, B], {}, "aten.add.Tensor"),
        ("aten.add", [A, 2], {}, "aten.add.Scalar"),
        ("aten.add.Tensor", [A, 2], {}, "aten.add.Tensor"),
        ("aten.sum", [A], {"dim": 0}, "aten.sum.dim_IntList"),
        ("aten.to", [A, FP16], {}, "aten.to.dtype"),
        ("aten.permute", [A, 1, 0], {}, "aten.permute.default"),
        ("aten.mm.out", [A, B], {"out": C}, "aten.mm.default"),
        ("extern_kernels.mm_dtype", [A, B], {"out_dtype": FP16, "out": C}, "aten.mm.dtype"),
        ("aten._scaled_dot_product_efficient_attention.default", [A, B, C, True, True], {}, "@2.0"),
        (
            "higher_order.graphsafe_run_with_rng_state",
            ["torch.ops.aten.rand.default", [4]],
            {"rng_state": A},
            "aten.rand.default",
        ),
    ],
)
def test_the_arguments_pick_the_overload(spelled, args, keywords, row_name):
    assert resolve(spelled, args, keywords).row_name.endswith(row_name)


@pytest.mark.parametrize(
    ("spelled", "args", "keywords"),
    [
        ("mylib.scale_.default", [A, A, 2.5], {"b": B, "a": FP16}),
        ("aten.topk.default", [A], {}),
        ("aten.topk.default", [A, 3], {"k": 3}),
        ("aten.topk.default", [A, 3], {"scratch": B}),
        ("aten.topk.of_the_future", [A, 3], {}),
    ],
)
def test_a_call_that_no_row_takes_keeps_its_arguments_as_written(spelled, args, keywords):
    assert resolve(spelled, args, keywords) == ("", {**dict(enumerate(args)), **keywords})


def verdicts(report, rule):
    return {verdict for verdict, count in report.claims[rule].items() if count}


def reusing_the_operand_of(call):
    """The result of the call is read after its operand's storage has gone to another buffer."""
    return lint(
        wrapper(
            [copying("double")],
            f"buf0 = {new(20, 30)}",
            run("double", "x", "buf0", 600),
            f"buf1 = {call}",
            "assert_size_stride(buf1, (20, 30), (30, 1))",
            "buf2 = buf0; del buf0  # reuse",
            run("double", "x", "buf2", 600),
            f"buf3 = {new(20, 30)}",
            run("double", "buf1", "buf3", 600),
            "return (buf2, buf3)",
        )
    )


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("torch.ops.aten.cumsum.default(buf0, 0)", {"proved"}),
        ("torch.ops.aten.reshape.default(buf0, [20, 30])", {"proved", "unknown"}),
        ("torch.ops.aten.operator_of_the_future.default(buf0)", {"proved", "unknown"}),
        ("torch.ops.mylib.clone.default(3, [x, buf0])", {"proved", "unknown"}),
        ("torch.ops.mylib.pair.default(buf0)[1]", {"proved", "unknown"}),
        ("torch.ops.aten.alias.default(buf0)", {"proved", "violated"}),
    ],
)
def test_a_result_that_may_be_a_view_is_not_proved_intact(call, expected):
    assert verdicts(reusing_the_operand_of(call), "clobbered-buffer") == expected


@pytest.mark.parametrize(
    ("call", "is_read"),
    [
        ("aten.bernoulli.default(buf0)", True),
        ("aten.bernoulli.p(buf0, 0.5)", False),
        ("aten.poisson.default(buf0)", True),
        ("aten.avg_pool2d_backward.default(x, buf0, [1], [1], [0], False, True, None)", False),
        ("aten.addmm.default(buf0, x, x, beta=0)", False),
        ("aten.addmm.default(buf0, x, x)", True),
        ("aten.index_reduce.default(buf0, 0, x, x, 'prod', include_self=False)", False),
        ("aten.scatter_reduce.two(buf0, 0, x, x, 'prod')", True),
        ("aten.scatter_.reduce(buf0, 0, x, x, reduce='add')", True),
        ("aten.operator_of_the_future_.default(buf0)", False),
    ],
)
def test_only_the_row_says_whether_an_operand_is_read(call, is_read):
    reading = f"buf0 = {new(20, 30)}", f"buf2 = torch.ops.{call}"
    launching = f"buf1 = {new(20, 30)}", run("double", "x", "buf1", 600)
    report = lint(wrapper([copying("double")], *reading, *launching, "return (buf1, buf2, )"))
    assert found(report) == [("uninitialized-read", "warning")] * is_read
