"""No access in a kernel's text goes uncounted, and no fault of ours passes for a gap in the model."""

import itertools
import random

import pytest
from plain_kernels import judged, run, tensor

from tritonlint import limits
from tritonlint.analysis.symbolic import calls, interpreter, library, operators
from tritonlint.analysis.symbolic.values import UNKNOWN, Named, Pointer, PointerType, Tile, Unsupported, Window
from tritonlint.core.graph.dtypes import ANY, BOOL, FP16, FP32, I32, I64
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.terms import opaque
from tritonlint.readers.inductor import helpers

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


def test_the_census_catches_what_the_interpreter_drops(monkeypatch):
    monkeypatch.setattr(interpreter.Interpreter, "run", lambda *_: True)
    assert standings("tl.load(p)\nif n > 0:\n    peek(p, p)") == ["unknown"] * 2


def test_a_type_error_of_ours_is_raised_and_one_of_the_call_is_not(monkeypatch):
    assert standings("tl.load(p + tl.program_id(0, 1, colour=2))") == ["unknown"]
    monkeypatch.setitem(library.FUNCTIONS, "tl.program_id", lambda state, axis: len(axis))
    with pytest.raises(TypeError):
        standings("tl.program_id(0)")


def test_no_function_or_operator_trips_over_its_arguments(monkeypatch):
    states = []
    monkeypatch.setattr(limits, "VARIABLES", 10**6)
    monkeypatch.setitem(library.FUNCTIONS, "print", states.append)
    run("print()", p=tensor(8), choices={"BLOCK": (4, 8)})
    (state,), pointer, choose = states, Pointer(FP32, (), "p"), random.Random(0)
    block = state.kernel_locals["BLOCK"]
    values = [
        *(None, UNKNOWN, True, 0, 1, -1, 4, 2**70, 0.5, float("nan"), "x", (), (4,), (4, 2), (UNKNOWN, "x"), block),
        *(I32, FP16, ANY, PointerType(FP32), Named("x"), pointer, Pointer(FP32, None, None), (pointer, pointer)),
        *(Window(pointer, (8,), (1,), (4,)), Window(pointer, (8,), (1,), (4,), (0,)), Tile(I64, (), 3)),
        *(Tile(I32, (block,), state.lane(0, block)), Tile(BOOL, (4, 2), 1), Tile(ANY, (4,), opaque("unknown"))),
        *(Tile(FP32, (), 1.5), Tile(FP32, (16, 16), opaque("unknown")), Pointer(I32, (4,), "p", state.lane(0, 4))),
    ]
    tables = (library.FUNCTIONS, library.METHODS, library.DESCRIPTOR_METHODS, helpers.FUNCTIONS[True])
    functions = {function: name for table in tables for name, function in table.items() if name != "print"}
    modelled = 0
    for (function, name), count in itertools.product(functions.items(), (0, *[1, 2, 3] * 20, 4, 4, 5, 6, 11)):
        modelled += calls.apply(state, function, name, choose.choices(values, k=count), {}) is not UNKNOWN
    for op, a, b in itertools.product(("+", "*", "/", "%", "&", "<<", "<", "==", "is", "in"), values, values):
        try:
            operators.binary(state, op, a, b)
        except (Unsupported, Undefined):
            continue
        modelled += 1
    assert modelled > 2000
