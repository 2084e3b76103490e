"""The options that every linting command shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import click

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
            index += 2 if args[index] in takes_value else 1  # another option's value may be "--verify"
        return super().parse_args(ctx, args)


class _VerifyOption(click.Option):
    """An option whose help shows that its value is optional."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return "--verify[=sanitizer]", self.help or ""


def _parse_list(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> object:
    """Parse the values of --select, --ignore or --size. Return None if the option was not given."""
    from tritonlint.config import ConfigError, parse_rules, parse_sizes

    try:
        parsed = parse_sizes(values) if parameter.name == "sizes" else parse_rules(values)
    except ConfigError as error:
        raise click.BadParameter(str(error)) from None
    if values and not parsed and parameter.name == "select":
        raise click.BadParameter("it names no rule")
    return parsed if values else None


def parse_duration(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    from tritonlint.config import ConfigError, parse_age

    try:
        return None if value is None else parse_age(value)
    except ConfigError as error:
        raise click.BadParameter(str(error)) from None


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
        "--select",
        multiple=True,
        callback=_parse_list,
        metavar="RULES",
        help="Report only these rules, comma-separated.",
    ),
    click.option("--ignore", multiple=True, callback=_parse_list, metavar="RULES", help="Do not report these rules."),
    click.option(
        "--fail-on",
        type=click.Choice(["error", "warning", "unknown"]),
        help="What fails the run. The default is error; unknown adds warnings, unknown verdicts and skipped code.",
    ),
    click.option(
        "--values/--no-values",
        default=None,
        help="Also check that each wrapper computes what its graph says. It needs torch, and executes no input.",
    ),
    click.option("--strict/--no-strict", default=None, help="Fail if anything was skipped."),
    click.option(
        "--show-unknown", is_flag=True, default=None, help="List the undecided accesses and claims, with reasons."
    ),
    click.option(
        "--size",
        "sizes",
        multiple=True,
        callback=_parse_list,
        metavar="NAME=N[..M]",
        help="Check a dynamic size at this value or range: s0=4096, s0=2..65536. Repeatable.",
    ),
    click.option("--ignore-guards", is_flag=True, default=None, help="Also check the sizes that the guards rule out."),
    click.option(
        "--since", callback=parse_duration, metavar="AGE", help="In folders, read only files this new: 15m, 2h, 3d."
    ),
    click.option(
        "--kernel",
        "kernels",
        multiple=True,
        callback=lambda _context, _parameter, patterns: patterns or None,
        metavar="PATTERN",
        help="Report only on kernels whose name holds this text or matches this glob. Repeatable.",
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


def all_lint_options() -> list[click.Parameter]:
    """Return `lint_options` as parameters, by applying them to a command that is then thrown away."""
    return click.command()(lint_options(lambda **_: None)).params


def options_named(*names: str) -> list[click.Parameter]:
    """Return some of `lint_options`, for a command that has a report of its own."""
    return [option for option in all_lint_options() if option.name in names]
