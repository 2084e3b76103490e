"""Adds the probes that show a lane past an axis's size having an effect."""

from __future__ import annotations

import re

from tritonlint.rules.repro.arguments import literal
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import access_kind, assigned_names, code
from tritonlint.rules.repro.methods import STUBBED
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite, Watch


class Padding(Evidence, tag="padding"):
    axis: str  # such as "x" or "r0_"
    sink: str  # store, atomic, reduction or accumulator
    neutral: int | float | str | None  # infinities are spelled out

    def plan(self) -> Plan:
        rewrite, program = Rewrite(self.scene), self.scene.instance().program
        _mark_padding(rewrite, self.axis)
        call = call_of("check_padding", "entry", program=program, size=f"{self.axis}numel", effect=self._probe(rewrite))
        return Plan(rewrite.finish(), call, STUBBED)

    def _probe(self, rewrite: Rewrite) -> str:
        """Add the probe for the sink. Return what a recorded lane does there, with a place for its value."""
        span, neutral = self.scene.span, float(self.neutral) if isinstance(self.neutral, str) else self.neutral
        does_harm = "is_padding" if neutral is None else f"is_padding & differs(as_tensor({{}}), {literal(neutral)})"
        if self.sink in ("store", "atomic"):
            access = rewrite.tree.find(span, lambda node: access_kind(node) == self.sink, self.sink)
            rewrite.watches[access].append(Watch(0, rewrite.arguments.window(None), only=does_harm))
            return f"is unmasked at the {self.sink}"
        if self.sink == "accumulator":
            statement = rewrite.tree.find(span, lambda node: bool(assigned_names(node)), "assignment")
            for name in assigned_names(statement):
                changed = f"is_padding & differs({name}, {name}_before)"
                rewrite.before[statement].append(f"{name}_before = {name}")
                rewrite.after[statement].append(f"watched_value(probe_log, {name}, {changed})")
            return "changes the accumulator to {}"
        if neutral is None:
            raise Unstageable("the reduction's neutral value is not known")
        rewrite.watch_reduction(span, does_harm)
        return f"gives the reduction {{}}, not its neutral {neutral}"


def _mark_padding(rewrite: Rewrite, axis: str) -> None:
    """Define `is_padding` beside the axis's mask, since a loop can move the index on before the sink."""
    statements = [node for node in rewrite.tree.nodes_in(rewrite.tree.module) if assigned_names(node)]
    has_mask = any(f"{axis}mask" in assigned_names(statement) for statement in statements)
    anchor, size = f"{axis}mask" if has_mask else f"{axis}index", f"{axis}numel"
    for statement in statements:
        # The parts of a combo kernel number their sizes.
        if found := re.search(rf"\b{re.escape(axis)}numel(?:_\d+)?\b", code(statement)):
            size = found[0]
        if anchor in assigned_names(statement):
            rewrite.after[statement].append(f"is_padding = {axis}index >= {size}")
