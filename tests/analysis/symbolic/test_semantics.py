"""Triton's rules, one small kernel at a time: what must be found, and the look-alikes that must stay quiet."""

import textwrap

import pytest

import tritonlint

TORCH_2_11 = "'grid_type': 'Grid1D', 'mutated_arg_names': [], 'mix_order_reduction_allow_multi_stages': True"
WRAPPER = """\
import triton
import triton.language as tl

{comment}
@triton_heuristics.{heuristic}(
    size_hints={{'x': 1024}},
    triton_meta={{'signature': {{'in_ptr0': '*{source}', 'out_ptr0': '*{target}', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}},
        'device': DeviceProperties(type='cuda', index=0, cc=90), 'constants': {constants}, 'configs': [{{}}]}},
    inductor_meta={{{inductor}}},
)
@triton.jit
def kernel(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xoffset = tl.program_id(0) * XBLOCK
    xindex = xoffset + tl.arange(0, XBLOCK)[:]
    xmask = xindex < xnumel
    x0 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), xmask)
{body}

def call(args):
    arg0_1, = args
    assert_size_stride(arg0_1, (1000, ), (1, ))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        buf0 = empty_strided_cuda({shape}, (1000, 1), torch.{dtype})
        {stream} = get_raw_stream(0)
        kernel.run({arguments}, stream={stream})
    return (buf0, )
"""  # noqa: E501
DEFAULTS = {
    "comment": "",
    "stream": "stream0",
    "heuristic": "pointwise",
    "source": "fp32",
    "target": "fp32",
    "dtype": "float32",
    "shape": "(1, 1000)",
    "constants": "{}",
    "inductor": TORCH_2_11,
    "arguments": "arg0_1, buf0, 1000",
}
HAND_WRITTEN = {
    "heuristic": "user_autotune",
    "constants": "{'XBLOCK': 128}",
    "inductor": "'grid_type': 'FixedGrid', 'fixed_grid': [8, 1, 1]",
}


def lint(body, **changes):
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    # These bodies do not bother to fill the output.
    unfilled = ["uninitialized-read", "unwritten-output"]
    report = tritonlint.lint_source(WRAPPER.format(body=body, **{**DEFAULTS, **changes}), ignore=unfilled)
    assert not report.skipped
    assert report.launches == 1
    return report


def stored(value, **changes):
    return lint(f"tl.store(out_ptr0 + (x0), {value}, xmask)", **changes)


def found(report):
    return [(finding.severity, finding.rule) for finding in report.findings]


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("libdevice.pow(tmp0, tmp0.to(tl.float64))", "not float32 and float64"),
        ("libdevice.pow(x0, 2.0)", "not int32 and float32"),
        ("libdevice.isnan(x0)", "not int32"),
        ("libdevice.ldexp(tmp0, tmp0)", "an int32 exponent"),
        ("tl.sqrt_rn(tmp0.to(tl.float64))", "takes float32, not float64"),
        ("tl.sigmoid(tmp0.to(tl.float16))", "not float16"),
        ("xoffset.to(tl.int64) if xoffset < 5 else xnumel", "one type, not int64 and int32"),
        ("~tmp0", "no `~`"),
        ("x0 ** 2", "no `**`"),
        ("(5).to(tl.float32)", "no `.to`"),
        ("tl.full([1], 1.5, tl.int32)", "int32 of 1.5"),
        ("tl.load(in_ptr0 + (x0), x0)", "must be int1"),
        ("tmp0.to(tl.float8e4b8)", "NVIDIA"),
        ("tl.atomic_add(out_ptr0.to(tl.pointer_type(tl.int16)) + x0, 1, xmask)", "no atomic_add on int16"),
        ("triton_helpers.div_floor_integer(tmp0, tmp0)", "no `//`"),
        ("tl.dot(tl.zeros([16, 16], tl.float32), tl.zeros([16, 16], tl.bfloat16))", "one type"),
    ],
)
def test_what_triton_refuses_is_an_invalid_operation(value, complaint):
    report = stored(value)
    assert found(report) == [("error", "invalid-operation")]
    assert complaint in report.findings[0].message


