"""The operations that the front end asks of a builder.

The front end has checked and converted each operation's operands: unless it says otherwise they have one type and one
shape. It also knows the result's type and shape, so a builder returns only a handle and cannot disagree on either.
A builder that cannot do an operation raises Unsupported to make the result unknown, or an error of its own to stop.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from tritonlint.core.graph.dtypes import DType
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.language.values import (
    Block,
    Condition,
    Function,
    Handle,
    Pointer,
    Shape,
    Tensor,
    TensorDescriptor,
    Value,
)
from tritonlint.core.prove.terms import Expr
from tritonlint.places import Site

Path: TypeAlias = Any  # each builder has a type of its own for these
# Of the operands on the left and on the right, it makes as many blocks, with their types and their shape.
Combine = Callable[[Sequence[Block], Sequence[Block]], Sequence[Block]]


class Launch(Protocol):
    """What a launch gives the kernel."""

    def tuned(self, name: str) -> Value:
        """Returns the value of a constexpr parameter that the launch leaves to the tuner."""

    def size(self, size: Size) -> Expr:
        """Returns a size of the wrapper's as a number or a term."""

    def scalar(self, name: str, dtype: DType) -> Handle | None:
        """Returns None if the launch does not say, and the builder cannot do without."""

    def pointer(self, name: str, dtype: DType) -> Handle: ...
    def program_id(self, axis: int) -> Handle: ...
    def num_programs(self, axis: int) -> Handle: ...


class Assembly(NamedTuple):
    """The constant arguments of `tl.inline_asm_elementwise`."""

    text: Value
    constraints: Value
    is_pure: Value
    pack: Value


