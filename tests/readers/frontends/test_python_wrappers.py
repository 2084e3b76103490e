"""Each way of spelling a correct wrapper is proved, and a fault in that spelling is still found."""

import re

import pytest
from paths import FIXTURES

import tritonlint

RELEASES = sorted((FIXTURES / "releases").iterdir())
NEW = (FIXTURES / "releases" / "torch-2.11.0" / "pointwise.py").read_text()
OLD = (FIXTURES / "releases" / "torch-2.0.1" / "pointwise.py").read_text()
KERNEL = "triton_poi_fused_mul_sub_tanh_0"
LAUNCH = f"{KERNEL}.run(arg0_1, arg1_1, buf0, 9450, stream=stream0)"
ALLOCATION = "buf0 = empty_strided_cuda((210, 45), (45, 1), torch.float32)"
STORE = "tl.store(out_ptr0 + (x2), tmp5, xmask)"
NEXT = "\n" + " " * 12  # a new line inside the device guard
ON_ROCM = {"type='cuda'": "type='hip'", "cc=90": "cc='gfx942'", "warp_size=32": "warp_size=64"}
ON_XPU = {"cuda": "xpu", "cc=90": "cc={'architecture': 13136561920, 'has_fp64': True, 'sub_group_sizes': [16, 32]}"}


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


def without(text, pattern):
    shorter = re.sub(pattern, "", text, flags=re.MULTILINE)
    assert shorter != text
    return shorter


def around_launch(*lines):
    return edited(NEW, {LAUNCH: NEXT.join(lines)})


def found(report):
    assert not report.skipped
    return [(finding.rule, finding.severity) for finding in report.findings]


SUBGRAPH = f"""def repeated_subgraph0(args):
    arg0_1, arg1_1, buf0 = args
    args.clear()
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        stream0 = get_raw_stream(0)
        {LAUNCH}
    return (buf0, )

async_compile.wait("""
AUTOTUNING_BLOCK = f'''r"""
Compile-time auto-tuning block:
with torch.cuda._DeviceGuard(0):
    buf0 = generate_example_value((1,), (1,), 'cuda:0', torch.float32, 0, (1,))
    {LAUNCH}
"""
'''
DIALECTS = {
    "rocm": edited(NEW, ON_ROCM),
    "xpu": edited(NEW, ON_XPU),
    "xpu-before-raw-streams": edited(OLD, {"cuda": "xpu"}),
    "second-gpu": edited(
        NEW,
        {"Guard(0)": "Guard(1)", "device(0)": "device(1)", "stream(0)": "stream(1)", "cuda:0": "cuda:1"}
        | {"index=0": "index=1"},
    ),
    "nightly-2022": edited(
        OLD,
        {"triton__0": "kernel0", "def triton_(": "def kernel(", "'mutated_arg_names': [], ": ""}
        | {"tl.arange(0, XBLOCK)[:]": "tl.reshape(tl.arange(0, XBLOCK), [XBLOCK])"},
    ),
    "subscript-launch": edited(
        OLD, {"triton__0.run(": "triton__0[grid(9450)](", ", grid=grid(9450), stream=stream0": ""}
    ),
    "positional-inputs": edited(
        OLD,
        {"def call(args):\n    arg0_1, arg1_1 = args\n    args.clear()": "def call(arg0_1, arg1_1):"}
        | {"call([arg0_1, arg1_1])": "call(arg0_1, arg1_1)"},
    ),
    "side-stream": around_launch(
        "side = torch.cuda.Stream(device=0)",
        "with side:",
        "    stream0 = get_raw_stream(0)",
        f"    {LAUNCH}",
        "torch.cuda.current_stream().wait_stream(side)",
    ),
    "while-loop": around_launch(
        "should_loop = True", "while should_loop:", f"    {LAUNCH}", "    should_loop = buf0.any().item()"
    ),
    "invoke-subgraph": edited(
        around_launch("subgraph_args = [arg0_1, arg1_1, buf0]", "(buf0,) = repeated_subgraph0(subgraph_args)"),
        {"async_compile.wait(": SUBGRAPH},
    ),
    "all-reduce": around_launch(
        "torch.ops._c10d_functional.all_reduce_.default(arg0_1, 'sum', '0')",
        "torch.ops._c10d_functional.wait_tensor.default(arg0_1)",
        LAUNCH,
    ),
    "all-gather": around_launch(
        "buf1 = torch.ops._c10d_functional.all_gather_into_tensor.default(arg0_1, 2, '0')",
        "assert_size_stride(buf1, (420, 45), (45, 1))",
        "torch.ops._c10d_functional.wait_tensor.default(buf1)",
        LAUNCH.replace("arg0_1", "buf1"),
    ),
    "frozen-constant": edited(
        NEW,
        {
            "async_compile = AsyncCompile()": "async_compile = AsyncCompile()\n_frozen_param0 = None  # 7f3a",
            LAUNCH: LAUNCH.replace("arg1_1", "_frozen_param0"),
            "    arg0_1 = rand_strided(": "    global _frozen_param0\n"
            "    _frozen_param0 = rand_strided((45, ), (1, ), device='cuda:0', dtype=torch.float32)\n"
            "    arg0_1 = rand_strided(",
        },
    ),
    "no-size-asserts": without(NEW, r"^ +assert_size_stride\(.*\n"),
    "no-benchmark": NEW[: NEW.index("def get_args")],
    "no-comments": without(NEW, r"^ *#.*\n"),
    "debug-options": around_launch(
        "assert not arg0_1.isnan().any().item()",
        "from torch.profiler import record_function",
        "with record_function('step'):",
        f"    {LAUNCH}",
        "torch.cuda.synchronize()",
    ),
    "branch-on-dtype": edited(
        NEW, {"tmp3 - tmp4": "(libdevice.signbit(x0) != 0) if (x0).dtype is tl.float32 else x0 < 0"}
    ),
    "autotuning-block": AUTOTUNING_BLOCK + NEW,
    "windows-line-ends": NEW.replace("\n", "\r\n"),
    "stripped-decorator": without(NEW, r"^@triton_heuristics\.pointwise\(\n(    .*\n)+\)\n"),
    "stripped-decorator-2.0": without(OLD, r"^@pointwise\(.*\n"),
}
each_dialect = pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_real_output_is_quiet_and_proved(release):
    report = tritonlint.lint_paths(release)
    assert found(report) == []
    assert len(report.files) == len(list(release.glob("*.py")))
    assert all(file.launches for file in report.files)
    assert report.accesses["proved"] + report.accesses["proved_at_example"] >= 0.95 * sum(report.accesses.values())


