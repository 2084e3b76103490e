"""The evaluator's values are held to those of Triton's interpreter and of torch."""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from paths import ROOT
from values.evaluate import cases

from tritonlint.core.graph.dtypes import BF16, BY_TORCH_NAME, FP16
from tritonlint.core.graph.facts import LaunchFacts, fixed_grid
from tritonlint.core.graph.memory import Storage
from tritonlint.core.language.library.operations import OPERATIONS
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.operators import OPERATORS
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    if not (find_spec("torch") and find_spec("triton")):
        pytest.skip("torch or triton is not installed")
    folder = tmp_path_factory.mktemp("reference")
    command, environment = (
        [sys.executable, "-m", "values.evaluate.reference", folder],
        {**os.environ, "TRITON_INTERPRET": "1"},
    )
    done = subprocess.run(command, cwd=ROOT / "tests", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "results").read_bytes())


def evaluated(types, body, style=0):
    (program,) = read_programs(Document("k.py", cases.source(body)), (), Skips())
    (definition,) = program.definitions.values()
    heap, given = Heap(is_sparse=False), {}
    for name, values in zip(definition.meta.params, [*cases.inputs(types), np.full(cases.COUNT, -7.0)], strict=True):
        view = given[name] = Strided(Storage(), BY_TORCH_NAME[str(values.dtype)], values.shape, (1,))
        heap.place(view.storage, Holding(values.nbytes, {}, sources=2))
        heap.assign(view, values, None)
    dispatch = Dispatch(definition, LaunchFacts(grid=fixed_grid([cases.PROGRAMS])), given, style)
    with np.errstate(all="ignore"):
        assert list(dispatch.run(heap, RunOptions(Budget(10**8, ""))))
    values, poison = heap.tensor(given["out_ptr0"])
    assert poison is None
    return values


def test_kernels_give_what_tritons_interpreter_gives(reference):
    wrong = []
    for at, (name, (types, body)) in enumerate(cases.KERNELS.items()):
        expected = reference["kernels"][name]
        if isinstance(expected, str) and "Block pointers have been removed" in expected:  # Triton 3.9
            continue
        assert not isinstance(expected, str), (name, expected)
        # The interpreter rounds data, and the evaluator does not.
        is_whole = (
            np.array_equal(expected, np.rint(expected))
            and "/ " not in body.replace("// ", "")
            and "float32)" not in body[-8:]
        )
        tolerance = 0 if is_whole else 2e-5
        if not np.allclose(evaluated(types, body, at % 2), expected, tolerance, tolerance, equal_nan=True):
            wrong.append(name)
    assert wrong == []


def test_operators_give_what_torch_gives(reference):
    for (name, args, keywords), expected in zip(cases.OPERATOR_CALLS, reference["operators"], strict=True):
        result = OPERATORS[name](*args, **keywords)
        for ours, theirs in zip(result if isinstance(result, tuple) else [result], expected, strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-10, 1e-10, err_msg=name)


def test_elementwise_functions_give_what_torch_gives(reference):
    checked = {name: result for name, result in reference["functions"].items() if OPERATIONS[name].value_rule}
    assert len(checked) > 45
    for name, (count, expected) in checked.items():
        with np.errstate(all="ignore"):
            ours = OPERATIONS[name].value_rule(np, *(cases.floats(200 + at)[:200] * 2 for at in range(count)))
        np.testing.assert_allclose(ours, expected, 1e-9, 1e-12, err_msg=name)


def test_rounding_to_narrow_floats_is_to_the_nearest_even():
    assert numbers.rounded(np.array([1 + 2**-8, 1 + 3 * 2**-8, 0.1]), BF16).tolist() == [1, 1 + 2**-6, 0.10009765625]
    for dtype in (FP16, BF16, BY_TORCH_NAME["float8_e4m3fn"], BY_TORCH_NAME["float8_e5m2"]):
        values = numbers.rounded(cases.floats(100), dtype)
        assert (numbers.from_bits(numbers.to_bits(values, dtype), dtype) == values).all()
