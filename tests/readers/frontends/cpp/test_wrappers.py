"""C++ wrappers of every release are read whole, and one edit gives its finding or is counted."""

import re
import textwrap

import pytest
from commands import json_of
from paths import FIXTURES

import tritonlint

CPP_FIXTURES = FIXTURES / "cpp"
MODELS = sorted(
    path for path in CPP_FIXTURES.glob("torch-*/*") if path.is_dir() or path.name.endswith((".cpp", ".jit.py"))
)
TILED, COND, SCORER, CONVOLUTION, LIBRARY_CALLS, TWO_SIZES, MODULE = (
    (CPP_FIXTURES / "torch-2.11.0" / name).read_text()
    for name in (
        *(f"{name}.wrapper.cpp" for name in ("tiled", "cond", "dynamic_scorer", "convolution", "library_calls")),
        *("dynamic_halves.wrapper.cpp", "scorer.jit.py"),
    )
)
LAUNCH = "    call_triton_poi_fused_mul_t_0(arg0_1, arg1_1, buf0, 300L"
LONGER_STRIDE = {"nullptr, std::array<int64_t, 2>{1L, 1L}": "nullptr, std::array<int64_t, 2>{2L, 1L}"}
SHORT_OUTPUT = {"{300L, 520L}": "{299L, 520L}"}


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


def lint(text, edits=None, **options):
    name = "module.py" if "cpp_wrapper_src" in text else "model.wrapper.cpp"
    return tritonlint.lint_source(edited(text, edits or {}), name, **options)


def rules_of(report):
    return [finding.rule for finding in report.findings]


def before_the_launch(statement):
    return {LAUNCH: f"    {statement}\n{LAUNCH}"}


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_launch_in_the_text_is_judged(model):
    report = json_of(model)
    text = (next(model.rglob("*.cpp")) if model.is_dir() else model).read_text()
    calls = re.findall(r"(?m)^ +call_\w+\(", text) or re.findall(r"(?m)^ +launchKernel\(", text)
    summary = report["summary"]
    assert (summary["launches"], summary["kernels_without_launch"], report["skipped"]) == (len(calls), 0, [])
    assert (summary["errors"], summary["warnings"]) == (0, "dynamic" in model.name and "jit" not in model.name)
    # torch 2.6 writes no checks of the inputs.
    assert summary["accesses"]["unknown"] == (model.match("torch-2.6.0/convolution"))


@pytest.mark.parametrize(
    ("text", "edits", "rule", "marked"),
    [
        (TILED, SHORT_OUTPUT, "out-of-bounds", "tl.store("),
        (TILED, {"300 != arg0_1_size[0]": "200 != arg0_1_size[0]"}, "out-of-bounds", "tl.load(in_ptr0"),
        (TILED, {"_1, cached_torch_dtype_float32": "_1, cached_torch_dtype_float16"}, "signature-type", "buf0"),
        (TILED, {"&var_0, &var_1, &var_2": "&var_1, &var_0, &var_2"}, "signature-type", "arg1_1"),
        (TILED, {"&var_3, &var_4, ": "&var_3, "}, "signature-type", "call_triton"),
        (TILED, {"CUdeviceptr var_1 =": "int32_t var_1 ="}, "signature-type", "arg1_1"),
        (TILED, {"uint32_t grid_2 = 1;": "uint32_t grid_2 = 70000;"}, "grid-limit", "call_triton"),
        (TILED, before_the_launch("arg1_1.reset();"), "undefined-name", "arg1_1, buf0"),
        (TILED, {"AOTICudaStreamGuard stream_guard(stream, this->device_idx_);": ""}, "device-guard", "call_triton"),
        (COND, {"int_array_4[] = {14L, 50L}": "int_array_4[] = {13L, 50L}"}, "out-of-bounds", "tl.store("),
        (SCORER, {"int32_t var_2 = xnumel": "float var_2 = xnumel"}, "signature-type", "triton_poi"),
        (SCORER, {"'xnumel': 'i32', 'XBLOCK'": "'xnumel': 'i64', 'XBLOCK'"}, "signature-type", "triton_poi"),
        (SCORER, {"data_size = 208;": "data_size = 200;"}, "out-of-bounds", "tl.load(in_ptr0"),
        (CONVOLUTION, LONGER_STRIDE, "out-of-bounds", "tl.load("),
        (LIBRARY_CALLS, {"topk(buf1, 3L": "topk(buf1, 2L"}, "out-of-bounds", "tl.load("),
        (MODULE, {"rand_strided((52, ), (1, )": "rand_strided((50, ), (1, )"}, "out-of-bounds", "tl.load("),
    ],
    ids=lambda value: next(iter(value.values()))[:40] if isinstance(value, dict) else "",
)  # fmt: skip
def test_an_edit_is_found_at_its_place(text, edits, rule, marked):
    errors = [finding for finding in lint(text, edits).findings if (finding.rule, finding.severity) == (rule, "error")]
    assert errors
    assert edited(text, edits).split("\n")[errors[0].line - 1][errors[0].column - 1 :].startswith(marked)


