"""A launch of a large graph runs only those programs whose cells are asked for, when they are asked for."""

from __future__ import annotations

from functools import partial

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.failures import Budget, OverBudget
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import TOO_MUCH_HELD, Heap
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.rehearsing import rehearse_ends
from tritonlint.values.evaluate.writers import Writers

_MOST_CELLS = limits.HELD_CELLS // 8  # each is held with its address, and sorted


class DeferredLaunch:
    """Making one puts a layer over each buffer that the launch writes. Reading a cell there runs its writers.

    They read a fork of the heap as it was at the launch, and so may set off the deferred launches before this one.
    """

    def __init__(self, dispatch: Dispatch, writers: Writers, heap: Heap, options: RunOptions) -> None:
        self._dispatch, self._writers, self._options = dispatch, writers, options
        self._own = heap.fork(dispatch.storages)
        self._at_launch = heap.fork(dispatch.storages) if options.finds_races else None
        self._done = np.zeros(0, np.int64)  # the programs that have run
        self._is_running = False
        self._layers = [
            self._own.on_demand(*plane, partial(self._produce, *plane), partial(self._covers, *plane))
            for plane in writers.stores
        ]
        for storage, _ in writers.stores:
            for argument in dispatch.storages:
                self._own.taint(storage, self._own.sources(argument))
            heap.place(storage, self._own.holdings[storage])
            heap.changed.add(storage)

    def _covers(self, storage: Storage, dtype: DType, cell: Array) -> bool:
        return len(self._writers.of(storage, dtype, cell, Budget(limits.SAMPLING_WORK, "a store is too intricate"))) > 0

    def _produce(self, storage: Storage, dtype: DType, cells: Array) -> None:
        if self._is_running:  # the launch reads what it writes
            return
        if at_launch := self._at_launch:
            self._at_launch = None
            rehearse_ends(self._dispatch, self._writers, at_launch, self._options)
        programs = self._writers.of(storage, dtype, cells, self._options.work)
        programs = np.setdiff1d(programs, self._done, assume_unique=True)
        self._done, self._is_running = distinct(self._done, programs), True
        for _ in self._dispatch.run(self._own, self._options, programs):
            if sum(layer.held for layer in self._layers) > _MOST_CELLS:
                raise OverBudget(TOO_MUCH_HELD)
        self._is_running = False
