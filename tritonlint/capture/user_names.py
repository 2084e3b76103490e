"""Notes the user's own names for what Inductor is compiling, which torch stores nowhere.

A wrapper calls its sizes `s52` and `s27`. While it is compiled, torch still knows that `s52` is
`L['tokens'].size()[0]`, and that an export's `Dim` called it `batch`. That goes into a small JSON file beside the
wrapper, together with the user's line that started the compilation.
"""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Any

SUFFIX = ".names"  # after the wrapper's whole file name
_MOST_SOURCES = 8  # of one size; every layer's buffer may share it


def describe_compilation() -> bytes | None:
    """Return the file's contents, or None if this thread is not compiling or has nothing to tell."""
    try:
        graph = sys.modules["torch._inductor.virtualized"].V.graph
        sizes = _sizes_of(graph.sizevars.shape_env)
    except (KeyError, AttributeError):  # a hit in torch's cache compiles nothing, and these fields are torch's own
        return None
    caller = users_frame()
    return json.dumps({"sizes": sizes, "caller": caller}).encode() if sizes or caller else None


def _sizes_of(shape_env: Any) -> dict[str, dict[str, list[str]]]:
    sizes: dict[str, dict[str, list[str]]] = {}
    dims = getattr(shape_env, "source_name_to_debug_name", {})
    for symbol, sources in shape_env.var_to_sources.items():
        # A source's name is a method in some releases.
        names = [source.name() if callable(source.name) else source.name for source in sources[:_MOST_SOURCES]]
        # Of two sizes that turned out to be equal, the wrapper may use either.
        for name in {str(symbol), str(shape_env.replacements.get(symbol, symbol))}:
            if name.isidentifier():
                known = sizes.setdefault(name, {"sources": [], "dims": []})
                known["sources"] += names
                known["dims"] += [dims[source] for source in names if source in dims]
    return sizes


def users_frame() -> tuple[str, int, str] | None:
    """Find the innermost frame that is the user's, and return its file, its line and that line's code."""
    for frame in reversed(traceback.extract_stack()):
        if is_users_file(frame.filename):
            return frame.filename, frame.lineno or 0, frame.line or ""
    return None


def is_users_file(path: str) -> bool:
    """Tell whether a file is neither torch's, the standard library's nor ours."""
    packages = (sys.modules[name].__file__ or "" for name in ("torch", "tritonlint"))
    foreign = tuple(os.path.join(os.path.dirname(file), "") for file in packages)
    is_standard = path.startswith((os.path.dirname(os.__file__), "<"))
    return not path.startswith(foreign) and (not is_standard or "-packages" in path)
