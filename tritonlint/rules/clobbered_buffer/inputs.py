"""Checks that the wrapper overwrites an input only where the model changes it, or where torch has donated it.

The caller keeps its inputs, so `buf0 = arg0_1; del arg0_1  # reuse` destroys a tensor that is still in use.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History, Use
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Role
from tritonlint.core.graph.events import ExternCall, Input, Launch
from tritonlint.rules.base.buffer_names import name_of, sizes_of
from tritonlint.rules.base.claims import GraphClaim, claim_on_use
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.methods import run_wrapper
from tritonlint.rules.repro.plan import Plan
from tritonlint.verdicts import Outcome

RULE = "clobbered-buffer"


class Scratch(Evidence, tag="scratch"):
    needs_wrapper = True

    def plan(self) -> Plan:
        method = "The wrapper runs on its example inputs, which are copied before this line and compared after it."
        return run_wrapper(self.scene, "check_input_changed")._replace(method=method)


def check_inputs(history: History) -> Iterator[GraphClaim | Issue]:
    if history.graph.is_lone_launch:
        return
    for storage, given in history.inputs.items():
        if storage in history.graph.donated:
            continue
        uses = history.uses.get(storage, ())
        # An operator with no row may write the input itself, so it says nothing more if its result may view that.
        is_exposed = any(use.role is Role.UNKNOWN and isinstance(use.event, ExternCall) for use in uses)
        for use in uses:
            if use.writes and not (use.is_doubtful and is_exposed) and (outcome := _decide(history, given, use)):
                yield claim_on_use(RULE, use, outcome.verdict, outcome.reason)
                if outcome.counterexample:
                    yield _issue(history, given, use, outcome.counterexample)


def _decide(history: History, given: Input, write: Use) -> Outcome[str] | None:
    """The counterexample says how it is known that the model does not ask for the write."""
    if write.lifetime.origin is None:
        if given.is_constant or write.role is Role.UNKNOWN or _is_declared(write):
            return None
        if history.intent.keeps(given) and not write.is_doubtful:
            return Outcome.violated("although the model's graph does not change it")
        return Outcome.unknown(f"it overwrites the input {given.name}, and nothing says that the model changes that")
    if write.is_doubtful or write.role is Role.UNKNOWN:
        return Outcome.unknown(f"it may overwrite the input {given.name} for another buffer")
    return Outcome.violated("with the values of another buffer")


def _is_declared(write: Use) -> bool:
    """A generated kernel lists the arguments that the model changes, and an operator that works in place is one."""
    event, touch = write.event, write.touch
    if isinstance(event, ExternCall):
        return not calls.outputs_of(calls.row_of(event), event.arguments) or calls.is_collective(event)
    restored = event.kernel.meta.restored if isinstance(event, Launch) else None
    return restored is None or touch is None or touch.parameter in restored


def _issue(history: History, given: Input, write: Use, why: str) -> Issue:
    label = f"writes {name_of(write)}"
    issue = Issue(
        rule=RULE,
        severity="error",
        consequence="corrupted-memory",
        site=write.site,
        label=label,
        message=f"{write.actor} {label}, and so overwrites the caller's input {given.name} {why}",
        help=(
            "The caller's tensor changes, with no error. Only a tensor that was saved for the backward pass may be "
            "reused. Give the buffer a storage of its own; `torch._inductor.config.allow_buffer_reuse = False` and "
            "`inplace_buffers = False` turn reuse off."
        ),
        evidence=Scratch(Scene()),
        witness={"sizes": sizes_of(history, write), "input": given.name},
        event=write.event,
        cause=given,
    )
    if write.lifetime.origin:
        issue.add_related(write.lifetime.origin.site, "the storage is reused here")
    return issue
