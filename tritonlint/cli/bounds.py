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
def bounds(paths: tuple[str, ...], output_format: str, no_cache: bool, **settings: Any) -> None:
    """Show how large each size may grow, and where each access lands.

    For each graph: its dynamic sizes, what the guards admit, and the largest safe value of each. For each access: its
    lowest and highest offset and its buffer's extent, in elements, as expressions in the sizes.

    Exits 2 if there is no generated code or after an internal error, and otherwise 0.
    """
    from dataclasses import replace

    from tritonlint.engine.options import Options
    from tritonlint.report import bounds as formats
    from tritonlint.report.presentation import Presentation

    given = resolve_paths(paths)
    config = replace(resolve_config(**settings), sizes=())  # bounds hold for all sizes, whatever the settings pick
    report = run_engine(given, config, no_cache=no_cache, bounds=True)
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
        write_output(formats.as_text(report, Presentation(colour=wants_colour())))
    if not report.files:
        raise Refusal(nothing_read(report, given, config))
    if any(skip.internal for skip in report.skipped):
        raise Refusal("an internal error left some bounds out")
