"""The command `tritonlint diff`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from tritonlint.cli.linting import nothing_read, resolve_config, run_engine, usable_cores
from tritonlint.cli.options import options_named
from tritonlint.cli.progress import progress_bar
from tritonlint.cli.streams import Refusal, wants_colour, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config
    from tritonlint.results import Report
    from tritonlint.values.compare.verdicts import PairVerdict

_SHARED = "select ignore fail_on strict sizes ignore_guards kernels jobs cache_dir no_cache config_file isolated"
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
@click.pass_context
def diff(
    context: click.Context,
    /,
    before: str,
    after: str,
    output_format: str,
    no_cache: bool,
    values: bool,
    verify: bool,
    device: int | None,
    verify_timeout: float | None,
    **settings: Any,
) -> None:
    """Show what a change to the generated code broke and fixed.

    BEFORE and AFTER are caches, files or logs from the same programs. Lists new findings, fixed findings, and
    accesses that were proved and are now unknown. With --values, also shows an element that the two sides compute
    differently, if there is one.

    Exits 1 on a new error, a different value, an interrupted sweep, or code that AFTER has lost or that cannot be read
    there; with --fail-on warning, also on a new warning or a lost proof; with --strict, also if anything in AFTER was
    skipped; with --fail-on unknown, also on all in AFTER that was not checked.
    Exits 2 if a side holds no generated code or met an internal error, and otherwise 0.
    """
    from tritonlint.gate.comparison import compare, with_values
    from tritonlint.report.presentation import Presentation

    if before == after == "-":
        raise click.UsageError("Only one side can be standard input.")
    if values and "-" in (before, after):
        raise click.UsageError("--values reads each side twice, so neither can be standard input.")
    if verify and not values:
        raise click.UsageError("--verify needs --values.")
    if not verify and (device is not None or verify_timeout is not None):
        raise click.UsageError("--device and --verify-timeout need --verify.")
    config = resolve_config(**settings)
    comparison = compare(_lint_side(before, config, no_cache), _lint_side(after, config, no_cache), config)
    missing = None  # what --verify needs and this machine lacks
    if values:
        verdicts = _compare_values(before, after, config)
        if verify:
            from tritonlint.verify.values import verify_differences

            verdicts, missing = verify_differences(verdicts, device or 0, verify_timeout)
        comparison = with_values(comparison, verdicts, config)
    render = import_module(f"tritonlint.report.diff.{output_format}").render
    write_output(render(comparison, Presentation(colour=wants_colour())))
    if missing:
        raise Refusal(missing)
    context.exit(comparison.status)


def _compare_values(before: str, after: str, config: Config) -> list[PairVerdict]:
    from tritonlint.values.compare.comparing import compare_values

    with progress_bar("Comparing values") as progress:
        return compare_values(before, after, config.sizes, config.jobs or usable_cores(), progress)


def _lint_side(path: str, config: Config, no_cache: bool) -> Report:
    report = run_engine([path], config, no_cache=no_cache, list_accesses=True)
    if report.files:
        return report
    cause = f": {report.skipped[0].reason}" if report.skipped else ""
    raise Refusal(nothing_read(report, [path], config) + cause)
