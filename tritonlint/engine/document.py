"""Lints one generated module or fragment."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath

from .. import limits
from ..checks import device_guard, signature_type, undefined_name
from ..checks.judge import Judgement, Verdict, worse
from ..results import Access, FileReport
from ..sources.document import Document
from ..syntax.kernels import KernelText, find_kernels
from ..syntax.outline import KERNEL_STRING, Site, Statement, outline
from ..syntax.parse import Unparsable
from ..version import __version__
from ..wrapper.dialect import newest_release_of
from ..wrapper.facts import Scenario
from ..wrapper.interpreter import entry_point, interpret
from ..wrapper.launches import facts_without_launch
from ..wrapper.values import Kernel, Launch
from .analysis import Analyser
from .findings import Findings
from .options import Options
from .outcome import Part
from .scenarios import NO_GUARDS, Planner

_CPP_WRAPPER = re.compile(r"cpp_wrapper_src = |CppWrapperCodeCache\.load")
_LAUNCH = re.compile(r"(?m)^\s+\w+\.run\((?!\*args)")


@dataclass
class DocumentLinter:
    document: Document
    guards: Sequence[str | None]
    options: Options
    analyser: Analyser
    _lost: dict[str, None] = field(default_factory=dict)

    def parts(self) -> list[Part]:
        """One for a wrapper; else one for each kernel, since any of them may be a second copy."""
        document = self.document
        self._lines = document.text.split("\n")
        self._newest_release = newest_release_of(document.text)
        parts: list[Part] = []
        with self._guarded("the file", 1):
            block = outline(self._lines)
            texts, empty = find_kernels(block, document.excerpt)
            for statement in (*empty, *(text.anchor for text in texts if text.cut_off)):
                self._lose(statement.line, f"the source of {statement.text} is cut off")
            entry = entry_point(block)
            if entry:
                *_, last = block[-1].walk()
                cut_off = last in entry.walk() and not (last.word == "return" and last.text.endswith(")"))
                if cut_off:
                    self._lose(last.line, "the wrapper's `call` is cut off")
                parts = [self._wrapper(block, entry, texts, cut_off or bool(empty))]
            else:
                parts = [self._lone_kernel(text) for text in texts]
                self._explain_missing_wrapper(block, texts)
        return [*parts, Part(FileReport(document.path), [], list(self._lost))] if self._lost else parts

    def _explain_missing_wrapper(self, block: list[Statement], texts: list[KernelText]) -> None:
        if _CPP_WRAPPER.search(self.document.text):
            self._lose(1, "the C++ wrapper is not analysed; its Triton kernels are checked without their launches")
        elif _LAUNCH.search(self.document.text) or any(each.word == KERNEL_STRING for each in block):
            self._lose(
                len(self._lines), "the wrapper's `call` is missing, so its kernels are checked without their launches"
            )
        elif not texts and not self._lost:
            self._lose(1, "no kernel or wrapper could be made out in this generated code")

    def _lose(self, line: int, what: str) -> None:
        self._lost[f"line {self.document.locate(line, 1)[0]}: {what}"] = None

    @contextmanager
    def _guarded(self, what: str, line: int) -> Iterator[None]:
        """Whatever goes wrong costs only this much, and is never silent."""
        try:
            yield
        except (Unparsable, limits.LimitExceeded) as error:
            self._lose(line, f"{what} cannot be read: {error}")
        except (RecursionError, MemoryError):
            self._lose(line, f"{what} is too deeply nested or too large to analyse")
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {str(error)[:200]} at {PurePath(frame.filename).name}:{frame.lineno}"
            self._lose(
                line,
                f"internal error in {what} (tritonlint {__version__}, {cause}); "
                "please report it with this line and the file",
            )

    def _kernel(self, text: KernelText) -> Kernel | None:
        with self._guarded(text.name, text.main.line):
            return self.analyser.kernel(text, self._newest_release)
        return None

    def _lone_kernel(self, text: KernelText) -> Part:
        report, findings = FileReport(self.document.path, 1), Findings(self.document, self._lines)
        if kernel := self._kernel(text):
            self._without_launch(kernel, report, findings)
        return Part(report, findings.found, [], copy_of=text.digest)

    def _without_launch(self, kernel: Kernel, report: FileReport, findings: Findings) -> None:
        report.kernels_without_launch += 1
        with self._guarded(kernel.text.name, kernel.text.main.line):
            for facts in facts_without_launch(kernel.meta):
                self._take(self.analyser.judge(kernel, facts, Scenario(), True), kernel, None, findings)

    def _take(self, judgement: Judgement, kernel: Kernel, launch: Launch | None, findings: Findings) -> None:
        for issue in judgement.issues:
            findings.add(issue, kernel, launch)
        for statement, reason in judgement.unread:
            self._lose(statement.line, f"a statement of {kernel.text.name} cannot be read: {reason}")

    def _wrapper(self, block: list[Statement], entry: Statement, texts: list[KernelText], damaged: bool) -> Part:
        report, findings = FileReport(self.document.path, len(texts)), Findings(self.document, self._lines)
        kernels = list(filter(None, map(self._kernel, texts)))
        launched: set[Kernel] = set()
        symbols: list[str] = []
        with self._guarded("the wrapper", entry.line):
            trace = interpret(
                block, entry, kernels, damaged or self.document.excerpt or any(text.cut_off for text in texts)
            )
            for line, what in trace.unread:
                self._lose(line, f"not analysed: {what}")
            for issue in undefined_name.check(trace):
                findings.add(issue)
            planner = Planner(trace, self.guards, self.options.sizes)
            report.launches, report.notes, symbols = trace.launch_count, planner.notes, list(trace.symbols)
            for launch in trace.launches:
                launched.add(launch.kernel)
                self._launch(launch, planner, report, findings)
        for kernel in kernels:
            if kernel not in launched:
                self._without_launch(kernel, report, findings)
        return Part(report, findings.found, [], kernels=[text.digest for text in texts], symbols=symbols)

    def _launch(self, launch: Launch, planner: Planner, report: FileReport, findings: Findings) -> None:
        kernel, verdicts, finished = launch.kernel, dict[Site, Verdict](), False
        with self._guarded(kernel.text.name, launch.site.statement.line):
            for issue in (*device_guard.check(launch), *signature_type.check_arguments(launch)):
                findings.add(issue, kernel, launch)
            for facts in launch.variants or facts_without_launch(kernel.meta):
                plan = planner.plan(launch, facts)
                judgement = self.analyser.judge_plan(kernel, plan)
                self._take(judgement, kernel, launch, findings)
                for site, verdict in judgement.verdicts.items():
                    verdicts[site] = worse(verdicts.get(site), verdict)
                if plan.limited_because == NO_GUARDS and NO_GUARDS not in report.notes:
                    report.notes.append(NO_GUARDS)
            finished = True
        if not finished:
            verdicts = {
                Site(each): Verdict("unknown", "the analysis of its kernel failed", "call", None)
                for each in kernel.text.accesses()
            }
        listed = []
        for site, verdict in verdicts.items():
            report.accesses[verdict.name] += 1
            if verdict.name == "unknown" or self.options.list_accesses:
                listed.append((site.statement, verdict))
        ops = findings.origin(kernel, launch).aten_ops if listed else ()
        for statement, verdict in listed:
            line = self.document.locate(statement.line, 1)[0]
            report.listed.append(
                Access(
                    kernel.text.name,
                    line,
                    verdict.kind,
                    verdict.pointer,
                    statement.text[:400],
                    verdict.name,
                    verdict.reason,
                    ops,
                )
            )
