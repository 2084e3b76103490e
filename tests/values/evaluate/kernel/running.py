"""Runs one of the bodies through the evaluator or the prover."""

from collections import deque

import numpy as np
from values.evaluate.kernel import bodies

from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.facts import LaunchFacts, Scenario, fixed_grid
from tritonlint.core.graph.memory import Storage
from tritonlint.core.language.dialect import Dialect
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided


def launch(types, body, release=(3, 9), style=0):
    """Returns a body's launch, and the memory with its inputs."""
    (program,) = read_programs(Document("k.py", bodies.source(body)), (), Skips())
    (definition,) = program.definitions.values()
    heap, given, arrays = Heap(is_sparse=False), {}, [*bodies.inputs(types), np.full(bodies.COUNT, -7.0)]
    for name, values in zip(definition.meta.params, arrays, strict=True):
        view = given[name] = Strided(Storage(), BY_TORCH_NAME[str(values.dtype)], values.shape, (1,))
        heap.place(view.storage, Holding(values.nbytes, {}, sources=2))
        heap.assign(view, values, None)
    definition = definition._replace(dialect=Dialect(release, release))
    return Dispatch(definition, LaunchFacts(grid=fixed_grid([bodies.PROGRAMS])), given, style), heap


def evaluated(types, body, release=(3, 9), style=0, **options):
    dispatch, heap = launch(types, body, release, style)
    with np.errstate(all="ignore"):
        deque(dispatch.run(heap, RunOptions(Budget(10**8, "too much work"), **options)), 0)
    values, poison = heap.tensor(dispatch.given["out_ptr0"])
    assert poison is None
    return values


def proved(types, body, release=(3, 9)):
    dispatch, _ = launch(types, body, release)
    return run_kernel(dispatch.definition, dispatch.facts, Scenario())
