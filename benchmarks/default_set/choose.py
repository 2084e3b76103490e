"""Chooses the generated programs of the default sweep from what measure.py has found, and stores them.

    python benchmarks/default_set/choose.py FOLDER

Within a budget of time it takes, in this order:

1. `composed-covering-*`: the candidates that add the most branches of Inductor for each second.
2. `composed-regression-*`: chains that the measured release got wrong. Branches do not tell where values matter.
3. `composed-steps-*`: chains about the steps, and then the dtypes of steps, that none of the above has.

It adds `composed-corners-*`, the first two rounds' programs of those families.
prune.py then takes out what the newest release gets wrong.
"""

from __future__ import annotations

import string
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from measure import BRANCHES_FILE, ROUNDS_UNDER_COVERAGE, Measured

from tritonlint.sweep.generate.program import Chain, Composed, names_in, operators_in
from tritonlint.sweep.generate.rounds import plan_of, programs_per_round
from tritonlint.sweep.programs.composed import store

SECONDS_FOR_BRANCHES, SECONDS_FOR_STEPS = 110, 150  # of compiling, on the machine that measured
SLOWDOWN_UNDER_COVERAGE = 2.2
CHAINS_PER_FAULT = 2
LINES_PER_PROGRAM = 28
LARGE_FAMILY = "mix-order"  # one of its chains takes up the mock's whole budget

Item = TypeVar("Item")


class Candidate(NamedTuple):
    """One chain of a measured program."""

    measured: Measured
    chain: Chain

    @property
    def seconds(self) -> float:
        lines = sum(len(chain.lines) + 1 for chain in self.measured.program.chains)
        return seconds_of(self.measured) * (len(self.chain.lines) + 1) / lines

    @property
    def subjects(self) -> dict[Hashable, float]:
        """What the chain is about, and how much it is worth to have a chain about that."""
        plan = plan_of(0, self.measured.number)
        steps, dtype = plan.chains[string.ascii_lowercase.index(self.chain.letter)]
        kind = dtype if plan.family.side_by_side > 1 else "float" in dtype
        return {(step, plan.family.name): 8 for step in steps} | {(step, kind): 1 for step in steps}

    @property
    def fault(self) -> frozenset[str] | None:
        """The operators behind what it got wrong, if it did."""
        wrong = {name.removesuffix(".grad") for name in self.measured.wrong if name[0] == self.chain.letter}
        lines = [line for line in self.chain.lines if wrong.intersection(names_in([line]))]
        return operators_in(lines) if wrong else None


def seconds_of(measured: Measured) -> float:
    return measured.seconds / (SLOWDOWN_UNDER_COVERAGE if measured.arcs else 1)


def greedily(
    offers: Sequence[tuple[Item, float, dict[Hashable, float]]], have: set[Hashable], seconds: float
) -> Iterator[Item]:
    """Yield the item that adds the most worth for its cost in seconds, until they are spent."""
    while seconds > 0:
        offers = [(item, cost, {key: worth[key] for key in worth.keys() - have}) for item, cost, worth in offers]
        item, cost, worth = max(offers, key=lambda offer: sum(offer[2].values()) / offer[1])
        if not worth:
            return
        have.update(worth)
        seconds -= cost
        yield item


def packed(family: str, candidates: Sequence[Candidate]) -> Iterator[Composed]:
    """Put chains that are compiled in the same way into programs."""
    by_mode: dict[bytes, list[list[Candidate]]] = defaultdict(lambda: [[]])
    for candidate in candidates:
        program = candidate.measured.program
        mode = [program.dynamic, program.train, program.fullgraph, program.options, program.family == LARGE_FAMILY]
        groups = by_mode[msgspec.json.encode(mode)]
        is_full = sum(len(member.chain.lines) + 1 for member in groups[-1]) > LINES_PER_PROGRAM
        if groups[-1] and (is_full or program.family == LARGE_FAMILY):
            groups.append([])
        groups[-1].append(candidate)
    for group in (group for groups in by_mode.values() for group in groups):
        chains = [
            member.chain.renamed(lambda name, letter=letter: letter + name[1:])
            for letter, member in zip(string.ascii_lowercase, group, strict=False)
        ]
        yield msgspec.structs.replace(group[0].measured.program, family=family, chains=tuple(chains))


def main(folder: Path) -> None:
    every_file = sorted(folder.glob("*.msgpack"), key=lambda file: int(file.stem))
    everything = [msgspec.msgpack.decode(file.read_bytes(), type=Measured) for file in every_file]
    valid = [measured for measured in everything if measured.is_valid]
    listed = msgspec.json.decode((folder / BRANCHES_FILE).read_bytes())
    branches = {(file, *arc) for file, found in listed.items() for arc in found["branches"]}

    def branches_of(measured: Measured) -> set[Hashable]:
        taken = set()
        for file, arcs in measured.arcs.items():
            first = listed.get(file, {}).get("first_lines", {})  # a statement of several lines counts as its first
            taken |= {(file, first.get(str(start), start), first.get(str(end), end)) for start, end in arcs}
        return taken & branches

    traced = [measured for measured in valid if measured.number < ROUNDS_UNDER_COVERAGE * programs_per_round()]
    offers = [(one, seconds_of(one), dict.fromkeys(branches_of(one), 1.0)) for one in traced if not one.failure]
    reached: set[Hashable] = set()
    covering = list(greedily(offers, reached, SECONDS_FOR_BRANCHES))
    reachable = set().union(*(offer[2] for offer in offers))
    print(f"{len(covering)} of {len(offers)} candidates take {len(reached):,} of {len(branches):,} branches")
    print(f"All candidates take {len(reachable):,}")

    numbers = {measured.number for measured in covering}
    candidates = [Candidate(one, chain) for one in valid for chain in one.program.chains]
    taken = [candidate for candidate in candidates if candidate.measured.number in numbers]
    others = [candidate for candidate in candidates if candidate.measured.number not in numbers]
    regressions, seen = [], Counter[frozenset[str]]()
    for candidate in others:
        if (fault := candidate.fault) is not None:
            seen[fault] += 1
            regressions += [candidate] if seen[fault] <= CHAINS_PER_FAULT else []
    subjects = {subject for candidate in taken + regressions for subject in candidate.subjects}
    # A program that did not compile was cheap only because it stopped.
    step_offers = [(one, one.seconds + 0.03 + bool(one.measured.failure), one.subjects) for one in others]
    steps = list(greedily(step_offers, subjects, SECONDS_FOR_STEPS))
    missing = {subject for one in others for subject, worth in one.subjects.items() if worth > 1} - subjects
    print(f"{len(regressions)} chains for regressions and {len(steps)} for steps; {len(missing)} steps are left out")

    parts = {
        "covering": [measured.program for measured in covering],
        "regression": list(packed("regression", regressions)),
        "steps": list(packed("steps", steps)),
        "corners": [
            one.program
            for one in valid
            if one.program.family.startswith("corners") and one.number < 2 * programs_per_round()
        ],
    }
    store({f"composed-{part}-{at}": one for part, programs in parts.items() for at, one in enumerate(programs, 1)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
