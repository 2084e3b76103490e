"""Notes what a builder makes of a kernel while the front end runs it."""

from collections import defaultdict
from contextlib import contextmanager

import numpy as np
import pytest

from tritonlint.core.language import statements, variables
from tritonlint.values.evaluate.kernel.accesses import NumpyMemory


@contextmanager
def assignments():
    """Gives a list, which fills with (frame, line, name, value) for each assignment in the input's own functions."""
    seen, bind = [], variables.bind

    def noting(frame, target, value, is_constexpr=False):
        bind(frame, target, value, is_constexpr)
        if target.kind == "name" and not frame.is_ours:
            seen.append((frame, frame.cursor.statement.line, target.value, frame.names[target.value]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statements, "bind", noting)
        patch.setattr(variables, "bind", noting)
        yield seen


def types_of(seen):
    """Returns the (dtype, shape) of the tensors among some assignments, by line and name."""
    types = defaultdict(set)
    for _, line, name, value in seen:
        if getattr(value, "shape", None) is not None:
            types[line, name].add((value.dtype, value.shape))
    return types


@contextmanager
def evaluated_offsets():
    """Gives a dictionary, which fills with the elements that the evaluator's live lanes reach, by line."""
    reached, outside = defaultdict(set), NumpyMemory._outside

    def noting(memory, pointer, live, is_load):
        offsets, lanes = np.broadcast_arrays(pointer.handle.offset.data, live)
        reached[memory._batch.site.statement.line].update(offsets[lanes].tolist())
        return outside(memory, pointer, live, is_load)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NumpyMemory, "_outside", noting)
        yield reached
