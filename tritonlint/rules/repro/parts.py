"""Copies into a script just those definitions of runtime/, and of each rule's own runtime.py, that it needs."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

# The modules of runtime/, each after those that it uses. A script has their definitions in this order.
_MODULES = (
    "verdicts recording stubs softmax blocks probes lanes compiling launching full_size wrappers tracing devices "
    "real_wrappers"
)
# What generated kernels take for granted, beyond what runtime/ imports.
_KERNEL_IMPORTS = {
    "inf": "from math import inf",
    "nan": "from math import nan",
    "libdevice": "from triton.language.extra import libdevice",
    "tl_math": "from triton.language import math as tl_math",
}


class Part(NamedTuple):
    """A definition or an import, with the outer names that it uses."""

    text: str
    uses: frozenset[str] = frozenset()
    is_import: bool = False


def names_in(tree: ast.AST) -> frozenset[str]:
    """Return the names that some code reads and never assigns."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    return frozenset(node.id for node in names) - assigned


def parts_for(names: Iterable[str]) -> dict[str, Part]:
    """Return the parts with these names and all that they use in turn, in the order in which a script needs them."""
    known = _all_parts()
    reached: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in known and name not in reached:
            reached.add(name)
            pending += known[name].uses
    return {name: part for name, part in known.items() if name in reached}


def import_block(parts: Iterable[Part]) -> str:
    """Return the imports among `parts`, sorted, with the standard library's first."""

    def order(line: str) -> tuple[bool, bool, str]:
        package = line.split()[1].partition(".")[0]
        return package not in sys.stdlib_module_names, line.startswith("from"), line

    return "\n".join(sorted((part.text for part in parts if part.is_import), key=order))


@cache
def _all_parts() -> dict[str, Part]:
    parts = {name: Part(line, is_import=True) for name, line in _KERNEL_IMPORTS.items()}
    shared = [Path(__file__).parent / "runtime" / f"{module}.py" for module in _MODULES.split()]
    for path in (*shared, *sorted(Path(__file__).parents[1].glob("*/runtime.py"))):
        text = path.read_text(encoding="utf-8")
        lines = text.splitlines()
        for node in ast.parse(text).body:
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("tritonlint."):
                continue  # a script holds a copy of what it needs from there
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    bound = alias.asname or alias.name.partition(".")[0]
                    parts[bound] = Part(f"{origin}import {ast.unparse(alias)}", is_import=True)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                start = min(first.lineno for first in (node, *getattr(node, "decorator_list", ()))) - 1
                while lines[start - 1].startswith("#"):  # a comment above a definition goes with it
                    start -= 1
                parts[name] = Part("\n".join(lines[start : node.end_lineno]), names_in(node))
    return parts
