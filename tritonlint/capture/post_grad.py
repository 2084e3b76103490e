"""Notes the graph that Inductor is generating code from, and its smallest constants, in files beside the wrapper.

A cache entry holds that graph too. But torch writes none for AOTInductor, with its caches turned off, or for a graph
that it cannot hash. And no entry has the constants that Inductor writes into its kernels.
"""

from __future__ import annotations

import base64
import json
import re
import sys
from operator import attrgetter
from typing import Any

# These go after the wrapper's whole file name.
GRAPH_SUFFIX = ".graph"
CONSTANTS_SUFFIX = ".constants"
_MOST_INLINED = 8  # elements, as in `GraphLowering.can_inline_constant`


def describe_graph() -> dict[str, bytes]:
    """Return each file's contents by its suffix. There are none if this thread is not compiling."""
    notes = {}
    try:
        module = sys.modules["torch._inductor.virtualized"].V.graph.module
        text = module.print_readable(print_output=False, include_stride=True, include_device=True)
        notes[GRAPH_SUFFIX] = text.encode(errors="replace")
        if constants := _inlined_constants(module):
            notes[CONSTANTS_SUFFIX] = json.dumps(constants).encode()
    except Exception:  # a hit in torch's cache compiles nothing, and no failure here may stop the user's program
        pass
    return notes


def _inlined_constants(module: Any) -> list[tuple[object, ...]]:
    """List them with the fields of a `StoredTensor`, whose bytes are in base64."""
    torch = sys.modules["torch"]
    listed: list[tuple[object, ...]] = []
    for node in module.graph.nodes:
        value = attrgetter(node.target)(module) if node.op == "get_attr" else None
        if not isinstance(value, torch.Tensor) or value.dim() > 1 or not 0 < value.numel() <= _MOST_INLINED:
            continue
        with sys.modules["torch.utils._mode_utils"].no_dispatch():  # Inductor compiles with fake tensors
            copy = torch.tensor(value.tolist(), dtype=value.dtype, device="cpu")
            data = base64.b64encode(bytes(copy.reshape(-1).view(torch.uint8).tolist())).decode()
        name, dtype = re.sub(r"\W", "_", node.target), str(value.dtype).removeprefix("torch.")
        listed.append((name, dtype, list(copy.shape), copy.stride(), 0, data))
    return listed
