"""`tritonlint diff`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from tritonlint.cli.linting import nothing_read, resolve_config, run_engine
from tritonlint.cli.options import options_named
from tritonlint.cli.streams import Refusal, wants_colour, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config
    from tritonlint.results import Report

_SHARED = "select ignore fail_on strict sizes ignore_guards kernels jobs cache_dir no_cache config_file isolated"


@click.command(params=options_named(*_SHARED.split()))
@click.argument("before", type=click.Path(exists=True, readable=False, allow_dash=True))
@click.argument("after", type=click.Path(exists=True, readable=False, allow_dash=True))
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="The default is text; markdown suits a pull request.",
)
@click.pass_context
def diff(
    context: click.Context, /, before: str, after: str, output_format: str, no_cache: bool, **settings: Any
) -> None:
    """Show what a change to the generated code broke and fixed.

    BEFORE and AFTER are caches, files or logs from the same programs. Lists new findings, fixed findings, and
    accesses that were proved and are now unknown.

    Exits 1 on a new error; with --fail-on warning, also on a new warning or a lost proof; with --strict, also if
    anything in AFTER was skipped; with --fail-on unknown, also on all in AFTER that was not judged. Exits 2 if a side
    holds no generated code or met an internal error, and otherwise 0.
    """
    from tritonlint.gate.comparison import compare
    from tritonlint.report.view import View

    if before == after == "-":
        raise click.UsageError("Only one side can be standard input.")
    config = resolve_config(**settings)
    comparison = compare(_lint_side(before, config, no_cache), _lint_side(after, config, no_cache), config)
    render = import_module(f"tritonlint.gate.formats.{output_format}").render
    write_output(render(comparison, View(colour=wants_colour())))
    context.exit(comparison.status)


def _lint_side(path: str, config: Config, no_cache: bool) -> Report:
    report = run_engine([path], config, no_cache=no_cache, list_accesses=True)
    if report.files:
        return report
    cause = f": {report.skipped[0].reason}" if report.skipped else ""
    raise Refusal(nothing_read(report, [path], config) + cause)
