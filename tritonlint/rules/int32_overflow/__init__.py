"""int32-overflow: integer arithmetic wraps, or is narrowed, where it is observed."""

from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.int32_overflow import narrowed_position, narrowed_reduction, wraps

__all__ = ["narrowed_position", "narrowed_reduction", "wraps"]
reports_refusals(
    wraps.NAME,
    Refused.LITERAL,
    "Widen the other operand with `.to(tl.int64)`.",
    "If the number is a slice's offset, make the slice contiguous outside the compiled function; "
    "torch 2.14 has mended that.",
)
