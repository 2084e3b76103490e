"""clobbered-buffer: a storage is overwritten for another buffer while its old contents are still to be read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import Run, first_outside, first_shared, union
from tritonlint.analysis.dataflow.coverage import holder_of
from tritonlint.analysis.dataflow.history import BufferLifetime, History, Use, comes_round, excludes, is_implied
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import ExternCall, Merge, Return, Reuse, Spoil
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.buffer_names import element_of, name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.verdicts import Verdict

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
    run: Run | None  # None if it only may hit what is read


@checks_history
def check(history: History) -> Iterator[GraphClaim | Issue]:
    for uses in history.uses.values():
        yield from _after_release(history, uses) if uses[0].lifetime.storage.spoiled else ()
        if all(use.lifetime is uses[0].lifetime for use in uses):
            continue
        writes: list[Use] = []
        began: dict[BufferLifetime, int] = {}  # how many writes came before each buffer's first use
        for use in uses:
            began.setdefault(use.lifetime, len(writes))
            if (use.reads and not isinstance(use.event, Merge)) or _is_custom(use):
                holder = holder_of(use)
                since = began.get(holder, 0) if holder.origin else 0
                earlier = [each for each in writes[since:] if each.step < use.step]
                yield from _judge(history, use, holder, earlier + _own_output(history, use))
                yield from _next_round(history, use, holder, uses) if use.event.scope.loops else ()
            writes += [use] * use.writes


def _is_custom(use: Use) -> bool:
    """An operator that is not known, given a buffer that was written: it most likely reads it."""
    is_given = isinstance(use.event, ExternCall) and not use.event.row_name
    return is_given and any(each.step < use.step and each.role is Role.FILL for each in use.lifetime.uses)


def _own_output(history: History, read: Use) -> list[Use]:
    """A matrix product writes its `out=` while it still reads its factors."""
    call = read.event
    if not isinstance(call, ExternCall) or read.tensor not in calls.factors_of(call):
        return []
    return [each for each in history.uses_of(call) if each.writes and each.tensor.storage is read.tensor.storage]


def _next_round(history: History, read: Use, holder: BufferLifetime, uses: list[Use]) -> Iterator[GraphClaim]:
    for write in (each for each in uses if each.writes and each.step >= read.step and each.lifetime is not holder):
        with suppress(LimitExceeded):
            if not comes_round(read, write) or not first_shared(*(history.footprint(e).most for e in (read, write))):
                continue
        yield claim_on_use(
            _RULE, read, Verdict.UNKNOWN, f"{write.actor} may overwrite it in an earlier round of the loop"
        )


def _after_release(history: History, uses: list[Use]) -> Iterator[GraphClaim | Issue]:
    """FSDP frees a parameter by resizing its storage to nothing, which every view of it sees."""
    release: ExternCall | None = None
    for use in (each for each in uses if not isinstance(each.event, Spoil | Merge | Return) and not each.is_doubtful):
        event = use.event
        if isinstance(event, ExternCall) and use.role is Role.UNKNOWN:
            is_release = calls.is_call_of(event, "inductor.resize_storage_bytes_") and event.arguments["new_size"] == 0
            release = event if is_release else None
        elif release and use.role not in (Role.UNKNOWN, Role.PASS_ON) and is_implied(release.scope, event.scope):
            label = f"{'reads' if use.reads else 'writes'} {name_of(use)}"
            issue = Issue(
                _RULE,
                "error",
                use.site,
                label,
                f"{use.actor} {label} after its storage was resized to 0 bytes",
                "Move the use before the storage is freed, or after it is resized and filled again.",
                Freed(Scene()),
                witness={"sizes": sizes_of(history, use)},
                cause=release,
                consequence="crash",
            )
            issue.also(release.site, "freed here")
            yield from (claim_on_use(_RULE, use, Verdict.VIOLATED), replace(issue, event=event))


def _judge(history: History, read: Use, holder: BufferLifetime, writes: list[Use]) -> Iterator[GraphClaim | Issue]:
    writes = [each for each in writes if not excludes(each.event.scope, read.event.scope)]
    try:
        found = _overwrite(history, read, holder, writes)
    except LimitExceeded as error:
        yield claim_on_use(_RULE, read, Verdict.UNKNOWN, str(error))
        return
    if found is None:
        foreign = [each for each in writes if each.lifetime is not holder]
        is_general = not foreign or all(map(history.is_static, (read, *foreign)))
        yield claim_on_use(_RULE, read, Verdict.PROVED if is_general else Verdict.PROVED_AT_EXAMPLE)
    elif found.run is None:
        yield claim_on_use(_RULE, read, Verdict.UNKNOWN, f"{found.write.actor} may overwrite it for another buffer")
    else:
        yield claim_on_use(_RULE, read, Verdict.VIOLATED)
        yield replace(_issue(history, read, holder, found.write, found.run), event=read.event)


def _overwrite(history: History, read: Use, holder: BufferLifetime, writes: list[Use]) -> _Overwrite | None:
    """The latest write for another buffer that the read may see."""
    doubt = None
    for at, write in reversed(list(enumerate(writes))):
        if write.lifetime is holder:
            continue
        wanted, written = history.footprint(read), history.footprint(write)
        own = [each for each in writes[at + 1 :] if each.lifetime is holder]
        sure = [each for each in own if each.role is Role.FILL and is_implied(each.event.scope, read.event.scope)]
        mended = union(history.footprint(each).least for each in sure)
        if not first_shared(wanted.most, written.most) or not first_outside(wanted.most, mended):
            continue
        doubt = doubt or _Overwrite(write, None)
        if read.is_doubtful:
            break
        certain = written.least if write.role in (Role.FILL, Role.UPDATE) else ()
        run = first_shared(wanted.least, certain)
        if run is None and history.fills(write):
            run = first_shared(wanted.most, certain) or (0, 1)  # wherever the read goes, it is hit
        perhaps_mended = union(history.footprint(each).most for each in own)
        if run and (run := first_outside(wanted.most, perhaps_mended, run)):
            return _Overwrite(write, run)
    return doubt


def _issue(history: History, read: Use, holder: BufferLifetime, write: Use, run: Run) -> Issue:
    origin, element = write.lifetime.origin, element_of(read, run[0])
    label = f"{'returns' if read.is_returned else 'reads'} {name_of(read)}"
    is_own = write.event is read.event
    places = origin.site.statement.line if origin else None, write.event.site.statement.line
    when = "while its own `out=` overwrites it" if is_own else f"after {write.actor} has overwritten it"
    issue = Issue(
        _RULE,
        "error" if read.reads else "warning",
        read.site,
        label,
        f"{read.actor} {label} {when}, from element {element} of its storage on, with the values of another buffer"
        + ("" if read.reads else "; this takes the operator to read what it is given"),
        _HELP,
        Clobber(Scene(), *places, *run, is_own),
        witness={"sizes": sizes_of(history, read), "element": element, "overwritten_bytes": list(run)},
        cause=(holder, write.lifetime),
        consequence="wrong-numbers",
    )
    if holder.origin:
        issue.also(holder.origin.site, "its buffer begins here")
    if origin:
        issue.also(origin.site, "the storage is reused here" if isinstance(origin, Reuse) else "this shares its bytes")
    issue.also(write.event.site, "overwritten here")
    return issue
