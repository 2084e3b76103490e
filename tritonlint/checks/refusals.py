"""What Triton refuses to compile, found while interpreting: the kernel's side of four rules."""

from __future__ import annotations

from ..kernel.run import KernelRun
from .issue import Issue
from .witness import Witness

_AVOID = "It is a fault in the code generator: try another torch release, or keep these ops from being fused."
_HELP = {
    "block-shape": f"Give the operands matching block shapes, with `[:, None]` or `tl.broadcast_to`. {_AVOID}",
    "undefined-name": f"Define the name before this line, and outside any loop that ends before it. {_AVOID}",
    "invalid-operation": f"Cast the operands to types that the operation takes. {_AVOID}",
    "int32-overflow": f"Widen the other operand with `.to(tl.int64)`. {_AVOID}",
}


def check(run: KernelRun) -> list[Issue]:
    """Only the first: Triton stops there, and the rest mostly follow from it."""
    if not run.record.refusals:
        return []
    refusal = run.record.refusals[0]
    witness = Witness(run, refusal.blocks)
    setting = ", ".join(f"{var.name}={size}" for var, size in refusal.blocks.items())
    return [
        Issue(
            refusal.rule,
            "error",
            refusal.site,
            "Triton refuses this",
            f"{setting}: {refusal.message}" if setting else refusal.message,
            _HELP[refusal.rule],
            witness={"blocks": witness.blocks} if setting else None,
            evidence=witness.evidence("compile", refusal.site),
        )
    ]
