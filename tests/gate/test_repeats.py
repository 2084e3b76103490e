"""A known fault must not hide the same fault at one more launch or access, in a baseline or in `diff`."""

import json

import pytest
from commands import invoke, json_of

WRAPPER = """
import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics

@triton_heuristics.pointwise(
    size_hints={{'x': 1024}},
    triton_meta={{'signature': {{'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'xnumel': 'i32'}}, 'constants': {{}}}},
    inductor_meta={{'grid_type': 'Grid1D', 'mutated_arg_names': []}},
)
@triton.jit
def triton_poi_fused_mul_0(in_ptr0, out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    xmask = xindex < xnumel
    tmp0 = tl.load(in_ptr0 + (xindex), xmask)
    tmp1 = tl.load(in_ptr0 + (xindex + {shift}), xmask)
    tl.store(out_ptr0 + (xindex), tmp0 * tmp1, xmask)

def call(args):
    x, = args
    assert_size_stride(x, ({length}, ), (1, ))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
"""
LAUNCH = """\
        buf{0} = empty_strided_cuda(({1}, ), (1, ), torch.{3})
        triton_poi_fused_mul_0.run(x, buf{0}, {2}, stream=get_raw_stream(0))
"""


def wrapper(*launches, length=1000, shift=0):
    """Each launch is its buffer's length, its count and, if it is not float32, its buffer's type."""
    lines = (LAUNCH.format(number, *(*launch, "float32")[:3]) for number, launch in enumerate(launches))
    return WRAPPER.format(length=length, shift=shift) + "".join(lines)


RIGHT, SHORT, FAR_SHORTER, FURTHER, HALF = (600, 600), (599, 600), (16, 600), (599, 900), (600, 600, "float16")
WORSE = {
    "a far shorter buffer": (wrapper(SHORT, RIGHT), wrapper(SHORT, FAR_SHORTER)),
    "the same, at the earlier launch": (wrapper(RIGHT, SHORT), wrapper(FAR_SHORTER, SHORT)),
    "a larger count": (wrapper(SHORT, RIGHT), wrapper(SHORT, FURTHER)),
    "an equal overrun": (wrapper(SHORT, RIGHT), wrapper(SHORT, SHORT)),
    "the thirteenth launch": (wrapper(*[SHORT] * 12, RIGHT), wrapper(*[SHORT] * 13)),
    "a wrong type": (wrapper(HALF, RIGHT), wrapper(HALF, HALF)),
    "another access": (wrapper(RIGHT, length=599, shift="0 - xindex"), wrapper(RIGHT, length=599, shift=300)),
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(tmp_path, before, after, *, counts_launches=True):
    (tmp_path / "before.py").write_text(before)
    (tmp_path / "after.py").write_text(after)
    assert invoke("before.py", "--write-baseline", "baseline.json").exit_code == 0
    if not counts_launches:  # as commit 0fda1a5 wrote it
        stored = json.loads((tmp_path / "baseline.json").read_text())
        findings = [{**entry, "count": 1} for entry in stored["findings"]]
        (tmp_path / "baseline.json").write_text(json.dumps({**stored, "per_launch": False, "findings": findings}))


def status_of(name):
    return invoke(name, "--baseline", "baseline.json").exit_code


@pytest.mark.parametrize("case", WORSE)
def test_a_baseline_hides_what_it_lists_and_no_more(case, tmp_path):
    record(tmp_path, *WORSE[case])
    assert (status_of("before.py"), status_of("after.py")) == (0, 1)


@pytest.mark.parametrize("case", WORSE)
def test_diff_fails_one_way_only(case, tmp_path):
    record(tmp_path, *WORSE[case])
    assert invoke("diff", "before.py", "after.py").exit_code == 1
    assert invoke("diff", "after.py", "before.py").exit_code == 0
    assert invoke("diff", "after.py", "after.py").exit_code == 0


def test_only_a_launch_with_other_numbers_is_a_finding_of_its_own():
    findings = json_of("-", stdin=wrapper(SHORT, FAR_SHORTER, SHORT, FAR_SHORTER, SHORT))["findings"]
    assert [(finding["witness"]["end"], finding["count"]) for finding in findings] == [(599, 3), (16, 2)]
    assert invoke("-", stdin=wrapper(SHORT, FAR_SHORTER)).stdout.count("error[out-of-bounds]") == 2


@pytest.mark.parametrize("launches", [[SHORT] * 12, [SHORT, (100, 300), (700, 1000)], [HALF, (600, 600, "int8")]])
def test_an_old_baseline_hides_every_launch_of_the_listed_fault(launches, tmp_path):
    record(tmp_path, wrapper(*launches), "", counts_launches=False)
    assert status_of("before.py") == 0


@pytest.mark.parametrize("case", list(WORSE)[:3])
def test_an_old_baseline_shows_the_launch_that_is_plainly_worse(case, tmp_path):
    record(tmp_path, *WORSE[case], counts_launches=False)
    (shown,) = json_of("after.py", "--baseline", "baseline.json")["findings"]
    assert shown["witness"]["high"] - shown["witness"]["end"] > 100


def test_diff_fails_where_a_fault_moves_to_a_kernel_that_was_proved(tmp_path):
    def two_kernels(first, second):
        head, _, launch = wrapper(first).rpartition("        buf0 =")
        definition = head[head.index("@triton_heuristics") : head.index("def call")]
        other = definition.replace("mul_0", "mul_sub_1").replace("tmp0 * tmp1", "tmp0 - tmp1")
        second_launch = LAUNCH.format(1, *second, "float32").replace("mul_0", "mul_sub_1")
        return head.replace(definition, definition + other) + "        buf0 =" + launch + second_launch

    record(tmp_path, two_kernels(SHORT, RIGHT), two_kernels(RIGHT, SHORT))
    result = invoke("diff", "before.py", "after.py")
    assert (result.exit_code, "1 proved access became violated" in result.output) == (1, True)