@pytest.mark.parametrize(
    "value",
    [
        "libdevice.pow(tmp0, 2)",
        "tl.full([1], 0.0, tl.int32)",
        "(libdevice.signbit(x0) != 0) if (x0).dtype is tl.float32 else x0 < 0",
        "libdevice.sqrt(x0) if x0.dtype.is_floating() else x0",
        "((x0*1103515245 + 12345) & 2147483647).to(tl.float32)",
        "tl.load(in_ptr0 + (x0*1073741824*4 + x0 - x0*1073741824*4), xmask)",
    ],
)
def test_look_alikes_stay_quiet_and_proved(value):
    report = stored(value)
    assert found(report) == []
    assert report.accesses["unknown"] == 0


def iota(dtype):
    return f"#   %iota : call_function[target=torch.ops.prims.iota.default](kwargs = {{dtype: torch.{dtype}}})"


@pytest.mark.parametrize(
    ("value", "comment", "severity"),
    [
        ("(7000000*x0).to(tl.int64)", "", "error"),
        ("(7000000*x0).to(tl.int64)", iota("int32"), "warning"),
        ("(7000000*x0).to(tl.float32)", "", "warning"),
        ("(7000000*x0).to(tl.float32)", iota("int64"), "error"),
        ("(7000000*x0).to(tl.float32)", iota("int64") + "\n#   convert_element_type(%mul, torch.int32)", "warning"),
        ("libdevice.trunc(3e6*xnumel.to(tl.float64)).to(tl.int32)", "", "error"),
    ],
)
def test_a_wrapped_value_is_an_error_unless_the_program_may_have_asked_for_int32(value, comment, severity):
    assert found(stored(value, comment=comment)) == [(severity, "int32-overflow")]


def test_a_constant_that_wraps_matters_only_if_it_changes_the_branch():
    body = "M = {}\nN = 65536\nif M * N == 0:\n    return\ntl.store(out_ptr0 + (x0), tmp0, xmask)"
    assert lint(body.format(70000)).accesses == {"proved": 2, "proved_at_example": 0, "violated": 0, "unknown": 0}
    assert found(lint(body.format(65536))) == [("error", "int32-overflow")]


def test_an_unsigned_loop_bound_is_said_to_stop_the_loop():
    (finding,) = lint("n = 3000000000\nfor k in range(0, n):\n    tl.store(out_ptr0 + (x0), tmp0, xmask)").findings
    assert finding.rule == "int32-overflow"
    assert "so the loop never runs" in finding.message


def test_any_store_to_an_empty_buffer_is_out_of_bounds():
    (finding,) = stored("tmp0", shape="(0, 1000)").findings
    assert "writes out_ptr0[0], but its buffer is empty" in finding.message


@pytest.mark.parametrize(("arguments", "passed"), [("arg0_1, 7, 1000", "a number"), ("arg0_1, buf0, 0.5", "a float")])
def test_an_argument_of_the_wrong_kind(arguments, passed):
    (finding,) = stored("tmp0", arguments=arguments).findings
    assert finding.rule == "signature-type"
    assert finding.message.endswith(passed)


def test_each_branch_is_judged_with_the_buffer_that_it_picks():
    body = """
        if xoffset < 0 + xnumel // 2:
            chosen = in_ptr0
        else:
            chosen = out_ptr0
        tl.load(chosen + (x0), xmask)
    """
    assert lint(body).accesses["proved"] == 2
    (finding,) = lint(body, shape="(0, 1000)").findings
    assert finding.witness["pointer"] == "out_ptr0"


def test_a_lock_excuses_a_hand_written_update():
    update = "tl.store(out_ptr0, tl.load(out_ptr0) + 1)"
    assert found(lint(update, **HAND_WRITTEN)) == [("error", "data-race")]
    locked = f"while tl.atomic_cas(in_ptr0, 0, 1) == 1:\n    pass\n{update}\ntl.atomic_xchg(in_ptr0, 0)"
    assert found(lint(locked, **HAND_WRITTEN)) == []


