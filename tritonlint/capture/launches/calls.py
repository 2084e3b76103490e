"""Works out what reaches a kernel's parameters, through its heuristics and under each of its autotuner's configs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import triton
from triton.runtime.autotuner import Autotuner, Heuristics

_NOT_OPTIONS = ("grid", "warmup")


class Tuner(NamedTuple):
    """An autotuner that times several configs, each by running the kernel many times on the real arguments."""

    restores: list[str] | None  # the parameters that it resets between runs; None if a hook of the user's may reset any
    is_tritons: bool  # otherwise it is a subclass, which may not time them at all


class KernelCall(NamedTuple):
    """The arguments of a kernel under one config."""

    values: list[Any]  # one for each parameter
    options: dict[str, Any]  # such as num_warps
    grid: Sequence[Any]
    compiled: Any = None  # the `ASTSource` with its types, constants and hints, if it was compiled before this launch
    tuner: Tuner | None = None


def is_jit(value: object) -> bool:
    return isinstance(value, triton.JITFunction) or type(value).__name__ == "InterpretedFunction"


def compilable(function: Any) -> Any:
    """Return a JITFunction. Under TRITON_INTERPRET, `triton.jit` makes something without source or parameters."""
    return function if isinstance(function, triton.JITFunction) else triton.JITFunction(function.fn, **function.kwargs)


def innermost(kernel: Any) -> Any:
    """Return the `@triton.jit` function under any other decorators, or None if there is none."""
    while kernel is not None and not is_jit(kernel):
        kernel = getattr(kernel, "fn", None)
    return kernel


class Binder:
    """Binds the arguments of a launch to the parameters of one `@triton.jit` function."""

    def __init__(self, function: Any) -> None:
        self.function = compilable(function)
        parameters = self.function.signature.parameters.values()
        self.names = tuple(parameter.name for parameter in parameters)
        self.are_constexpr = tuple(parameter.is_constexpr for parameter in self.function.params)
        self._defaults = [(parameter.name, parameter.default) for parameter in parameters]
        starred = (at for at, parameter in enumerate(parameters) if parameter.kind is parameter.VAR_POSITIONAL)
        self._starred = next(starred, None)  # the position of `*args`

    def values(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        """Return the arguments in the parameters' order. This runs at every launch, so it checks nothing."""
        if self._starred is not None:
            args = (*args[: self._starred], args[self._starred :])
        values = list(args)
        for name, default in self._defaults[len(args) :]:
            values.append(kwargs.get(name, default))
        return values

    def grid(self, values: list[Any], grid: Any) -> Any:
        """Return the grid's extents, by calling it if it is a function of the arguments."""
        return grid(dict(zip(self.names, values, strict=False))) if callable(grid) else grid

    def fits(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> bool:
        """Return whether Python would accept these arguments."""
        try:
            self.function.signature.bind(*args, **{name: kwargs[name] for name in self.names if name in kwargs})
        except TypeError:
            return False
        return True

    def call(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> KernelCall:
        """Bind one call, whose `kwargs` hold the grid too. Raises TypeError if the arguments do not fit."""
        if not self.fits(args, kwargs):
            raise TypeError(f"the arguments do not fit {self.function.__name__}({', '.join(self.names)})")
        values = self.values(args, kwargs)
        options = {name: value for name, value in kwargs.items() if name not in (*self.names, *_NOT_OPTIONS)}
        return KernelCall(values, options, self.grid(values, kwargs["grid"]))

    def every_call(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[KernelCall]:
        """Yield the call under each config, going through the kernel's decorators from the outside in.

        Use each call before asking for the next, since a config's hook may change a descriptor in place.
        """
        if is_jit(kernel):
            yield self.call(args, kwargs)
        elif isinstance(kernel, Autotuner):
            positional = dict(zip(self.names, args, strict=False))
            configs = _pruned_configs(kernel, positional, kwargs)
            tuner = _tuner(kernel, configs) if len(configs) > 1 else None
            for settings in _settings(configs, {**positional, **kwargs}):
                for call in self.every_call(kernel.fn, args, {**kwargs, **settings}):
                    yield call._replace(tuner=tuner)
        else:
            if isinstance(kernel, Heuristics):
                positional = dict(zip(self.names, args, strict=False))
                for name, heuristic in kernel.values.items():
                    kwargs = {**kwargs, name: heuristic({**positional, **kwargs})}
            yield from self.every_call(kernel.fn, args, kwargs)


def _tuner(tuner: Any, configs: list[Any]) -> Tuner:
    has_hook = tuner.user_defined_pre_hook or tuner.user_defined_post_hook or any(config.pre_hook for config in configs)
    restores = None if has_hook else [*tuner.reset_to_zero, *tuner.restore_value]
    return Tuner(restores, is_tritons=type(tuner).run is Autotuner.run)


def _pruned_configs(tuner: Any, positional: dict[str, Any], kwargs: dict[str, Any]) -> list[Any]:
    """Return the configs that the autotuner would try, and leave it as it was."""
    earlier = getattr(tuner, "nargs", None)
    tuner.nargs = positional  # where `prune_configs` looks for them
    try:
        return list(tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs)
    finally:
        tuner.nargs = earlier


def _settings(configs: list[Any], given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the keywords of each config, and leave the arguments as they were."""
    descriptors = [(value, value.block_shape) for value in given.values() if hasattr(value, "block_shape")]
    try:
        for config in configs:
            # Hooks also clear outputs, so they run only where there is a descriptor for them to shape.
            if descriptors and config.pre_hook:
                config.pre_hook({**given, **config.all_kwargs()})
            yield config.all_kwargs()
    finally:
        for descriptor, block_shape in descriptors:
            descriptor.block_shape = block_shape
