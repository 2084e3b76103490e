"""No access in a kernel's text goes uncounted, and no fault of ours passes for a gap in the model."""

import pytest
from plain_kernels import judged, tensor

from tritonlint.core.language import statements
from tritonlint.core.language.library.catalogue import FUNCTIONS

HEADER = """
from elsewhere import mystery

@triton.jit
def peek(a, b):
    return tl.load(a + 99)

@triton.jit
def last(*items):
    return tl.load(items[-1])
"""
OVERRUN = "tl.load(p + 99)"


def standings(body):
    return judged(body, header=HEADER, p=tensor(8), n=3)[1]


@pytest.mark.parametrize(
    "statement",
    [
        "assert {} > 0",
        "assert n > 0, {}",
        "x = [{} for k in (1, 2)]",
        "x = [k for k in (1, 2) if {} > 0]",
        "x = [{} for k in mystery for j in (1, 2)]",
        "x = {{k: {} for k in (1, 2)}}",
        "x = {{'a': {}}}",
        "x = lambda: {}",
        "x = (y := {})",
        "x = (1, 2)[0 : {}]",
        "x = tl.arange(0, 4)[1, {}]",
        "x = tl.maximum(*({}, 0))",
        "x = tl.maximum(*mystery, {})",
        "x = tl.maximum(1, **{{'y': {}}})",
        "x = mystery and {}",
        "t = (1, 2)\nt[{}] = 0",
        "x: {} = 1",
        "for i in range(4, num_stages={}):\n    pass",
        "for i in [{}]:\n    pass",
        "for i in range(n):\n    pass\nelse:\n    {}",
        "with tl.async_task({}):\n    pass",
        "try:\n    pass\nexcept Exception:\n    {}",
        "def inner():\n    return {}",
        "del x[{}]",
        "tl.static_print(f'type: {{{}.dtype}}')",
        "x = {} +* 2",
        "if n >:\n    pass\nelse:\n    {}",
    ],
)
def test_an_access_in_any_construct_is_counted_and_not_proved(statement):
    assert standings(statement.format(OVERRUN)) in (["violated"], ["unknown"])


@pytest.mark.parametrize(
    "statement",
    [
        "tl.reduce(tl.arange(0, 4), 0, peek)",
        "tl.map_elementwise(peek, n, n)",
        "peek(*mystery)",
        "last(n, p + 99)",
        "mystery(((n, p), 1))",
        "mystery(where=p.to(tl.int64) + 4)",
        "mystery(tl.no_such_function())",
        "mystery.method(p)",
        "tl.inline_asm_elementwise('ld.global.f32 $0, [$1];', '=f,l', [n], tl.float32, True, 1)",
        "tl.inline_asm_elementwise('prefetch $1;', '=f,l', [p], tl.float32, True, 1)",
        "tl.load(n.to(tl.int64).to(tl.pointer_type(tl.float32)))",
        "tl.atomic_poll(p, 1)",
        "tl.store(*mystery)",
        "tl.no_such_function().gather(n, n)",
    ],
)
def test_an_access_behind_a_call_is_counted_and_not_proved(statement):
    assert standings(statement) in (["violated"], ["unknown"])


@pytest.mark.parametrize(
    "statement",
    [
        "if 1 > 2:\n    {}",
        "if p is not None:\n    pass\nelse:\n    peek(p, {})",
        "x = 0 if 2 > 1 else {}",
        "x = False and peek(p, {})",
        "for i in tl.static_range(0):\n    {}",
        "return\n{}",
        "k = 0\nfor i in range(4):\n    if k > 9:\n        {}\n    k += 1",
        "x = 'tl.load(p)'  # {}",
        "tl.static_print(f'{{n}} {}')",
        "x = mystery(n) + tl.extra.libdevice.fast_expf(mystery(n))",
        "tl.inline_asm_elementwise('tanh.approx.f32 $0, $1;', '=f,f', [1.0], tl.float32, True, 1)",
    ],
)
def test_what_cannot_touch_memory_is_not_counted(statement):
    assert standings(statement.format(OVERRUN)) == []


def test_each_access_of_an_unreadable_statement_counts():
    assert standings("tl.store(p, tl.load(p) +* tl.load(p))") == ["unknown"] * 3


def test_a_branch_that_cannot_be_read_excuses_nothing_after_it():
    assert standings("if n > tl.load(p):\n    pass\nelif n >:\n    pass\ntl.load(p + 99)") == ["unknown", "violated"]


@pytest.mark.parametrize("change", ["k = k +* 99", "t = [0 for k in (99,)]"])
def test_a_variable_that_a_loop_changes_in_any_way_is_not_taken_for_its_first_value(change):
    body = f"k = 0\nfor i in range(n):\n    tl.load(p + k)\n    {change}\ntl.load(p + k)"
    assert standings(body) == ["unknown", "unknown"]


def test_the_census_catches_what_the_interpreter_drops(monkeypatch):
    monkeypatch.setattr(statements, "_run_line", lambda *_: True)
    assert standings("tl.load(p)\nif n > 0:\n    peek(p, p)") == ["unknown"] * 2


def test_a_type_error_of_ours_is_raised_and_one_of_the_call_is_not(monkeypatch):
    assert standings("tl.load(p + tl.program_id(0, 1, colour=2))") == ["unknown"]
    monkeypatch.setitem(FUNCTIONS, "tl.program_id", lambda context, axis: len(axis))
    with pytest.raises(TypeError):
        standings("tl.program_id(0)")
