"""The bytes that a wrapper's tensor views, and which other storages a tensor may really be a view of."""

from __future__ import annotations

from collections.abc import Callable

from tritonlint import limits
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

    def __init__(self, graph: Graph, always: Callable[[Size], bool] | None = None) -> None:
        self._always = always
        self.examples = {name: symbol.example for name, symbol in graph.symbols.items() if symbol.example is not None}
        self._terms = sizes.Terms(self.examples)

    def __call__(self, size: Size) -> int | None:
        value = self._terms(size) if sizes.names_in(size) <= self.examples.keys() else None
        return value if isinstance(value, int) else None

    def always(self, condition: Size) -> bool:
        """Whether a condition on the sizes is known to hold at every size that is being checked."""
        if sizes.is_symbolic(condition):
            return self._always is not None and self._always(condition)
        return bool(condition)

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
    """The tensors that a value views, where it has a storage object of its own: an operator's result, or a merge.

    A view is *doubtful* if it may be a copy instead, as the result of `reshape` or of a custom operator may.
    """

    def __init__(self, graph: Graph, *, has_workers: bool) -> None:
        self._direct: dict[Storage, list[tuple[Tensor, bool]]] = {}  # each base with whether it is in doubt
        self._all: dict[Storage, dict[Tensor, bool]] = {}  # with the bases of the bases, as far as they matter
        self._made_from = dict(graph.made_from)
        self.lost: set[Storage] = set()  # the views whose bases are too many to follow
        # A doubtful base matters only if it can be overwritten behind the view's back.
        self._has_workers = has_workers
        self.shared = {event.new.storage for event in graph.all(Reuse)}
        self.shared.update(event.base.storage for event in graph.all(View) if event.from_pool)

    def add(self, view: Tensor, base: Tensor, *, is_doubtful: bool = False) -> None:
        """Notes that `view` views `base`, and so all that `base` views."""
        if view.storage is not base.storage:
            self._add(view.storage, [(base, is_doubtful)], base, is_doubtful)

    def add_item(self, item: Tensor, source: Tensor) -> None:
        """Notes `item = source[key]`. That is a row of a tensor, or one of an operator's several results."""
        self._made_from.pop(item.storage, None)
        if source.shape is not None:
            self.add(item, source)
        elif self.of(source) or source.storage in self._direct:
            self._add(item.storage, self._direct[source.storage], source, False)

    def _add(self, view: Storage, direct: list[tuple[Tensor, bool]], source: Tensor, is_doubtful: bool) -> None:
        inherited = [(tensor, is_doubtful or was_doubtful) for tensor, was_doubtful in self.of(source)]
        self._direct.setdefault(view, []).extend(direct[: limits.VIEWED_TENSORS])
        known = self._all.setdefault(view, {})
        for tensor, in_doubt in [*direct, *inherited]:
            if tensor.storage is not view and (not in_doubt or self._has_workers or tensor.storage in self.shared):
                known.setdefault(tensor, in_doubt)
        if len(known) > limits.VIEWED_TENSORS or source.storage in self.lost:
            self.lost.add(view)
            self._all[view] = {}

    def of(self, tensor: Tensor) -> list[tuple[Tensor, bool]]:
        """Lists what a tensor views, each with whether that is in doubt."""
        if tensor.storage in self._made_from:
            for source in self._made_from.pop(tensor.storage):
                self.add(tensor, source, is_doubtful=True)
        if tensor.storage not in self._all:
            return []
        return self._under_reuse(tensor.storage) if tensor.generation else list(self._all[tensor.storage].items())

    def _under_reuse(self, view: Storage) -> list[tuple[Tensor, bool]]:
        """A buffer that reuses a view's storage overwrites every base, also those that have no other buffer."""
        found: dict[Tensor, bool] = {}
        pending = [(view, False)]
        for storage, was_doubtful in pending:
            for base, is_doubtful in self._direct.get(storage, ()):
                if base not in found and base.storage is not view:
                    found[base] = is_doubtful or was_doubtful
                    pending.append((base.storage, found[base]))
            if len(found) > limits.VIEWED_TENSORS:
                self.lost.add(view)
                return []
        return list(found.items())


class Aliases:
    """Follows the graph's `may_alias` links.

    A storage is *vague* if the graph cannot tell whose memory it is: that of a value which is not modelled, of a
    merge, or of a result that may view or copy an operand. Inputs, allocations and other results own their memory.
    """

    def __init__(self, graph: Graph) -> None:
        self._links = graph.may_alias
        self._own: set[Storage] = set()
        self._buffers: dict[Storage, list[Storage]] = {}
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

    def buffers_behind(self, vague: Storage) -> list[Storage]:
        """Lists the wrapper's own buffers among `of(vague)`. All vague storages that are linked have the same."""
        if vague not in self._buffers:
            linked = self.of(vague)
            buffers = [storage for storage in linked if storage.allocated]
            self._buffers.update(dict.fromkeys([vague, *filter(self.is_vague, linked)], buffers))
        return self._buffers[vague]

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
