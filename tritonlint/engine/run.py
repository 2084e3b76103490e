"""Lints paths: finds the files and their guards, spreads them over processes, and merges the results in order."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from ..results import FileReport, Finding, Report, Skip
from ..sources.discover import Discovery, discover
from ..sources.document import Skipped
from ..sources.guards import read_guards
from ..sources.read import read_text
from .files import FileLinter, Task
from .options import Options
from .outcome import Part
from .result_cache import ResultCache

_CACHED_MODULE = re.compile(r"(.*)\b\w\w[/\\]c\w{51}\.py")
Progress = Callable[[int, int], None]


class UnknownSize(ValueError):
    """`--size` names a symbol that no wrapper has."""


def lint(paths: Sequence[str], options: Options, progress: Progress | None = None) -> Report:
    found = discover(paths)
    tasks = _tasks(found)
    with closing(_Runner(options, len(tasks), progress)) as runner:
        results = runner.run(tasks)
        again = _unmatched_kernel_files(results)
        for at, parts in zip(again, runner.run([tasks[at]._replace(may_defer=False) for at in again]), strict=True):
            results[at] = parts
    if options.cache_dir:
        ResultCache(options.cache_dir).prune()
    return _merged(results, found.skipped, options)


def lint_text(text: str, path: str, options: Options) -> Report:
    return _merged([FileLinter(options).lint(read_text(text, path), Task(path))], [], options)


def _tasks(found: Discovery) -> list[Task]:
    guards: dict[str, dict[str | None, None]] = defaultdict(dict)
    for path in found.guard_files:
        entry = read_guards(path)
        if isinstance(entry, Skipped):
            found.skipped.append(entry)
        elif entry:
            guards[entry.wrapper_stem][entry.expression] = None
    stems = (os.path.splitext(os.path.basename(path))[0] for path in found.files)
    return [Task(path, tuple(guards.get(stem, ())), True) for path, stem in zip(found.files, stems, strict=True)]


class _Runner:
    def __init__(self, options: Options, files: int, progress: Progress | None) -> None:
        self._linter = FileLinter(options)
        self._progress = progress
        self._done = self._total = 0
        self._pool = None
        if options.jobs > 1 and files > 1:
            from .pool import Pool

            self._pool = Pool(options)

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def run(self, tasks: list[Task]) -> list[list[Part]]:
        self._total += len(tasks)
        results: list[list[Part]] = [[] for _ in tasks]
        for at, parts in self._results(tasks):
            results[at] = parts
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)
        return results

    def _results(self, tasks: list[Task]) -> Iterator[tuple[int, list[Part]]]:
        # Standard input is this process's alone.
        shared = [at for at, task in enumerate(tasks) if task.path != "-"]
        yield from ((at, self._linter(task)) for at, task in enumerate(tasks) if not self._pool or task.path == "-")
        if self._pool:
            yield from ((shared[at], parts) for at, parts in self._pool.run([tasks[at] for at in shared]))


def _in_wrappers(results: list[list[Part]]) -> set[str | None]:
    return {digest for parts in results for part in parts for digest in part.kernels}


def _unmatched_kernel_files(results: list[list[Part]]) -> list[int]:
    seen, unmatched = _in_wrappers(results), []
    for at, parts in enumerate(results):
        if any(part.deferred and part.copy_of not in seen for part in parts):
            unmatched.append(at)
        seen.update(part.copy_of for part in parts)
    return unmatched


def _cause(finding: Finding) -> tuple[str, ...] | None:
    """Shared by a template in a wrapper and the autotuning candidates that lost to it in the same cache."""
    cached = _CACHED_MODULE.fullmatch(finding.path)
    return cached and (cached[1], finding.rule, finding.place.source.strip(), finding.place.label)


def _merged(results: list[list[Part]], skipped: list[Skipped], options: Options) -> Report:
    report = Report(skipped=[Skip(each.path, each.reason) for each in skipped])
    seen = _in_wrappers(results)
    launched = {_cause(each) for parts in results for part in parts if part.kernels for each in part.findings} - {None}
    for parts in filter(None, results):
        file = FileReport(parts[0].report.path)
        findings = []
        for part in parts:
            report.skipped += [Skip(file.path, reason) for reason in part.skipped]
            if part.copy_of is None or part.copy_of not in seen:
                seen.add(part.copy_of)
                findings += [each for each in part.findings if part.copy_of is None or _cause(each) not in launched]
                _add(file, part.report)
        report.findings += sorted(findings, key=lambda finding: (finding.line, finding.column, finding.rule))
        if not all(part.skipped for part in parts):
            report.files.append(file)
    symbols = {name for parts in results for part in parts for name in part.symbols}
    if missing := [name for name, _, _ in options.sizes if name not in symbols and report.files]:
        known = f"the wrappers have {', '.join(sorted(symbols)[:20])}" if symbols else "their shapes are all static"
        raise UnknownSize(f"no wrapper has a size named {missing[0]}; {known}")
    return report


def _add(total: FileReport, part: FileReport) -> None:
    total.kernels += part.kernels
    total.kernels_without_launch += part.kernels_without_launch
    total.launches += part.launches
    total.listed += part.listed
    total.notes += [note for note in part.notes if note not in total.notes]
    for verdict, count in part.accesses.items():
        total.accesses[verdict] += count
