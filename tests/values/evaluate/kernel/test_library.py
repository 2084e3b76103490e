"""Every function of the library is evaluated as Triton's interpreter runs it, and typed as the prover types it."""

import os
import pickle
import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
import watching
from paths import ROOT
from values.evaluate.kernel import bodies
from values.evaluate.kernel.running import evaluated, proved

from tritonlint.core.graph.dtypes import ANY
from tritonlint.core.language import calls
from tritonlint.core.language.library.catalogue import FUNCTIONS
from tritonlint.core.language.library.operations import OPERATIONS
from tritonlint.readers.inductor import helpers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel.policy import NOT_EVALUATED
from tritonlint.values.evaluate.options import Rounding

LIBRARY = {**FUNCTIONS, **helpers.FUNCTIONS[True]}
EVERY_BODY = {name: case[:2] for name, case in {**bodies.KERNELS, **bodies.BY_HAND}.items()}
# What the installed torch or Triton may lack, or take other arguments for.
NOT_IN_THIS_RELEASE = re.compile("Block pointers have been removed|has no attribute|positional argument")


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory):
    if not (find_spec("torch") and find_spec("triton")):
        pytest.skip("torch or triton is not installed")
    folder = tmp_path_factory.mktemp("interpreted")
    command = [sys.executable, "-m", "values.evaluate.kernel.interpreted", folder]
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    done = subprocess.run(command, cwd=ROOT / "tests", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "results").read_bytes())


def test_kernels_give_what_tritons_interpreter_gives(interpreted):
    (release, results), wrong, compared = interpreted, [], 0
    for at, (name, (types, body)) in enumerate(bodies.KERNELS.items()):
        expected = results[name]
        if isinstance(expected, str):
            assert NOT_IN_THIS_RELEASE.search(expected), (name, expected)
            continue
        compared += 1
        tolerance = 0 if np.array_equal(expected, np.rint(expected), equal_nan=True) else 2e-5
        ours = evaluated(types, body, release, at % 2, rounding=Rounding.DECLARED)
        if not np.allclose(ours, expected, tolerance, tolerance, equal_nan=True):
            wrong.append(name)
    assert wrong == []
    assert compared > 0.9 * len(results)


def test_kernels_that_the_interpreter_cannot_run_give_what_numpy_gives():
    wrong = [
        name
        for name, (types, body, result) in bodies.BY_HAND.items()
        if not np.allclose(evaluated(types, body), result(*bodies.inputs(types)), 2e-5, 2e-5)
    ]
    assert wrong == []


@cache
def evaluator_notes():
    """Returns the types of each body's variables, and the functions that the bodies call."""
    types, called = {}, set()

    def noting(look_up):
        def noted(context, *key):
            function = look_up(context, *key)
            called.update((function, LIBRARY.get(key[-1])))
            return function

        return noted

    with pytest.MonkeyPatch.context() as patch, watching.assignments() as seen:
        patch.setattr(calls, "function_named", noting(calls.function_named))
        patch.setattr(calls, "method_of", noting(calls.method_of))
        for name, case in EVERY_BODY.items():
            evaluated(*case)
            types[name] = watching.types_of([entry for entry in seen if entry[0].is_kernel])
            seen.clear()
    return types, called


def test_the_prover_gives_each_variable_the_type_and_shape_that_the_evaluator_gives_it():
    differences = []
    for name, case in EVERY_BODY.items():
        with watching.assignments() as seen:
            assert not proved(*case).record.refusals, name
        theirs = watching.types_of(seen)
        for place, types in evaluator_notes()[0][name].items():
            if not types <= theirs[place] and all(dtype is not ANY for dtype, _ in theirs[place]):
                differences.append((name, place))
    assert differences == []


def test_every_function_is_evaluated_or_marked_as_not_evaluated():
    # These are made in one way from a table, of which the bodies call a part. torch's results hold the operations.
    math = "|".join([*OPERATIONS, "min", "max", "umulhi"])
    from_a_table = re.compile(rf"(?:tl|tl\.math|libdevice)\.(?:{math})|tl\.dtype\.is_\w+")
    called = evaluator_notes()[1]
    left_out = [name for name, function in LIBRARY.items() if function not in called and name not in NOT_EVALUATED]
    left_out.remove("tl.target_info.current_target")  # it needs a GPU, so tests/capture calls it on the mock
    assert [name for name in left_out if not from_a_table.fullmatch(name)] == []
    assert NOT_EVALUATED.keys() <= LIBRARY.keys()


@pytest.mark.parametrize("name", NOT_EVALUATED)
def test_a_marked_function_stops_the_evaluation(name):
    with pytest.raises(Unevaluated, match=f"{name} is not evaluated, since"):
        evaluated(("int32", "int32"), f"r = {name}(in_ptr0 + at, a, b)")


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_mathematical_function_is_evaluated(name):
    operands = ["a", "at" if name == "ldexp" else "b", "a"][: OPERATIONS[name].operands]
    assert len(evaluated(("float32", "float32"), f"r = libdevice.{name}({', '.join(operands)})")) == bodies.COUNT
