"""How the evaluator takes what is not a plain operation. It stops at the first thing that it does not understand."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from tritonlint import limits
from tritonlint.core.graph.dtypes import ANY, DType
from tritonlint.core.language import calls
from tritonlint.core.language.context import Context
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.language.values import Block, Function, Value
from tritonlint.readers.inductor import helpers
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.kernel import cooperation, old_helpers
from tritonlint.values.evaluate.kernel.batch import Batch

_STATEMENT_COST = 2000
# Every other function of the library is evaluated, and a test holds that.
NOT_EVALUATED = {
    "tl.atomic_cas": "what it does depends on the order of the programs",
    "tl.dot_scaled": "its packed formats are not modelled",
    **{f"triton_helpers.{name}": "it is not modelled" for name in helpers.NOT_MODELLED},
}
_DRAWN_SINGLY = {"triton_helpers.rand4x": "tl.rand", "triton_helpers.randn4x": "tl.randn"}


class NumpyPolicy:
    most_unrolled = limits.SEQUENCE_LENGTH

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def step(self) -> None:
        self._batch.options.work.spend(_STATEMENT_COST)

    def refuse(self, error: CompileError) -> NoReturn:
        raise Unevaluated(f"Triton refuses this: {error.message}")

    def give_up(self, what: str) -> NoReturn:
        raise Unevaluated(f"{what} is not evaluated")

    def open_type(self, by_release: Sequence[DType], latest: DType) -> DType:
        """Floats of different widths differ only by rounding, but integers wrap in different places."""
        candidates = {latest if dtype is ANY else dtype for dtype in by_release}
        if len(candidates) == 1 or all(dtype.kind == "float" for dtype in candidates):
            return max(candidates, key=lambda dtype: (dtype.bits, dtype.name))
        names = " or ".join(sorted(map(str, candidates)))
        raise Unevaluated(f"the type of this is {names}, depending on which release of Triton compiles it")

    def hint(self, name: str, *values: Value) -> None:
        """A hint changes no value."""

    def named(self, name: str, old: Value, block: Block) -> Block:
        return block

    def intrinsic(self, name: str) -> Function | None:
        if name in NOT_EVALUATED and not (name == "tl.atomic_cas" and self._batch.options.picks_an_order):
            raise Unevaluated(f"{name} is not evaluated, since {NOT_EVALUATED[name]}")
        if name in cooperation.HELPERS:
            return partial(cooperation.HELPERS[name], self._batch)
        if name in _DRAWN_SINGLY and self._batch.options.draws_singly:
            return partial(_draw_singly, _DRAWN_SINGLY[name])
        return old_helpers.by_release(name)


def _draw_singly(function: str, context: Context, seed: Value, offsets: Value, BLOCK: Value) -> Value:
    return calls.call_own(context, function, seed, offsets)
