"""What Triton compiles a kernel for, what its front end refuses, and what its autotuner repeats."""

import pytest
from installed import TRITON_RELEASE
from launches import check, floats, ints, kernel_of, module_of, summary, torch, triton

import tritonlint

STORE = "i = tl.arange(0, 64)\ntl.store(x + i, {})"


@pytest.mark.parametrize(
    ("before", "value", "rule", "says"),
    [
        ("", "tl.tanh(tl.load(x + i))", "undefined-name", "has no attribute 'tanh'"),
        ("", "tl.math.no_such(tl.load(x + i))", "undefined-name", "no_such"),
        ("SCALE = 2.0", "SCALE", "undefined-name", "Cannot access global variable SCALE"),
        ("", "tl.load(x + i, masked=True)", "invalid-operation", "masked"),
        ("", "tl.sum(tl.load(x + i), dim=0)", "invalid-operation", "dim"),
        ("", "tl.load(x + i).square()", "invalid-operation", "square"),
        ("def plain(v):\n    return v", "plain(i)", "invalid-operation", "plain"),
    ],
)
def test_what_the_installed_triton_refuses_is_an_error(before, value, rule, says):
    report = check(STORE.format(value), 1, before, x=floats(64))
    [finding] = report.findings
    assert (finding.rule, finding.severity, finding.consequence) == (rule, "error", "will-not-compile")
    assert says in finding.message
    assert not report.accesses["proved"]


def test_a_refusal_in_a_helper_is_found_at_its_line():
    helper = "@triton.jit\ndef helper(v):\n    w = v + 1\n    return tl.tanh(w)"
    [finding] = check(STORE.format("helper(1.0)"), 1, helper, x=floats(64)).findings
    assert finding.place.source.strip() == "return tl.tanh(w)"


def test_a_refusal_under_one_config_is_found_and_one_in_dead_code_is_not():
    kernel = kernel_of(f"if FAST:\n    tl.tanh(0.0)\n{STORE.format(0)}", ["x", "FAST: tl.constexpr"])
    assert summary(tritonlint.check_launch(kernel, (1,), floats(64), False)) == "proved"
    tuned = triton.autotune([triton.Config({"FAST": fast}) for fast in (False, True)], [])(kernel)
    assert summary(tritonlint.check_launch(tuned, (1,), floats(64))) == "error undefined-name"


@pytest.mark.parametrize("options", [{"num_warp": 4}, {"num_warps": 3}])
def test_a_launch_option_that_triton_refuses(options):
    report = tritonlint.check_launch(kernel_of(STORE.format(0), ["x"]), (1,), floats(64), **options)
    assert summary(report) == "error invalid-operation"


@pytest.mark.parametrize(
    ("declared", "dtype", "count", "expected"),
    [
        ("float32", torch.float32, 64, "proved"),
        ("float32", torch.float16, 64, "error signature-type"),
        ("float16", torch.float32, 64, "error signature-type"),
        ("int32", torch.uint8, 256, "proved"),
        ("int32", torch.uint8, 255, "error out-of-bounds"),
        ("uint32", torch.int32, 64, "proved"),
    ],
)
def test_an_annotated_pointer_decides_the_width_of_its_accesses(declared, dtype, count, expected):
    kernel = kernel_of(STORE.format(0), [f"x: tl.pointer_type(tl.{declared})"])
    assert summary(tritonlint.check_launch(kernel, (1,), floats(count, dtype=dtype))) == expected


@pytest.mark.parametrize(
    ("body", "dtype", "expected"),
    [
        (STORE.format("0xFFFFFFFF"), torch.int32, "proved"),
        (STORE.format("0x80000000"), torch.int32, "proved"),
        (STORE.format("0xFFFFFFFFFFFFFFFF"), torch.int64, "proved"),
        ("bits = 0xFFFFFFFF\n" + STORE.format("bits"), torch.int32, "proved"),
        (STORE.format("tl.full([64], 0xFFFFFFFF, tl.uint32).to(tl.int32)"), torch.int32, "proved"),
        (STORE.format("tl.load(x + i, mask=i < 3, other=0xFFFFFFFF)"), torch.int32, "proved"),
        ("tl.atomic_and(x, 0xFFFF0000)", torch.int32, "proved"),
        (STORE.format("0x1FFFFFFFF"), torch.int32, "error int32-overflow"),
    ],
)
def test_all_bits_set_is_no_overflow(body, dtype, expected):
    assert summary(check(body, 1, x=floats(64, dtype=dtype))) == expected


MUTATION = "error undeclared-mutation"


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("tl.atomic_add(out, tl.load(x))", {}, MUTATION),
        ("tl.store(out, tl.load(out) * tl.load(x))", {}, MUTATION),
        ("a = tl.load(out)\nfor _ in range(3):\n    a += tl.load(x)\ntl.store(out, a)", {}, MUTATION),
        ("tl.atomic_add(out, tl.load(x))", {"reset_to_zero": ["x"]}, MUTATION),
        ("tl.atomic_add(out, tl.load(x))", {"reset_to_zero": ["out"]}, "proved"),
        ("tl.store(out, tl.load(out) + 1)", {"restore_value": ["out"]}, "proved"),
        ("tl.atomic_add(out, tl.load(x))", {"pre_hook": lambda *_, **__: None}, "proved"),
        ("tl.atomic_add(out, 1.0)", {"prune_configs_by": {"early_config_prune": lambda c, *_, **__: c[:1]}}, "proved"),
        ("tl.atomic_max(out, tl.load(x))", {}, "proved"),
        ("tl.store(out, tl.maximum(tl.load(out), 0.0))", {}, "proved"),
        ("tl.store(out + 1, tl.load(out) + 1)", {}, "proved"),
        ("tl.store(out, 0.0)\ntl.atomic_add(out, 1.0)", {}, "proved"),
        ("if pid > 0:\n    tl.atomic_add(out, 1.0)", {}, "proved"),
    ],
)
def test_a_tuner_repeats_an_update_unless_it_resets_the_buffer(body, options, expected):
    configs = [triton.Config({}, num_warps=warps) for warps in (2, 4)]
    tuned = triton.autotune(configs, [], **options)(kernel_of(body, ["x", "out"]))
    assert summary(tritonlint.check_launch(tuned, (1,), floats(1), floats(2))) == expected


