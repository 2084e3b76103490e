"""The command `tritonlint doctor`."""

from __future__ import annotations

from typing import BinaryIO

import click

_MAX_REPORT_CHARACTERS = 16 << 20


@click.command()
@click.argument("caches", metavar="[CACHE]...", nargs=-1, type=click.Path(exists=True, file_okay=False))
@click.option(
    "--report",
    type=click.File("rb"),
    metavar="FILE",
    help="Check the pasted output of `python -m torch.utils.collect_env` instead of this machine; - is standard input.",
)
@click.option("--device", type=click.IntRange(min=0), metavar="N", help="Check only this GPU.")
@click.pass_context
def doctor(context: click.Context, caches: tuple[str, ...], report: BinaryIO | None, device: int | None) -> None:
    """Check that driver, GPU, torch and Triton's ptxas fit together.

    Explains "device kernel image is invalid". The PTX and cubin files in each CACHE folder are checked too.
    Where there is a GPU, one tiny kernel is run.

    Exits 0 when all fits, 1 on a mismatch, and 2 when there is nothing to check.
    """
    from tritonlint.doctor.cache import read_cache
    from tritonlint.doctor.collect_env import read_report
    from tritonlint.doctor.diagnosis import diagnose, what_is_missing
    from tritonlint.doctor.machine import read_machine, run_tiny_kernel
    from tritonlint.doctor.summary import summarise

    if report and device is not None:
        raise click.UsageError("--device picks a GPU of this machine, so it cannot be used with --report.")
    toolchain = read_report(_read_text(report)) if report else read_machine(device)
    cached = [read_cache(path) for path in caches]
    problems = diagnose(toolchain, cached)
    if not report and toolchain.gpus and toolchain.triton:
        target = f"cuda:{device or 0}"
        if not toolchain.torch_cuda:
            toolchain.notes.append("No kernel was run: that needs a CUDA build of torch.")
        elif failure := run_tiny_kernel(target):
            problems.append(failure)
        else:
            toolchain.notes.append(f"A tiny kernel compiled, loaded and ran on {target}.")
            if problems:
                toolchain.notes.append("The mismatches below did not stop it, but may stop other kernels.")

    click.echo(summarise(toolchain, cached, problems))
    if problems:
        context.exit(1)
    if missing := what_is_missing(toolchain, cached):
        hint = "Pass" if report else "To check another machine, pass --report with"
        click.echo(f"\nNothing to check: {missing}.", err=True)
        if not toolchain.is_rocm:
            click.echo(f"{hint} the whole output of `python -m torch.utils.collect_env`.", err=True)
        context.exit(2)
    click.echo("\nNo mismatch found.")


def _read_text(report: BinaryIO) -> str:
    from tritonlint.readers.sources.chunks import text_chunks

    text = ""
    for chunk in text_chunks(report):
        text += chunk
        if len(text) > _MAX_REPORT_CHARACTERS:
            raise click.BadParameter(f"longer than {_MAX_REPORT_CHARACTERS:,} characters.", param_hint="--report")
    return text.replace("\xa0", " ")
