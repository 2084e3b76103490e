"""Grows the chains of a program, trying each step on the CPU."""

from __future__ import annotations

import math
import random
import re
import string
from collections import Counter
from collections.abc import Sequence

from tritonlint.sweep.generate import trial
from tritonlint.sweep.generate.fields import Fields, Inputs
from tritonlint.sweep.generate.program import Chain, Composed, names_in
from tritonlint.sweep.generate.rounds import ChainPlan, Plan, plan_of
from tritonlint.sweep.generate.steps import EVERY_DTYPE, Family
from tritonlint.sweep.generate.steps.catalogue import AFTER, BEFORE, FAMILIES

# Ones, sizes on both sides of where reductions are unrolled, multiples of a block, and sizes just past one.
_SIZES = (1, 2, 3, 4, 4, 5, 6, 6, 7, 8, 8, 9, 12, 16, 17, 33, 64, 130)
_MOST_ELEMENTS = 6000
_ATTEMPTS = 12
_STATEMENT = re.compile(r"^\{[tuv]\}.* = |^\{a\}.*[]\s] ?[-+*]?= |^\{a\}.*_[({}|]|_foreach_\S+_\(|out=\{a\}|^overwrite")
_ANY_SHAPE = [step for family in FAMILIES if not family.shapes and not family.fullgraph for step in family.steps]


def generate(seed: int, number: int) -> Composed:
    """Return a program of the series that `seed` names."""
    plan = plan_of(seed, number)
    rng = random.Random(f"program {number} of {seed}")
    letters = zip(string.ascii_lowercase, plan.chains, strict=False)
    chains = [chain for letter, wanted in letters if (chain := _chain(plan, wanted, letter, rng))]
    return Composed(plan.family.name, tuple(chains), plan.dynamic, plan.train, plan.family.fullgraph, plan.options)


def _chain(plan: Plan, wanted: ChainPlan, letter: str, rng: random.Random) -> Chain | None:
    """Return a chain about the wanted steps, or None if no input was found that suits them."""
    family = plan.family
    for attempt in range(_ATTEMPTS):
        shape = rng.choice(family.shapes) if family.shapes else _small_shape(rng)
        is_large = math.prod(shape) > 1_000_000
        # Elementwise steps get every edge value. A reduction gets a few, or all its results would be NaN.
        one_edge_in = 2 if family.dtypes == EVERY_DTYPE or family.edge_values > 0.5 else max(8, max(shape) // 2)
        train = plan.train and attempt < _ATTEMPTS // 2  # a leaf that needs a gradient cannot be updated
        inputs = Inputs(rng, letter, train, one_edge_in if rng.random() < family.edge_values else 0)
        growing = _GrowingChain(inputs, shape, wanted.dtype if attempt < 4 else rng.choice(family.dtypes))
        is_bare = family.is_bare or is_large or family.side_by_side > 3
        for _ in range(0 if is_bare else rng.choice([0, 0, 1, 1, 2])):
            growing.add(rng.choice(rng.choice(BEFORE)), growing.last, shape if family.shapes else None)
        operand = growing.last
        added = [step for step in wanted.steps if any(growing.add(step, operand) for _ in range(2))]
        if not added:
            continue
        subject = growing.last
        for _ in range(0 if is_bare else rng.choice([0, 0, 1, 1, 2])):
            steps = _ANY_SHAPE if rng.random() < 0.1 else rng.choice(AFTER)
            growing.add(rng.choice(steps), growing.last if rng.random() < 0.7 else rng.choice(growing.values))
        # A tensor with a second user is compiled in another way, and an input may be an output too.
        also = [name for name, share in ((subject, 0.4), (rng.choice(growing.values), 0.2)) if rng.random() < share]
        if chain := growing.finished(also):
            return chain
    return None


def plain_chain(family: Family, step: str, dtype: str) -> Chain | None:
    """Return a chain of nothing but this step, on contiguous inputs, or None if that is no fair test."""
    for attempt in range(_ATTEMPTS):
        rng = random.Random(f"{step} {attempt}")
        inputs = Inputs(rng, "a", family.train, 2 if family.edge_values else 0, is_plain=True)
        growing = _GrowingChain(inputs, family.shapes[0], dtype)
        if growing.add(step, growing.last):
            return growing.finished([])
    return None


def _small_shape(rng: random.Random) -> tuple[int, ...]:
    while True:
        shape = [rng.choice(_SIZES) for _ in range(rng.choice([1, 2, 2, 2, 2, 3, 3, 4]))]
        if len(shape) > 1 and rng.random() < 0.25:  # swapped dimensions go unnoticed by checks of shapes
            shape[-1] = shape[-2]
        if math.prod(shape) <= _MOST_ELEMENTS:
            return tuple(shape)


class _GrowingChain:
    def __init__(self, inputs: Inputs, shape: Sequence[int], dtype: str) -> None:
        self._inputs = inputs
        self.last = inputs.name()
        self.values = [self.last]  # the first input, and all results
        self._chain = Chain({self.last: inputs.tensor(shape, dtype)})
        self._tensors = trial.tensors_of(self._chain) or {}
        self._ends: list[str] = []  # results that no later step has read

    def add(self, step: str, operand: str, shape: Sequence[int] | None = None) -> bool:
        """Apply a step to a tensor if that is valid, and gives this shape if one is asked for."""
        names_used = self._inputs.names_used
        fields = Fields(self._inputs, self._tensors, operand)
        lines = fields.fill(step if _STATEMENT.search(step) else f"{{t}} = {step}").split("; ")
        chain = Chain(self._chain.inputs | fields.new_inputs, (*self._chain.lines, *lines))
        tensors = trial.tensors_of(chain)
        result = fields.filled.get("t", operand)
        results = [fields.filled[name] for name in "tuv" if name in fields.filled]
        if (
            tensors is None
            or not all(name in tensors for name in results)
            or (shape is not None and tensors[result].shape != shape)
            or _writes_overlapping_memory(tensors)
        ):
            self._inputs.names_used = names_used
            return False
        mentions = Counter(names_in(lines))
        is_update = "t" not in fields.filled
        self._ends = [name for name in self._ends if is_update or name not in mentions]
        # An output is computed at once, which would hide a fault in when an updated tensor is read.
        shows_updated = not self._inputs.is_plain and self._inputs.rng.random() < 0.5
        updated = [name for name in results if tensors[name]._version] if shows_updated else []
        self._ends += [name for name in results if name == result or mentions[name] == 1 or name in updated]
        self._chain, self._tensors, self.last = chain, tensors, result
        self.values += results
        return True

    def finished(self, also_returned: Sequence[str]) -> Chain | None:
        """Return the chain with its outputs, or None if its backward pass is no fair test."""
        outputs = tuple(dict.fromkeys([*self._ends, *also_returned]))
        chain = Chain(self._chain.inputs, self._chain.lines, outputs)
        return chain if not self._inputs.train or trial.tensors_of(chain) else None


def _writes_overlapping_memory(tensors: trial.Tensors) -> bool:
    """Whether memory was updated that some tensor holds twice. Eager mode does not always refuse that."""
    return any(tensor._version and trial.overlaps_itself(tensor) for tensor in tensors.values())
