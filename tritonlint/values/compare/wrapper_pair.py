"""Two wrappers as a pair: what is particular to `diff --values` when it compares on samples."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tritonlint.analysis.sizes.conditions import examples_of
from tritonlint.analysis.sizes.questions import Asked
from tritonlint.core.graph.events import Launch, Return
from tritonlint.readers.frontends.program import Program
from tritonlint.values.compare import explaining, literals
from tritonlint.values.compare.deciding import decide
from tritonlint.values.compare.interface import Interface, are_of_two_releases, is_backward, saves_for_backward
from tritonlint.values.compare.parting import parting_at
from tritonlint.values.compare.restaging import staging_of
from tritonlint.values.compare.sides import Case, Mode, Output, Pair, Run, Stop
from tritonlint.values.compare.trial_sizes import other_sizes
from tritonlint.values.compare.valid_inputs import known_ranges
from tritonlint.values.compare.verdicts import Difference, PairVerdict
from tritonlint.values.compare.wrapper_side import Oracles, WrapperRun, WrapperSide
from tritonlint.values.evaluate import unknowns
from tritonlint.values.evaluate.failures import Unevaluated

_DRAWS_IN_FOURS = re.compile(r"triton_helpers\.randn?4x\(")
_DRAWS_SEEDS = re.compile(r"aten\.randint\.low_out\(-9223372036854775808, 9223372036854775807, \[\d+\]")
_HALF_PRECISION = re.compile(r"(?:float|fp|f)16\b")
_CASTS = re.compile(r"_to_copy|convert_element_type")


def compare_on_samples(programs: Sequence[Program], asked: Asked) -> PairVerdict:
    """Each program must have a graph."""
    try:
        interface = Interface.of(*(program.graph for program in programs if program.graph))
        pair = _pair_of(programs, interface, asked)
        verdict = decide(pair)
    except Unevaluated as error:
        return PairVerdict.unknown(str(error))
    draws_singly = pair.wrappers[0].draws_singly
    if witness := verdict.witness:
        # Releases of torch list a graph's inputs in different orders, and nothing but their shapes tells them apart.
        reordered = interface.by_first_use() if are_of_two_releases(programs) else None
        if interface.is_guessed or (reordered and not decide(_pair_of(programs, reordered, asked)).witness):
            return PairVerdict.unknown("the graphs seem to take their inputs in different orders")
        if _starts_at_the_seeds(witness, programs):
            return PairVerdict.unknown("the graphs draw their seeds in another order, and so get other random numbers")
        if draws_singly:
            return replace(verdict, witness=replace(witness, assumes="rand4x draws as tl.rand does"))
    elif draws_singly and verdict.verdict == "same":
        return PairVerdict.unknown(
            "one side draws with rand4x, so a seed gives other random numbers; all else is equal on samples"
        )
    return verdict


def _starts_at_the_seeds(witness: Difference, programs: Sequence[Program]) -> bool:
    """Whether both sides draw Inductor's seeds alike and get others, as when that moves past another random call."""
    old, new = (sorted(_DRAWS_SEEDS.findall(program.document.text)) for program in programs)
    return bool(witness.parting and _DRAWS_SEEDS.search(witness.parting.source)) and old == new


def _pair_of(programs: Sequence[Program], interface: Interface, asked: Asked) -> WrapperPair:
    names, graphs = [given.name for given in interface.inputs[0]], interface.graphs
    # `rand4x` gives other numbers than `tl.rand`. If only one side uses it, it is evaluated as if it did not.
    old_count, new_count = (len(_DRAWS_IN_FOURS.findall(program.document.text)) for program in programs)
    oracles, shared = Oracles(len(names)), literals.shared_fractions(*programs)
    before, after = (
        WrapperSide(at, name, programs[at], graphs[at], interface.tensors(at), oracles, shared_literals=shared)
        for at, name in enumerate(Pair.side_names)
    )
    after.own_sizes = interface.translated
    for side in (before, after):
        side.draws_singly = old_count != new_count
        side.check()
    # What is saved changes with any setting, and the order of gradients with the release. Export has rules of its own.
    are_two_releases, are_exported_alike = are_of_two_releases(programs), graphs[0].exported == graphs[1].exported
    saves, backward = saves_for_backward(names), is_backward(names)
    fixed_outputs = 1 if saves else None
    if not are_exported_alike or (are_two_releases and (saves or backward)):
        fixed_outputs = 0
    return WrapperPair(
        (before, after),
        names,
        sizes=[examples_of(graphs[0]), *other_sizes(interface, asked, examples_of(graphs[0]))],
        ranges=known_ranges(interface, programs[0]),
        landmarks=literals.landmarks(*programs),
        fixed_outputs=fixed_outputs,
        has_fixed_count=fixed_outputs is None and not are_two_releases,
        may_reorder=are_two_releases,
        saves=saves,
        # A backward graph may use what the forward one saved as scratch space.
        scratch={at for at, name in enumerate(names) if backward and not name.startswith(("primals_", "tangents_"))},
        takes_saved_offsets=backward,
        wrappers=(before, after),
        interface=interface,
    )


