"""block-shape: blocks that do not fit each other, or Triton's limits."""

from tritonlint.judging.refusals import reports_refusals
from tritonlint.kernel.record import Refused

reports_refusals(
    "block-shape", Refused.SHAPE, "Give the operands matching block shapes, with `[:, None]` or `tl.broadcast_to`."
)
