"""Compares the values of all graphs on two sides. numpy is imported only for a pair that has to be evaluated."""

from __future__ import annotations

import gc
import sys
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tritonlint.readers.frontends.program import Program
from tritonlint.skips import SkippedPart, Skips
from tritonlint.values.compare.pairing import paired
from tritonlint.values.compare.verdicts import PairVerdict
from tritonlint.values.compare.wrappers import WrapperText, wrappers_in

Asked = Sequence[tuple[str, int, int]]
_Pair = tuple[WrapperText, WrapperText]
RECURSION_LIMIT = 6000
_SAME_CODE = "the code is the same"


def compare_values(
    before: str, after: str, asked: Asked = (), jobs: int = 1, progress: Callable[[int, int], None] | None = None
) -> list[PairVerdict]:
    """Give a verdict for each graph under the two paths. `asked` are sizes to try besides the usual ones."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    (old_wrappers, old_skips), (new_wrappers, new_skips) = wrappers_in(before), wrappers_in(after)
    pairs = paired(old_wrappers, new_wrappers, (before, after))
    changed = [(old, new) for old, new in pairs if old and new and (old.code != new.code or not old.is_surely_whole)]
    decided = {}
    with closing(_verdicts_on(changed, asked, jobs)) as finished:
        for pair, verdict in finished:
            decided[pair] = verdict
            if progress:
                progress(len(decided), len(changed))
    # A graph without a partner may only have changed beyond recognition, as long as AFTER has one to spare.
    spare = Counter(new.program_name for old, new in pairs if new and not old)
    verdicts = []
    for old, new in pairs:
        if old and new:
            verdict = decided.get((old, new)) or PairVerdict.proved_same(_SAME_CODE)
        elif old:
            spare[old.program_name] -= 1
            verdict = PairVerdict.unknown("no graph of AFTER is its partner", is_lost=spare[old.program_name] < 0)
        else:
            verdict = PairVerdict.unknown("no graph of BEFORE is its partner")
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
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))  # only a forked worker inherits it
    return compare_pair(*pair, asked)


def compare_pair(before: WrapperText, after: WrapperText, asked: Asked = ()) -> PairVerdict:
    """Try to prove the two the same, and otherwise evaluate them."""
    (old, old_skips), (new, new_skips) = before.read(), after.read()
    if before.code == after.code and not any("cut off" in skip.what for skip in old_skips):
        return PairVerdict.proved_same(_SAME_CODE)
    old_gap, new_gap = gap_in(old, old_skips), gap_in(new, new_skips)
    is_lost = bool(new_gap and new_gap.hides_code and not (old_gap and old_gap.hides_code))
    if gap := new_gap if is_lost else old_gap or new_gap:
        side, wrapper = ("after", after) if gap is new_gap else ("before", before)
        reason = f"{side}, line {wrapper.document.locate(gap.part.line, 1)[0]}: {gap.part.what}"
        is_our_fault = gap.part.is_our_fault
        return PairVerdict.unknown(reason, is_our_fault=is_our_fault, is_lost=is_lost and not is_our_fault)
    assert old and new
    skips = Skips()
    with skips.guard("the comparison of values", 1):
        return _compare_programs(old, new, asked)
    return PairVerdict.unknown(skips[0].what, is_our_fault=skips[0].is_our_fault)


class Gap(NamedTuple):
    part: SkippedPart
    hides_code: bool  # it is more than a call of some function from outside


def gap_in(program: Program | None, skips: Skips) -> Gap | None:
    """Find the worst of what could not be read in a wrapper or in a kernel that it launches."""
    from tritonlint.core.graph.events import Launch, Opaque
    from tritonlint.core.syntax.parse import Unparsable

    if skips or not program or not program.graph:
        return Gap(skips[0] if skips else SkippedPart(1, "it has no graph"), hides_code=True)
    for kernel in dict.fromkeys(launch.kernel for launch in program.graph.all(Launch)):
        for statement in program.definitions[kernel].text.statements():
            try:
                _ = statement.word == "else" or statement.nodes
            except Unparsable as error:
                return Gap(SkippedPart(statement.line, f"this is not read: {error}"), hides_code=True)
    if opaque := min(program.graph.all(Opaque), key=lambda event: event.is_confined, default=None):
        return Gap(SkippedPart(opaque.site.statement.line, f"this is not read: {opaque.what}"), not opaque.is_confined)
    return None


def _compare_programs(before: Program, after: Program, asked: Asked) -> PairVerdict:
    from tritonlint.values.compare.proof.graph_forms import have_one_form, unmodelled_edit

    if have_one_form(before, after):
        return PairVerdict.proved_same("both do the same operations on the same operands")
    from tritonlint.values.compare.interface import are_of_two_releases
    from tritonlint.values.compare.wrapper_pair import compare_on_samples

    gc.collect(1)  # the last pair's arrays hang on cycles, and are too few objects to set the collector off
    verdict = compare_on_samples((before, after), asked)
    if (
        verdict.verdict == "same"
        and not are_of_two_releases((before, after))
        and (line := unmodelled_edit(before, after))
    ):
        return PairVerdict.unknown(f"what this change to the C++ does is not modelled: {line[:200]}")
    return verdict
