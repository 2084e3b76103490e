"""Places one document's issues in its file, with one finding for each root cause."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ..checks.issue import Issue
from ..results import Finding, Place
from ..sources.document import Document
from ..syntax.outline import Site
from ..syntax.positions import span_of
from ..wrapper.origins import Origin, origin_of
from ..wrapper.values import Kernel, Launch, Tensor
from . import evidence

_IGNORE = re.compile(r"#\s*tritonlint:\s*ignore(?:\[([^\]]*)\])?")
_MOST_RELATED = 10
_LONGEST_SOURCE = 2000
_EAGER_WRAPS_TOO = "if the program itself computes this in int32, it wraps in eager mode too"
_LARGER_STORAGE = "this assumes that the caller's storage is no larger than the view"


class Findings:
    def __init__(self, document: Document, lines: list[str]) -> None:
        self._document = document
        self._lines = lines
        self._by_cause: dict[Any, int] = {}
        self.found: list[Finding] = []

    def origin(self, kernel: Kernel, launch: Launch | None) -> Origin:
        places = [launch.site.statement.line] if launch else []
        return origin_of(self._lines, kernel.text.name, *places, kernel.text.anchor.line)

    def add(self, issue: Issue, kernel: Kernel | None = None, launch: Launch | None = None) -> None:
        argument = launch.arguments.get(issue.parameter or "") if launch else None
        fallback = launch.site if launch else Site(kernel.text.main) if kernel else None
        site = issue.site or (argument.site if argument else fallback)
        assert site is not None
        if self._is_ignored(issue.rule, site):
            return
        causes = _causes(issue, site, kernel, argument.storage_site if argument else None)
        if (earlier := next((self._by_cause[cause] for cause in causes if cause in self._by_cause), None)) is not None:
            first = self.found[earlier]
            if issue.severity >= first.severity:
                again = site if self._place(site, "").line != first.line else launch and launch.site
                if again and len(first.related) < _MOST_RELATED:
                    place = self._place(again, "the same fault shows here")
                    known = any(each.line == place.line for each in (first.place, *first.related))
                    self.found[earlier] = first if known else replace(first, related=(*first.related, place))
                return
        self._by_cause.update(dict.fromkeys(causes, len(self.found)))
        self.found.append(self._finding(issue, site, kernel, launch))

    def _finding(self, issue: Issue, site: Site, kernel: Kernel | None, launch: Launch | None) -> Finding:
        origin = self.origin(kernel, launch) if kernel else Origin()
        related, severity, message = list(issue.related), issue.severity, issue.message
        surely_int64 = origin.index_types and not origin.casts_to_int32
        asked_for_int32 = "int32" in origin.index_types or (issue.value_becomes == "float" and not surely_int64)
        if issue.value_becomes and asked_for_int32:
            severity, message = "warning", f"{message}; {_EAGER_WRAPS_TOO}"
        argument = launch.arguments.get(issue.parameter or "") if launch else None
        if launch and site.statement is not launch.site.statement:
            related.append(
                (argument.site, f"launched here, with this as {issue.parameter}")
                if argument
                else (launch.site, "launched here")
            )
        if argument and argument.storage_site and isinstance(argument.value, Tensor):
            storage = argument.value.storage
            related.append(
                (argument.storage_site, "allocated here" if storage.allocated else "its size is stated here")
            )
            if issue.needs_larger_buffer and not storage.allocated and (storage.stretched or origin.reaches_past_views):
                severity, message = "warning", f"{message}; {_LARGER_STORAGE}"
        if (
            kernel
            and issue.rule in ("signature-type", "misaligned-access")
            and not issue.site
            and kernel.text.heuristic
        ):
            related.append((Site(kernel.text.main), "the kernel"))
        return Finding(
            rule=issue.rule,
            severity=severity,
            path=self._document.path,
            place=self._place(site, issue.label),
            kernel=kernel.text.name if kernel else None,
            message=message,
            help=issue.help,
            related=tuple(self._place(*each) for each in related),
            witness=issue.witness,
            aten_ops=origin.aten_ops,
            user_source=origin.source,
            evidence=evidence.completed(
                issue.evidence, kernel, self._document, (launch.site if launch else site).statement.line
            ),
        )

    def _place(self, site: Site, label: str) -> Place:
        span, locate = span_of(site), self._document.locate
        source = self._lines[span.line - 1][: max(_LONGEST_SOURCE, span.column + _LONGEST_SOURCE)]
        return Place(
            *locate(span.line, span.column),
            *locate(span.end_line, span.end_column),
            label,
            source,
            locate(span.line, 1)[1],
        )

    def _is_ignored(self, rule: str, site: Site) -> bool:
        """By a comment on the statement's lines, or alone on the line above it."""
        first = site.statement.line
        lines = self._lines[first - 1 : first + site.statement.text.count("\n")]
        if first > 1 and self._lines[first - 2].lstrip().startswith("#"):
            lines.append(self._lines[first - 2])
        comments = filter(None, map(_IGNORE.search, lines))
        return any(found[1] is None or rule in re.split(r"[,\s]+", found[1]) for found in comments)


def _causes(issue: Issue, site: Site, kernel: Kernel | None, allocation: Site | None) -> list[Any]:
    """Findings that share one of these are one finding."""
    if issue.rule == "device-guard":
        return [(issue.rule, issue.message)]
    causes: list[Any] = [(issue.rule, site if issue.site else (kernel, issue.parameter))]
    if allocation and issue.rule in ("out-of-bounds", "signature-type"):
        causes.append((issue.rule, allocation))
    return causes
