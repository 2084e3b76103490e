"""The command `tritonlint explain`."""

from __future__ import annotations

import click

from tritonlint.cli.streams import wants_colour, write_output


@click.command()
@click.argument("rule", required=False)
def explain(rule: str | None) -> None:
    """Show a rule's page, or list the rules."""
    from tritonlint.config import unknown_name
    from tritonlint.report.pages import rule_page, rule_summary
    from tritonlint.results import RULES

    if rule is None:
        width = max(map(len, RULES))
        write_output("".join(f"{name:{width}}  {rule_summary(name)}\n" for name in RULES))
    elif rule not in RULES:
        raise click.UsageError(unknown_name("rule", rule, RULES))
    elif wants_colour():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(rule_page(rule), code_theme="ansi_dark"))
    else:
        write_output(rule_page(rule))
