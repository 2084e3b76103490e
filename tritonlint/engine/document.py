"""Lints one document: a front end makes programs of it, and the rules judge each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tritonlint.analysis.dataflow.effects import Execution
from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.sizes.scenarios import NO_GUARDS, Planner
from tritonlint.core.aten.calls import is_cpu_kernel, is_torchs_own
from tritonlint.core.graph.events import Event, ExternCall, Launch, Opaque
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.findings import Findings
from tritonlint.engine.options import Options
from tritonlint.engine.outcome import Part
from tritonlint.engine.whole_program import OtherSizes, rulings_on
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.readers.frontends.readers import read_programs
from tritonlint.readers.sources.document import Document
from tritonlint.results import Access, FileReport
from tritonlint.rules.base.claims import Claim
from tritonlint.rules.base.judge import Judgement
from tritonlint.rules.base.registry import GRAPH_CHECKS, LAUNCH_CHECKS
from tritonlint.skips import Skips
from tritonlint.verdicts import Verdict


@dataclass
class DocumentLinter:
    document: Document
    guards: Sequence[str | None]
    options: Options
    analyser: Analyser

    def parts(self) -> list[Part]:
        skips, parts, document = Skips(), [], self.document
        with skips.guard("the file", 1):
            programs = read_programs(self.document, self.guards, skips)
            document = programs[0].document if programs else document
            parts = [_ProgramLinter(each, self.options, self.analyser, skips).part() for each in programs]
        for failed in (False, True):
            lost = (f"{_position(document, line)}: {what}" for line, what, ours in skips if ours == failed)
            if reasons := list(dict.fromkeys(lost)):
                parts.append(Part(FileReport(self.document.path), [], reasons, failed=failed))
        return parts


def _position(document: Document, line: int) -> str:
    number = document.locate(line, 1)[0]
    return f"{document.file_of(line)}:{number}" if document.files else f"line {number}"


class _ProgramLinter:
    def __init__(self, program: Program, options: Options, analyser: Analyser, skips: Skips) -> None:
        self._program, self._options, self._analyser, self._losses = program, options, analyser, skips
        self._report, self._findings = FileReport(program.document.path, len(program.digests)), Findings(program)
        self._executions: dict[Launch, list[Execution]] = {}
        self._verdicts: dict[Launch, tuple[dict[Site, Claim], dict[tuple[str, Site], Claim]]] = {}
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
        held = digests + self._program.copies
        return Part(self._report, self._findings.found, [], kernels=held, symbols=self._spellings)

    def _graph(self, graph: Graph) -> None:
        for gap in graph.all(Opaque):
            self._losses.add(gap.site.statement.line, f"not analysed: {gap.what}")
        for check in GRAPH_CHECKS:
            for issue in check(graph):
                self._findings.add(issue)
        planner = Planner(graph, self._options.sizes, self._options.ignore_guards, self._program.document.graph)
        self._report.unanswered, self._spellings = planner.question.unanswered, planner.question.spellings
        for event in graph.events:
            if isinstance(event, Launch):
                self._report.launches += not event.is_alternative
                self._idle.pop(event.kernel, None)
                self._launch(event, planner)
            elif isinstance(event, ExternCall) and is_cpu_kernel(event):
                self._report.cpu_kernels += 1
            elif isinstance(event, ExternCall):
                self._report.extern_calls += is_torchs_own(event)
                self._report.custom_calls += not is_torchs_own(event)
        history = History(graph, self._executions, list(self._idle))
        if self._look_again(history, planner):
            history = History(graph, self._executions, list(self._idle))
        for launch, (verdicts, claims) in self._verdicts.items():
            for site, verdict in verdicts.items():
                self._count(None, launch, site, verdict)
            for (rule, site), verdict in claims.items():
                self._count(rule, launch, site, verdict)
        self._history(history, planner)
        if graph.exported and graph.symbols and not self._options.sizes:
            from tritonlint.engine.exported import with_one_size_warning

            self._findings.found = with_one_size_warning(self._findings.found, self._program, self._analyser)
        if self._options.bounds:
            from tritonlint.engine.bounds import bounds_of

            self._report.bounds.append(bounds_of(self._program, planner, self._analyser, self._losses))

    def _take(self, judgement: Judgement, kernel: Kernel, launch: Launch | None) -> None:
        for issue in judgement.issues:
            self._findings.add(issue, kernel, launch)
        for site, reason in judgement.unread:
            self._losses.add(site.statement.line, f"a statement of {kernel.name} cannot be read: {reason}")

    def _launch(self, launch: Launch, planner: Planner) -> None:
        kernel = launch.kernel
        with self._losses.guard(kernel.name, launch.site.statement.line):
            for check in LAUNCH_CHECKS:
                for issue in check(launch):
                    self._findings.add(issue, kernel, launch)
            judgement, self._executions[launch] = self._judge(
                launch, launch.variants or kernel.meta.without_launch, planner
            )
            self._take(judgement, kernel, launch)
            self._verdicts[launch] = judgement.accesses, judgement.claims
        if launch not in self._verdicts:
            failed = Claim(Verdict.UNKNOWN, "the analysis of its kernel failed", "call", None)
            accesses = self._program.definitions[kernel].text.accesses()
            self._verdicts[launch] = {Site(each, -1 - at): failed for at, each in enumerate(accesses)}, {}

    def _judge(
        self, launch: Launch, variants: Iterable[LaunchFacts], planner: Planner
    ) -> tuple[Judgement, list[Execution]]:
        total, executions = Judgement(), list[Execution]()
        for facts in variants:
            plan = planner.plan(launch, facts)
            judgement, execution = self._analyser.judge_plan(self._program.definitions[launch.kernel], plan)
            total = total.joined(judgement)
            executions += [] if execution.effects.is_pruned else [execution]
            if plan.limited_because == NO_GUARDS and NO_GUARDS not in self._report.notes:
                self._report.notes.append(NO_GUARDS)
        return total, executions

    def _look_again(self, history: History, planner: Planner) -> bool:
        """Returns whether any launch was judged again."""
        doubtful = [
            launch
            for launch in self._executions
            if launch.variants and any(each.verdict is Verdict.UNKNOWN for each in self._verdicts[launch][0].values())
        ]
        if not doubtful:
            return False
        from tritonlint.engine.refine import SecondLook

        look, changed = SecondLook(history), False
        for launch in doubtful:
            with self._losses.guard(launch.kernel.name, launch.site.statement.line):
                if (hints := look.hints(launch)).changes:
                    judgement, executions = self._judge(launch, map(hints.added_to, launch.variants), planner)
                    self._take(Judgement(hints.news(judgement)), launch.kernel, launch)
                    verdicts, claims = self._verdicts[launch]
                    self._verdicts[launch] = (
                        hints.improved(verdicts, judgement.accesses),
                        hints.improved(claims, judgement.claims),
                    )
                    self._executions[launch], changed = executions, True
        return changed

    def _history(self, history: History, planner: Planner) -> None:
        rulings = rulings_on(history, self._losses)
        with self._losses.guard("the flow of data at other sizes", 1):
            others = OtherSizes(self._program, history.graph, planner, self._analyser, self._options.sizes)
            others.amend(rulings, self._losses)
        for issue in rulings.issues:
            event = issue.event
            self._findings.add(issue, *((event.kernel, event) if isinstance(event, Launch) else ()))
        for (rule, event, site, _), verdict in rulings.verdicts.items():
            self._count(rule, event, site, verdict)

    def _count(self, rule: str | None, event: Event, site: Site, verdict: Claim) -> None:
        (standing, reason, kind, pointer), document = verdict, self._program.document
        self._report.count(standing, reason, rule=rule)
        if standing is Verdict.UNKNOWN or self._options.list_accesses:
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
                    standing.value,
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
