"""Makes a graph one event at a time. Every front end does so through this class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Concatenate, ParamSpec

from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BY_SIGNATURE, DType
from tritonlint.core.graph.events import Allocate, Argument, Event, Launch, Reuse, Scope, Slot, Spoil, Stream, View
from tritonlint.core.graph.facts import Buffer, Constant, Grid, LaunchFacts, Symbol
from tritonlint.core.graph.formulas import Formula
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel
from tritonlint.core.graph.memory import Device, Sizes, Storage, Tensor
from tritonlint.core.graph.sizes import Size, compute
from tritonlint.places import Site

LARGEST_SIZE = 2**63 - 1
Variant = tuple[tuple[tuple[str, Constant], ...], Grid | None]  # the constexprs that are fixed, and the grid
_Fields = ParamSpec("_Fields")


class Builder:
    """Appends events to `graph`, each in the current `scope`."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.scope = Scope()
        self.spoiled = 0  # how many storages have lost a known extent
        self._generations = Counter[Storage]()  # the last `Tensor.generation` that each storage was given
        self._spread: set[Storage] = set()  # spoiled storages whose aliases have been spoiled too
        self._aliases = self.graph.may_alias

    def add(
        self,
        kind: Callable[Concatenate[Site, Scope, _Fields], Event],
        site: Site,
        /,
        *fields: _Fields.args,
        **named: _Fields.kwargs,
    ) -> None:
        self.graph.events.append(kind(site, self.scope, *fields, **named))

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def require(self, condition: Size) -> None:
        """Notes that the program stops here unless the condition holds."""
        if condition is not None:
            self.scope = self.scope._replace(conditions=(*self.scope.conditions, condition))

    def symbol(self, name: str, example: int | None, low: int, high: int = LARGEST_SIZE) -> Formula:
        """Makes a new symbol. If its name is taken, as by a subgraph's own `s0`, it gets primes."""
        while name in self.graph.symbols:
            name += "'"
        self.graph.symbols[name] = Symbol(name, example, low, high)
        return sizes.symbol(name)

    def allocate(self, site: Site, shape: Sizes, strides: Sizes, dtype: DType | None, device: Device | None) -> Tensor:
        tensor = Tensor(Storage(site, True, sizes.reach(shape, strides), dtype, device), shape, strides, 0, dtype)
        self.add(Allocate, site, tensor)
        return tensor

    def view(self, site: Site, base: Tensor, shape: Sizes, strides: Sizes, offset: Size) -> Tensor:
        storage = base.storage
        if not storage.allocated and base.dtype is storage.unit:
            spare = compute("sub", storage.extent, compute("add", offset, sizes.reach(shape, strides)))
            storage.stretched |= isinstance(spare, int) and spare < 0
        view = Tensor(storage, shape, strides, offset, base.dtype, None, base.generation)
        self.add(View, site, base, view)
        return view

    def from_pool(self, site: Site, pool: Tensor, shape: Sizes, strides: Sizes, offset: Size, dtype: DType) -> Tensor:
        """Makes a new buffer in the storage that a memory planner shares among several."""
        self._generations[pool.storage] += 1
        view = Tensor(pool.storage, shape, strides, offset, dtype, None, self._generations[pool.storage])
        self.add(View, site, pool, view, from_pool=True)
        return view

    def may_alias(self, tensor: Tensor, others: Iterable[Tensor]) -> None:
        """Notes that `tensor` has a storage object of its own, but may really be a view of one of `others`."""
        for other in others:
            self._aliases.setdefault(tensor.storage, []).append(other.storage)
            self._aliases.setdefault(other.storage, []).append(tensor.storage)

    def may_view(self, value: Tensor, sources: Iterable[Tensor]) -> None:
        """Notes that a value which is not known was made from these tensors, and so may be a view of one."""
        if others := [source for source in sources if source.storage is not value.storage]:
            self.graph.made_from.setdefault(value.storage, others)
            self.may_alias(value, others)

    def spoil(self, site: Site, tensors: Iterable[Tensor]) -> None:
        """Forgets the extent of these tensors' storages, and of any storage that may be the same."""
        pending = [tensor.storage for tensor in tensors]
        reached: dict[Storage, None] = {}
        while pending:
            storage = pending.pop()
            if storage in reached:
                continue
            reached[storage] = None
            if storage.extent is not None:
                self.spoiled += 1
            storage.extent, storage.spoiled = None, True
            if storage not in self._spread:
                self._spread.add(storage)
                pending += self._aliases.get(storage, ())
        if reached:
            self.add(Spoil, site, list(reached))

    def checkpoint(self) -> int:
        return len(self.graph.events)

    def take_back(self, start: int, end: int, keep: type[Event] | tuple[type[Event], ...]) -> None:
        """Drops the events between two checkpoints, except those of the kinds to keep."""
        tried = slice(start, end)
        self.graph.events[tried] = [event for event in self.graph.events[tried] if isinstance(event, keep)]

    def declare(self, site: Site, tensor: Tensor, shape: Sizes, strides: Sizes) -> None:
        """Gives an input or an operator's result the layout that an assert states, and the extent that follows."""
        storage = tensor.storage
        if storage.allocated or storage.spoiled:
            return
        if tensor.shape is None or (storage.from_example and storage.site and tensor.offset == 0):
            storage.extent, storage.site, storage.from_example = sizes.reach(shape, strides), site, False
        tensor.shape, tensor.strides = shape, strides

    def reuse(self, site: Site, old: Tensor, view: Tensor) -> Tensor:
        """Hands the storage of `old` on to a new buffer, which is laid out as `view`."""
        self._generations[old.storage] += 1
        new = replace(view, generation=self._generations[old.storage])
        self.add(Reuse, site, old, new)
        return new

    def launch(
        self,
        site: Site,
        kernel: Kernel,
        arguments: Mapping[str, Argument],
        variants: Iterable[Variant],
        stream: Stream | None = None,
        miscount: tuple[int, int] | None = None,
        is_alternative: bool = False,
        packing: Mapping[str, Slot] | None = None,
    ) -> None:
        """Adds a launch, with its facts for each variant. `Launch` says what the options mean."""
        meta, storages = kernel.meta, dict[Storage, int]()
        passed = tuple(
            (name, _buffer(value, meta.signature.get(name, "*"), storages) if isinstance(value, Tensor) else value)
            for name, (value, _, _) in arguments.items()
            if name in meta.params and value is not None
        )
        facts = tuple(dict.fromkeys(LaunchFacts(passed, *variant) for variant in variants))
        tensors = (argument.value for argument in arguments.values() if isinstance(argument.value, Tensor))
        at_example_only = bool(self.graph.symbols) and any(tensor.storage.from_example for tensor in tensors)
        with self.within(self.scope._replace(queue=stream.queue) if stream else self.scope):
            self.add(Launch, site, kernel, arguments, facts, stream, miscount, at_example_only, is_alternative, packing)


def _buffer(tensor: Tensor, declared: str, storages: dict[Storage, int]) -> Buffer | None:
    """Describes a tensor argument in bytes. `storages` numbers the launch's storages as they are met."""
    if not declared.startswith(("*", "tensordesc", "nvTmaDesc")):
        return None
    storage = tensor.storage
    element = tensor.dtype or BY_SIGNATURE.get(declared[1:])
    unit = storage.unit or (None if tensor.dtype else element)
    offset = 0 if tensor.offset == 0 else compute("mul", tensor.offset, element.size if element else None)
    extent = compute("mul", storage.extent, unit.size) if unit and offset is not None else None
    number = storages.setdefault(storage, len(storages))
    return Buffer(number, offset, extent, tensor.dtype, tensor.descriptor, tensor.contents)
