"""Lists what each event does to each storage, in the order in which the host issues them.

    buf0 = empty_strided_cuda(...)     # a lifetime begins
    kernel0.run(arg0, buf0)            # a use of arg0 for each load, and of buf0 for each store
    buf1 = buf0; del buf0  # reuse     # another lifetime begins in the same storage
    extern_kernels.mm(a, b, out=buf1)  # two uses that read, and one that fills

`History.uses` has both lifetimes' uses under the one storage, and each `BufferLifetime` has its own.
"""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec

from tritonlint.analysis.dataflow import views
from tritonlint.analysis.dataflow.effects import Execution, Touch
from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint, at_most, exactly
from tritonlint.analysis.dataflow.intent import Intent
from tritonlint.analysis.dataflow.workers import may_overlap
from tritonlint.core.aten import calls
from tritonlint.core.aten.row import Returns, Role
from tritonlint.core.graph import sizes
from tritonlint.core.graph.dtypes import BY_SIGNATURE, DType
from tritonlint.core.graph.events import (
    Allocate,
    Bind,
    Branch,
    Event,
    ExternCall,
    Input,
    Item,
    Launch,
    Merge,
    Opaque,
    Return,
    Reuse,
    Scope,
    Spoil,
    View,
)
from tritonlint.core.graph.graph import Graph
from tritonlint.core.graph.kernels import Kernel
from tritonlint.core.graph.memory import Storage, Tensor, tensors_in
from tritonlint.core.graph.sizes import Size
from tritonlint.places import Site

# What writing all of a view does to the tensor that it is a view of.
_IN_PART = {Role.FILL: Role.SCATTER, Role.UPDATE: Role.ACCUMULATE}
_PLAIN_ACCESSES = {"load": Role.READ, "store": Role.FILL}
_ATOMICS_THAT_DO_NOT_ACCUMULATE = {"xchg": Role.SCATTER, "store": Role.SCATTER, "load": Role.READ}
NEVER = sys.maxsize
_USE_WHOLE_VIEWS = (ExternCall, Return, Merge, Bind, Branch)


class BufferLifetime(msgspec.Struct, eq=False):
    """One buffer's life in a storage, from an allocation, a reuse or a place in a pool."""

    storage: Storage
    origin: Event | None = None  # None for what the program is given, and for the result of an operator
    earlier: BufferLifetime | None = None  # the buffer whose storage it was handed
    step: int = -1  # that of its origin
    uses: list[Use] = []
    passed_unused: list[Launch] = []  # kernels that take it and never touch it
    first_write: int = NEVER  # the first step that may write it

    def uses_at(self, step: int) -> list[Use]:
        first, end = (bisect_right(self.uses, at, key=lambda use: use.step) for at in (step - 1, step))
        return self.uses[first:end]


class Use(msgspec.Struct, eq=False):
    """One thing that an event does to a tensor."""

    event: Event
    step: int  # the event's place in the program; launches that are each other's alternatives share one
    lifetime: BufferLifetime
    tensor: Tensor
    role: Role
    # For an access in a kernel: the way in which the launch runs, and the access's position there.
    execution: Execution | None = None
    position: int = -1
    # It goes through a view that an operator made of `tensor`, so which part of that it touches is not known.
    is_indirect: bool = False
    # The operator may have made a copy and no view, and then this use does not touch `tensor` at all.
    is_doubtful: bool = False

    @property
    def reads(self) -> bool:
        return self.role.reads

    @property
    def writes(self) -> bool:
        return self.role.writes

    @property
    def is_returned(self) -> bool:
        return isinstance(self.event, Return)

    @property
    def touch(self) -> Touch | None:
        return self.execution.effects.touches[self.position] if self.execution else None

    @property
    def site(self) -> Site:
        return self.execution.effects.touches[self.position].site if self.execution else self.event.site

    @property
    def actor(self) -> str:
        """Names the kernel or operator that makes this use, for a message."""
        event = self.event
        if isinstance(event, Launch):
            return event.kernel.name
        return event.operator if isinstance(event, ExternCall) else "the wrapper"


