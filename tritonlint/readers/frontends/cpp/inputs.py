"""Makes a model's inputs, its constants and their symbols, as its first statements ask for them."""

from __future__ import annotations

from tritonlint.core.graph import sizes
from tritonlint.core.graph.builder import LARGEST_SIZE, Builder
from tritonlint.core.graph.events import Input
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.declarations import (
    InputCheck,
    constant_names,
    constant_table,
    input_checks,
    python_examples,
)
from tritonlint.readers.frontends.cpp.parse import CppStatement
from tritonlint.readers.frontends.cpp.text import CppText
from tritonlint.readers.frontends.cpp.values import Extents, Handles

_UNCHECKED = (0, LARGEST_SIZE)


class ModelInputs:
    def __init__(self, source: CppText, builder: Builder) -> None:
        self._builder = builder
        self._checks, self._constants = input_checks(source), constant_table(source)
        self._constant_names, self._examples = constant_names(source), python_examples(source)
        self.symbol_names: dict[str, str] = {}  # for an input that is a number, the symbol that it is copied to
        self._made: dict[Handles, Tensor] = {}
        self._open: dict[Tensor, InputCheck] = {}  # inputs whose dynamic sizes are still being named
        self._of_the_caller: set[Storage] = set()  # inputs that have no example, as those of an exported model
        self.ranges: dict[str, tuple[int, int]] = {}  # of the symbols that an exported model's inputs give it
        # Tensors whose layout was worked out and not stated, so that an assert overrules it.
        self.presumed: set[Tensor] = set()

    def note_copies(self, body: list[CppStatement]) -> None:
        """Learns the names of the symbols from declarations such as `int64_t s0 = arg0_1;`."""
        for statement in body:
            for node in statement.nodes:
                if node.kind == "declare" and node.args and node.args[0].kind == "name":
                    self.symbol_names.setdefault(node.args[0].name, node.value.name)

    def tensor(self, handle: Handles, name: str, site: Site) -> Tensor:
        """Returns the input or constant of a handle, which is made when it is first given a name."""
        if handle not in self._made:
            tensor = self._made[handle] = self._declared(handle, name)
            # A module's constants follow its inputs, and only `get_args` tells them apart: it makes them global.
            is_constant = handle.are_constants or name.startswith(("_tensor_constant", "_frozen_param", "constant"))
            tensor.storage.from_example &= not is_constant
            if handle.are_constants and handle.index in self._constant_names:
                name = self._constant_names[handle.index]  # which weight it is goes by the table, not by the variable
            self._builder.add(Input, site, name, tensor, is_constant, handle.index)
        return self._made[handle]

    def _declared(self, handle: Handles, name: str) -> Tensor:
        assert handle.index is not None
        if handle.are_constants:
            return self._constants.get(handle.index) or Tensor()
        if isinstance(example := self._examples.get(name), Tensor):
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

    def number(self, handle: Handles, name: str, site: Site) -> Size:
        """Makes an input that is a number, under the name of the symbol that it is copied to."""
        example, symbol = self._examples.get(name), self.symbol_names.get(name, name)
        if not isinstance(example, int):
            self._builder.add(Input, site, name, None, False, handle.index)
            return None
        value = self.symbol(symbol, example if symbol[0] != "u" else None, example >= 0 and symbol[0] != "u")
        self._builder.add(Input, site, name, value, False, handle.index)
        return value

    def symbol(self, name: str, example: int | None, is_natural: bool) -> Size:
        return self._builder.symbol(name, example, 0 if is_natural else -LARGEST_SIZE - 1)

    def symbol_for(self, extent: Extents, name: str) -> Size:
        """Makes the symbol for a size or a stride that nothing states, and writes it into the tensor's layout."""
        tensor, axis, symbol = extent.tensor, extent.axis, self.symbol(name, None, is_natural=True)
        if name[0] == "u":  # an operator's result whose length comes from data
            if tensor in self.presumed and not extent.of_strides and tensor.shape and tensor.shape.count(None) == 1:
                tensor.shape = tuple(symbol if at == axis else size for at, size in enumerate(tensor.shape))
                tensor.storage.extent = None if tensor.storage.spoiled else sizes.product(tensor.shape)
        elif tensor.storage in self._of_the_caller and axis is not None:
            check = self._open.get(tensor)
            declared = check.ranges.get(axis) if check and not extent.of_strides else None
            self.ranges[str(symbol)] = declared or _UNCHECKED
            if check and tensor.shape is not None and tensor.strides is not None and 0 <= axis <= len(tensor.shape):
                shape, strides = list(tensor.shape), list(tensor.strides)
                if axis == len(shape):  # a last axis that the model does not check at all
                    shape.append(None)
                    strides.append(None)
                (strides if extent.of_strides else shape)[axis] = symbol
                tensor.shape, tensor.strides = tuple(shape), tuple(strides)
        return symbol

    def presume_from_example(self, name: str, tensor: Tensor) -> None:
        """Takes the extent of an operator's result from the tuning block, which makes up a buffer of that name."""
        example, storage = self._examples.get(name), tensor.storage
        is_open = storage.extent is None and not storage.spoiled and not storage.allocated and tensor.offset == 0
        has_sizes_from_data = "u0" in self._builder.graph.symbols  # then the examples' sizes are made up too
        if isinstance(example, Tensor) and is_open and tensor.shape is None and not has_sizes_from_data:
            storage.extent, storage.site, storage.from_example = example.storage.extent, example.storage.site, True
            tensor.dtype = storage.unit = example.dtype
            self.presumed.add(tensor)

    def forget_presumed(self, tensor: Tensor) -> None:
        if tensor in self.presumed:
            self.presumed.remove(tensor)
            tensor.shape, tensor.strides, tensor.storage.stretched = None, None, False

    def settle(self) -> None:
        """Presumes what is still missing from the inputs' layouts, once the model starts to work.

        Before torch 2.14 a symbol is stated only where it is first read, and no dynamic stride is stated. An unnamed
        size is taken to be the symbol that was declared with the same range.
        """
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
