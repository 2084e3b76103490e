"""No function or operator trips over its arguments, in any builder. An error of ours would pass for an internal one."""

import itertools
import os
import random

import numpy as np
import pytest
import watching
from values.evaluate.kernel import running

from tritonlint import limits
from tritonlint.core.language import calls, operators
from tritonlint.core.language.library.catalogue import FUNCTIONS
from tritonlint.core.language.refusals import Pruned
from tritonlint.core.language.values import UNKNOWN, Unsupported
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.readers.inductor import helpers
from tritonlint.values.compare.proof.kernel_forms import KernelForms
from tritonlint.values.compare.proof.numbering import DoesNotCompile, NotUnderstood
from tritonlint.values.evaluate.failures import Crash, Unevaluated

ROUNDS = int(os.environ.get("TRITONLINT_CASES", "250")) // 25
EXPRESSIONS = [
    "None", "True", "0", "1", "-1", "4", "2**70", "0.5", "float('nan')", "'x'", "()", "(4,)", "(4, 8)", "(0, 0)",
    "(a, b)", "tl.int32", "tl.float16", "tl.int1", "in_ptr0.dtype", "a.type", "tl.PropagateNan.ALL", "product",
    "tl.maximum", "in_ptr0", "in_ptr0 + at", "in_ptr1 + at", "(in_ptr0, in_ptr1)", "pid", "pid > 0",
    "pid * 1.5", "pid.to(tl.uint64)", "a", "a", "b", "b", "a > 0", "a.to(tl.bfloat16)", "a.to(tl.float8e5)",
    "b.to(tl.uint8)", "row", "tl.arange(0, 2)",
    "tl.zeros((16, 16), tl.float32)", "tl.zeros((16, 16), tl.int1)", "a.nothing",
    "tl.make_tensor_descriptor(in_ptr0, [12, 8], [8, 1], [4, 8])",
    "tl.make_block_ptr(in_ptr0, (12, 8), (8, 1), (0, 0), (4, 8), (1, 0))",
]  # fmt: skip
BODY = "".join(f"v{at}: tl.constexpr = {text}\n" for at, text in enumerate(EXPRESSIONS)) + "r = a"
OPERATORS = ("+", "-", "*", "/", "//", "%", "&", "<<", "<", "==", "is", "in")
GIVING_UP = (Unsupported, Undefined, Pruned, Unevaluated, Crash, NotUnderstood, DoesNotCompile)


def numbered(types, body, release):
    dispatch, _ = running.launch(types, body, release)
    assert KernelForms().of(dispatch.definition, dispatch.facts)._numbers


@pytest.mark.parametrize("release", [(2, 0), (3, 8)])
@pytest.mark.parametrize("run", [running.proved, running.evaluated, numbered])
def test_a_call_gives_a_value_or_gives_up(monkeypatch, run, release):
    monkeypatch.setattr(limits, "VARIABLES", 10**6)
    monkeypatch.setattr(limits, "BASE_STEPS", 10**9)
    with watching.assignments() as seen:
        run(("float32", "int32"), BODY, release)
    frame, choose = seen[-1][0], random.Random(0)
    context, values = frame.context, [frame.names[f"v{at}"] for at in range(len(EXPRESSIONS))]
    if run is running.evaluated:
        context.policy._batch.options.work.left = 10**15
    names = {function: name for name, function in {**FUNCTIONS, **helpers.FUNCTIONS[True]}.items()}.values()
    path, modelled = context.control.here(), 0

    def call(name, args):
        return calls.apply(context, calls.function_named(context, name), name, args, {})

    counts = (0, *[1, 2, 3] * ROUNDS, *[4, 5, 6] * (ROUNDS // 10))
    trials = [
        *((call, name, choose.choices(values, k=count)) for name in names for count in counts),
        *((operators.binary, context, *operands) for operands in itertools.product(OPERATORS, values[::2], values)),
        *((operators.unary, context, op, value) for op in ("-", "~", "not") for value in values),
    ]
    for function, *args in trials:
        context.depth = 0
        context.control.go_to(path)
        try:
            with np.errstate(all="ignore"):
                modelled += function(*args) is not UNKNOWN
        except GIVING_UP:
            continue
    assert modelled > 1500
