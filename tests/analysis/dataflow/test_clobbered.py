"""Each way of holding on to a buffer whose storage is handed on."""

import pytest
from programs import copying, found, lint, new, run, verdicts_of, wrapper

RULE = "clobbered-buffer"
REUSE = "buf1 = buf0; del buf0  # reuse", run("copy", "x", "buf1", 600)
READ = run("copy", "kept", "out", 600)


def linted(*statements):
    made = f"buf0 = {new(20, 30)}", f"out = {new(600)}", run("copy", "x", "buf0", 600)
    return lint(wrapper([copying("copy")], *made, *statements, "return ()"))


def square(name):
    return f"reinterpret_tensor({name}, (20, 20), (20, 1), 0)"


@pytest.mark.parametrize(
    "view",
    [
        "buf0",
        "aten.view_as_real.default(buf0)",
        "aten.slice.Tensor(aten.permute.default(buf0, [0, 1]), 0, 0, 20)",
        "aten.split.Tensor(buf0, 20)[0]",
    ],
)
def test_a_view_is_read_before_the_reuse(view):
    assert found(linted(f"kept = {view}", READ, *REUSE)) == []
    assert found(linted(f"kept = {view}", *REUSE, READ)) == [(RULE, "error")]


def test_a_copy_outlives_the_reuse():
    assert found(linted("kept = aten.clone.default(buf0)", *REUSE, READ)) == []


def test_a_custom_operator_is_taken_to_read_a_buffer_that_was_written():
    assert found(linted("kept = buf0", *REUSE, "torch.ops.mine.f.default(kept)")) == [(RULE, "warning")]
    assert found(linted(*REUSE, "torch.ops.mine.f.default(buf1)")) == []


@pytest.mark.parametrize(("operands", "faults"), [("x, kept, x", [(RULE, "error")]), ("kept, x, x", [])])
def test_a_product_may_overwrite_what_it_adds_but_not_a_factor(operands, faults):
    names = f"kept, x = {square('buf0')}, {square('x')}", f"buf1 = {square('buf0')}; del buf0  # reuse"
    assert found(linted(*names, f"extern_kernels.addmm({operands}, out=buf1)")) == faults


def test_a_loop_may_overwrite_what_its_next_round_reads():
    body = f"{READ}\n    buf1 = buf0  # reuse\n    {REUSE[1]}"
    assert verdicts_of(linted("kept = buf0", f"while aten.any.default(x):\n    {body}"), RULE) == {"unknown"}


@pytest.mark.parametrize(("start", "faults"), [("align(40*s0)", []), ("align(40*s0) - 64", [(RULE, "error")])])
def test_places_in_a_pool_of_dynamic_size(start, faults):
    places = (
        f"{name} = alloc_from_pool(pool, {at}, torch.float32, (10*s0, ), (1, ))"
        for name, at in (("first", 0), ("second", start))
    )
    text = wrapper(
        [copying("copy")],
        "s0 = n",
        "pool = empty_strided_cuda((2*align(40*s0), ), (1, ), torch.uint8)",
        *places,
        *(run("copy", "x", name, "10*s0") for name in ("first", "second")),
        "return (first, second)",
    ).replace("x, = args", "x, n = args")
    report = lint(f"{text}\ndef get_args():\n    n = 30\n")
    assert (found(report), report.accesses["unknown"]) == (faults, 0)
