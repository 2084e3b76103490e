"""A wrapper as one side of a comparison: the evaluator runs its graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from tritonlint import limits
from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.events import Event, ExternCall, Launch
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare.parting import parting_at
from tritonlint.values.compare.sides import Case, Mode, Output, OutputTensor, Returned, Run, SizeValues, Stop
from tritonlint.values.evaluate import machine
from tritonlint.values.evaluate.element_stores import Contents, SparseCells
from tritonlint.values.evaluate.failures import Budget, Crash, Unevaluated
from tritonlint.values.evaluate.launches import SMALLEST_BLOCKS
from tritonlint.values.evaluate.machine import GraphRun
from tritonlint.values.evaluate.numbers import Array
from tritonlint.values.evaluate.options import Library, RunOptions
from tritonlint.values.evaluate.strided import Strided
from tritonlint.values.evaluate.unknowns import Oracle
from tritonlint.values.evaluate.valid_values import bit_of


class Oracles:
    """Gives all runs on one case, of either side, one numbering of their unknown calls."""

    def __init__(self, input_count: int) -> None:
        self._first_number = input_count + 1  # the one before it marks the stand-ins
        self._uses: object = None  # a nudged copy of a case shares these with it
        self._oracle = Oracle(self._first_number)

    def of(self, case: Case) -> Oracle:
        if case.uses is not self._uses:
            self._uses, self._oracle = case.uses, Oracle(self._first_number)
        return self._oracle


@dataclass(eq=False)
class WrapperSide:
    number: int  # 0 for the first side
    name: str  # as a reason calls it
    program: Program
    graph: Graph
    inputs: list[Tensor]  # in the order in which the sample numbers them
    oracles: Oracles
    own_sizes: Callable[[SizeValues], SizeValues] = dict  # translates the first side's
    # As in `RunOptions`.
    draws_singly: bool = False
    shared_literals: set[float] = field(default_factory=set)
    new_library: Callable[[], Library] | None = None  # makes one for each run
    scale: int = 1
    reached: set[Event] = field(default_factory=set)  # by any run so far

    def run(self, case: Case, mode: Mode, keeps_steps: bool = False) -> WrapperRun:
        units = limits.SAMPLING_WORK if case.is_sparse else limits.EVALUATION_WORK * self.scale
        options = RunOptions(
            Budget(units, "its elements depend on too many others to be sampled"),
            SMALLEST_BLOCKS if case.is_sparse else case.style,
            *mode,
            forbids_overflow=case.sample.flavour.is_extreme,
            draws_singly=self.draws_singly,
            finds_races=case.finds_races,
            ranges=case.sample.ranges if self.number == 0 else None,
            shared_literals=self.shared_literals,
            shared_thresholds=case.uses[0].thresholds & case.uses[1].thresholds,
            stand_in_source=bit_of(len(self.inputs)),
            uses=case.uses[self.number],
            library=self.new_library() if self.new_library else None,
            scale=self.scale,
        )
        sizes, oracle = self.own_sizes(case.sizes), self.oracles.of(case)
        run = GraphRun(self.program, self.graph, sizes, case.sample, oracle, options, case.is_sparse, self.number == 0)
        run.steps = [] if keeps_steps else None
        return WrapperRun(self, run)

    def located(self, site: Site | None, text: object) -> str:
        """Put the side and the line before a text, as in "after, line 12: ..."."""
        if site is None:
            return str(text)
        return f"{self.name}, line {self.program.document.locate(site.statement.line, 1)[0]}: {text}"

    def check(self) -> None:
        """Raises Unevaluated if the graph cannot be evaluated on any inputs."""
        if failure := machine.obstacle(self.graph):
            raise Unevaluated(self.located(failure.site, failure))

    def final_doubts(self) -> Iterator[str]:
        for event in self.graph.events:
            if isinstance(event, Launch | ExternCall) and event not in self.reached:
                yield self.located(event.site, "no sample takes this branch")
        if len({event.scope.queue for event in self.graph.events}) > 1:
            yield "it uses several streams, whose order is not evaluated"


class WrapperRun(Run):
    def __init__(self, side: WrapperSide, run: GraphRun) -> None:
        self.side, self.machine = side, run
        with self._translating():
            run.run(side.inputs)
        side.reached |= run.reached
        self.inputs = [OutputTensor(view, view.storage.device) for view in run.inputs]
        self.returned = [self._described(*pair) for pair in zip(run.returned, run.returned_as, strict=True)]

    def _described(self, value: machine.Returned, spelled: object) -> Returned:
        if not isinstance(value, Strided):
            return value
        assert isinstance(spelled, Tensor)
        bindings = self.machine.bindings
        states_strides = spelled.strides is not None and None not in spelled.strides
        is_type_known = bindings.states_type(spelled) or value.storage.unit is not None
        are_strides_known = states_strides or (spelled.shape is None and value.storage not in bindings.guessed)
        number = self.machine.made_up.results.get(value.storage)
        return OutputTensor(value, bindings.device_of(value.storage), is_type_known, are_strides_known, number)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turns the evaluator's failures into those of a side, which say where they happened."""
        side, run = self.side, self.machine
        try:
            yield
        except Crash as crash:
            parting = parting_at(side.program, side.name, run.last_event or run.graph.events[0], crash.site.statement)
            stop = Stop(side.number, str(crash), side.located(crash.site, crash), crash.sources, parting)
            stop.made_up = self._made_up_among(crash.sources)
            raise stop from None
        except Unevaluated as failure:
            raise type(failure)(side.located(failure.site, failure)) from None

    def read(self, output: Output, elements: Array) -> Contents:
        with self._translating():
            return self.machine.heap.elements(self.view(output), elements)

    def changes(self, output: Output) -> bool:
        return self.view(output).storage in self.machine.heap.changed

    @property
    def work(self) -> int:
        return self.machine.options.work.spent

    @property
    def float_types(self) -> Set[DType]:
        return self.machine.options.float_types

    @property
    def has_met_undefined(self) -> bool:
        return self.machine.options.has_met_undefined

    def may_write(self, output: Output, element: int) -> bool:
        with self._translating():
            return self.machine.heap.may_be_written(self.view(output), element)

    def written(self, output: Output) -> Array:
        view = self.view(output)
        layer = self.machine.heap.holdings[view.storage].planes.get(view.dtype)
        return view.elements(layer.known() if isinstance(layer, SparseCells) else np.zeros(0, np.int64))

    def made_up_in(self, output: Output) -> str | None:
        """Names an operation that is not modelled, if an output may depend on it."""
        value, run = self.value(output), self.machine
        sources = run.heap.sources(value.view.storage) if isinstance(value, OutputTensor) else 0
        # A size or a branch that comes from data may bear on any output.
        return self._made_up_among(sources | run.options.uses.sizes)

    def _made_up_among(self, sources: int) -> str | None:
        options = self.machine.options
        if call := self.machine.made_up.first_behind(sources):
            return self.side.located(call.site, f"{call.name} is not modelled")
        # A sparse run's sources go by storage, before any kernel has run.
        if options.stand_ins and (sources & options.stand_in_source or self.machine.heap.is_sparse):
            name, site = next(iter(options.stand_ins.items()))
            return self.side.located(site, f"{name} is not modelled")
        return None
