"""The command `tritonlint run`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from tritonlint.capture.no_gpu.devices import DEFAULT_GPU, DEVICES, set_device_count
from tritonlint.cli.linting import check_values_can_run, known_findings, lint_and_report, resolve_config
from tritonlint.cli.options import LintingCommand, lint_options
from tritonlint.cli.streams import Refusal, tell, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config

_ADDED_IF_COMMAND_FAILED = 3
_BINARIES = ("triton", "aotautograd", "precompiled_headers", "locks")  # the folders of a cache that are never linted


@click.command(cls=LintingCommand, context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--keep-cache",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Use DIR, which must be new or empty, as the Inductor cache, and keep it.",
)
@click.option("--no-gpu", is_flag=True, help="Compile for a mock GPU, which computes on the CPU.")
@click.option(
    "--gpu", type=click.Choice(list(DEVICES)), help=f"The GPU that --no-gpu mocks. The default is {DEFAULT_GPU}."
)
@click.option(
    "--num-gpus",
    type=click.IntRange(1, 64),
    metavar="N",
    help="How many GPUs --no-gpu mocks. The default is one, or one for each process of torchrun.",
)
@lint_options
@click.pass_context
def run(
    context: click.Context,
    /,
    command: tuple[str, ...],
    keep_cache: str | None,
    no_gpu: bool,
    gpu: str | None,
    num_gpus: int | None,
    **options: Any,
) -> None:
    """Run a command with a fresh Inductor cache, then lint it.

    The cache is linted also when the command fails or is killed. Unless the format is full or concise, the
    command's standard output goes to standard error.

    \b
    Exit status:        lint passed   lint failed   nothing to lint
      command passed         0             1               2
      command failed         3             4               5
    """
    from tritonlint.capture.no_gpu import NOTICE, REFUSAL_FILE
    from tritonlint.gate.command import run_with_cache
    from tritonlint.processes.commands import describe_ending

    if (gpu or num_gpus) and not no_gpu:
        raise click.UsageError(f"{'--gpu' if gpu else '--num-gpus'} needs --no-gpu.")
    if num_gpus:
        set_device_count(num_gpus)
    config = checked_settings(options)
    gpu = (gpu or DEFAULT_GPU) if no_gpu else None
    output: list[str] = []

    def write(text: str) -> None:
        output.append(text)
        write_output(text)

    with _kept_cache(keep_cache) if keep_cache else _temporary_cache(output) as cache:
        try:
            command_status = run_with_cache(
                command,
                cache,
                gpu=gpu,
                values=config.values,
                keep_stdout_clean=options["output_format"] not in ("full", "concise"),
            )
        except OSError as error:
            raise Refusal(f"{command[0]} cannot be started: {error.strerror}") from None
        if os.path.exists(refusal := os.path.join(cache, REFUSAL_FILE)):  # the command has said what to install
            os.remove(refusal)
            context.exit(2)
        if no_gpu:
            tell(NOTICE)
        if command_status and options.pop("write_baseline"):
            tell("No baseline is written, since the command may not have compiled everything.")
        try:
            status = lint_and_report([cache], write=write, input_name=keep_cache or "the command's cache", **options)
        except click.ClickException as error:
            error.show()
            status = error.exit_code
    if command_status:
        tell(f"The command {describe_ending(command_status)}.")
    context.exit(status + (_ADDED_IF_COMMAND_FAILED if command_status else 0))


def checked_settings(options: dict[str, Any]) -> Config:
    """Return the settings, and refuse bad ones now rather than after a command that may run for hours."""
    from tritonlint.config import Config

    settings = {"config_file", "isolated", *(field.name for field in fields(Config))}
    config = resolve_config(**{name: value for name, value in options.items() if name in settings})
    known_findings(config, options["write_baseline"])
    check_values_can_run(config)
    return config


def _kept_cache(folder: str) -> contextlib.AbstractContextManager[str]:
    try:
        os.makedirs(folder, exist_ok=True)
        if os.listdir(folder):
            raise Refusal(f"{folder} is not empty, and --keep-cache needs a fresh cache")
    except OSError as error:
        raise Refusal(f"{folder} cannot be used as the cache: {error.strerror}") from None
    return contextlib.nullcontext(folder)


@contextlib.contextmanager
def _temporary_cache(output: list[str]) -> Iterator[str]:
    """Make a cache, and delete it afterwards. If the `output` has come to cite it, only its binaries are deleted."""
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="tritonlint-")
    try:
        yield folder
    finally:
        is_cited = any(os.path.basename(folder) in text for text in output)
        for doomed in [os.path.join(folder, name) for name in _BINARIES] if is_cited else [folder]:
            shutil.rmtree(doomed, ignore_errors=True)  # the compile workers of a killed command may still be writing
        if is_cited:
            tell(f"The generated code is kept in {folder}, since the report cites it.")
