"""Finds what a failed assert tested: its kernel, its operator, its limit, and the inputs that its values come from.

The log gives the assert's text, such as `index out of bounds: 0 <= tmp4 < 32000`, and in recent releases the kernel's
file. Every launch of a kernel with that text is a suspect, unless some kernel has that file too.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tritonlint.core.aten import calls
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Input, Launch
from tritonlint.core.graph.fx import FxGraph, FxNode
from tritonlint.core.graph.memory import Tensor, tensors_in
from tritonlint.engine.crashes.code import GeneratedCode, Wrapper, file_name, line_of_node, operator_of
from tritonlint.engine.crashes.kernel_flow import Assert
from tritonlint.engine.crashes.origins import Origin, Read, reads_of
from tritonlint.readers.crash_logs.scanner import LoggedCrash
from tritonlint.results import Suspect

_INDEXING = re.compile(r"aten\.(?:_unsafe_(?:masked_)?)?(?:embedding|gather|index|scatter|take|put|nll_loss|upsample)")
_INDEX_PARAMETERS = ("indices", "index", "target")
_MOST_NAMED = 4  # of inputs, and of the steps from them


def in_kernels(crash: LoggedCrash, code: GeneratedCode) -> Iterator[Suspect]:
    """Yield the launches whose assert may be the one that failed. Without its text, that is any assert."""
    condition = crash.details.get("condition", "")
    # Without the assert's own line, the file is only where the traceback went through.
    name = file_name(crash.generated.path) if crash.generated and condition else None
    has_file = name is not None and any(code.wrappers(lambda document: name in document.text))
    for wrapper in code.wrappers(lambda document: "device_assert" in document.text and condition in document.text):
        for launch in wrapper.graph.all(Launch):
            for failed in wrapper.flow_of(launch).asserts:
                if condition and failed.message.removeprefix("index out of bounds: ") != condition:
                    continue
                if not has_file or wrapper.file_of(launch.kernel) == name:
                    yield _of_launch(wrapper, launch, failed, "has this assert" if condition else "has an assert")


def in_operators(operators: str, code: GeneratedCode) -> Iterator[Suspect]:
    """Yield the calls that leave one of these operators to torch's own kernel."""
    for wrapper in code.wrappers(lambda document: re.search(operators.replace("$", r"\b"), document.text)):
        for call in wrapper.graph.all(ExternCall):
            if calls.is_torchs_own(call) and re.search(operators, operator_of(call)):
                indices = tensors_in([call.arguments.get(name) for name in _INDEX_PARAMETERS])
                reads = [Read(call, tensor, tensor.dtype or tensor.storage.unit) for tensor in indices]
                suspect = wrapper.suspect(call, "is called here, unless the assert failed in eager code")
                yield _with_origin(wrapper, suspect, wrapper.origins.of(reads))


def _of_launch(wrapper: Wrapper, launch: Launch, failed: Assert, reason: str) -> Suspect:
    reads = reads_of(launch, wrapper.flow_of(launch).sources_of_assert(failed))
    origin = wrapper.origins.of(reads)
    suspect = _with_origin(wrapper, wrapper.suspect(launch, reason, failed.statement.line), origin)
    if not failed.message.startswith("index out of bounds"):
        asserting = [node for node in wrapper.fx.nodes if node.operator == "aten._assert_async"]
        return replace(suspect, user_source=_lines(asserting) or suspect.user_source)
    if not reads:
        suspect = replace(suspect, reason=f"{reason}, on an index that it computes from positions and sizes alone")
    limit = failed.message.rpartition(" < ")[2] if " < " in failed.message else ""
    nodes = _indexing_nodes(wrapper, launch, limit, origin)
    return replace(
        suspect,
        operator=" or ".join(_operators(wrapper, launch, nodes)) or None,
        limit=_limit(wrapper, launch, limit) if limit else None,
        user_source=_lines(nodes) or suspect.user_source,
    )


def _lines(nodes: list[FxNode]) -> str:
    return " or ".join(list(dict.fromkeys(filter(None, map(line_of_node, nodes))))[:_MOST_NAMED])


def _with_origin(wrapper: Wrapper, suspect: Suspect, origin: Origin) -> Suspect:
    inputs = list(origin.inputs.items())[:_MOST_NAMED]
    steps = list(dict.fromkeys(map(wrapper.name_of, origin.steps)))[:_MOST_NAMED]
    return replace(suspect, inputs=tuple(wrapper.described(*given) for given in inputs), computed_by=tuple(steps[::-1]))


def _indexing_nodes(wrapper: Wrapper, launch: Launch, limit: str, origin: Origin) -> list[FxNode]:
    """Narrow the graph's indexing operators down to the one whose index an assert tests."""
    fragment = wrapper.fragments.get(launch.kernel.name, FxGraph(""))
    graph = wrapper.fx if wrapper.fx.nodes else fragment
    shapes = {node.name: list(map(str, node.annotation.shape)) for node in graph.nodes if node.annotation}
    from_inputs = graph.computed_from(given.name for given in origin.inputs)
    storages = {argument.value.storage for argument in launch.arguments.values() if isinstance(argument.value, Tensor)}
    passed = {given.name for given in wrapper.graph.all(Input) if getattr(given.value, "storage", None) in storages}
    # A kernel that several layers share has the fragment of the first.
    is_first = launch is next(other for other in wrapper.graph.all(Launch) if other.kernel is launch.kernel)
    tests: list[Callable[[FxNode], object]] = [
        lambda node: is_first and any(node.name == fused.name for fused in fragment.nodes),
        lambda node: any(node.target == fused.target for fused in fragment.nodes),
        lambda node: limit in shapes.get(node.operands[0], ()),
        lambda node: from_inputs.intersection(node.operands[1:]),
        lambda node: node.operands[0] in passed,
    ]
    nodes = [node for node in graph.nodes if node.operands and _INDEXING.match(node.operator)]
    for test in tests:
        nodes = list(filter(test, nodes)) or nodes
    return nodes


def _operators(wrapper: Wrapper, launch: Launch, nodes: list[FxNode]) -> Iterable[str]:
    """Prefer the operator that the model called, such as `nll_loss_forward`, to the `gather` that it became."""
    called = [op for op in wrapper.program.provenance(launch.kernel, launch).aten_ops if _INDEXING.match(op)]
    lowered = list(dict.fromkeys(node.operator for node in nodes))
    if not set(lowered) <= {"aten.gather", "aten.scatter"}:  # which is all that a loss becomes
        called = [op for op in called if "nll_loss" not in op]
    return [op for op in lowered if op in called] or called or lowered


def _limit(wrapper: Wrapper, launch: Launch, limit: str) -> str:
    """Spell a limit such as `ks0` in the wrapper's sizes, and say what those stand for."""
    given = {name: argument.value for name, argument in launch.arguments.items() if sizes.is_size(argument.value)}
    used = {name: given[name] for name in re.findall(r"\w+", limit) if name in given}
    text = re.sub(r"\w+", lambda word: _bracketed(used.get(word[0], word[0]), is_alone=word[0] == limit), limit)
    for symbol in sorted({symbol for size in used.values() for symbol in sizes.names_in(size)}):
        if meaning := wrapper.size_names.explanation(symbol):
            example = wrapper.graph.symbols[symbol].example
            text += f"; {symbol} is {meaning}" + ("" if example is None else f", which was {example:,} when compiled")
    return text


def _bracketed(size: object, is_alone: bool) -> str:
    return str(size) if is_alone or re.fullmatch(r"\w+", str(size)) else f"({size})"
