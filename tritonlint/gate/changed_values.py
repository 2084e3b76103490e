"""Decides which differences between two sides' values are no regression: fixes, and those that a baseline accepts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from tritonlint.results import Finding, Place

if TYPE_CHECKING:
    from tritonlint.value_verdicts import GraphVerdict
    from tritonlint.values.compare.verdicts import PairVerdict

Outcome = Literal["fixed", "accepted"]
_RULE_IN_BASELINES = "different-values"


def is_fixed(pair: PairVerdict, before: Sequence[GraphVerdict], after: Sequence[GraphVerdict]) -> bool:
    """Whether AFTER has lost a fault that BEFORE has against some reference, and has gained none against any.

    `before` and `after` are each side's verdicts against its graphs and against eager mode. In a sweep, all of a
    program's count: a forward graph may have been fixed, and its backward graph have changed with it.
    """

    def about(verdicts: Sequence[GraphVerdict], path: str | None) -> list[GraphVerdict]:
        return [one for one in verdicts if (one.program == pair.program if pair.program else one.path == path)]

    earlier, later = about(before, pair.before), about(after, pair.after)
    left = _wrong_lines(later)
    if None in left or not left <= _wrong_lines(earlier):
        return False
    for reference in {verdict.against for verdict in earlier}:
        old, new = ([one for one in side if one.against == reference] for side in (earlier, later))
        is_decided = new and all(one.verdict != "unknown" or one.is_only_thin for one in new)
        if is_decided and _wrong_lines(new) < _wrong_lines(old):
            return True
    return False


def _wrong_lines(verdicts: Iterable[GraphVerdict]) -> set[str | None]:
    """Return the lines of the model that give wrong results. None stands for any whose line is not known."""
    return {one.wrong.user_source if one.wrong else None for one in verdicts if one.verdict == "differs"}


def as_finding(pair: PairVerdict) -> Finding:
    """Describe a difference so that a baseline can hold it. It is known by its program, or else by its kernel."""
    assert pair.witness
    output, parting = pair.witness.output, pair.witness.parting
    described = f"{pair.program}: {output}" if pair.program else output
    return Finding(
        rule=_RULE_IN_BASELINES,
        severity="error",
        path=pair.after or "",
        place=Place(1, 1, 1, 1, "", described),
        kernel=parting.kernel if parting and not pair.program else None,
        message=f"{pair.before} and {pair.after} differ",
        help="",
        program=pair.program,
        identity=(described, pair.witness.kind),
    )
