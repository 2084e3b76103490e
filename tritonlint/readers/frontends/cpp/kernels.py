"""Finds the Triton kernels in a C++ wrapper's comments and raw strings, and in the tuning block above it."""

from __future__ import annotations

import re

from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.outline import Embedding, outline
from tritonlint.readers.inductor.kernels import find_kernels
from tritonlint.skips import Skips

_OPENING = re.compile(r"""(?:\w+ = )?async_compile\.triton\(['"](\w+)['"], *r?('''|\"\"\")""")
_STRINGS = Embedding(_OPENING, re.compile(r"""\s*\*/$|\)TRITON"|async_compile\.wait\(|cpp_wrapper_src = """))
_LAUNCHED_NAME = re.compile(r"""['"]kernel_name['"]: ['"](\w+)""")


def kernels_in(lines: list[str], skips: Skips) -> dict[str, KernelText]:
    """By the names that launches give them."""
    starts = [at for at, line in enumerate(lines) if "async_compile" in line and _OPENING.match(line.lstrip())]
    kernels: dict[str, KernelText] = {}
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = next((at + 1 for at in range(start + 1, following) if _closes(lines[at])), following)
        string = outline(lines[start:end], _STRINGS, start + 1)[0]
        named = _LAUNCHED_NAME.search("\n".join(lines[start:end]))
        assigned = lines[start].partition("async_compile")[0].strip(" =")
        string.text = assigned or (named[1] if named else string.text)
        found, _ = find_kernels([string])
        if not found or string.cut_off:
            skips.add(start + 1, f"the source of {string.text} is cut off")
        if found:
            kernels.setdefault(string.text, found[0])
    return kernels


def _closes(line: str) -> bool:
    return line.lstrip().startswith(("''', device_str", "''')", '""", device_str'))
