"""Turns a difference between a graph and its wrapper into a wrong result, with all that is known of its cause."""

from __future__ import annotations

import base64
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tritonlint.core.graph.dtypes import BF16, FP16
from tritonlint.core.graph.events import Launch
from tritonlint.core.graph.fx import FxNode
from tritonlint.value_verdicts import Kind, WrongResult
from tritonlint.values.compare.outputs import described
from tritonlint.values.compare.restaging import staged_inputs, staged_sample
from tritonlint.values.compare.sides import Case, Mode, Output, Run, Stop
from tritonlint.values.compare.verdicts import Difference
from tritonlint.values.compare.wrapper_side import WrapperRun, WrapperSide
from tritonlint.values.evaluate import numbers
from tritonlint.values.evaluate.backward_slice import Link, Trail
from tritonlint.values.evaluate.failures import Crash, Unevaluated
from tritonlint.values.evaluate.options import Rounding
from tritonlint.values.reference.compilation import Compilation
from tritonlint.values.reference.graph_side import GraphSide
from tritonlint.values.reference.kernels_at_fault import StepSearch, WrongStep, nodes_of
from tritonlint.values.reference.operators import allowed
from tritonlint.values.reference.operators.tensors import Value
from tritonlint.values.reference.operators_at_fault import first_wrong_node
from tritonlint.values.reference.recording import Recording, agree
from tritonlint.values.reference.stages import is_as_in_eager_mode, pass_at_fault

_MOST_STAGED_BYTES = 4 << 20
_UPDATES_IN_TURN = (
    "one item of an in-place `_foreach_` call reads another that it has updated, which the graph does not show: "
    "use `tritonlint run --values`"
)


class WrongGraph(Exception):
    """The wrapper differs from its graph where the graph differs from the model, so the difference tells nothing."""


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
    wrong = replace(wrong, staging=_staging(graph.compilation, case, output), graph="given", stage="inductor")
    if output is None:
        return wrong
    with suppress(Unevaluated, Stop, Crash, MemoryError):  # the difference stands without its explanation
        given, post_grad = Recording(graph, case, mode), None
        if not graph.compilation.is_given:
            wrong, post_grad = replace(wrong, graph="post-grad"), given
        elif graph.compilation.post_grad:
            with suppress(Unevaluated, Stop):
                post_grad = Recording(replace(graph, graph=graph.compilation.post_grad), case, mode)
        if post_grad and not _agrees(found, output, given, post_grad):
            fault = pass_at_fault(given, post_grad, output)
            if found.after != "undefined" and is_as_in_eager_mode(fault, post_grad):
                raise WrongGraph(_UPDATES_IN_TURN)
            wrong = replace(
                wrong, stage="post-grad", graph_pass=fault.graph_pass, switch=fault.switch, nodes=fault.nodes
            )
            wrong = _at_node(wrong, fault.node, graph.compilation)
            return _at_last_writer(wrong, wrapper.run(case, mode, keeps_steps=True), output, given)
        recording = post_grad or given
        wrong = replace(wrong, stage="codegen" if post_grad else "inductor")
        if last := recording.node_of(output):
            wrong = replace(wrong, nodes=(last.name,))
            if found.kind == "interface":
                return _at_node(wrong, last, graph.compilation)
            run = wrapper.run(case, mode, keeps_steps=True)
            trace = _in_the_code if found.kind == "value" else _at_a_cast
            return trace(wrong, run, output, recording, last, graph.compilation)
    return wrong


def _element_of(wrong: Difference | WrongResult, run: Run, output: Output) -> int:
    return int(np.ravel_multi_index(wrong.element, run.view(output).shape)) if wrong.element else 0


def _agrees(found: Difference, output: Output, given: Recording, post_grad: Recording) -> bool:
    """Whether the post-grad graph still gives what the given one does, where the wrapper does not."""
    if output.number >= len(post_grad.run.inputs if output.is_input else post_grad.run.returned):
        return False
    if described(given.run.value(output)) != described(post_grad.run.value(output)):
        return False
    if found.kind == "interface":
        return True
    element = np.array([_element_of(found, given.run, output)])
    return bool(agree(*(recording.run.read(output, element)[0] for recording in (given, post_grad))).all())


def _at_node(wrong: WrongResult, node: FxNode | None, compilation: Compilation) -> WrongResult:
    if node is None:
        return wrong
    source = compilation.source_of(node)
    if node.target == "operator.getitem":
        graphs = filter(None, (compilation.post_grad, compilation.reference))
        node = next(maker for graph in graphs for maker in graph.nodes if maker.name == node.operands[0])
    return replace(wrong, operator=node.operator or None, user_source=source and "{}:{}: {}".format(*source))


