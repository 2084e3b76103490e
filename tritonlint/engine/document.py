"""Lints one document: a front end makes programs of it, and the rules judge each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..frontends.program import Program
from ..frontends.readers import read_programs
from ..graph.events import Launch, Opaque
from ..graph.facts import Scenario
from ..graph.graph import Graph
from ..graph.kernels import Kernel
from ..judging.judge import Judgement, Standing, Verdict, worse
from ..judging.registry import GRAPH_CHECKS, LAUNCH_CHECKS
from ..losses import Losses
from ..places import Site
from ..results import Access, FileReport
from ..sources.document import Document
from .analysis import Analyser
from .findings import Findings
from .options import Options
from .outcome import Part
from .scenarios import NO_GUARDS, Planner


@dataclass
class DocumentLinter:
    document: Document
    guards: Sequence[str | None]
    options: Options
    analyser: Analyser

    def parts(self) -> list[Part]:
        losses, parts = Losses(), []
        with losses.guard("the file", 1):
            programs = read_programs(self.document, self.guards, losses)
            parts = [_ProgramLinter(each, self.options, self.analyser, losses).part() for each in programs]
        for failed in (False, True):
            lost = (f"line {self.document.locate(line, 1)[0]}: {what}" for line, what, ours in losses if ours == failed)
            if reasons := list(dict.fromkeys(lost)):
                parts.append(Part(FileReport(self.document.path), [], reasons, failed=failed))
        return parts


class _ProgramLinter:
    def __init__(self, program: Program, options: Options, analyser: Analyser, losses: Losses) -> None:
        self._program, self._options, self._analyser, self._losses = program, options, analyser, losses
        self._report, self._findings = FileReport(program.document.path, len(program.digests)), Findings(program)
        self._launched: set[Kernel] = set()
        self._spellings: list[str] = []

    def part(self) -> Part:
        graph, digests = self._program.graph, self._program.digests
        if graph:
            with self._losses.guard("the wrapper", 1):
                self._graph(graph)
        for kernel, definition in self._program.definitions.items():
            if kernel not in self._launched:
                self._report.kernels_without_launch += 1
                with self._losses.guard(kernel.name, kernel.site.statement.line):
                    for facts in kernel.meta.without_launch:
                        self._take(self._analyser.judge(definition, facts, Scenario(), True), kernel, None)
        if graph is None:
            return Part(self._report, self._findings.found, [], copy_of=digests[0])
        return Part(self._report, self._findings.found, [], kernels=digests, symbols=self._spellings)

    def _graph(self, graph: Graph) -> None:
        for event in graph.all(Opaque):
            self._losses.add(event.site.statement.line, f"not analysed: {event.what}")
        for check in GRAPH_CHECKS:
            for issue in check(graph):
                self._findings.add(issue)
        planner = Planner(graph, self._options.sizes, self._options.ignore_guards, self._program.document.graph)
        self._report.unanswered, self._spellings = planner.unanswered, planner.spellings
        for launch in graph.all(Launch):
            self._report.launches += not launch.is_alternative
            self._launched.add(launch.kernel)
            self._count(launch, self._launch(launch, planner))
        if self._options.bounds:
            from .bounds import bounds_of

            self._report.bounds.append(bounds_of(self._program, planner, self._analyser, self._losses))

    def _take(self, judgement: Judgement, kernel: Kernel, launch: Launch | None) -> None:
        for issue in judgement.issues:
            self._findings.add(issue, kernel, launch)
        for site, reason in judgement.unread:
            self._losses.add(site.statement.line, f"a statement of {kernel.name} cannot be read: {reason}")

    def _launch(self, launch: Launch, planner: Planner) -> dict[Site, Verdict]:
        kernel, definition, verdicts = launch.kernel, self._program.definitions[launch.kernel], dict[Site, Verdict]()
        with self._losses.guard(kernel.name, launch.site.statement.line):
            for check in LAUNCH_CHECKS:
                for issue in check(launch):
                    self._findings.add(issue, kernel, launch)
            for facts in launch.variants or kernel.meta.without_launch:
                plan = planner.plan(launch, facts)
                judgement = self._analyser.judge_plan(definition, plan)
                self._take(judgement, kernel, launch)
                for site, verdict in judgement.verdicts.items():
                    verdicts[site] = worse(verdicts.get(site), verdict)
                if plan.limited_because == NO_GUARDS and NO_GUARDS not in self._report.notes:
                    self._report.notes.append(NO_GUARDS)
            return verdicts
        failed = Verdict(Standing.UNKNOWN, "the analysis of its kernel failed", "call", None)
        return dict.fromkeys(map(Site, definition.text.accesses()), failed)

    def _count(self, launch: Launch, verdicts: dict[Site, Verdict]) -> None:
        ops = None
        for (statement, _), (standing, reason, kind, pointer) in verdicts.items():
            name = standing.name.lower()
            self._report.accesses[name] += 1
            if standing is Standing.UNKNOWN or self._options.list_accesses:
                ops = self._program.provenance(launch.kernel, launch).aten_ops if ops is None else ops
                line, source = self._program.document.locate(statement.line, 1)[0], statement.text[:400]
                self._report.listed.append(Access(launch.kernel.name, line, kind, pointer, source, name, reason, ops))
