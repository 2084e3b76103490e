"""Every function of plain Triton, by the name that `names.canonical` gives it.

A tensor's methods are under `tl.tensor`, a type's under `tl.dtype` and a descriptor's under `tl.tensor_descriptor`.
"""

from __future__ import annotations

from tritonlint.core.language.library import (
    classes,
    compile_time,
    debugging,
    descriptors,
    elementwise,
    layout,
    memory,
    reductions,
    standard,
)
from tritonlint.core.language.values import Function

FUNCTIONS: dict[str, Function] = {
    **elementwise.MATH,
    **elementwise.TL,
    **layout.TL,
    **reductions.TL,
    **memory.TL,
    **descriptors.TL,
    **debugging.TL,
    **compile_time.FUNCTIONS,
    **classes.FUNCTIONS,
    **standard.TL,
}