def _at_step(wrong: WrongResult, run: WrapperRun, step: WrongStep) -> tuple[WrongResult, list[Link]]:
    """Points at a step's last store to a wrong element. Also returns its operations on the way there."""
    steps, links = run.machine.steps or [], []
    event = steps[step.position].event
    run.machine.steps = [steps[step.position]]
    with suppress(Unevaluated, Crash):
        links = Trail(run.machine, step.view, step.element).links
    wrong = replace(wrong, launch_line=event.site.statement.line)
    if isinstance(event, Launch):
        store = max(links, key=lambda link: link.order).site if links else None
        wrong = replace(wrong, kernel=event.kernel.name, line=store.statement.line if store else None)
    return wrong, links


def _at_last_writer(wrong: WrongResult, run: WrapperRun, output: Output, recording: Recording) -> WrongResult:
    last = recording.node_of(output)
    if last and wrong.kind != "interface":
        with suppress(Unevaluated, Crash):
            search = StepSearch(run.machine, run.view(output), _element_of(wrong, run, output), recording, last)
            if step := search.first_wrong() if wrong.kind == "value" else search.last_writer():
                return _at_step(wrong, run, step)[0]
    return wrong


def _at_a_cast(
    wrong: WrongResult, run: WrapperRun, output: Output, recording: Recording, last: FxNode, compilation: Compilation
) -> WrongResult:
    """Of a loss of precision only the last kernel is known, and of a cast that it may be the last one."""
    casts = [node for node in recording.behind(last) if _narrows(node, recording)] if wrong.kind == "cast" else []
    if casts:
        nodes = recording.behind(last, frozenset(casts[-1].operands))
        wrong = _at_node(replace(wrong, nodes=tuple(node.name for node in nodes)), casts[-1], compilation)
    return _at_last_writer(wrong, run, output, recording)


def _in_the_code(
    wrong: WrongResult, run: WrapperRun, output: Output, recording: Recording, last: FxNode, compilation: Compilation
) -> WrongResult:
    """Finds the first kernel and the first operator that go wrong. `last` is the output's node."""
    element = _element_of(wrong, run, output)
    step = StepSearch(run.machine, run.view(output), element, recording, last).first_wrong()
    if step is None:  # nothing writes the element
        node = first_wrong_node(recording, last, element, recording.behind(last), [])
        return _at_node(replace(wrong, nodes=(node.name, last.name)), node, compilation)
    fused = recording.behind(step.node, step.right)
    event = (run.machine.steps or [])[step.position].event
    wrong, links = _at_step(replace(wrong, nodes=tuple(node.name for node in fused)), run, step)
    if links and isinstance(event, Launch):
        node = first_wrong_node(recording, step.node, step.element, fused, links)
    else:
        node = next((node for node in reversed(fused) if node.operator not in ("", *allowed.VIEWS)), step.node)
    # A kernel that overwrites a buffer which is still needed computes none of the nodes that the element comes from.
    own = [node.name for node in nodes_of(event, compilation.graph) if node.name in recording.nodes]
    if own and {node.name for node in fused}.isdisjoint(own):
        node, wrong = recording.nodes[own[-1]], replace(wrong, nodes=(*wrong.nodes, *own))
    elif own and node.name not in own and sum(not link.is_position for link in links) == 1:
        # Only the store touches memory, so one of the kernel's nodes has dropped an operand, which is never computed.
        node = next(candidate for candidate in fused if candidate.name in own)
    return _at_node(wrong, node, compilation)


def _narrows(node: FxNode, recording: Recording) -> bool:
    value = recording.values[node.name]
    return node.operator in allowed.CASTS and isinstance(value, Value) and value.dtype in (FP16, BF16)


def _staging(compilation: Compilation, case: Case, output: Output | None) -> dict[str, Any] | None:
    """An input that was not drawn has the bytes of its storage under "data". If those are too many, nothing is kept."""
    inputs = staged_inputs(compilation.graph, compilation.inputs, case.sizes)
    views, given = compilation.views(case.sizes), case.sample.given
    if sum(len(cells) * views[number].dtype.size for number, cells in given.items()) > _MOST_STAGED_BYTES:
        return None
    for staged in inputs:
        if isinstance(number := staged.get("number"), int) and number in given:
            staged["data"] = base64.b64encode(numbers.to_bits(given[number], views[number].dtype).tobytes()).decode()
    return {
        "inputs": inputs,
        "sample": staged_sample(case.sample),
        "output": (output.is_input, output.number) if output else None,
    }