class Arithmetic(Protocol):
    """Operations that work lane by lane."""

    def constant(self, value: Expr, dtype: DType, is_operand: bool = False) -> Handle:
        """Makes a scalar. `is_operand` says that a literal got this type from the tensor that it is combined with."""

    def cast(self, block: Block, dtype: DType, is_explicit: bool) -> Handle: ...
    def bitcast(self, block: Block, dtype: DType) -> Handle: ...

    def unary(self, op: Literal["-", "~"], block: Block) -> Handle:
        """`-` flips a float's sign, and `~` the bits of an integer."""

    def binary(self, op: str, a: Block, b: Block) -> Handle:
        """`op` is one of Python's operators as Triton means it, so that `//` and `%` round towards zero; or `floordiv`,
        `floormod`, `umulhi`, `min` or `max`; or `min_nan` or `max_nan`, which give NaN if an operand is one."""

    def compare(self, op: str, a: Block, b: Block) -> Handle: ...
    def select(self, test: Block, a: Tensor, b: Tensor) -> Handle: ...

    def math(self, name: str, operands: Sequence[Block], dtype: DType) -> Handle:
        """Applies an entry of `library.operations`. The operands keep their own types."""

    def assembly(self, code: Assembly, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> Sequence[Handle]: ...

    def opaque(self, dtype: DType, shape: Shape, what: str) -> Handle:
        """Makes data of which only the type and shape are known."""

    def unknown(self, dtype: DType, shape: Shape, what: str) -> Handle:
        """Makes an integer that stands for something that is not modelled, and about which no witness may guess."""


class Layout(Protocol):
    """Operations that make positions, or move values between lanes without changing them."""

    def positions(self, shape: Shape, axis: int) -> Handle:
        """Makes an int32 block in which each lane holds its position along the axis."""

    def broadcast(self, tensor: Tensor, shape: Shape) -> Handle:
        """Axes that the tensor lacks are added in front."""

    def reshape(self, tensor: Tensor, shape: Shape) -> Handle: ...
    def permute(self, tensor: Tensor, order: Sequence[int]) -> Handle: ...
    def flip(self, tensor: Tensor, axis: int) -> Handle: ...
    def join(self, a: Tensor, b: Tensor) -> Handle: ...
    def split(self, tensor: Tensor) -> Sequence[Handle]: ...

    def gather(self, tensor: Tensor, index: Block, axis: int) -> Handle:
        """The result has the shape of `index`, which may be longer or shorter than the tensor along the axis."""


class Sorting(NamedTuple):
    """How to sort along the last axis."""

    is_descending: bool
    is_stable: bool = True
    indices: Block | None = None  # they move with the values
    is_real: Block | None = None  # the lanes where this is false go last


class Reductions(Protocol):
    """Operations that combine the lanes of a block."""

    def reduce(self, op: str, block: Block, axes: Sequence[int], dtype: DType, shape: Shape) -> Handle:
        """`op` is `sum`, `prod`, `or`, `xor`, `argmin`, `argmax`, or an extreme as in `binary`. It works in `dtype`."""

    def reduce_with(
        self, combine: Combine, blocks: Sequence[Block], axes: Sequence[int], shape: Shape
    ) -> Sequence[Handle]: ...

    def scan(self, op: str, block: Block, axis: int, is_reversed: bool, dtype: DType) -> Handle:
        """`op` is `sum` or `prod`. It works in `dtype`."""

    def scan_with(
        self, combine: Combine, blocks: Sequence[Block], axis: int, is_reversed: bool
    ) -> Sequence[Handle]: ...

    def sort(self, block: Block, sorting: Sorting) -> Sequence[Handle]:
        """Returns the values, and then the indices if some are given."""

    def histogram(self, block: Block, mask: Block | None, bins: Expr) -> Handle: ...
    def dot(self, a: Block, b: Block, accumulator: Block | None, dtype: DType, shape: Shape) -> Handle: ...


class Memory(Protocol):
    """Pointers and accesses. A mask of None leaves every lane live."""

    def add_offset(self, pointer: Pointer, offset: Block, as_signed: bool = False) -> Handle:
        """The offset counts elements, and has any integer type. With `as_signed`, a uint32 is read as an int32."""

    def as_pointer(self, tensor: Tensor, element: DType) -> Handle:
        """Casts an integer or a pointer to a pointer to `element`."""

    def as_integer(self, pointer: Pointer, dtype: DType) -> Handle: ...
    def load(self, pointer: Pointer, mask: Block | None, other: Block | None) -> Handle: ...
    def store(self, pointer: Pointer, value: Block, mask: Block | None) -> None: ...

    def atomic(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> Handle | None:
        """`load` has no operand, and `cas` has two. Returns the old values, or None if they are not known."""

    def overhang(self, op: str, pointer: Pointer, value: Block, mask: Block) -> None:
        """Adds lanes to the last store or atomic: those that a descriptor writes past the end of a row (see `strided`).

        `op` is `store`, or that of the atomic. Such a lane may leave its storage, since allocations end on a chunk.
        """

    def describe(self, descriptor: TensorDescriptor) -> None:
        """Notes that the kernel makes a tensor descriptor, which the hardware wants aligned."""

    def place_block(self, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool) -> None:
        """Notes where an access through a descriptor starts. NVIDIA's copy engine does not take every place."""

    def unknown_access(
        self, kind: str, operation: str, pointer: Pointer | None, mask: Block | None = None, reason: str = ""
    ) -> None:
        """Notes an access that cannot be followed. `kind` is `load`, `store`, `atomic`, or `call` for any of them."""

    def access_count(self) -> int:
        """Returns how many accesses have been noted so far."""

    def buffer_of(self, pointer: Pointer) -> Hashable:
        """Returns something that is equal for pointers into one buffer, or None if the buffer is not known."""

    def may_be_address(self, block: Block) -> bool:
        """Tells whether an integer was computed from a pointer."""


class Bounds(NamedTuple):
    """The range of a `for` loop. The three scalars have the counter's type."""

    start: Block
    stop: Block
    step: Block
    is_descending: bool  # the step is a negative constexpr; Triton counts down for no other step
    was_unsigned: bool  # `stop` was a uint32, which the loop's test reads as signed


class Loop(Protocol):
    """A loop that runs at run time. The builder runs its body as often as it needs to."""

    initial: Mapping[str, Value]  # the variables that the body assigns, as they are before the loop
    is_while: bool
    is_static: bool  # Triton unrolls it, but it has too many rounds for that, or their number is tuned
    bounds: Bounds | None  # None for a `while`, and for a range that is not modelled

    def start_round(self, values: Mapping[str, Value], counter: Value = None) -> Condition:
        """Gives the carried variables and the counter their values, and returns the test of a `while`."""

    def run_body(self) -> dict[str, Value]:
        """Runs the body on the current path, and returns the carried variables as it leaves them."""

    def forget(self) -> None:
        """Takes back the rounds that have been run, for a builder that starts again with better values."""

    def merged(self, condition: Condition, a: Value, b: Value) -> Value:
        """Returns `a` where the condition holds, and `b` elsewhere."""

    def assignment_of(self, name: str) -> Site:
        """Returns the statement that last assigned a carried variable."""


class LoopResult(NamedTuple):
    values: Mapping[str, Value]
    counter: Value  # what the loop's variable holds afterwards


class Control(Protocol):
    """Branches and loops at run time, and the statements that have only an effect."""

    def truth(self, test: Block) -> bool | None:
        """Returns what a scalar int1 is on the current path, or None if it may be either."""

    def unknown_condition(self) -> Block:
        """Makes a condition that is not modelled. It may be a constexpr, so what it guards may not be compiled."""

    def here(self) -> Path: ...
    def go_to(self, path: Path) -> None: ...

    def narrowed(self, path: Path, condition: Condition, holds: bool) -> Path:
        """Returns the part of a path on which a condition holds, or on which it does not."""

    def rejoined(self, outer: Path, ends: Sequence[Path]) -> Path:
        """Returns the path that some parts of `outer` make up together."""

    def since(self, outer: Path, inner: Path) -> Condition:
        """Returns the condition that tells `inner` from the rest of `outer`."""

    def differs_at_run_time(self, condition: Condition) -> bool:
        """Tells whether a condition is surely no constexpr."""

    def constexpr_conditions(self) -> Iterable[Expr]:
        """Returns those conditions of the current path that depend on the tuned block sizes alone."""

    def is_surely_compiled(self) -> bool:
        """Tells whether the current path is free of unknown conditions."""

    def speculating(self, reason: str) -> AbstractContextManager[None]:
        """Within this context, code may or may not run, and its accesses are unknown for the given reason."""

    def loop(self, loop: Loop) -> LoopResult: ...
    def device_assert(self, test: Block) -> None: ...

    def barrier(self, kind: Literal["program", "wait for launch", "release launch"]) -> None: ...


class Policy(Protocol):
    """How a builder takes what is not a plain operation."""

    most_unrolled: int  # the rounds of a `tl.static_range`

    def step(self) -> None:
        """Counts a statement or a call against the builder's budget."""

    def refuse(self, error: CompileError) -> None: ...

    def give_up(self, what: str) -> None:
        """Says that the front end cannot model `what`. If this returns, the front end goes on without it."""

    def open_type(self, by_release: Sequence[DType], latest: DType) -> DType:
        """Picks a result's type where the dialect's releases give several, or give ANY because it is not known."""

    def hint(self, name: str, *values: Value) -> None:
        """Notes a promise to the compiler, or an option, that changes no value as they are modelled."""

    def named(self, name: str, old: Value, block: Block) -> Block:
        """Returns what a variable holds once an integer has been assigned to it in place of `old`."""

    def intrinsic(self, name: str) -> Function | None:
        """Returns the builder's own version of a library function, if it has one."""


class Builder(NamedTuple):
    launch: Launch
    arithmetic: Arithmetic
    layout: Layout
    reductions: Reductions
    memory: Memory
    control: Control
    policy: Policy
