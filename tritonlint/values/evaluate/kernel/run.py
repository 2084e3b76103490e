"""Runs a kernel for one batch of programs."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from tritonlint.core.graph.dtypes import I32, DType
from tritonlint.core.graph.facts import LaunchFacts
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language import interpreter
from tritonlint.core.language.builder import Builder
from tritonlint.core.language.definition import Definition
from tritonlint.core.language.refusals import Pruned
from tritonlint.core.language.tuning import Tuning
from tritonlint.core.language.values import UNKNOWN, Block, Pointer, Value
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel.accesses import NumpyMemory
from tritonlint.values.evaluate.kernel.arithmetic import NumpyArithmetic
from tritonlint.values.evaluate.kernel.batch import Batch
from tritonlint.values.evaluate.kernel.control import NumpyControl
from tritonlint.values.evaluate.kernel.lanes import Addresses, Lanes
from tritonlint.values.evaluate.kernel.layout import NumpyLayout
from tritonlint.values.evaluate.kernel.policy import NumpyPolicy
from tritonlint.values.evaluate.kernel.reductions import NumpyReductions
from tritonlint.values.evaluate.strided import Strided

Arguments = Mapping[str, Strided | int | float]


def run_batch(definition: Definition, facts: LaunchFacts, given: Arguments, batch: Batch) -> None:
    """`facts` has a number for every size and every block size."""
    builder = Builder(
        NumpyLaunch(batch, given),
        NumpyArithmetic(batch),
        NumpyLayout(batch),
        NumpyReductions(batch),
        NumpyMemory(batch),
        NumpyControl(batch),
        NumpyPolicy(batch),
    )
    try:
        try:
            interpreter.run(interpreter.start(definition, facts, builder, batch.cursor, Tuning()))
        except Pruned:
            raise Unevaluated("a static assert fails, so the tuner does not launch this config") from None
    except Unevaluated as failure:
        failure.site = failure.site or batch.site
        raise


class NumpyLaunch:
    def __init__(self, batch: Batch, given: Arguments) -> None:
        self._batch, self._given, self._arithmetic = batch, given, NumpyArithmetic(batch)

    def tuned(self, name: str) -> Value:
        """Every block size that has choices has been picked, so this one is not known."""
        return UNKNOWN

    def size(self, size: Size) -> int | float:
        if not isinstance(size, int | float):
            raise Unevaluated("a size is not known")
        return size

    def scalar(self, name: str, dtype: DType) -> Lanes | None:
        given = self._given.get(name)
        if not isinstance(given, Strided):
            return None if given is None else self._arithmetic.constant(given, dtype)
        # A tensor on the host is passed by value.
        element = NumpyMemory(self._batch).load(Pointer(given.dtype, (), self.pointer(name, given.dtype)), None, None)
        return self._arithmetic.cast(Block(given.dtype, (), element), dtype, True)

    def pointer(self, name: str, dtype: DType) -> Addresses:
        view = self._given.get(name)
        if not isinstance(view, Strided):
            return Addresses(None, dtype, Lanes((), np.zeros(1, np.int64)))
        start, misalignment = divmod(view.offset * view.dtype.size, dtype.size)
        if misalignment:
            raise Unevaluated("a misaligned pointer is not modelled")
        return Addresses(view.storage, dtype, Lanes((), np.array([start], np.int64)))

    def program_id(self, axis: int) -> Lanes:
        batch = self._batch
        ids = (batch.programs // math.prod(batch.grid[:axis]) % batch.grid[axis]).astype(np.int32)
        return batch.made((), ids[:1] if (ids == ids[0]).all() else ids, None)

    def num_programs(self, axis: int) -> Lanes:
        return self._arithmetic.constant(self._batch.grid[axis], I32)
