"""Works out the bound that a finding breaks, as a formula in the sizes. It imports sympy, so import it late."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import sympy

from tritonlint.analysis.bounds.accesses import at
from tritonlint.analysis.bounds.derive import Deriver
from tritonlint.analysis.bounds.forms import End
from tritonlint.analysis.bounds.size_algebra import TooComplex, applied
from tritonlint.analysis.bounds.spelling import spelled
from tritonlint.core.graph.formulas import from_sympy
from tritonlint.core.graph.sizes import Size
from tritonlint.core.prove.terms import Expr
from tritonlint.rules.base.witness import Witness

_LONGEST_QUOTE = 150  # characters; a longer bound buries the rest of the message


class Quote(NamedTuple):
    """The ends of an index, as a finding quotes them."""

    text: str = ""  # such as "0 .. 768*s0 - 1"
    low: int | None = None  # at the witness's sizes
    high: int | None = None
    condition: Size = None  # on the sizes; where it holds, this fault cannot happen


def quote(witness: Witness, term: Expr, conditions: tuple[Expr, ...], first: Expr, last: Expr) -> Quote:
    """Derive the ends of `term`, which should lie from `first` to `last` under `conditions` and at the witness does
    not.
    """
    deriver, values = Deriver(witness.run), witness.sizes
    low, high = deriver.ends(term, conditions)
    texts = spelled(low), spelled(high)
    is_above = witness.value(term) > witness.value(last)
    small, large = (high, deriver.size(last)) if is_above else (deriver.size(first), low)
    condition = _at_most(small, large)
    is_readable = all(text is not None and len(text) <= _LONGEST_QUOTE for text in texts)
    return Quote("{} .. {}".format(*texts) if is_readable else "", at(low, values), at(high, values), condition)


def fewest_at_most(witness: Witness, count: Expr, most: int) -> Size:
    """Return the condition on the sizes under which some block size keeps `count` within `most`."""
    fewest, _ = Deriver(witness.run).ends(count, witness.run.running)
    return _at_most(fewest, sympy.Integer(most))


def _at_most(small: End, large: End) -> Size:
    if small is not None and large is not None and (large - small).free_symbols:
        with suppress(TooComplex):
            return from_sympy(applied("not", applied("lt", large, small)))
    return None


def spelled_size(witness: Witness, term: Expr) -> str | None:
    return spelled(Deriver(witness.run).size(term))