@each_dialect
def test_a_correct_wrapper_is_proved(text):
    report = tritonlint.lint_source(text)
    assert found(report) == []
    assert (report.kernels, report.launches) == (1, 1)
    assert report.accesses["proved"] + report.accesses["proved_at_example"] == 3


@each_dialect
def test_a_short_buffer_is_found(text):
    short = re.sub(r"(buf0 = empty_strided\w*)\(\(210", r"\1((209", text)
    report = tritonlint.lint_source(short)
    assert found(report) == [("out-of-bounds", "error")]
    assert "tl.store(" in short.splitlines()[report.findings[0].line - 1]


def test_a_buffer_on_the_other_gpu_is_found():
    text = edited(NEW, {"(1, ), device='cuda:0'": "(1, ), device='cuda:1'"})
    assert found(tritonlint.lint_source(text)) == [("device-guard", "error")]


@pytest.mark.parametrize("edits", [ON_ROCM, ON_XPU], ids=["rocm", "xpu"])
def test_cudas_grid_limit_is_not_held_against_other_gpus(edits):
    text = (FIXTURES / "faults" / "grid-limit" / "bmm-batch-on-y" / "faulty.py").read_text()
    assert found(tritonlint.lint_source(edited(text, edits))) == []


def test_torch_2_0_overflows_on_large_tensors():
    report = tritonlint.lint_paths(FIXTURES / "caches" / "large-2.0.1")
    assert sorted(found(report)) == [("int32-overflow", "error")] * 3 + [("signature-type", "error")]


def test_a_kernels_second_copy_raises_nothing_more():
    cache = FIXTURES / "caches" / "large-2.0.1"
    files = sorted(cache.glob("??/*.py"))
    wrappers = [path for path in files if "def call" in path.read_text()]
    assert len(wrappers) < len(files)
    whole, alone = tritonlint.lint_paths(cache), tritonlint.lint_paths(wrappers)
    assert whole.findings == alone.findings
    assert whole.accesses == alone.accesses


def test_torch_2_1_indexes_the_same_programs_in_64_bits():
    report = tritonlint.lint_paths(FIXTURES / "caches" / "large-2.1.2")
    assert found(report) == []
    assert report.accesses["proved"] == sum(report.accesses.values()) > 0


