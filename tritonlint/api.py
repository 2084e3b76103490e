"""The public functions that lint files and text. docs/reference/api.md describes them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from tritonlint.config import Config, check_size, parse_rules
from tritonlint.engine.options import Options
from tritonlint.engine.run import lint, lint_text
from tritonlint.results import RULES, Report

_Path = str | os.PathLike[str]
_Sizes = Mapping[str, int | tuple[int, int]]


def lint_paths(
    paths: _Path | Iterable[_Path],
    *,
    select: Iterable[str] = RULES,
    ignore: Iterable[str] = (),
    sizes: _Sizes | None = None,
    ignore_guards: bool = False,
    jobs: int = 1,
    cache_dir: _Path | None = None,
) -> Report:
    """Lint files and folders. Results are cached only if `cache_dir` is given.

    Raises FileNotFoundError for a missing path, and ValueError for an unknown rule or size.
    """
    if jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    config = _config(select, ignore, sizes)
    names = [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]
    folder = None if cache_dir is None else os.fspath(cache_dir)
    options = Options(sizes=config.sizes, ignore_guards=ignore_guards, jobs=jobs, cache_dir=folder)
    report = lint(names, options)
    return config.narrowed(report)


def lint_source(
    text: str,
    path: _Path = "<source>",
    *,
    select: Iterable[str] = RULES,
    ignore: Iterable[str] = (),
    sizes: _Sizes | None = None,
    ignore_guards: bool = False,
) -> Report:
    """Lint a wrapper, a kernel or a log held in a string. `path` only names it in the report.

    Raises ValueError for an unknown rule or size.
    """
    config = _config(select, ignore, sizes)
    report = lint_text(text, os.fspath(path), Options(sizes=config.sizes, ignore_guards=ignore_guards))
    return config.narrowed(report)


def _config(select: Iterable[str], ignore: Iterable[str], sizes: _Sizes | None) -> Config:
    ranges = {name: (size, size) if isinstance(size, int) else size for name, size in (sizes or {}).items()}
    return Config(
        select=parse_rules(select),
        ignore=parse_rules(ignore),
        sizes=tuple(check_size(name, first, last) for name, (first, last) in ranges.items()),
    )
