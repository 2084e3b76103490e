"""What a kernel's decorator and parameter list declare, in one form for every release."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ..syntax.kernels import KernelText
from ..syntax.literals import Call, read_literal
from .dialect import NEWEST, Dialect, dialect_of

_NUMEL = re.compile(r"([xyzr]|[rz]\d+_)numel")
_STATIC_NUMBER = re.compile(r"(\w+numel|\w*BLOCK\w*)(?: ?: tl\.constexpr)? = (\d{1,40})")


@dataclass(frozen=True, eq=False)
class KernelMeta:
    heuristic: str  # empty if the decorator is missing
    dialect: Dialect
    params: tuple[str, ...]
    constexprs: frozenset[str]
    signature: dict[str, str]
    constants: dict[str, Any]
    size_hints: dict[str, int]
    divisible_by_16: frozenset[str]
    device_type: str | None
    device_index: int | None
    device_properties: dict[str, Any]
    inductor: dict[str, Any]
    configs: tuple[dict[str, Any], ...]  # of a user's kernel, or a fixed one
    native_matmul: bool
    static_numbers: dict[str, int]  # sizes and blocks that the body's top level sets to a literal

    @property
    def is_tiled_by_inductor(self) -> bool:
        """False for templates and users' kernels, which index as they please."""
        return self.heuristic not in ("template", "user_autotune")

    @property
    def may_be_cuda(self) -> bool:
        """Older releases do not record the device's type."""
        return self.device_type in ("cuda", None)

    @property
    def checks_indices(self) -> bool:
        """Whether `tl.device_assert` is compiled in."""
        on_rocm = self.inductor.get("is_hip") or self.device_type == "hip"
        return self.inductor.get("assert_indirect_indexing") is not False and not on_rocm


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else ()


def read_metadata(kernel: KernelText, newest_release: int = NEWEST) -> KernelMeta:
    """Raises Unparsable."""
    declared = kernel.main.nodes[0].args
    params = tuple(param.value for param in declared)
    decorator = kernel.heuristic
    call = read_literal(decorator.code) if decorator else None
    if not isinstance(call, Call):
        call = Call("", (), {})
    keywords = call.keywords
    triton = _mapping(keywords.get("triton_meta", keywords.get("meta")))

    def by_name(table: Any) -> dict[str, Any]:
        return {params[k] if k in range(len(params)) else k: v for k, v in _mapping(table).items()}

    device = triton.get("device")
    properties = device.keywords if isinstance(device, Call) else {"type": triton.get("device_type"), "index": device}
    statics = (_STATIC_NUMBER.fullmatch(line.text) for line in kernel.main.body)
    return KernelMeta(
        heuristic=call.name,
        dialect=dialect_of(decorator.text if decorator else "", kernel.main.text, newest_release),
        params=params,
        constexprs=frozenset(param.value for param in declared if param.args[0].dotted().endswith("constexpr")),
        signature={name: str(spelled) for name, spelled in by_name(triton.get("signature")).items()},
        constants=by_name(triton.get("constants")),
        size_hints=_size_hints(keywords.get("size_hints"), params),
        divisible_by_16=frozenset(params[at] for at in _divisible(triton.get("configs")) if at in range(len(params))),
        device_type=properties.get("type"),
        device_index=properties.get("index") if isinstance(properties.get("index"), int) else None,
        device_properties=properties,
        inductor=_mapping(keywords.get("inductor_meta")) or triton,
        configs=tuple(filter(None, map(_config, _sequence(keywords.get("configs")) or [keywords.get("config")]))),
        native_matmul=bool(triton.get("native_matmul")),
        static_numbers={found[1]: int(found[2]) for found in statics if found},
    )


def _config(entry: Any) -> dict[str, Any]:
    if isinstance(entry, Call):
        return _mapping(entry.args[0]) if entry.args else {}
    return _mapping(entry)


def axis_prefixes(params: tuple[str, ...]) -> list[str]:
    return [found[1] for name in params if (found := _NUMEL.fullmatch(name))]


def _size_hints(hints: Any, params: tuple[str, ...]) -> dict[str, int]:
    if type(hints) is tuple:
        prefixes = axis_prefixes(params) or [prefix for prefix in "zyxr" if f"{prefix.upper()}BLOCK" in params]
        hints = dict(zip(prefixes, hints, strict=True)) if len(prefixes) == len(hints) else {}
    named = ((prefix, hint) for prefix, hint in _mapping(hints).items() if prefix and isinstance(prefix, str))
    return {prefix: hint for prefix, hint in named if isinstance(hint, int) and hint > 0}


def _divisible(configs: Any) -> tuple[Any, ...]:
    entry = next(iter(_sequence(configs)), None)
    if isinstance(entry, Call):
        if entry.name == "from_dict" and entry.args:
            return _sequence(_mapping(_mapping(entry.args[0]).get("arg_properties")).get("tt.divisibility"))
        return _sequence(entry.keywords.get("divisible_by_16"))
    hinted = (key for key, hints in _mapping(entry).items() if ("tt.divisibility", 16) in _sequence(hints))
    return tuple(key[0] for key in hinted if _sequence(key))