def test_a_wider_integer_is_packed_without_harm():
    assert not lint(TILED, {"int32_t var_4": "int64_t var_4"}).findings


def test_the_blocks_are_those_of_the_grid():
    edits = {**SHORT_OUTPUT, "(xnumel + (32 - 1)) / (32)": "(xnumel + (128 - 1)) / (128)"}
    assert lint(TILED, edits).findings[0].witness["blocks"] == {"YBLOCK": 32, "XBLOCK": 128}
    # 520 is a multiple of 8, so with that block alone no mask is needed.
    unmasked = {"xmask = xindex < xnumel": "xmask = tl.full([1, XBLOCK], True, tl.int1)"}
    assert "out-of-bounds" in rules_of(lint(TILED, unmasked))
    assert not lint(TILED, {**unmasked, "(xnumel + (32 - 1)) / (32)": "(xnumel + (8 - 1)) / (8)"}).findings


def test_a_grid_is_taken_as_it_is_written():
    unmasked = {"xmask = xindex < xnumel": "xmask = tl.full([1, XBLOCK], True, tl.int1)"}
    grid = "((xnumel + (32 - 1)) / (32))"
    assert "out-of-bounds" in rules_of(lint(TILED, {**unmasked, grid: "xnumel / 8 + 1"}))


@pytest.mark.parametrize(
    "statement",
    [
        "shrink(buf0);",
        "buf0.resize(3);",
        "for (int i = 0; i < 2; ++i) buf0 = other;",
        "buf0 = [&] { return small; }();",
        "buf0 @ $;",
        "#ifdef SMALL\n    buf0 = small;\n#endif",
    ],
)
def test_what_is_not_modelled_is_counted_and_spoils_what_it_names(statement):
    report = lint(TILED, before_the_launch(statement))
    assert report.skipped and not report.findings
    assert (report.launches, report.accesses["proved"], report.accesses["unknown"]) == (1, 2, 1)


@pytest.mark.parametrize(
    "statement",
    [
        "AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_cuda_resize_(buf0, std::array<int64_t, 1>{2L}.data(), 1, nullptr));",
        "if (flag) { buf0 = reinterpret_tensor_wrapper(arg0_1, 0, nullptr, nullptr, 0L); }",
        "while (flag) { buf0 = reinterpret_tensor_wrapper(buf0, 0, nullptr, nullptr, 1L); }",
    ],
)  # fmt: skip
def test_a_buffer_that_may_have_changed_is_not_proved(statement):
    assert lint(TILED, before_the_launch(statement)).accesses["proved"] < 3


@pytest.mark.parametrize(
    "edits",
    [
        {LAUNCH: f"    for (;;) {LAUNCH}"},
        {LAUNCH: f"    if (0) {LAUNCH}"},
        {"    launchKernel(kernels_.": "    otherLaunch(kernels_."},
        {"    launchKernel(kernels_.": "    if (xnumel > 9) return;\n    launchKernel(kernels_."},
        {"async_compile.triton(": "removed(", "'kernel_name'": "'name'"},
        {"void* kernel_args_[] = {&var_0": "void* kernel_args_[] = {pointer"},
        {"} // namespace torch::aot_inductor\n\n\n\n": TILED},
    ],
)
def test_a_launch_that_is_not_followed_is_a_skip(edits):
    assert lint(TILED, edits).skipped


def test_a_wrapper_that_is_cut_off_keeps_its_findings():
    text = edited(TILED, SHORT_OUTPUT)
    report = lint(text[: text.index("arg1_1.reset") + 3])
    assert rules_of(report) == ["out-of-bounds"]
    assert ["cut off" in skip.reason for skip in report.skipped] == [True]


@pytest.mark.parametrize(("rows", "rules"), [("align(300L)", []), ("align(250L)", ["out-of-bounds"])])
def test_a_size_is_rounded_up_as_a_pool_does(rows, rules):
    report = lint(TILED, {"{300L, 520L}": f"{{{rows}, 520L}}"})
    assert ([rule for rule in rules_of(report) if rule != "unwritten-output"], report.skipped) == (rules, [])


def collective(name, arguments):
    call = f"aoti_torch_cpu__c10d_functional_{name}({arguments}, &{name}handle)"
    return f"AtenTensorHandle {name}handle;\n    AOTI_TORCH_ERROR_CODE_CHECK({call});\n    "


