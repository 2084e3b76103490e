"""Hooks Dynamo and Inductor, and notes what becomes of each function that is given to `torch.compile`."""

from __future__ import annotations

import inspect
import itertools
import os
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

from tritonlint.capture import events, settings
from tritonlint.capture.compiled import names
from tritonlint.capture.compiled.graphs import Graph
from tritonlint.capture.patching import wrap
from tritonlint.capture.user_names import is_users_file

_LONGEST_REASON = 200
_NOTHING_TO_COMPILE = re.compile("no content in function call|no ops traced", re.IGNORECASE)


@dataclass
class _Frame:
    """A frame that Dynamo is compiling."""

    function: names.Function
    skipped_because: str | None = None


class _Compiling(threading.local):
    frame: _Frame | None = None


_compiling = _Compiling()
_numbers = itertools.count()
_graphs: dict[str, Graph] = {}  # by Dynamo's compile id, under which Inductor later compiles the backward
_untraced: dict[CodeType, names.Function] = {}  # given to `torch.compile`, and not yet seen by Dynamo


def watch_dynamo(dynamo: ModuleType) -> None:
    output_graph = sys.modules["torch._dynamo.output_graph"].OutputGraph
    wrap(dynamo.eval_frame._TorchDynamoContext, "__call__", _when_on(_decorate))
    wrap(dynamo.convert_frame, "_compile", _when_on(_compile_frame))
    wrap(sys.modules["torch._dynamo.symbolic_convert"].InstructionTranslator, "run", _when_on(_trace))
    wrap(output_graph, "compile_subgraph", _when_on(_end_graph))
    wrap(output_graph, "call_user_compiler", _when_on(_call_backend))


def watch_inductor(output_code: ModuleType) -> None:
    wrap(output_code.CompiledFxGraph, "post_compile", _when_on(_load_wrapper))


