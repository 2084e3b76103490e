"""Finds how large one dynamic size may grow, with the sizes that are tied to it, before any rule finds a fault.

Each launch has a region of sizes in which it is sound (`regions`). Say the first region to end has `768*s0 < 2**31`,
which holds up to 2,796,202. The launch is then judged at the next size, and a fault there is the answer. If there is
none, its remaining span is judged, and halved, until a span without a fault meets the least size that has one. Last
come the rules about the flow of data, which may lower the limit again.

A span is **safe** only if every access and every claim in it is proved. Otherwise it is only that no fault was found.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from tritonlint.analysis.sizes.claims import SizeClaims
from tritonlint.analysis.sizes.growth import Growth
from tritonlint.analysis.sizes.scenarios import FROM_EXAMPLE, Planner, Scenarios, names_of, scalars_fit
from tritonlint.core.aten.calls import is_cpu_kernel, is_torchs_own
from tritonlint.core.graph.events import ExternCall, Launch
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.graph.sizes import Size
from tritonlint.engine.checked import CheckedGraph, Fault
from tritonlint.engine.other_sizes import Claims, Sampler, Values, first_fault, open_claims, unproved_in
from tritonlint.engine.regions import Case, Region, Regions, doubt_in, in_32_bits, joined
from tritonlint.results import counted
from tritonlint.rules.base.judge import Judgement
from tritonlint.verdicts import Verdict

_GUIDED_ROUNDS = 4  # then the search halves


@dataclass(frozen=True)
class Span:
    """What is known of one size from `first` upward."""

    first: int
    quiet_up_to: int  # no fault was found up to here; below `first` if even that has one
    proved_up_to: int
    fault: Fault | None = None  # at the next size, or None if no admitted size showed one
    bound: Size = None  # the condition on all the sizes that the fault breaks, if one is known
    doubt: str = ""  # why the rest, from `proved_up_to` to `quiet_up_to`, is not proved

    @property
    def has_room(self) -> bool:
        """Whether its first size, at least, has no fault."""
        return self.quiet_up_to >= self.first

    @property
    def is_proved(self) -> bool:
        return self.proved_up_to == self.quiet_up_to >= self.first


class SafeSize(NamedTuple):
    growth: Growth
    span: Span
    fault_below: Fault | None = None  # at a size below the span


class SizeLimits:
    """Answers for each size of one graph."""

    def __init__(self, checked: CheckedGraph) -> None:
        self.checked = checked
        self._found: dict[str, SafeSize] = {}

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.checked)

    def of(self, name: str) -> SafeSize:
        """Find a size's limit, with the other sizes at their examples.

        An export's example is made up, so there they stand at their declared maximum, if that leaves any room.
        """
        if name not in self._found:
            planner = self.checked.planner
            others = {other: most for other, most in planner.declared_maxima.items() if other != name}
            start = planner.moved_to(others) if others else None
            safe = self.starting_from(start, name) if start else None
            self._found[name] = safe if safe and safe.span.has_room else self._along(planner, name)
        return self._found[name]

    def starting_from(self, values: Values, name: str) -> SafeSize:
        """Find a size's limit with the other sizes at these values."""
        return self._along(self.checked.planner.starting_from(values), name)

    def _along(self, planner: Planner, name: str) -> SafeSize:
        growth = Growth(planner, name)
        search = _Search(self, planner, growth)
        above = search.span(growth.example, growth.most) if planner.has_limits else search.span_in_32_bits()
        if growth.least >= growth.example:
            return SafeSize(growth, above)
        is_example_wrong = not above.has_room
        is_proved_above = above.proved_up_to >= above.first
        below = search.span(growth.least, growth.example - 1, wants_proof=is_example_wrong or is_proved_above)
        if is_example_wrong:
            return SafeSize(growth, below if below.fault else replace(below, fault=above.fault, bound=above.bound))
        if below.fault or (is_proved_above and not below.is_proved):
            return SafeSize(growth, above, below.fault)
        proved_up_to = above.proved_up_to if is_proved_above else growth.least - 1
        return SafeSize(growth, replace(above, first=growth.least, proved_up_to=proved_up_to))

    @cached_property
    def open_claims(self) -> Claims:
        """The claims about the flow of data that are not proved for all sizes within the launches' regions."""
        planner, doubtful = self.checked.planner, open_claims(self.checked.flow)
        if not doubtful or (not self.regions.cases and planner.all_sizes()):
            return doubtful
        names = frozenset(planner.examples)
        claims = SizeClaims(lambda: [planner.under(guards, names) for guards in planner.entries()], planner.examples)
        return unproved_in(self.checked, self.regions.scenarios_of, claims)

    @property
    def unchecked(self) -> str:
        """Name a part of the graph that was skipped, or an access that is unknown even at the example. Else ""."""
        if self.checked.skips:
            return self.checked.skips[0].what
        for launch, judgement in self.checked.judgements.items():
            if launch.at_example_only:
                return f"{launch.kernel.name}: {FROM_EXAMPLE}"
            for claim in judgement.accesses.values():
                if claim.verdict is Verdict.UNKNOWN:
                    return f"{launch.kernel.name}: a {claim.kind} is unknown: {claim.reason}"
        return ""

    @cached_property
    def unknown_claim(self) -> str:
        """Name a claim of some rule that is unknown even at the example, or return ""."""
        claims = [(key.rule, claim) for key, claim in self.checked.flow.claims.items()]
        for judgement in self.checked.judgements.values():
            claims += [(rule, claim) for (rule, _), claim in judgement.claims.items()]
        return next(
            (f"{rule} is unknown: {claim.reason}" for rule, claim in claims if claim.verdict is Verdict.UNKNOWN), ""
        )

    @cached_property
    def unprovable(self) -> str:
        """Say why nothing can be proved of the whole graph at any size, or return ""."""
        calls = self.checked.planner.graph.all(ExternCall)
        if reason := self.unchecked or self.unknown_claim:
            return reason
        if count := sum(map(is_cpu_kernel, calls)):
            return f"it runs {counted(count, 'CPU kernel')}, which tritonlint does not read"
        if count := sum(not is_torchs_own(call) for call in calls):
            return f"it makes {counted(count, 'call')} of custom operators, which tritonlint does not read"
        return ""


