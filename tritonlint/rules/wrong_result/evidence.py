"""The scripts of a wrong result. `values/lint` writes their code, from the graph and the witness's inputs."""

from __future__ import annotations

from typing import Any, ClassVar

from msgspec import field

from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of


class AgainstGraph(Evidence, tag="against-graph"):
    """A script that cannot be written has no code, and a reason instead."""

    graphs: str = ""  # defines `aten_graph`, and `forward_graph`, which is None unless the first is a backward graph
    described: dict[str, Any] = field(default_factory=dict)  # the wrapper and its inputs
    witness: dict[str, Any] = field(default_factory=dict)
    why_no_plan: str = ""
    program: str = ""  # the few operators that matter, and their inputs
    comparison: list[str] = field(default_factory=list)  # statements that compare them, compiled, with eager mode
    why_no_program: str = ""
    least_seconds: ClassVar[float] = 300  # Inductor compiles and tunes every kernel

    def plan(self) -> Plan:
        if self.why_no_plan:
            raise Unstageable(self.why_no_plan)
        call = call_of("check_values", "aten_graph", "forward_graph", described=self.described, witness=self.witness)
        return Plan(self.graphs, call, "The wrapper and its ATen graph run on the same inputs.")

    def short(self) -> ShortScript:
        if self.why_no_program:
            raise Unstageable(self.why_no_program)
        method = "The operators that matter run in eager mode and under torch.compile."
        return ShortScript(self.program, self.comparison, "not close|not equal|do not match", method)

    def survey(self) -> Plan:
        """Return the experiment on a graph that has no witness. Its detail is a verdict, as JSON."""
        plan = self.plan()
        return plan._replace(call=call_of("survey_values", "aten_graph", "forward_graph", described=self.described))