def _role(touch: Touch) -> Role:
    if touch.kind == "atomic":
        return _ATOMICS_THAT_DO_NOT_ACCUMULATE.get(touch.operation, Role.ACCUMULATE)
    return _PLAIN_ACCESSES.get(touch.kind) or Role.UNKNOWN


class History:
    """The uses of a graph, given the ways in which each of its launches may run."""

    def __init__(
        self,
        graph: Graph,
        executions: Mapping[Launch, Sequence[Execution]],
        idle: Sequence[Kernel] = (),
        always: Callable[[Size], bool] | None = None,
    ) -> None:
        self.graph, self.executions = graph, executions
        self.idle = idle  # kernels that the program defines and never launches
        self.uses: dict[Storage, list[Use]] = defaultdict(list)  # with the indirect ones
        self.in_order: list[Use] = []  # without them
        self.unbound: list[tuple[Launch, Touch]] = []  # accesses to no known argument
        self.ways: dict[int, list[Execution]] = defaultdict(list)  # by step
        self.gaps: list[int] = []  # the steps at which something that is not modelled may write any buffer
        self.numbers = views.Numbers(graph, always)
        self._lifetimes: dict[Storage, dict[int, BufferLifetime]] = defaultdict(dict)  # by generation
        self._items: dict[Tensor, list[Tensor]] = defaultdict(list)
        self.has_workers = may_overlap(graph)
        self.bases = views.Bases(graph, has_workers=self.has_workers)
        # For a buffer that reuses the storage of a view, its life in the storage of each base.
        self._lifetimes_in_bases: dict[tuple[BufferLifetime, Storage], BufferLifetime] = {}
        self._steps_of_calls: dict[ExternCall, int] = {}
        self._steps_that_may_wait: list[int] = []
        self._returns: list[Return] = []
        self._step = 0
        for event in graph.events:
            if not (isinstance(event, Launch) and event.is_alternative):
                self._step += 1
            self._add_event(event)

    def lifetime_of(self, tensor: Tensor) -> BufferLifetime:
        lifetimes = self._lifetimes[tensor.storage]
        if tensor.generation not in lifetimes:
            lifetimes[tensor.generation] = BufferLifetime(tensor.storage)
        return lifetimes[tensor.generation]

    def _add_event(self, event: Event) -> None:
        if isinstance(event, Launch):
            self._add_launch(event)
        elif isinstance(event, Allocate):
            self._begin_lifetime(event, event.tensor)
        elif isinstance(event, Reuse):
            self._begin_lifetime(event, event.new).earlier = self.lifetime_of(event.old)
        elif isinstance(event, View) and event.from_pool:
            self._begin_lifetime(event, event.view)
        elif isinstance(event, View):
            self.bases.add(event.view, event.base)
        elif isinstance(event, ExternCall):
            self._add_call(event)
        elif isinstance(event, Bind | Branch):
            value = event.source if isinstance(event, Bind) else event.test
            if isinstance(value, Tensor) and value.storage.allocated:  # `int(buf0)`, `if buf0:`
                self._add_use(event, value, Role.READ)
        elif isinstance(event, Item):
            self.bases.add_item(event.result, event.source)
            self._items[event.source].append(event.result)
        elif isinstance(event, Return):
            self._returns.append(event)
            for tensor in tensors_in(event.values):
                self._add_use(event, tensor, Role.PASS_ON)
        elif isinstance(event, Merge):
            for tensor in event.sources:
                self._add_use(event, tensor, Role.PASS_ON)
                self.bases.add(event.result, tensor, is_doubtful=True)
        elif isinstance(event, Spoil):
            for storage in event.storages:
                for generation in list(self._lifetimes[storage]):
                    self._add_use(event, Tensor(storage, generation=generation), Role.UNKNOWN)
        elif isinstance(event, Opaque):
            self._steps_that_may_wait.append(self._step)
            if not event.is_confined:
                self.gaps.append(self._step)

    def _add_call(self, call: ExternCall) -> None:
        for tensor, role in calls.roles(call):
            self._add_use(call, tensor, role)
        returns = calls.row_of(call).returns
        for base in calls.viewed_by_results(call):
            self.bases.add(call.result, base, is_doubtful=returns is not Returns.VIEW)
        self._steps_of_calls[call] = self._step
        if not call.row_name and not calls.is_cpu_kernel(call):
            self._steps_that_may_wait.append(self._step)
        elif returns is Returns.UNWRITTEN:
            self._begin_lifetime(call, call.result)

    def _begin_lifetime(self, event: Event, tensor: Tensor) -> BufferLifetime:
        lifetime = self.lifetime_of(tensor)
        lifetime.origin, lifetime.step = event, self._step
        return lifetime

    def _add_use(
        self, event: Event, tensor: Tensor, role: Role, way: Execution | None = None, position: int = -1
    ) -> None:
        if role is Role.IGNORE:
            return
        use = Use(event, self._step, self.lifetime_of(tensor), tensor, role, way, position)
        use.lifetime.uses.append(use)
        if use.lifetime.first_write == NEVER and role.writes:
            use.lifetime.first_write = self._step
        self.uses[tensor.storage].append(use)
        self.in_order.append(use)
        for base, is_doubtful in self.bases.of(tensor):
            lifetime = self._lifetime_in(base, use.lifetime) if tensor.generation else self.lifetime_of(base)
            self.uses[base.storage].append(
                Use(event, self._step, lifetime, base, _IN_PART.get(role, role), way, position, True, is_doubtful)
            )

    def _lifetime_in(self, base: Tensor, own: BufferLifetime) -> BufferLifetime:
        new = BufferLifetime(base.storage, own.origin, step=own.step)
        return self._lifetimes_in_bases.setdefault((own, base.storage), new)

    def _add_launch(self, launch: Launch) -> None:
        tensors = {name: given.value for name, given in launch.arguments.items() if isinstance(given.value, Tensor)}
        ways = self.executions.get(launch, ())
        self.ways[self._step] += ways
        if launch.miscount:
            self.gaps.append(self._step)
        if launch.miscount or not ways or not all(way.effects.is_complete for way in ways):
            for tensor in tensors.values():
                self._add_use(launch, tensor, Role.UNKNOWN)
        unused = dict(tensors)
        for way in ways:
            for position, touch in enumerate(way.effects.touches):
                if touch.parameter in tensors and not launch.miscount:
                    unused.pop(touch.parameter, None)
                    self._add_use(launch, tensors[touch.parameter], _role(touch), way, position)
                else:
                    self.unbound.append((launch, touch))
        for tensor in unused.values():
            self.lifetime_of(tensor).passed_unused.append(launch)

    def uses_of(self, event: Event) -> list[Use]:
        return self._by_event.get(event, [])

    @cached_property
    def _by_event(self) -> dict[Event, list[Use]]:
        grouped: dict[Event, list[Use]] = {}
        for use in self.in_order:
            grouped.setdefault(use.event, []).append(use)
        return grouped

    @cached_property
    def inputs(self) -> dict[Storage, Input]:
        return {given.value.storage: given for given in self.graph.all(Input) if isinstance(given.value, Tensor)}

    def left_to_caller(self, storage: Storage) -> list[Use]:
        """Returns the caller's read of an input once the wrapper has returned. That is not among `uses`."""
        tensor = self.inputs[storage].value
        assert isinstance(tensor, Tensor)
        return [Use(end, self._step, self.lifetime_of(tensor), tensor, Role.PASS_ON) for end in self._returns]

    @cached_property
    def aliases(self) -> views.Aliases:
        return views.Aliases(self.graph)

    @cached_property
    def intent(self) -> Intent:
        return Intent(self.graph, self.numbers)

    def results_of(self, call: ExternCall) -> list[Tensor]:
        """Lists what the call returns, and the operands that it writes."""
        written = [tensor for tensor, role in calls.roles(call) if role.writes]
        return [call.result, *written, *self.items_of(call.result)]

    def items_of(self, results: Tensor) -> list[Tensor]:
        """Lists the tensors that were taken out of an operator's several results."""
        return self._items.get(results, []) if results.shape is None else []

    def new_results_of(self, call: ExternCall) -> list[Tensor]:
        """Lists the results that may have new memory."""
        row = calls.row_of(call)
        if row.returns in (Returns.FIRST, Returns.VIEW) or calls.outputs_of(row, call.arguments):
            return []
        return self.items_of(call.result) or [call.result]

    def result_writes(self, storage: Storage) -> list[Use]:
        """Returns the write by which an operator fills this result of its own. That is not among `uses`."""
        return [self._result_writes[storage]] if storage in self._result_writes else []

    @cached_property
    def _result_writes(self) -> dict[Storage, Use]:
        writes = {}
        for call, step in self._steps_of_calls.items():
            returns = calls.row_of(call).returns
            for result in self.new_results_of(call) if returns is not Returns.UNWRITTEN else ():
                is_doubtful = returns is Returns.VIEW_OR_COPY
                use = Use(call, step, self.lifetime_of(result), result, Role.FILL, is_doubtful=is_doubtful)
                writes[result.storage] = use
        return writes

    def storages_of(self, tensor: Tensor) -> list[Storage]:
        """Lists a tensor's own storage, and those that it may view."""
        return [tensor.storage, *(base.storage for base, _ in self.bases.of(tensor))]

    def may_wait_between(self, first: int, last: int) -> bool:
        """Whether something between these steps is not modelled well enough to say that it waits for nothing."""
        steps = self._steps_that_may_wait
        following = bisect_right(steps, first)
        return following < len(steps) and steps[following] < last

    def unit_of(self, storage: Storage) -> DType | None:
        """Finds the type that a storage's extent counts. Where no assert names it, a kernel's signature may."""
        if storage.unit:
            return storage.unit
        for use in self.uses.get(storage, ()):
            if isinstance(use.event, Launch) and use.touch and not use.is_indirect:
                declared = use.event.kernel.meta.signature.get(use.touch.parameter or "", "")
                return BY_SIGNATURE.get(declared.removeprefix("*"))
        return None

    def is_whole(self, use: Use) -> bool:
        """Whether the use is known to touch every byte of its storage."""
        return not use.is_indirect and (self.fills(use) if use.execution else views.is_whole(use.tensor))

    def footprint(self, use: Use) -> Footprint:
        """Returns the bytes that a use touches at the example sizes."""
        if use.is_indirect:
            return ANYWHERE
        if use.execution:
            return ANYWHERE if use.role is Role.UNKNOWN else use.execution.footprint(use.position)
        tensor = use.tensor if use.tensor.dtype else replace(use.tensor, dtype=self.unit_of(use.tensor.storage))
        region = views.region_of(tensor, self.numbers) if isinstance(use.event, _USE_WHOLE_VIEWS) else None
        if region is None:
            return ANYWHERE
        return at_most(region) if use.role in (Role.ACCUMULATE, Role.SCATTER, Role.UNKNOWN) else exactly(region)

    def fills(self, use: Use, at_all_sizes: bool = False) -> bool:
        """Whether this use alone writes the whole storage."""
        if use.role is not Role.FILL and use.role is not Role.UPDATE:
            return False
        if way := use.execution:
            always = way.effects.touches[use.position].parameter in way.always_filled
            return use.position in way.effects.filling and (always or not at_all_sizes)
        return views.is_whole(use.tensor)

    def is_static(self, use: Use) -> bool:
        """Whether its footprint is the same at all sizes."""
        if use.execution:
            return use.execution.is_static
        if not self.graph.symbols:
            return True
        tensor = use.tensor
        return not any(map(sizes.is_symbolic, (*(tensor.shape or ()), *(tensor.strides or ()), tensor.offset)))


def excludes(a: Scope, b: Scope) -> bool:
    """Whether two scopes lie on opposite sides of a branch."""
    return any((site, not side) in b.branches for site, side in a.branches)


def is_implied(scope: Scope, *by: Scope) -> bool:
    """Whether whatever stands in `scope` has surely run when the other scopes are reached."""
    branches = all(any(side in other.branches for other in by) for side in scope.branches)
    return branches and all(any(loop in other.loops for other in by) for loop in scope.loops)


def comes_round(earlier: Use, later: Use) -> bool:
    """Whether a loop may run `earlier` again after `later`, for the same buffer."""
    origin = earlier.lifetime.origin
    shared = set(earlier.event.scope.loops).intersection(later.event.scope.loops)
    return bool(shared.difference(origin.scope.loops if origin else ()))
