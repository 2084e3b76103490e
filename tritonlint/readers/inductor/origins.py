"""Reads where a kernel came from out of the wrapper's comments: its operators, and the model's line."""

from __future__ import annotations

import re

from tritonlint.core.graph.kernels import Provenance

_ATEN = re.compile(r"Original ATen: \[?([^\]\n]*)")
_NODES = re.compile(r"Source Nodes: \[([^\]\n]*)")
_SOURCE = re.compile(r"""(?:Original path: |File: )(\S+:\d+)|File "([^"\n]+)", line (\d+)""")
_CODE = re.compile(r"code: (.+)")
_RESHAPES_STORAGE = re.compile("as_strided|resize")
_ARANGE_TYPE = re.compile(r"prims\.iota\b.*dtype: torch\.(\w+)")
_LOOK_BACK = 2000


def origin_of(lines: list[str], kernel_name: str, *places: int) -> Provenance:
    """Reads the comments above these lines. Where they disagree, the first line's count."""
    comments = "\n".join(_comments_above(lines, line) for line in places)
    aten, nodes = _ATEN.search(comments), _NODES.search(comments)
    ops = tuple(op.strip() for op in aten[1].split(",") if op.strip()) if aten else ()
    source = None
    if found := _SOURCE.search(comments):
        code = _CODE.search(comments[found.end() :].partition("\n")[0])
        source = (found[1] or f"{found[2]}:{found[3]}") + (f": {code[1].strip()}" if code else "")
    reshapes = _RESHAPES_STORAGE.search(" ".join((*ops, nodes[1] if nodes else "", kernel_name)))
    return Provenance(
        ops, source, bool(reshapes), frozenset(_ARANGE_TYPE.findall(comments)), ", torch.int32)" in comments
    )


def _comments_above(lines: list[str], line: int) -> str:
    """Finds the nearest block of comments above a line, unless another launch or block comes first."""
    found: list[str] = []
    for text in reversed(lines[max(0, line - 1 - _LOOK_BACK) : line - 1]):
        text = text.strip()
        if text.startswith("#"):
            found.append(text)
        elif ".run(" in text or text.startswith(("'''", "tl.", "def ", "with ")) or (found and text):
            break
    return "\n".join(reversed(found))
