"""Runs the launches of a running program on its own memory. This is what computes Triton kernels on the mock GPU.

It is loaded into the user's process, by `capture/no_gpu/launching.py`, when the first kernel is launched.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tritonlint.analysis.symbolic.run import run_kernel
from tritonlint.capture.no_gpu.arguments import Argument, Fault, Outcome, Region, TensorArgument
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import Buffer, Constant, Grid, LaunchFacts, Scenario, fixed_grid
from tritonlint.core.language.definition import Definition
from tritonlint.places import Site
from tritonlint.readers.frontends.recorded.contents import DTYPES
from tritonlint.readers.frontends.recorded.launches import read_record
from tritonlint.readers.inductor import grids, launches
from tritonlint.readers.inductor.kernels import find_kernels, outline_module, read_kernel
from tritonlint.readers.inductor.metadata import plain_values
from tritonlint.readers.inductor.releases import RELEASES
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips, Unreadable
from tritonlint.values.evaluate.failures import Budget, Crash, OutOfBounds, Unevaluated
from tritonlint.values.evaluate.host_memory import HostHeap
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.options import Rounding, RunOptions
from tritonlint.values.evaluate.strided import Strided

Constants = tuple[tuple[str, Constant], ...]


class Accessed(NamedTuple):
    """The parameters that a kernel may read and write through, whatever numbers it is given."""

    read: frozenset[str]
    written: frozenset[str]
    has_others: bool  # it may also use a pointer that comes from no parameter, such as one from a table


class LiveKernel:
    """A kernel with values for its constexprs."""

    def __init__(self, definition: Definition, document: Document, constants: Constants) -> None:
        self._definition, self._document, self._constants = definition, document, constants

    def accessed(self, arguments: Mapping[str, Argument]) -> Accessed:
        buffers = [(name, value) for name, value in arguments.items() if isinstance(value, TensorArgument)]
        facts = tuple((name, _buffer(value, number)) for number, (name, value) in enumerate(buffers))
        run = run_kernel(self._definition, LaunchFacts(facts, self._constants, launched=False), Scenario())
        pointers = [(access.kind, access.pointer and access.pointer.param) for access in run.record.accesses]
        unplaced = {kind for kind, name in pointers if not name}
        if run.unread or run.is_pruned or run.record.refusals or unplaced - {"load"}:
            return Accessed(frozenset(arguments), frozenset(arguments), has_others=True)
        read = frozenset(arguments if unplaced else (name for kind, name in pointers if name and kind != "store"))
        return Accessed(read, frozenset(name for kind, name in pointers if name and kind != "load"), bool(unplaced))

    def run(
        self,
        arguments: Mapping[str, Argument],
        grid: Sequence[int] | None,
        work: Budget,
        others: Sequence[Region],
        guessed: Sequence[Region],
    ) -> Outcome:
        """Runs a launch, which may reach `others` by their addresses. The zeros in `guessed` read as ones."""
        heap = HostHeap()
        for region in others:
            heap.storage_at(*region)
        heap.guessed.update(heap.storage_at(*region) for region in guessed)
        options = RunOptions(work, rounding=Rounding.DECLARED, stops_out_of_bounds=not guessed, picks_an_order=True)
        options.addresses, crash = heap.addresses, None
        try:
            given = {name: _given(value, heap) for name, value in arguments.items()}
            numbers = {storage: number for number, storage in enumerate(heap.addresses)}
            buffers = tuple(
                (name, _buffer(value, numbers[heap.storage_at(*value.region)]))
                for name, value in arguments.items()
                if isinstance(value, TensorArgument)
            )
            facts = LaunchFacts(buffers, self._constants, self._grid(arguments, grid))
            with np.errstate(all="ignore"):
                deque(Dispatch(self._definition, facts, given, style=0).run(heap, options), 0)
        except Crash as stop:
            crash = stop
        except Unevaluated as failure:
            return Outcome(cause=str(failure))
        if options.stand_ins:  # a made-up function serves to compare two kernels, and its values are not true
            return Outcome(cause=f"{next(iter(options.stand_ins))} is not evaluated")
        if not isinstance(crash, OutOfBounds):
            return Outcome(fault=self._fault(crash.site, str(crash)) if crash else None)
        views = ((name, view) for name, view in given.items() if isinstance(view, Strided))
        name = next((f"`{name}`" for name, view in views if view.storage is crash.storage), "a tensor")
        verb = "reads" if crash.is_load else "writes"
        message = f"{verb} element {crash.cell:,} of the storage of {name}, which has {crash.extent:,}"
        return Outcome(fault=self._fault(crash.site, message)._replace(is_out_of_bounds=True, is_load=crash.is_load))

    def _grid(self, arguments: Mapping[str, Argument], grid: Sequence[int] | None) -> Grid | None:
        return fixed_grid(grid)

    def _fault(self, site: Site, message: str) -> Fault:
        document, statement = self._document, site.statement
        text, (line, column) = document.text.split("\n"), document.locate(statement.line, 1)
        lines = [" " * (column - 1) + code for code in text[statement.line - 1 :][: statement.text.count("\n") + 1]]
        start = len(lines[0]) - len(lines[0].lstrip()) + 1
        return Fault(document.file_of(statement.line), line, start, tuple(lines), text[statement.line - 2], message)


class RecordedKernel(LiveKernel):
    """A hand-written kernel, read from the record of one launch. `names` are those of its run-time arguments."""

    def __init__(self, record: str) -> None:
        [program] = read_record(Document("", record, language="launch"), Skips())
        assert program.graph
        [launch] = (event for event in program.graph.events if isinstance(event, Launch))
        super().__init__(program.definitions[launch.kernel], program.document, launch.variants[0].constants)
        self.names = list(launch.arguments)


class GeneratedKernel(LiveKernel):
    """One of Inductor's kernels under one config, read from the text of its module."""

    def __init__(self, path: str, text: str, name: str, config: Mapping[str, object]) -> None:
        kernels = find_kernels(outline_module(text.split("\n")))[0]
        if not (named := [kernel for kernel in kernels if kernel.name == name]):
            raise Unreadable(f"{path} has no kernel {name}")
        generated = read_kernel(named[0], RELEASES[-1])
        self._decorator, self._config = generated.decorator, plain_values(dict(config))  # type: ignore[arg-type]
        super().__init__(generated.definition, Document(path, text), ())

    def bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, object]:
        """Returns the arguments of a call of `run` by parameter, and takes the constexprs among them."""
        bound, miscount = launches.bind(self._decorator, args, kwargs)
        if miscount:
            raise Unreadable("a launch has the wrong number of arguments")
        self._constants = launches.constants(self._decorator, self._config, bound)
        return {name: value for name, value in bound.items() if name not in self._decorator.constexprs}

    @property
    def constants(self) -> Constants:
        return self._constants

    def _grid(self, arguments: Mapping[str, Argument], grid: Sequence[int] | None) -> Grid | None:
        return grids.from_metadata(self._decorator, {**dict(self._constants), **arguments}, self._config)


def _buffer(tensor: TensorArgument, storage: int) -> Buffer:
    return Buffer(storage, None, None, DTYPES.get(tensor.dtype), tensor.descriptor)


def _given(argument: Argument, heap: HostHeap) -> Strided | int | float:
    if not isinstance(argument, TensorArgument):
        return argument
    # The kernel's signature gives the pointer its type, so the view only has to say where it starts.
    return Strided(heap.storage_at(*argument.region), BY_SIGNATURE["u8"], (), (), argument.offset)
