"""The options and the step that every linting command shares."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from tritonlint.cli.progress import progress_bar
from tritonlint.cli.streams import Refusal, refusing_bad_input, tell, wants_colour, write_output

if TYPE_CHECKING:
    from tritonlint.config import Config
    from tritonlint.gate.occurrences import Counts
    from tritonlint.results import Finding, Report

FORMATS = ("full", "concise", "json", "sarif", "github", "lintrunner")

_Function = TypeVar("_Function", bound=Callable[..., object])


class LintingCommand(click.Command):
    """A command with `lint_options`. Its `--verify` takes a value only after `=`, so `--verify PATH` works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (param for param in self.params if isinstance(param, click.Option) and not param.is_flag)
        takes_value = {name for option in options for name in option.opts}
        args, index = list(args), 0
        while index < len(args) and args[index] != "--":
            if args[index] == "--verify":
                args[index] = "--verify=instrumented"
            elif not args[index].startswith("-") and not ctx.allow_interspersed_args:
                break
            index += 2 if args[index] in takes_value else 1
        return super().parse_args(ctx, args)


class _VerifyOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return "--verify[=sanitizer]", self.help or ""


def _parsed(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> object:
    from tritonlint.config import ConfigError, parse_rules, parse_sizes

    try:
        parsed = parse_sizes(values) if parameter.name == "sizes" else parse_rules(values)
    except ConfigError as error:
        raise click.BadParameter(str(error)) from None
    if values and not parsed and parameter.name == "select":
        raise click.BadParameter("it names no rule")
    return parsed if values else None


_FILE, _FOLDER = click.Path(dir_okay=False), click.Path(file_okay=False)
# An option that the settings file can also set is None unless it is given.
_OPTIONS = (
    click.option(
        "--format",
        "output_format",
        type=click.Choice(FORMATS),
        default="full",
        metavar="FORMAT",
        help=f"One of {', '.join(FORMATS)}. The default is full.",
    ),
    click.option(
        "--select", multiple=True, callback=_parsed, metavar="RULES", help="Report only these rules, comma-separated."
    ),
    click.option("--ignore", multiple=True, callback=_parsed, metavar="RULES", help="Do not report these rules."),
    click.option(
        "--fail-on",
        type=click.Choice(["error", "warning"]),
        help="The least severity that fails. The default is error.",
    ),
    click.option("--strict/--no-strict", default=None, help="Fail if anything was skipped."),
    click.option("--show-unknown", is_flag=True, default=None, help="List the undecided accesses, with reasons."),
    click.option(
        "--size",
        "sizes",
        multiple=True,
        callback=_parsed,
        metavar="NAME=N[..M]",
        help="Judge a dynamic size at this value or range: s0=4096, s0=2..65536. Repeatable.",
    ),
    click.option("--baseline", type=_FILE, help="Hide the findings recorded in FILE."),
    click.option("--write-baseline", type=_FILE, help="Record the findings in FILE and exit 0."),
    click.option(
        "--verify",
        cls=_VerifyOption,
        type=click.Choice(["instrumented", "sanitizer"]),
        help="Confirm each finding on the GPU. This EXECUTES the input: use it only on code that you trust. "
        "With =sanitizer, run the unmodified kernel under compute-sanitizer.",
    ),
    click.option("--device", type=click.IntRange(min=0), metavar="N", help="The GPU for --verify. The default is 0."),
    click.option(
        "--verify-timeout",
        type=click.FloatRange(min=0, max=86_400, min_open=True),
        metavar="SECONDS",
        help="The time that --verify allows each finding.",
    ),
    click.option("--emit-repro", type=_FOLDER, metavar="DIR", help="Write a script that shows each fault into DIR."),
    click.option(
        "--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Worker processes. The default is all cores."
    ),
    click.option("--cache-dir", type=_FOLDER, metavar="DIR", help="Keep results here, not in the user's cache folder."),
    click.option("--no-cache", is_flag=True, help="Neither read nor write cached results."),
    click.option(
        "--config", "config_file", type=_FILE, help="Read settings from FILE, not the nearest pyproject.toml."
    ),
    click.option("--isolated", is_flag=True, help="Read no settings file."),
)


def lint_options(function: _Function) -> _Function:
    """Add the options whose values `lint_and_report` takes. The command's class must be `LintingCommand`."""
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@refusing_bad_input()
def lint_and_report(
    paths: Sequence[str],
    *,
    output_format: str = "full",
    write_baseline: str | None = None,
    verify: Literal["instrumented", "sanitizer"] | None = None,
    device: int | None = None,
    verify_timeout: float | None = None,
    emit_repro: str | None = None,
    no_cache: bool = False,
    **settings: Any,
) -> int:
    """Lint, filter, verify and print; return the exit status. Raises a ClickException when there is no report."""
    from tritonlint.gate import baseline
    from tritonlint.report.wording import counted

    if not verify and (device is not None or verify_timeout is not None):
        raise click.UsageError("--device and --verify-timeout need --verify.")
    config = resolve_config(**settings)
    known = known_findings(config, write_baseline)  # refuse a bad file before a long run

    report = run_engine(paths, config, no_cache=no_cache)
    findings = baseline.new_findings(known, report.findings) if known else report.findings
    baselined = len(report.findings) - len(findings)
    missing = None
    if verify:
        from tritonlint.verify.session import verify_findings

        with progress_bar("Verifying") as progress:
            outcome = verify_findings(
                findings, mode=verify, device=device or 0, timeout=verify_timeout, progress=progress
            )
        findings, missing = list(outcome.findings), outcome.missing
    report = replace(report, findings=findings)

    if report.files or report.skipped or output_format not in ("full", "concise", "github"):
        write_output(_render(report, output_format, config, baselined))
    # lintrunner passes whichever files changed, and it is no fault that none of them is generated.
    if not report.files and (output_format != "lintrunner" or any(map(os.path.isdir, paths))):
        where = paths[0] if len(paths) == 1 else f"the {len(paths)} paths given"
        Refusal(f"no generated code {'could be read' if report.skipped else 'was found'} in {where}").show()
        return 2
    if emit_repro:
        _write_repros(findings, emit_repro)
    if write_baseline:
        baseline.write_baseline(write_baseline, findings)
        tell(f"Recorded {counted(len(findings), 'finding')} in {write_baseline}")
    if missing:
        Refusal(missing).show()
        return 2
    if output_format == "lintrunner":
        return 0
    fails = not write_baseline and any(map(config.fails, findings))
    return int(fails or (config.strict and bool(report.skipped)))


@refusing_bad_input()
def resolve_config(*, config_file: str | None = None, isolated: bool = False, **given: Any) -> Config:
    """The settings file's values, overridden by the options that were given."""
    from tritonlint.config import load_config

    if config_file and isolated:
        raise click.UsageError("--config and --isolated contradict each other.")
    config = load_config(config_file, isolated=isolated)
    if given.get("select"):  # asking for a rule by name outranks the file's wish to ignore it
        config = replace(config, ignore=tuple(rule for rule in config.ignore if rule not in given["select"]))
    return replace(config, **{name: value for name, value in given.items() if value is not None})


@refusing_bad_input()
def run_engine(paths: Sequence[str], config: Config, *, no_cache: bool = False, list_accesses: bool = False) -> Report:
    """The report on `paths`, with only the selected rules' findings."""
    gc.set_threshold(600_000, 10, 10)  # the engine makes many small objects, and few outlive a kernel
    from tritonlint.engine.options import Options
    from tritonlint.engine.run import lint

    cache_dir = None if no_cache else config.cache_dir or _default_cache_dir(paths)
    options = Options(config.sizes, list_accesses, config.jobs or _usable_cores(), cache_dir)
    try:
        with progress_bar("Linting") as progress:
            report = lint(paths, options, progress)
    except FileNotFoundError as error:
        if error.filename not in paths:
            raise
        raise Refusal(f"{error.filename}: no such file or folder") from None
    return replace(report, findings=config.selected(report.findings))


def _default_cache_dir(paths: Sequence[str]) -> str | None:
    """None if the folder lies in the input, which linting must leave as it is."""
    import platformdirs

    folder = platformdirs.user_cache_dir("tritonlint")
    real = os.path.join(os.path.realpath(folder), "")
    inputs = (os.path.join(os.path.realpath(path), "") for path in paths if os.path.isdir(path))
    return None if any(map(real.startswith, inputs)) else folder


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _render(report: Report, output_format: str, config: Config, baselined: int) -> str:
    from tritonlint.report.view import View

    view = View(config.show_unknown, config.strict, wants_colour(), baselined)
    text: str = import_module(f"tritonlint.report.{output_format}").render(report, view)
    return text


@refusing_bad_input()
def known_findings(config: Config, write_baseline: str | None) -> Counts | None:
    """The baseline's contents, unless there is none or a new one is being written."""
    from tritonlint.gate import baseline

    if config.baseline is None or write_baseline:
        return None
    return baseline.read_baseline(config.baseline)


def _write_repros(findings: list[Finding], folder: str) -> None:
    from tritonlint.report.wording import counted
    from tritonlint.verify.repro import write_repros

    try:
        written = write_repros(findings, folder)
    except OSError as error:
        raise Refusal(f"{folder} cannot be written: {error.strerror}") from None
    tell(f"Wrote {counted(len(written), 'script')} to {folder}")
