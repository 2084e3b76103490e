"""Adds the probes that show a lane past an axis's size having an effect."""

from __future__ import annotations

import re

import libcst as cst

from .arguments import literal
from .kernel_tree import assigned_names, callee, code
from .plan import Evidence, Unstageable
from .rewrite import Rewrite, Watch, access_kind

_REDUCTIONS = re.compile(r"(?:tl|triton_helpers)\.\w*(?:sum|max|min|prod|any|reduce|welford|scan|sort|dot)\w*")


def add_padding_probe(rewrite: Rewrite, evidence: Evidence) -> str:
    """Returns what a recorded lane does, with a place for its value."""
    detail, span = evidence["detail"], evidence["span"]
    _mark_padding(rewrite, detail["axis"])
    neutral = float(detail["neutral"]) if isinstance(detail["neutral"], str) else detail["neutral"]
    does_harm = "is_padding" if neutral is None else f"is_padding & differs(as_tensor({{}}), {literal(neutral)})"
    if detail["sink"] in ("store", "atomic"):
        access = rewrite.tree.find(span, lambda node: access_kind(node) == detail["sink"], detail["sink"])
        rewrite.watches[access].append(Watch(0, rewrite.arguments.window(None), only=does_harm))
        return f"is live at the {detail['sink']}"
    if detail["sink"] == "accumulator":
        statement = rewrite.tree.find(span, lambda node: bool(assigned_names(node)), "assignment")
        for name in assigned_names(statement):
            rewrite.before[statement].append(f"{name}_before = {name}")
            rewrite.after[statement].append(
                f"watched_value(probe_log, {name}, is_padding & differs({name}, {name}_before))"
            )
        return "changes the accumulator to {}"
    if neutral is None:
        raise Unstageable("the reduction's neutral value is not known")
    watch_reduction(rewrite, span, does_harm)
    return f"gives the reduction {{}}, not its neutral {neutral}"


def is_reduction(node: cst.CSTNode) -> bool:
    return bool(_REDUCTIONS.fullmatch(callee(node))) and not callee(node).endswith("imum")


def watch_reduction(rewrite: Rewrite, span: list[int], live: str) -> None:
    """Record the input of the reduction in the lanes that `live` picks; {} in it stands for that input."""
    call = cst.ensure_type(rewrite.tree.find(span, is_reduction, "reduction"), cst.Call)
    # Welford's lanes count by their weight.
    operand = call.args[2 if callee(call) == "triton_helpers.welford" else 0].value
    rewrite.replacements[operand] = lambda new: cst.parse_expression(
        f"watched_value(probe_log, {code(new)}, {live.format(f'({code(new)})')})"
    )


def _mark_padding(rewrite: Rewrite, axis: str) -> None:
    """Work it out beside the axis's mask, which may be constant: a loop can move the index on before the sink."""
    statements = [node for node in rewrite.tree.nodes_in(rewrite.tree.module) if assigned_names(node)]
    has_mask = any(f"{axis}mask" in assigned_names(statement) for statement in statements)
    anchor, size = f"{axis}mask" if has_mask else f"{axis}index", f"{axis}numel"
    for statement in statements:
        # The parts of a combo kernel number their sizes.
        if found := re.search(rf"\b{re.escape(axis)}numel(?:_\d+)?\b", code(statement)):
            size = found[0]
        if anchor in assigned_names(statement):
            rewrite.after[statement].append(f"is_padding = {axis}index >= {size}")