STRUCTURES = '''
import collections, typing

class Span(typing.NamedTuple):
    data: object
    size: object = 1000

Pair = collections.namedtuple("Pair", "first second")

@getattr(triton, "aggregate", None) or tl.core._aggregate
class Cursor:
    base: tl.tensor
    at: tl.tensor
    WIDTH: tl.constexpr

    @triton.constexpr_function
    def __init__(self, base, at, WIDTH):
        self.base = base
        self.at = at
        self.WIDTH = tl.constexpr(WIDTH)

    @triton.jit
    def moved(self):
        return Cursor(self.base, self.at + self.WIDTH, self.WIDTH)

    @triton.jit
    def clear(self, size):
        i = self.at + tl.arange(0, self.WIDTH)
        tl.store(self.base + i, 0.0, mask=i < size)

@triton.jit
def clear(span):
    """clear(span) writes zeros."""
    i = tl.arange(0, 1024)  # clear(span) is called once
    tl.store(span.data + i, 0.0, mask=i < span.size)

@triton.jit
def passed(pair):
    span = pair[1]
    if pair.first > 0:
        span = Span(pair.second.data, pair.second.size - 0)
    clear(span)

@triton.jit
def made(x, n):
    data, size = Span(size=n, data=x)
    clear(Span(data, size))

@triton.jit
def walked(x, n):
    cursor = Cursor(x, tl.program_id(0), 128)
    for _ in range(8):
        cursor.clear(n)
        cursor = cursor.moved()

@triton.jit
def either(x, n):
    if isinstance(x, tl.tensor) and x.dtype.is_ptr() and not isinstance(n, tl.tensor_descriptor):
        clear(Span(x, n))
    else:
        tl.store(x - 1, 0.0)

@triton.jit
def with_an_axis(x, n):
    for at in (tl.static_range if True else range)(1):
        tl.store((x + n - 1 + at)[:, None], n[:, None])
'''


@pytest.mark.parametrize("name", ["passed", "made", "walked", "either", "with_an_axis"])
def test_named_tuples_aggregates_and_isinstance(name):
    if name == "with_an_axis" and TRITON_RELEASE >= (3, 9):
        pytest.skip("Triton 3.9 refuses `scalar[:, None]`")
    module = module_of(STRUCTURES)
    for size, expected in ((1000, "proved"), (999, "error out-of-bounds")):
        arguments = (module.Pair(2, module.Span(floats(size))),) if name == "passed" else (floats(size), 1000)
        report = tritonlint.check_launch(getattr(module, name), (1,), *arguments)
        assert (summary(report), report.skipped) == (expected, [])


def test_an_index_inside_a_named_tuple_is_recorded():
    module = module_of(STRUCTURES)
    body = "tl.load(pair.second + tl.load(pair.first + pid))"
    assert summary(check(body, 2, pair=module.Pair(ints([0, -1]), floats(4)))) == "error out-of-bounds"


@pytest.mark.parametrize(
    ("name", "expected"),
    [('f"int{bits}"', "proved"), ('f"int{wider}"', "error out-of-bounds"), ('f"int{bits * 2}"', "unknown")],
)
def test_a_type_may_be_named_by_an_f_string(name, expected):
    body = f"""
        bits: tl.constexpr = x.dtype.element_ty.primitive_bitwidth
        wider: tl.constexpr = 2 * bits
        tl.load(x.to(tl.pointer_type(tl.dtype({name}))) + 3)
    """
    assert summary(check(body, 1, x=floats(4))) == expected


@pytest.mark.parametrize("field", ["version", "version + 0"])
def test_an_f_string_is_not_compared_as_its_text(field):
    body = f"""
        version: tl.constexpr = 2
        if f"v{{{field}}}" == "v2":
            tl.load(x + 4)
    """
    assert summary(check(body, 1, x=floats(4))) != "proved"


@pytest.mark.parametrize(("sizes", "expected"), [([30, 70], "proved"), ([30, 71], "error out-of-bounds")])
def test_a_ragged_descriptor_wraps_its_address_on_purpose(sizes, expected):
    ragged = pytest.importorskip("triton.tools.ragged_tma")
    body = """
        start, size, row = tl.load(starts + pid), tl.load(sizes + pid), tl.program_id(1) * 16
        store_ragged(out, start, size, [row, 0], load_ragged(x, start, size, [row, 0]))
    """
    before = "from triton.tools.ragged_tma import load_ragged, store_ragged"
    x, out = (ragged.create_ragged_descriptor(floats(100, 32), [16, 32]) for _ in range(2))
    report = check(body, (2, 5), before, x=x, out=out, starts=ints([0, 30]), sizes=ints(sizes))
    assert set(summary(report).split(", ")) == {expected}
