"""The `tritonlint` command."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from tritonlint.cli.linting import lint_and_report
from tritonlint.cli.options import LintingCommand, lint_options
from tritonlint.cli.paths import resolve_paths
from tritonlint.cli.streams import make_streams_tolerant, tell
from tritonlint.processes.signals import Stopped, stopping_cleanly
from tritonlint.version import __version__

_SUBCOMMANDS = ("bounds", "diff", "doctor", "explain", "run", "sweep")  # each names a module and its function
_INTERRUPTED = 130


class _DefaultCommand(LintingCommand):
    """The command that lints. Its help stands for the whole program, so it lists the subcommands too."""

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_usage(ctx, formatter)
        formatter.write_usage(ctx.command_path, "COMMAND [ARGS]...", prefix="   or: ")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        main.format_commands(ctx, formatter)


_HELP_OPTIONS = {"help_option_names": ["-h", "--help"]}


@click.command(cls=_DefaultCommand, context_settings=_HELP_OPTIONS)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@lint_options
@click.version_option(__version__, message="tritonlint %(version)s")
@click.pass_context
def _lint(context: click.Context, /, paths: tuple[str, ...], **options: Any) -> None:
    """Check the Triton kernels and wrappers that PyTorch's Inductor generated.

    A PATH is a cache folder, a generated file, a log or a pasted report; - is standard input, and @FILE is a list
    of paths, one a line. With no PATH, your Inductor cache is linted. The crash that a log or a traceback shows is
    explained; add the cache to see its kernel and your line.

    Exits 0 without errors, 1 with errors or a crash, and 2 for wrong usage, a missing path, no generated code or an
    internal error.
    """
    if paths and paths[0] in _SUBCOMMANDS and not os.path.lexists(paths[0]):
        raise click.UsageError(f"A command goes before its options: tritonlint {paths[0]} [OPTIONS] ...")
    context.exit(lint_and_report(resolve_paths(paths), **options))


class _Tritonlint(click.Group):
    """A group that lints, unless the first argument names a subcommand. Only that one's module is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"tritonlint.cli.{cmd_name}"), cmd_name) if cmd_name in _SUBCOMMANDS else None

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args and args[0] in _SUBCOMMANDS:
            return super().make_context(info_name, args, parent, **extra)
        return _lint.make_context(info_name, args, parent, **extra)

    def invoke(self, ctx: click.Context) -> object:
        try:
            with stopping_cleanly():
                return _lint.invoke(ctx) if ctx.command is _lint else super().invoke(ctx)
        except KeyboardInterrupt as stop:
            click.echo(err=True)  # past the terminal's ^C
            ctx.exit(stop.exit_status if isinstance(stop, Stopped) else _INTERRUPTED)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        make_streams_tolerant()
        try:
            return super().main(*args, **kwargs)
        except Exception as error:
            _report_internal_error(error)


def _report_internal_error(error: Exception) -> NoReturn:
    """Name the innermost line of tritonlint's own in place of a traceback, and exit with 2."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    package = os.path.dirname(os.path.dirname(__file__))
    frame = next((frame for frame in reversed(frames) if frame.filename.startswith(package)), frames[-1])
    where = f"{frame.filename.removeprefix(package + os.sep)}:{frame.lineno}"
    tell(f"Internal error in tritonlint {__version__} at {where}: {type(error).__name__}: {error}")
    tell(
        f"This is a bug in tritonlint. To report it, attach these lines, the command and the input "
        f"(Python {sys.version.split()[0]}, {sys.platform})."
    )
    sys.exit(2)


main = _Tritonlint("tritonlint", context_settings=_HELP_OPTIONS)
