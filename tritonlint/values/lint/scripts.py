"""Prepares the scripts of `--verify` and `--emit-repro` for one graph. Nothing is run here."""

from __future__ import annotations

from tritonlint.rules.repro.evidence import Scene
from tritonlint.rules.repro.plan import Plan, Unstageable
from tritonlint.rules.wrong_result.evidence import AgainstGraph
from tritonlint.value_verdicts import WrongResult
from tritonlint.values.lint.reproducer import reproducer_of
from tritonlint.values.lint.staging import staged
from tritonlint.values.lint.subjects import Compiled


def evidence_of(compiled: Compiled, wrong: WrongResult) -> AgainstGraph:
    witness = {name: getattr(wrong, name) for name in ("output", "element", "expected", "actual", "kind")}
    evidence = AgainstGraph(Scene(), witness=witness)
    try:
        evidence.graphs, evidence.described = staged(compiled, wrong)
    except Unstageable as error:
        evidence.why_no_plan = str(error)
    try:
        evidence.program, evidence.comparison = reproducer_of(compiled, wrong)
    except Unstageable as error:
        evidence.why_no_program = str(error)
    return evidence


def survey_of(compiled: Compiled) -> Plan:
    """Return the experiment that compares a wrapper with its graph at the example sizes. Raises Unstageable."""
    graphs, described = staged(compiled, None)
    return AgainstGraph(Scene(), graphs, described).survey()
