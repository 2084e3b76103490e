"""Turns a difference between a graph and its wrapper into a wrong result, with all that is known of its cause."""

from __future__ import annotations

import base64
from dataclasses import replace
from typing import Any

from tritonlint.value_verdicts import Kind, WrongResult
from tritonlint.values.compare.restaging import staged_inputs, staged_sample
from tritonlint.values.compare.sides import Case, Mode, Output
from tritonlint.values.compare.verdicts import Difference
from tritonlint.values.compare.wrapper_side import WrapperSide
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.reference.compilation import Compilation
from tritonlint.values.reference.graph_side import GraphSide

_MOST_STAGED_BYTES = 4 << 20


def plainly(found: Difference, kind: Kind | None = None) -> WrongResult:
    return WrongResult(
        found.output,
        found.before,
        found.after,
        found.element,
        kind or found.kind,
        found.differing,
        found.compared,
        found.sizes,
        found.inputs,
    )


def explained(
    found: Difference, graph: GraphSide, wrapper: WrapperSide, case: Case, output: Output | None, mode: Mode
) -> WrongResult:
    is_of_a_cast = found.kind == "precision" and mode.rounding is Rounding.DECLARED
    wrong = plainly(found, "cast" if is_of_a_cast else None)
    return replace(wrong, staging=_staging(graph.compilation, case, output))


def _staging(compilation: Compilation, case: Case, output: Output | None) -> dict[str, Any] | None:
    """An input that was not drawn has the bytes of its storage under "data". If those are too many, nothing is kept."""
    inputs = staged_inputs(compilation.graph, compilation.inputs, case.sizes)
    views, given = compilation.views(case.sizes), case.sample.given
    if sum(len(cells) * views[number].dtype.size for number, cells in given.items()) > _MOST_STAGED_BYTES:
        return None
    for described in inputs:
        if isinstance(number := described.get("number"), int) and number in given:
            described["data"] = base64.b64encode(numbers.to_bits(given[number], views[number].dtype).tobytes()).decode()
    return {
        "inputs": inputs,
        "sample": staged_sample(case.sample),
        "output": (output.is_input, output.number) if output else None,
    }