class _Search:
    """Searches along one size."""

    def __init__(self, limits: SizeLimits, planner: Planner, growth: Growth) -> None:
        self._limits, self._planner, self._growth = limits, planner, growth
        self._checked, self._cases = limits.checked, limits.regions.cases

    def span_in_32_bits(self) -> Span:
        """Search only as far as torch's guards are likely to go, where they were not read, and one size further."""
        growth, examples = self._growth, self._planner.examples
        narrow = {case: in_32_bits(case.launch, case.facts, examples) for case in self._cases}
        reaches = {case: growth.last_meeting(region, growth.example, growth.most) for case, region in narrow.items()}
        end = max(min(reaches.values(), default=growth.most), growth.example)
        span = self.span(growth.example, growth.nearest(end, growth.example, -1) or growth.example)
        if span.fault is None and (beyond := growth.nearest(end + 1, growth.most)):
            for case in (case for case, reach in reaches.items() if reach <= end):
                if fault := self._fault_at(case, growth.sizes_at(beyond)):
                    return self._ended_by(span, fault, case)
        return span

    def span(self, first: int, last: int, wants_proof: bool = True) -> Span:
        if faults := self._checked.at_any_size:
            return Span(first, first - 1, first - 1, faults[0]._replace(sizes=self._growth.sizes_at(first)))
        span = Span(first, last, last)
        if self._limits.unprovable or not wants_proof:
            span = replace(span, proved_up_to=first - 1, doubt=self._limits.unprovable)
        quiet = {case: self._reach(case.quiet, first, last) for case in self._cases}
        in_order = sorted(self._cases, key=quiet.__getitem__)
        # Where a region ends, a fault mostly begins. One launch at one size is cheap, so these are tried first.
        for case in in_order:
            span = self._with_trial(case, span, quiet[case] + 1)
        for case in (case for case in in_order if quiet[case] < span.quiet_up_to):
            counts_fit = self._reach(scalars_fit(case.launch, case.facts), first, span.quiet_up_to)
            span = self._with_trial(case, span, counts_fit + 1)
        for case in in_order:
            span = self._with_faults_of(case, span, quiet[case] + 1)
        for case in self._cases:
            span = self._with_proof_of(case, span, wants_proof)
        return self._with_flow_of_data(span) if wants_proof else span

    def _with_trial(self, case: Case, span: Span, start: int) -> Span:
        """Lower the span if the case has a fault at the first admitted size from `start` on."""
        value = self._growth.nearest(start, span.quiet_up_to)
        fault = None if value is None else self._fault_at(case, self._growth.sizes_at(value))
        return self._ended_by(span, fault, case) if fault else span

    def _reach(self, region: Region | None, first: int, last: int) -> int:
        return first - 1 if region is None or last < first else self._growth.last_meeting(region, first, last)

    def _ended_by(self, span: Span, fault: Fault, case: Case | None = None) -> Span:
        value = fault.sizes[self._growth.name]
        before = self._growth.nearest(value - 1, span.first, -1)
        last = value - 1 if before is None else before
        bound = case.bound_broken_by(fault) if case else None
        return replace(span, quiet_up_to=last, proved_up_to=min(span.proved_up_to, last), fault=fault, bound=bound)

    def _with_faults_of(self, case: Case, span: Span, start: int) -> Span:
        """Lower the span to where this case has no issue, looking from `start` on."""
        if not self._depends(case):
            return span  # it was tried at `start`
        last, attempt = span.quiet_up_to, 0
        while start <= span.quiet_up_to:
            if fault := self._fault_within(case, start, last):
                span = self._ended_by(span, fault, case)
            else:
                start = last + 1
            attempt += 1
            last = span.quiet_up_to if attempt < _GUIDED_ROUNDS else (start + span.quiet_up_to) // 2
        return span

    def _with_proof_of(self, case: Case, span: Span, tries_the_end: bool) -> Span:
        """Lower the proved part of the span to what is proved of this case. Beyond that, try it at the span's end."""
        reach = self._reach(case.proved, span.first, span.quiet_up_to)
        if reach < span.proved_up_to:
            judgement = self._judge(case, reach + 1, span.proved_up_to, in_haste=True)
            if judgement.issues and (shorter := self._with_faults_of(case, span, reach + 1)) != span:
                return self._with_proof_of(case, shorter, tries_the_end)
            if doubt := doubt_in(judgement):
                span = replace(span, proved_up_to=reach, doubt=f"{case.launch.kernel.name}: {doubt}")
            else:
                reach = span.proved_up_to
        fault_at = partial(self._fault_at, case)
        if tries_the_end and reach < span.quiet_up_to and (fault := fault_at(self._growth.sizes_at(span.quiet_up_to))):
            span = self._ended_by(span, first_fault(self._growth, reach, fault, fault_at), case)
        return span

    def _with_flow_of_data(self, span: Span) -> Span:
        """Lower the span to where the rules about the flow of data find no fault, and try to prove them there."""
        if not span.has_room or not open_claims(self._checked.flow):
            return span
        if any(launch.at_example_only for launch in self._checked.judgements):
            return span  # at any other size, the extents of the benchmark's inputs would show faults that are none
        doubtful = self._limits.open_claims
        is_in_regions = all(
            self._reach(case.proved, span.first, span.quiet_up_to) >= span.proved_up_to for case in self._cases
        )
        if span.proved_up_to >= span.first and (doubtful or not is_in_regions):
            doubtful = self._unproved_claims(span)
        if not doubtful:
            return span
        sampled = self._sampled(span, doubtful)
        if sampled.quiet_up_to < span.quiet_up_to:
            return self._with_flow_of_data(sampled)
        if span.proved_up_to < span.first:
            return span
        rule = next(iter(doubtful)).rule
        return replace(span, proved_up_to=span.first - 1, doubt=f"{rule} was tried only at some sizes")

    def _sampled(self, span: Span, doubtful: Claims) -> Span:
        growth, sampler = self._growth, Sampler(self._checked, doubtful)
        good, last = span.first - 1, span.quiet_up_to
        ends = (span.first, growth.nearest(span.first + 1, last), last)
        for value in (value for value in dict.fromkeys(ends) if value is not None):
            values = growth.sizes_at(value)
            is_known = values == self._checked.planner.examples and not self._checked.flow.issues
            if not is_known and (fault := sampler.fault_at(values)):
                return self._ended_by(span, first_fault(growth, good, fault, sampler.fault_at))
            good = value
        return span

    def _unproved_claims(self, span: Span) -> Claims:
        """Run the rules about the flow of data for the proved part of the span."""
        first, last, regions = span.first, span.proved_up_to, self._limits.regions
        involved = set(Sampler(self._checked, self._limits.open_claims).launches)

        def scenarios_of(launch: Launch, facts: LaunchFacts) -> Scenarios:
            case = regions.case_of(launch, facts)
            if launch not in involved and (case is None or self._reach(case.proved, first, last) >= last):
                return regions.scenarios_of(launch, facts)
            wider = self._scenarios(launch, facts, first, last)
            return Scenarios(self._checked.planner.plan(launch, facts).example, wider, in_haste=True)

        names = frozenset(self._planner.examples)
        claims = SizeClaims(lambda: self._over(first, last, names), self._planner.examples)
        return unproved_in(self._checked, scenarios_of, claims)

    def _depends(self, case: Case) -> bool:
        return bool(names_of(case.facts) & self._growth.moving)

    def _fault_at(self, case: Case, values: Values) -> Fault | None:
        if not all(guards.exact for guards in self._planner.entries()) and values != self._checked.planner.examples:
            return None  # a guard that could not be read may rule these sizes out
        issues = self._checked.analyser.judge(
            case.definition, *self._planner.at(values, case.launch, case.facts)
        ).issues
        return Fault(values, issues[0], case.launch) if issues else None

    def _fault_within(self, case: Case, first: int, last: int) -> Fault | None:
        """Return the fault at the smallest size at which one is found."""
        found = []
        for issue in self._judge(case, first, last).issues:
            witness = (issue.witness or {}).get("sizes")
            value = witness.get(self._growth.name, first) if isinstance(witness, dict) else first
            found.append((min(max(value, first), last), issue))
        if not found:
            return None
        value, issue = min(found, key=lambda pair: pair[0])
        values = self._growth.sizes_at(value)
        return self._fault_at(case, values) or Fault(values, issue, case.launch)

    def _judge(self, case: Case, first: int, last: int, in_haste: bool = False) -> Judgement:
        scenarios = self._scenarios(case.launch, case.facts, first, last)
        return joined(self._checked.analyser.judge(case.definition, *scenario, in_haste) for scenario in scenarios)

    def _scenarios(
        self, launch: Launch, facts: LaunchFacts, first: int, last: int
    ) -> list[tuple[LaunchFacts, Scenario]]:
        if first == last or not names_of(facts) & self._growth.moving:
            return [self._planner.at(self._growth.sizes_at(first), launch, facts)]
        return [(facts, scenario) for scenario in self._over(first, last, names_of(facts), launch.scope.conditions)]

    def _over(self, first: int, last: int, names: frozenset[str], checks: tuple[Size, ...] = ()) -> list[Scenario]:
        name, scenarios = self._growth.name, []
        for guards in self._planner.entries():
            scenario = self._planner.over({name: (first, last)}, guards, names, checks)
            # A witness is shrunk toward the example, and here the least size is wanted.
            symbols = tuple(
                symbol._replace(example=first) if symbol.name == name else symbol for symbol in scenario.symbols
            )
            scenarios.append(scenario._replace(symbols=symbols, exact=scenario.exact and guards.exact))
        return scenarios
