"""Decides conditions on the sizes alone, such as that a view of `s0*(s1 - 1)` elements fits a storage of `s0*s1`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from tritonlint.analysis.symbolic.sizes import GuardedSizes, guarded_sizes
from tritonlint.core.graph import sizes
from tritonlint.core.graph.facts import Scenario
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import OPAQUE, flags
from tritonlint.limits import LimitExceeded


class SizeClaims:
    """Answers for all the sizes of some scenarios, which are made only once something is asked.

    Each must have every size that has an example. With no scenario, nothing is proved.
    """

    def __init__(self, make_scenarios: Callable[[], Sequence[Scenario]], examples: Mapping[str, int]) -> None:
        self._make_scenarios, self._examples = make_scenarios, examples
        self._answers: dict[Size, bool] = {}
        self.counterexamples: list[dict[str, int]] = []  # sizes at which some condition that was asked about fails

    @cached_property
    def scenarios(self) -> Sequence[Scenario]:
        return self._make_scenarios()

    def always(self, condition: Size) -> bool:
        """Whether the condition is proved to hold in every scenario."""
        if condition not in self._answers:
            is_decidable = bool(self.scenarios) and sizes.names_in(condition) <= self._examples.keys()
            self._answers[condition] = is_decidable and all(self._holds(condition, known) for known in self._sizes)
        return self._answers[condition]

    @cached_property
    def _sizes(self) -> list[GuardedSizes]:
        return [guarded_sizes(scenario) for scenario in self.scenarios]

    def _holds(self, condition: Size, known: GuardedSizes) -> bool:
        decider, as_term = known.decider, known.terms
        claim = as_term(condition)
        if flags(claim) & OPAQUE:
            return False
        try:
            outcome = decider.decide(Query((), build.negate(claim)), refine=False)
            if outcome.counterexample is None:
                return outcome.is_proved or decider.prover.proves_by_cases(claim)
        except LimitExceeded:
            return False
        value = Evaluator(outcome.counterexample)
        self.counterexamples.append({name: int(value(as_term(sizes.symbol(name)))) for name in self._examples})
        return False
