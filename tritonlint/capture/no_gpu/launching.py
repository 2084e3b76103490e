"""Computes Triton launches on the mock GPU, by running them in tritonlint's evaluator over the tensors' own bytes.

A launch that is not computed makes all that it may write unknown. That is so if it reads an unknown value, is past the
budget, uses something that is not evaluated, or stops at an access outside its storage.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from tritonlint.capture import events
from tritonlint.capture.no_gpu import budget, memory, unknown
from tritonlint.capture.no_gpu.arguments import Argument, Fault, Outcome, Region, TensorArgument

# It stands on a higher floor than the capture, and needs packages that the user's interpreter may lack.
_EVALUATOR = "tritonlint.values.evaluate.live"
_MOST_FLAGS = 16  # in a tensor of truth values that the host is likely to branch on
_WORK_OF_A_GUESS = 50_000_000
_LONGEST_TABLE = 2**16  # of addresses

_noted: set[tuple[str, int]] = set()  # the lines at which a launch has stopped


class NotEvaluated(Exception):
    """A kernel cannot be handed to the evaluator; the message says why."""


@functools.cache
def _import_evaluator() -> ModuleType | str:
    try:
        return importlib.import_module(_EVALUATOR)
    except ImportError as error:
        return f"{sys.executable} lacks a package that tritonlint needs to evaluate it ({error})"


def evaluator() -> Any:
    if isinstance(module := _import_evaluator(), str):
        raise NotEvaluated(module)
    return module


class Bound(NamedTuple):
    """A launch as the evaluator takes it."""

    kernel: Any  # a `LiveKernel`
    arguments: dict[str, Argument]
    accessed: Any  # which of them it may read and write
    grid: Sequence[int] | None  # None if the kernel's decorator gives it


class Launch:
    """One launch. `values` are its arguments as the program gave them."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self._name, self._tensors = name, list(_tensors_in(values))

    def run(self, bind: Callable[[], Bound]) -> None:
        """Compute it. Raises RuntimeError at a device-side assert, as a GPU does a little later."""
        if memory.thread.is_dry_run or not unknown.can_compute() or not all(map(_has_memory, self._tensors)):
            return
        try:
            if _is_compiling():
                raise NotEvaluated("Inductor launches it on made-up inputs")
            fault = self._evaluate(bind())
        except Exception as error:  # the program must run on
            self.give_up(str(error) if isinstance(error, NotEvaluated) else f"{type(error).__name__}: {error!s:.200}")
            return
        if fault is None or unknown.may_have_spread():  # its sizes may not be those that it would have on a GPU
            return
        if not fault.is_out_of_bounds:
            where = f"{fault.path}:{fault.line}: {fault.lines[0].strip()}"
            raise RuntimeError(f"CUDA error: device-side assert triggered\n{where}")
        if (fault.path, fault.line) not in _noted:
            _noted.add((fault.path, fault.line))
            user_source = "{}:{}: {}".format(*unknown.users_line())
            events.note("stopped", stopped={**fault._asdict(), "kernel": self._name, "user_source": user_source})

    def give_up(self, why: str) -> None:
        """Make all of its tensors unknown, since nothing tells which it writes."""
        self._forget([as_argument(tensor) for tensor in self._tensors], f"{self._name} is not computed: {why}")

    def _evaluate(self, launch: Bound) -> Fault | None:
        arguments, accessed = launch.arguments, launch.accessed
        tensors = {name: value for name, value in arguments.items() if isinstance(value, TensorArgument)}
        pointees = list(_pointees(arguments)) if accessed.has_others else []
        read = [*pointees, *(tensor for name, tensor in tensors.items() if name in accessed.read)]
        written = [*pointees, *(tensor for name, tensor in tensors.items() if name in accessed.written)]
        cause = _first_cause(read)
        if not cause and any(_elements(tensor) > budget.most_elements() for tensor in written):
            cause = f"{self._name} writes a storage of more than {budget.most_elements():,} elements"
        if not cause:
            for block in filter(None, map(_block, read + written)):
                block.prepare()
            cause = _first_cause(read)
        others = [tensor.region for tensor in pointees]
        if cause:
            self._forget(written, cause)
            if _writes_only_a_little(written) and any(tensor.dtype == "bool" for tensor in written):
                guessed = [tensor.region for tensor in read if _first_cause([tensor])]
                _run(launch, _WORK_OF_A_GUESS, others, guessed)
            return None
        outcome = _run(launch, budget.left(), others, [])
        if outcome.fault:
            self._forget(written, f"{self._name} has stopped at line {outcome.fault.line}: {outcome.fault.message}")
            if outcome.fault.is_out_of_bounds and any(map(_has_junk_indices, read)):
                return None  # on a GPU that memory may hold anything, valid indices too
        elif outcome.cause:
            self._forget(written, f"{self._name} is not computed: {outcome.cause}")
        return outcome.fault

    def _forget(self, written: Sequence[TensorArgument], cause: str) -> None:
        for tensor in written:
            if block := _block(tensor):
                block.forget(cause)
            elif tensor.region.size:  # pinned memory, which the host reads without asking
                unknown.notice_read("value", cause)