def _when_on(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Make a hook step aside while the capture notes no coverage, as during tritonlint's own compilations."""

    def around(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if settings.current().coverage:
            return hook(original, *args, **kwargs)
        return original(*args, **kwargs)

    return around


def _decorate(decorate: Callable[..., Any], context: Any, function: Any) -> Any:
    compiles = type(context).__name__ == "OptimizeContext" and not context.export
    code = names.code_of(function) if compiles else None
    if code:
        names.remember_decorators(function)
    # torch compiles some functions of its own, but no modules.
    if code and code not in _untraced and (is_users_file(code.co_filename) or names.module_of(function) is not None):
        _untraced[code] = names.of_callable(function)
        events.note("decorated", function=_untraced[code])
    compiled = decorate(context, function)
    # A module or a class comes here again with its `forward` or `__call__`.
    if compiles and settings.current().values and inspect.isfunction(compiled):
        from tritonlint.capture.compiled.against_eager import functions

        return functions.watching(compiled)
    return compiled


def _compile_frame(compile_frame: Callable[..., Any], code: CodeType, *args: Any, **kwargs: Any) -> Any:
    _globals, variables, _builtins, _closure, _backend, one_graph = args[:6]
    frame = _Frame(names.of_frame(code, variables))
    outer, _compiling.frame = _compiling.frame, frame
    _note_traced([code])
    try:
        result = compile_frame(code, *args, **kwargs)
    except Exception as error:
        dynamo = sys.modules["torch._dynamo"]
        falls_back = not one_graph and (isinstance(error, dynamo.exc.Unsupported) or dynamo.config.suppress_errors)
        events.note("fell-back" if falls_back else "failed", function=frame.function, reason=_reason(error))
        raise
    finally:
        _compiling.frame = outer
    if frame.skipped_because and getattr(result, "guarded_code", None) is None:
        events.note("fell-back", function=frame.function, reason=frame.skipped_because)
    return result


def _trace(run: Callable[..., Any], translator: Any) -> Any:
    """Keep the reason why Dynamo gives up on a frame, which it only logs."""
    try:
        return run(translator)
    except sys.modules["torch._dynamo.exc"].SkipFrame as error:
        if _compiling.frame and not _NOTHING_TO_COMPILE.search(str(error)):
            _compiling.frame.skipped_because = _reason(error)
        raise
    finally:
        _note_traced(getattr(translator.output.tracing_context, "traced_code", ()))  # with what was inlined


def _note_traced(codes: Any) -> None:
    for code in _untraced.keys() & set(codes):
        events.note("traced", function=_untraced.pop(code))


def _end_graph(compile_subgraph: Callable[..., Any], output: Any, *args: Any, **kwargs: Any) -> Any:
    result = compile_subgraph(output, *args, **kwargs)
    ending = output.compile_subgraph_reason
    # The breaks in torch's own frames, such as those of DistributedDataParallel, are nothing that a user can change.
    stack = [frame for frame in ending.user_stack if is_users_file(frame.filename)]
    if _compiling.frame and ending.graph_break and stack:
        at = names.line_at(stack[-1].filename, stack[-1].lineno or 0)
        events.note("graph-break", function=_compiling.frame.function, at=at, reason=_reason(ending.reason))
    return result


def _call_backend(call_backend: Callable[..., Any], output: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    # torch.export, and operators such as `torch.cond` in eager mode, use Dynamo only to get a graph.
    if _compiling.frame is None or output.export or _is_for_an_operator(output.root_tx.f_code):
        return call_backend(output, module, *args, **kwargs)
    inputs = [node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")]
    is_dynamic = any(type(value).__name__ == "SymInt" for value in inputs)
    graph = Graph(f"{os.getpid()}/{next(_numbers)}", _compiling.frame.function, output.compiler_fn, is_dynamic)
    _graphs[_compile_id()] = graph
    needs_backward = _needs_backward(module, inputs)
    compared = None
    if settings.current().values:
        from tritonlint.capture.compiled.against_eager.calls import ComparedGraph

        compared = ComparedGraph(graph, module, output)
    hits = _autograd_cache_hits()
    compiled = call_backend(output, module, *args, **kwargs)
    graph.is_from_autograd_cache = _autograd_cache_hits() > hits
    events.note(
        "graph", id=graph.id, function=graph.function, backend=graph.backend_name, needs_backward=needs_backward
    )
    # A module of torch's may be only a container, which Dynamo skips on its way to this graph.
    _note_traced([code for code in _untraced if not is_users_file(code.co_filename)])
    return compared.watching(compiled) if compared else compiled


def _is_for_an_operator(code: CodeType) -> bool:
    return f"{os.sep}_higher_order_ops{os.sep}" in code.co_filename or code.co_name == "_flex_attention_hop_wrapper"


def _autograd_cache_hits() -> int:
    counters = sys.modules["torch._dynamo.utils"].counters
    return int(counters.get("aot_autograd", {}).get("autograd_cache_hit", 0))


def _needs_backward(module: Any, inputs: list[Any]) -> bool:
    """Tell whether a graph computes any output that requires a gradient. A view of an input has no backward graph."""
    passed_on = {id(value) for value in inputs} | {id(getattr(value, "_base", None)) for value in inputs}
    passed_on.discard(id(None))
    [output] = module.graph.find_nodes(op="output")
    results = [node.meta.get("example_value") for node in output.all_input_nodes]
    return any(
        getattr(value, "requires_grad", False) and id(value) not in passed_on and id(value._base) not in passed_on
        for value in results
    )


def _load_wrapper(post_compile: Callable[..., Any], compiled: Any, *args: Any, **kwargs: Any) -> Any:
    """Note a graph of Inductor's, which passes here whether it was compiled or found in a cache."""
    if graph := _graphs.get(_compile_id()):
        graph.wrappers.append(compiled.cache_key)
        if compiled.fx_kwargs.get("is_backward"):
            events.note("backward", id=graph.id)
    return post_compile(compiled, *args, **kwargs)


def _compile_id() -> str:
    return str(sys.modules["torch._guards"].CompileContext.current_compile_id())


def _reason(error: object) -> str:
    """Shorten one of Dynamo's messages, which go on with explanations, hints and a stack."""
    text = str(error).strip()
    first = text.partition("\n")[0].strip().rstrip(".:")
    if cause := getattr(error, "inner_exception", None):  # the backend's own error
        first = f"{type(cause).__name__}: {_reason(cause)}"
    elif "Developer debug context:" in text:
        context = text.partition("Developer debug context:")[2].partition("\n")[0].strip()
        first += f" ({context})" if 0 < len(context) < 80 else ""
    return (first or type(error).__name__)[:_LONGEST_REASON]
