"""Follows the blocks that torch's caching allocator takes back, and the buffers that it may give them to.

The allocator keeps a *pool* of free blocks for each stream. It takes a block back as soon as the host drops the last
reference, whatever the device is still doing, and gives it to a later allocation on the same stream:

    buf0 = empty_strided_cuda(...)     # from the pool of stream 0
    with stream1:
        kernel0.run(buf0, buf1)        # only queued
    del buf0                           # back in the pool
    buf2 = empty_strided_cuda(...)     # the *heir*, which may be the same block
    kernel1.run(arg0, buf2)            # may overwrite what kernel0 is still reading

`buf0.record_stream(stream1)` holds the block back until stream 1 has got as far as the `del`. It does nothing for the
work of any other stream.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.dataflow.history import History, Use, excludes, is_implied
from tritonlint.analysis.dataflow.ordering import Moment, Ordering
from tritonlint.analysis.dataflow.results import Results
from tritonlint.analysis.dataflow.workers import HOST, CallersStream, Collectives, Worker
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role, Sync
from tritonlint.core.graph.events import Allocate, Event, ExternCall, Free, Input, Merge
from tritonlint.core.graph.memory import Storage, Tensor, tensors_in

# kMinBlockSize and kSmallSize in c10/core/AllocatorConfig.h. Small and large blocks lie in separate segments.
_BLOCK_BYTES = 512
_SMALL_BYTES = 2**20


class Block(NamedTuple):
    """The memory of one storage, as the allocator sees it."""

    pool: Worker  # the stream that was current when it was allocated
    size: int | None  # in bytes, at the example sizes
    origin: Event
    is_own: bool  # otherwise it may be the caller's, or a part of another tensor, and may then never be freed

    def takes(self, heir: Block) -> bool:
        """Whether the heir fits. One that does not can still overlap it, once it has merged with free neighbours."""
        if not self.size or not heir.size:
            return False
        return heir.size <= self.size and (heir.size <= _SMALL_BYTES) == (self.size <= _SMALL_BYTES)


class Freed(NamedTuple):
    """A use of a block that goes back to its pool, and that `record_stream` is not known to cover."""

    use: Use
    block: Block
    earliest: Event  # the block may be free after this
    latest: Event | None  # and surely is after this, without waiting for the use; None if that is never sure


class Allocator:
    def __init__(self, history: History, ordering: Ordering) -> None:
        self._history, self._ordering, self._workers = history, ordering, ordering.workers
        self._results = Results(history.graph)
        self.blocks: dict[Storage, Block] = {}  # in the order of their allocation
        self._frees: dict[Storage, list[Free]] = defaultdict(list)
        self._frees_of_views: dict[Storage, list[Free]] = defaultdict(list)  # of results that may not view it
        self._recorded: dict[Storage, list[ExternCall]] = defaultdict(list)
        for event in history.graph.events:
            self._note(event)

    def _note(self, event: Event) -> None:
        history = self._history
        if isinstance(event, Allocate):
            self._add_block(event, event.tensor, is_own=True)
        elif isinstance(event, Input) and isinstance(event.value, Tensor) and not event.is_constant:
            self._add_block(event, event.value, is_own=False)
        elif isinstance(event, Free):
            for holder in (event.tensor, *history.items_of(event.tensor)):
                self._frees[holder.storage].append(event)
            for base, is_doubtful in history.bases.of(event.tensor):
                (self._frees_of_views if is_doubtful else self._frees)[base.storage].append(event)
        elif isinstance(event, ExternCall) and calls.row_of(event).sync is Sync.KEEPS_MEMORY:
            for tensor in tensors_in(calls.first_operand(event)):
                for storage in history.storages_of(tensor):
                    self._recorded[storage].append(event)
        elif isinstance(event, ExternCall):
            is_own = calls.row_of(event).returns in (Returns.NEW, Returns.UNWRITTEN)
            for result in history.new_results_of(event):
                self._add_block(event, result, is_own=is_own)

    def _add_block(self, event: Event, tensor: Tensor, *, is_own: bool) -> None:
        """Pinned memory has an allocator of its own, which waits for every copy."""
        if self._workers.is_on_host(tensor):
            return
        storage, unit = tensor.storage, self._history.unit_of(tensor.storage)
        count = self._history.numbers(self._results.extent(storage)[0] if storage.extent is None else storage.extent)
        size = None if count is None or unit is None else -(-count * unit.size // _BLOCK_BYTES) * _BLOCK_BYTES
        self.blocks[storage] = Block(self._workers.starter_of(event, tensor), size, event, is_own)

    def freed_uses(self) -> Iterator[Freed]:
        """A collective holds on to its tensors itself, and a tensor that is returned stays alive."""
        position, history = self._ordering.position, self._history
        for storage, block in self.blocks.items():
            uses = history.uses.get(storage, [])
            if any(use.is_returned and not use.is_doubtful for use in uses):
                continue
            work = [use for use in (*history.result_writes(storage), *uses) if touches_bytes(use)]
            if not work:
                continue
            frees = self._frees[storage]
            last = max([work[-1].event, *frees[-1:]], key=position.__getitem__)
            is_sure = block.is_own and last in frees[-1:] and not storage.spoiled
            is_sure &= not any(use.is_returned or isinstance(use.event, Merge) for use in uses)
            latest = max([last, *self._frees_of_views[storage][-1:]], key=position.__getitem__) if is_sure else None
            on_other_paths = {_path_of(free): free for free in frees if _path_of(free) != _path_of(last)}
            if len(last.scope.loops) < len(block.origin.scope.loops):  # the next round rebinds its name
                last = self._ordering.end_of_loop(block.origin)
            for use in work:
                worker = self._ordering.worker_of(use)
                if worker is HOST or isinstance(worker, Collectives):
                    continue
                is_covered = self._is_covered(use, block, last)
                if not is_covered:
                    earliest = self._first_free_after(use, list(on_other_paths.values())) or last
                    may_only_view = use.role is Role.PASS_ON and calls.row_of(use.event).returns is Returns.VIEW_OR_COPY
                    is_doubtful = is_covered is None or use.is_doubtful or may_only_view
                    yield Freed(use, block, earliest, None if is_doubtful else latest)

    def _first_free_after(self, use: Use, frees: list[Free]) -> Free | None:
        """Finds a `del` in a branch, or after a loop's `break`, which may be the last one on that path."""
        position = self._ordering.position
        later = (free for free in frees if any(_path_of(free)) and position[free] > position[use.event])
        return next((free for free in later if not excludes(free.scope, use.event.scope)), None)

    def _is_covered(self, use: Use, block: Block, free: Event) -> bool | None:
        """Whether `record_stream` holds the block back until the use has finished. None if that is not known."""
        answer: bool | None = False
        for call in self._recorded.get(use.tensor.storage, ()):
            queue = list(call.arguments.values())[-1]
            stream = CallersStream(self._workers.index_of(use.tensor)) if queue == 0 else queue
            if stream == block.pool:  # which the allocator ignores
                continue
            is_known = isinstance(queue, int | str) and self._workers.is_distinct(stream)
            is_finished = self._ordering.is_finished(use, Moment(stream, free)) if is_known else None
            is_own = use.tensor.storage in {tensor.storage for tensor in tensors_in(calls.first_operand(call))}
            if is_finished and is_own and is_implied(call.scope, use.event.scope):
                return True
            if is_finished is not False:
                answer = None
        return answer

    def first_writes(self) -> Iterator[tuple[Block, Use]]:
        """Yields each new block with the first write that each stream makes to it, on each path.

        An operator may also allocate memory for its own use, whose size is not known.
        """
        history, ordering = self._history, self._ordering
        for storage, block in self.blocks.items():
            if isinstance(block.origin, Input):
                continue
            writes = [use for use in (*history.result_writes(storage), *history.uses.get(storage, ())) if use.writes]
            first = {
                (ordering.start_of(use).worker, use.event.scope.branches, use.event.scope.loops, use.is_doubtful): use
                for use in reversed(writes)
            }
            yield from ((block, use) for use in first.values())
        for call in history.graph.all(ExternCall):
            written = [use for use in history.uses_of(call) if use.writes and not self._workers.is_on_host(use.tensor)]
            if written and not history.new_results_of(call) and not calls.is_collective(call):
                yield Block(ordering.start_of(written[0]).worker, None, call, is_own=False), written[0]


def _path_of(event: Event) -> tuple[object, object]:
    return event.scope.branches, event.scope.loops


def touches_bytes(use: Use) -> bool:
    """Making a view, or choosing between two tensors, gives the device nothing to do."""
    return not (
        use.role is Role.PASS_ON and (isinstance(use.event, Merge) or calls.row_of(use.event).returns is Returns.VIEW)
    )
