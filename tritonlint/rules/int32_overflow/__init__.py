"""int32-overflow: integer arithmetic wraps, or is narrowed, where it is observed.

- `wraps` checks every hazard in an address, a mask or a stored value. `unchecked_data` adds those that involve loaded
  indices, `cancelling` picks a lane where the wrap shows, `wrap_issue` words it, and `shadow` stages it.
- `on_numbers` runs a recorded launch for the accesses that `wraps` leaves unknown.
- `narrowed_position` and `narrowed_reduction` check the results of reductions, which no single term holds.
"""

from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.advice import for_operators
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.int32_overflow import narrowed_position, narrowed_reduction, wraps
from tritonlint.rules.int32_overflow.wrap_issue import NAME

# Importing them registers their checks.
__all__ = ["narrowed_position", "narrowed_reduction", "wraps"]
reports_refusals(
    NAME,
    Refused.LITERAL,
    "Widen the other operand with `.to(tl.int64)`.",
    advice=for_operators(
        "Or make the slice contiguous outside the compiled function; torch 2.14 fixes this.", "aten.slice"
    ),
)
