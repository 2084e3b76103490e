"""Finds the programs in a user's file. The file is only parsed here; the workers run it."""

from __future__ import annotations

import ast
import importlib.util
import re
from pathlib import Path

from tritonlint.results import InputError
from tritonlint.sweep.programs import SweepProgram

_PREFIX = "program_"


def programs_in(path: Path) -> list[SweepProgram]:
    """Return a program for each top-level function named `program_*`, or the whole file if it has none."""
    try:
        source = importlib.util.decode_source(path.read_bytes())
        tree = ast.parse(source, str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not Python: {error}") from None
    stem, file = re.sub(r"\W", "_", path.stem), str(path.absolute())
    functions = {
        node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith(_PREFIX)
    }
    whole = SweepProgram(stem, source, file, excerpt=f"# python {path}", compiles_again=True)
    programs = [
        whole._replace(
            name=f"{stem}-{name.removeprefix(_PREFIX)}", function=name, excerpt=ast.get_source_segment(source, node)
        )
        for name, node in functions.items()
    ]
    return programs or [whole]
