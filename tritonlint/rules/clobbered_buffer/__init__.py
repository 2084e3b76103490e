"""clobbered-buffer: a storage is overwritten for another buffer while its old contents are still to be read.

After `buf3 = buf0; del buf0  # reuse`, a kernel fills `buf3`. If a later one reads through an older view of `buf0`, it
gets `buf3`'s values. So for each read, the writes to its storage since its own buffer began are searched, latest first,
for one that belongs to another buffer and was not written over again.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import Run, first_outside, first_shared, union
from tritonlint.analysis.dataflow.coverage import holder_of
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use, comes_round, excludes, is_implied
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import ExternCall, Merge, Return, Reuse, Spoil
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.buffer_names import element_of, name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use, claims_on_lost_views
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.clobbered_buffer.inputs import check_inputs
from tritonlint.rules.clobbered_buffer.overhangs import check_overhangs
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.verdicts import Outcome, Verdict

_RULE = "clobbered-buffer"
_METHOD = "The wrapper runs on its example inputs. The bytes are copied before the write, and compared at the read."
_HELP = (
    "The reader gets the other buffer's values, with no error. Give the second buffer a storage of its own, or move "
    "the read before it. `torch._inductor.config.allow_buffer_reuse = False` turns reuse off, and "
    "`inplace_buffers = False` and `memory_planning = False` the other ways of sharing."
)


class Clobber(Evidence, tag="clobber"):
    origin: int | None  # the line at which the intruding buffer begins
    writer: int
    first: int  # bytes of the storage
    end: int
    is_one_call: bool = False
    needs_wrapper = True

    def plan(self) -> Plan:
        if self.is_one_call:
            raise Unstageable("the read and the write are within one library call")
        if self.origin is None:
            raise Unstageable("no buffer of the wrapper's own takes its place")
        places = {"origin": self.origin, "writer": self.writer, "first": self.first, "end": self.end}
        return run_wrapper(self.scene, "check_clobbered", **places)._replace(method=_METHOD)


class Freed(Evidence, tag="freed"):
    needs_wrapper = True

    def plan(self) -> Plan:
        method = "The wrapper runs on its example inputs, up to this line."
        return run_wrapper(self.scene, "check_freed")._replace(method=method)


class _Overwrite(NamedTuple):
    write: Use
    run: Run  # bytes of it that the read surely sees


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    for uses in history.uses.values():
        if uses[0].lifetime.storage.spoiled:
            yield from _uses_after_release(history, uses)
        if any(use.lifetime is not uses[0].lifetime for use in uses):
            yield from _reads_of_shared_storage(history, uses)
    yield from check_inputs(history)
    yield from check_overhangs(history)
    if history.bases.shared:
        yield from claims_on_lost_views(_RULE, history)


def _reads_of_shared_storage(history: History, uses: list[Use]) -> Iterator[GraphClaim | Issue]:
    writes: list[Use] = []
    writes_before: dict[BufferLifetime, int] = {}  # how many came before each buffer's first use
    for use in uses:
        writes_before.setdefault(use.lifetime, len(writes))
        if (use.reads and not isinstance(use.event, Merge)) or _is_given_to_unknown_operator(use):
            holder = holder_of(use)
            since = writes_before.get(holder, 0) if holder.origin else 0
            earlier = [write for write in writes[since:] if write.step < use.step]
            outcome = _decide(history, use, holder, earlier + _own_output(history, use))
            yield claim_on_use(_RULE, use, outcome.verdict, outcome.reason)
            if overwrite := outcome.counterexample:
                yield _issue(history, use, holder, overwrite)
            if use.event.scope.loops:
                yield from _writes_in_earlier_rounds(history, use, holder, uses)
        if use.writes:
            writes.append(use)


def _is_given_to_unknown_operator(use: Use) -> bool:
    """An operator with no row most likely reads a buffer that was written before it is given it."""
    is_given = isinstance(use.event, ExternCall) and not use.event.row_name
    return is_given and any(other.step < use.step and other.role is Role.FILL for other in use.lifetime.uses)


def _own_output(history: History, read: Use) -> list[Use]:
    """Return the write of a matrix product to the storage of a factor, which it is still reading then."""
    call = read.event
    if not isinstance(call, ExternCall) or read.tensor not in calls.factors_of(call):
        return []
    return [use for use in history.uses_of(call) if use.writes and use.tensor.storage is read.tensor.storage]


def _writes_in_earlier_rounds(
    history: History, read: Use, holder: BufferLifetime, uses: list[Use]
) -> Iterator[GraphClaim]:
    """A write that stands later in a loop comes before the next round's read."""
    for write in uses:
        is_foreign = write.writes and write.step >= read.step and write.lifetime is not holder
        if is_foreign and comes_round(read, write) and _may_meet(history, read, write):
            reason = f"{write.actor} may overwrite it in an earlier iteration of the loop"
            yield claim_on_use(_RULE, read, Verdict.UNKNOWN, reason)


