"""Runs a launch once on a copy of the memory, to log its writes. With that log, the real run finds its races."""

from __future__ import annotations

from collections import defaultdict, deque

import numpy as np

from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.kernel.races import WriteLog
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap
from tritonlint.values.evaluate.numbers import Array, distinct
from tritonlint.values.evaluate.options import RunOptions
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.writers import Writers

_MOST_PARTNERS = 64  # of the programs that a large launch is rehearsed with


def rehearse(dispatch: Dispatch, heap: Heap, options: RunOptions) -> None:
    """Gives the dispatch a log of all its writes, if any may race."""
    if watched := _contested(dispatch, only_if_read=False):
        _logged(dispatch, watched, heap, options, None).close(heap)


def rehearse_ends(dispatch: Dispatch, writers: Writers, heap: Heap, options: RunOptions) -> None:
    """Logs only the first and the last program of a large launch, and those that write what they read."""
    if not dispatch.count or not (watched := _contested(dispatch, only_if_read=True)):
        return
    ends = dispatch.with_their_rows(np.array([0, dispatch.count - 1]))
    loaded = _logged(dispatch, watched, heap, options, ends).loaded
    partners = [
        writers.of(*plane, np.concatenate(cells), options.work)[:_MOST_PARTNERS]
        for plane, cells in loaded.items()
        if plane in writers.stores
    ]
    _logged(dispatch, watched, heap, options, dispatch.with_their_rows(distinct(ends, *partners))).close(heap)


def _logged(
    dispatch: Dispatch, watched: set[Storage], heap: Heap, options: RunOptions, programs: Array | None
) -> WriteLog:
    log = dispatch.log = WriteLog(watched)
    deque(dispatch.run(heap.scratch_copy(dispatch.storages), options, programs), 0)
    return log


def _contested(dispatch: Dispatch, only_if_read: bool) -> set[Storage]:
    """Finds the storages that a launch writes, and accesses at more than one address in a lane."""
    addresses, kinds = defaultdict[Storage, set[object]](set), defaultdict[Storage, set[str]](set)
    for access in run_kernel(dispatch.definition, dispatch.facts, Scenario()).record.accesses:
        pointer = access.pointer
        view = dispatch.given.get(pointer.param or "") if pointer else None
        if not pointer or not isinstance(view, Strided):
            return set(dispatch.storages)
        addresses[view.storage].add((view.offset, pointer.offset, pointer.shift))
        kinds[view.storage].add(access.kind)
    return {
        storage
        for storage, met in kinds.items()
        if len(addresses[storage]) > 1 and met != {"load"} and ("load" in met or not only_if_read)
    }
