"""What the findings of this rule share, whether the prover or a run on numbers has found them."""

from __future__ import annotations

from tritonlint.rules.base.advice import where_padded
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, access_kind
from tritonlint.rules.repro.methods import STUBBED, require_whole_launch, watch
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite, Watch
from tritonlint.rules.repro.short import operands_of, width_of, with_assert

VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}
LACKS_MASK = "The block reaches past the tensor's end. Make the mask cover every axis that the index uses."
FROM_DATA = "The index comes from data. Mask the access, or check the value against the size of this buffer first."
WRONG_INDEX = (
    "The index or its mask is wrong, or the buffer is too small. Compare the strides in the index with the buffer's."
)
IF_PADDED = where_padded(
    "This graph has padded strides: set `torch._inductor.config.comprehensive_padding = False`, or use torch 2.14."
)


class Overrun(Evidence, tag="bounds"):
    """The script shows an address outside the buffer, whose valid offsets run from `first` up to `end`."""

    parameter: str
    first: int
    end: int
    is_bad_address = True

    def plan(self) -> Plan:
        rewrite, instance, parameter = Rewrite(self.scene), self.scene.instance(), self.parameter
        watch(rewrite, instance)
        arguments, buffer = rewrite.arguments, rewrite.arguments.buffer(parameter)
        if buffer.extent is None or buffer.offset is None:
            start, end = arguments.address(parameter, self.first), arguments.address(parameter, self.end)
        else:
            start = arguments.storage_start(parameter)
            end = start + buffer.extent
        place = {"parameter": parameter, "base": arguments.address(parameter), "start": start, "end": end}
        return Plan(rewrite.finish(), call_of("check_bounds", "entry", program=instance.program, **place), STUBBED)

    def short(self) -> ShortScript:
        require_whole_launch(self.scene)
        tree = KernelTree(self.scene.kernel.source)
        pointer, mask = operands_of(tree.find(self.scene.span, lambda node: bool(access_kind(node)), "access"))
        if "pointer_type" in self.scene.kernel.source:
            raise Unstageable("the pointer is re-typed")
        buffer, width = self.scene.launch.buffers[self.parameter], width_of(self.scene, self.parameter)
        start, extent = buffer.offset or 0, buffer.extent or 0
        offset = f"(({pointer}).to(tl.int64) - {self.parameter}.to(tl.int64)) // {width}"
        claim = f"({-(start // width)} <= watched) & (watched < {(extent - start) // width})"
        return with_assert(self.scene, claim, mask, f"outside {self.parameter}", [f"watched = {offset}"])


class StrayAddress(Evidence, tag="stray-address"):
    """The script shows an address outside a storage that the kernel reaches through a table of addresses."""

    address: int
    start: int
    end: int

    def plan(self) -> Plan:
        rewrite, instance = Rewrite(self.scene), self.scene.instance()
        access = rewrite.tree.find(instance.span, lambda node: bool(access_kind(node)), "access")
        rewrite.watches[access].append(Watch(0, (self.address, self.address)))
        place = {"parameter": "the tensor", "base": self.start, "start": self.start, "end": self.end}
        return Plan(rewrite.finish(), call_of("check_bounds", "entry", program=instance.program, **place), STUBBED)
