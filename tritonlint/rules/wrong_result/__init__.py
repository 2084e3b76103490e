"""wrong-result: compiled code does not compute what its graph, or eager mode, says.

With `--values`, `values/lint` finds the differences. The check here needs no option and no torch: it holds the dtype
and shape of each returned tensor against the annotation in the post-grad graph. `wording` makes an issue of either.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.core.graph.dtypes import DType, torch_name
from tritonlint.core.graph.events import Input, Return
from tritonlint.core.graph.fx import Annotation
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Tensor
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import checks_graph
from tritonlint.rules.repro.evidence import Scene, Unstaged
from tritonlint.rules.wrong_result import evidence as evidence  # so that a finding's evidence can be decoded
from tritonlint.rules.wrong_result.wording import issue_of
from tritonlint.value_verdicts import WrongResult


@checks_graph
def check(graph: Graph) -> Iterator[Issue]:
    signature, returns = graph.model.signature, graph.all(Return)
    if not signature or len(returns) != 1 or len(returns[0].values) != len(signature.outputs):
        return
    # In a log, the graph may be that of another wrapper.
    if not {given.name for given in graph.all(Input) if not given.is_constant} <= set(signature.inputs):
        return
    for number, (value, (name, annotation)) in enumerate(zip(returns[0].values, signature.outputs, strict=True)):
        # What an operator returns is known only from tritonlint's own table, and is torch's business.
        if not (isinstance(value, Tensor) and value.storage.allocated and annotation):
            continue
        if mismatch := _mismatch(value, annotation):
            yield _issue(graph, number, name, *mismatch)


def _mismatch(tensor: Tensor, annotation: Annotation) -> tuple[str, str] | None:
    """Describe what the graph says and what the wrapper returns, if they surely differ."""
    if _is_plain(tensor.dtype) and _is_plain(annotation.dtype) and tensor.dtype is not annotation.dtype:
        assert tensor.dtype and annotation.dtype
        return f"a tensor of {torch_name(annotation.dtype)}", f"a tensor of {torch_name(tensor.dtype)}"
    shape = tensor.known_shape
    if shape is None or not _is_plain(tensor.dtype):
        return None
    # Two spellings of a dynamic size may well be equal, so only numbers are compared.
    pairs = zip(shape, annotation.shape, strict=False)
    is_apart = any(isinstance(ours, int) and isinstance(theirs, int) and ours != theirs for ours, theirs in pairs)
    if is_apart or len(shape) != len(annotation.shape):
        expected, actual = (", ".join(map(str, sizes)) for sizes in (annotation.shape, shape))
        return f"a tensor of shape [{expected}]", f"a tensor of shape [{actual}]"
    return None


def _is_plain(dtype: DType | None) -> bool:
    return dtype is not None and dtype.kind != "?"


def _issue(graph: Graph, number: int, name: str, expected: str, actual: str) -> Issue:
    nodes = (node for printed in graph.model.graphs[:1] for node in printed.nodes)
    node = next((node for node in nodes if node.name == name), None)
    wrong = WrongResult(
        f"output {number}",
        expected,
        actual,
        kind="interface",
        operator=node.operator or None if node else None,
        user_source=str(node.source) if node and node.source else None,
        stage="codegen",
        nodes=(name,),
    )
    return issue_of(wrong, "graph", graph.all(Return)[0].site, Unstaged(Scene(), "add --values to run it"))