def _run(launch: Bound, most_work: int, others: list[Region], guessed: list[Region]) -> Outcome:
    work = evaluator().Budget(min(most_work, budget.left()), budget.SPENT)
    outcome: Outcome = launch.kernel.run(launch.arguments, launch.grid, work, others, guessed)
    budget.spend(work.spent)
    return outcome


def _has_junk_indices(tensor: TensorArgument) -> bool:
    return "int" in tensor.dtype and memory.JUNK * 4 in ctypes.string_at(*tensor.region)


def _writes_only_a_little(written: Sequence[TensorArgument]) -> bool:
    return all(_elements(tensor) <= _MOST_FLAGS for tensor in written)


def _is_compiling() -> bool:
    """Return whether Inductor is writing a graph's code, during which it runs kernels only to tune them."""
    virtualized = sys.modules.get("torch._inductor.virtualized")
    return virtualized is not None and not isinstance(virtualized.V.graph, virtualized.NullHandler)


def _tensors_in(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple):
            yield from _tensors_in(value)
        elif hasattr(value, "untyped_storage"):
            yield value
        elif hasattr(getattr(value, "base", None), "untyped_storage"):  # a descriptor, or `triton.reinterpret`
            yield value.base


def _has_memory(tensor: Any) -> bool:
    return bool(tensor.untyped_storage().device.type != "meta")  # a fake tensor's storage is on that device


def as_argument(value: Any) -> Any:
    """Describe a tensor, a descriptor or a number."""
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        offset = value.storage_offset() * value.element_size()
        return TensorArgument(Region(storage.data_ptr(), storage.nbytes()), offset, str(value.dtype).rpartition(".")[2])
    if hasattr(value, "block_shape"):
        if getattr(value, "padding", "zero") != "zero":
            raise NotEvaluated("a descriptor pads with NaN")
        layout = tuple(tuple(map(int, part)) for part in (value.shape, value.strides, value.block_shape))
        return as_argument(value.base)._replace(descriptor=layout)
    if hasattr(value, "base"):
        return as_argument(value.base)
    if not isinstance(value, int | float):
        raise NotEvaluated(f"an argument is a {type(value).__name__}")
    return value


def at_address(address: int) -> TensorArgument | None:
    block = memory.block_at(address) if 0 < address < 2**63 else None
    return TensorArgument(Region(block.start, block.size), address - block.start, "uint8") if block else None


def _pointees(arguments: Mapping[str, Argument]) -> Iterator[TensorArgument]:
    """Yield the GPU memory that the integers of a launch point into, and that which theirs do."""
    pending, seen = list(arguments.values()), set[Region]()
    while pending:
        value = pending.pop()
        addresses: Sequence[int] = [value] if isinstance(value, int) else []
        if isinstance(value, TensorArgument) and value.dtype in ("int64", "uint64", "uint8"):
            addresses = memory.words_at(*value.region) if value.region.size <= 8 * _LONGEST_TABLE else []
        for target in filter(None, map(at_address, set(addresses))):
            if target.region not in seen:
                seen.add(target.region)
                pending.append(target)
                yield target


def _block(tensor: TensorArgument) -> memory.Block | None:
    return memory.block_at(tensor.region.start)


def _first_cause(tensors: Sequence[TensorArgument]) -> str | None:
    return next((block.cause for block in map(_block, tensors) if block and block.cause), None)


def _elements(tensor: TensorArgument) -> int:
    return int(tensor.region.size // getattr(sys.modules["torch"], tensor.dtype).itemsize)
