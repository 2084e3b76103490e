"""`--values --verify`: runs on the GPU each wrapper that has no difference yet, beside its graph, at its example sizes.

That reaches sizes which are too large for the CPU, and the faults of Triton itself.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from tritonlint.rules.repro.plan import Unstageable
from tritonlint.value_verdicts import GraphVerdict, Samples, WrongResult
from tritonlint.values.lint.scripts import survey_of
from tritonlint.values.lint.staging import example_sizes, leaves_results_open, nodes_of_output
from tritonlint.values.lint.subjects import Compiled
from tritonlint.verify.script import assemble
from tritonlint.verify.values import WRAPPER_SECONDS, what_is_missing
from tritonlint.verify.worker import ScriptWorker


class GraphsOnGpu:
    """Gives a second opinion on verdicts. Without a GPU it leaves them as they are."""

    def __init__(self, worker: ScriptWorker, timeout: float | None) -> None:
        self._worker, self._timeout = worker, timeout or WRAPPER_SECONDS
        self._missing = what_is_missing(worker)

    def __call__(self, compiled: Compiled, verdict: GraphVerdict) -> GraphVerdict:
        if (
            verdict.wrong or verdict.is_our_fault or not compiled.has_graph
        ):  # a difference is tried with the other findings
            return verdict
        answer = self._answer(compiled)
        if answer["verdict"] == "differs" and (operator := leaves_results_open(compiled.reference)):
            answer = _undecided(f"{answer['output']} differs, but torch may leave the result of {operator} open")
        outcome, sizes = answer.pop("verdict"), example_sizes(compiled)
        if outcome == "differs":
            wrong = WrongResult(**answer, sizes=sizes, user_source=_line_of(answer["output"], compiled))
            return GraphVerdict("differs", wrong=wrong, on_gpu="differs")
        if outcome == "unknown":
            return replace(verdict, on_gpu=f"unknown: {answer['reason']}")
        samples = Samples(len(answer["kinds"]), answer["compared"], True, [sizes] if sizes else [], answer["kinds"])
        return GraphVerdict("same", samples=verdict.samples or samples, on_gpu="same")

    def _answer(self, compiled: Compiled) -> dict[str, Any]:
        if self._missing:
            return _undecided(self._missing)
        try:
            script = assemble(compiled.wrapper.name, survey_of(compiled))
        except Unstageable as error:
            return _undecided(str(error))
        result = self._worker.run(script.text, self._timeout)
        answer: dict[str, Any] = _undecided(result.detail) if result.status == "not-run" else json.loads(result.detail)
        return answer


def _line_of(output: str, compiled: Compiled) -> str | None:
    """Find the model's line that makes an output. On the GPU, nothing shows where its fault starts."""
    graph = compiled.post_grad
    names = nodes_of_output(output, graph) if graph.output else []
    return next((str(node.source) for node in graph.nodes if node.name in names and node.source), None)


def _undecided(reason: str) -> dict[str, Any]:
    return {"verdict": "unknown", "reason": reason}
