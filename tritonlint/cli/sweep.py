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
from tritonlint.cli.options import LintingCommand, all_lint_options, parse_duration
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
@click.option(
    "--hunt",
    "duration",
    callback=parse_duration,
    metavar="DURATION",
    help="Generate new programs for so long, such as 90s, 15m or 2h, and shrink those that fail.",
)
@click.option("--seed", type=click.IntRange(0, 99_999), metavar="N", help="What --hunt draws. The default is 1.")
@click.option(
    "--reach",
    "other",
    type=click.Path(exists=True, file_okay=False),
    metavar="SWEEP",
    help="Spend the time of --hunt on programs that run the lines of Inductor which have changed since SWEEP.",
)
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
    duration: float | None,
    seed: int | None,
    other: str | None,
    gpu: str,
    timeout: float,
    settings: tuple[str, ...],
    **options: Any,
) -> None:
    """Compile a set of programs with no GPU, lint them, and compare their values with eager mode.

    A program that fails, crashes or hangs is named and counted as skipped, so it fails the run only with --strict.
    Exits 0 without errors, 1 with errors, and 2 for wrong usage or if nothing compiled.
    """
    from tritonlint.sweep.compiler import installed_compiler
    from tritonlint.sweep.selection import select
    from tritonlint.sweep.session import opened
    from tritonlint.sweep.shards import Shard

    options["config_file"] = next((setting for setting in settings if "=" not in setting), None)
    config = checked_settings(options)
    jobs = config.jobs or usable_cores()
    eager_first = options["values"] is None  # with --values, each wrapper is compared with its graph too
    is_hunt = duration is not None and not other
    if options["values"] is None:
        options["values"] = is_hunt or config.values_in_sweeps
    if is_hunt and (patterns or full or files or only_list or not options["values"]):
        raise click.UsageError("--hunt makes its own programs: drop -k, --full, --programs, --list and --no-values.")
    if seed is not None and duration is None:
        raise click.UsageError("--seed needs --hunt.")
    compiler = installed_compiler(gpu, _inductor_options(settings))
    part = Shard.parse(shard)
    # Each shard has a series of its own. The default set was drawn from series 0.
    seed = (1 if seed is None else seed) * part.of + part.number - 1
    programs = part.share_of(select(compiler.release, full=full, files=files, patterns=patterns))
    if not programs:
        raise Refusal(f"shard {shard} has no program: use fewer shards")
    if only_list:
        write_output("".join(f"{program.name}\n" for program in programs))
        return
    with contextlib.ExitStack() as stack:
        root = out or stack.enter_context(tempfile.TemporaryDirectory(prefix="tritonlint-"))
        try:
            session = stack.enter_context(opened(Path(root), compiler, values=options["values"]))
            if is_hunt:
                from tritonlint.cli.hunt import run_hunt

                programs = run_hunt(session, seed, duration or 0, jobs, timeout)
            else:
                part.mark(Path(root))
            compiled = _compile(session, programs, jobs, timeout) if programs else 0
            names = [program.name for program in programs]
            if other:
                from tritonlint.cli.hunt import run_reach

                names += run_reach(session, other, seed, duration or 0, jobs, timeout)
        except OSError as error:
            raise Refusal(f"{error.filename or root} cannot be written: {error.strerror}") from None
        if is_hunt and not compiled:  # there is no code to report on
            context.exit(1 if programs else 0)
        folders = [os.path.join(root, name) for name in names]
        # `diff` needs all accesses listed, and then finds the results in the cache.
        status = lint_and_report(folders, eager_first=eager_first, list_accesses=True, **options)
    if is_hunt and compiled < len(programs):
        status = status or 1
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


def _compile(sweep: Sweep, programs: Sequence[SweepProgram], jobs: int, timeout: float) -> int:
    """Compile what the folder lacks, and return how many of the programs it then holds."""
    from tritonlint.results import counted

    pending = sweep.enter(programs)
    kept = len(programs) - len(pending)
    failed = 0
    with _progress() as advance, contextlib.closing(sweep.compile(pending, jobs, timeout)) as records:
        for done, record in enumerate(records, kept + 1):
            failed += bool(record.failure)
            advance(done, len(programs))
    tell(f"{counted(len(programs), 'program')}: {len(pending) - failed:,} compiled, {kept:,} kept, {failed:,} failed.")
    return len(programs) - failed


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
