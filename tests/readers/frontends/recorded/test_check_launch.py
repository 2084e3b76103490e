"""Real kernels, through `check_launch`."""

import importlib.util
import json
import sys
import textwrap
from pathlib import Path

import pytest
from installed import TRITON_RELEASE

import tritonlint

torch, triton = pytest.importorskip("torch"), pytest.importorskip("triton")
IMPORTS = "import triton\nimport triton.language as tl\n"


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


own = load(Path(__file__).with_name("own_kernels.py"))
new = own.new


@pytest.fixture
def module(tmp_path, monkeypatch):
    def write(name, source):
        path = tmp_path / f"{name}.py"
        path.write_text(IMPORTS + textwrap.dedent(source))
        monkeypatch.setitem(sys.modules, name, load(path))
        return sys.modules[name]

    return write


def verdicts(report):
    assert not report.skipped
    return {verdict for verdict, count in report.accesses.items() if count}


def marked(path, place):
    return Path(path).read_text().splitlines()[place.line - 1][place.column - 1 : place.end_column - 1]


@pytest.mark.parametrize("name", own.CASES)
def test_a_correct_kernel_is_proved_and_one_element_less_is_a_fault(name):
    if name == "block_pointers" and TRITON_RELEASE >= (3, 9):
        pytest.skip("Triton 3.9 has no block pointers")
    fits = tritonlint.check_launch(*own.CASES[name](new))
    assert (fits.findings, verdicts(fits)) == ([], {"proved"})
    assert "uninitialized-read" not in fits.claims  # nothing is known of earlier launches
    short = tritonlint.check_launch(*own.CASES[name](lambda size: new(size - 1)))
    assert [(finding.rule, finding.severity) for finding in short.findings] == [("out-of-bounds", "error")]


ROWS = """
@triton.jit
def rows(x, stride):
    tl.store(x + tl.program_id(0) * stride + tl.arange(0, 128), 0)

@triton.jit
def wide_rows(x, stride: tl.int64):
    tl.store(x + tl.program_id(0) * stride + tl.arange(0, 128), 0)
"""


def test_an_integer_has_the_width_that_triton_gives_it(module):
    kernels = module("rows", ROWS)
    [finding] = tritonlint.check_launch(kernels.rows, (2**19,), new(2**32), 2**13).findings
    assert (finding.rule, finding.witness["program"][0]) == ("int32-overflow", 2**18)
    assert marked(finding.path, finding.place) == "tl.program_id(0) * stride"
    [launch] = [place for place in finding.related if place.label.startswith("launched here")]
    assert Path(launch.path).resolve() == Path(__file__).resolve() and "check_launch(kernels.rows" in launch.source
    assert verdicts(tritonlint.check_launch(kernels.wide_rows, (2**19,), new(2**32), 2**13)) == {"proved"}
    assert verdicts(tritonlint.check_launch(kernels.rows, (2,), new(2**32), 2**31)) == {"proved"}


SPREAD = """
@triton.jit
def spread(x, n, stride):
    for row in range(tl.program_id(0), n, 4):
        tl.store(x
            + row * stride, 0)
"""


@pytest.mark.parametrize(
    ("n", "stride", "name"), [(2**19, 2**13, "`row * stride`"), (2**31 - 1, 0, "the loop's counter")]
)
def test_a_wrap_is_named_in_the_users_words(module, n, stride, name):
    [finding] = tritonlint.check_launch(module("spread", SPREAD).spread, (4,), new(2**32), n, stride).findings
    assert finding.message.startswith(f"{name} is 2147483648 and wraps")


def test_tensors_may_be_real_fake_or_views(module):
    from torch._subclasses.fake_tensor import FakeTensorMode

    rows = module("rows", ROWS).rows
    with FakeTensorMode():
        fake = torch.empty(256)
    for tensor in (fake, torch.empty(256), new(300)[44:], triton.reinterpret(new(128, dtype=torch.int32), torch.int16)):
        assert verdicts(tritonlint.check_launch(rows, (2,), tensor, stride=128)) == {"proved"}
        assert verdicts(tritonlint.check_launch(rows, (2,), tensor, stride=129)) == {"violated"}


