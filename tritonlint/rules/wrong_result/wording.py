"""Puts a wrong result into words: what differs, where it starts, whose fault it is, and how to avoid it."""

from __future__ import annotations

from dataclasses import fields

from tritonlint.places import Site
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.value_verdicts import RULE, UNDEFINED, Reference, Shown, WrongResult

_REFERENCES = {"graph": "the graph", "eager": "eager mode"}
_STAGES = {
    "dynamo": "Dynamo",
    "aot-autograd": "AOTAutograd",
    "aot-autograd-cache": "AOTAutograd's cache, which gave code that a fresh compilation does not",
    "inductor": "Inductor",
    "post-grad": "a post-grad pass of Inductor",
    "codegen": "Inductor's code generation",
}
_BACKENDS_BEFORE = {"aot-autograd": "eager", "inductor": "aot_eager", "post-grad": "aot_eager", "codegen": "aot_eager"}
_KEEPS_CASTS = "emulate_precision_casts = True"


def issue_of(wrong: WrongResult, against: Reference, site: Site | None, evidence: Evidence) -> Issue:
    witness = {field.name: getattr(wrong, field.name) for field in fields(wrong) if field.repr}
    return Issue(
        rule=RULE,
        severity="error",
        consequence="crash" if wrong.kind == "run" else "wrong-numbers",
        site=site,
        label=_label(wrong),
        message="; ".join(filter(None, (summary_of(wrong, against), _cause(wrong), _caveat(wrong), _sizes(wrong)))),
        help=_help(wrong),
        evidence=evidence,
        cause=wrong.output,
        witness={**witness, "nodes": list(wrong.nodes), "against": against},
        # Another sample of inputs may show the same fault at another element, or at another line of its kernel.
        identity=(wrong.kind, wrong.operator or "", _code_of(wrong.user_source)),
    )


def summary_of(wrong: WrongResult, against: Reference) -> str:
    """Say what differs, as in "output 0[3, 1] is 0.5, but the graph gives 2"."""
    reference = _REFERENCES[against]
    if wrong.kind == "run":
        return f"the compiled code stops where {reference} does not: {wrong.actual}"
    actual, expected = _shown(wrong.actual, wrong.expected), _shown(wrong.expected, wrong.actual)
    if wrong.actual == UNDEFINED:
        actual = "undefined (unwritten, out of bounds or in a data race)"
    share = f" ({wrong.differing:,} of {wrong.compared:,} compared elements differ)" if wrong.compared > 1 else ""
    return f"{wrong.output}{wrong.element or ''} is {actual}, but {reference} gives {expected}{share}"


def _shown(value: Shown, other: Shown) -> str:
    """Spell a float with six digits, or with as many as it takes to tell it from the other."""
    if not isinstance(value, float):
        return str(value)
    digits = (count for count in (6, 9) if not isinstance(other, float) or f"{value:.{count}g}" != f"{other:.{count}g}")
    return f"{value:.{next(digits, 17)}g}"


def _sizes(wrong: WrongResult) -> str:
    sizes = ", ".join(f"{name} = {size}" for name, size in wrong.sizes.items())
    return f"at {sizes}" if sizes else ""


def _cause(wrong: WrongResult) -> str:
    start = f"it starts at {wrong.operator}" if wrong.operator else ""
    if wrong.kind == "cast":
        return "the result depends on a cast that Inductor drops"
    if not wrong.stage:
        return start
    stage = _STAGES[wrong.stage] + (f" ({wrong.graph_pass})" if wrong.graph_pass else "")
    return f"{start}, in {stage}" if start else f"the fault is in {stage}"


def _caveat(wrong: WrongResult) -> str:
    return f"assuming that {wrong.assumes}" if wrong.assumes else ""


def _label(wrong: WrongResult) -> str:
    if wrong.kind == "run":
        return "it stops here"
    if wrong.line is None and wrong.launch_line is None:
        return f"{wrong.output} is wrong"
    return "stores the wrong value" if wrong.line else "gives the wrong value"


def _help(wrong: WrongResult) -> str:
    switch = wrong.switch or (_KEEPS_CASTS if wrong.kind == "cast" else None)
    if switch:
        workaround = f"Set `torch._inductor.config.{switch}`."
    elif wrong.stage == "aot-autograd-cache":
        workaround = "Set `torch._functorch.config.enable_autograd_cache = False`."
    elif wrong.stage in (None, "dynamo") or not wrong.user_source:
        workaround = "Keep the code out of the graph with `torch.compiler.disable`."
    else:
        backend = _BACKENDS_BEFORE[wrong.stage or "inductor"]
        workaround = f'Keep that line out of the graph with `torch.compiler.disable`, or use `backend="{backend}"`.'
    if wrong.kind == "cast":
        return workaround
    return f"{workaround} Please report it to PyTorch."


def _code_of(user_source: str | None) -> str:
    """Return a line of the model without its path and number, which change with the checkout."""
    return (user_source or "").partition(": ")[2]
