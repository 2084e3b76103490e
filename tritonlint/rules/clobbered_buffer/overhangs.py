"""Checks the bytes that a tensor descriptor writes past the end of a row, since NVIDIA's GPUs write 16 at a time.

A descriptor of 5 floats writes 8. That does no harm at the end of an allocation, in padding, or where a later write
follows. In `torch.cat([a, b])` it destroys the start of `b` if that part was written first.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tritonlint.analysis.dataflow.boxes import Region, Run, first_outside, first_shared, strided, union
from tritonlint.analysis.dataflow.coverage import holder_of, surely_written
from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint
from tritonlint.analysis.dataflow.history import History, Use, comes_round, excludes, is_implied
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import Launch, Merge
from tritonlint.core.prove import build
from tritonlint.limits import LimitExceeded
from tritonlint.rules.base.buffer_names import element_of, name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.clobbered_buffer.inputs import RULE
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.verdicts import PROVED, PROVED_AT_EXAMPLE, Outcome

_WRITES_PAST = "a tensor descriptor writes up to the next multiple of 16 bytes past the end of a row"
_HELP = (
    "On NVIDIA GPUs, a tensor descriptor writes whole chunks of 16 bytes. Make its last dimension a multiple of that, "
    "or store through pointers. Under Inductor, set `torch._inductor.config.triton.use_tensor_descriptor = False`."
)


class Overhang(Evidence, tag="overhang"):
    argument: int  # the buffer's position among the launch's arguments
    first: int  # bytes of the storage
    end: int
    is_one_launch: bool
    needs_wrapper = True

    def plan(self) -> Plan:
        if self.is_one_launch:
            raise Unstageable("both writes are within one launch")
        method = "The wrapper runs on its example inputs. The bytes are copied before this line and compared after it."
        places = {"argument": self.argument, "first": self.first, "end": self.end}
        return run_wrapper(self.scene, "check_overhang", **places)._replace(method=method)


class _Loss(NamedTuple):
    """Bytes of an overhang that held a value, and that are read afterwards."""

    run: Run
    owner: Use | None  # what wrote that value; None if the buffer came written
    read: Use


def check_overhangs(history: History) -> Iterator[GraphClaim | Issue]:
    if not any(way.may_overhang for ways in history.ways.values() for way in ways):
        return
    for uses in history.uses.values():
        for write in uses:
            if write.writes and write.execution and write.site in write.execution.may_overhang:
                try:
                    outcome = _decide(history, write, uses)
                except LimitExceeded as error:
                    outcome = Outcome.unknown(str(error))
                yield claim_on_use(RULE, write, outcome.verdict, outcome.reason)
                if outcome.counterexample:
                    yield _issue(history, write, outcome.counterexample)


def _decide(history: History, write: Use, uses: list[Use]) -> Outcome[_Loss]:
    storage = write.lifetime.storage
    # An input may be a view of a larger tensor. Only a recorded launch tells how large its storage really is.
    may_be_larger = storage in history.inputs and not history.graph.is_lone_launch
    if not may_be_larger and history.fills(write, at_all_sizes=True):
        return PROVED
    assert write.execution is not None
    if write.position not in write.execution.effects.overhanging:
        return PROVED_AT_EXAMPLE
    overhang = _overhang_of(write, within_storage=not may_be_larger)
    reads = [use for use in uses if _may_read_after(use, write)] if overhang.most else []
    if storage in history.inputs and storage not in history.graph.donated and overhang.most:
        reads += history.left_to_caller(storage)
    doubt: Outcome[_Loss] | None = None
    for read in reads:
        outcome = _seen_by(history, read, write, overhang, uses)
        if outcome.is_violated:
            return outcome
        doubt = doubt or (outcome if outcome.is_unknown else None)
    is_shared = storage in history.inputs or storage in history.graph.may_alias or history.graph.is_lone_launch
    if doubt is None and is_shared and overhang.most:
        doubt = Outcome.unknown(f"{_WRITES_PAST}, where the caller may keep other values")
    return doubt or Outcome.proved(at_all_sizes=all(map(history.is_static, (write, *reads))))


def _overhang_of(write: Use, within_storage: bool) -> Footprint:
    reach = write.execution and not write.is_indirect and write.execution.reach(write.position)
    if not reach or not reach.is_followed:
        return ANYWHERE
    overhang = reach.overhang
    if within_storage and reach.buffer and reach.buffer.extent is not None:
        overhang = overhang.under((*overhang.conditions, build.lt(reach.address, reach.buffer.extent)))
    return overhang.footprint


def _may_read_after(use: Use, write: Use) -> bool:
    is_read = use.reads or use.role in (Role.PASS_ON, Role.UNKNOWN)
    is_later = use.step > write.step or use.execution is write.execution or comes_round(use, write)
    return is_read and is_later and use is not write and not excludes(use.event.scope, write.event.scope)


def _seen_by(history: History, read: Use, write: Use, overhang: Footprint, uses: list[Use]) -> Outcome[_Loss]:
    """Decide whether a read finds the overhang in place of a value that was there before."""
    holders = {read.lifetime, *(holder_of(use) for use in read.lifetime.uses if use.reads)}
    comes_written = any(holder.origin is None for holder in holders)
    others = [use for use in uses if use.writes and use is not write and use.lifetime in holders]
    earlier = [
        use for use in others if use.step < write.step or use.execution is write.execution or comes_round(write, use)
    ]
    owners = [use for use in earlier if first_shared(overhang.most, history.footprint(use).most)]
    if not (owners or comes_written) or not first_shared(overhang.most, history.footprint(read).most):
        return PROVED
    # A later store of the same launch races with the overhang. In one program, it came last in all runs on an H200.
    racing = [use for use in owners if use.execution is write.execution and use.position > write.position]
    between = [use for use in others if write.step < use.step < read.step]
    restoring = [use for use in between if use.role is Role.FILL and is_implied(use.event.scope, read.event.scope)]
    if not first_outside(overhang.most, surely_written(history, restoring)):
        return PROVED
    # An atomic may well add zeros, and a read in the same launch or in a branch may not come after the write.
    is_sure = write.role is Role.FILL and read.step > write.step and read.role is not Role.UNKNOWN
    if is_sure and not (read.is_doubtful or isinstance(read.event, Merge)):
        lost = first_outside(overhang.least, union(history.footprint(use).most for use in (*between, *racing)))
        if run := _part_in(lost, history.footprint(read).least):
            for owner in reversed(owners):
                if owner.role is not Role.UNKNOWN and (held := _part_in(run, history.footprint(owner).least)):
                    return Outcome.violated(_Loss(held, owner, read))
            if comes_written:
                return Outcome.violated(_Loss(run, None, read))
    return Outcome.unknown(f"{_WRITES_PAST}, where {read.actor} may read other values")


def _part_in(run: Run | None, region: Region) -> Run | None:
    return run and first_shared(strided(run[0], run[1] - run[0], ()), region)


def _issue(history: History, write: Use, loss: _Loss) -> Issue:
    (first, end), owner, read = loss
    launch, name, element = write.event, name_of(write), element_of(write, first)
    assert isinstance(launch, Launch)
    is_one_launch = owner is not None and owner.step == write.step
    source = f", which {owner.actor} {'also writes' if is_one_launch else 'has written'}" if owner else ""
    reader = "the caller gets" if read.is_returned else f"{read.actor} reads"
    message = (
        f"a row of the descriptor of {name} is no multiple of 16 bytes, so the store goes past its end and overwrites "
        f"element {element} of the storage{source}; {reader} that element later"
    )
    # A person may know that the block holds the right values there, as when zeros go into padding.
    is_generated = launch.kernel.meta.is_generated
    issue = Issue(
        rule=RULE,
        severity="error" if is_generated else "warning",
        consequence="wrong-numbers",
        site=write.site,
        label=f"writes past the end of a row of {name}",
        message=message if is_generated else f"{message}; assuming that the block holds another value there",
        help=_HELP,
        evidence=Overhang(Scene(), list(launch.arguments).index(name), first, end, is_one_launch),
        witness={"sizes": sizes_of(history, write), "element": element, "overwritten_bytes": [first, end]},
        event=launch,
    )
    if owner:
        issue.add_related(owner.event.site, "the element is written here")
    issue.add_related(read.event.site, "and read here")
    return issue