def test_what_is_no_launch_raises(module):
    rows = module("rows", ROWS).rows
    for kernel, args in ((print, ()), (rows, (new(1),)), (rows, (new(1), 1, 2))):
        with pytest.raises(TypeError):
            tritonlint.check_launch(kernel, (1,), *args)


def test_names_keep_the_meaning_of_their_own_module(module):
    module("far", """
        STEP = tl.constexpr(2**20)

        @triton.jit
        def place(i):
            return i * STEP
    """)  # fmt: skip
    near = module("near", """
        import far
        import triton.language as language
        from triton.language import arange as lanes
        from triton.language.extra.libdevice import rsqrt
        STEP = tl.constexpr(2)

        @triton.jit
        def place(i):
            return i * STEP

        def make(WIDTH):
            @triton.jit
            def kernel(x, y):
                i = language.program_id(0) * WIDTH + lanes(0, WIDTH)
                tl.store(x + place(i), rsqrt(2.0))
                tl.store(y + far.place(i), 0)  # here
            return kernel
    """)  # fmt: skip
    kernel = near.make(triton.language.constexpr(64))
    assert verdicts(tritonlint.check_launch(kernel, (2,), new(255), new(127 * 2**20 + 1))) == {"proved"}
    [wrap] = tritonlint.check_launch(kernel, (64,), new(8191), new(2**32)).findings
    assert (Path(wrap.path).name, marked(wrap.path, wrap.place)) == ("far.py", "i * STEP")
    store = next(place for place in wrap.related if "# here" in place.source)
    assert marked(store.path, store) == "tl.store(y + far.place(i), 0)"
    # What --verify runs is one module, which must mean the same.
    staged = module(
        "staged", "from triton.language.extra import libdevice\n" + wrap.evidence["scene"]["kernel"]["source"]
    )
    assert verdicts(tritonlint.check_launch(staged.kernel, (2,), new(255), new(127 * 2**20 + 1))) == {"proved"}


TUNED = """
def prune(configs, given, **more):
    return [config for config in configs if config.kwargs["BLOCK"] <= more["limit"]]

@triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 64, 256)], key=[], prune_configs_by={"early_config_prune": prune}, do_bench=print)
@triton.heuristics({"EVEN": lambda given: given["n"] % min(given["BLOCK"], 64) == 0})
@triton.jit
def fill(x, n, limit, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 0, None if EVEN else i < n)  COMMENT
"""  # noqa: E501


def check_fill(fill, n, limit):
    return tritonlint.check_launch(fill, lambda meta: (triton.cdiv(n, meta["BLOCK"]),), new(n), n, limit=limit)


def test_every_config_that_survives_pruning_is_judged_with_its_heuristics(module):
    fill = module("tuned", TUNED.replace("COMMENT", "")).fill
    assert verdicts(check_fill(fill, 320, limit=64)) == verdicts(check_fill(fill, 96, limit=256)) == {"proved"}
    report = check_fill(fill, 320, limit=256)
    assert ([finding.witness["blocks"]["BLOCK"] for finding in report.findings], report.launches) == ([256], 1)


def test_an_ignore_comment_in_the_kernel_holds(module):
    fill = module("tuned", TUNED.replace("COMMENT", "# tritonlint: ignore[out-of-bounds]")).fill
    assert check_fill(fill, 320, limit=256).findings == []


GATHER = """
@triton.jit
def gather(index, table, out, stride):
    row = tl.load(index + tl.program_id(0))
    tl.store(out + tl.program_id(0), tl.load(table + row * stride))

@triton.jit
def through_pointers(addresses, out):
    tl.store(out, tl.load(tl.load(addresses).to(tl.pointer_type(tl.float16))))
"""


