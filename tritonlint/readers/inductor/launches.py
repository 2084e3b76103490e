"""Matches a launch's arguments to its kernel's parameters, and lists the settings that it may run with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from tritonlint import limits
from tritonlint.core.graph.facts import Constant, LaunchFacts
from tritonlint.core.graph.sizes import is_size
from tritonlint.core.syntax.literals import as_sequence
from tritonlint.readers.inductor import grids
from tritonlint.readers.inductor.metadata import Decorator, Setting

_LARGEST_RSPLIT = 64
_Given = TypeVar("_Given")


def bind(
    meta: Decorator, positional: Sequence[_Given], keywords: Mapping[str, _Given]
) -> tuple[dict[str, _Given], tuple[int, int] | None]:
    """Returns the arguments by parameter. If their number is wrong, returns none, and the given and expected count."""
    tuned = {name for config in meta.configs for name in config}
    named = {name: argument for name, argument in keywords.items() if name in meta.params}
    extra = [str(name) for name in as_sequence(meta.inductor.get("extra_launcher_args"))]
    open_params = [name for name in meta.params if name not in named]
    plain = [name for name in open_params if name not in meta.constexprs]
    forms = [plain]  # the lists of parameters that the positional arguments may stand for
    if meta.heuristic == "user_autotune":
        # Releases differ on whether constexprs, and arguments that are None or 1, are passed.
        forms.append([name for name in open_params if name not in tuned])
        forms += [[name for name in form if meta.constants.get(name, 0) is not None] for form in forms]
        forms.append([name for name in plain if name not in meta.constants and name not in tuned])
    for names in forms:
        if len(names) + len(extra) == len(positional):
            return {**dict(zip((*names, *extra), positional, strict=True)), **named}, None
    return {}, (len(positional), len(plain) + len(extra))


def configurations(meta: Decorator) -> list[Setting]:
    """Lists the settings of the constexpr parameters that are not left symbolic."""
    configs = list(meta.configs[: limits.CONFIGS])
    if not 0 < len(meta.configs) <= limits.CONFIGS:
        configs.append({})  # past the limit, this leaves the constexprs unknown
    if "RSPLIT" in meta.params and "RSPLIT" not in configs[0]:
        configs = [{"RSPLIT": split} for split in _cooperative_splits(meta)]
    # A pinned configuration that does not compile falls back to the others.
    return [meta.pinned, *configs] if meta.pinned else configs


def _cooperative_splits(meta: Decorator) -> list[int]:
    """Lists the values of RSPLIT. Inductor aims at 64 programs, or in later releases at one a multiprocessor."""
    processors = meta.device.processors or 0
    targets = [_LARGEST_RSPLIT, 1 << (processors.bit_length() - 1) if processors > 0 else 128]
    rows = meta.size_hints.get("x", 1)
    length = max((hint for prefix, hint in meta.size_hints.items() if prefix[0] == "r"), default=_LARGEST_RSPLIT)
    return sorted({max(1, min(length, target // rows, _LARGEST_RSPLIT)) for target in targets}, reverse=True)


def constants(meta: Decorator, config: Setting, values: Mapping[str, object]) -> tuple[tuple[str, Constant], ...]:
    """Collects the parameters that are compiled in: by the decorator, by the launch, or by this configuration."""
    given = {name: value for name, value in values.items() if name in meta.constexprs and is_size(value)}
    known: dict[str, object] = {**meta.constants, **given, **config}
    listed = ((name, known[name]) for name in meta.params if name in known)
    return tuple((name, value) for name, value in listed if value is None or isinstance(value, str) or is_size(value))


def without_launch(meta: Decorator) -> tuple[LaunchFacts, ...]:
    """Makes the facts for a kernel that has no launch. Sizes that its body states still give the grid."""
    return tuple(
        LaunchFacts((), constants(meta, config, {}), grids.from_metadata(meta, meta.stated, config), False)
        for config in configurations(meta)
    )
