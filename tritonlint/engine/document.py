"""Lints one document: a front end makes programs of it, and the rules judge each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tritonlint.analysis.dataflow.effects import Execution
from tritonlint.analysis.dataflow.history import History
from tritonlint.analysis.sizes.claims import SizeClaims
from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.analysis.sizes.scenarios import NO_GUARDS, Planner
from tritonlint.core.aten.calls import is_cpu_kernel, is_torchs_own
from tritonlint.core.graph.events import Event, ExternCall, Launch, Opaque
from tritonlint.core.graph.facts import LaunchFacts, Scenario
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel
from tritonlint.engine.analysis import Analyser
from tritonlint.engine.checked import CheckedGraph, Fault
from tritonlint.engine.findings import Findings
from tritonlint.engine.options import Options
from tritonlint.engine.other_sizes import check_other_sizes
from tritonlint.engine.parts import Part
from tritonlint.engine.whole_program import judge_history, launch_of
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

_LONGEST_SOURCE = 400


@dataclass
class DocumentLinter:
    document: Document
    guards: Sequence[str | None]
    options: Options
    analyser: Analyser

    def parts(self) -> list[Part]:
        """Return a part for each program, and further ones for what was skipped."""
        skips, document = Skips(), self.document
        parts: list[Part] = []
        with skips.guard("the file", 1):
            programs = read_programs(self.document, self.guards, skips)
            if programs:  # a front end may put together a document of its own, as for a recorded launch
                document = programs[0].document
            parts = [_ProgramLinter(program, self.options, self.analyser, skips).part() for program in programs]
        for failed in (False, True):
            reasons = [
                f"{_position(document, skip.line)}: {skip.what}" for skip in skips if skip.is_our_fault == failed
            ]
            if reasons:
                parts.append(Part(FileReport(self.document.path), skipped=list(dict.fromkeys(reasons)), failed=failed))
        return parts


def _position(document: Document, line: int) -> str:
    number = document.locate(line, 1)[0]
    return f"{document.file_of(line)}:{number}" if document.files else f"line {number}"


class _ProgramLinter:
    def __init__(self, program: Program, options: Options, analyser: Analyser, skips: Skips) -> None:
        self._program = program
        self._options = options
        self._analyser = analyser
        self._skips = skips
        self._report = FileReport(program.document.path, kernels=len(program.digests))
        self._findings = Findings(program)
        self._judgements: dict[Launch, Judgement] = {}
        self._executions: dict[Launch, list[Execution]] = {}
        self._unlaunched = dict(program.definitions)
        self._size_spellings: list[str] = []
        self._aten_ops: dict[Launch, tuple[str, ...]] = {}

    def part(self) -> Part:
        graph, digests = self._program.graph, self._program.digests
        if graph:
            with self._skips.guard("the wrapper", 1):
                self._check_graph(graph)
        for kernel, definition in self._unlaunched.items():
            self._report.kernels_without_launch += 1
            with self._skips.guard(kernel.name, kernel.site.statement.line):
                for facts in kernel.meta.without_launch:
                    self._report_judgement(self._analyser.judge(definition, facts, Scenario()), kernel, None)
        if graph is None:
            return Part(self._report, self._findings.found, copy_of=digests[0])
        kernels = digests + self._program.copies
        return Part(self._report, self._findings.found, kernels=kernels, symbols=self._size_spellings)

    def _check_graph(self, graph: Graph) -> None:
        options = self._options
        for gap in graph.all(Opaque):
            self._skips.add(gap.site.statement.line, f"not analysed: {gap.what}")
        document = self._program.document
        names = SizeNames(graph, document.graph, document.size_names)
        planner = Planner(graph, options.sizes, options.ignore_guards, names)
        checked = CheckedGraph(self._program, planner, self._analyser, self._skips, self._judgements)
        for check in GRAPH_CHECKS:
            for issue in check(graph):
                self._findings.add(issue)
                checked.at_any_size.append(Fault(planner.examples, issue))
        self._report.unanswered = planner.question.unanswered
        self._report.notes += planner.question.guesses
        self._size_spellings = planner.question.spellings
        for event in graph.events:
            if isinstance(event, Launch):
                self._check_launch(event, checked)
            elif isinstance(event, ExternCall):
                self._count_call(event)

        size_claims = SizeClaims(planner.all_sizes, planner.examples)
        history = History(graph, self._executions, list(self._unlaunched), always=size_claims.always)
        if self._refine(history, checked):
            history = History(graph, self._executions, list(self._unlaunched), always=size_claims.always)
        for launch, judgement in self._judgements.items():
            for site, claim in judgement.accesses.items():
                self._count(None, launch, site, claim)
            for (rule, site), claim in judgement.claims.items():
                self._count(rule, launch, site, claim)
        self._check_history(history, checked, size_claims)

        may_merge_findings = graph.exported and bool(graph.symbols) and bool(self._findings.found)
        if may_merge_findings or options.bounds:
            self._find_limits(checked, may_merge_findings)

    def _find_limits(self, checked: CheckedGraph, may_merge_findings: bool) -> None:
        from tritonlint.engine.bounds import bounds_of
        from tritonlint.engine.exported import with_one_size_warning
        from tritonlint.engine.safe_sizes import SizeLimits

        limits, findings = SizeLimits(checked), self._findings
        if may_merge_findings:
            findings.found = with_one_size_warning(findings.found, limits)
        if self._options.bounds:
            self._report.bounds.append(bounds_of(limits, findings.found, with_accesses=self._options.list_accesses))

    def _check_launch(self, launch: Launch, checked: CheckedGraph) -> None:
        kernel, planner = launch.kernel, checked.planner
        if not launch.is_alternative:
            self._report.launches += 1
        self._unlaunched.pop(kernel, None)
        with self._skips.guard(kernel.name, launch.site.statement.line):
            for check in LAUNCH_CHECKS:
                for issue in check(launch):
                    self._findings.add(issue, kernel, launch)
                    checked.at_any_size.append(Fault(planner.examples, issue, launch))
            variants = launch.variants or kernel.meta.without_launch
            judgement, self._executions[launch] = self._judge(launch, variants, planner)
            self._report_judgement(judgement, kernel, launch)
            self._judgements[launch] = judgement
        if launch not in self._judgements:
            # Every access in the text is still counted. One statement may hold several, so each gets a mark.
            failed = Claim(Verdict.UNKNOWN, "the analysis of its kernel failed", "call", None)
            statements = self._program.definitions[kernel].text.accesses()
            accesses = {Site(statement, -1 - number): failed for number, statement in enumerate(statements)}
            self._judgements[launch] = Judgement(accesses=accesses)

    def _judge(
        self, launch: Launch, variants: Iterable[LaunchFacts], planner: Planner
    ) -> tuple[Judgement, list[Execution]]:
        """Judge each of the ways in which a launch may run, such as the configs of a tuner."""
        definition = self._program.definitions[launch.kernel]
        total = Judgement()
        executions: list[Execution] = []
        for facts in variants:
            scenarios = planner.plan(launch, facts)
            judgement, execution = self._analyser.judge_scenarios(definition, scenarios)
            total = total.joined(judgement)
            if not execution.effects.is_pruned:
                executions.append(execution)
            if scenarios.limited_because == NO_GUARDS and NO_GUARDS not in self._report.notes:
                self._report.notes.append(NO_GUARDS)
        return total, executions

    def _report_judgement(self, judgement: Judgement, kernel: Kernel, launch: Launch | None) -> None:
        for issue in judgement.issues:
            self._findings.add(issue, kernel, launch)
        for site, reason in judgement.unread:
            self._skips.add(site.statement.line, f"a statement of {kernel.name} cannot be read: {reason}")

    def _refine(self, history: History, checked: CheckedGraph) -> bool:
        """Judge the launches with unknown accesses again, where more is known now. Return whether any was."""
        undecided = [
            launch
            for launch in self._executions
            if launch.variants
            and any(claim.verdict is Verdict.UNKNOWN for claim in self._judgements[launch].accesses.values())
        ]
        if not undecided:
            return False
        from tritonlint.engine.refine import Refiner

        refiner, has_refined = Refiner(history), False
        for launch in undecided:
            with self._skips.guard(launch.kernel.name, launch.site.statement.line):
                refinement = refiner.refinement_of(launch)
                if refinement.buffers:
                    variants = tuple(map(refinement.applied_to, launch.variants))
                    again, executions = self._judge(launch, variants, checked.planner)
                    if refinement.is_exact and not refinement.caveats:
                        checked.refined[launch] = variants
                    for issue in refinement.new_issues(again):
                        self._findings.add(issue, launch.kernel, launch)
                    self._judgements[launch] = refinement.improved(self._judgements[launch], again)
                    self._executions[launch] = executions
                    has_refined = True
        return has_refined

    def _check_history(self, history: History, checked: CheckedGraph, size_claims: SizeClaims) -> None:
        judgement = checked.flow = judge_history(history, self._skips)
        checked.at_any_size += (
            Fault(checked.planner.examples, issue, launch_of(issue)) for issue in judgement.issues_without_a_claim()
        )
        if checked.planner.examples:
            with self._skips.guard("the flow of data at other sizes", 1):
                self._report.unanswered += check_other_sizes(checked, size_claims)
        for issue in judgement.issues:
            launch = launch_of(issue)
            self._findings.add(issue, launch.kernel if launch else None, launch)
        for key, claim in judgement.claims.items():
            self._count(key.rule, key.event, key.site, claim)

    def _count_call(self, call: ExternCall) -> None:
        if is_cpu_kernel(call):
            self._report.cpu_kernels += 1
        elif is_torchs_own(call):
            self._report.extern_calls += 1
        else:
            self._report.custom_calls += 1

    def _count(self, rule: str | None, event: Event, site: Site, claim: Claim) -> None:
        """Count an access or, with `rule`, a claim of that rule. List it too if it is unknown, or all are wanted."""
        self._report.count(claim.verdict, claim.reason, rule=rule)
        if claim.verdict is not Verdict.UNKNOWN and not self._options.list_accesses:
            return
        document, line = self._program.document, site.statement.line
        listed = Access(
            kernel=event.kernel.name if isinstance(event, Launch) else "",
            line=document.locate(line, 1)[0],
            kind=claim.kind,
            pointer=claim.pointer,
            source=site.statement.text[:_LONGEST_SOURCE],
            verdict=claim.verdict.value,
            reason=claim.reason,
            aten_ops=self._aten_ops_of(event) if isinstance(event, Launch) else (),
            rule=rule,
            path=document.file_of(line) if document.files else None,
        )
        self._report.listed.append(listed)

    def _aten_ops_of(self, launch: Launch) -> tuple[str, ...]:
        if launch not in self._aten_ops:
            self._aten_ops[launch] = self._program.provenance(launch.kernel, launch).aten_ops
        return self._aten_ops[launch]