def test_what_is_read_from_memory_is_unknown_and_no_fault(module):
    kernels, index = module("gather", GATHER), new(3, dtype=torch.int64)
    for report in (
        tritonlint.check_launch(kernels.gather, (3,), index, new(10, 8), new(3), 8),
        tritonlint.check_launch(kernels.through_pointers, (1,), index, new(1)),
    ):
        assert (report.findings, report.accesses["unknown"]) == ([], 1)


def test_real_indices_are_decided(module):
    gather = module("gather", GATHER).gather
    valid = tritonlint.check_launch(gather, (3,), torch.tensor([9, 0, 4]), new(10, 8), new(3), 8)
    assert (valid.findings, valid.accesses["unknown"]) == ([], 0)
    [finding] = tritonlint.check_launch(gather, (3,), torch.tensor([9, 4, 10]), new(10, 8), new(3), 8).findings
    assert (finding.rule, finding.witness["program"][0], finding.witness["offset"]) == ("out-of-bounds", 2, 80)


def test_an_int32_index_that_must_wrap_somewhere_in_its_table_is_a_warning(module):
    gather, index = module("gather", GATHER).gather, new(3, dtype=torch.int32)
    [finding] = tritonlint.check_launch(gather, (3,), index, new(2**19, 2**13), new(3), 2**13).findings
    assert (finding.rule, finding.severity) == ("int32-overflow", "warning")


def test_sequences_packed_by_their_recorded_offsets_are_proved(module):
    kernel = module("packed", """
        @triton.jit
        def kernel(x, offsets, chunks, WIDTH: tl.constexpr):
            sequence, chunk = tl.load(chunks + tl.program_id(0) * 2), tl.load(chunks + tl.program_id(0) * 2 + 1)
            start, end = tl.load(offsets + sequence), tl.load(offsets + sequence + 1)
            token = chunk * 16 + tl.arange(0, 16)
            tl.store(x + (start + token) * WIDTH, 0, token < end - start)
    """).kernel  # fmt: skip
    offsets, chunks = torch.tensor([0, 70, 75]), torch.tensor([*([0, chunk] for chunk in range(5)), [1, 0]])
    report = tritonlint.check_launch(kernel, (6,), new(75, 8), offsets, chunks, 8)
    assert (report.findings, report.accesses["unknown"]) == ([], 0)
    assert tritonlint.check_launch(kernel, (6,), new(74, 8), offsets, chunks, 8).findings


def test_a_config_that_a_static_assert_rules_out_is_not_accused(module):
    fill = module("tuned", TUNED.replace("COMMENT", "\n    tl.static_assert(BLOCK <= 64)")).fill
    assert verdicts(check_fill(fill, 320, limit=256)) == {"proved"}


def test_types_and_hints_are_those_of_tritons_own_binder(module):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend
    from triton.runtime.jit import create_function_from_signature

    from tritonlint.capture.launches.record import describe

    kernel = module("kinds", """
        @triton.jit(do_not_specialize=["b"], do_not_specialize_on_alignment=["c"])
        def kernel(a, b, c, d: tl.int64):
            pass
    """).kernel  # fmt: skip
    bind = create_function_from_signature(kernel.signature, kernel.params, make_backend(GPUTarget("cuda", 90, 32)))
    for value in (0, 1, 16, 17, -(2**31), -(2**31) - 1, 2**31 - 1, 2**31, 2**63, True, 0.5, None):
        args = (value, value, value, value if type(value) is int else 3)
        ours = json.loads(describe(kernel, args, {"grid": (1,)}))["configs"][0]["arguments"].values()
        expected = [(kind.replace("i1", "u1"), hint == "D") for kind, hint in bind(*args)[1]]
        assert [
            (argument.get("type", "constexpr"), argument.get("divisible_by_16", False)) for argument in ours
        ] == expected, value
