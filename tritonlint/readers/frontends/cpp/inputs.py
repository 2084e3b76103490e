"""Makes a model's inputs, its constants and their symbols, as its first statements ask for them."""

from __future__ import annotations

from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import LARGEST_SIZE, Builder
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.declarations import InputCheck, constant_table, input_checks, python_examples
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.cpp.values import Extents, Handles

_UNCHECKED = (0, LARGEST_SIZE)


class ModelInputs:
    def __init__(self, source: CppText, builder: Builder) -> None:
        self._builder = builder
        self._checks, self._constants = input_checks(source), constant_table(source)
        self.examples = python_examples(source)
        self._made: dict[Handles, Tensor] = {}
        self._open: dict[Tensor, InputCheck] = {}  # inputs whose dynamic sizes are still being named
        self._of_the_caller: set[Storage] = set()
        self.ranges: dict[str, tuple[int, int]] = {}  # of the symbols that an exported model's inputs give it
        # Tensors whose layout was worked out and not stated, so that an assert overrules it.
        self.presumed: set[Tensor] = set()

    def tensor(self, handle: Handles, name: str, site: Site) -> Tensor:
        if handle not in self._made:
            tensor = self._made[handle] = self._declared(handle, name)
            # A module's constants follow its inputs, and only `get_args` tells them apart: it makes them global.
            is_constant = handle.are_constants or name.startswith(("_tensor_constant", "_frozen_param", "constant"))
            tensor.storage.from_example &= not is_constant
            self._builder.add(Input, site, name, tensor, is_constant)
        return self._made[handle]

    def _declared(self, handle: Handles, name: str) -> Tensor:
        assert handle.index is not None
        if handle.are_constants:
            return self._constants.get(handle.index) or Tensor()
        if isinstance(example := self.examples.get(name), Tensor):
            return example
        tensor = Tensor()
        self._of_the_caller.add(tensor.storage)
        if check := self._checks.get(handle.index):
            tensor.storage.site, tensor.storage.device = check.site, check.device
            tensor.dtype = tensor.storage.unit = check.dtype
            tensor.shape = tuple(check.sizes.get(axis) for axis in range(check.rank))
            tensor.strides = tuple(check.strides.get(axis) for axis in range(check.rank))
            self._open[tensor] = check
        return tensor

    def number(self, name: str, symbol: str, site: Site) -> Size:
        """An input that is a number, under the name of the symbol that it is copied to."""
        example = self.examples.get(name)
        if not isinstance(example, int):
            self._builder.add(Input, site, name, None, False)
            return None
        value = self.symbol(symbol, example if symbol[0] != "u" else None, example >= 0 and symbol[0] != "u")
        self._builder.add(Input, site, name, value, False)
        return value

    def symbol(self, name: str, example: int | None, is_natural: bool) -> Size:
        return self._builder.symbol(name, example, 0 if is_natural else -LARGEST_SIZE - 1)

    def named(self, measure: Extents, name: str) -> Size:
        """The symbol for a size or a stride that nothing states."""
        tensor, axis = measure.tensor, measure.axis
        symbol = self.symbol(name, None, True)
        if (
            tensor in self.presumed
            and name[0] == "u"
            and not measure.of_strides
            and tensor.shape
            and tensor.shape.count(None) == 1
        ):
            # An operator's result whose length comes from data.
            tensor.shape = tuple(symbol if at == axis else size for at, size in enumerate(tensor.shape))
            tensor.storage.extent = None if tensor.storage.spoiled else sizes.product(tensor.shape)
        elif tensor.storage in self._of_the_caller and axis is not None and name[0] != "u":
            check = self._open.get(tensor)
            declared = check.ranges.get(axis) if check and not measure.of_strides else None
            self.ranges[str(symbol)] = declared or _UNCHECKED
            if check and tensor.shape is not None and tensor.strides is not None and 0 <= axis <= len(tensor.shape):
                if axis == len(tensor.shape):
                    tensor.shape, tensor.strides = (*tensor.shape, None), (*tensor.strides, None)
                if measure.of_strides:
                    tensor.strides = (*tensor.strides[:axis], symbol, *tensor.strides[axis + 1 :])
                else:
                    tensor.shape = (*tensor.shape[:axis], symbol, *tensor.shape[axis + 1 :])
        return symbol

    def settle(self) -> None:
        """Before torch 2.14, a symbol is stated only where it is first read, and no dynamic stride is stated."""
        while self._open:
            tensor, check = self._open.popitem()
            shape, stated = list(tensor.shape or ()), tensor.strides or ()
            unnamed = [axis for axis, size in enumerate(shape) if size is None]
            for axis in unnamed:
                span = check.ranges.get(axis, _UNCHECKED)
                alike = [other for other in unnamed if check.ranges.get(other, _UNCHECKED) == span]
                symbols = [name for name, declared in self.ranges.items() if declared == span]
                if len(symbols) in (1, len(alike)):
                    shape[axis] = sizes.symbol(symbols[alike.index(axis) % len(symbols)])
                    tensor.storage.stretched |= len(symbols) > 1
            tensor.shape, tensor.strides = tuple(shape), _dense_strides(tuple(shape), stated)
            tensor.storage.extent = sizes.reach(tensor.shape, tensor.strides)
            self.presumed.add(tensor)


def _dense_strides(shape: Sizes, stated: Sizes) -> Sizes:
    """Fills the gaps as a tensor without holes would, for as long as the stated strides fit one."""
    strides = [1 if size == 1 and stride is None else stride for size, stride in zip(shape, stated, strict=True)]
    pending = [axis for axis, size in enumerate(shape) if size != 1]
    step: Size = 1
    while pending and step is not None:
        fitting = [axis for axis in pending if strides[axis] == step]
        # A static stride would have been stated.
        fitting = fitting or [axis for axis in pending if strides[axis] is None and sizes.is_symbolic(step)]
        if not fitting:
            break
        pending.remove(axis := fitting[-1])
        strides[axis], step = step, compute("mul", step, shape[axis])
    return tuple(strides)
