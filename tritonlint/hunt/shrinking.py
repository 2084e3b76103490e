"""Cuts a failing program down, one change at a time, for as long as it fails in the same way."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tritonlint.hunt.causes import Failure
from tritonlint.sweep.generate.program import Chain, Composed, names_in

Examine = Callable[[Composed], Failure | None]
_MOST_TRIES = 60


def shrink(program: Composed, failure: Failure, examine: Examine) -> tuple[Composed, Failure]:
    """Return the smallest program found, and its failure. `examine` gives None for a program that is not valid."""
    tried = {program.text()}
    while True:
        for smaller in _smaller(program, failure):
            if smaller.text() in tried or len(tried) > _MOST_TRIES:
                continue
            tried.add(smaller.text())
            if (found := examine(smaller)) and failure.is_like(found):
                program, failure = smaller, found
                break
        else:
            return program, failure


def _smaller(program: Composed, failure: Failure) -> Iterator[Composed]:
    """Yield programs that are each a little simpler, the boldest first."""
    chains = program.chains
    if len(chains) > 1:
        yield from (replace(program, chains=(chain,)) for chain in chains if failure.line in chain.lines)
        yield replace(program, chains=chains[: len(chains) // 2])
        yield replace(program, chains=chains[len(chains) // 2 :])
        yield from (replace(program, chains=chains[:at] + chains[at + 1 :]) for at in range(len(chains)))
    yield replace(program, dynamic=False, fullgraph=False)
    yield replace(program, train=False, chains=tuple(map(_without_gradients, chains)))
    yield replace(program, options={})
    for option in program.options:
        yield replace(program, options={key: value for key, value in program.options.items() if key != option})
    for at, chain in enumerate(chains):
        for simpler in _simpler(chain):
            if simpler.lines:
                yield replace(program, chains=(*chains[:at], _without_unused_inputs(simpler), *chains[at + 1 :]))


def _simpler(chain: Chain) -> Iterator[Chain]:
    for at in range(len(chain.lines)):
        yield without_line(chain, at)
    for at, line in enumerate(chain.lines):
        results = results_of(chain, at)
        operands = [name for name in names_in([line]) if name not in results]
        if len(results) == 1 and operands:
            rest = replace(chain, lines=chain.lines[:at] + chain.lines[at + 1 :])
            yield _with_name_replaced(rest, results[0], operands[0])
    if len(chain.outputs) > 1:
        for output in chain.outputs:
            yield replace(chain, outputs=tuple(name for name in chain.outputs if name != output))


def results_of(chain: Chain, at: int) -> list[str]:
    """Return the names that a line brings in."""
    earlier = {*chain.inputs, *names_in(chain.lines[:at])}
    return [name for name in dict.fromkeys(names_in([chain.lines[at]])) if name not in earlier]


def without_line(chain: Chain, at: int) -> Chain:
    """Remove a line and all that use its results. What it read is returned in their place."""
    gone: set[str] = set()
    lines = []
    for place, line in enumerate(chain.lines):
        if place == at or gone.intersection(names_in([line])):
            gone.update(results_of(chain, place))
        else:
            lines.append(line)
    read = [name for name in names_in([chain.lines[at]]) if name not in gone and name not in chain.inputs]
    outputs = [name for name in chain.outputs if name not in gone]
    return _without_unused_inputs(Chain(chain.inputs, tuple(lines), tuple(dict.fromkeys([*outputs, *read]))))


def _with_name_replaced(chain: Chain, old: str, new: str) -> Chain:
    return chain.renamed(lambda name: new if name == old else name)


def _without_unused_inputs(chain: Chain) -> Chain:
    used = {*names_in(chain.lines), *chain.outputs}
    return replace(chain, inputs={name: value for name, value in chain.inputs.items() if name in used})


def _without_gradients(chain: Chain) -> Chain:
    return replace(chain, inputs={name: made.removesuffix(".requires_grad_()") for name, made in chain.inputs.items()})
