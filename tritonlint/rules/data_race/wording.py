"""What the findings of this rule share, whether the prover or a run on numbers has found them."""

from __future__ import annotations

from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite

RULE = "data-race"
VERBS = {"load": "loads", "store": "stores another value to", "atomic": "updates"}
HELP = (
    "Programs and threads run in no fixed order, so the result changes from run to run. Write to a new buffer. In the "
    "model, return a new tensor (`torch.cat` for a shift), or do the assignment outside the compiled function; a "
    "`.clone()` inside it is fused away."
)
HELP_FOR_AUTHORS = (
    "Programs and threads run in no fixed order, so the result changes from run to run. Give each element one writer, "
    "write to a new buffer, or use an atomic."
)


class TwoPrograms(Evidence, tag="race"):
    def plan(self) -> Plan:
        rewrite, store, other = Rewrite(self.scene), self.scene.instance(), self.scene.instance(1)
        if store.pointer is None or other.pointer is None:
            raise Unstageable("the finding names no tensor")
        watch(rewrite, store, 0, only_its_offset=True)
        both_store = watch(rewrite, other, 1, only_its_offset=True) == "store"
        place = {"parameter": store.pointer, "base": rewrite.arguments.address(store.pointer)}
        call = call_of("check_race", "entry", programs=[store.program, other.program], **place, both_store=both_store)
        return Plan(rewrite.finish(), call, STUBBED.replace("program.", "two programs."))
