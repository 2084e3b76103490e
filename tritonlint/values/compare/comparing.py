"""Compares the values of all graphs on two sides."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from tritonlint.skips import Skips
from tritonlint.values.compare.pairing import paired
from tritonlint.values.compare.verdicts import PairVerdict
from tritonlint.values.compare.wrappers import WrapperText, wrappers_in

Asked = Sequence[tuple[str, int, int]]
_Pair = tuple[WrapperText, WrapperText]
_RECURSION_LIMIT = 6000


def compare_values(
    before: str, after: str, asked: Asked = (), jobs: int = 1, progress: Callable[[int, int], None] | None = None
) -> list[PairVerdict]:
    """`asked` are sizes to try besides the usual ones."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    (ours, our_skips), (theirs, their_skips) = wrappers_in(before), wrappers_in(after)
    pairs = paired(ours, theirs, (before, after))
    changed = [(a, b) for a, b in pairs if a and b and a.code != b.code]
    decided = {}
    with closing(_each_decided(changed, asked, jobs)) as finished:
        for pair, verdict in finished:
            decided[pair] = verdict
            if progress:
                progress(len(decided), len(changed))
    verdicts = []
    for a, b in pairs:
        if a and b:
            verdict = decided.get((a, b)) or PairVerdict(None, None, "same", "proof", reason="the code is the same")
        else:
            verdict = PairVerdict(
                None, None, "unknown", reason=f"no graph of {'AFTER' if a else 'BEFORE'} is its partner"
            )
        program = next(each.program_name for each in (a, b) if each)
        verdicts.append(replace(verdict, before=a.name if a else None, after=b.name if b else None, program=program))
    verdicts += [PairVerdict(skip.path, None, "unknown", reason=skip.reason) for skip in our_skips]
    verdicts += [PairVerdict(None, skip.path, "unknown", reason=skip.reason) for skip in their_skips]
    return verdicts or [PairVerdict(before, after, "unknown", reason="neither side has a wrapper, only kernels")]


def _each_decided(pairs: list[_Pair], asked: Asked, jobs: int) -> Generator[tuple[_Pair, PairVerdict]]:
    """Yield each pair with its verdict, as they finish."""
    if min(jobs, len(pairs)) <= 1:
        yield from ((pair, compare_pair(*pair, asked)) for pair in pairs)
        return
    from tritonlint.processes.workers import WorkerLost, Workers

    with Workers(min(jobs, len(pairs))) as workers:
        for pair, verdict in workers.map(partial(_compare_in_worker, asked), pairs):
            if isinstance(verdict, WorkerLost):
                reason = "the worker that was comparing it died"
                verdict = PairVerdict(None, None, "unknown", reason=reason, is_our_fault=True)
            yield pair, verdict


def _compare_in_worker(asked: Asked, pair: _Pair) -> PairVerdict:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))  # only a forked worker inherits it
    return compare_pair(*pair, asked)


def compare_pair(before: WrapperText, after: WrapperText, asked: Asked = ()) -> PairVerdict:
    """Without the names of its sides."""
    from tritonlint.values.compare.normal_forms import have_one_form

    programs = []
    for name, wrapper in (("before", before), ("after", after)):
        program, skips = wrapper.read()
        if skips or not program:
            loss = next(iter(skips), None)
            reason = f", line {wrapper.document.locate(loss.line, 1)[0]}: {loss.what}" if loss else ": it has no graph"
            return PairVerdict(
                None, None, "unknown", reason=name + reason, is_our_fault=bool(loss and loss.is_our_fault)
            )
        programs.append(program)
    skips = Skips()
    with skips.guard("the comparison of values", 1):
        if have_one_form(*programs):
            return PairVerdict(None, None, "same", "proof", reason="both do the same operations on the same operands")
        from tritonlint.values.compare.deciding import decide

        gc.collect(1)  # the last pair's arrays hang on cycles, and are too few objects to set the collector off
        return decide(programs, [each.graph for each in programs if each.graph], asked)
    return PairVerdict(None, None, "unknown", reason=skips[0].what, is_our_fault=skips[0].is_our_fault)
