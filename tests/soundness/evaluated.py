"""Runs a generated kernel in tritonlint's evaluator, at its example sizes."""

from collections import defaultdict, deque
from functools import partial

import numpy as np
import pytest

from soundness.kernel_differential import edge_data
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.memory import Storage
from tritonlint.core.graph.sizes import Terms
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.evaluate.element_stores import Cells
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.kernel.accesses import NumpyMemory
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided

_MIDDLE = 2**58  # of a storage, in elements, so that a negative offset finds data too


def launch_of(case):
    """Returns the definition of the case's kernel, and the facts of its launch."""
    (program,) = read_programs(Document("case.py", case.wrapper()), (), Skips())
    (launch,) = program.graph.all(Launch)
    return program.definitions[launch.kernel], launch.variants[0].with_sizes(Terms(case.example))


def prepared(case, blocks, read, start=0):
    """Returns the launch and its memory. `read(pointer, offsets)` gives the data, and each pointer is at `start`."""
    definition, facts = launch_of(case)
    heap = Heap(is_sparse=True)
    given = {name: case.number(size) for name, (_, size) in case.scalars.items()}

    def contents(name, cells):
        values = read(name, cells - start)
        if case.buffers[name].dtype == "i32":  # `read` gives int64, whose products would not wrap as Triton's do
            values = values.astype(np.int32)
        return values, None

    for name, buffer in case.buffers.items():
        dtype = BY_SIGNATURE[buffer.dtype]
        given[name] = Strided(Storage(), dtype, (1,), (1,), start)
        heap.place(given[name].storage, Holding(2**62, {dtype: Cells(partial(contents, name))}))
    return Dispatch(definition, facts._replace(constants=(*facts.constants, *blocks.items())), given, 0), heap


def run(dispatch, heap, programs=None):
    with np.errstate(all="ignore"):
        deque(dispatch.run(heap, RunOptions(Budget(10**8, "too much work")), programs), 0)


def evaluate(case, blocks):
    """Returns the offsets that each pointer's live lanes reach, and the pairs of offset and value that are stored."""
    dispatch, heap = prepared(case, blocks, edge_data(case, case.example), _MIDDLE)
    names = {dispatch.given[name].storage: name for name in case.buffers}
    reached, stored = defaultdict(set), defaultdict(set)
    load, store = NumpyMemory.load, NumpyMemory.store

    def note(memory, pointer, mask, values):
        name, live = names[memory.buffer_of(pointer)], memory._live(pointer, mask)
        offsets, live, values = np.broadcast_arrays(pointer.handle.offset.data - _MIDDLE, live, values)
        reached[name].update(offsets[live].tolist())
        return name, zip(offsets[live].tolist(), values[live].tolist(), strict=True)

    def noting_load(memory, pointer, mask, other):
        note(memory, pointer, mask, 0)
        return load(memory, pointer, mask, other)

    def noting_store(memory, pointer, value, mask):
        name, pairs = note(memory, pointer, mask, value.handle.data)
        stored[name].update(pairs)
        store(memory, pointer, value, mask)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NumpyMemory, "load", noting_load)
        patch.setattr(NumpyMemory, "store", noting_store)
        run(dispatch, heap, np.array([x + dispatch.grid[0] * y for x, y, _ in case.programs(case.example, blocks)]))
    return reached, stored
