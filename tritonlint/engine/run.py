"""Lints paths: finds the files and their guards, and spreads them over processes.

Most files of a cache are second copies of kernels that a wrapper holds too. So such a file is at first only identified,
by the digest of its text. If no wrapper has that text, it is identified by its kernel's digest, which ignores its name.
Only if no wrapper has that either is it analysed.
"""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from tritonlint.engine.files import FileLinter, Task
from tritonlint.engine.logs import files_led_to, with_crashes, without_crashes
from tritonlint.engine.options import Options
from tritonlint.engine.parts import Part, kernels_in_wrappers, merged
from tritonlint.engine.result_cache import ResultCache
from tritonlint.engine.run_events import with_coverage
from tritonlint.readers.sources.discover import Discovery, discover
from tritonlint.readers.sources.graphs import cache_of
from tritonlint.readers.sources.guards import read_guards
from tritonlint.readers.sources.read import read_log_text
from tritonlint.results import InputError, Report, Skip

_OF_VLLM = re.compile(r"vllm_compile_cache\.py$|torch_compile_cache[/\\].*\b(?:rank_\d+_\d+|inductor_cache)\b")
Progress = Callable[[int, int], None]


def lint(paths: Sequence[str], options: Options, progress: Progress | None = None) -> Report:
    found, named = discover(paths), set(paths)
    all_tasks = [
        task._replace(in_folder=task.path not in named, is_read_once=task.path == "-") for task in tasks_of(found)
    ]
    tasks = [task for task in all_tasks if task.path in named or _is_recent(task.path, options.since)]
    notes = []
    if too_old := len(all_tasks) - len(tasks):
        notes.append(f"{too_old:,} of {len(all_tasks):,} files are too old for --since")
    if not options.ignore_guards and any(_OF_VLLM.search(task.path) for task in all_tasks):
        notes.append("this is a vLLM cache, and vLLM drops guards: --ignore-guards checks the sizes that they rule out")
    linter = FileLinter(options)
    results: dict[str, list[Part]] = {}

    def run(batch: list[Task]) -> None:
        with closing(_finished(batch, linter, options)) as finished:
            for done, (task, parts) in enumerate(finished, 1):
                results[task.path] = parts if options.explains_crashes else without_crashes(parts)
                if progress:
                    progress(done, len(batch))

    run(tasks)
    if mentioned := files_led_to(results, named, notes):
        already = {os.path.realpath(task.path) for task in tasks}
        more = discover([path for path in mentioned if os.path.realpath(path) not in already])
        followed = [
            task._replace(in_folder=True) for task in tasks_of(more) if os.path.realpath(task.path) not in already
        ]
        run(followed)
        tasks += followed
        found.skipped = list(dict.fromkeys(found.skipped + more.skipped))
    run([task._replace(defer_by="kernels") for task in _unmatched_kernel_files(tasks, results, first_copies=False)])
    run([task._replace(defer_by=None) for task in _unmatched_kernel_files(tasks, results, first_copies=True)])
    if options.cache_dir:
        ResultCache(options.cache_dir).prune()
    report = _report([part for task in tasks for part in results[task.path]], options)
    report = replace(report, skipped=found.skipped + report.skipped, notes=notes)
    return with_crashes(with_coverage(report, paths), tasks, results, linter.kept)


def lint_text(text: str, path: str, options: Options) -> Report:
    """Lint text that a caller holds. The files that it mentions are not followed."""
    linter, task = FileLinter(options), Task(path, is_read_once=True)
    parts = linter.lint(read_log_text(text, path), task)
    return with_crashes(_report(parts, options), [task], {path: parts}, linter.kept)


def tasks_of(found: Discovery) -> list[Task]:
    """Make a task of each file, with its guards. A damaged cache entry is added to `found.skipped`."""
    guards: dict[str, dict[str | None, None]] = defaultdict(dict)
    entries: dict[str, list[str]] = defaultdict(list)
    for path in found.guard_files:
        entry = read_guards(path)
        if isinstance(entry, Skip):
            found.skipped.append(entry)
        elif entry:
            guards[entry.wrapper_stem][entry.expression] = None
            entries[entry.wrapper_stem].append(path)
    stems = {path: os.path.basename(path).removesuffix(".gz").removesuffix(".py") for path in found.files}
    # Where a wrapper's own file is missing, as in a cache that was restored and not yet used, its entry has a copy.
    present = set(stems.values())
    stems |= {path: stem for stem, (path, *_) in entries.items() if stem not in present and path not in found.beside}
    return [
        Task(path, tuple(guards.get(stem, ())), "text", _nearest(entries.get(stem, []), path))
        for path, stem in stems.items()
    ]


def _nearest(entries: list[str], wrapper: str) -> tuple[str, ...]:
    """Prefer the entries of a wrapper's own cache, since other graphs may have been compiled to the same text."""
    if len(entries) > 1:
        cache = cache_of(wrapper)
        entries = [entry for entry in entries if cache_of(entry) == cache] or entries
    return tuple(entries)


def _is_recent(path: str, seconds: float | None) -> bool:
    try:
        return seconds is None or os.path.getmtime(path) >= time.time() - seconds
    except OSError:  # reading it will say why
        return True


def _finished(tasks: list[Task], linter: FileLinter, options: Options) -> Generator[tuple[Task, list[Part]]]:
    """Yield each task with its result, as they finish."""
    for_workers = [task for task in tasks if task.path != "-"]  # standard input is this process's alone
    uses_workers = options.jobs > 1 and len(for_workers) > 1
    for task in tasks:
        if not uses_workers or task.path == "-":
            yield task, linter(task)
    if uses_workers:
        from tritonlint.engine.parallel import lint_in_workers

        yield from lint_in_workers(for_workers, options)


def _unmatched_kernel_files(tasks: list[Task], results: dict[str, list[Part]], *, first_copies: bool) -> list[Task]:
    """List the deferred files whose kernel no wrapper has. With `first_copies`, list only one of each kernel."""
    matched = kernels_in_wrappers(part for parts in results.values() for part in parts)
    unmatched = []
    for task in tasks:
        if any(part.deferred and part.copy_of not in matched for part in results[task.path]):
            unmatched.append(task)
        if first_copies:
            matched.update(part.copy_of for part in results[task.path])
    return unmatched


def _report(parts: list[Part], options: Options) -> Report:
    report = merged(parts)
    symbols = {name for part in parts for name in part.symbols}
    missing = [name for name, _, _ in options.sizes if name not in symbols]
    if missing and report.files and not any(part.failed for part in parts):
        known = f"the wrappers have {', '.join(sorted(symbols)[:20])}" if symbols else "their shapes are all static"
        raise InputError(f"no wrapper has a size named {missing[0]}; {known}")
    if options.kernels:
        report.findings = [
            finding for finding in report.findings if finding.kernel is None or options.wants(finding.kernel)
        ]
        for file in report.files:
            file.listed = [access for access in file.listed if options.wants(access.kernel)]
    return report
