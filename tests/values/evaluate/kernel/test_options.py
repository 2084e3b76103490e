"""How the evaluator rounds, where it stops, and whose fault a failure is."""

import numpy as np
import pytest
from values.compare.wrappers import edited, fixture, pointwise, verdict_on
from values.evaluate.kernel import bodies
from values.evaluate.kernel.running import evaluated, launch

from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.library.catalogue import FUNCTIONS
from tritonlint.values.evaluate.failures import Budget, Crash, Unevaluated
from tritonlint.values.evaluate.options import Rounding, RunOptions

FLOATS = ("float32", "float32")
A, B = bodies.inputs(FLOATS)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r = (a + 1e4) - 1e4 + a / b", (A + np.float32(1e4)) - np.float32(1e4) + A / B),
        ("r = a.to(tl.float16) * b.to(tl.float16)", A.astype(np.float16) * B.astype(np.float16)),
        ("r = a.to(tl.bfloat16)", ((A.view(np.uint32) + 0x7FFF + (A.view(np.uint32) >> 16) % 2) >> 16 << 16).view("f")),
        ("r = (a * 1e30 * 1e30).to(tl.bfloat16)", np.sign(A) * np.inf),
    ],
)
def test_on_request_every_float_is_rounded_to_its_type(body, expected):
    assert evaluated(FLOATS, body, rounding=Rounding.DECLARED).tolist() == expected.tolist()
    assert evaluated(FLOATS, body).tolist() != expected.tolist()


def test_the_remainder_of_two_infinities_is_the_first_as_on_an_nvidia_gpu():
    assert evaluated(FLOATS, "r = (a * float('inf')) % (b * float('inf'))").tolist() == (A * np.inf).tolist()


@pytest.mark.parametrize("release", [(3, 6), (3, 8)])
def test_inductors_search_moves_down_at_a_nan_among_the_boundaries_where_eager_mode_moves_up(release):
    search = "triton_helpers.bucketize_binary_search(a * 0 + 9, in_ptr1, 8, 96, 1, 32 * pid + 8 * row, tl.int32, True"
    body = f"tl.store(in_ptr1 + at, tl.where(column < 4, column, float('nan')))\nr = {search}, None, None, None)"
    assert set(evaluated(FLOATS, body, release)) == {4}


def test_a_cast_to_8_bits_always_rounds_and_saturates():
    body = "r = tl.where(a > 0, 1000.0, a * 0 + 17).to(tl.float8e4nv).to(tl.float32)"
    assert evaluated(FLOATS, body).tolist() == np.where(A > 0, 448, 16).tolist()


@pytest.mark.parametrize("access", ["x = tl.load(in_ptr0 + at + 1)", "tl.store(in_ptr0 + at - 1, a)"])
def test_on_request_an_access_out_of_bounds_stops_the_run(access):
    assert evaluated(FLOATS, f"{access}\nr = b").tolist() == B.tolist()
    with pytest.raises(Crash, match="out of bounds") as stopped:
        evaluated(FLOATS, f"{access}\nr = b", stops_out_of_bounds=True)
    assert stopped.value.site.statement.text == access


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("r = tl.load(in_ptr0 + at, at > 0, a.nothing)", "`other`"),
        ("r = tl.load(in_ptr0 + at, a.nothing)", "a mask that is not modelled"),
        ("r = tl.load(in_ptr0 + at, colour=2)", "the option `colour`"),
        ("r = tl.maximum(a, b, a.nothing)", "propagate_nan"),
        ("r = a.to(tl.float16, fp_downcast_rounding='rtz')", "does not round to the nearest"),
        ("r = a\ntl.device_assert(a.nothing)", "this assert"),
        ("r = a\ntl.store(in_ptr0 + at, a.nothing)", "the value that is stored"),
        ("r = tl.atomic_add(in_ptr0 + at, a)", "is not evaluated"),
        ("r = scaled(a, 2, 3)", "arguments that its function does not take"),
        ("r = a + tl.arange(0, 16)", "Triton refuses this: blocks of shape"),
        ("r = tl.load(tl.where(at > 3, in_ptr0 + at, in_ptr1 + at))", "which buffer"),
        ("r = a\nfor i in range(3, 0, pid - 5):\n    r += 1", "step is not positive"),
        ("r = a\nfrom math import pi", "this statement"),
    ],
)
def test_nothing_that_is_not_understood_is_passed_over(body, reason):
    with pytest.raises(Unevaluated, match=reason):
        evaluated(FLOATS, body)


