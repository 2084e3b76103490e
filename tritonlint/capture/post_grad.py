"""Notes the graph that Inductor is generating code from, in a file beside the wrapper.

A cache entry holds that graph too. But torch writes none for AOTInductor, with its caches turned off, or for a graph
that it cannot hash.
"""

from __future__ import annotations

import sys

SUFFIX = ".graph"  # after the wrapper's whole file name


def print_graph() -> bytes | None:
    """Return the post-grad graph as torch prints it, or None if this thread is not compiling."""
    try:
        module = sys.modules["torch._inductor.virtualized"].V.graph.module
        text: str = module.print_readable(print_output=False, include_stride=True, include_device=True)
    except Exception:  # a hit in torch's cache compiles nothing, and no failure to print may stop the user's program
        return None
    return text.encode(errors="replace")
