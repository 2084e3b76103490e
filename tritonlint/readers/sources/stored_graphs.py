"""Reads what a cache entry keeps of its graph: the two printed forms, the constants' bytes and Inductor's settings.

The graph that Inductor was given is part of the cache's key, and the entry lists the key's parts as debug lines:

    [4z7f...] gm: GraphModule()\\n\\n\\n\\ndef forward(self, arg0_1): ...
    [esst...] inductor_config[emulate_precision_casts]: False

Before torch 2.8 an entry has no graph, but AOTAutograd's cache has the one that it handed to Inductor.

Nothing is unpickled. `pickles.dictionaries_in` only notes which calls a pickle asks for.
"""

from __future__ import annotations

import io
import re
from contextlib import suppress
from typing import NamedTuple

from tritonlint.readers.sources.document import StoredTensor
from tritonlint.readers.sources.pickles import Call, Global, dictionaries_in, opcodes_of, quietly

_GRAPH_LINE = re.compile(r"\[\w*\] gm: ")
_SETTING_LINE = re.compile(r"\[\w*\] inductor_config\[([\w.]+)\]: (.{0,200})")
# A storage is saved as five pickles, then the count of its elements, and then its bytes.
_PICKLES_OF_A_STORAGE = 5
_COUNT_BYTES = 8
_STORAGE_TYPES = {
    "Double": "float64", "Float": "float32", "Half": "float16", "BFloat16": "bfloat16", "Long": "int64", "Int": "int32",
    "Short": "int16", "Char": "int8", "Byte": "uint8", "Bool": "bool", "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}  # fmt: skip


class StoredGraph(NamedTuple):
    """What one CompiledFxGraph holds besides its code. Whatever its release of torch does not store is empty."""

    wrapper_stem: str
    guard: str | None
    given: str
    post_grad: str
    constants: tuple[StoredTensor, ...]
    settings: tuple[tuple[str, str], ...]


def graphs_in_pickle(data: bytes) -> list[StoredGraph]:
    """List the graphs in a pickle. Of one that is damaged, those that come before the damage are listed."""
    graphs = []
    with quietly(), suppress(ValueError, OverflowError):
        for fields in dictionaries_in(opcodes_of(io.BytesIO(data))):
            if isinstance(stem := fields.get("cache_key"), str) and "constants" in fields:
                graphs.append(_graph(stem, fields))
    return graphs


def graphs_of_autograd(data: bytes) -> dict[str, str]:
    """Read an entry of AOTAutograd's cache: its forward and backward graph, each by the key of its FX graph entry."""
    keys = []
    with quietly(), suppress(ValueError, OverflowError):
        for fields in dictionaries_in(opcodes_of(io.BytesIO(data))):
            if "fx_graph_cache_key" in fields:  # the compiled forward graph is pickled first
                keys.append(_text(fields["fx_graph_cache_key"]))
            elif "aot_forward_graph_str" in fields:
                texts = (_text(fields.get(f"aot_{role}_graph_str")) for role in ("forward", "backward"))
                return dict(zip(keys, texts, strict=False))
    return {}


def _graph(stem: str, fields: dict[str, object]) -> StoredGraph:
    listed = fields.get("_fx_graph_cache_debug_lines")
    lines = [line for line in listed if isinstance(line, str)] if isinstance(listed, list) else []
    given = next((line[found.end() :] for line in lines if (found := _GRAPH_LINE.match(line))), "")
    constants = fields["constants"] if isinstance(fields["constants"], dict) else {}
    return StoredGraph(
        stem,
        _text(fields.get("guards_expr")) or None,
        given or graph_in_script(_text(fields.get("runnable_graph_str"))),
        _text(fields.get("inductor_post_grad_graph_str")),
        tuple(tensor for name, value in constants.items() if (tensor := _tensor(name, value))),
        tuple((found[1], found[2]) for found in map(_SETTING_LINE.match, lines) if found),
    )


def graph_in_script(script: str) -> str:
    """Cut the graph out of the script that torch calls `fx_graph_runnable`."""
    start = script.find("class Repro(")
    return script[start:].partition("\ndef load_args(")[0] if start >= 0 else ""


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _tensor(name: str, value: object) -> StoredTensor | None:
    """Read a plain dense tensor. Any other, such as a sparse or a conjugate one, gives None."""
    if isinstance(value, Call) and value.function == Global("torch._utils", "_rebuild_parameter") and value.arguments:
        value = value.arguments[0]
    match value:
        case Call(Global("torch._utils", "_rebuild_tensor_v2"), [storage, int(offset), shape, strides, _, _]):
            dtype = None
        case Call(Global("torch._utils", "_rebuild_tensor_v3"), [storage, int(offset), shape, strides, _, _, named]):
            dtype = str(named.name) if isinstance(named, Global) else ""
        case _:
            return None
    match storage:
        case Call(Global("torch.storage", "_load_from_bytes"), [bytes(saved)]):
            storage_type, data = _storage(saved)
        case _:
            return None
    dtype = storage_type if dtype is None else dtype
    sizes, steps = _counts(shape), _counts(strides)
    if not dtype or sizes is None or steps is None or len(sizes) != len(steps) or offset < 0:
        return None
    return StoredTensor(name, dtype, sizes, steps, offset, data)


def _counts(value: object) -> tuple[int, ...] | None:
    is_valid = isinstance(value, list) and all(type(item) is int and item >= 0 for item in value)
    return tuple(value) if is_valid and isinstance(value, list) else None


def _storage(saved: bytes) -> tuple[str, bytes]:
    """Return the name of a saved storage's dtype, or "" if it states none, and its bytes."""
    file, dtype = io.BytesIO(saved), ""
    for _ in range(_PICKLES_OF_A_STORAGE):
        for name, argument in opcodes_of(file):
            if name == "GLOBAL":
                dtype = _STORAGE_TYPES.get(str(argument).removeprefix("torch ").removesuffix("Storage"), "")
    return dtype, saved[file.tell() + _COUNT_BYTES :]
