"""Compares every wrapper of a report with its graph. Verdicts are cached like the results of linting."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from tritonlint.engine.options import Options
from tritonlint.engine.result_cache import ResultCache, key_of
from tritonlint.engine.run import Progress
from tritonlint.processes.workers import IsolatedWorkers
from tritonlint.results import InputError, Report
from tritonlint.value_verdicts import GraphVerdict
from tritonlint.values.compare.comparing import RECURSION_LIMIT
from tritonlint.values.lint.eager import with_eager_verdicts
from tritonlint.values.lint.findings import with_verdicts
from tritonlint.values.lint.subjects import Compiled, compiled_in
from tritonlint.values.reference.checking import Subject, check_graphs

NO_GRAPH = (
    "its graph was not found: lint the whole cache with its fxgraph/ folder, a TORCH_COMPILE_DEBUG folder or a "
    "TORCH_TRACE log, or use `tritonlint run --values -- COMMAND`"
)


def torch_version() -> str:
    """Identify the torch that will run the graphs, without importing it. Raises InputError if there is none."""
    spec = find_spec("torch")
    if spec is None or spec.origin is None:
        raise InputError("--values needs torch, and a CPU build will do: pip install torch")
    version = Path(spec.origin).with_name("version.py")  # a checkout has it too, with its commit
    return version.read_text(errors="replace") if version.is_file() else spec.origin


def with_values(
    report: Report,
    paths: Sequence[str],
    options: Options,
    progress: Progress | None = None,
    second_opinion: Callable[[Compiled, GraphVerdict], GraphVerdict] | None = None,
    workers: IsolatedWorkers | None = None,
) -> Report:
    """Return the report of `paths` with a verdict for each graph, and a finding for each difference."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    all_compiled = compiled_in(report, paths)
    decided: dict[Compiled, GraphVerdict] = {}
    if progress:
        progress(0, len(all_compiled))
    for compiled, verdict in _verdicts_on(all_compiled, options, workers):
        if second_opinion:
            verdict = second_opinion(compiled, verdict)
        decided[compiled] = replace(verdict, path=compiled.wrapper.name)
        if progress:
            progress(len(decided), len(all_compiled))
    report = with_verdicts(report, [decided[compiled] for compiled in all_compiled], all_compiled)
    report.findings = [found for found in report.findings if found.kernel is None or options.wants(found.kernel)]
    return with_eager_verdicts(report, paths)


def _verdicts_on(
    all_compiled: list[Compiled], options: Options, workers: IsolatedWorkers | None
) -> Iterator[tuple[Compiled, GraphVerdict]]:
    """Yield each graph with its verdict, as they finish. Copies of a graph are compared once."""
    settings = (torch_version(), options.sizes)
    cache = ResultCache(options.cache_dir) if options.cache_dir else None
    copies: dict[str, list[Compiled]] = defaultdict(list)
    for compiled in all_compiled:
        if compiled.has_graph:
            copies[key_of("values", settings, *map(_key, (compiled, *compiled.forwards)))].append(compiled)
        else:
            yield compiled, GraphVerdict.unknown(NO_GRAPH)
    keys = []
    for key, alike in copies.items():
        if verdict := cache.load(key, GraphVerdict) if cache else None:
            yield from ((compiled, verdict) for compiled in alike)
        else:
            keys.append(key)
    subjects = [_subject(copies[key][0]) for key in keys]
    with closing(check_graphs(subjects, options.sizes, options.jobs, workers)) as finished:
        for position, verdict in finished:
            if cache and not verdict.is_our_fault and not verdict.may_change:
                cache.store(keys[position], verdict)
            yield from ((compiled, verdict) for compiled in copies[keys[position]])


def _key(compiled: Compiled) -> str:
    document = compiled.document
    return key_of(
        document.text,
        document.graph,
        document.given_graph,
        *document.constants,
        (document.settings, compiled.wrapper.guards, document.language, document.excerpt),
        document.origins and list(document.origins),  # a reason may name a line
    )


def _subject(compiled: Compiled) -> Subject:
    return Subject(compiled.wrapper, tuple(forward.wrapper for forward in compiled.forwards))
