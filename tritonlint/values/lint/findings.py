"""Adds verdicts on values to a report, with a `wrong-result` finding for each difference."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from tritonlint.core.graph.events import Event, ExternCall, Launch, Return
from tritonlint.engine.findings import Findings
from tritonlint.engine.model_lines import ModelLines
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding, Place, Report, Skip
from tritonlint.rules.repro.evidence import Scene, Unstaged
from tritonlint.rules.wrong_result.wording import issue_of, summary_of
from tritonlint.value_verdicts import RULE, GraphVerdict, WrongResult
from tritonlint.values.lint.subjects import Compiled

_USER_SOURCE = re.compile(r"(.+?):([1-9]\d{0,8})(?:: (.*))?", re.DOTALL)


def with_verdicts(report: Report, verdicts: Sequence[GraphVerdict], sources: Sequence[Compiled] = ()) -> Report:
    """Return the report with these verdicts too. `sources` has the wrapper of each, if they are about wrappers."""
    findings, skipped, listed = list(report.findings), list(report.skipped), list(report.values or ())
    for verdict, compiled in zip_longest(verdicts, sources):
        if verdict.wrong:
            if compiled:
                findings = [finding for finding in findings if not _says_the_same(finding, verdict.wrong, compiled)]
            findings += (
                _in_wrapper(verdict, verdict.wrong, compiled) if compiled else [_in_model(verdict, verdict.wrong)]
            )
            verdict = replace(verdict, reason=summary_of(verdict.wrong, verdict.against))
        if verdict.is_our_fault:
            skipped.append(Skip(verdict.path, verdict.reason, internal=True))
        listed.append(verdict)
    return replace(report, findings=findings, skipped=skipped, values=listed)


def _says_the_same(finding: Finding, wrong: WrongResult, compiled: Compiled) -> bool:
    """Whether linting has already found this output's dtype or shape to be wrong. The later finding tells more."""
    if finding.rule != RULE or finding.path != compiled.document.path or not finding.witness:
        return False
    first, last = (compiled.document.locate(line, 1)[0] for line in (1, compiled.document.text.count("\n") + 1))
    is_of_linting = (finding.evidence or {}).get("kind") == "unstaged"
    return is_of_linting and first <= finding.line <= last and finding.witness["output"] == wrong.output


def _in_wrapper(verdict: GraphVerdict, wrong: WrongResult, compiled: Compiled) -> list[Finding]:
    """Place a difference in the generated code. There is no finding if a comment there turns the rule off."""
    program = compiled.program
    if not program or not (event := _event_of(wrong, program)):
        return [_in_model(verdict, wrong)]
    launch = event if isinstance(event, Launch) else None
    site = event.site
    if launch:
        statements = program.definitions[launch.kernel].text.statements()
        site = next((Site(statement) for statement in statements if statement.line == wrong.line), site)
    from tritonlint.values.lint.scripts import evidence_of  # which imports numpy

    placed, evidence = Findings(program), evidence_of(compiled, wrong)
    placed.add(issue_of(wrong, verdict.against, site, evidence), launch.kernel if launch else None, launch)
    lines = ModelLines(compiled.document, compiled.entry)
    return list(map(lines.added_to, placed.found))


def _event_of(wrong: WrongResult, program: Program) -> Event | None:
    """Find the launch or the call that goes wrong or, if none is known, the statement that returns the result."""
    assert program.graph
    steps = [event for event in program.graph.events if isinstance(event, Launch | ExternCall)]
    named = [event for event in steps if event.site.statement.line == wrong.launch_line]
    named += [event for event in steps if isinstance(event, Launch) and event.kernel.name == wrong.kernel]
    return next(iter([*named, *reversed(program.graph.all(Return))]), None)


def _in_model(verdict: GraphVerdict, wrong: WrongResult) -> Finding:
    """Place a difference at the model's own line, where there is no generated code to point at."""
    found = _USER_SOURCE.fullmatch(wrong.user_source or "")
    path, line, code = (found[1], int(found[2]), found[3] or "") if found else (verdict.path, 1, "")
    issue = issue_of(wrong, verdict.against, None, Unstaged(Scene(), "it has no wrapper to run"))
    return Finding(
        rule=issue.rule,
        severity=issue.severity,
        path=path,
        place=Place(line, 1, line, len(code) + 1, issue.label, code),
        kernel=wrong.kernel,
        message=issue.message,
        help=issue.help,
        witness=issue.witness,
        user_source=wrong.user_source,
        consequence=issue.consequence,
        identity=issue.identity,
    )