def test_an_integer_whose_type_depends_on_the_release_is_not_guessed():
    body, (a, _) = "r = tl.minimum(a, 40) * 100", bodies.inputs(("int8", "int8"))
    assert evaluated(("int8", "int8"), body, (3, 8)).tolist() == (np.minimum(a, 40).astype(np.int32) * 100).tolist()
    assert evaluated(("int8", "int8"), body, (3, 9)).tolist() == (np.minimum(a, 40) * np.int8(100)).tolist()
    dispatch, heap = launch(("int8", "int8"), body)
    dispatch.definition = dispatch.definition._replace(dialect=Dialect((3, 8), (3, 9)))
    with pytest.raises(Unevaluated, match="int32 or int8, depending on which release"):
        list(dispatch.run(heap, RunOptions(Budget(10**8, ""))))


def test_block_sizes_that_a_static_assert_drops_are_not_picked(tmp_path):
    before = pointwise("tmp5 = tmp0 + tmp0")
    after = pointwise("tl.static_assert(XBLOCK == 64); tmp5 = tmp0 * (XBLOCK / 32)")
    assert verdict_on(tmp_path, before, after)["verdict"] == "same"


def test_a_type_error_of_the_evaluators_is_an_internal_error(tmp_path, monkeypatch):
    from tritonlint.values.compare.comparing import compare_values

    monkeypatch.setattr("tritonlint.values.evaluate.kernel.arithmetic.NumpyArithmetic.math", lambda *_: len(0))
    assert "libdevice.tanh" in FUNCTIONS
    paths = tmp_path / "before.py", tmp_path / "after.py"
    paths[0].write_text(fixture("pointwise"))
    paths[1].write_text(edited(fixture("pointwise"), "xindex % 45", "xindex % 44"))
    (verdict,) = compare_values(*map(str, paths))
    assert verdict.is_our_fault and "internal error" in verdict.reason and "TypeError" in verdict.reason


INTEGERS = ("int32", "int32")


def test_on_request_an_atomic_returns_what_it_would_in_turn():
    body = "r = tl.atomic_add(in_ptr0 + at % 2, 1)"
    first = bodies.inputs(INTEGERS)[0][:2]
    expected = [first[lane % 2] + lane // 2 for lane in range(bodies.COUNT)]
    assert evaluated(INTEGERS, body, picks_an_order=True).tolist() == expected
    with pytest.raises(Unevaluated):
        evaluated(INTEGERS, body)


def test_on_request_programs_take_a_lock_one_after_another():
    body = """if tl.program_id(0) == 0:
    tl.store(in_ptr0 + tl.arange(0, 2), 0)
while tl.atomic_cas(in_ptr0, 0, 1) == 1:
    pass
count = tl.load(in_ptr0 + 1) + 1
tl.store(in_ptr0 + 1, count)
tl.atomic_xchg(in_ptr0, 0)
r = at * 0 + count"""
    expected = np.repeat([1, 2, 3], bodies.ROWS * bodies.COLUMNS)
    assert evaluated(INTEGERS, body, picks_an_order=True).tolist() == expected.tolist()


def test_with_addresses_a_pointer_is_made_of_an_integer():
    address = "tl.where(tl.program_id(0) == 1, in_ptr1.to(tl.int64), in_ptr0.to(tl.int64)) + 4"
    dispatch, heap = launch(FLOATS, f"r = tl.load(({address}).to(tl.pointer_type(tl.float32)) + at - 1)")
    addresses = {storage: (at + 1) << 40 for at, storage in enumerate(dispatch.storages)}
    list(dispatch.run(heap, RunOptions(Budget(10**8, "too much work"), addresses=addresses)))
    is_second = np.arange(bodies.COUNT) // (bodies.ROWS * bodies.COLUMNS) == 1
    assert heap.tensor(dispatch.given["out_ptr0"])[0].tolist() == np.where(is_second, B, A).tolist()
    with pytest.raises(Unevaluated, match="address"):
        list(dispatch.run(heap, RunOptions(Budget(10**8, "too much work"))))
