"""The bytes that a tensor of the wrapper views, and the storages that an unknown tensor may be a view of."""

from __future__ import annotations

from tritonlint.analysis.dataflow import operators
from tritonlint.analysis.dataflow.boxes import Region, strided
from tritonlint.analysis.dataflow.operators import Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Input, Item
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size


class Numbers:
    """Sizes at their examples."""

    def __init__(self, graph: Graph) -> None:
        self.examples = {name: each.example for name, each in graph.symbols.items() if each.example is not None}
        self._terms = sizes.Terms(self.examples)

    def __call__(self, size: Size) -> int | None:
        value = self._terms(size) if sizes.names_in(size) <= self.examples.keys() else None
        return value if isinstance(value, int) else None

    def all(self, given: Sizes | None) -> tuple[int, ...] | None:
        known = tuple(each for each in map(self, given or ()) if each is not None)
        return known if given is not None and len(known) == len(given) else None


def region_of(tensor: Tensor, numbers: Numbers) -> Region | None:
    shape, strides, offset = numbers.all(tensor.shape), numbers.all(tensor.strides), numbers(tensor.offset)
    if shape is None or strides is None or len(shape) != len(strides) or offset is None or tensor.dtype is None:
        return None
    width = tensor.dtype.size
    return strided(offset * width, width, ((n, stride * width) for n, stride in zip(shape, strides, strict=True)))


def is_whole(tensor: Tensor) -> bool:
    """Whether it views each byte of its storage, at any size."""
    storage, shape, strides = tensor.storage, tensor.shape, tensor.strides
    if shape is None or strides is None or len(shape) != len(strides) or tensor.offset != 0:
        return False
    counts = {stride: count for count, stride in zip(shape, strides, strict=True) if count != 1}
    length: Size = 1
    while length in counts:
        length = sizes.compute("mul", length, counts.pop(length))
    return length is not None and length == storage.extent and tensor.dtype is storage.unit


def _makes_its_result(call: ExternCall) -> bool:
    return all(role is not Role.PASS_ON and tensor is not call.result for tensor, role in operators.roles(call))


class Aliases:
    """An operator that reads its operands returns memory of its own. Any other unknown value may be a view."""

    def __init__(self, graph: Graph) -> None:
        self._links = graph.may_alias
        self._own: set[Storage] = set()
        for event in graph.events if self._links else ():
            if isinstance(event, Input) and isinstance(event.value, Tensor):
                self._own.add(event.value.storage)
            elif (isinstance(event, Item) and event.source.storage in self._own) or (
                isinstance(event, ExternCall) and _makes_its_result(event)
            ):
                self._own.add(event.result.storage)

    def is_vague(self, storage: Storage) -> bool:
        return storage in self._links and not storage.allocated and storage not in self._own

    def of(self, storage: Storage) -> list[Storage]:
        """Those that it is linked to through vague ones."""
        reached, pending = {storage: None}, [storage]
        for current in pending:
            for other in self._links.get(current, ()):
                if other not in reached and (self.is_vague(current) or self.is_vague(other)):
                    reached[other] = None
                    pending += [other] * self.is_vague(other)
        return list(reached)[1:]
