"""block-shape: blocks that do not fit each other, or Triton's limits."""

from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.refusals import reports_refusals

reports_refusals(
    "block-shape",
    Refused.SHAPE,
    "Give the operands matching block shapes, with `[:, None]` or `tl.broadcast_to`.",
    special={
        "a descriptor's block": "Give the descriptor's block at least 16 bytes in its last dimension.",
        "the block shape": "Round the block up to a power of two, and mask the extra elements.",
    },
)
