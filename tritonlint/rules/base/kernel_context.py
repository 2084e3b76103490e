"""What the checks of one kernel at one launch share: the run, and all that earlier checks have made of it."""

from __future__ import annotations

from enum import IntEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from tritonlint.analysis import hints
from tritonlint.analysis.dataflow.reach import Budget, Reach
from tritonlint.analysis.symbolic.record import MemoryAccess, Promise
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import KernelOutcome, conditions_of, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.terms import Expr
from tritonlint.places import Site
from tritonlint.rules.base.claims import Claim, claim_on_access, weaker
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.on_numbers import concrete_launch
from tritonlint.verdicts import Outcome

if TYPE_CHECKING:
    from tritonlint.analysis.concrete.launch import ConcreteLaunch


class Stage(IntEnum):
    """The order of a kernel's checks. Each may rely on those before it. They share a budget, so the dearest is last."""

    COMPILATION = auto()  # would Triton compile it? After an issue here, only DECLARATIONS runs
    DECLARATIONS = auto()  # do the arguments fit the signature?
    ARITHMETIC = auto()  # does an integer wrap?
    ADDRESSES = auto()  # does each access stay in its buffer?
    VALUES = auto()
    LAUNCH = auto()  # the grid, the hints and autotuning
    PADDING = auto()  # what masks let through, and what they keep out
    PAIRS = auto()  # two accesses at a time


class KernelContext(msgspec.Struct, dict=True):
    run: KernelRun
    outcomes: dict[MemoryAccess, KernelOutcome] = {}  # whether each access is safe
    issues: dict[Stage, list[Issue]] = {}  # of the stages that have run
    claims: dict[tuple[str, Site], Claim] = {}  # the rules' own, by rule and place
    _conditions: dict[MemoryAccess, tuple[Expr, ...]] = {}
    _reaches: dict[MemoryAccess, Reach] = {}
    _budget: Budget = msgspec.field(default_factory=Budget)

    @cached_property
    def hints(self) -> dict[Site, tuple[Promise, KernelOutcome]]:
        """What the prover makes of each hint in the kernel's text. A site that is run several times keeps its worst."""
        decided: dict[Site, tuple[Promise, KernelOutcome]] = {}
        for promise in self.run.record.promises:
            outcome: KernelOutcome = Outcome.unknown(hints.NOT_MODELLED)
            if promise.holds is not None:
                query = Query(conditions_of(self.run, promise.flow, 1, promise.holds), build.negate(promise.holds))
                outcome = search(self.run, query, promise.flow.asserts)
            earlier = decided.get(promise.site)
            if earlier is None or outcome.verdict.strength < earlier[1].verdict.strength:
                decided[promise.site] = promise, outcome
        return decided

    @cached_property
    def concrete(self) -> ConcreteLaunch | None:
        """The launch on its recorded values, which runs when it is first asked. None unless it is a recorded one."""
        if not self.run.meta.is_recorded:
            return None
        return concrete_launch(self.run, {site for site, (_, outcome) in self.hints.items() if not outcome.is_proved})

    def undecided(self) -> list[MemoryAccess]:
        """Return the accesses that the checks so far have left unknown."""
        return [access for access, outcome in self.outcomes.items() if outcome.is_unknown]

    def settle(self, access: MemoryAccess, outcome: KernelOutcome) -> None:
        """Record whether an access is safe. It is proved only if every rule proves it, and the first witness stands."""
        known = self.outcomes.get(access)
        if known is None or not (outcome.is_proved or known.is_violated):
            self.outcomes[access] = outcome

    def is_violated(self, access: MemoryAccess) -> bool:
        """Whether an earlier check has shown the access to be unsafe."""
        return access in self.outcomes and self.outcomes[access].is_violated

    def claim(self, rule: str, about: MemoryAccess | Site, outcome: KernelOutcome) -> None:
        """Count a claim of the rule's own, about an access or about the reduction at a site."""
        if isinstance(about, Site):
            site, claim = about, Claim(outcome.verdict, outcome.reason, "reduction", None)
        else:
            site, claim = about.site, claim_on_access(about, outcome)
        self.claims[rule, site] = weaker(self.claims.get((rule, site)), claim)

    def conditions(self, access: MemoryAccess) -> tuple[Expr, ...]:
        """Return what holds in the live lanes of an access. It must have a pointer."""
        if access not in self._conditions:
            assert access.pointer is not None
            self._conditions[access] = conditions_of(self.run, access.flow, access.mask, access.pointer.offset)
        return self._conditions[access]

    def reach(self, access: MemoryAccess) -> Reach:
        """Return the bytes that an access may touch. It must have a pointer."""
        if access not in self._reaches:
            self._reaches[access] = Reach(self.run, access, self.conditions(access), self._budget)
        return self._reaches[access]
