"""Places one document's issues in its file, with one finding for each root cause."""

from __future__ import annotations

import json
import re
from copy import copy
from dataclasses import replace
from functools import cached_property

import msgspec

from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Argument, Launch
from tritonlint.core.graph.facts import Guards
from tritonlint.core.graph.kernels import Kernel, Provenance
from tritonlint.core.graph.memory import Tensor
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding, Place
from tritonlint.rules.base.issue import Issue, outranks
from tritonlint.rules.base.source import KernelSource
from tritonlint.rules.base.witness import UNGUARDED

_IGNORE = re.compile(r"#\s*tritonlint:\s*ignore(?:\[([^\]]*)\])?")
_MOST_RELATED = 10
_LONGEST_SOURCE = 2000
_Values = dict[str, object]


class Findings:
    def __init__(self, program: Program) -> None:
        self._program, self._document = program, program.document
        self._by_cause: dict[object, int] = {}
        self.found: list[Finding] = []

    @cached_property
    def _lines(self) -> list[str]:
        return self._document.text.split("\n")

    def add(self, issue: Issue, kernel: Kernel | None = None, launch: Launch | None = None) -> None:
        argument = launch.arguments.get(issue.parameter or "") if launch else None
        fallback = launch.site if launch else kernel.site if kernel else None
        site = issue.site or (argument.site if argument else fallback)
        assert site is not None
        if self._is_ignored(issue.rule, site):
            return
        causes = _causes(issue, site, kernel, argument.storage_site if argument else None)
        if (earlier := next((self._by_cause[cause] for cause in causes if cause in self._by_cause), None)) is not None:
            first = self.found[earlier]
            if not outranks(issue.severity, first.severity):
                here = self._place(site, "", first.path)
                again = site if (here.path, here.line) != (None, first.line) else launch and launch.site
                if again and len(first.related) < _MOST_RELATED:
                    place = self._place(again, "the same fault shows here", first.path)
                    known = any(
                        (each.path, each.line) == (place.path, place.line) for each in (first.place, *first.related)
                    )
                    self.found[earlier] = first if known else replace(first, related=(*first.related, place))
                return
        self._by_cause.update(dict.fromkeys(causes, len(self.found)))
        self.found.append(self._finding(issue, site, kernel, launch, argument))

    def _finding(
        self, issue: Issue, site: Site, kernel: Kernel | None, launch: Launch | None, argument: Argument | None
    ) -> Finding:
        origin = self._program.provenance(kernel, launch) if kernel else Provenance()
        related, severity, message, storage = list(issue.related), issue.severity, issue.message, None
        if launch and site.statement is not launch.site.statement:
            role = f", with this as {issue.parameter}" if argument else ""
            related.append(((argument or launch).site, f"launched here{role}"))
        if argument and argument.storage_site and isinstance(argument.value, Tensor):
            storage = argument.value.storage
            related.append(
                (argument.storage_site, "allocated here" if storage.allocated else "its size is stated here")
            )
        if issue.caveat and (assumption := issue.caveat(origin, storage)):
            severity, message = "warning", f"{message}; {assumption}"
        scene = copy(issue.evidence.scene)
        if kernel:
            definition = self._program.definitions[kernel]
            scene.kernel = KernelSource(definition).staged  # the issue may come from a copy of another name
            if issue.blames_declaration and not issue.site and definition.text.settings:
                related.append((kernel.site, "the kernel"))
        if issue.evidence.needs_wrapper and self._document.language == "python" and not self._document.files:
            scene.wrapper, scene.wrapper_line = self._document.text, (launch.site if launch else site).statement.line
        message, witness = self._with_meanings(message, issue.witness)
        path = self._document.file_of(site.span.line)
        return Finding(
            rule=issue.rule,
            severity=severity,
            path=path,
            place=self._place(site, issue.label, path),
            kernel=kernel.name if kernel else None,
            message=message,
            help=issue.help,
            related=tuple(self._place(*each, path) for each in related),
            witness=witness,
            aten_ops=origin.aten_ops,
            user_source=origin.source,
            consequence=issue.consequence,
            evidence=json.loads(json.dumps(msgspec.to_builtins(msgspec.structs.replace(issue.evidence, scene=scene)))),
        )

    def _with_meanings(self, message: str, witness: _Values | None) -> tuple[str, _Values | None]:
        """Issues are shared between wrappers, so only here is it known what their sizes stand for."""
        graph, values = self._program.graph, (witness or {}).get("sizes")
        if not (graph and witness and isinstance(values, dict) and values):
            return message, witness
        if graph.guards and all(each and _rule_out(each, values) for each in graph.guards):
            message = message.replace(UNGUARDED, "only a guard stops it, and guards were ignored")
        meanings = {name: text for name in values if (text := self._names.explanation(name))}
        remark = ", ".join(f"{name} is {text}" for name, text in meanings.items())
        return "; ".join(filter(None, (message, remark))), {**witness, "meanings": meanings}

    @cached_property
    def _names(self) -> SizeNames:
        assert self._program.graph
        return SizeNames(self._program.graph, self._document.graph)

    def _place(self, site: Site, label: str, findings_path: str) -> Place:
        span, locate = site.span, self._document.locate
        path = self._document.file_of(span.line)
        source = self._lines[span.line - 1][: max(_LONGEST_SOURCE, span.column + _LONGEST_SOURCE)]
        return Place(
            *locate(span.line, span.column),
            *locate(span.end_line, span.end_column),
            label,
            source,
            locate(span.line, 1)[1],
            None if path == findings_path else path,
        )

    def _is_ignored(self, rule: str, site: Site) -> bool:
        """By a comment on the statement's lines, or alone on the line above it."""
        first = site.statement.line
        lines = self._lines[first - 1 : first + site.statement.text.count("\n")]
        if first > 1 and self._lines[first - 2].lstrip().startswith("#"):
            lines.append(self._lines[first - 2])
        comments = filter(None, map(_IGNORE.search, lines))
        return any(found[1] is None or rule in re.split(r"[,\s]+", found[1]) for found in comments)


def _rule_out(guards: Guards, values: dict[str, int]) -> bool:
    at = sizes.Terms(values)
    return any(sizes.names_in(each) <= values.keys() and at(each) == 0 for each in guards.conditions)


def _causes(issue: Issue, site: Site, kernel: Kernel | None, allocation: Site | None) -> list[object]:
    """Findings that share one of these are one finding."""
    if issue.cause:
        return [(issue.rule, issue.cause)]
    causes: list[object] = [(issue.rule, site if issue.site else (kernel, issue.parameter))]
    if allocation and issue.blames_buffer:
        causes.append((issue.rule, kernel, allocation))
    return causes
