"""Runs the branches and loops of a wrapper whose conditions are not known, for both of its languages.

Both sides of a branch run, each from the variables as they were before it. Afterwards a variable keeps what holds
either way:

    if buf0.item():
        buf1 = empty_strided_cuda((8, 4), (4, 1), torch.float32)
    else:
        buf1 = reinterpret_tensor(arg0_1, (8, 4), (4, 1), 0)

Here `buf1` becomes a new tensor of that layout which may be either, and a `Merge` event says so. Had the layouts
differed, it would be an unknown value.

A loop's body is tried, and the variables that it changed are merged with what they were before. That is repeated until
a round changes nothing. The last round then stands for all, and only its events are kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Protocol

from tritonlint.core.graph import sizes
from tritonlint.core.graph.events import Branch, Merge, Opaque, PerhapsUnbound, Spoil, UnboundName
from tritonlint.core.graph.memory import Tensor, tensors_in
from tritonlint.core.graph.sizes import Size
from tritonlint.limits import LimitExceeded
from tritonlint.places import Site
from tritonlint.readers.frontends.wrapper.reading import Reading

_MOST_ROUNDS = 12
_CONTAINERS = frozenset({list, tuple, dict})
Block = Callable[[], None]
Values = dict[Any, Any]  # by whatever stands for a variable in the language


class PathEnds(Exception):
    """The running path has returned, raised, or jumped to the head or the end of its loop."""


@dataclass(frozen=True, eq=False)
class Deleted:
    """What a variable holds after `del` in Python, or after `reset()`, `release()` or a move in C++."""

    site: Site
    how: str = "deleted"
    otherwise: Any = None  # what it holds on the paths that have not deleted it, if there are any

    def used(self, reading: Reading[Any], site: Site, name: str) -> Any:
        """Notes a use of the variable, at which the program stops. Returns what it is taken to hold from then on."""
        if self.otherwise is None:
            reading.builder.add(UnboundName, site, name, self.site, self.how)
            return Tensor()
        reading.builder.add(PerhapsUnbound, site, name, self.site, self.how)
        return _thawed(self.otherwise, set())


class Variables(Protocol):
    """The variables that the running function can see. One that is not set is left out."""

    def get_all(self) -> Values: ...

    def set_all(self, values: Values) -> None: ...


class Condition(NamedTuple):
    test: object  # the value that is tested
    holds: Size  # what is then known of the sizes on the first side,
    fails: Size  # and on the second
    equals: tuple[Tensor, int] | None = None  # if the test is whether a value from data is this number


@dataclass(frozen=True, eq=False)
class _Contents:
    """What a list, tuple or dict held at one moment, since running a block may change it in place."""

    owner: Any  # None for the merge of two different ones
    items: Values


class ControlFlow:
    def __init__(self, reading: Reading[Any], variables: Variables) -> None:
        self._reading, self._builder, self._variables = reading, reading.builder, variables
        self._jumps: list[Values] = []  # the variables at each `break` and `continue` of the running loop
        self._ragged: set[Tensor] = set()  # the unknown values that stand for lists of differing lengths

    def branch(self, site: Site, condition: Condition, first: Block, second: Block | None) -> None:
        """Runs an `if` that may go either way."""
        test = condition.test
        self._builder.add(
            Branch, site, test if isinstance(test, Tensor) or sizes.is_size(test) else None, condition.equals
        )
        self._run_sides(site, [(first, condition.holds), (second, condition.fails)])

    def maybe(self, site: Site, block: Block) -> None:
        """Runs a block that may or may not run, such as an exception handler."""
        self._run_sides(site, [(block, None), (None, None)])

    def _run_sides(self, site: Site, sides: list[tuple[Block | None, Size]]) -> None:
        builder, before, outcomes = self._builder, self._snapshot(), []
        for is_first, (block, known) in zip((True, False), sides, strict=True):
            inside = builder.scope._replace(branches=(*builder.scope.branches, (site, is_first)))
            with builder.within(inside), suppress(PathEnds):
                builder.require(known if sizes.is_symbolic(known) else None)
                if block:
                    block()
                outcomes.append(self._snapshot())
            self._restore(before)
        if not outcomes:
            raise PathEnds
        self._restore(self._joined(outcomes, _Merger(self._reading, site, self._ragged)))

    def interruptible(self, site: Site, blocks: Iterable[Block]) -> None:
        """Runs the statements of a `try`, any of which may be the last before a handler starts."""
        states = [self._snapshot()]
        try:
            for block in blocks:
                block()
                states.append(self._snapshot())
        finally:
            self._restore(self._joined(states, _Merger(self._reading, site, self._ragged)))

    def loop(self, site: Site, one_round: Block) -> None:
        """Runs a loop that may take any number of rounds, none included. Raises LimitExceeded."""
        builder, outer_jumps = self._builder, self._jumps
        merger = _Merger(self._reading, site, self._ragged, absorbs=True)
        try:
            for _ in range(_MOST_ROUNDS):
                start, first_event, spoiled = self._snapshot(), builder.checkpoint(), builder.spoiled
                self._jumps = []
                with builder.within(builder.scope._replace(loops=(*builder.scope.loops, site))), suppress(PathEnds):
                    one_round()
                    self.jump()
                last_event = builder.checkpoint()
                after = self._joined([start, *self._jumps], merger)
                if all(after[key] is start[key] for key in start) and spoiled == builder.spoiled:
                    self._restore(after)
                    return
                builder.take_back(first_event, last_event, keep=(Spoil, Opaque))
                self._restore({key: after[key] for key in start})
        finally:
            self._jumps = outer_jumps
        raise LimitExceeded(f"a loop's values still change after {_MOST_ROUNDS} iterations")

    def jump(self) -> None:
        """Ends the running path at a `break` or a `continue`."""
        self._jumps.append(self._snapshot())
        raise PathEnds

    def merged(self, values: Sequence[object], site: Site) -> Any:
        """Returns a value that stands for any of these, such as what a function returns on its several paths."""
        if len(values) == 1:
            return values[0]
        merger = _Merger(self._reading, site, self._ragged)
        return _thawed(reduce(merger.either, (_frozen(value, {}) for value in values)), set())

    def append_to_ragged(self, owner: Tensor, item: object, site: Site) -> bool:
        """Adds an item to a list whose length a loop or a branch decides. Returns False if `owner` is no such list."""
        if owner in self._ragged:
            added = list(tensors_in(item))
            self._builder.may_alias(owner, added)
            self._builder.add(Merge, site, added, owner)
        return owner in self._ragged

    def _snapshot(self) -> Values:
        values, seen = self._variables.get_all(), dict[int, object]()
        return values | {key: _frozen(value, seen) for key, value in values.items() if type(value) in _CONTAINERS}

    def _restore(self, snapshot: Values) -> None:
        done: set[int] = set()
        thawed = {key: _thawed(value, done) for key, value in snapshot.items() if type(value) is _Contents}
        self._variables.set_all(snapshot | thawed)

    @staticmethod
    def _joined(outcomes: Sequence[Values], merger: _Merger) -> Values:
        joined = dict(outcomes[0])
        for outcome in outcomes[1:]:
            for key, value in outcome.items():
                if joined.setdefault(key, value) is not value:
                    joined[key] = merger.either(joined[key], value)
        return joined


class _Merger:
    """Merges the values that one variable has on two paths."""

    def __init__(self, reading: Reading[Any], site: Site, ragged: set[Tensor], absorbs: bool = False) -> None:
        self._reading, self._site, self._ragged = reading, site, ragged
        # In a loop, a merge from an earlier round takes in later values and stays what it is. So the rounds end.
        self._absorbs = absorbs
        self._made: set[Tensor] = set()

    def either(self, a: object, b: object) -> object:
        """Returns `a` itself if that already stands for `b`."""
        if a is b:
            return a
        if isinstance(a, Deleted) or isinstance(b, Deleted):
            return self._perhaps_deleted(a, b)
        if isinstance(a, _Contents) and isinstance(b, _Contents) and a.items.keys() == b.items.keys():
            self._reading.steps.take()
            items = {key: self.either(item, b.items[key]) for key, item in a.items.items()}
            owner = a.owner if a.owner is b.owner else None
            is_unchanged = all(item is a.items[key] for key, item in items.items())
            return a if is_unchanged and (a.owner is owner or self._absorbs) else _Contents(owner, items)
        if not isinstance(a, Tensor | _Contents) and not isinstance(b, Tensor | _Contents) and a == b:
            return a
        return self._as_one_tensor(a, b)

    def _perhaps_deleted(self, a: object, b: object) -> Deleted:
        deleted = a if isinstance(a, Deleted) else b
        assert isinstance(deleted, Deleted)
        first, second = (value.otherwise if isinstance(value, Deleted) else value for value in (a, b))
        if first is None or second is None:
            otherwise = second if first is None else first
        else:
            otherwise = self.either(first, second)
        return deleted if otherwise is deleted.otherwise else replace(deleted, otherwise=otherwise)

    def _as_one_tensor(self, a: object, b: object) -> Tensor:
        builder = self._reading.builder
        self._reading.steps.take()
        sources = [*_tensors_held(a), *_tensors_held(b)]
        is_alike = isinstance(a, Tensor) and isinstance(b, Tensor) and _has_the_layout_of(a, b)
        if self._absorbs and isinstance(a, Tensor) and a in self._made and (is_alike or a.shape is None):
            merged, sources = a, sources[1:]
        else:
            merged = Tensor()
            self._made.add(merged)
            if is_alike and isinstance(a, Tensor) and a.shape is not None and a.strides is not None:
                merged.dtype = merged.storage.unit = a.dtype
                builder.declare(self._site, merged, a.shape, a.strides)
        builder.may_alias(merged, sources)
        builder.add(Merge, self._site, sources, merged)
        if isinstance(a, _Contents) and isinstance(b, _Contents):
            self._ragged.add(merged)
            if a.owner is b.owner and isinstance(a.owner, list):  # a caller may hold the list too
                a.owner[:] = [merged] * len(a.owner)
        return merged


def _has_the_layout_of(a: Tensor, b: Tensor) -> bool:
    """A merge that has no type stands for tensors of any."""
    return a.is_laid_out_like(b if a.dtype else replace(b, dtype=None))


def _frozen(value: Any, seen: dict[int, object]) -> object:
    """Records what the containers in a value hold now. `seen` keeps one that occurs twice as one."""
    if type(value) not in _CONTAINERS:
        return value
    if id(value) not in seen:
        seen[id(value)] = Tensor()  # what a list that holds itself finds there
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        seen[id(value)] = _Contents(value, {key: _frozen(item, seen) for key, item in pairs})
    return seen[id(value)]


def _thawed(value: object, done: set[int]) -> object:
    """Puts recorded contents back into their container, so that whoever holds it sees them."""
    if not isinstance(value, _Contents):
        return value
    if id(value) in done and value.owner is not None:
        return value.owner
    done.add(id(value))
    items = {key: _thawed(item, done) for key, item in value.items.items()}
    if isinstance(value.owner, list):
        value.owner[:] = items.values()
    elif isinstance(value.owner, dict):
        value.owner.clear()
        value.owner.update(items)
    elif value.owner is None or any(new is not old for new, old in zip(items.values(), value.owner, strict=True)):
        return list(items.values()) if list(items) == list(range(len(items))) else items
    return value.owner


def _tensors_held(value: object) -> list[Tensor]:
    pending, seen = [value], set[int]()
    for item in pending:
        if isinstance(item, _Contents) and id(item) not in seen:
            seen.add(id(item))
            pending += item.items.values()
    return [item for item in pending if isinstance(item, Tensor)]
