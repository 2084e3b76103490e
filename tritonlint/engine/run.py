"""Lints paths: finds the files and their guards, spreads them over processes, and merges the results in order."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from ..results import FileReport, Finding, InputError, Report, Skip
from ..sources.discover import Discovery, discover
from ..sources.guards import read_guards
from ..sources.read import read_text
from .files import FileLinter, Task
from .options import Options
from .outcome import Part
from .result_cache import ResultCache

_CACHED_MODULE = re.compile(r"(.*)\b\w\w[/\\]c\w{51}\.py")
Progress = Callable[[int, int], None]


def lint(paths: Sequence[str], options: Options, progress: Progress | None = None) -> Report:
    found = discover(paths)
    tasks = _tasks(found)
    linter, results = FileLinter(options), dict[str, list[Part]]()

    def run(batch: list[Task]) -> list[list[Part]]:
        with closing(_finished(batch, linter, options)) as finished:
            for done, (task, parts) in enumerate(finished, 1):
                results[task.path] = parts
                if progress:
                    progress(done, len(batch))
        return [results[task.path] for task in tasks]

    unmatched = _unmatched_kernel_files(run(tasks))
    in_order = run([tasks[at]._replace(may_defer=False) for at in unmatched])
    if options.cache_dir:
        ResultCache(options.cache_dir).prune()
    return _merged(in_order, found.skipped, options)


def lint_text(text: str, path: str, options: Options) -> Report:
    return _merged([FileLinter(options).lint(read_text(text, path), Task(path))], [], options)


def _tasks(found: Discovery) -> list[Task]:
    guards: dict[str, dict[str | None, None]] = defaultdict(dict)
    for path in found.guard_files:
        entry = read_guards(path)
        if isinstance(entry, Skip):
            found.skipped.append(entry)
        elif entry:
            guards[entry.wrapper_stem][entry.expression] = None
    stems = (os.path.splitext(os.path.basename(path))[0] for path in found.files)
    return [Task(path, tuple(guards.get(stem, ())), True) for path, stem in zip(found.files, stems, strict=True)]


def _finished(tasks: list[Task], linter: FileLinter, options: Options) -> Generator[tuple[Task, list[Part]]]:
    shared = [task for task in tasks if task.path != "-"]  # standard input is this process's alone
    uses_workers = options.jobs > 1 and len(shared) > 1
    yield from ((task, linter(task)) for task in tasks if not uses_workers or task.path == "-")
    if uses_workers:
        from .pool import in_workers

        yield from in_workers(shared, options)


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


def _merged(results: list[list[Part]], skipped: list[Skip], options: Options) -> Report:
    report = Report(skipped=skipped)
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
        raise InputError(f"no wrapper has a size named {missing[0]}; {known}")
    return report


def _add(total: FileReport, part: FileReport) -> None:
    total.kernels += part.kernels
    total.kernels_without_launch += part.kernels_without_launch
    total.launches += part.launches
    total.listed += part.listed
    total.notes += [note for note in part.notes if note not in total.notes]
    for verdict, count in part.accesses.items():
        total.accesses[verdict] += count
