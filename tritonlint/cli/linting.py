"""The steps that the linting commands share, from the settings to the exit status."""

from __future__ import annotations

import atexit
import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import click

from tritonlint.cli.progress import progress_bar
from tritonlint.cli.streams import Refusal, refusing_bad_input, tell, wants_colour, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config
    from tritonlint.gate.occurrences import Counts
    from tritonlint.results import Finding, Report
    from tritonlint.verify.graphs import GraphsOnGpu

_USUAL_GC_THRESHOLD = gc.get_threshold()


@refusing_bad_input()
def lint_and_report(
    paths: Sequence[str],
    *,
    output_format: str = "full",
    write_baseline: str | None = None,
    verify: Literal["instrumented", "sanitizer"] | None = None,
    device: int | None = None,
    verify_timeout: float | None = None,
    emit_repro: str | None = None,
    no_cache: bool = False,
    write: Callable[[str], None] = write_output,
    input_name: str | None = None,
    eager_first: bool = False,
    list_accesses: bool = False,
    **settings: Any,
) -> int:
    """Lint, filter, verify and print; return the exit status. Raises a ClickException when there is no report.

    `input_name` stands for the paths in the message that they hold no generated code.
    """
    from tritonlint.gate import baseline
    from tritonlint.gate.decision import decide, not_compiled
    from tritonlint.results import counted

    if not verify and (device is not None or verify_timeout is not None):
        raise click.UsageError("--device and --verify-timeout need --verify.")
    config = resolve_config(**settings)
    known = known_findings(config, write_baseline)  # refuse a bad file before a long run
    if config.values and "-" in paths:
        raise click.UsageError("--values reads its input twice, so save standard input to a file first.")
    check_values_can_run(config)

    with _second_opinion(device or 0, verify_timeout) if config.values and verify else nullcontext() as on_gpu:
        report = run_engine(
            paths,
            config,
            no_cache=no_cache,
            list_accesses=list_accesses,
            values=config.values,
            on_gpu=on_gpu,
            eager_first=eager_first,
        )
    findings = baseline.new_findings(known, report.findings) if known else report.findings
    baselined = len(report.findings) - len(findings)
    missing = None  # what --verify needs and this machine lacks
    if verify:
        from tritonlint.verify.session import verify_findings

        with progress_bar("Verifying") as progress:
            outcome = verify_findings(
                findings, mode=verify, device=device or 0, timeout=verify_timeout, progress=progress
            )
        findings, missing = list(outcome.findings), outcome.missing
    report = replace(report, findings=findings)
    if known is not None or write_baseline:  # then only new findings fail
        report.crashes = [replace(crash, fails=False) for crash in report.crashes]

    # A tool expects a document even when nothing was read, whereas a person needs only the message below.
    has_contents = report.files or report.skipped or report.crashes or report.coverage
    if has_contents or output_format not in ("full", "concise", "github"):
        write(_render(report, output_format, config, baselined))
    is_explained = bool(report.crashes) and not any(skip.internal for skip in report.skipped)
    if is_explained and output_format != "lintrunner" and (not report.files or decide(report, config).status == 2):
        return 1  # the log was what there was to answer
    # lintrunner passes whichever files changed, and it is no fault that none of them is generated.
    if not report.files and (output_format != "lintrunner" or any(map(os.path.isdir, paths))):
        Refusal(nothing_read(report, [input_name] if input_name else paths, config)).show()
        return decide(report, config).status if config.fail_on == "unknown" or report.findings else 2
    # Findings that are being recorded do not fail the run.
    decision = decide(replace(report, findings=[]) if write_baseline else report, config)
    if emit_repro:
        _write_repros(findings, emit_repro)
    is_only_skipped = output_format == "lintrunner" and not any(skip.internal for skip in report.skipped)
    if decision.status == 2 and not is_only_skipped:
        Refusal(decision.reasons[0] + (", so no baseline is written" if write_baseline else "")).show()
        return 2
    if write_baseline:
        baseline.write_baseline(write_baseline, findings)
        tell(f"Recorded {counted(len(findings), 'finding')} in {write_baseline}")
    if missing:
        Refusal(missing).show()
        return 2
    if output_format == "lintrunner":  # which takes any other status for a broken linter
        return 0
    if decision.reasons and config.fail_on == "unknown":
        tell(f"Failing on what was not proved: {', '.join(decision.reasons)}")
    elif not_compiled(report):
        tell(f"Failing, since {decision.reasons[0]}")
    return 1 if any(crash.fails for crash in report.crashes) else decision.status


@refusing_bad_input()
def check_values_can_run(config: Config) -> None:
    """Refuse `--values` without torch, before anything long has been done."""
    if config.values:
        from tritonlint.values.lint.run import torch_version

        torch_version()


