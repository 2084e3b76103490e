"""The command `tritonlint bounds`."""

from __future__ import annotations

from typing import Any

import click

from tritonlint.cli.linting import nothing_read, resolve_config, run_engine
from tritonlint.cli.options import options_named
from tritonlint.cli.paths import resolve_paths
from tritonlint.cli.streams import Refusal, wants_colour, write_output

_SHARED = "ignore_guards since kernels jobs cache_dir no_cache config_file isolated"


@click.command(params=options_named(*_SHARED.split()))
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="The default is text."
)
@click.option(
    "--accesses", is_flag=True, help="Also list the guards, and the lowest and highest offset of each access."
)
def bounds(paths: tuple[str, ...], output_format: str, accesses: bool, no_cache: bool, **settings: Any) -> None:
    """Show the largest safe value of each dynamic size.

    One line a model gives the largest safe size and what happens at the next. The limit of each other size follows.
    JSON always has the accesses, and so does the text with --kernel.

    Exits 2 if there is no generated code or after an internal error, and otherwise 0.
    """
    from dataclasses import replace

    from tritonlint.engine.options import Options
    from tritonlint.report import bounds as formats
    from tritonlint.report.presentation import Presentation

    given = resolve_paths(paths)
    config = replace(resolve_config(**settings), sizes=())  # bounds hold for all sizes, whatever the settings pick
    accesses = accesses or output_format == "json" or bool(config.kernels)
    report = run_engine(given, config, no_cache=no_cache, bounds=True, list_accesses=accesses)
    if config.kernels:
        wants = Options(kernels=config.kernels).wants
        for file in report.files:
            file.bounds = [
                replace(graph, accesses=[access for access in graph.accesses if wants(access.kernel)])
                for graph in file.bounds
            ]
    if output_format == "json":
        write_output(formats.as_json(report))
    elif report.files or report.skipped:
        write_output(formats.as_text(report, Presentation(colour=wants_colour()), with_accesses=accesses))
    if not report.files:
        raise Refusal(nothing_read(report, given, config))
    if any(skip.internal for skip in report.skipped):
        raise Refusal("an internal error left some bounds out")
