"""Each statement that names a layout, fitting and not."""

import pytest
from programs import found, lint, new, wrapper

RULE = "layout-mismatch"
IMAGE = "reinterpret_tensor(x, (2, 10, 30), (300, 30, 1), 0)"
FILTERS = "reinterpret_tensor(x, (4, 10, 3), (30, 3, 1), 0)"
OPTIONS = "stride=(2,), padding=(1,), dilation=(1,), transposed=False, output_padding=(0,), groups=1, bias=None"
CONVOLVED = f"buf0 = extern_kernels.convolution({IMAGE}, {FILTERS}, {OPTIONS})"
GATHERED = "buf0 = torch.ops._c10d_functional.all_gather_into_tensor.default(x, 2, '0')"
TRANSPOSED = "reinterpret_tensor(x, (30, 20), (1, 30), 0)"
SQUARE = f"buf0 = {new(20, 20)}"
# The statements, what fits their gap, and what does not.
CASES = {
    "size-of-a-convolution": (f"{CONVOLVED}; assert_size_stride(buf0, (2, 4, {{}}), (64, 16, 1))", 15, 16),
    "size-of-a-gather": (f"{GATHERED}; assert_size_stride(buf0, ({{}}, 30), (30, 1))", 40, 20),
    "view-of-a-result": (
        f"{CONVOLVED}; assert_size_stride(buf0, (2, 4, 15), (60, 15, 1))\n"
        f"reinterpret_tensor(buf0, (120, ), (1, ), {{}})",
        0,
        1,
    ),
    "type": (f"{SQUARE}; assert_tensor_metadata(buf0, (20, 20), (20, 1), torch.{{}}, '')", "float32", "float16"),
    "copy": (f"{SQUARE}; buf0.copy_(reinterpret_tensor(x, ({{}}, 20), (20, 1), 0), False)", 1, 2),
    "bias": (
        f"{SQUARE}; extern_kernels.addmm(reinterpret_tensor(x, ({{}}, ), (1, ), 0), x, {TRANSPOSED}, out=buf0)",
        20,
        30,
    ),
    "overlap": (
        f"{SQUARE}; extern_kernels.mm(x, {TRANSPOSED}, out=reinterpret_tensor(buf0, (20, 20), ({{}}, 1), 0))",
        20,
        0,
    ),
    "seeds": (f"buf0 = {new(3, dtype='i64')}; aten.randint.low_out(0, 9, [{{}}], out=buf0)", 3, 2),
}


def findings_of(statements):
    return found(lint(wrapper([], statements, "return ()")))


@pytest.mark.parametrize(("statements", "right", "wrong"), CASES.values(), ids=CASES)
def test_a_contradiction_is_an_error(statements, right, wrong):
    assert findings_of(statements.format(right)) == []
    assert findings_of(statements.format(wrong)) == [(RULE, "error")]


@pytest.mark.parametrize(
    ("strides", "offset", "is_wrong"),
    [((3, 128, 16, 1), 8, False), ((0, 0, 8, 1), 0, False), ((256, 128, 12, 1), 0, True), ((256, 128, 16, 1), 1, True)],
)
def test_cudnn_attention_needs_aligned_rows(strides, offset, is_wrong):
    """On an H200, a row stride of 11 or 12 and an offset of 1 gave wrong numbers, and a row stride of 16 right ones."""
    views = (
        f"reinterpret_tensor(x, (1, 2, 8, 8), {layout})" for layout in ("(128, 64, 8, 1), 0", f"{strides}, {offset}")
    )
    call = "aten._scaled_dot_product_cudnn_attention.default({0}, {0}, {1}, None, False)".format(*views)
    assert findings_of(f"buf0 = {call}") == [(RULE, "warning")] * is_wrong


def test_an_input_may_be_a_part_of_a_larger_storage():
    assert findings_of("reinterpret_tensor(x, (600, ), (1, ), 1)") == [(RULE, "warning")]
