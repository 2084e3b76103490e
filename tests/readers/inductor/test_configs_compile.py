"""Every config that Inductor compiles must compile, under every release that may have written the kernel."""

import re

import pytest
from paths import FIXTURES

import tritonlint

RELEASE = FIXTURES / "releases/torch-2.14.1"
REDUCTION = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics

@triton_heuristics.{heuristic}(
    size_hints={hints},
    reduction_hint=ReductionHint.{hint},
    triton_meta={{'signature': {{'in_ptr0': '*fp32', 'xnumel': 'i32'}}, 'constants': {{}}}},
    inductor_meta={{'grid_type': 'Grid1D', 'backend_hash': '0', {meta}}},
)
@triton.jit
def triton_per_fused_sum_0(in_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tmp0 = tl.load(in_ptr0 + xindex, xindex < xnumel)
    {line}

def call(args):
    x, = args
    assert_size_stride(x, (8192, ), (1, ))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        triton_per_fused_sum_0.run(x, 8192, stream=get_raw_stream(0))
        return (x, )
"""
DESCRIPTOR = "tl.make_tensor_descriptor(in_ptr0, shape=[8192], strides=[1], block_shape=[XBLOCK]).load([0])"
POINTWISE = {"heuristic": "pointwise", "hints": {"x": 8192}}
TORCH_2_13_TO_2_15, TORCH_2_16 = "'batch_invariant': False", "'max_autotune_reduction': False"


def linted(line, heuristic="persistent_reduction", hints=None, hint="INNER", meta=TORCH_2_16):
    hints = hints or {"x": 8192, "r0_": 128}
    return tritonlint.lint_source(REDUCTION.format(line=line, heuristic=heuristic, hints=hints, hint=hint, meta=meta))


def found_in(report):
    return [f"{finding.severity} {finding.rule}" for finding in report.findings]


@pytest.mark.parametrize(
    ("line", "rule"), [(DESCRIPTOR, "block-shape"), ("tl.static_assert(XBLOCK >= 4)", "invalid-operation")]
)
@pytest.mark.parametrize(
    ("options", "severity"),
    [
        ({}, "error"),
        ({"hint": "OUTER"}, "warning"),  # it takes only its largest block, and which that is depends on the release
        ({"meta": f"{TORCH_2_16}, 'tma_min_block_sizes': {{'XBLOCK': 4}}"}, None),
        ({"meta": f"{TORCH_2_16}, 'tma_min_block_sizes': {{'XBLOCK': 2}}"}, "warning"),
        (POINTWISE, None),
        ({**POINTWISE, "meta": f"{TORCH_2_16}, 'coordinate_descent_tuning': True"}, None),  # which drops what fails
        ({**POINTWISE, "hints": {"x": 2}}, "error"),
    ],
)
def test_a_line_that_fails_at_small_blocks(line, rule, options, severity):
    assert found_in(linted(line, **options)) == ([f"{severity} {rule}"] if severity else [])


def test_a_block_of_an_unknown_heuristic_is_not_accused():
    assert found_in(linted("tl.static_assert(XBLOCK >= 4)", hints={"y": 8192})) == []


def test_one_config_of_a_users_kernel_that_fails_a_static_assert_fails_all():
    text = (RELEASE / "user_kernel.py").read_text().replace("'constants': {'BLOCK': 256}", "'constants': {}")
    text = text.replace("configs=[],", "configs=[{'BLOCK': 256}, {'BLOCK': 512}],")
    assert found_in(tritonlint.lint_source(text)) == []
    asserting = re.sub(r"(?m)^( +)lanes = ", r"\1tl.static_assert(BLOCK <= 256)\n\g<0>", text)
    assert found_in(tritonlint.lint_source(asserting)) == ["error invalid-operation"]


@pytest.mark.parametrize(
    ("line", "in_doubt", "settled"),
    [
        ("tmp1 = 0 < xindex < 5", TORCH_2_13_TO_2_15, TORCH_2_16),
        ("tmp1 = tl.load(in_ptr0 + tl.arange(0, 1), xindex < 0)", "", TORCH_2_16),
    ],
)
def test_nothing_is_proved_that_one_candidate_release_refuses(line, in_doubt, settled):
    assert linted(line, meta=settled, **POINTWISE).accesses["unknown"] == 0
    report = linted(line, meta=in_doubt, **POINTWISE)
    assert report.accesses["proved"] == report.accesses["violated"] == 0
    assert "does not say which release" in report.files[0].listed[0].reason