def _may_meet(history: History, read: Use, write: Use) -> bool:
    try:
        return first_shared(history.footprint(read).most, history.footprint(write).most) is not None
    except LimitExceeded:
        return True


def _decide(history: History, read: Use, holder: BufferLifetime, writes: list[Use]) -> Outcome[_Overwrite]:
    writes = [write for write in writes if not excludes(write.event.scope, read.event.scope)]
    try:
        if outcome := _latest_overwrite(history, read, holder, writes):
            return outcome
    except LimitExceeded as error:
        return Outcome.unknown(str(error))
    foreign = [write for write in writes if write.lifetime is not holder]
    return Outcome.proved(at_all_sizes=not foreign or all(map(history.is_static, (read, *foreign))))


def _latest_overwrite(
    history: History, read: Use, holder: BufferLifetime, writes: list[Use]
) -> Outcome[_Overwrite] | None:
    """Find the latest write for another buffer that the read surely sees, or else one that it may see."""
    doubt: Outcome[_Overwrite] | None = None
    for position, write in reversed(list(enumerate(writes))):
        if write.lifetime is holder:
            continue
        wanted, written = history.footprint(read), history.footprint(write)
        own = [later for later in writes[position + 1 :] if later.lifetime is holder]
        sure = [later for later in own if later.role is Role.FILL and is_implied(later.event.scope, read.event.scope)]
        surely_restored = union(history.footprint(later).least for later in sure)
        if not first_shared(wanted.most, written.most) or not first_outside(wanted.most, surely_restored):
            continue
        doubt = doubt or Outcome.unknown(f"{write.actor} may overwrite it for another buffer")
        if read.is_doubtful:
            break
        surely_written = written.least if write.role in (Role.FILL, Role.UPDATE) else ()
        run = first_shared(wanted.least, surely_written)
        if run is None and history.fills(write):
            run = first_shared(wanted.most, surely_written) or (0, 1)  # wherever the read goes, it is hit
        perhaps_restored = union(history.footprint(later).most for later in own)
        if run and (run := first_outside(wanted.most, perhaps_restored, run)):
            return Outcome.violated(_Overwrite(write, run))
    return doubt


def _issue(history: History, read: Use, holder: BufferLifetime, overwrite: _Overwrite) -> Issue:
    write, (first, end) = overwrite
    origin, element = write.lifetime.origin, element_of(read, first)
    is_one_call = write.event is read.event
    label = f"{'returns' if read.is_returned else 'reads'} {name_of(read)}"
    when = "while its own `out=` overwrites it" if is_one_call else f"after {write.actor} has overwritten it"
    message = (
        f"{read.actor} {label} {when}, from element {element} of its storage on, with the values of another buffer"
    )
    origin_line = origin.site.statement.line if origin else None
    issue = Issue(
        rule=_RULE,
        severity="error" if read.reads else "warning",
        consequence="wrong-numbers",
        site=read.site,
        label=label,
        message=message if read.reads else f"{message}; assuming that the operator reads what it is given",
        help=_HELP,
        evidence=Clobber(Scene(), origin_line, write.event.site.statement.line, first, end, is_one_call),
        witness={"sizes": sizes_of(history, read), "element": element, "overwritten_bytes": [first, end]},
        event=read.event,
        cause=(holder, write.lifetime),
    )
    if holder.origin:
        issue.add_related(holder.origin.site, "its buffer begins here")
    if origin:
        sharing = "the storage is reused here" if isinstance(origin, Reuse) else "this shares its bytes"
        issue.add_related(origin.site, sharing)
    issue.add_related(write.event.site, "overwritten here")
    return issue


def _uses_after_release(history: History, uses: list[Use]) -> Iterator[GraphClaim | Issue]:
    """FSDP frees a parameter by resizing its storage to nothing, which every view of it sees."""
    release: ExternCall | None = None
    for use in uses:
        event = use.event
        if isinstance(event, Spoil | Merge | Return) or use.is_doubtful:
            continue
        if isinstance(event, ExternCall) and use.role is Role.UNKNOWN:
            is_release = calls.is_call_of(event, "inductor.resize_storage_bytes_") and event.arguments["new_size"] == 0
            release = event if is_release else None
        elif release and use.role not in (Role.UNKNOWN, Role.PASS_ON) and is_implied(release.scope, event.scope):
            yield claim_on_use(_RULE, use, Verdict.VIOLATED)
            yield _release_issue(history, use, release)


def _release_issue(history: History, use: Use, release: ExternCall) -> Issue:
    label = f"{'reads' if use.reads else 'writes'} {name_of(use)}"
    issue = Issue(
        rule=_RULE,
        severity="error",
        consequence="crash",
        site=use.site,
        label=label,
        message=f"{use.actor} {label} after its storage was resized to 0 bytes",
        help="Move the use before the storage is freed, or after it is resized and filled again.",
        evidence=Freed(Scene()),
        witness={"sizes": sizes_of(history, use)},
        event=use.event,
        cause=release,
    )
    issue.add_related(release.site, "freed here")
    return issue
