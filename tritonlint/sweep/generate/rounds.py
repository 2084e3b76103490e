"""Plans which steps each program is about. The plan depends only on the seed and the program's number."""

from __future__ import annotations

import functools
import random
from typing import NamedTuple

from tritonlint.sweep.generate.steps import EVERY_DTYPE, Family
from tritonlint.sweep.generate.steps.catalogue import FAMILIES, SETTINGS

# The shares of programs that are compiled so, although their family does not ask for it. Each costs more.
_DYNAMIC, _TRAIN, _WITH_SETTINGS = 0.1, 0.05, 0.25


class ChainPlan(NamedTuple):
    steps: tuple[str, ...]  # all are applied to the same tensor
    dtype: str


class Plan(NamedTuple):
    family: Family
    chains: tuple[ChainPlan, ...]
    dynamic: bool
    train: bool
    options: dict[str, object]


def programs_per_round() -> int:
    return len(_round(0, 0))


def plan_of(seed: int, number: int) -> Plan:
    round_number, place = divmod(number, programs_per_round())
    return _round(seed, round_number)[place]


@functools.lru_cache(maxsize=4)
def _round(seed: int, number: int) -> list[Plan]:
    rng = random.Random(f"round {number} of {seed}")
    plans = []
    for family in FAMILIES:
        chains = []
        for repeat in range(family.repeats):
            steps = rng.sample(family.steps, len(family.steps))
            for start in range(0, len(steps), family.side_by_side):
                # In turn, so that a few rounds give each step every dtype.
                in_turn = EVERY_DTYPE[(number * family.repeats + repeat) % len(EVERY_DTYPE)]
                dtype = in_turn if family.dtypes == EVERY_DTYPE else rng.choice(family.dtypes)
                chains.append(ChainPlan(tuple(steps[start : start + family.side_by_side]), dtype))
        rng.shuffle(chains)
        count = -(-len(chains) // family.per_program)
        plans += [_plan(family, tuple(chains[start::count]), rng) for start in range(count)]
    rng.shuffle(plans)
    return plans


def _plan(family: Family, chains: tuple[ChainPlan, ...], rng: random.Random) -> Plan:
    options = rng.choice(family.options or (SETTINGS if rng.random() < _WITH_SETTINGS else [{}]))
    dynamic = family.dynamic or rng.random() < _DYNAMIC
    return Plan(family, chains, dynamic, family.train or rng.random() < _TRAIN, dict(options))