@pytest.mark.parametrize(
    ("statement", "ignored"),
    [
        (f"{STORE}  # tritonlint: ignore[out-of-bounds]", True),
        (f"{STORE}  # tritonlint: ignore[data-race, out-of-bounds]", True),
        (f"{STORE}  # tritonlint: ignore", True),
        (f"# tritonlint: ignore[out-of-bounds]\n    {STORE}", True),
        ("tl.store(\n        out_ptr0 + (x2), tmp5, xmask\n    )  # tritonlint: ignore[out-of-bounds]", True),
        (f"{STORE}  # tritonlint: ignore[data-race]", False),
        (f"tmp6 = tmp5  # tritonlint: ignore[out-of-bounds]\n    {STORE}", False),
        (f"{STORE}\n    # tritonlint: ignore[out-of-bounds]", False),
    ],
    ids=["rule", "list", "bare", "above", "last-line", "other-rule", "other-statement", "below"],
)
def test_ignore_comments(statement, ignored):
    text = edited(NEW, {ALLOCATION: ALLOCATION.replace("210", "209"), STORE: statement})
    assert found(tritonlint.lint_source(text)) == ([] if ignored else [("out-of-bounds", "error")])


USER_KERNEL = (FIXTURES / "releases" / "torch-2.11.0" / "user_kernel.py").read_text()
USER_STORE = "tl.store(target + lanes, tl.minimum(tl.load(source + lanes, mask=live), 6.0), mask=live)"
ZEROED = {"(1, ), torch.float32)\n": "(1, ), torch.float32).zero_()\n"}
# Each replaces the store of a kernel that runs as 12 programs of 256 lanes over 3000 elements.
USER_STYLES = {
    "advanced-pointers": ["source += lanes", "target += lanes", "tl.store(target, tl.load(source, live), live)"],
    "atomic-total": ["tl.atomic_add(target, tl.sum(tl.load(source + lanes, mask=live, other=0.0)))"],
    "early-return": [
        "if tl.program_id(0) > 10:",
        "    return",
        "tl.store(target + lanes, tl.load(source + lanes))",
    ],
    "clamped-index": ["tl.store(target + lanes, tl.load(source + tl.minimum(lanes, count - 1)), mask=live)"],
    "grid-stride-loop": [
        "for start in range(tl.program_id(0) * 64, count, tl.num_programs(0) * 64):",
        "    at = start + tl.arange(0, 64)",
        "    tl.store(target + at, tl.load(source + at, mask=at < count), mask=at < count)",
    ],
    "halves-swapped-in-place": [
        "low = target + tl.program_id(0) * 128 + tl.arange(0, 64)",
        "first, second = tl.load(low), tl.load(low + 64)",
        "tl.store(low, second)",
        "tl.store(low + 64, first)",
    ],
}


def user_kernel(lines):
    return edited(USER_KERNEL, {USER_STORE: "\n    ".join(lines), **ZEROED})


@pytest.mark.parametrize("lines", USER_STYLES.values(), ids=USER_STYLES)
def test_hand_written_kernels_are_proved(lines):
    report = tritonlint.lint_source(user_kernel(lines))
    assert found(report) == []
    assert report.accesses["proved"] == sum(report.accesses.values())


def test_an_update_under_a_spin_lock_is_no_race():
    lines = [
        "lock = source.to(tl.pointer_type(tl.int32))",
        "total = target + tl.arange(0, BLOCK)",
        "while tl.atomic_cas(lock, 0, 1) == 1:",
        "    pass",
        "tl.store(total, tl.load(total) + 1.0)",
        "tl.debug_barrier()",
        "tl.atomic_xchg(lock, 0)",
    ]
    assert found(tritonlint.lint_source(user_kernel(lines))) == []
    unlocked = [lines[1], lines[4]]
    assert found(tritonlint.lint_source(user_kernel(unlocked))) == [("data-race", "error")]


def test_a_constant_that_only_the_benchmark_declares_is_defined():
    wrappers = (path.read_text() for path in (FIXTURES / "wrong-results/cache").glob("??/*.py"))
    text = next(text for text in wrappers if "\n_tensor_constant0 = None" in text)
    without_placeholder = re.sub(r"\n_tensor_constant0 = None.*", "", text)
    report = tritonlint.lint_source(without_placeholder)
    assert (report.findings, report.accesses) == ([], tritonlint.lint_source(text).accesses)
    undeclared = tritonlint.lint_source(without_placeholder.replace("global _tensor_constant0", "pass"))
    assert [finding.rule for finding in undeclared.findings] == ["undefined-name"]
