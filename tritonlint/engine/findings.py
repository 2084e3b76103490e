"""Places one program's issues in its file. `merging` says which of them make one finding."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from tritonlint.analysis.sizes.names import SizeNames
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Argument, Launch
from tritonlint.core.graph.facts import Guards
from tritonlint.core.graph.kernels import Kernel, Provenance
from tritonlint.core.graph.memory import Tensor
from tritonlint.engine.merging import Merger
from tritonlint.places import Site
from tritonlint.readers.frontends.program import Program
from tritonlint.results import Finding, Place
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.source import KernelSource
from tritonlint.rules.base.witness import UNGUARDED

_IGNORE = re.compile(r"#\s*tritonlint:\s*ignore(?:\[([^\]]*)\])?")
_MOST_RELATED = 10
_MOST_MEANINGS = 3
_LONGEST_SOURCE = 2000
_Values = dict[str, object]


class Findings:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._document = program.document
        self._merger = Merger()
        self.found: list[Finding] = []

    @cached_property
    def _lines(self) -> list[str]:
        return self._document.text.split("\n")

    def add(self, issue: Issue, kernel: Kernel | None = None, launch: Launch | None = None) -> None:
        site, argument = _where(issue, kernel, launch)
        if self._is_ignored(issue.rule, site):
            return
        merger = self._merger
        position, follows = merger.position_of(issue, site, kernel, launch, argument.storage_site if argument else None)
        if position < len(self.found):
            self.found[position] = self._with_repeat(self.found[position], site, launch)
        else:
            finding = self._finding(issue, site, kernel, launch, argument)
            first = None if follows is None else self.found[follows]
            self.found.append(replace(finding, follows=(first.line, first.column)) if first else finding)
            merger.add(finding.severity, issue.message, launch)
        self.found[position] = replace(self.found[position], count=merger.count(position, issue, site, launch))

    def placed(self, issue: Issue, launch: Launch | None) -> Finding:
        """Make a finding of one issue, without adding it."""
        kernel = launch.kernel if launch else None
        site, argument = _where(issue, kernel, launch)
        return self._finding(issue, site, kernel, launch, argument)

    def _with_repeat(self, finding: Finding, site: Site, launch: Launch | None) -> Finding:
        """Add a place where a finding's fault shows again: the site, or the launch if it is the same line."""
        if len(finding.related) >= _MOST_RELATED:
            return finding
        label = "the same fault shows here"
        place = self._place(site, label, finding.path)
        if launch and (place.path, place.line) == (None, finding.line):
            place = self._place(launch.site, label, finding.path)
        if any((known.path, known.line) == (place.path, place.line) for known in (finding.place, *finding.related)):
            return finding
        return replace(finding, related=(*finding.related, place))

    def _finding(
        self, issue: Issue, site: Site, kernel: Kernel | None, launch: Launch | None, argument: Argument | None
    ) -> Finding:
        origin = self._program.provenance(kernel, launch) if kernel else Provenance()
        severity, message, related = issue.severity, issue.message, list(issue.related)
        if launch and site.statement is not launch.site.statement:
            role = f", with this as {issue.parameter}" if argument else ""
            related.append(((argument or launch).site, f"launched here{role}"))
        storage = None
        if argument and argument.storage_site and isinstance(argument.value, Tensor):
            storage = argument.value.storage
            label = "allocated here" if storage.allocated else "its size is stated here"
            related.append((argument.storage_site, label))
        if kernel and issue.blames_declaration and not issue.site and self._program.definitions[kernel].text.settings:
            related.append((kernel.site, "the kernel"))
        if issue.caveat and (assumption := issue.caveat(origin, storage)):
            severity, message = "warning", f"{message}; {assumption}"
        message, witness = self._with_meanings(message, issue.witness)
        advice = issue.advice(origin, self._program.graph) if issue.advice else ""
        path = self._document.file_of(site.span.line)
        return Finding(
            rule=issue.rule,
            severity=severity,
            path=path,
            place=self._place(site, issue.label, path),
            kernel=kernel.name if kernel else None,
            message=message,
            help=f"{issue.help} {advice}".rstrip(),
            related=tuple(self._place(other, label, path) for other, label in related),
            witness=witness,
            aten_ops=origin.aten_ops,
            user_source=origin.source,
            consequence=issue.consequence,
            identity=issue.identity,
            evidence=self._evidence(issue, kernel, launch.site if launch else site),
        )

    def _evidence(self, issue: Issue, kernel: Kernel | None, in_wrapper: Site) -> dict[str, Any]:
        """Complete an issue's evidence with the text of this program, and make plain data of it."""
        scene = copy(issue.evidence.scene)
        if kernel:  # the issue may come from a copy of the kernel under another name
            scene.kernel = KernelSource(self._program.definitions[kernel]).staged
        if issue.evidence.needs_wrapper and self._document.language == "python" and not self._document.files:
            scene.wrapper, scene.wrapper_line = self._document.text, in_wrapper.statement.line
        # Through JSON, so that it equals what comes back from the result cache.
        evidence = msgspec.structs.replace(issue.evidence, scene=scene)
        plain: dict[str, Any] = json.loads(json.dumps(msgspec.to_builtins(evidence)))
        return plain

    def _with_meanings(self, message: str, witness: _Values | None) -> tuple[str, _Values | None]:
        """Add what the witness's sizes stand for. Wrappers share issues, so that is known only here."""
        graph, values = self._program.graph, (witness or {}).get("sizes")
        if not (graph and witness and isinstance(values, dict) and values):
            return message, witness
        if graph.guards and all(guards and _rule_out(guards, values) for guards in graph.guards):
            message = message.replace(UNGUARDED, "only a guard stops it, and guards were ignored")
        meanings = {name: text for name in values if (text := self._names.explanation(name))}
        # The witness has them all. The message explains the sizes that it names, first those at which it breaks.
        named = dict.fromkeys((*re.findall(r"(\w+) = ", message), *re.findall(r"(\w+)=", message)))
        explained = [name for name in named if name in meanings][:_MOST_MEANINGS]
        remark = ", ".join(f"{name} is {meanings[name]}" for name in explained)
        return "; ".join(filter(None, (message, remark))), {**witness, "meanings": meanings}

    @cached_property
    def _names(self) -> SizeNames:
        assert self._program.graph
        return SizeNames(self._program.graph, self._document.graph, self._document.size_names)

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
        first = site.statement.line
        lines = self._lines[first - 1 : first + site.statement.text.count("\n")]
        return is_ignored(rule, lines, self._lines[first - 2] if first > 1 else "")


def is_ignored(rule: str, lines: Sequence[str], line_above: str) -> bool:
    """Whether a comment on a statement's lines, or alone on the line above it, turns the rule off."""
    above = [line_above] if line_above.lstrip().startswith("#") else []
    comments = filter(None, map(_IGNORE.search, (*lines, *above)))
    return any(found[1] is None or rule in re.split(r"[,\s]+", found[1]) for found in comments)


def _where(issue: Issue, kernel: Kernel | None, launch: Launch | None) -> tuple[Site, Argument | None]:
    """Return an issue's place, and the launch's argument that is involved."""
    argument = launch.arguments.get(issue.parameter or "") if launch else None
    holder = argument or launch or kernel
    site = issue.site or (holder.site if holder else None)
    assert site is not None
    return site, argument


def _rule_out(guards: Guards, values: dict[str, int]) -> bool:
    number = sizes.Terms(values)
    return any(sizes.names_in(guard) <= values.keys() and number(guard) == 0 for guard in guards.conditions)
