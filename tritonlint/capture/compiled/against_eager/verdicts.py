"""Notes the outcome of each comparison as an event, in the user's names and with the user's line."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from tritonlint.capture import events
from tritonlint.capture.compiled.against_eager.differences import Comparison, Difference
from tritonlint.capture.compiled.against_eager.global_state import unseen
from tritonlint.capture.compiled.against_eager.reference import Key
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable
from tritonlint.capture.compiled.graphs import Graph
from tritonlint.capture.compiled.names import expression_of, line_at
from tritonlint.capture.user_names import is_users_file

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_MEMBER = re.compile(r"\._(?:modules|parameters|buffers)\['(\w+)'\]")
_VARIABLE = re.compile(r"\b[LG]\['(\w+)'\]")


class Verdicts:
    """Speaks for one graph. A **part** of a call is its "results", its "gradients" or its Python "function"."""

    def __init__(self, graph: Graph, module: torch.fx.GraphModule) -> None:
        self._graph = graph
        self.has_differed = False
        inputs = module.graph.find_nodes(op="placeholder")
        [outputs] = module.graph.find_nodes(op="output")[0].args
        self._input_names = [_name_of(node) for node in inputs]
        self._lines = {Key("output", position): _line_of([node]) for position, node in enumerate(outputs)}
        for position, node in enumerate(inputs):
            self._lines[Key("input", position)] = _line_of(list(node.users)[::-1])
            self._lines[Key("gradient", position)] = _line_of(list(node.users))

    @contextlib.contextmanager
    def comparing(self, part: str) -> Iterator[dict[str, Any]]:
        """Run a comparison out of the program's sight. It puts its outcome into the dictionary, if it has one.

        Whatever goes wrong inside makes the verdict unknown, since the program itself must go on.
        """
        outcome: dict[str, Any] = {}
        try:
            with unseen():
                yield outcome
        except NotComparable as error:
            outcome = {"verdict": "unknown", "reason": str(error)}
        except Exception as error:
            message = str(error).strip().partition("\n")[0][:160]
            outcome = {
                "verdict": "unknown",
                "reason": f"running it in eager mode raised {type(error).__name__}: {message}",
            }
        if outcome:
            self.has_differed |= outcome["verdict"] == "differs"
            events.note("compared", function=self._graph.function, part=part, **outcome)

    def outcome_of(
        self, comparison: Comparison, stages: Mapping[Key, str], names: Mapping[Key, str] | None = None
    ) -> dict[str, Any]:
        """Return the fields of a comparison's event. `names` are better ones for some results."""

        def name_of(key: Key) -> str:
            return (names or {}).get(key) or self.name_of(key)

        doubts = [f"{name_of(key)} {predicate}" for key, predicate in comparison.doubts.items()]
        if comparison.differences:
            wrong = [self._wrong(name_of(found.key), found, stages.get(found.key)) for found in comparison.differences]
            return {"verdict": "differs", "wrong": wrong, "wrappers": self._graph.wrappers, "doubts": doubts}
        if doubts:
            return {"verdict": "unknown", "reason": doubts[0], "doubts": doubts}
        return {"verdict": "same", "elements": comparison.elements}

    def _wrong(self, name: str, difference: Difference, stage: str | None) -> dict[str, Any]:
        """Return the fields of a `value_verdicts.WrongResult`."""
        function = self._graph.function
        at = self._lines.get(difference.key) or line_at(function["path"], function["line"])
        return {
            "output": name,
            "expected": difference.expected,
            "actual": difference.actual,
            "element": difference.element or [],
            "kind": "interface" if difference.element is None else "value",
            "differing": difference.differing,
            "compared": difference.compared,
            "inputs": "the program's own",
            "user_source": f"{at['path']}:{at['line']}: {at['code']}",
            "stage": stage,
        }

    def name_of(self, key: Key) -> str:
        if key.kind == "output":
            return f"output {key.position}"
        name = self._input_names[key.position] if key.position < len(self._input_names) else "a constant"
        return f"the gradient of {name}" if key.kind == "gradient" else f"input {name}"


def _name_of(placeholder: torch.fx.Node) -> str:
    """Turn Dynamo's `L['self']._modules['fc']._parameters['weight']` into `self.fc.weight`."""
    source = getattr(placeholder.meta.get("grapharg"), "source", None)
    if source is None:
        return str(placeholder.name)
    return _MEMBER.sub(r".\1", _VARIABLE.sub(r"\1", expression_of(source)))


def _line_of(nodes: list[Any]) -> Any:
    """Return the innermost line of the user's that made the first of these nodes which has one."""
    for node in nodes:
        stack = getattr(node, "meta", {}).get("stack_trace") or ""
        for path, number in reversed(_FRAME.findall(stack)):
            if is_users_file(path):
                return line_at(path, int(number))
    return None
