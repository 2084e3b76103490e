"""Finds for each launch the sizes at which it has no fault, as conditions in all the sizes at once.

Most launches were proved under their guards by the lint, and need nothing more. For one that was not, a *region* is
guessed and then judged like any scenario. The first guess is what torch itself guards before it indexes in 32 bits.
An overflow in that region quotes a bound, such as `803000*s0 <= 2**31`, which narrows the next guess.

One region serves every size. A search along each size would judge the launch many times, and most of those judgements
would have to find and shrink a witness, which is what takes the time.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from tritonlint.analysis.sizes.conditions import at_most
from tritonlint.analysis.sizes.growth import divisors_in
from tritonlint.analysis.sizes.scenarios import Scenarios, names_of, scalars_fit
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language.definition import Definition
from tritonlint.engine.checked import CheckedGraph, Fault
from tritonlint.rules.base.judge import Judgement
from tritonlint.verdicts import Verdict

Region = tuple[Size, ...]  # conditions on the sizes, beyond the guards
_GUESSES = 4


@dataclass(frozen=True, eq=False)
class Case:
    """One way in which a launch runs, which stands for all launches of that kernel with the same facts."""

    launch: Launch
    facts: LaunchFacts
    definition: Definition
    quiet: Region | None = None  # where no fault was found, if anywhere
    is_proved: bool = False  # whether everything about it is proved there
    scenarios: tuple[Scenario, ...] = ()  # those in which that region was judged
    quoted: tuple[tuple[str, Size], ...] = ()  # the conditions of its region that issues quoted, each with its rule

    @property
    def proved(self) -> Region | None:
        return self.quiet if self.is_proved else None

    def bound_broken_by(self, fault: Fault) -> Size:
        """Return a condition of its region that fails at a fault: one that the same rule quoted, if there is one."""
        number, of_the_rule = (
            sizes.Terms(fault.sizes),
            [bound for rule, bound in self.quoted if rule == fault.issue.rule],
        )
        known = (
            test for test in (*of_the_rule, *reversed(self.quiet or ())) if sizes.names_in(test) <= fault.sizes.keys()
        )
        return next((test for test in known if number(test) == 0), None)


def doubt_in(judgement: Judgement) -> str:
    """Say what keeps a judgement from being a proof. Return "" if it is one."""
    if judgement.unread:
        return "a statement cannot be read"
    claims = [("", claim) for claim in judgement.accesses.values()]
    claims += [(rule, claim) for (rule, _), claim in judgement.claims.items()]
    for rule, claim in claims:
        if claim.verdict is not Verdict.PROVED:
            subject = f"{rule} on a {claim.kind}" if rule else f"a {claim.kind}"
            return f"{subject}: {claim.reason or 'it is violated'}"
    return judgement.issues[0].rule if judgement.issues else ""


class Regions:
    """The launches of a graph that the lint did not prove for all of its sizes."""

    def __init__(self, checked: CheckedGraph) -> None:
        self._checked = checked
        self._by_facts: dict[Hashable, Case] = {}
        for launch in checked.judgements:
            if not launch.at_example_only and not self._is_proved_already(launch):
                with checked.skips.guard(launch.kernel.name, launch.site.statement.line):
                    for facts in checked.variants_of(launch):
                        if self.case_of(launch, facts) is None:
                            self._by_facts[_key(launch, facts)] = self._with_regions(launch, facts)
        self.cases = list(self._by_facts.values())

    def case_of(self, launch: Launch, facts: LaunchFacts) -> Case | None:
        return self._by_facts.get(_key(launch, facts))

    def scenarios_of(self, launch: Launch, facts: LaunchFacts) -> Scenarios:
        """Return the scenarios that cover a launch's region."""
        planned, case = self._checked.planner.plan(launch, facts), self.case_of(launch, facts)
        if case is None or not case.scenarios:
            return planned
        return Scenarios(planned.example, [(facts, scenario) for scenario in case.scenarios], in_haste=True)

    def _is_proved_already(self, launch: Launch) -> bool:
        checked = self._checked
        is_excused = checked.analyser.asserts_on_an_index(checked.program.definitions[launch.kernel])
        return not is_excused and not doubt_in(checked.judgements[launch])

    def _with_regions(self, launch: Launch, facts: LaunchFacts) -> Case:
        checked = self._checked
        case = Case(launch, facts, checked.program.definitions[launch.kernel])
        if not names_of(facts) & checked.planner.examples.keys():
            return case
        # With guards, the lint has judged the region without conditions, so that costs nothing.
        narrow = in_32_bits(launch, facts, checked.planner.examples)
        region = () if checked.planner.plan(launch, facts).wider else narrow
        if region and len(names_of(facts)) > 1 and any(next(divisors_in(size), None) for size in facts.sizes()):
            return replace(case, quiet=region)  # as for pooling, a proof in all sizes at once is slow and mostly fails
        for _ in range(_GUESSES):
            judgement, scenarios = self._judge(case, region)
            if not judgement.issues:
                return replace(case, quiet=region, is_proved=not doubt_in(judgement), scenarios=scenarios)
            quoted = [(issue.rule, issue.bound) for issue in judgement.issues if sizes.is_symbolic(issue.bound)]
            case = replace(case, quoted=(*case.quoted, *quoted))
            narrower = tuple(dict.fromkeys((*region, *narrow, *(bound for _, bound in quoted))))
            if narrower == region:
                break
            region = narrower
        return case

    def _judge(self, case: Case, region: Region) -> tuple[Judgement, tuple[Scenario, ...]]:
        planner, analyser = self._checked.planner, self._checked.analyser
        names, checks = names_of(case.facts), (*case.launch.scope.conditions, *region)
        scenarios = tuple(planner.under(guards, names, checks) for guards in planner.entries())

        def judge(scenario: Scenario) -> Judgement:
            return analyser.judge(case.definition, case.facts, scenario, in_haste=True)

        judgement = joined(map(judge, scenarios))
        if analyser.asserts_on_an_index(case.definition):  # a size at which an assert fails is not a safe one
            scenarios = tuple(scenario._replace(asked=True) for scenario in scenarios)
            judgement = joined(map(judge, scenarios))
        return judgement, scenarios


def in_32_bits(launch: Launch, facts: LaunchFacts, examples: Mapping[str, int]) -> Region:
    """Return the conditions under which a kernel's offsets and counts fit 32 bits, unless it has 64."""
    if any(kind == "i64" and name.endswith("numel") for name, kind in launch.kernel.meta.signature.items()):
        return ()
    tensors = (given.value for given in launch.arguments.values() if isinstance(given.value, Tensor))
    offsets_fit = [at_most(tensor.storage.extent, 2**31 - 1) for tensor in tensors]
    at_example = sizes.Terms(examples)
    return tuple(
        condition
        for condition in dict.fromkeys((*offsets_fit, *scalars_fit(launch, facts)))
        if sizes.is_symbolic(condition) and sizes.names_in(condition) <= examples.keys() and at_example(condition) == 1
    )


def joined(judgements: Iterable[Judgement]) -> Judgement:
    return reduce(Judgement.joined, judgements)


def _key(launch: Launch, facts: LaunchFacts) -> Hashable:
    return launch.kernel, facts, launch.scope.conditions
