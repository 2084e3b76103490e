"""Each storage's uses in the order in which the host issues them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tritonlint.analysis.dataflow import operators, views
from tritonlint.analysis.dataflow.effects import Execution, Touch
from tritonlint.analysis.dataflow.footprints import ANYWHERE, Footprint, at_most, exactly
from tritonlint.analysis.dataflow.operators import Role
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
from tritonlint.core.graph.memory import Storage, Tensor
from tritonlint.places import Site

_READING = (Role.READ, Role.UPDATE, Role.ACCUMULATE, Role.PASS_ON)
_WRITING = (Role.FILL, Role.UPDATE, Role.ACCUMULATE, Role.SCATTER, Role.UNKNOWN)
_IN_PART = {Role.FILL: Role.SCATTER, Role.UPDATE: Role.ACCUMULATE}


@dataclass(eq=False)
class BufferLifetime:
    """One buffer's life in a storage: from an allocation, a reuse or a place in a pool."""

    storage: Storage
    origin: Event | None = None  # None for what the program is given, and for the result of an operator
    earlier: BufferLifetime | None = None  # whose storage it was handed
    step: int = -1
    uses: list[Use] = field(default_factory=list)
    passed_unused: list[Launch] = field(default_factory=list)  # kernels that take it and never touch it


@dataclass(eq=False, slots=True)
class Use:
    event: Event
    step: int  # launches that are each other's alternatives share one
    tenant: BufferLifetime
    tensor: Tensor
    role: Role
    # For an access in a kernel: the way in which the launch runs, and the access's position there.
    execution: Execution | None = None
    position: int = -1
    # It goes through a view that an operator made of `tensor`, so which part of that it touches is not known.
    is_indirect: bool = False

    @property
    def reads(self) -> bool:
        return self.role in _READING

    @property
    def writes(self) -> bool:
        return self.role in _WRITING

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
        event = self.event
        if isinstance(event, Launch):
            return event.kernel.name
        return event.operator if isinstance(event, ExternCall) else "the wrapper"


def _role(touch: Touch) -> Role:
    if touch.kind == "atomic":
        return {"xchg": Role.SCATTER, "store": Role.SCATTER, "load": Role.READ}.get(touch.operation, Role.ACCUMULATE)
    return Role.READ if touch.kind == "load" else Role.FILL if touch.kind == "store" else Role.UNKNOWN


