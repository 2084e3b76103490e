"""Stores the programs `composed-guards-*` of the default sweep: every alternative of every step in steps/guards.py.

    python benchmarks/default_set/guards.py

Each is taken in all of its family's dtypes and under all of its settings. A step that is no fair test is printed.
prune.py then takes out what the newest release gets wrong.
"""

from __future__ import annotations

import string
from collections.abc import Iterator

from tritonlint.sweep.generate.chains import plain_chain
from tritonlint.sweep.generate.fields import every_alternative
from tritonlint.sweep.generate.program import Chain, Composed
from tritonlint.sweep.generate.steps import Family, guards
from tritonlint.sweep.programs.composed import store, stored


def chains_of(family: Family) -> Iterator[Chain]:
    for dtype in family.dtypes:
        for step in (chosen for written in family.steps for chosen in every_alternative(written)):
            if chain := plain_chain(family, step, dtype):
                yield chain
            else:
                print(f"{family.name}, {dtype}: {step}")


def programs_of(family: Family) -> Iterator[Composed]:
    chains = list(chains_of(family))
    for options in family.options:
        for start in range(0, len(chains), family.per_program):
            lettered = zip(string.ascii_lowercase, chains[start : start + family.per_program], strict=False)
            renamed = [chain.renamed(lambda name, letter=letter: letter + name[1:]) for letter, chain in lettered]
            yield Composed(family.name, tuple(renamed), family.dynamic, family.train, family.fullgraph, dict(options))


def main() -> None:
    programs = {name: program for name, program in stored().items() if not name.startswith("composed-guards-")}
    for family in guards.FAMILIES:
        programs |= {f"composed-{family.name}-{at}": one for at, one in enumerate(programs_of(family), 1)}
    store(programs)


if __name__ == "__main__":
    main()
