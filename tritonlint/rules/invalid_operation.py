"""invalid-operation: an operation that Triton refuses for these operands, or an integer division by zero."""

from __future__ import annotations

import libcst as cst

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.search import Counterexample
from tritonlint.core.language.refusals import Refused
from tritonlint.core.prove.terms import Term
from tritonlint.places import Site
from tritonlint.rules.base.consequences import of_wrong_arithmetic
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.refusals import reports_refusals
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, callee, code
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, ShortScript, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import with_assert

NAME = "invalid-operation"
_DIVISIONS = ("tl.cdiv", "triton_helpers.div_floor_integer", "triton_helpers.remainder_integer")
reports_refusals(
    NAME,
    Refused.OPERATION,
    "Cast the operands to types that the operation takes.",
    special={
        "Triton cannot cast": "Cast to float32 first, as with `.float()` in the model; torch 2.14 does so itself."
    },
)
reports_refusals(NAME, Refused.CALL, "Change the line as Triton's message says; it would stop the launch on a GPU too.")


def _is_division(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.BinaryOperation):
        return isinstance(node.operator, cst.FloorDivide | cst.Modulo)
    return callee(node) in _DIVISIONS


class ZeroDivision(Evidence, tag="zero-division"):
    def plan(self) -> Plan:
        rewrite, instance = Rewrite(self.scene), self.scene.instance()
        divisor = self._divisor(rewrite.tree)
        rewrite.replacements[divisor] = lambda new: cst.parse_expression(f"safe_divisor(probe_log, {code(new)})")
        watch(rewrite, instance)
        return Plan(rewrite.finish(), call_of("check_division", "entry", program=instance.program), STUBBED)

    def short(self) -> ShortScript:
        divisor = code(self._divisor(KernelTree(self.scene.kernel.source)))
        return with_assert(self.scene, f"({divisor}) != 0", None, "the divisor is 0")

    def _divisor(self, tree: KernelTree) -> cst.BaseExpression:
        node = tree.find(self.scene.span, _is_division, "division")
        return node.right if isinstance(node, cst.BinaryOperation) else cst.ensure_type(node, cst.Call).args[1].value


def zero_division(
    witness: Witness, found: Counterexample, division: Term, used_at: Site, access: MemoryAccess | None
) -> Issue:
    """Report a division by zero. int32-overflow finds it, since a division is a hazard just as a wrap is."""
    origin = witness.run.record.origins.get(division)
    site = origin.site if origin else used_at
    issue = Issue(
        rule=NAME,
        severity=found.severity,
        consequence=of_wrong_arithmetic(access, witness),
        site=site,
        label="the divisor is 0",
        message=witness.sentence("an integer is divided by zero", found),
        help="The result is undefined. Guard the divisor, or do not launch the kernel for an empty dimension.",
        evidence=ZeroDivision(witness.scene(site, witness.instance(used_at, access))),
        witness=witness.as_json(divisor=0),
    )
    issue.add_related(used_at, "the result is used here")
    return issue