@contextmanager
def _second_opinion(device: int, timeout: float | None) -> Iterator[GraphsOnGpu]:
    from tritonlint.verify.graphs import GraphsOnGpu
    from tritonlint.verify.worker import ScriptWorker, variables_for

    with ScriptWorker(variables_for(device)) as worker:
        yield GraphsOnGpu(worker, timeout)


def nothing_read(report: Report, paths: Sequence[str], config: Config) -> str:
    """Return the message for a run that met no generated code."""
    where = paths[0] if len(paths) == 1 else f"the {len(paths)} paths given"
    what = f"kernel that matches {' or '.join(config.kernels)}" if config.kernels else "generated code"
    verb = "could be read" if report.skipped else "was found"
    return "; ".join([f"no {what} {verb} in {where}", *report.notes])


@refusing_bad_input()
def resolve_config(*, config_file: str | None = None, isolated: bool = False, **given: Any) -> Config:
    """Return the settings file's values, overridden by the options that were given."""
    from tritonlint.config import load_config

    if config_file and isolated:
        raise click.UsageError("--config and --isolated contradict each other.")
    config = load_config(config_file, isolated=isolated)
    if given.get("select"):  # asking for a rule by name outranks the file's wish to ignore it
        config = replace(config, ignore=tuple(rule for rule in config.ignore if rule not in given["select"]))
    return replace(config, **{name: value for name, value in given.items() if value is not None})


@refusing_bad_input()
def run_engine(
    paths: Sequence[str],
    config: Config,
    *,
    no_cache: bool = False,
    list_accesses: bool = False,
    bounds: bool = False,
    values: bool = False,
    on_gpu: GraphsOnGpu | None = None,
    eager_first: bool = False,
) -> Report:
    """Lint `paths`, and return the report with only the selected rules' findings."""
    gc.set_threshold(1_500_000, 10, 1000)  # the engine collects between files, where that costs least
    atexit.register(gc.freeze)  # or Python takes them apart one by one as it exits, which is a tenth of a run
    from tritonlint.engine.options import Options
    from tritonlint.engine.run import lint
    from tritonlint.sweep.folder import with_programs

    cache_dir = None if no_cache else config.cache_dir or _default_cache_dir(paths)
    options = Options(
        sizes=config.sizes,
        list_accesses=list_accesses,
        bounds=bounds,
        explains_crashes=not (list_accesses or bounds),  # `diff` and `bounds` answer other questions
        jobs=config.jobs or usable_cores(),
        cache_dir=cache_dir,
        ignore_guards=config.ignore_guards,
        since=config.since,
        kernels=config.kernels,
    )
    try:
        with progress_bar("Linting") as progress:
            report = lint(paths, options, progress)
    except FileNotFoundError as error:
        if error.filename not in paths:
            raise
        raise Refusal(f"{error.filename}: no such file or folder") from None
    if values:
        from tritonlint.values.lint.run import with_values
        from tritonlint.values.lint.sweeps import with_values_eager_first

        gc.set_threshold(*_USUAL_GC_THRESHOLD)  # arrays hang on cycles, and are too few to set a lazy collector off
        with progress_bar("Comparing values") as progress:
            compare = with_values_eager_first if eager_first else with_values
            report = compare(report, paths, options, progress, on_gpu)
    return with_programs(config.narrowed(report), paths)


def _default_cache_dir(paths: Sequence[str]) -> str | None:
    """Return the user's folder for cached results, or None if it lies in the input, which must stay as it is."""
    import platformdirs

    folder = platformdirs.user_cache_dir("tritonlint")
    real = os.path.join(os.path.realpath(folder), "")
    inputs = (os.path.join(os.path.realpath(path), "") for path in paths if os.path.isdir(path))
    return None if any(map(real.startswith, inputs)) else folder


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _render(report: Report, output_format: str, config: Config, baselined: int) -> str:
    from tritonlint.report.presentation import Presentation

    fails_on_unknown = config.fail_on == "unknown"
    presentation = Presentation(
        show_unknown=config.show_unknown or fails_on_unknown,
        strict=config.fails_on_skips,
        colour=wants_colour(),
        baselined=baselined,
        fails_on_unknown=fails_on_unknown,
    )
    text: str = import_module(f"tritonlint.report.{output_format}").render(report, presentation)
    return text


@refusing_bad_input()
def known_findings(config: Config, write_baseline: str | None) -> Counts | None:
    """Read the baseline, unless there is none or a new one is being written."""
    from tritonlint.gate import baseline

    if config.baseline is None or write_baseline:
        return None
    return baseline.read_baseline(config.baseline)


def _write_repros(findings: list[Finding], folder: str) -> None:
    from tritonlint.results import counted
    from tritonlint.verify.repro import write_repros

    try:
        written = write_repros(findings, folder)
    except OSError as error:
        raise Refusal(f"{folder} cannot be written: {error.strerror}") from None
    tell(f"Wrote {counted(len(written), 'script')} to {folder}")
