"""The command `tritonlint sweep`."""

from __future__ import annotations

import ast
import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tritonlint.capture.no_gpu.devices import DEFAULT_GPU, DEVICES
from tritonlint.cli.linting import lint_and_report, usable_cores
from tritonlint.cli.options import LintingCommand, all_lint_options
from tritonlint.cli.progress import progress_bar
from tritonlint.cli.run import checked_settings
from tritonlint.cli.streams import Refusal, refusing_bad_input, tell, write_output

if TYPE_CHECKING:
    from tritonlint.sweep.programs import SweepProgram
    from tritonlint.sweep.session import Sweep

_SECONDS_BETWEEN_LOG_LINES = 30


@click.command(cls=LintingCommand)
@click.option("--out", type=click.Path(file_okay=False), metavar="DIR", help="Keep the sweep in DIR, or resume it.")
@click.option("-k", "patterns", multiple=True, metavar="PATTERN", help="Only names that hold PATTERN; * is a wildcard.")
@click.option("--full", is_flag=True, help="Add training, and sizes around 2^31 and 2^32 elements.")
@click.option("--programs", "files", multiple=True, metavar="FILE", help="Add each function program_* in FILE.")
@click.option("--list", "only_list", is_flag=True, help="Print the programs' names and stop.")
@click.option("--shard", default="1/1", metavar="I/N", help="Only part I of N. `diff` reads the parts together.")
@click.option("--gpu", type=click.Choice(list(DEVICES)), default=DEFAULT_GPU, show_default=True, help="What to mock.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, max=86_400, min_open=True),
    default=300,
    metavar="SECONDS",
    help="The time that each program is allowed. The default is 300.",
)
@click.option(
    "--config",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set an Inductor option: triton.max_tiles=3. Repeatable. Without =, it names tritonlint's settings file.",
)
@click.pass_context
@refusing_bad_input()
def sweep(
    context: click.Context,
    /,
    out: str | None,
    patterns: tuple[str, ...],
    full: bool,
    files: tuple[str, ...],
    only_list: bool,
    shard: str,
    gpu: str,
    timeout: float,
    settings: tuple[str, ...],
    **options: Any,
) -> None:
    """Compile a set of programs with no GPU, then lint them.

    A program that fails, crashes or hangs is named and counted as skipped, so it fails the run only with --strict.
    Exits 0 without errors, 1 with errors, and 2 for wrong usage or if nothing compiled.
    """
    from tritonlint.sweep.compiler import installed_compiler
    from tritonlint.sweep.selection import select
    from tritonlint.sweep.session import opened
    from tritonlint.sweep.shards import Shard

    options["config_file"] = next((setting for setting in settings if "=" not in setting), None)
    jobs = checked_settings(options).jobs or usable_cores()
    eager_first = options["values"] is None
    options["values"] = options["values"] is not False
    compiler = installed_compiler(gpu, _inductor_options(settings))
    part = Shard.parse(shard)
    programs = part.share_of(select(compiler.release, full=full, files=files, patterns=patterns))
    if not programs:
        raise Refusal(f"shard {shard} has no program: use fewer shards")
    if only_list:
        write_output("".join(f"{program.name}\n" for program in programs))
        return
    with contextlib.ExitStack() as stack:
        root = out or stack.enter_context(tempfile.TemporaryDirectory(prefix="tritonlint-"))
        try:
            _compile(stack.enter_context(opened(Path(root), compiler, values=options["values"])), programs, jobs, timeout)
            part.mark(Path(root))
        except OSError as error:
            raise Refusal(f"{error.filename or root} cannot be written: {error.strerror}") from None
        status = lint_and_report([os.path.join(root, program.name) for program in programs], eager_first=eager_first, **options)
    if status == 1 and not out:
        tell("The generated code has been deleted. To keep it, pass --out DIR.")
    context.exit(status)


# The sweep has a --config of its own, which also takes Inductor's options.
sweep.params += [option for option in all_lint_options() if option.name != "config_file"]


def _inductor_options(settings: Sequence[str]) -> dict[str, str]:
    """Return the KEY=VALUE settings, with each value as a Python literal. One that is no literal is a string."""
    options = {}
    for key, text in (setting.split("=", 1) for setting in settings if "=" in setting):
        try:
            value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            value = text
        options[key.strip()] = repr(value)
    return options


def _compile(sweep: Sweep, programs: Sequence[SweepProgram], jobs: int, timeout: float) -> None:
    from tritonlint.results import counted

    pending = sweep.enter(programs)
    kept = len(programs) - len(pending)
    failed = 0
    with _progress() as advance, contextlib.closing(sweep.compile(pending, jobs, timeout)) as records:
        for done, record in enumerate(records, kept + 1):
            failed += bool(record.failure)
            advance(done, len(programs))
    tell(f"{counted(len(programs), 'program')}: {len(pending) - failed:,} compiled, {kept:,} kept, {failed:,} failed.")


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows progress: as a bar on a terminal, and as a line now and then in a log."""
    next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES

    def log(done: int, total: int) -> None:
        nonlocal next_line
        if time.monotonic() >= next_line:
            next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
            tell(f"Compiling: {done:,} of {total:,}")

    with progress_bar("Compiling") as bar:
        yield bar or log
