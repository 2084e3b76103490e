"""Questions about block sizes that a tuner picks, answered by trying each setting.

With XBLOCK one of 1, 2, 4 and R0_BLOCK one of 2, 4, the extents XBLOCK and R0_BLOCK do not broadcast at the setting
XBLOCK=2, R0_BLOCK=4. Extents that are plain numbers have one setting, the empty one.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, product

from tritonlint.core.language.values import Unsupported
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import Expr, Term, Var, subterms

Setting = dict[Var, int]
_MOST_SETTINGS = 3000


def blocks_in(exprs: Iterable[Expr]) -> list[Var]:
    """Returns the tuned block sizes that some constexprs mention, in the order of the kernel's parameters."""
    found = {term for expr in exprs for term in subterms(expr) if isinstance(term, Var)}
    return sorted(found, key=lambda var: var.bit)


def _settings(blocks: Sequence[Var]) -> Iterator[Setting]:
    for sizes in islice(product(*(var.choices for var in blocks)), _MOST_SETTINGS):
        yield dict(zip(blocks, sizes, strict=True))


class Tuning:
    """What one run of a kernel has learned about its block sizes."""

    def __init__(self) -> None:
        self.asserted: list[Expr] = []  # by static asserts: no other setting is ever launched
        # False once two extents were broadcast that are equal at some settings and 1 at others. A builder that gives
        # all settings one meaning then knows only roughly which lanes meet.
        self.is_exact = True
        self._extent_keys: dict[Term, Hashable] = {}

    def settings(self, exprs: Sequence[Expr], reached: Iterable[Expr]) -> Iterator[Setting]:
        """Yields each setting of the block sizes in `exprs` at which `reached` holds, the usual one first."""
        conditions = [*reached, *self.asserted]
        for setting in _settings(blocks_in([*exprs, *conditions])):
            if Evaluator(setting).holds(conditions):
                yield setting

    def allows(self, fact: Expr) -> bool:
        """Tells whether some setting meets this fact and all that are asserted."""
        facts = [*self.asserted, fact]
        blocks = blocks_in(facts)
        if math.prod(len(var.choices) for var in blocks) > _MOST_SETTINGS:
            raise Unsupported
        return any(Evaluator(setting).holds(facts) for setting in _settings(blocks))

    def extent_key(self, extent: Expr) -> Hashable:
        """Returns a key that is equal for two spellings of one extent, such as `XBLOCK` and `XBLOCK * 2 // 2`."""
        if not isinstance(extent, Term):
            return extent
        if extent not in self._extent_keys:
            if extent.flags:
                raise Unsupported
            if isinstance(extent, Var):
                values = extent.choices[:_MOST_SETTINGS]
            else:
                values = tuple(Evaluator(setting)(extent) for setting in _settings(blocks_in([extent])))
            self._extent_keys[extent] = values[0] if len(set(values)) == 1 else (extent.free, values)
        return self._extent_keys[extent]