def _cannot_have_fused_casts(plain: Program, other: Program) -> bool:
    """Whether one side has no 16-bit float at all, and the kernels of both list their operators, with no cast."""
    if _HALF_PRECISION.search(plain.document.text):
        return False
    listed = [
        program.provenance(launch.kernel, launch).aten_ops
        for program in (plain, other)
        for launch in (program.graph.all(Launch) if program.graph else ())
    ]
    return all(listed) and not any(_CASTS.search(operator) for operators in listed for operator in operators)


@dataclass(eq=False, kw_only=True)
class WrapperPair(Pair):
    wrappers: tuple[WrapperSide, WrapperSide]
    interface: Interface

    def doubts_between(self, runs: Sequence[Run], case: Case, mode: Mode) -> Iterator[str]:
        before, after = _machines(runs)
        if mode == Mode() and not case.sample.flavour.is_extreme:
            yield from self._one_sided(before, after)
        if found := unknowns.disagreement(before.machine.made_up.calls, after.machine.made_up.calls, mode.rounding):
            yield after.side.located(found[0].site, f"{found[0].name} is not modelled, and {found[1]}")

    def _one_sided(self, before: WrapperRun, after: WrapperRun) -> Iterator[str]:
        lone = unknowns.lone_calls(before.machine.made_up.calls, after.machine.made_up.calls)
        for run, other in ((before, after), (after, before)):
            options = run.machine.options
            if options.stray_store:
                yield run.side.located(options.stray_store, "a store is out of bounds")
            if options.casts_to_half and _cannot_have_fused_casts(other.side.program, run.side.program):
                yield f"a kernel rounds to 16 bits {run.side.name}, and none of the model's operators seems to"
            for name, site in options.stand_ins.items():
                if name not in other.machine.options.stand_ins:
                    yield run.side.located(site, f"{name} is not modelled, and the other side does not use it")
            for call in run.machine.made_up.calls:
                if call.numbers in lone:
                    yield run.side.located(
                        call.site, f"{call.name} is not modelled, and the other side has no such call"
                    )

    def made_up_in(self, runs: Sequence[Run], output: Output) -> str | None:
        before, after = _machines(runs)
        if before.machine.bindings.has_guessed != after.machine.bindings.has_guessed:
            return "the strides of an operator's result are stated on one side only"
        having = (run for run in (before, after) if output.is_input or output.number < len(run.returned))
        return next(filter(None, (run.made_up_in(output) for run in having)), None)

    def has_lone_calls(self, runs: Sequence[Run]) -> bool:
        return bool(unknowns.lone_calls(*(run.machine.made_up.calls for run in _machines(runs))))

    def final_doubts(self) -> Iterator[str]:
        for side in self.wrappers:
            yield from side.final_doubts()

    def explained(self, found: Difference, case: Case, output: Output | None, mode: Mode, suspect: int) -> Difference:
        programs, after = [side.program for side in self.wrappers], self.wrappers[1]
        sizes = case.sizes, self.interface.translated(case.sizes)
        found = replace(found, staging=staging_of(programs, self.interface, sizes, case.sample, output))
        if found.kind == "interface":
            returning = after.graph.all(Return)[-1]
            return replace(found, parting=parting_at(after.program, after.name, returning, returning.site.statement))
        if output:
            with suppress(Unevaluated, Stop):  # the difference stands without its explanation
                runs = [side.run(case, mode, keeps_steps=True) for side in self.wrappers]
                return explaining.explained(found, runs, output, self.input_names, mode, suspect)
        return found


def _machines(runs: Sequence[Run]) -> list[WrapperRun]:
    return [run for run in runs if isinstance(run, WrapperRun)]
