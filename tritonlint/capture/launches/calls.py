"""What reaches a kernel's parameters, through its heuristics and under each of its autotuner's configs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import triton
from triton.runtime.autotuner import Autotuner, Heuristics

_NOT_OPTIONS = ("grid", "warmup")


class KernelCall(NamedTuple):
    values: list[Any]  # one for each parameter
    options: dict[str, Any]  # such as num_warps
    grid: Sequence[Any]
    declared: Mapping[str, Any] = {}  # the types that it was compiled for, if that came first


def is_jit(value: object) -> bool:
    return isinstance(value, triton.JITFunction) or type(value).__name__ == "InterpretedFunction"


def compilable(function: Any) -> Any:
    """Under TRITON_INTERPRET, `triton.jit` makes something that knows neither its source nor its parameters."""
    return function if isinstance(function, triton.JITFunction) else triton.JITFunction(function.fn, **function.kwargs)


def innermost(kernel: Any) -> Any:
    """The `@triton.jit` function under any other decorators, or None."""
    while kernel is not None and not is_jit(kernel):
        kernel = getattr(kernel, "fn", None)
    return kernel


class Binder:
    def __init__(self, function: Any) -> None:
        self.function = compilable(function)
        parameters = self.function.signature.parameters.values()
        self.names = tuple(each.name for each in parameters)
        self.are_constexpr = tuple(each.is_constexpr for each in self.function.params)
        self._defaults = [(each.name, each.default) for each in parameters]
        self._starred = next((at for at, each in enumerate(parameters) if each.kind is each.VAR_POSITIONAL), None)

    def values(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        """In the parameters' order, and not yet checked."""
        if self._starred is not None:
            args = (*args[: self._starred], args[self._starred :])
        values = list(args)
        for name, default in self._defaults[len(args) :]:
            values.append(kwargs.get(name, default))
        return values

    def grid(self, values: list[Any], grid: Any) -> Any:
        return grid(dict(zip(self.names, values, strict=False))) if callable(grid) else grid

    def fits(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> bool:
        try:
            self.function.signature.bind(*args, **{name: kwargs[name] for name in self.names if name in kwargs})
        except TypeError:
            return False
        return True

    def call(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> KernelCall:
        """`kwargs` holds the grid too. Raises TypeError."""
        if not self.fits(args, kwargs):
            raise TypeError(f"the arguments do not fit {self.function.__name__}({', '.join(self.names)})")
        values = self.values(args, kwargs)
        options = {name: value for name, value in kwargs.items() if name not in (*self.names, *_NOT_OPTIONS)}
        return KernelCall(values, options, self.grid(values, kwargs["grid"]))

    def every_call(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[KernelCall]:
        """Use each before asking for the next: a config's hook may change a descriptor in place."""
        if is_jit(kernel):
            yield self.call(args, kwargs)
        elif isinstance(kernel, Autotuner):
            for settings in _configs(kernel, dict(zip(self.names, args, strict=False)), kwargs):
                yield from self.every_call(kernel.fn, args, {**kwargs, **settings})
        else:
            for name, heuristic in kernel.values.items() if isinstance(kernel, Heuristics) else ():
                kwargs = {**kwargs, name: heuristic({**dict(zip(self.names, args, strict=False)), **kwargs})}
            yield from self.every_call(kernel.fn, args, kwargs)


def _configs(tuner: Any, positional: dict[str, Any], kwargs: dict[str, Any]) -> Iterator[dict[str, Any]]:
    earlier, tuner.nargs = getattr(tuner, "nargs", None), positional
    try:
        configs = list(tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs)
    finally:
        tuner.nargs = earlier
    given = {**positional, **kwargs}
    blocks = [(each, each.block_shape) for each in given.values() if hasattr(each, "block_shape")]
    try:
        for config in configs:
            # Hooks also clear outputs, so they run only where there is a descriptor for them to shape.
            if blocks and config.pre_hook:
                config.pre_hook({**given, **config.all_kwargs()})
            yield config.all_kwargs()
    finally:
        for descriptor, block in blocks:
            descriptor.block_shape = block
