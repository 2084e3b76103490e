"""Matches a launch's arguments to its kernel's parameters, and boils them down to facts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import grids, sizes
from .dtypes import BY_SIGNATURE
from .facts import Buffer, Grid, LaunchFacts
from .metadata import KernelMeta
from .sizes import compute
from .values import Argument, GridCall, Storage, Tensor

_MOST_CONFIGS = 64
_LARGEST_RSPLIT = 64


def bind(
    meta: KernelMeta, positional: list[Argument], keywords: dict[str, Argument]
) -> tuple[dict[str, Argument], tuple[int, int] | None]:
    """The arguments by parameter; or none, with how many were given and expected."""
    tuned = {name for config in meta.configs for name in config}
    named = {name: argument for name, argument in keywords.items() if name in meta.params}
    extra = [str(name) for name in meta.inductor.get("extra_launcher_args") or ()]
    open_params = [name for name in meta.params if name not in named]
    plain = [name for name in open_params if name not in meta.constexprs]
    forms = [plain]
    if meta.heuristic == "user_autotune":
        # Releases differ on whether constexprs, and arguments that are None or 1, are passed.
        passed = [name for name in open_params if name not in tuned]
        forms = [
            plain,
            passed,
            *([n for n in form if meta.constants.get(n, 0) is not None] for form in (plain, passed)),
        ]
        forms.append([name for name in plain if name not in meta.constants and name not in tuned])
    for names in forms:
        if len(names) + len(extra) == len(positional):
            return {**dict(zip((*names, *extra), positional, strict=True)), **named}, None
    return {}, (len(positional), len(plain) + len(extra))


def configurations(meta: KernelMeta) -> list[dict[str, Any]]:
    """The settings of the constexpr parameters that are not left symbolic."""
    configs = list(meta.configs[:_MOST_CONFIGS]) or [{}]
    if "RSPLIT" in meta.params and "RSPLIT" not in configs[0]:
        return [{"RSPLIT": split} for split in _cooperative_splits(meta)]
    return configs


def _cooperative_splits(meta: KernelMeta) -> list[int]:
    """Inductor aims at 64 programs, or in later releases at one for each multiprocessor."""
    processors = meta.device_properties.get("multi_processor_count")
    targets = [
        _LARGEST_RSPLIT,
        1 << (processors.bit_length() - 1) if isinstance(processors, int) and processors > 0 else 128,
    ]
    rows = meta.size_hints.get("x", 1)
    length = max((hint for prefix, hint in meta.size_hints.items() if prefix[0] == "r"), default=_LARGEST_RSPLIT)
    return sorted({max(1, min(length, target // rows, _LARGEST_RSPLIT)) for target in targets}, reverse=True)


def _constants(meta: KernelMeta, config: dict[str, Any], values: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    given = {name: value for name, value in values.items() if name in meta.constexprs and sizes.is_size(value)}
    known = {**meta.constants, **given, **config}
    scalars = (name for name in meta.params if name in known)
    return tuple(
        (n, known[n]) for n in scalars if known[n] is None or isinstance(known[n], str) or sizes.is_size(known[n])
    )


def facts_of(
    meta: KernelMeta, arguments: dict[str, Argument], grid: Any, call: Callable[[Any, Any], Any]
) -> tuple[LaunchFacts, ...]:
    """`grid` is the launch's own grid argument, and `call` runs it if it is one of the wrapper's functions."""
    values = {name: argument.value for name, argument in arguments.items()}
    storages: dict[Storage, int] = {}
    passed = tuple(
        (name, _buffer(value, meta.signature.get(name, "*"), storages) if isinstance(value, Tensor) else value)
        for name, value in values.items()
        if name in meta.params and (isinstance(value, Tensor) or sizes.is_size(value))
    )
    variants = []
    for config in configurations(meta):
        constants = _constants(meta, config, values)
        variants.append(LaunchFacts(passed, constants, _grid(meta, grid, values, {**config, **dict(constants)}, call)))
    return tuple(dict.fromkeys(variants))


def facts_without_launch(meta: KernelMeta) -> tuple[LaunchFacts, ...]:
    """Sizes that the body states still give the grid."""
    return tuple(
        LaunchFacts((), _constants(meta, config, {}), grids.from_metadata(meta, meta.static_numbers, config), False)
        for config in configurations(meta)
    )


def _grid(
    meta: KernelMeta, given: Any, values: dict[str, Any], config: dict[str, Any], call: Callable[[Any, Any], Any]
) -> Grid | None:
    if given is None:
        return grids.from_metadata(meta, values, config)
    if isinstance(given, GridCall):
        return grids.from_call(meta, given)
    return grids.fixed(given if isinstance(given, tuple | list) else call(given, config))


def _buffer(tensor: Tensor, declared: str, storages: dict[Storage, int]) -> Buffer | None:
    if not declared.startswith(("*", "tensordesc")):
        return None
    storage = tensor.storage
    element = tensor.dtype or BY_SIGNATURE.get(declared[1:])
    unit = storage.unit or (None if tensor.dtype else element)
    offset = compute("mul", tensor.offset, element.size) if element else 0 if tensor.offset == 0 else None
    extent = compute("mul", storage.extent, unit.size) if unit and offset is not None else None
    number = storages.setdefault(storage, len(storages))
    return Buffer(number, offset, extent, tensor.dtype, tensor.descriptor)
