"""Notes what the prover and the evaluator make of a kernel while they run it."""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pytest

from tritonlint.analysis.symbolic.interpreter import Interpreter
from tritonlint.values.evaluate import accesses
from tritonlint.values.evaluate.statements import StatementRunner


@dataclass
class Notes:
    types: dict = field(default_factory=lambda: defaultdict(set))  # by line and name: (dtype, shape)
    offsets: dict = field(default_factory=lambda: defaultdict(set))  # by line: the elements that live lanes reach

    def note(self, line, name, value):
        if getattr(value, "shape", None) is not None:
            self.types[line, name].add((value.dtype, value.shape))


@contextmanager
def prover():
    notes, assign = Notes(), Interpreter.assign

    def noting(self, target, value, is_constexpr=False):
        assign(self, target, value, is_constexpr)
        if target.kind == "name":
            notes.note(self.state.statement.line, target.value, self.locals[target.value])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Interpreter, "assign", noting)
        yield notes


@contextmanager
def evaluator():
    notes, assign, outside = Notes(), StatementRunner._assign, accesses._outside

    def noting(self, target, value):
        assign(self, target, value)
        if target.kind == "name":
            notes.note(self.batch.site.statement.line, target.value, self.names[target.value])

    def noting_offsets(batch, pointer, live):
        offsets, live = np.broadcast_arrays(pointer.offset.data, live)
        notes.offsets[batch.site.statement.line].update(offsets[live].tolist())
        return outside(batch, pointer, np.asarray(live))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StatementRunner, "_assign", noting)
        patch.setattr(accesses, "_outside", noting_offsets)
        yield notes
