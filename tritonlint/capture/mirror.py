"""Copies what Inductor compiles into the capture's folders, whichever cache it went to.

The copy is made at once, since a temporary cache is gone before the command or the test ends. Every Python wrapper,
compiled or found in a cache, passes through `PyCodeCache.load_by_key_path` before it can run or crash. Inductor's
test helpers leave that alone, whereas they replace `save_output_code` and the logger's level.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tritonlint.capture import post_grad, settings, user_names
from tritonlint.capture.inbox import deliver
from tritonlint.capture.patching import after_import, wrap

# Kernels' own files and autotuning candidates are loaded the same way, and lack this.
_SIGN_OF_WRAPPER = re.compile(rb"\A# AOT ID|AsyncCompile\(\)|CppWrapperCodeCache")
_AOT_WRAPPER = "wrapper.cpp"
GUARD_FOLDER = "fxgraph"

torch_is_unsupported = False  # True once a torch without `load_by_key_path` is imported: its wrappers are not seen
# Each is called with every wrapper's path within the folders, in the order of compiling.
listeners: list[Callable[[Path], None]] = []


@functools.cache
def install() -> None:
    after_import("torch._inductor.codecache", _attach)


def _attach(codecache: ModuleType) -> None:
    global torch_is_unsupported
    torch_is_unsupported = not wrap(getattr(codecache, "PyCodeCache", None), "load_by_key_path", _load_module)
    wrap(codecache, "write", _write_source)
    graphs = getattr(codecache, "FxGraphCache", None)
    if hasattr(graphs, "_get_tmp_dir_for_key"):
        for name in ("_save_graph", "_lookup_graph"):
            wrap(graphs, name, functools.partial(_use_graph_cache, graphs))


def _load_module(load: Callable[..., Any], key: str, path: str, *args: Any, **kwargs: Any) -> Any:
    with contextlib.suppress(FileNotFoundError):  # Inductor deals with a missing file itself
        if _SIGN_OF_WRAPPER.search(Path(path).read_bytes()):
            _copy_wrapper(Path(path))
    return load(key, path, *args, **kwargs)


def _write_source(write: Callable[..., tuple[str, str]], *args: Any, **kwargs: Any) -> tuple[str, str]:
    """Copy an AOTInductor wrapper, which is written and never loaded."""
    key, path = write(*args, **kwargs)
    if path.endswith(_AOT_WRAPPER):
        _copy_wrapper(Path(path))
    return key, path


def _use_graph_cache(graphs: Any, use: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> Any:
    """Copy the cache entries of a graph that was saved or looked up, since they hold its guards."""
    result = use(key, *args, **kwargs)
    for entry in Path(graphs._get_tmp_dir_for_key(key)).glob("[!.]*"):  # with a dot: still being written
        _copy(entry, Path(GUARD_FOLDER, *entry.parts[-3:]))
    return result


def _copy_wrapper(wrapper: Path) -> None:
    place = Path(*wrapper.parts[-2:])  # its two-letter folder and its name, as in a cache
    notes = post_grad.describe_graph()
    if names := user_names.describe_compilation():
        notes[user_names.SUFFIX] = names
    _copy(wrapper, place, notes)
    for listener in listeners:
        listener(place)


def _copy(source: Path, place: Path, notes: dict[str, bytes] | None = None) -> None:
    """Copy a file into each folder. Each note goes beside it, under its name with that suffix."""
    for folder in settings.current().folders:
        content, target, is_there = source.read_bytes(), place, False
        with contextlib.suppress(FileNotFoundError):
            is_there = Path(folder, place).read_bytes() == content
            if not is_there:  # AOTInductor lets the user name its files, so two models can share a name
                target = place.parent / hashlib.sha256(content).hexdigest()[:16] / place.name
        for suffix, note in (notes or {}).items():
            deliver(folder, target.with_name(target.name + suffix), note)
        if not is_there:
            deliver(folder, target, content)
