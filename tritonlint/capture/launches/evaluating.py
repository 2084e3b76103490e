"""Computes the launches of hand-written kernels on the mock GPU.

The evaluator reads a kernel from the record of a launch, once for each set of types and constexprs, as Triton compiles
it once for each.
"""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tritonlint.capture.launches.calls import Binder, KernelCall
from tritonlint.capture.launches.compiling import FrontEnd
from tritonlint.capture.launches.record import Description
from tritonlint.capture.launches.repeats import key_of
from tritonlint.capture.no_gpu import budget
from tritonlint.capture.no_gpu.launching import Bound, Launch, NotEvaluated, as_argument, at_address, evaluator


class _Specialised(NamedTuple):
    """A kernel for one set of types and constexprs."""

    kernel: Any  # the evaluator's
    entries: list[Any]  # the record's description of each argument
    accessed: Any


class Evaluation:
    """Computes the launches of one `@triton.jit` function."""

    def __init__(self, binder: Binder, front_end: FrontEnd) -> None:
        self._binder, self._front_end = binder, front_end
        self._specialised: dict[Hashable, _Specialised] = {}

    def run(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        """Compute `function[grid](...)`. The grid is among the keywords."""
        launch = Launch(self._binder.function.__name__, [*args, *kwargs.values()])
        launch.run(lambda: self._bind(self._binder.call(args, kwargs)))

    def run_compiled(self, source: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        """Compute a launch of what Triton has compiled from `source`, which is an `ASTSource`."""
        Launch(source.name, values).run(lambda: self._bind(KernelCall(list(values), {}, grid, source)))

    def _bind(self, call: KernelCall) -> Bound:
        given = zip(call.values, self._binder.are_constexpr, strict=True)
        kinds = [value if is_constexpr else _kind(value) for value, is_constexpr in given]
        key = key_of((), kinds, [True] * len(kinds), call.compiled), call.options.get("debug")
        if key not in self._specialised:
            self._specialised[key] = self._specialise(call)
        kernel, entries, accessed = self._specialised[key]
        return Bound(kernel, _arguments(kernel, entries, call), accessed, [int(count) for count in call.grid])

    def _specialise(self, call: KernelCall) -> _Specialised:
        budget.add_for_compilation()
        description = Description(self._binder, self._front_end, is_mocked=True, reads_values=False)
        description.add(call)
        record = json.loads(description.finish())
        record.pop("after_unknown_read", None)  # it runs with what it is given
        kernel = evaluator().RecordedKernel(json.dumps(record))
        entries = list(record["configs"][0]["arguments"].values())
        return _Specialised(kernel, entries, kernel.accessed(_arguments(kernel, entries, call)))


def _arguments(kernel: Any, entries: list[Any], call: KernelCall) -> dict[str, Any]:
    return dict(zip(kernel.names, _given_at_run_time(entries, call.values), strict=True))


def _kind(value: Any) -> Any:
    """Return what Triton compiles a kernel for, of an argument that is no constexpr."""
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), *map(_kind, value)
    if isinstance(value, float):
        return "float"
    if isinstance(value, int):
        return type(value).__name__, value == 1, -(2**31) <= value < 2**31, value < 2**63
    if hasattr(value, "block_shape"):
        return str(value.base.dtype), tuple(value.block_shape)
    return ("tensor", str(value.dtype)) if hasattr(value, "data_ptr") else value


def _given_at_run_time(entries: Iterable[Any], values: Iterable[Any]) -> Iterator[Any]:
    """Yield the arguments that are not compiled in, with tuples spread out, in the order that a record has them in."""
    for entry, value in zip(entries, values, strict=True):
        if entry["kind"] == "tuple":
            yield from _given_at_run_time(entry["items"], value)
        elif entry["kind"] == "tensor" and not hasattr(value, "data_ptr"):
            if (tensor := at_address(value or 0)) is None:
                raise NotEvaluated("a pointer is given as a number that is no address on the GPU")
            yield tensor
        elif entry["kind"] in ("tensor", "descriptor", "number"):
            yield as_argument(value)