@pytest.mark.parametrize(
    ("check", "index", "expected", "unknown"),
    [
        ("(0 <= tmp0) & (tmp0 < 1000)", "tmp0", [], 0),
        ("(0 <= tmp0) & (tmp0 < 1001)", "tmp0", [("warning", "out-of-bounds")], 0),
        ("(0 <= tmp0) & (tmp0 < 9)", "tmp0 + 2*x0", [("error", "out-of-bounds")], 0),
        ("(0 <= tmp0) & (tmp0 < 9)", "tmp0 - 4", [], 1),
    ],
)
def test_an_assert_bounds_an_index_from_memory(check, index, expected, unknown):
    report = lint(f"tl.device_assert(({check}) | ~(xmask))\ntl.load(out_ptr0 + ({index}), xmask)", source="i64")
    assert (found(report), report.accesses["unknown"]) == (expected, unknown)


def test_an_unknown_function_that_is_given_a_pointer_is_an_unknown_access():
    report = lint("triton_helpers.something_new(out_ptr0, tmp0)")
    assert report.accesses == {"proved": 1, "proved_at_example": 0, "violated": 0, "unknown": 1}


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("tl.full([1], 1.0, tl.float8e5)", "float8e5 of 1.0"),
        ("triton_helpers.select_one(x0.to(tl.int16), xmask, dim=-1, keep_dims=True)", "back to int16"),
    ],
)
def test_what_torch_2_12_mended_is_refused_only_in_a_wrapper_of_2_11(value, complaint):
    (finding,) = stored(value).findings
    assert finding.rule == "invalid-operation" and complaint in finding.message
    assert found(stored(value, stream="raw_stream0")) == []


@pytest.mark.parametrize(
    ("dtype", "inner", "release", "refused"),
    [
        ("float16", 8, "", True),
        ("float16", 16, "", False),
        ("int8", 16, "", True),
        ("float32", 8, "", True),
        ("float32", 8, ", 'batch_invariant': False", False),
    ],
)
def test_a_dot_has_a_least_inner_extent(dtype, inner, release, refused):
    body = f"tl.dot(tl.zeros([16, {inner}], tl.{dtype}), tl.zeros([{inner}, 16], tl.{dtype}))"
    assert found(lint(body, inductor=TORCH_2_11 + release)) == [("error", "block-shape")] * refused


@pytest.mark.parametrize(
    ("cast", "expected"),
    [
        ("tmp1 = tmp1.to(tl.int8)", [("warning", "int32-overflow")]),
        ("tmp1 = tmp1.to(tl.int16)", []),
        ("tmp2 = tmp1.to(tl.int8)", []),
    ],
)
def test_only_inductors_own_cast_of_an_argmax_must_hold_every_position(cast, expected):
    assert (
        found(lint(f"_, tmp1 = triton_helpers.max_with_index(tl.where(xmask, tmp0, float('-inf')), x0, 0)\n{cast}"))
        == expected
    )


@pytest.mark.parametrize(
    ("arguments", "unknown"),
    [
        ("1000, 1000, 1, 0, tl.int64, False, None, None, None", 0),
        ("100, 1000, 1, 100*(x0 % 10), tl.int64, False, None, None, None", 0),
        ("tl.int64, False, 1000, [XBLOCK]", 0),
        ("1001, 1001, 1, 0, tl.int64, False, None, None, None", 2),
    ],
)
def test_a_binary_search_stays_in_its_boundaries_and_bounds_its_result(arguments, unknown):
    search = f"tmp1 = triton_helpers.bucketize_binary_search(tmp0, in_ptr0, {arguments})"
    report = lint(f"{search}\ntl.load(out_ptr0 + (tmp1 - 1), xmask & (tmp1 > 0))")
    assert (found(report), report.accesses["unknown"]) == ([], unknown)


def test_a_binary_search_through_unknown_boundaries_is_not_proved_by_its_sorter():
    arguments = "tl.something_new(), 1000, 1000, 1, 0, tl.int64, False, in_ptr0, 1, 0"
    report = lint(f"triton_helpers.bucketize_binary_search(tmp0, {arguments})", source="i64")
    assert report.accesses == {"proved": 1, "proved_at_example": 0, "violated": 0, "unknown": 1}
