"""Asks Triton's own front end whether it accepts a call. That takes milliseconds, where compiling takes seconds.

The analysis knows what Triton refuses for its types and shapes. Only Triton knows which names and keywords the
installed release has, and which globals a kernel may use.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Hashable
from typing import Any, NamedTuple

import triton
from triton._C.libtriton import ir
from triton._utils import find_paths_if, get_iterable_path
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure
from triton.runtime.jit import create_function_from_signature

from tritonlint.capture.launches.calls import KernelCall
from tritonlint.capture.launches.repeats import key_of

_WITHOUT_A_GPU = GPUTarget("cuda", 100, 32)  # it has every type that an older one has
_LONGEST_MESSAGE = 300
# These are read only after the front end, so calls that differ in them get one answer.
_LATER_OPTIONS = ("num_warps", "num_stages", "maxnreg")


class Refusal(NamedTuple):
    error: str  # the name of the exception
    message: str
    source: str = ""  # of the function that it points into, if it does
    line: int = 0  # within that source, from 1


class Answer(NamedTuple):
    refusal: Refusal | None = None
    is_accepted: bool = False  # False too if the front end could not be asked
    makes_pointers: bool = False  # the kernel may cast an integer to a pointer


class _Pointer:
    """Stands for a tensor, of which the front end needs only the type. A fake one has no address to give."""

    def __init__(self, tensor: Any) -> None:
        self.dtype = tensor.dtype

    def data_ptr(self) -> int:
        return 0


class FrontEnd:
    """Triton's front end for one kernel. It is run once for each set of types and constants."""

    def __init__(self, function: Any, *, has_gpu: bool) -> None:
        self._function = function
        self.has_gpu = has_gpu  # Triton has a driver, for a real GPU or the mock
        self._answers: dict[Hashable, Answer] = {}

    def answer(self, call: KernelCall) -> Answer:
        function = self._function
        if call.compiled is not None or not _can_be_compiled(function):
            return Answer(makes_pointers=True)
        target = triton.runtime.driver.active.get_current_target() if self.has_gpu else _WITHOUT_A_GPU
        backend = make_backend(target)
        bind = create_function_from_signature(function.signature, function.params, backend)
        try:
            options = backend.parse_options({"debug": bool(function.debug), **call.options})
            if unknown := [name for name in call.options if name not in vars(options)]:
                return Answer(Refusal("KeyError", f"Triton has no launch option `{unknown[0]}`"))
            given = zip(function.params, call.values, strict=True)
            values, specialisation, _ = bind(
                **{parameter.name: value if parameter.is_constexpr else _stand_in(value) for parameter, value in given}
            )
        except (AssertionError, KeyError, TypeError, ValueError) as error:  # the launch would raise the same
            return Answer(_refusal(error))
        types = [entry[0] for entry in specialisation]
        paths = find_paths_if(types, lambda _, name: name == "constexpr")
        constants = {path: get_iterable_path(list(values.values()), path) for path in paths}
        settings = {name: value for name, value in call.options.items() if name not in _LATER_OPTIONS}
        key = repr((target, types, settings)), key_of((), constants.values(), [True] * len(constants))
        if key not in self._answers:
            # The copy keeps the kernel itself from remembering its globals, which the user may yet change.
            source = ASTSource(copy.copy(function), dict(zip(function.arg_names, types, strict=True)), constants)
            self._answers[key] = _translated(source, backend, target, options)
        return self._answers[key]


def _can_be_compiled(function: Any) -> bool:
    """Return False under Triton's interpreter, where `tl.sum` is no kernel, and for Gluon and `*args`."""
    is_gluon = hasattr(function, "is_gluon") and function.is_gluon()
    has_star = any(part.kind is part.VAR_POSITIONAL for part in function.signature.parameters.values())
    return isinstance(triton.language.sum, triton.JITFunction) and not is_gluon and not has_star


def _stand_in(value: Any) -> Any:
    if isinstance(value, tuple):
        items = map(_stand_in, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return _Pointer(value) if hasattr(value, "untyped_storage") else value


def _translated(source: Any, backend: Any, target: Any, options: Any) -> Answer:
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    arguments = [options, backend.get_codegen_implementation(options), backend.get_module_map(), context]
    if "target" in inspect.signature(source.make_ir).parameters:
        arguments.insert(0, target)
    try:
        source.fn.cache_key  # noqa: B018 - computing it is what refuses a plain Python function
        module = source.make_ir(*arguments)
    except (CompilationError, RuntimeError) as error:
        return Answer(_refusal(error))
    return Answer(is_accepted=True, makes_pointers="tt.int_to_ptr" in str(module))


def _refusal(error: BaseException) -> Refusal:
    """Return the first cause of an error, at the innermost place that is not in Triton's own library."""
    source, line, cause = "", 0, error
    while isinstance(cause, CompilationError):
        if cause.src and hasattr(cause.node, "lineno") and not _is_tritons_own(cause.src):
            source, line = cause.src, cause.node.lineno
        if (earlier := cause.__cause__ or cause.__context__) is None:
            break
        cause = earlier
    text = (cause.error_message or "") if isinstance(cause, CompilationError) else str(cause)
    is_dropped_by_tuners = isinstance(error, CompileTimeAssertionFailure)
    name = type(error if is_dropped_by_tuners else cause).__name__
    return Refusal(name, " ".join(text.split())[:_LONGEST_MESSAGE], source, line)


def _is_tritons_own(source: str) -> bool:
    modules = (triton.language.standard, triton.language.random)
    return any(getattr(value, "src", None) == source for module in modules for value in vars(module).values())