@pytest.mark.parametrize(("wait", "rules"), [(collective("wait_tensor", "arg0_1"), []), ("", ["missing-sync"])])
def test_a_collective_is_waited_for(wait, rules):
    report = lint(TILED, before_the_launch(collective("all_reduce_", 'arg0_1, "sum", "0"') + wait))
    assert (rules_of(report), report.skipped, report.accesses["unknown"]) == (rules, [], 0)
    assert report.claims["missing-sync"]["unknown"] == 0


def test_a_kernels_own_file_in_the_cache_is_not_counted_again(tmp_path):
    (kernel,) = re.findall(r"(?s)async_compile.triton\('\w+', '''(\n.*?) *''', device_str", TILED)
    for name, text in {"model/model.wrapper.cpp": TILED, f"ab/cab{'c' * 49}.py": textwrap.dedent(kernel)}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    summary = json_of(tmp_path)["summary"]
    assert (summary["kernels"], summary["kernels_without_launch"]) == (1, 0)


def test_a_cpu_kernel_is_counted():
    report = lint(TILED, before_the_launch("cpp_fused_mul_0((const float*)(arg0_1.data_ptr()));"))
    assert (report.files[0].cpu_kernels, report.files[0].custom_calls, report.skipped) == (1, 0, [])


def bounded(highest):
    check = "    if (6 != arg4_1_size[1]) {"
    return {check: f'    if (arg4_1_size[0] > {highest}) {{ throw std::runtime_error("too large"); }}\n{check}'}


def test_an_unbounded_model_gets_one_warning_with_the_bound_that_mends_it():
    largest = (2**31 - 1) // (6 * 52)
    (warning,) = lint(SCORER).findings
    assert (warning.severity, list(warning.witness["sizes"].values())) == ("warning", [largest + 1])
    assert f"max={largest})" in warning.help and "dimension 0 of the input arg4_1" in warning.help
    safe = lint(SCORER, bounded(largest))
    assert (safe.findings, safe.accesses["proved"]) == ([], sum(safe.accesses.values()))
    assert [finding.severity for finding in lint(SCORER, bounded(largest + 1)).findings] == ["warning"]


@pytest.mark.parametrize(
    ("edits", "rule"),
    [
        ({"AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_cuda_mm_out(": "// "}, "uninitialized-read"),
        ({"tmp15, r0_mask & xmask)": "tmp15, r0_mask & xmask & (xindex < 84))"}, "unwritten-output"),
    ],
)
def test_a_fault_that_no_bound_mends_has_its_own_warning(edits, rule):
    assert sorted(rules_of(lint(SCORER, edits))) == sorted([rule, *rules_of(lint(SCORER))])


def test_with_two_sizes_the_warning_says_where_the_other_is_held():
    (warning,) = lint(TWO_SIZES).findings
    assert re.search(r"up to s\d+ = \d+ at s\d+ = \d+", warning.help)


def test_a_size_that_is_asked_for_is_judged():
    assert not lint(SCORER, sizes={"arg4_1.shape[0]": 1000}).findings
    assert lint(SCORER, sizes={"arg4_1.shape[0]": 10**7}).findings


def test_a_dynamic_model_that_is_wrong_at_every_size_is_an_error():
    report = lint(SCORER, {"int_array_1[] = {52L, 1L}": "int_array_1[] = {51L, 1L}"})
    assert ("out-of-bounds", "error") in [(finding.rule, finding.severity) for finding in report.findings]


def test_sizes_that_the_package_does_not_relate_are_a_warning():
    """The table must have as many rows as the index, and nothing checks that."""
    (warning,) = lint((CPP_FIXTURES / "torch-2.11.0/dynamic_gather.wrapper.cpp").read_text()).findings
    assert (warning.rule, warning.severity, "torch._check" in warning.help) == ("out-of-bounds", "warning", True)


@pytest.mark.parametrize("statement", ["x = " + "a<" * 5000 + ";", "x = 1" + "+1" * 500 + ";", "{" * 99 + "}" * 99])
def test_a_statement_past_a_limit_is_a_skip(statement):
    (skip,) = lint(TILED, before_the_launch(statement)).skipped
    assert "more than" in skip.reason


def test_another_argument_of_a_custom_operator_is_not_the_same(tmp_path):
    before, after = CPP_FIXTURES / "torch-2.16.0/custom_operators.jit.py", tmp_path / "after.py"
    after.write_text(edited(before.read_text(), {"static_cast<int64_t>(2L)": "static_cast<int64_t>(3L)"}))
    verdicts = [json_of("diff", "--values", before, path)["values"][0]["verdict"] for path in (before, after)]
    assert verdicts[0] == "same" != verdicts[1]
