"""The comparison needs no wrapper: here each side is a numpy function."""

import numpy as np
import pytest

from tritonlint.core.graph.dtypes import FP32
from tritonlint.core.graph.memory import Storage
from tritonlint.values.compare.deciding import decide
from tritonlint.values.compare.sides import OutputTensor, Pair, Run
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.evaluate.strided import Strided

COUNT = 500


class FunctionRun(Run):
    def __init__(self, function, case, mode):
        self.inputs, self.returned = ([OutputTensor(Strided(Storage(), FP32, (COUNT,), (1,)))] for _ in range(2))
        x, _ = case.sample.cells(0, self.inputs[0].view).read(np.arange(COUNT))

        def rounded(values):
            if mode.rounding is not Rounding.EXACT:
                return numbers.rounded(values, FP32)
            return numbers.inexact(values, mode.noise) if mode.noise else values

        self._values = function(x, rounded)
        self._poison = np.isinf(x) if mode.is_strict else None

    def read(self, output, elements):
        return self._values[elements], None if self._poison is None else self._poison[elements]

    def changes(self, output):
        return not output.is_input


class Function:
    def __init__(self, function):
        self._function = function

    def run(self, case, mode):
        return FunctionRun(self._function, case, mode)


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda x, rounded: rounded(rounded(x * 7) / 21), "same"),
        (lambda x, rounded: rounded(rounded(x / 3 + 1e4) - 1e4), "same"),
        (lambda x, rounded: rounded(x * 0.333), "differs"),
        (lambda x, rounded: rounded(np.minimum(x, 1000) / 3), "differs"),
    ],
)
def test_two_functions_are_compared(function, verdict):
    reference = Function(lambda x, rounded: rounded(x / 3))
    assert decide(Pair((reference, Function(function)), ["x"], has_reference=True)).verdict == verdict
