"""Checks that cuDNN's attention is given rows at multiples of 16 bytes. With others it gives wrong numbers."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.dataflow.history import History
from tritonlint.core.aten import calls
from tritonlint.core.graph.events import ExternCall
from tritonlint.core.graph.memory import Tensor
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_history
from tritonlint.rules.repro.evidence import Evidence, Scene
from tritonlint.rules.repro.plan import Plan, Unstageable

_ALIGNED_ELEMENTS = 8  # of the 16-bit floats that it takes
_HELP = (
    "Inductor fuses a matmul, a softmax and a matmul into this call, and passes a slice on as it is. Make the tensor "
    "contiguous outside the compiled function. Another back end is no fix: flash attention crashes on such a slice."
)


class MisalignedAttention(Evidence, tag="attention-alignment"):
    def plan(self) -> Plan:
        raise Unstageable("it shows only beside a run without the fused operator: use `tritonlint run --values`")


@checks_history
def check(history: History) -> Iterator[Issue]:
    for call in history.graph.all(ExternCall):
        if not calls.is_call_of(call, "aten._scaled_dot_product_cudnn_attention"):
            continue
        for name in ("query", "key", "value"):
            if isinstance(tensor := call.arguments.get(name), Tensor) and (fault := _misalignment(history, tensor)):
                yield Issue(
                    rule="layout-mismatch",
                    severity="warning",
                    consequence="wrong-numbers",
                    site=call.site,
                    label=f"its {name} is not 16-byte aligned",
                    message=f"cuDNN's attention needs multiples of 16 bytes, but its {name} {fault}; assuming that "
                    "torch passes it on unchecked, as 2.11 does",
                    help=_HELP,
                    evidence=MisalignedAttention(Scene()),
                    event=call,
                )
                break


def _misalignment(history: History, tensor: Tensor) -> str | None:
    numbers = history.numbers
    shape, strides, offset = numbers.all(tensor.shape) or (), numbers.all(tensor.strides) or (), numbers(tensor.offset)
    for size, stride in zip(shape[:-1], strides, strict=False):
        if size > 1 and stride % _ALIGNED_ELEMENTS:
            return f"has a stride of {stride} elements"
    return f"starts at element {offset}" if offset and offset % _ALIGNED_ELEMENTS else None