class History:
    def __init__(
        self, graph: Graph, executions: Mapping[Launch, Sequence[Execution]], idle: Sequence[Kernel] = ()
    ) -> None:
        self.graph, self.executions = graph, executions
        self.idle = idle  # kernels that the program defines and never launches
        self.uses: dict[Storage, list[Use]] = defaultdict(list)
        self.in_order: list[Use] = []
        self.unbound: list[tuple[Launch, Touch]] = []  # accesses to no known argument
        self.ways: dict[int, list[Execution]] = defaultdict(list)  # by step
        self.gaps: list[int] = []  # the steps at which something is not modelled
        self.numbers = views.Numbers(graph)
        self._tenants: dict[tuple[Storage, int], BufferLifetime] = {}
        self._items: dict[Tensor, list[Tensor]] = defaultdict(list)
        self._viewed: dict[Storage, Tensor] = {}  # for a view that has a storage of its own in the graph
        self._collectives: dict[Tensor, tuple[ExternCall, int]] = {}
        self._vague_steps: list[int] = []
        self._step = 0
        for event in graph.events:
            self._step += not (isinstance(event, Launch) and event.is_alternative)
            self._take(event)

    def tenant(self, tensor: Tensor) -> BufferLifetime:
        key = tensor.storage, tensor.tenancy
        if key not in self._tenants:
            self._tenants[key] = BufferLifetime(tensor.storage)
        return self._tenants[key]

    def _take(self, event: Event) -> None:
        if isinstance(event, Launch):
            self._launch(event)
        elif isinstance(event, Allocate):
            self._move_in(event, event.tensor)
        elif isinstance(event, Reuse):
            self._move_in(event, event.new).earlier = self.tenant(event.old)
        elif isinstance(event, View) and event.from_pool:
            self._move_in(event, event.view)
        elif isinstance(event, View) and event.view.storage is not event.base.storage:
            self._viewed[event.view.storage] = event.base
        elif isinstance(event, ExternCall):
            self._call(event)
        elif isinstance(event, Bind | Branch):
            value = event.source if isinstance(event, Bind) else event.test
            if isinstance(value, Tensor) and value.storage.allocated:  # `int(buf0)`, `if buf0:`
                self._use(event, value, Role.READ)
        elif isinstance(event, Item):
            if event.source.shape is not None or event.source.storage in self._viewed:
                self._viewed[event.result.storage] = event.source
            self._items[event.source].append(event.result)
            if event.source in self._collectives:
                self._produce(*self._collectives[event.source], event.result)
        elif isinstance(event, Return | Merge):
            for tensor in operators.tensors_in(event.values if isinstance(event, Return) else event.sources):
                self._use(event, tensor, Role.PASS_ON)
        elif isinstance(event, Spoil):
            for (storage, tenancy), _ in list(self._tenants.items()):
                if storage in event.storages:
                    self._use(event, Tensor(storage, tenancy=tenancy), Role.UNKNOWN)
        elif isinstance(event, Opaque):
            self.gaps.append(self._step)
            self._vague_steps.append(self._step)

    def _call(self, call: ExternCall) -> None:
        for tensor, role in operators.roles(call):
            self._use(call, tensor, role)
        if not operators.is_torchs_own(call) and operators.named(call)[0] != "cpu_kernel":
            self._vague_steps.append(self._step)
        elif operators.is_collective(call):
            self._collectives[call.result] = call, self._step
            self._produce(call, self._step, call.result)
        elif operators.only_views(call) and call.args and isinstance(base := call.args[0], Tensor):
            if base.storage is not call.result.storage:
                self._viewed[call.result.storage] = base
        elif operators.leaves_unwritten(call):
            self._move_in(call, call.result)

    def _produce(self, collective: ExternCall, step: int, result: Tensor) -> None:
        """A collective is still writing its result when it returns."""
        if not self.tenant(result).uses:
            self._use(collective, result, Role.FILL)
            self.in_order[-1].step = step

    def _move_in(self, event: Event, tensor: Tensor) -> BufferLifetime:
        tenant = self.tenant(tensor)
        tenant.origin, tenant.step = event, self._step
        return tenant

    def _use(self, event: Event, tensor: Tensor, role: Role, way: Execution | None = None, position: int = -1) -> None:
        if role is not Role.IGNORE:
            use = Use(event, self._step, self.tenant(tensor), tensor, role, way, position)
            use.tenant.uses.append(use)
            self.uses[tensor.storage].append(use)
            self.in_order.append(use)
            # A buffer that takes a view's place is another matter: it has begun with a reuse.
            while tensor.tenancy == 0 and (base := self._viewed.get(tensor.storage)):
                indirect = Use(
                    event, self._step, self.tenant(base), base, _IN_PART.get(role, role), way, position, True
                )
                self.uses[base.storage].append(indirect)
                tensor = base

    def _launch(self, launch: Launch) -> None:
        tensors = {name: each.value for name, each in launch.arguments.items() if isinstance(each.value, Tensor)}
        ways = self.executions.get(launch, ())
        self.ways[self._step] += ways
        if launch.miscount or not ways or not all(way.effects.is_complete for way in ways):
            for tensor in tensors.values():
                self._use(launch, tensor, Role.UNKNOWN)
            self.gaps += [self._step] * bool(launch.miscount)
        unused = dict(tensors)
        for way in ways:
            for position, touch in enumerate(way.effects.touches):
                if touch.parameter in tensors and not launch.miscount:
                    unused.pop(touch.parameter, None)
                    self._use(launch, tensors[touch.parameter], _role(touch), way, position)
                else:
                    self.unbound.append((launch, touch))
        for tensor in unused.values():
            self.tenant(tensor).passed_unused.append(launch)

    def uses_of(self, event: Event) -> list[Use]:
        return self._by_event.get(event, [])

    @cached_property
    def _by_event(self) -> dict[Event, list[Use]]:
        grouped: dict[Event, list[Use]] = {}
        for use in self.in_order:
            grouped.setdefault(use.event, []).append(use)
        return grouped

    @cached_property
    def inputs(self) -> set[Storage]:
        return {each.value.storage for each in self.graph.all(Input) if isinstance(each.value, Tensor)}

    def results_of(self, call: ExternCall) -> list[Tensor]:
        written = [tensor for tensor, role in operators.roles(call) if role in _WRITING]
        return [call.result, *written, *self._items.get(call.result, ())]

    def may_wait_between(self, first: int, last: int) -> bool:
        """Whether something between these steps is not modelled well enough to say that it waits for nothing."""
        return any(first < step < last for step in self._vague_steps)

    def unit_of(self, storage: Storage) -> DType | None:
        """Old asserts do not name the type of an operator's result, but a kernel that is given it does."""
        for use in () if storage.unit else self.uses.get(storage, ()):
            if isinstance(use.event, Launch) and use.touch and not use.is_indirect:
                return BY_SIGNATURE.get(use.event.kernel.meta.signature.get(use.touch.parameter or "", "")[1:])
        return storage.unit

    def is_whole(self, use: Use) -> bool:
        return not use.is_indirect and (self.fills(use) if use.execution else views.is_whole(use.tensor))

    def footprint(self, use: Use) -> Footprint:
        """At the example sizes."""
        if use.is_indirect:
            return ANYWHERE
        if use.execution:
            return ANYWHERE if use.role is Role.UNKNOWN else use.execution.footprint(use.position)
        tensor = use.tensor if use.tensor.dtype else replace(use.tensor, dtype=self.unit_of(use.tensor.storage))
        region = views.region_of(tensor, self.numbers) if isinstance(use.event, _VIEWERS) else None
        if region is None:
            return ANYWHERE
        return at_most(region) if use.role in (Role.ACCUMULATE, Role.SCATTER, Role.UNKNOWN) else exactly(region)

    def fills(self, use: Use, at_all_sizes: bool = False) -> bool:
        """Whether it alone writes the whole storage."""
        if use.role is not Role.FILL and use.role is not Role.UPDATE:
            return False
        if way := use.execution:
            always = way.effects.touches[use.position].parameter in way.always_filled
            return use.position in way.effects.filling and (always or not at_all_sizes)
        return views.is_whole(use.tensor)

    def is_static(self, use: Use) -> bool:
        if not self.graph.symbols or use.execution:
            return not use.execution or use.execution.is_static
        tensor = use.tensor
        return not any(map(sizes.is_symbolic, (*(tensor.shape or ()), *(tensor.strides or ()), tensor.offset)))

    @cached_property
    def aliases(self) -> views.Aliases:
        return views.Aliases(self.graph)


_VIEWERS = (ExternCall, Return, Merge, Bind, Branch)


def excludes(a: Scope, b: Scope) -> bool:
    """Whether they lie on opposite sides of a branch."""
    return any((site, not side) in b.branches for site, side in a.branches)


def is_implied(scope: Scope, *by: Scope) -> bool:
    """Whether whatever stands in `scope` has run wherever the others are reached."""
    branches = all(any(side in each.branches for each in by) for side in scope.branches)
    return branches and all(any(loop in each.loops for each in by) for loop in scope.loops)


def comes_round(earlier: Use, later: Use) -> bool:
    """Whether a loop may run `earlier` again after `later`, for the same buffer."""
    origin = earlier.tenant.origin
    shared = set(earlier.event.scope.loops).intersection(later.event.scope.loops)
    return bool(shared.difference(origin.scope.loops if origin else ()))
