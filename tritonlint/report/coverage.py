"""Words the statement of coverage: what a run compiled, and what it did not reach."""

from __future__ import annotations

import os
import re
from collections import Counter

from tritonlint.coverage import CompiledFunction, Coverage, Line, UnknownRead
from tritonlint.results import counted

_MOST_LINES = 8  # under one label
_LONGEST_CODE = 60
_VERDICTS = {"same": "the same", "differs": "different", "unknown": "unknown"}
_USES = {"branch": "chose a branch", "size": "chose a size"}


def statement(coverage: Coverage) -> list[tuple[str, str]]:
    """Return the lines, each as a label and its text."""
    # Only the first few are shown, and one whose backward is missing is the likeliest surprise.
    functions = sorted(coverage.functions, key=lambda found: found.backward_compiled == found.backward_needed)
    breaks = {f"{_line(found.at)}: {found.reason}": None for function in functions for found in function.graph_breaks}
    untraced = [function for function in functions if not function.traced]
    sections = {
        "compiled": [
            "; ".join([f"{_named(function)}: {_graphs(function)}", *_comparisons(function)])
            for function in functions
            if function.graphs
        ],
        "graph break": list(breaks),
        "fell back to eager mode": [
            f"{'part of ' if function.graphs else ''}{_named(function)}: {reason}"
            for function in functions
            for reason in function.fell_back
        ],
        "failed to compile": [f"{_named(function)}: {error}" for function in functions for error in function.failed],
        "never compiled": [f"{_named(function)}: not called, or skipped by Dynamo" for function in untraced],
        "unknown value": [_read(read) for read in coverage.unknown_reads],
    }
    lines = []
    for label, texts in sections.items():
        if len(texts) > _MOST_LINES:
            texts = [*texts[: _MOST_LINES - 1], f"and {len(texts) - _MOST_LINES + 1:,} more, which --format json lists"]
        lines += [(label, text) for text in texts]
    return lines


def totals_of(coverage: Coverage) -> dict[str, int]:
    """Count what a statement lists, so that the statements of many tests can be added up."""
    functions = coverage.functions
    return {
        "compiled": sum(bool(function.graphs) for function in functions),
        "with backward": sum(bool(function.backward_compiled) for function in functions),
        "without backward": sum(function.backward_compiled < function.backward_needed for function in functions),
        "graph breaks": sum(len(function.graph_breaks) for function in functions),
        "left to eager": sum(bool(function.fell_back) for function in functions),
        "unknown reads": len(coverage.unknown_reads),
    }


def totals_line(totals: Counter[str]) -> str:
    """Word the sum of `totals_of` several statements. The text is empty if they list nothing."""
    texts = {
        "compiled": f"{counted(totals['compiled'], 'function')} compiled",
        "with backward": f"{totals['with backward']:,} with backward",
        "without backward": f"{totals['without backward']:,} whose backward never ran",
        "graph breaks": counted(totals["graph breaks"], "graph break"),
        "left to eager": f"{totals['left to eager']:,} fell back to eager mode",
        "unknown reads": f"{counted(totals['unknown reads'], 'line')} read an unknown value",
    }
    return ", ".join(text for name, text in texts.items() if totals[name])


def _graphs(function: CompiledFunction) -> str:
    text = counted(function.graphs, "graph")
    if others := [backend for backend in function.backends if backend != "inductor"]:
        text += f", for the backend {' and '.join(others)}, which generates no code to check"
    if missing := function.backward_needed - function.backward_compiled:
        of_some = f" of {missing}" if missing < function.graphs else ""
        return f"{text}; the backward{of_some} never ran, and was not compiled"
    return f"{text}, with backward" if function.backward_compiled else text


def _comparisons(function: CompiledFunction) -> list[str]:
    """Say how its calls compare with eager mode, as in "against eager mode, 2 calls the same"."""
    counts = [
        f"{counted(function.against_eager[part][verdict], *nouns)} {word}"
        for part, nouns in (("results", ("call",)), ("gradients", ("backward pass", "backward passes")))
        for verdict, word in _VERDICTS.items()
        if function.against_eager.get(part, {}).get(verdict)
    ]
    parts = [f"against eager mode, {', '.join(counts)}"] if counts else []
    if function.against_eager.get("function", {}).get("differs"):
        parts.append("but Dynamo's graph differs from the function")
    elif function.function_not_run:
        parts.append(f"Dynamo's tracing is not checked, since {function.function_not_run[0]}")
    return parts


def _read(read: UnknownRead) -> str:
    times = f", {read.count:,} times" if read.count > 1 else ""
    return f"{_USES.get(read.kind, 'was read')} at {_line(read.at)}{times}, since {read.cause}"


def _line(at: Line) -> str:
    code = at.code if len(at.code) <= _LONGEST_CODE else at.code[: _LONGEST_CODE - 3] + "..."
    return _place(at.path, at.line) + (f" `{code}`" if code else "")


def _named(function: CompiledFunction) -> str:
    return f"{function.name} ({_place(function.path, function.line)})"


def _place(path: str, line: int) -> str:
    """Spell a line briefly: within its package if that is installed, or from the working directory."""
    short = re.sub(r".*-packages[/\\]", "", path).removeprefix(os.path.join(os.getcwd(), ""))
    return f"{short}:{line}"
