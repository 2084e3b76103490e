"""Runs the user's Python function itself, and compares it with Dynamo's graph of it. A difference is Dynamo's fault.

Running a function twice is safe only if all its effects are known, and they are if Dynamo has traced it whole. It can
then change the graph's inputs, which are swapped for copies, and some Python objects, which `python_state` puts back.
If eager mode is about to enter a function that Dynamo did not trace, such as a hook that was added later, it stops.
"""

from __future__ import annotations

import contextlib
import functools
import math
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch
from torch._dynamo import eval_frame
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils._device import DeviceContext
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map_only

from tritonlint.capture.compiled.against_eager.differences import Comparison, Difference, compare, described
from tritonlint.capture.compiled.against_eager.python_state import Changes, SavedObjects
from tritonlint.capture.compiled.against_eager.reference import Key, Reference, Results
from tritonlint.capture.compiled.against_eager.snapshot import NotComparable
from tritonlint.capture.compiled.against_eager.verdicts import Verdicts
from tritonlint.capture.compiled.names import module_of
from tritonlint.capture.user_names import is_users_file

_PLAIN = (bool, int, float, str, type(None))
_IGNORED_LOGGING = ("ignore_logger_methods", "ignore_logging_functions")
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_NO_RESULT = Key("function", 0)
_OF_THE_ORIGINAL = ("grad", "_grad", "_base", "grad_fn", "is_leaf")  # attributes that a copy does not share


class Tracing:
    """What Dynamo has learnt of a frame, as far as it tells whether the frame can run again."""

    def __init__(self, output: Any, module: torch.fx.GraphModule) -> None:
        self.root: CodeType = output.root_tx.f_code
        self.codes = {self.root, *getattr(output.tracing_context, "traced_code", ())}
        self.obstacle = _obstacle(output, module)
        self.changes = Changes(output)


def _obstacle(output: Any, module: torch.fx.GraphModule) -> str | None:
    if output.compile_subgraph_reason.graph_break or output.root_tx.f_code.co_name.startswith("torch_dynamo_resume"):
        return "it has a graph break"
    if output.root_tx.debug_locals or any(getattr(torch._dynamo.config, name, None) for name in _IGNORED_LOGGING):
        return "Dynamo is set to move or drop its logging"
    if output.random_calls:
        return "it draws from Python's `random`"
    if any("Numpy" in _source_kind(node) or "random" in _numpy_module(node) for node in module.graph.nodes):
        return "it takes NumPy arrays, or draws from NumPy's generator"
    if any("triton" in str(node.target) for node in module.graph.nodes if node.op == "call_function"):
        return "it launches a Triton kernel"
    return None


def _source_kind(node: torch.fx.Node) -> str:
    return type(getattr(node.meta.get("grapharg"), "source", None)).__name__


def _numpy_module(node: torch.fx.Node) -> str:
    """Return the module of the function that stands in for one of NumPy's, if the node calls one."""
    home = getattr(getattr(node.target, "f", None), "__module__", None) or ""
    return home if home.startswith("torch._numpy") else ""


class GraphCall(NamedTuple):
    """A call of a graph that has just been compared."""

    tracing: Tracing
    verdicts: Verdicts
    reference: Reference
    expected: Results  # by the graph in eager mode
    actual: Results


@dataclass
class _Running:
    """One call of a compiled function."""

    function: Any
    before: SavedObjects | None = None  # the objects that it changes, as they were
    call: GraphCall | None = None  # of the graph that is all of it


class _Thread(threading.local):
    running: _Running | None = None
    is_eager = False  # while a function runs again, and so must the compiled ones that it calls


_thread = _Thread()


def offer(call: GraphCall) -> None:
    """Hand a graph's call to the compiled function that is running, if that graph is all of the function."""
    running = _thread.running
    if running is None or call.tracing.obstacle:
        return
    with call.verdicts.comparing("function"):
        running.before = call.tracing.changes.save(_entered_by(running.function, call.tracing.root))
        running.call = call


