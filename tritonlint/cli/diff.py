"""The command `tritonlint diff`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from tritonlint.cli.linting import nothing_read, resolve_config, run_engine, usable_cores
from tritonlint.cli.options import options_named
from tritonlint.cli.progress import progress_bar
from tritonlint.cli.streams import Refusal, refusing_bad_input, tell, wants_colour, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config
    from tritonlint.gate.comparison import Comparison
    from tritonlint.gate.occurrences import Counts
    from tritonlint.results import Report
    from tritonlint.value_verdicts import GraphVerdict
    from tritonlint.values.compare.verdicts import PairVerdict

_SHARED = "select ignore fail_on strict sizes ignore_guards kernels jobs cache_dir no_cache config_file isolated"
_NO_REFERENCES: tuple[Sequence[GraphVerdict], Sequence[GraphVerdict]] = ((), ())
_FILE = click.Path(dir_okay=False)
_FOR_VERIFY = ("device", "verify_timeout")


@click.command(params=options_named(*_SHARED.split(), *_FOR_VERIFY))
@click.argument("before", type=click.Path(exists=True, readable=False, allow_dash=True))
@click.argument("after", type=click.Path(exists=True, readable=False, allow_dash=True))
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="The default is text; markdown suits a pull request.",
)
@click.option("--values", is_flag=True, help="Also compare what each graph computes. Nothing is executed.")
@click.option(
    "--verify",
    is_flag=True,
    help="With --values, confirm each difference on the GPU. "
    "This EXECUTES both sides: use it only on code that you trust.",
)
@click.option("--baseline", "accepted", type=_FILE, help="Accept the new findings and other values that FILE records.")
@click.option("--write-baseline", type=_FILE, help="Record the new findings and other values in FILE, as intended.")
@click.pass_context
@refusing_bad_input()
def diff(
    context: click.Context,
    /,
    before: str,
    after: str,
    output_format: str,
    no_cache: bool,
    values: bool,
    verify: bool,
    accepted: str | None,
    write_baseline: str | None,
    device: int | None,
    verify_timeout: float | None,
    **settings: Any,
) -> None:
    """Show what a change to the generated code broke and fixed.

    BEFORE and AFTER are caches, files or logs from the same programs. Lists new findings, fixed findings, and
    accesses that were proved and are now unknown. With --values, also shows an element that the two sides compute
    differently, if there is one. That is a fix if AFTER agrees with its graph or with eager mode and BEFORE does not.
    For two sweeps, also lists the changed lines of Inductor that no program ran.

    Exits 1 on a new error, a different value, an interrupted sweep, or code that AFTER has lost or that cannot be read
    there; with --fail-on warning, also on a new warning or a lost proof; with --strict, also if anything in AFTER was
    skipped; with --fail-on unknown, also on all in AFTER that was not checked.
    Exits 2 if a side holds no generated code or met an internal error, and otherwise 0.
    """
    from tritonlint.gate import baseline
    from tritonlint.gate.changed_values import as_finding
    from tritonlint.gate.comparison import compare, with_sweeps, with_values
    from tritonlint.report.presentation import Presentation
    from tritonlint.results import counted
    from tritonlint.sweep.reach import reach_of
    from tritonlint.sweep.shards import missing_shards

    if before == after == "-":
        raise click.UsageError("Only one side can be standard input.")
    if values and "-" in (before, after):
        raise click.UsageError("--values reads each side twice, so neither can be standard input.")
    if verify and not values:
        raise click.UsageError("--verify needs --values.")
    if not verify and (device is not None or verify_timeout is not None):
        raise click.UsageError("--device and --verify-timeout need --verify.")
    config = resolve_config(**settings)
    known = baseline.read_baseline(accepted) if accepted and not write_baseline else None
    absent_shards = {"BEFORE": missing_shards(before), "AFTER": missing_shards(after)}
    reports = _lint_side(before, config, no_cache), _lint_side(after, config, no_cache)
    verdicts, references = None, _NO_REFERENCES
    missing = None  # what --verify needs and this machine lacks
    if values:
        verdicts = _compare_values(before, after, config)
        if verify:
            from tritonlint.verify.values import verify_differences

            verdicts, missing = verify_differences(verdicts, device or 0, verify_timeout)
        references = _references(before, after, verdicts, config, no_cache)

    def decided(known: Counts | None) -> Comparison:
        comparison = compare(*reports, config, known)
        return comparison if verdicts is None else with_values(comparison, verdicts, config, references, known)

    comparison = decided(known)
    if write_baseline and comparison.status < 2:
        intended = [*comparison.new, *map(as_finding, comparison.differing)]
        baseline.write_baseline(write_baseline, intended)
        tell(f"Recorded {counted(len(intended), 'difference')} in {write_baseline}")
        comparison = decided(baseline.read_baseline(write_baseline))
    comparison = with_sweeps(comparison, reach_of(before, after), absent_shards, config)
    render = import_module(f"tritonlint.report.diff.{output_format}").render
    write_output(render(comparison, Presentation(colour=wants_colour())))
    if missing:
        raise Refusal(missing)
    context.exit(comparison.status)


def _compare_values(before: str, after: str, config: Config) -> list[PairVerdict]:
    from tritonlint.values.compare.comparing import compare_values

    with progress_bar("Comparing values") as progress:
        return compare_values(before, after, config.sizes, config.jobs or usable_cores(), progress)


def _references(
    before: str, after: str, verdicts: list[PairVerdict], config: Config, no_cache: bool
) -> tuple[Sequence[GraphVerdict], Sequence[GraphVerdict]]:
    """Compare the graphs that differ with their own references, to tell a fix from a fault. That takes torch."""
    from tritonlint.sweep.folder import programs_under

    differing = [pair for pair in verdicts if pair.witness]
    if not differing or not find_spec("torch"):
        return _NO_REFERENCES
    programs = {pair.program for pair in differing}

    def of_side(path: str) -> Sequence[GraphVerdict]:
        folders = [str(folder) for folder, record in programs_under(path) if record.name in programs]
        return run_engine(folders or [path], config, no_cache=no_cache, values=True).values or ()

    earlier = of_side(before)
    return earlier, of_side(after) if any(verdict.wrong for verdict in earlier) else ()


def _lint_side(path: str, config: Config, no_cache: bool) -> Report:
    from tritonlint.results import Report

    report = run_engine([path], config, no_cache=no_cache, list_accesses=True)
    if any(file.program for file in report.files):
        from tritonlint.sweep.folder import with_programs
        from tritonlint.values.lint.eager import with_eager_verdicts

        # A sweep has compared its programs with eager mode already, so this costs nothing and needs no torch.
        found = config.narrowed(with_programs(with_eager_verdicts(Report(), [path]), [path]))
        return replace(report, findings=[*report.findings, *found.findings])
    if report.files:
        return report
    cause = f": {report.skipped[0].reason}" if report.skipped else ""
    raise Refusal(nothing_read(report, [path], config) + cause)
