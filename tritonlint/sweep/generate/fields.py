"""Fills the blanks of a step, so that it fits the tensor `{a}` that it is applied to.

    {a}.{amax|amin}({d}) + {new:s[-1]}    becomes    a1.amin(-2) + a2

`{x|y}` is one of the alternatives, which may be nested. `{new:...}` is a new input whose shape is an expression of `s`,
the shape of `{a}`. Any other blank is a method of `Fields`, and has one value throughout the step.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tritonlint.sweep.generate.steps import EVERY_DTYPE, FLOATS, INTEGERS
from tritonlint.sweep.generate.trial import Tensors, shares_memory

_SAME_WIDTH = {1: ["int8", "uint8"], 2: ["int16"], 4: ["int32"], 8: ["int64"]}
_FIELD = re.compile(r"\{(\w+)\}|\{new:([^{}]*)\}")


@dataclass
class Inputs:
    """Makes up the inputs of one chain, and hands out its names."""

    rng: random.Random
    letter: str
    train: bool
    one_edge_in: int  # how rare edge values are among the elements; 0 if there are none
    is_plain: bool = False  # whether they are all contiguous, and have coarse values unless they have edge values
    names_used: int = 0

    def name(self) -> str:
        self.names_used += 1
        return f"{self.letter}{self.names_used - 1}"

    def seed(self) -> int:
        return self.rng.randrange(1000)

    def tensor(self, shape: Sequence[int], dtype: str) -> str:
        """Return an expression for a tensor of this shape, in a layout that is often not contiguous."""
        stored, view = (list(shape), "") if self.is_plain else self._layout(list(shape))
        arguments = f"{stored}, torch.{dtype}, {self.seed()}"
        if self.one_edge_in and dtype != "bool":
            values = f"edges({arguments}, {self.one_edge_in})"
        else:
            is_normal = dtype in FLOATS and not self.is_plain and self.rng.random() < 0.4
            values = f"{'normal' if is_normal else 'coarse'}({arguments})"
        return values + view + (".requires_grad_()" if self.train and dtype in FLOATS else "")

    def _layout(self, shape: list[int]) -> tuple[list[int], str]:
        """Return the shape to store, and the view of it that has the wanted shape."""
        rank = len(shape)
        layout = self.rng.choices(["plain", "permuted", "padded", "stepped", "offset", "expanded"], [12, 6, 1, 1, 1, 1])
        match layout[0] if rank and math.prod(shape) < 1_000_000 else "plain":
            case "permuted" if rank > 1:
                swapped = [*range(rank - 2), rank - 1, rank - 2]
                channels_last = [0, *range(2, rank), 1] if rank > 2 else swapped
                order = self.rng.choice([swapped, channels_last, self.rng.sample(range(rank), rank)])
                return [shape[axis] for axis in order], f".permute({[order.index(axis) for axis in range(rank)]})"
            case "padded":
                return [*shape[:-1], shape[-1] + 3], "[..., 1:-2]"
            case "stepped":
                return [*shape[:-1], shape[-1] * 2], "[..., ::2]"
            case "offset":
                return [shape[0] + 1, *shape[1:]], "[1:]"
            case "expanded":
                axis = self.rng.randrange(rank)
                return [*shape[:axis], 1, *shape[axis + 1 :]], f".expand({shape})"
        return shape, ""


class Fields:
    """The blanks of one step. `new_inputs` has the inputs that filling them has called for."""

    def __init__(self, inputs: Inputs, tensors: Tensors, operand: str) -> None:
        self._inputs, self._rng, self._tensors, self._operand = inputs, inputs.rng, tensors, operand
        self._tensor = tensors[operand]
        self._shape = list(self._tensor.shape)
        self._dtype = str(self._tensor.dtype).removeprefix("torch.")
        rank = len(self._shape)
        self._axis, self._other_axis = self._rng.sample(range(rank), 2) if rank > 1 else (0, 0)
        self._length: int = self._shape[self._axis] if rank else 1
        self._start = self._rng.randrange(max(self._length, 1))
        self.filled: dict[str, str] = {}
        self.new_inputs: dict[str, str] = {}

    def fill(self, step: str) -> str:
        return _FIELD.sub(self._value, self._rng.choice(every_alternative(step)))

    def _value(self, blank: re.Match[str]) -> str:
        if blank[1] is None:
            shape = eval(f"[{blank[2]}]", {"s": self._shape or [1]})  # the text is one of our own steps
            return self._input(self._inputs.tensor(shape, self._dtype))
        if blank[1] not in self.filled:
            self.filled[blank[1]] = str(getattr(self, blank[1])())
        return self.filled[blank[1]]

    def _input(self, expression: str) -> str:
        name = self._inputs.name()
        self.new_inputs[name] = expression
        return name

    def _like(self, *, may_alias: bool) -> str:
        """Name a tensor with the operand's shape and dtype: sometimes one that the chain already has."""
        known = [
            name
            for name, tensor in self._tensors.items()
            if (tensor.shape, tensor.dtype) == (self._tensor.shape, self._tensor.dtype)
            and name not in (self._operand, *self.filled.values())
            and (may_alias or not shares_memory(tensor, self._tensor))
        ]
        if known and not self._inputs.is_plain and self._rng.random() < 0.4:
            return self._rng.choice(known)
        return self._input(self._inputs.tensor(self._shape, self._dtype))

    def _integers(self, shape: Sequence[int], low: int, high: int) -> str:
        return self._input(f"integers({list(shape)}, {low}, {high}, {self._inputs.seed()})")

    def _dimension(self, axis: int) -> int:
        return axis - len(self._shape) if self._rng.random() < 0.3 else axis

    def _rows(self) -> int:
        return int(self._shape[0]) if self._shape else 1

    # Tensors

    def a(self) -> str:
        return self._operand

    def t(self) -> str:
        """The name of a result."""
        return self._inputs.name()

    u = v = t

    def b(self) -> str:
        """Another tensor like `{a}`, which may be a view of the same memory."""
        return self._like(may_alias=True)

    c = b

    def source(self) -> str:
        """Another tensor like `{a}`, in other memory."""
        return self._like(may_alias=False)

    def mixed(self) -> str:
        return self._input(self._inputs.tensor(self._shape, self._rng.choice(EVERY_DTYPE)))

    def row(self) -> str:
        return self._input(self._inputs.tensor(self._shape[-1:], self._dtype))

    def mask(self) -> str:
        return self._input(self._inputs.tensor(self._shape, "bool"))

    def divisor(self) -> str:
        """Values of either sign without 0 and -1, by which integer division is undefined."""
        values = f"integers({self._shape}, -2, 3, {self._inputs.seed()}) * 5 + 2"
        return self._input(f"({values}).to(torch.{self._dtype})")

    # Indices: along `{d}`, or along the first dimension if the name ends in 0

    def indices(self) -> str:
        return self._integers([self._rng.choice([1, 5, 37])], 0, self._length)

    def indices0(self) -> str:
        return self._integers([5], 0, self._rows())

    def signed_indices0(self) -> str:
        return self._integers([5], -self._rows(), self._rows())

    def permutation(self) -> str:
        return self._input(f"shuffled({self._length}, {self._inputs.seed()})")

    def permutation0(self) -> str:
        return self._input(f"shuffled({self._rows()}, {self._inputs.seed()})")

    def positions(self) -> str:
        """An index for every element, as `gather` takes."""
        return self._integers(self._shape, 0, self._length)

    def labels(self) -> str:
        return self._integers(self._shape[:1] + self._shape[2:], 0, self._shape[1] if self._shape[1:] else 1)

    def arange(self) -> str:
        return f"torch.arange({self._operand}.shape[-1], device={self._operand}.device)"

    # Dimensions and sizes

    def d(self) -> int:
        return self._dimension(self._axis)

    def e(self) -> int:
        """A dimension other than `{d}`."""
        return self._dimension(self._other_axis)

    def dims(self) -> str:
        both = f"({self._axis}, {self._other_axis})"
        return self._rng.choice([str(self.d()), str(self.d()), both, str(tuple(range(len(self._shape))))])

    def order(self) -> list[int]:
        return self._rng.sample(range(len(self._shape)), len(self._shape))

    def n(self) -> int:
        """The length of `{d}`, as a literal."""
        return self._length

    def size(self) -> str:
        """The length of `{d}`, as a symbol if shapes are dynamic."""
        return f"{self._operand}.shape[{self._axis}]"

    def i(self) -> int:
        """A position along `{d}`."""
        return self._start

    def k(self) -> int:
        """A small count that fits along `{d}` from `{i}` on."""
        return self._rng.randint(1, max(1, min(4, self._length - self._start)))

    def offset(self) -> int:
        return self._rng.randint(-2, 2)

    # Numbers and dtypes

    def scalar(self) -> Any:
        return self._rng.choice([0, 1, 2, -1, -3, 100, 0.5, -2.5, 0.1, 2.0, True])

    def scales(self) -> str:
        return f"beta={self._rng.choice([1, 0, 0, 0.5, -2])}, alpha={self._rng.choice([1, 1, 0, 2, -0.5])}"

    def reduction(self) -> str:
        return f'reduction="{self._rng.choice(["none", "mean", "sum"])}"'

    def dtype(self) -> str:
        """A dtype to which casting `{a}` is defined. A float that does not fit an integer has no defined cast."""
        values = self._tensor.detach()
        if values.is_floating_point() and not bool((values.double().abs() < 127).all()):
            return f"torch.{self._rng.choice([*FLOATS, 'bool'])}"
        is_negative = values.is_floating_point() and bool((values.double() < 0).any())
        return f"torch.{self._rng.choice([name for name in EVERY_DTYPE if name != 'uint8' or not is_negative])}"

    def same_width(self) -> str:
        return f"torch.{self._rng.choice(_SAME_WIDTH.get(self._tensor.element_size(), ['int64']))}"

    def float_dtype(self) -> str:
        return f"torch.{self._rng.choice(FLOATS[3:])}"

    def int_dtype(self) -> str:
        return f"torch.{self._rng.choice(INTEGERS)}"


def every_alternative(step: str) -> list[str]:
    """Return the step once for each way to choose its alternatives."""
    groups = [[[""]]]  # for each open brace, its alternatives so far, each in all of its own forms
    for character in step:
        if character == "{":
            groups.append([[""]])
        elif character == "|":
            groups[-1].append([""])
        else:
            endings = [character]
            if character == "}":
                closed = groups.pop()
                endings = [form if len(closed) > 1 else f"{{{form}}}" for forms in closed for form in forms]
            groups[-1][-1] = [start + ending for start in groups[-1][-1] for ending in endings]
    [[texts]] = groups
    return list(dict.fromkeys(texts))
