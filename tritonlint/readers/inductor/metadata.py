"""Reads what a kernel's decorator and parameter list declare, into one form for every release."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from tritonlint.core.graph.facts import Constant
from tritonlint.core.syntax.literals import (
    Call,
    Data,
    Key,
    as_integer,
    as_mapping,
    as_sequence,
    names_read,
    read_literal,
)
from tritonlint.core.syntax.outline import Statement
from tritonlint.readers.inductor.releases import Release, Releases, releases_of

_HEURISTIC = re.compile(
    r"@(?:\w+\.)*(pointwise|reduction|persistent_reduction|cooperative_reduction|split_scan|template|foreach"
    r"|user_autotune|fixed_config)\("
)
_REDUCTION_HINT = re.compile(r"reduction_hint=ReductionHint\.(\w+)")
_NUMEL = re.compile(r"([xyzr]|[rz]\d+_)numel")
_STATED_NUMBER = re.compile(r"(\w+numel|\w*BLOCK\w*)(?: ?: tl\.constexpr)? = (\d{1,40})")
Setting = Mapping[str, Constant]  # values for constexprs


class Target(NamedTuple):
    """The device that a kernel was generated for, as far as its decorator says."""

    type: str | None
    number: int | None
    capability: int | None
    processors: int | None


class Decorator(msgspec.Struct, frozen=True, eq=False):
    """The contents of `@triton_heuristics.NAME(...)`, with what the kernel's own text adds."""

    heuristic: str  # empty if the decorator is missing
    releases: Releases
    params: tuple[str, ...]
    constexprs: frozenset[str]
    signature: dict[str, str]
    constants: dict[str, Data]
    size_hints: dict[str, int]
    divisible_by_16: frozenset[str]
    device: Target
    inductor: Mapping[Key, Data]  # all of `inductor_meta`
    configs: tuple[Setting, ...]  # of a user's kernel, or a fixed one
    pinned: Setting  # the configuration that its module's `KERNEL_CONFIGS` gives it
    native_matmul: bool
    has_autotune_hints: bool
    reduction_hint: str  # such as INNER, or empty
    names: frozenset[str]  # the names that the decorator's expressions read
    stated: dict[str, int]  # sizes and blocks that the body's top level sets to a literal

    @property
    def is_tiled(self) -> bool:
        """Whether Inductor laid its lanes over axes. Templates and users' kernels index as they please."""
        return self.heuristic not in ("template", "user_autotune")


def heuristic_of(function: Statement) -> Statement | None:
    return next((line for line in function.decorators if _HEURISTIC.match(line.text)), None)


def read_decorator(function: Statement, newest: Release, pinned: Setting) -> Decorator:
    """`newest` is the last release that the kernel's module allows. Raises Unparsable."""
    declared = function.nodes[0].args
    params = tuple(param.name for param in declared)
    line = heuristic_of(function)
    call = read_literal(line.code) if line else None
    name, keywords = (call.name, call.keywords) if isinstance(call, Call) else ("", {})
    triton = as_mapping(keywords.get("triton_meta", keywords.get("meta")))
    by_position: dict[Data | Key, str] = dict(enumerate(params))

    def by_name(table: Data) -> dict[str, Data]:
        """Up to torch 2.5 these tables go by position."""
        return {by_position.get(key, str(key)): value for key, value in as_mapping(table).items()}

    hinted = (at for at in _divisible(triton.get("configs")) if isinstance(at, int))
    stated = (_STATED_NUMBER.fullmatch(line.text) for line in function.body)
    return Decorator(
        heuristic=name,
        releases=releases_of(line.text if line else "", function.text, newest),
        params=params,
        constexprs=frozenset(param.name for param in declared if param.args[0].dotted().endswith("constexpr")),
        signature={name: str(spelled) for name, spelled in by_name(triton.get("signature")).items()},
        constants=by_name(triton.get("constants")),
        size_hints=_size_hints(keywords.get("size_hints"), params),
        divisible_by_16=frozenset(by_position[at] for at in hinted if at in by_position),
        device=_target(triton),
        inductor=as_mapping(keywords.get("inductor_meta")) or triton,
        configs=tuple(filter(None, map(_config, as_sequence(keywords.get("configs")) or [keywords.get("config")]))),
        pinned=pinned,
        native_matmul=bool(triton.get("native_matmul")),
        has_autotune_hints=line is not None and "AutotuneHint." in line.text,
        reduction_hint="".join(_REDUCTION_HINT.findall(line.text)[:1]) if line else "",
        names=names_read(line.code) if line else frozenset(),
        stated={found[1]: int(found[2]) for found in stated if found},
    )


def _target(triton: Mapping[Key, Data]) -> Target:
    device = triton.get("device")
    given = device.keywords if isinstance(device, Call) else {"type": triton.get("device_type"), "index": device}
    numbers = (as_integer(given.get(key)) for key in ("index", "cc", "multi_processor_count"))
    return Target(None if given.get("type") is None else str(given["type"]), *numbers)


def plain_values(table: Data) -> dict[str, Constant]:
    """Keeps the entries of a dict whose values are numbers, strings or None."""
    pairs = as_mapping(table).items()
    return {str(key): value for key, value in pairs if value is None or isinstance(value, int | float | str)}


def _config(entry: Data) -> Setting:
    return plain_values(next(iter(entry.args), None) if isinstance(entry, Call) else entry)


def axis_prefixes(params: tuple[str, ...]) -> list[str]:
    """Names a kernel's axes after its counts, so `xnumel` and `r0_numel` give `x` and `r0_`."""
    return [found[1] for name in params if (found := _NUMEL.fullmatch(name))]


def _size_hints(hints: Data, params: tuple[str, ...]) -> dict[str, int]:
    """Up to torch 2.5 the hints are a list, in the order of the parameters."""
    if listed := as_sequence(hints):
        prefixes = axis_prefixes(params) or [prefix for prefix in "zyxr" if f"{prefix.upper()}BLOCK" in params]
        hints = dict(zip(prefixes, listed, strict=True)) if len(prefixes) == len(listed) else {}
    named = ((prefix, hint) for prefix, hint in as_mapping(hints).items() if prefix and isinstance(prefix, str))
    return {prefix: hint for prefix, hint in named if isinstance(hint, int) and hint > 0}


def _divisible(configs: Data) -> tuple[Data, ...]:
    """Lists the positions of the arguments that are declared multiples of 16, in any of the three spellings."""
    entry = next(iter(as_sequence(configs)), None)
    if isinstance(entry, Call):
        if entry.name == "from_dict" and entry.args:
            return as_sequence(as_mapping(as_mapping(entry.args[0]).get("arg_properties")).get("tt.divisibility"))
        return as_sequence(entry.keywords.get("divisible_by_16"))
    hinted = (key for key, hints in as_mapping(entry).items() if ("tt.divisibility", 16) in as_sequence(hints))
    return tuple(at for key in hinted for at in as_sequence(key)[:1])
