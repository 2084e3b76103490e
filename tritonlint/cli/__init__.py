"""The command line, built on click.

`main` is the entry point. It lints, unless the first argument names a subcommand, each of which is the module of that
name. The commands share `options`, the steps in `linting` from settings to an exit status, and `streams`.

Start-up time matters, and `--help` needs none of the engine. So these modules import little but click at their top, and
each function imports what it uses.

A command's docstring is its help text. A `Refusal` ends a command with one line and the exit status 2.
"""