def watching(compiled: Any) -> Any:
    """Wrap what `torch.compile` has made of a function, so that each call is compared once it has returned."""
    function = compiled._torchdynamo_orig_callable

    @functools.wraps(compiled)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _thread.is_eager:
            return function(*args, **kwargs)
        outer = _thread.running
        running = _thread.running = _Running(function)
        try:
            result = compiled(*args, **kwargs)
        finally:
            _thread.running = outer
        if running.call:
            _compare_unseen(running, args, kwargs, result)
        return result

    wrapper: Any = call
    wrapper._torchdynamo_wrapper_id = id(wrapper)  # so that compiling it again finds the user's function
    eval_frame.skip_code(wrapper.__code__)  # for a caller that Dynamo is watching
    return wrapper


def _compare_call(running: _Running, args: Any, kwargs: Any, result: Any) -> None:
    call, before = running.call, running.before
    assert call and before
    has_own_modes = any(not isinstance(mode, DeviceContext) for mode in _get_current_function_mode_stack())
    with call.verdicts.comparing("function") as outcome:
        if has_own_modes or sys.getprofile():
            raise NotComparable("it runs under a TorchFunctionMode or a profiler")
        with call.reference.state.entered():
            copies = call.reference.inputs.copies().values
            swap = _Swap(
                {key: (real, copies[key.position]) for key, real in call.actual.items() if key.kind == "input"}
            )
            with before.restored(), _as_traced(call.tracing), torch._C._EnableTorchFunction(), swap:
                returned = running.function(*args, **kwargs)
        outcome.update(_outcome(call, swap, returned, result))


_compare_unseen = torch._dynamo.disable(_compare_call)


def _entered_by(function: Any, root: CodeType) -> Any:
    """Return the function with the code `root`, if a call of this one does nothing but run it. Raises NotComparable."""
    if (module := module_of(function)) is not None:
        has_hooks = any(getattr(module, name) or getattr(torch.nn.modules.module, f"_global{name}") for name in _HOOKS)
        function = None if has_hooks else module.forward
    if getattr(function, "__code__", None) is not root:
        raise NotComparable("hooks or other functions run around its graph")
    return function


class _Swap(TorchFunctionMode):  # type: ignore[misc]
    """Gives each operator the copy of a graph's input in place of the input."""

    def __init__(self, pairs: dict[Key, tuple[torch.Tensor, torch.Tensor]]) -> None:
        super().__init__()
        self.copies = {key: copy for key, (_, copy) in pairs.items()}
        self._forth = {id(real): copy for real, copy in pairs.values()}
        self._back = {id(copy): real for real, copy in pairs.values()}

    def copy_of(self, value: Any) -> Any:
        return self._forth.get(id(value), value)

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        attribute = getattr(getattr(function, "__self__", None), "__name__", None)
        if getattr(function, "__name__", None) != "__get__" or attribute not in _OF_THE_ORIGINAL:
            args, kwargs = tree_map_only(torch.Tensor, self.copy_of, (args, kwargs))
        result = function(*args, **(kwargs or {}))
        return self._back.get(id(result), result)


class _Untraced(BaseException):
    """Stops eager mode. No `except Exception` of the user's catches it."""


def _answer() -> Any:
    """Stand in for `is_compiling`. This code runs with the globals of `torch.compiler`."""
    return globals()["_tritonlint_is_compiling"]()


