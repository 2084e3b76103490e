"""The bytes that a wrapper's tensor views, and which other storages a tensor may really be a view of."""

from __future__ import annotations

from tritonlint.analysis.dataflow.boxes import Region, strided
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns
from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import ExternCall, Input, Item, Reuse, View
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.memory import Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size


class Numbers:
    """Evaluates sizes at the example. One that depends on data gives None."""

    def __init__(self, graph: Graph) -> None:
        self.examples = {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}
        self._terms = sizes.Terms(self.examples)

    def __call__(self, size: Size) -> int | None:
        value = self._terms(size) if sizes.names_in(size) <= self.examples.keys() else None
        return value if isinstance(value, int) else None

    def all(self, given: Sizes | None) -> tuple[int, ...] | None:
        known = tuple(number for number in map(self, given or ()) if number is not None)
        return known if given is not None and len(known) == len(given) else None


def region_of(tensor: Tensor, numbers: Numbers) -> Region | None:
    """Returns the bytes that a tensor views at the example sizes, if its layout is known."""
    shape, strides, offset = numbers.all(tensor.shape), numbers.all(tensor.strides), numbers(tensor.offset)
    if shape is None or strides is None or len(shape) != len(strides) or offset is None or tensor.dtype is None:
        return None
    width = tensor.dtype.size
    dimensions = ((count, stride * width) for count, stride in zip(shape, strides, strict=True))
    return strided(offset * width, width, dimensions)


def is_whole(tensor: Tensor) -> bool:
    """Whether a tensor views each byte of its storage, at any size."""
    storage, shape, strides = tensor.storage, tensor.shape, tensor.strides
    if shape is None or strides is None or len(shape) != len(strides) or tensor.offset != 0:
        return False
    counts = {stride: count for count, stride in zip(shape, strides, strict=True) if count != 1}
    length: Size = 1
    while length in counts:  # the next dimension starts where the inner ones end
        length = sizes.compute("mul", length, counts.pop(length))
    return length is not None and length == storage.extent and tensor.dtype is storage.unit


class Bases:
    """The tensors that an operator's results view. Such a result has a storage object of its own in the graph."""

    def __init__(self, graph: Graph) -> None:
        self._bases: dict[Storage, dict[Tensor, bool]] = {}  # each with whether it is in doubt
        # A doubtful view matters only if its base can be overwritten behind its back. Leaving out the others keeps
        # a long chain of custom operators from costing its square.
        self._has_workers = any(event.scope.queue or calls.row_of(event).sync.overlaps for event in graph.events)
        self._shared = {event.new.storage for event in graph.all(Reuse)}
        self._shared.update(event.base.storage for event in graph.all(View) if event.from_pool)

    def add(self, view: Tensor, base: Tensor, is_doubtful: bool = False) -> None:
        """Notes that `view` views `base`, and so all that `base` views. A doubtful view may be a copy instead."""
        if view.storage is base.storage:
            return
        known = self._bases.setdefault(view.storage, {})
        for tensor, was_doubtful in [(base, False), *self.of(base)]:
            in_doubt = is_doubtful or was_doubtful
            if not in_doubt or self._has_workers or tensor.storage in self._shared:
                known.setdefault(tensor, in_doubt)

    def is_a_view(self, tensor: Tensor) -> bool:
        return tensor.storage in self._bases

    def of(self, tensor: Tensor) -> list[tuple[Tensor, bool]]:
        """Lists what a tensor views. A buffer that reuses a result's storage has begun anew, and views nothing."""
        bases = self._bases.get(tensor.storage)
        return list(bases.items()) if bases and not tensor.generation else []


class Aliases:
    """Follows the graph's `may_alias` links.

    A storage is *vague* if the graph cannot tell whose memory it is: that of a value which is not modelled, of a
    merge, or of a result that may view or copy an operand. Inputs, allocations and other results own their memory.
    """

    def __init__(self, graph: Graph) -> None:
        self._links = graph.may_alias
        self._own: set[Storage] = set()
        for event in graph.events if self._links else ():
            if isinstance(event, Input) and isinstance(event.value, Tensor):
                self._own.add(event.value.storage)
            elif isinstance(event, Item | ExternCall) and self._makes_its_own(event):
                self._own.add(event.result.storage)

    def _makes_its_own(self, event: Item | ExternCall) -> bool:
        if isinstance(event, Item):
            return event.source.storage in self._own
        is_new = calls.row_of(event).returns in (Returns.NEW, Returns.UNWRITTEN)
        return is_new and not calls.sources_of(event) and not calls.outputs_of(calls.row_of(event), event.arguments)

    def is_vague(self, storage: Storage) -> bool:
        return storage in self._links and not storage.allocated and storage not in self._own

    def of(self, storage: Storage) -> list[Storage]:
        """Lists the other storages that it is linked to, directly or through vague ones."""
        reached, pending = {storage: None}, [storage]
        for current in pending:
            for other in self._links.get(current, ()):
                if other not in reached and (self.is_vague(current) or self.is_vague(other)):
                    reached[other] = None
                    if self.is_vague(other):
                        pending.append(other)
        return list(reached)[1:]
