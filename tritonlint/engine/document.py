"""Lints one document: a front end makes programs of it, and the rules judge each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..dataflow.effects import Execution
from ..dataflow.history import History
from ..dataflow.operators import is_torchs_own
from ..frontends.program import Program
from ..frontends.readers import read_programs
from ..graph.events import Event, ExternCall, Launch, Opaque
from ..graph.facts import Scenario
from ..graph.graph import Graph
from ..graph.kernels import Kernel
from ..judging.claims import Claim, Standing, Verdict, worse
from ..judging.judge import Judgement
from ..judging.registry import GRAPH_CHECKS, HISTORY_CHECKS, LAUNCH_CHECKS
from ..losses import Losses
from ..places import Site
from ..results import Access, FileReport
from ..sources.document import Document
from .analysis import Analyser
from .findings import Findings
from .options import Options
from .outcome import Part
from .scenarios import NO_GUARDS, Planner

_NAMES = {standing: standing.name.lower() for standing in Standing}


@dataclass
class DocumentLinter:
    document: Document
    guards: Sequence[str | None]
    options: Options
    analyser: Analyser

    def parts(self) -> list[Part]:
        losses, parts, document = Losses(), [], self.document
        with losses.guard("the file", 1):
            programs = read_programs(self.document, self.guards, losses)
            document = programs[0].document if programs else document
            parts = [_ProgramLinter(each, self.options, self.analyser, losses).part() for each in programs]
        for failed in (False, True):
            lost = (f"{_position(document, line)}: {what}" for line, what, ours in losses if ours == failed)
            if reasons := list(dict.fromkeys(lost)):
                parts.append(Part(FileReport(self.document.path), [], reasons, failed=failed))
        return parts


def _position(document: Document, line: int) -> str:
    number = document.locate(line, 1)[0]
    return f"{document.file_of(line)}:{number}" if document.files else f"line {number}"


class _ProgramLinter:
    def __init__(self, program: Program, options: Options, analyser: Analyser, losses: Losses) -> None:
        self._program, self._options, self._analyser, self._losses = program, options, analyser, losses
        self._report, self._findings = FileReport(program.document.path, len(program.digests)), Findings(program)
        self._executions: dict[Launch, list[Execution]] = {}
        self._idle = dict(program.definitions)
        self._spellings: list[str] = []
        self._ops: dict[Launch, tuple[str, ...]] = {}

    def part(self) -> Part:
        graph, digests = self._program.graph, self._program.digests
        if graph:
            with self._losses.guard("the wrapper", 1):
                self._graph(graph)
        for kernel, definition in self._idle.items():
            self._report.kernels_without_launch += 1
            with self._losses.guard(kernel.name, kernel.site.statement.line):
                for facts in kernel.meta.without_launch:
                    self._take(self._analyser.judge(definition, facts, Scenario()), kernel, None)
        if graph is None:
            return Part(self._report, self._findings.found, [], copy_of=digests[0])
        return Part(self._report, self._findings.found, [], kernels=digests, symbols=self._spellings)

    def _graph(self, graph: Graph) -> None:
        for gap in graph.all(Opaque):
            self._losses.add(gap.site.statement.line, f"not analysed: {gap.what}")
        for check in GRAPH_CHECKS:
            for issue in check(graph):
                self._findings.add(issue)
        planner = Planner(graph, self._options.sizes, self._options.ignore_guards, self._program.document.graph)
        self._report.unanswered, self._spellings = planner.unanswered, planner.spellings
        for event in graph.events:
            if isinstance(event, Launch):
                self._report.launches += not event.is_alternative
                self._idle.pop(event.kernel, None)
                self._launch(event, planner)
            elif isinstance(event, ExternCall) and event.operator.startswith("cpu_kernel."):
                self._report.cpu_kernels += 1
            elif isinstance(event, ExternCall):
                self._report.extern_calls += is_torchs_own(event)
                self._report.custom_calls += not is_torchs_own(event)
        self._history(History(graph, self._executions, list(self._idle)))
        if graph.exported and graph.symbols and not self._options.sizes:
            from .exported import with_one_size_warning

            self._findings.found = with_one_size_warning(self._findings.found, self._program, self._analyser)
        if self._options.bounds:
            from .bounds import bounds_of

            self._report.bounds.append(bounds_of(self._program, planner, self._analyser, self._losses))

    def _take(self, judgement: Judgement, kernel: Kernel, launch: Launch | None) -> None:
        for issue in judgement.issues:
            self._findings.add(issue, kernel, launch)
        for site, reason in judgement.unread:
            self._losses.add(site.statement.line, f"a statement of {kernel.name} cannot be read: {reason}")

    def _launch(self, launch: Launch, planner: Planner) -> None:
        kernel, definition = launch.kernel, self._program.definitions[launch.kernel]
        verdicts, claims, executions = dict[Site, Verdict](), dict[tuple[str, Site], Verdict](), []
        with self._losses.guard(kernel.name, launch.site.statement.line):
            for check in LAUNCH_CHECKS:
                for issue in check(launch):
                    self._findings.add(issue, kernel, launch)
            for facts in launch.variants or kernel.meta.without_launch:
                plan = planner.plan(launch, facts)
                judgement, execution = self._analyser.judge_plan(definition, plan)
                self._take(judgement, kernel, launch)
                executions.append(execution)
                verdicts.update({site: worse(verdicts.get(site), each) for site, each in judgement.verdicts.items()})
                claims.update({key: worse(claims.get(key), each) for key, each in judgement.claims.items()})
                if plan.limited_because == NO_GUARDS and NO_GUARDS not in self._report.notes:
                    self._report.notes.append(NO_GUARDS)
            self._executions[launch] = executions
        if launch not in self._executions:
            failed = Verdict(Standing.UNKNOWN, "the analysis of its kernel failed", "call", None)
            verdicts, claims = dict.fromkeys(map(Site, definition.text.accesses()), failed), {}
        for site, verdict in verdicts.items():
            self._count(None, launch, site, verdict)
        for (rule, site), verdict in claims.items():
            self._count(rule, launch, site, verdict)

    def _history(self, history: History) -> None:
        for check in HISTORY_CHECKS:
            verdicts: dict[tuple[str, Event, Site, object], Verdict] = {}
            with self._losses.guard("the flow of data", 1):
                for result in check(history):
                    if isinstance(result, Claim):
                        key = result.rule, result.event, result.site, result.subject
                        verdicts[key] = worse(verdicts.get(key), result.verdict)
                    elif isinstance(result.event, Launch):
                        self._findings.add(result.issue, result.event.kernel, result.event)
                    else:
                        self._findings.add(result.issue)
            for (rule, event, site, _), verdict in verdicts.items():
                self._count(rule, event, site, verdict)

    def _count(self, rule: str | None, event: Event, site: Site, verdict: Verdict) -> None:
        (standing, reason, kind, pointer), document = verdict, self._program.document
        self._report.count(_NAMES[standing], reason, rule=rule)
        if standing is Standing.UNKNOWN or self._options.list_accesses:
            kernel, ops = (event.kernel.name, self._ops_of(event)) if isinstance(event, Launch) else ("", ())
            line, source = site.statement.line, site.statement.text[:400]
            path = document.file_of(line) if document.files else None
            self._report.listed.append(
                Access(
                    kernel,
                    document.locate(line, 1)[0],
                    kind,
                    pointer,
                    source,
                    _NAMES[standing],
                    reason,
                    ops,
                    rule,
                    path,
                )
            )

    def _ops_of(self, launch: Launch) -> tuple[str, ...]:
        if launch not in self._ops:
            self._ops[launch] = self._program.provenance(launch.kernel, launch).aten_ops
        return self._ops[launch]
