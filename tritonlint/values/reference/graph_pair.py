"""A graph and its wrapper as a pair, and the verdict on them. This imports torch, and runs in a worker."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tritonlint import limits
from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.skips import Skips
from tritonlint.value_verdicts import GraphVerdict, WrongResult
from tritonlint.values.compare import literals
from tritonlint.values.compare.comparing import Asked
from tritonlint.values.compare.deciding import decide
from tritonlint.values.compare.interface import admits, overlaps_itself
from tritonlint.values.compare.sides import Case, Mode, Output, Pair, Run, SizeValues
from tritonlint.values.compare.valid_inputs import known_ranges
from tritonlint.values.compare.verdicts import Difference
from tritonlint.values.compare.wrapper_side import Oracles, WrapperRun, WrapperSide
from tritonlint.values.compare.wrappers import WrapperText
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.inputs import Sample
from tritonlint.values.evaluate.valid_values import Flavour
from tritonlint.values.reference import ADVICE, budget, explaining
from tritonlint.values.reference.compilation import Compilation, Unread
from tritonlint.values.reference.graph_side import GraphRun, GraphSide
from tritonlint.values.reference.library import TorchLibrary
from tritonlint.values.reference.saved import Feeder, saved_positions
from tritonlint.values.reference.weights import with_weights

_DRAWS_IN_FOURS = re.compile(r"triton_helpers\.randn?4x\(")


def check_graph(wrapper: WrapperText, forwards: Sequence[WrapperText] = (), asked: Asked = ()) -> GraphVerdict:
    """`forwards` are the wrappers whose graphs may have saved the inputs of a backward graph."""
    gc.collect(1)  # the last graph's arrays hang on cycles
    skips = Skips()
    with skips.guard("the comparison of values", 1):
        try:
            pair = _pair_of(Compilation(wrapper), forwards, asked)
            verdict = decide(pair)
        except Unevaluated as failure:
            return GraphVerdict.unknown(str(failure), is_our_fault=isinstance(failure, Unread) and failure.is_our_fault)
        except explaining.WrongGraph as why:
            return GraphVerdict.unknown(str(why))
        except MemoryError:
            gigabytes = limits.REFERENCE_BYTES >> 30
            return GraphVerdict.unknown(f"comparing it takes more than {gigabytes} GB: {ADVICE}", may_change=True)
        if not verdict.witness:
            return GraphVerdict(
                verdict.verdict, verdict.reason or "", verdict.samples, is_only_thin=verdict.is_only_thin
            )
        wrong = pair.wrong or explaining.plainly(verdict.witness)
        if verdict.witness.kind == "run" and verdict.witness.parting:
            wrong = replace(wrong, kernel=verdict.witness.parting.kernel)
        return GraphVerdict("differs", wrong=wrong)
    return GraphVerdict.unknown(skips[0].what, is_our_fault=skips[0].is_our_fault)


def _pair_of(compilation: Compilation, forwards: Sequence[WrapperText], asked: Asked) -> GraphPair:
    program, names = compilation.program, [given.name for given in compilation.inputs]
    graph = GraphSide(compilation, compilation.reference)
    wrapper = WrapperSide(
        1,
        "the wrapper",
        program,
        compilation.graph,
        compilation.interface.tensors(0),
        Oracles(len(names)),
        # `rand4x` only packs the draws otherwise, so the graph's numbers are as good as its own.
        draws_singly=bool(_DRAWS_IN_FOURS.search(compilation.document.text)),
        shared_literals=compilation.exact_literals,
        new_library=TorchLibrary,
        scale=limits.REFERENCE_SCALE,
    )
    wrapper.check()
    feeder, sizes = _feeder_and_sizes(graph, forwards, asked)
    saved = [compilation.arguments[at] for at in saved_positions(compilation)] if compilation.is_backward else []
    return GraphPair(
        (graph, wrapper),
        names,
        sizes=sizes,
        ranges=with_weights(known_ranges(compilation.interface, program), compilation, sizes[0]),
        landmarks=literals.landmarks(program, program),
        side_names=("in the graph", "in the wrapper"),
        has_reference=True,
        # A backward graph may use what the forward one saved as scratch space.
        scratch={
            compilation.numbers[given]
            for given in saved
            if given in compilation.numbers and not given.name.startswith("primals_")
        },
        can_be_sparse=False,
        graph=graph,
        wrapper=wrapper,
        feeder=feeder,
    )


def _feeder_and_sizes(
    graph: GraphSide, forwards: Sequence[WrapperText], asked: Asked
) -> tuple[Feeder | None, list[SizeValues]]:
    """Finds the first forward graph whose saved values fit. Without one, saved floats are drawn, and integers not."""
    compilation, why_not = graph.compilation, "its forward graph was not found"
    for forward in forwards if compilation.is_backward else ():
        try:
            feeder = Feeder(Compilation(forward), graph)
            sizes = budget.trial_sizes(compilation, asked, partial(_can_run, graph, feeder))
            feeder.saved(sizes[0], Flavour.NORMAL, 0)
            return feeder, [sizes[0], *(other for other in sizes[1:] if _fits(feeder, other))]
        except Unevaluated as failure:
            why_not = f"its forward graph cannot give them: {failure}"
    sizes = budget.trial_sizes(compilation, asked, partial(_can_run, graph, None))
    if compilation.is_backward:
        views = dict(zip(compilation.inputs, compilation.views(sizes[0]), strict=True))
        for at in saved_positions(compilation):
            view, name = views.get(compilation.arguments[at]), compilation.names[at]
            if view and view.dtype.kind in ("int", "uint") and not name.startswith("primals_"):
                raise Unevaluated(f"it needs the integers that were saved in {name}, and {why_not}")
    return None, sizes


def _can_run(graph: GraphSide, feeder: Feeder | None, sizes: SizeValues) -> bool:
    """A stride may be a symbol of its own. Guards then allow an input to overlap itself, which no update may."""
    compilation = graph.compilation
    views = dict(zip(compilation.inputs, compilation.views(sizes), strict=True))
    for given, name in zip(compilation.arguments, compilation.names, strict=True):
        if name in graph.may_be_written and given in views and overlaps_itself(views[given]):
            return False
    return feeder is None or _can_feed(feeder, sizes)


def _can_feed(feeder: Feeder, sizes: SizeValues) -> bool:
    own = feeder.sizes_for(sizes)
    is_allowed = own == examples_of(feeder.forward.graph) or admits(feeder.forward.graph, own)
    return is_allowed and budget.cost_at(feeder.forward, own).is_affordable


def _fits(feeder: Feeder, sizes: SizeValues) -> bool:
    with suppress(Unevaluated):
        feeder.saved(sizes, Flavour.NORMAL, 0)
        return True
    return False


@dataclass(eq=False, kw_only=True)
class GraphPair(Pair):
    graph: GraphSide
    wrapper: WrapperSide
    feeder: Feeder | None
    wrong: WrongResult | None = None  # the difference, once it has been explained

    def sample(self, sizes: SizeValues, flavour: Flavour, seed: int) -> Sample:
        given = self.graph.compilation.given_constants(sizes)
        if self.feeder:
            given |= self.feeder.saved(sizes, flavour, seed)
        return Sample(seed, flavour, self.ranges, 0, given, limits.REFERENCE_SCALE)

    def doubts_between(self, runs: Sequence[Run], case: Case, mode: Mode) -> Iterator[str]:
        if mode != Mode() or case.sample.flavour.is_extreme:
            return
        machine = _runs(runs)[1].machine
        if machine.options.stray_store:
            yield self.wrapper.located(machine.options.stray_store, "a store is out of bounds")
        if machine.options.stray_load:  # no result may depend on it, and a GPU may crash all the same
            yield self.wrapper.located(machine.options.stray_load, "a load is out of bounds")
        unmodelled = [*machine.options.stand_ins.items(), *((call.name, call.site) for call in machine.made_up.calls)]
        for name, site in unmodelled:
            yield self.wrapper.located(site, f"{name} is not modelled")

    def made_up_in(self, runs: Sequence[Run], output: Output) -> str | None:
        graph, wrapper = _runs(runs)
        if graph.sources_of(output) & graph.inlined_source:
            return "a small constant of the graph is not stored with it: use `tritonlint run --values`"
        if graph.sources_of(output) & graph.random_source:
            return "the two sides may draw from torch's generator in different orders"
        if wrapper.machine.bindings.has_guessed:
            return "the wrapper does not state the strides of an operator's result"
        return wrapper.made_up_in(output) if output.is_input or output.number < len(wrapper.returned) else None

    def has_lone_calls(self, runs: Sequence[Run]) -> bool:
        return bool(_runs(runs)[1].machine.made_up.calls)

    def final_doubts(self) -> Iterator[str]:
        return self.wrapper.final_doubts()

    def explained(self, found: Difference, case: Case, output: Output | None, mode: Mode, suspect: int) -> Difference:
        wrong = explaining.explained(found, self.graph, self.wrapper, case, output, mode)
        self.wrong = replace(wrong, assumes="rand4x draws as tl.rand does") if self.wrapper.draws_singly else wrong
        return found


def _runs(runs: Sequence[Run]) -> tuple[GraphRun, WrapperRun]:
    graph, wrapper = runs
    assert isinstance(graph, GraphRun) and isinstance(wrapper, WrapperRun)
    return graph, wrapper
