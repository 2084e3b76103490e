"""The values of inline assembly that is one PTX instruction on float32, such as `rcp.approx.ftz.f32 $0, $1;`.

Only instructions that err by about two units in the last place at most are here, so the exact value can stand for them,
as it does for a function of libdevice. `sin`, `cos`, `lg2` and `tanh` err by more.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from tritonlint.values.evaluate.numbers import Array

_ONE_INSTRUCTION = re.compile(r"\s*(\w+)(?:\.(?:approx|full|rn|ftz))*\.f32\s+\$0((?:\s*,\s*\$[1-9])+)\s*;\s*")
# Each with the number of its operands.
_INSTRUCTIONS: dict[str, tuple[int, Callable[..., Array]]] = {
    "rcp": (1, np.reciprocal), "sqrt": (1, np.sqrt), "rsqrt": (1, lambda x: 1 / np.sqrt(x)), "ex2": (1, np.exp2),
    "add": (2, np.add), "sub": (2, np.subtract), "mul": (2, np.multiply), "div": (2, np.divide),
    "fma": (3, lambda x, y, z: x * y + z),
}  # fmt: skip


def value_of(text: str, operands: Sequence[Array]) -> Array | None:
    """Returns what the text computes of its operands, which it numbers from 1, or None if that is not known."""
    found = _ONE_INSTRUCTION.fullmatch(text)
    if not found or found[1] not in _INSTRUCTIONS:
        return None
    count, rule = _INSTRUCTIONS[found[1]]
    numbers = [int(digit) for digit in re.findall(r"\d", found[2])]
    if len(numbers) != count or max(numbers) > len(operands):
        return None
    return rule(*(operands[number - 1] for number in numbers))
