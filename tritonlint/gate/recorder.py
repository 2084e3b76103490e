"""Record the wrappers that Inductor loads in this process, with their guards.

Every wrapper, compiled or found in a cache, passes through `PyCodeCache.load_by_key_path` before it can run or
crash. Inductor's test helpers leave that alone, whereas they replace `save_output_code` and the logger's level.
"""

from __future__ import annotations

import contextlib
import functools
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from tritonlint.gate.after_import import AfterImport
from tritonlint.sources.guards import GuardEntry, read_guards

# Kernels' own files and autotuning candidates are loaded the same way, and lack this.
_SIGN_OF_WRAPPER = b"AsyncCompile()"


@dataclass
class Recording:
    wrappers: dict[str, bytes] = field(default_factory=dict)  # by file name
    guards: set[GuardEntry] = field(default_factory=set)

    def add(self, other: Recording) -> None:
        self.wrappers |= other.wrappers
        self.guards |= other.guards

    def save(self, folder: Path) -> None:
        """Lay the recording out as an Inductor cache."""
        for name, code in self.wrappers.items():
            (folder / name).write_bytes(code)
        for number, entry in enumerate(self.guards):
            if f"{entry.wrapper_stem}.py" in self.wrappers:
                fields = {"cache_key": entry.wrapper_stem, "guards_expr": entry.expression}
                (folder / "fxgraph").mkdir(exist_ok=True)
                (folder / "fxgraph" / f"entry{number}").write_bytes(pickle.dumps(fields))


class Recorder:
    """Copies at once what it sees, since a temporary cache is gone before the test that made it ends."""

    def __init__(self) -> None:
        self.torch_is_unsupported = False
        self._recording = Recording()
        self._undo = contextlib.ExitStack()
        self._undo.callback(AfterImport("torch._inductor.codecache", self._attach).cancel)

    def take(self) -> Recording:
        """What was loaded since the last call."""
        taken, self._recording = self._recording, Recording()
        return taken

    def close(self) -> None:
        self._undo.close()

    def _attach(self, codecache: ModuleType) -> None:
        if not self._wrap(getattr(codecache, "PyCodeCache", None), "load_by_key_path", self._load_module):
            self.torch_is_unsupported = True
        graphs = getattr(codecache, "FxGraphCache", None)
        if hasattr(graphs, "_get_tmp_dir_for_key"):
            for name in ("_save_graph", "_lookup_graph"):
                self._wrap(graphs, name, functools.partial(self._use_graph_cache, graphs))

    def _wrap(self, owner: object, name: str, around: Callable[..., Any]) -> bool:
        if not hasattr(owner, name):
            return False
        self._undo.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, staticmethod(functools.partial(around, getattr(owner, name))))
        return True

    def _load_module(self, load: Callable[..., Any], key: str, path: str, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(OSError):  # Inductor deals with a missing file itself
            code = Path(path).read_bytes()
            if _SIGN_OF_WRAPPER in code:
                self._recording.wrappers[Path(path).name] = code
        return load(key, path, *args, **kwargs)

    def _use_graph_cache(self, graphs: Any, use: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> Any:
        result = use(key, *args, **kwargs)
        with contextlib.suppress(OSError):  # a miss has no folder
            for path in Path(graphs._get_tmp_dir_for_key(key)).iterdir():
                if isinstance(entry := read_guards(str(path)), GuardEntry):
                    self._recording.guards.add(entry)
        return result
