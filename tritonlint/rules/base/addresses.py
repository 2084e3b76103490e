"""What the rules about the address of an access share."""

from __future__ import annotations

from collections.abc import Callable

from tritonlint import limits
from tritonlint.analysis.symbolic.record import Address, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import KernelOutcome
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.verdicts import Outcome


def judge_accesses(
    context: KernelContext, decide: Callable[[MemoryAccess, Address, Conditions], KernelOutcome]
) -> None:
    """Settle each access that is not yet known to be an error. `decide` also gets what holds in its live lanes."""
    for access in context.run.record.accesses:
        if access.unknown_because or access.pointer is None:
            context.settle(access, Outcome.unknown(access.unknown_because))
            continue
        earlier = context.outcomes.get(access)
        if earlier and earlier.counterexample and earlier.counterexample.severity == "error":
            continue
        try:
            outcome = decide(access, access.pointer, context.conditions(access))
        except limits.LimitExceeded as error:
            outcome = Outcome.unknown(str(error))
        context.settle(access, outcome)


def mistyped_pointers(run: KernelRun) -> list[str]:
    """List the pointer parameters whose declared element type is not that of the tensor which is passed."""
    mistyped = []
    for name, buffer in run.buffers.items():
        declared, passed = BY_SIGNATURE.get(run.meta.signature.get(name, "")[1:]), buffer.dtype
        if not declared or not passed or declared is passed or passed.kind == "?":
            continue
        # Booleans, and floats that the GPU lacks, travel as bytes.
        travels_as_bytes = declared.size == passed.size == 1 and {"u8", "i1"} & {declared.name, passed.name}
        if not travels_as_bytes:
            mistyped.append(name)
    return mistyped


def doubt_about_indices(context: KernelContext) -> str:
    """Say why a proof about the lanes' addresses may not hold on the machine, or return "" if it does."""
    if context.issues.get(Stage.ARITHMETIC):
        return "an index of its kernel wraps"
    return "a pointer of its kernel has the wrong type" if mistyped_pointers(context.run) else ""


def within_buffer(context: KernelContext, access: MemoryAccess) -> Expr:
    """Return the condition for the lanes that a known overrun does not already explain."""
    reach = context.reach(access)
    if not context.is_violated(access) or reach.buffer is None or reach.buffer.extent is None:
        return 1
    return build.between(0, reach.address, build.sub(reach.buffer.extent, reach.width))
