"""Prepares the scripts of `--verify` and `--emit-repro` for one graph. Nothing is run here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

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
        with _writing():
            evidence.graphs, evidence.described = staged(compiled, wrong)
    except Unstageable as error:
        evidence.why_no_plan = str(error)
    try:
        with _writing():
            evidence.program, evidence.comparison = reproducer_of(compiled, wrong)
    except Unstageable as error:
        evidence.why_no_program = str(error)
    return evidence


def survey_of(compiled: Compiled) -> Plan:
    """Return the experiment that compares a wrapper with its graph at the example sizes. Raises Unstageable."""
    with _writing():
        graphs, described = staged(compiled, None)
    return AgainstGraph(Scene(), graphs, described).survey()


@contextmanager
def _writing() -> Iterator[None]:
    """Whatever goes wrong while a script is written costs only that script, and never the verdict."""
    try:
        yield
    except Unstageable:
        raise
    except Exception as error:
        raise Unstageable(f"its script cannot be written: {type(error).__name__}: {str(error)[:200]}") from None
