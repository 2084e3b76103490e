"""Compares the values of all graphs on two sides. numpy is imported only for a pair that has to be evaluated."""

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
    """Give a verdict for each graph under the two paths. `asked` are sizes to try besides the usual ones."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    (old_wrappers, old_skips), (new_wrappers, new_skips) = wrappers_in(before), wrappers_in(after)
    pairs = paired(old_wrappers, new_wrappers, (before, after))
    changed = [(old, new) for old, new in pairs if old and new and old.code != new.code]
    decided = {}
    with closing(_verdicts_on(changed, asked, jobs)) as finished:
        for pair, verdict in finished:
            decided[pair] = verdict
            if progress:
                progress(len(decided), len(changed))
    verdicts = []
    for old, new in pairs:
        if old and new:
            verdict = decided.get((old, new)) or PairVerdict.proved_same("the code is the same")
        else:
            verdict = PairVerdict.unknown(f"no graph of {'AFTER' if old else 'BEFORE'} is its partner")
        program = next(wrapper.program_name for wrapper in (old, new) if wrapper)
        verdicts.append(
            replace(verdict, before=old.name if old else None, after=new.name if new else None, program=program)
        )
    verdicts += [PairVerdict(skip.path, None, "unknown", reason=skip.reason) for skip in old_skips]
    verdicts += [PairVerdict(None, skip.path, "unknown", reason=skip.reason) for skip in new_skips]
    return verdicts or [PairVerdict(before, after, "unknown", reason="neither side has a wrapper, only kernels")]


def _verdicts_on(pairs: list[_Pair], asked: Asked, jobs: int) -> Generator[tuple[_Pair, PairVerdict]]:
    """Yield each pair with its verdict, as they finish."""
    if min(jobs, len(pairs)) <= 1:
        yield from ((pair, compare_pair(*pair, asked)) for pair in pairs)
        return
    from tritonlint.processes.workers import WorkerLost, Workers

    with Workers(min(jobs, len(pairs))) as workers:
        for pair, verdict in workers.map(partial(_compare_in_worker, asked), pairs):
            if isinstance(verdict, WorkerLost):
                verdict = PairVerdict.unknown("the worker that was comparing it died", is_our_fault=True)
            yield pair, verdict


def _compare_in_worker(asked: Asked, pair: _Pair) -> PairVerdict:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))  # only a forked worker inherits it
    return compare_pair(*pair, asked)


def compare_pair(before: WrapperText, after: WrapperText, asked: Asked = ()) -> PairVerdict:
    """Try to prove the two the same, and otherwise evaluate them."""
    from tritonlint.values.compare.normal_forms import have_one_form

    programs = []
    for side, wrapper in (("before", before), ("after", after)):
        program, skips = wrapper.read()
        if skips:
            line = wrapper.document.locate(skips[0].line, 1)[0]
            return PairVerdict.unknown(f"{side}, line {line}: {skips[0].what}", is_our_fault=skips[0].is_our_fault)
        if not program:
            return PairVerdict.unknown(f"{side}: it has no graph")
        programs.append(program)
    skips = Skips()
    with skips.guard("the comparison of values", 1):
        if have_one_form(*programs):
            return PairVerdict.proved_same("both do the same operations on the same operands")
        from tritonlint.values.compare.deciding import decide

        gc.collect(1)  # the last pair's arrays hang on cycles, and are too few objects to set the collector off
        return decide(programs, [program.graph for program in programs if program.graph], asked)
    return PairVerdict.unknown(skips[0].what, is_our_fault=skips[0].is_our_fault)
