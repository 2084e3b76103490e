"""What the rules about a single access share."""

from __future__ import annotations

from collections.abc import Callable

from tritonlint import limits
from tritonlint.analysis.symbolic.record import Address, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import KernelOutcome, conditions_of
from tritonlint.core.graph.dtypes import BY_SIGNATURE
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr
from tritonlint.rules.base.hazards import Conditions
from tritonlint.rules.base.registry import Stage, Trial
from tritonlint.verdicts import Outcome


def judge_accesses(trial: Trial, decide: Callable[[MemoryAccess, Address, Conditions], KernelOutcome]) -> None:
    """Settle each access that is not yet known to be wrong. `decide` gets what holds in its live lanes."""
    for access in trial.run.record.accesses:
        known, pointer = trial.outcomes.get(access), access.pointer
        if access.unknown_because or pointer is None:
            trial.settle(access, Outcome.unknown(access.unknown_because))
        elif not (known and known.counterexample and known.counterexample.severity == "error"):
            try:
                outcome = decide(access, pointer, conditions_of(trial.run, access.flow, access.mask, pointer.offset))
            except limits.LimitExceeded as error:
                outcome = Outcome.unknown(str(error))
            trial.settle(access, outcome)


def mistyped_pointers(run: KernelRun) -> list[str]:
    mistyped = []
    for name, buffer in run.buffers.items():
        declared = BY_SIGNATURE.get(run.meta.signature.get(name, "")[1:])
        if declared and buffer.dtype and declared is not buffer.dtype:
            # Booleans, and floats that the GPU lacks, travel as bytes.
            as_bytes = declared.size == buffer.dtype.size == 1 and {"u8", "i1"} & {declared.name, buffer.dtype.name}
            mistyped += [] if as_bytes or buffer.dtype.kind == "?" else [name]
    return mistyped


def doubt_about_indices(trial: Trial) -> str:
    """Why a proof about the lanes' addresses may not hold on the machine."""
    if trial.issues.get(Stage.ARITHMETIC):
        return "an index of its kernel wraps"
    return "a pointer of its kernel has the wrong type" if mistyped_pointers(trial.run) else ""


def within_buffer(trial: Trial, access: MemoryAccess) -> Expr:
    """The lanes that an overrun does not already explain."""
    reach = trial.reach(access)
    if not trial.is_violated(access) or reach.buffer is None or reach.buffer.extent is None:
        return 1
    return build.between(0, reach.address, build.sub(reach.buffer.extent, reach.width))
