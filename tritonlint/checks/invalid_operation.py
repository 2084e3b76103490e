"""invalid-operation at run time: an integer division by zero. The rest of the rule is in refusals.py."""

from __future__ import annotations

from ..kernel.record import Access
from ..prove.terms import Term
from ..syntax.outline import Site
from .issue import Issue
from .search import Outcome
from .witness import Witness


def zero_division(witness: Witness, outcome: Outcome, division: Term, reached: Site, access: Access | None) -> Issue:
    origin = witness.run.record.origins.get(division)
    site = origin.site if origin else reached
    issue = Issue(
        "invalid-operation",
        outcome.severity,
        site,
        "the divisor is 0",
        witness.sentence("an integer is divided by zero", outcome),
        "The result is undefined. Guard the divisor, or do not launch the kernel for an empty dimension.",
        witness=witness.as_json(divisor=0),
        evidence=witness.evidence("zero-division", site, [witness.instance(reached, access)]),
    )
    issue.also(reached, "the result is used here")
    return issue
