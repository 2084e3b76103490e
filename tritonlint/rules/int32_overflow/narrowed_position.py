"""Finds an index from argmax or argmin that Inductor casts to the type of the data, which is too narrow for it."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from tritonlint.analysis.symbolic.search import search
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import wrapped
from tritonlint.core.prove.decide import Query
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.int32_overflow.wrap_issue import NAME
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, callee, code
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, call_of

_HELP = (
    "Keep the index in int64. In the model, convert the tensor with `.int()` before the argmax or argmin. "
    "Torch 2.14 fixes this."
)


class Narrowing(Evidence, tag="position"):
    def plan(self) -> Plan:
        scene, name = self.scene, self.scene.kernel.name
        require_whole_launch(scene)
        tree = KernelTree(unmodified(scene))
        cast = cst.ensure_type(tree.find(scene.span, lambda node: callee(node).endswith(".to"), "cast"), cst.Call)
        widened = tree.functions[name].deep_replace(cast.args[0].value, cst.parse_expression("tl.int64"))
        wide_kernel = code(widened.with_changes(name=cst.Name("in_64_bits"), leading_lines=[]))
        call = call_of("check_position", name, "in_64_bits", launch=scene.launch)
        method = "The kernel runs at full size, as it is and with the marked cast widened."
        return Plan(f"{unmodified(scene, scene.span)}\n\n{wide_kernel}", call, method)


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    for site, position, dtype in run.record.narrowed_positions:
        if found := search(run, Query(run.running, build.lt(dtype.high, position.last))).counterexample:
            witness = Witness(run, found.point)
            last = witness.value(position.last)
            narrowed = wrapped(last, dtype.low, dtype.high)
            fault = f"the arg{position.reduction} is {last} if the last element wins, and is narrowed to {narrowed}"
            yield Issue(
                rule=NAME,
                severity="warning",
                consequence="wrong-numbers",
                site=site,
                label=f"{last} does not fit {dtype}",
                message=witness.sentence(fault, found.assuming("this depends on the data"), with_place=False),
                help=_HELP,
                evidence=Narrowing(witness.scene(site)),
                witness=witness.as_json(value=last, wraps_to=narrowed),
            )
            return