@contextlib.contextmanager
def _as_traced(tracing: Tracing) -> Iterator[None]:
    """Let only the code run that Dynamo has traced.

    That code is told that it is being compiled, so that it takes the same branches. torch's eager kernels are not.
    """
    is_users = functools.cache(is_users_file)
    thread = threading.get_ident()

    def check(frame: FrameType, event: str, _argument: object) -> None:
        if event == "call" and frame.f_back and is_users(frame.f_code.co_filename):
            # What torch calls for its own ends, such as sympy or an import, is left to run.
            caller = frame.f_back.f_code
            is_hook = caller.co_filename == torch.nn.modules.module.__file__
            if frame.f_code not in tracing.codes and (is_hook or caller in tracing.codes):
                raise _Untraced(frame.f_code.co_name)

    def is_asked_by_traced_code() -> bool:
        caller = sys._getframe(2)
        while caller.f_code.co_name == "is_compiling" and caller.f_back:  # its older names lead to the new one
            caller = caller.f_back
        return caller.f_code in tracing.codes and threading.get_ident() == thread

    with contextlib.ExitStack() as stack:
        # Their callers may have imported them by name, so it is their code that is replaced.
        torch.compiler._tritonlint_is_compiling = is_asked_by_traced_code
        for question in (torch.compiler.is_compiling, torch.compiler.is_dynamo_compiling):
            stack.callback(setattr, question, "__code__", question.__code__)
            question.__code__ = _answer.__code__
        stack.callback(setattr, _thread, "is_eager", False)
        _thread.is_eager = True
        sys.setprofile(check)
        try:
            yield
        except _Untraced as stop:
            raise NotComparable(f"eager mode calls {stop}, which Dynamo did not trace") from None
        finally:
            sys.setprofile(None)


def _outcome(call: GraphCall, swap: _Swap, returned: Any, result: Any) -> dict[str, Any]:
    """Compare what the function returned in eager mode with `result`, that of the compiled call.

    Each tensor of the graph's is taken as eager mode computes it, so that only Dynamo can make a difference.
    """

    def outside_the_graph(name: str, of_eager: str, of_compiled: str) -> dict[str, Any]:
        comparison = Comparison(0, [Difference(_NO_RESULT, of_eager, of_compiled)], {})
        return call.verdicts.outcome_of(comparison, {_NO_RESULT: "dynamo"}, {_NO_RESULT: name})

    keys = {id(value): key for key, value in call.actual.items() if isinstance(value, torch.Tensor)}
    eager_leaves, compiled_leaves = _leaves(returned), _leaves(result)
    if eager_leaves.keys() != compiled_leaves.keys():
        return outside_the_graph("the result", _outline(returned), _outline(result))
    of_function, names = dict(swap.copies), {}
    for place, eager in eager_leaves.items():
        compiled = compiled_leaves[place]
        if key := keys.get(id(compiled)):
            of_function[key], names[key] = swap.copy_of(eager), f"the result{place}"
        elif not _are_alike(eager, compiled):
            return outside_the_graph(f"the result{place}", _outline(eager), _outline(compiled))
    comparison = compare(call.reference, call.expected, of_function)
    # Here it is the function, and not the graph, that says what is right.
    differences = [found._replace(expected=found.actual, actual=found.expected) for found in comparison.differences]
    stages = {found.key: "dynamo" for found in differences}
    return call.verdicts.outcome_of(comparison._replace(differences=differences), stages, names)


def _leaves(value: Any) -> dict[str, Any]:
    """Return what a container holds, by its place, such as `[0]['logits']`."""
    return {keystr(path): leaf for path, leaf in tree_flatten_with_path(value)[0]}


def _outline(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return described(value)
    if isinstance(value, _PLAIN):
        return repr(value)[:80]
    return f"a {type(value).__name__} with {', '.join(_leaves(value)) or 'nothing in it'}"[:80]


def _are_alike(eager: Any, compiled: Any) -> bool:
    """Compare two values that no graph computed. Objects of other types are not looked into."""
    if isinstance(eager, float) and isinstance(compiled, float):
        return math.isclose(eager, compiled, rel_tol=1e-5) or (math.isnan(eager) and math.isnan(compiled))
    if isinstance(eager, _PLAIN) or isinstance(compiled, _PLAIN):
        return isinstance(eager, _PLAIN) and isinstance(compiled, _PLAIN) and bool(eager == compiled)
    return True
