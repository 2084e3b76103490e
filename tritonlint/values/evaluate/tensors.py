"""Turns a graph's symbolic sizes and tensors into numbers and strided views, as far as a run has got."""

from __future__ import annotations

from collections.abc import Mapping

from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BY_SIGNATURE, FP16, FP32, FP64, DType
from tritonlint.core.graph.events import Event, ExternCall, Item, Launch, Merge, Return
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Device, Storage, Tensor, tensors_in
from tritonlint.core.graph.sizes import Size
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Extents
from tritonlint.values.evaluate.strided import Strided, row_major

_PARTS_OF_COMPLEX = {"complex32": FP16, "complex64": FP32, "complex128": FP64}


def tensors_of(event: Event) -> list[Tensor]:
    """Lists the tensors whose contents an event may use or make."""
    if isinstance(event, Launch):
        return list(tensors_in([argument.value for argument in event.arguments.values()]))
    if isinstance(event, ExternCall):
        return list(tensors_in([*event.arguments.values(), event.result]))
    if isinstance(event, Return | Merge):
        return list(tensors_in(event.values if isinstance(event, Return) else event.sources))
    return [event.result] if isinstance(event, Item) else []


class Bindings:
    """What one run knows of a graph's symbols and layouts. Its methods raise Unevaluated for what it does not."""

    def __init__(self, graph: Graph, symbols: Mapping[str, int]) -> None:
        self.symbols: dict[str, int | float] = dict(symbols)
        self._terms = sizes.Terms(self.symbols)
        self.placed: dict[Storage, Strided] = {}  # results and merges, with the layout that they turned out to have
        self.guessed: set[Storage] = set()  # the results whose strides are not stated, and were made up
        self.has_guessed = False  # and a kernel may rely on those of some result
        self.devices: dict[Storage, Device] = {}  # of results, which the graph does not say
        self._types: dict[Storage, DType] = {}  # those that only the first kernel to take the storage declares
        for launch in graph.all(Launch)[::-1]:
            for name, (value, _, _) in launch.arguments.items():
                declared = BY_SIGNATURE.get(launch.kernel.meta.signature.get(name, "").removeprefix("*"))
                if isinstance(value, Tensor) and value.dtype is None and declared:
                    self._types[value.storage] = declared

    def number(self, size: Size) -> int | float:
        try:
            value = self._terms(size)
        except KeyError as error:
            raise Unevaluated(f"the size {error.args[0]} comes from something that is not modelled") from None
        if not isinstance(value, int | float):
            raise Unevaluated("a size is not known")
        return value

    def integers(self, given: tuple[Size, ...]) -> Extents:
        return tuple(int(self.number(size)) for size in given)

    def knows(self, given: tuple[Size, ...]) -> bool:
        return all(size is not None and sizes.names_in(size) <= self.symbols.keys() for size in given)

    def device_of(self, storage: Storage) -> Device | None:
        return storage.device or self.devices.get(storage)

    def states_type(self, tensor: Tensor) -> bool:
        return bool(tensor.dtype or tensor.storage.unit or tensor.storage in self._types)

    def type_of(self, tensor: Tensor) -> DType | None:
        placed = self.placed.get(tensor.storage)
        return tensor.dtype or tensor.storage.unit or (placed.dtype if placed else self._types.get(tensor.storage))

    def view(self, tensor: Tensor, presumed: DType | None = None, as_pointer: bool = False) -> Strided:
        """A kernel takes its argument `as_pointer`, and needs no more than its type and where it starts."""
        placed, dtype = self.placed.get(tensor.storage), self.type_of(tensor) or presumed
        if placed and (tensor.shape is None or None in (tensor.strides or ())):
            return placed if tensor.dtype is None else retyped(placed, tensor.dtype)
        is_vague = not tensor.shape and tensor.strides is None
        if tensor.shape is None or dtype is None or (is_vague and not as_pointer):
            raise Unevaluated("the layout or the type of a tensor is not known")
        shape = self.integers(tensor.shape)
        # Wrappers call `view` with a shape only on contiguous tensors.
        strides = self.integers(tensor.strides) if tensor.strides else row_major(shape)
        if min((0, *shape, *strides)) < 0 or len(strides) != len(shape):
            raise Unevaluated("a tensor has a negative size or stride")
        start = placed.offset * placed.dtype.size // dtype.size if placed else 0
        storage, offset = placed.storage if placed else tensor.storage, start + int(self.number(tensor.offset))
        if part := _PARTS_OF_COMPLEX.get(dtype.long_name):
            return Strided(storage, part, (*shape, 2), (*(2 * stride for stride in strides), 1), 2 * offset, True)
        return Strided(storage, dtype, shape, strides, offset)

    def laid_out(self, tensor: Tensor, presumed: DType, operands: list[Strided], is_transposed: bool) -> Strided:
        """Lays out a result. Strides that a C++ wrapper does not state are put in the order of an operand's."""
        if not tensor.shape or None not in (tensor.strides or ()):
            return self.view(tensor, presumed)
        shape = self.integers(tensor.shape)
        model = next((operand.strides for operand in operands if len(operand.shape) == len(shape)), row_major(shape))
        order = sorted(range(len(shape)), key=lambda axis: axis if is_transposed else model[axis], reverse=True)
        steps = dict(zip(order, row_major(tuple(shape[axis] for axis in order)), strict=True))
        self.guessed.add(tensor.storage)
        self.has_guessed = True
        strides = tuple(steps[axis] for axis in range(len(shape)))
        return Strided(tensor.storage, self.type_of(tensor) or presumed, shape, strides)

    def learn_shape(self, tensor: Tensor, shape: Extents) -> None:
        """Gives the symbols in a result's shape, which come from data, the lengths that it turned out to have."""
        for size, length in zip(tensor.shape or (), shape, strict=False):
            if name := sizes.name_of(size):
                self.symbols.setdefault(name, length)


def retyped(view: Strided, dtype: DType) -> Strided:
    """Does what `Tensor.view(dtype)` does, for a tensor whose layout only the run knows."""
    part = _PARTS_OF_COMPLEX.get(dtype.long_name)
    if view.dtype is (part or dtype) and view.is_complex == bool(part):
        return view
    if view.is_complex or part:
        raise Unevaluated("the layout of a complex tensor is not known")
    old, new = view.dtype.size, dtype.size
    if old == new:
        return view._replace(dtype=dtype)
    if view.strides[-1:] != (1,):
        raise Unevaluated("a view of another element size needs a last stride of 1")
    shape, strides = (*view.shape[:-1], view.shape[-1] * old // new), [step * old // new for step in view.strides[:-1]]
    return Strided(view.storage, dtype, shape, (*strides, 1), view.offset * old // new)
