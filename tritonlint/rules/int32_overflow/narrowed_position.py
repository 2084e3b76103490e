"""Inductor casts the index that argmax or argmin finds to the type of the data, which is too narrow."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from tritonlint.analysis.symbolic.search import Counterexample, search
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import wrapped
from tritonlint.core.prove.decide import Query
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.int32_overflow.wraps import NAME
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, callee, code
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, call_of

_HELP = (
    "Keep the index in int64. In the model, convert the tensor with `.int()` before the argmax or argmin. "
    "Torch 2.14 has mended this."
)


class Narrowing(Evidence, tag="position"):
    def plan(self) -> Plan:
        scene, name = self.scene, self.scene.kernel.name
        require_whole_launch(scene)
        tree = KernelTree(unmodified(scene))
        cast = cst.ensure_type(tree.find(scene.span, lambda each: callee(each).endswith(".to"), "cast"), cst.Call)
        widened = tree.functions[name].deep_replace(cast.args[0].value, cst.parse_expression("tl.int64"))
        twin = code(widened.with_changes(name=cst.Name("in_64_bits"), leading_lines=[]))
        call = call_of("check_position", name, "in_64_bits", launch=scene.launch)
        method = "The kernel runs at full size, as it is and with the marked cast widened."
        return Plan(f"{unmodified(scene, scene.span)}\n\n{twin}", call, method)


@checks_kernel(Stage.LAUNCH)
def check(trial: Trial) -> Iterator[Issue]:
    run = trial.run
    for site, position, dtype in run.record.narrowed_positions:
        outcome = search(run, Query(run.running, build.lt(dtype.high, position.last))).counterexample
        if outcome:
            witness = Witness(run, outcome.point)
            last = witness.value(position.last)
            narrowed = wrapped(last, dtype.low, dtype.high)
            fault = f"the arg{position.reduction} is {last} if the last element wins, and is narrowed to {narrowed}"
            message = witness.sentence(
                fault, Counterexample(outcome.point, "warning", "this depends on the data"), False
            )
            label, values = f"{last} does not fit {dtype}", witness.as_json(value=last, wraps_to=narrowed)
            evidence = Narrowing(witness.scene(site))
            yield Issue(
                NAME, "warning", site, label, message, _HELP, evidence, witness=values, consequence="wrong-numbers"
            )
            return
