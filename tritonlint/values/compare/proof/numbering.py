"""The builder that gives each operation of a kernel a number, for the proof that two kernels are the same.

An operation gets the number of an earlier one with the same name and operands, or else a new one. So with one table,

    a = x * y; tl.store(p, a + 1)        and        tl.store(p, 1 + y * x)

give the store the same number. Each effect's number includes that of the effect before it, and so does each load's, so
the last effect's number stands for the whole kernel. Names, unused values, the order of pure operations and that of
commuting operands leave no trace. Whatever is not understood raises NotUnderstood.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NoReturn

from tritonlint import limits
from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.graph.kernels import KernelMeta
from tritonlint.core.graph.sizes import Size
from tritonlint.core.language.builder import Assembly, Combine, Loop, LoopResult, Sorting
from tritonlint.core.language.conditions import as_condition
from tritonlint.core.language.refusals import CompileError
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    BlockPointer,
    Condition,
    Named,
    Pointer,
    Shape,
    SomeTensor,
    Tensor,
    TensorDescriptor,
    Value,
    like,
    with_items,
)
from tritonlint.core.prove import build
from tritonlint.core.prove.terms import Expr, Kind, Space, Term, Var

Table = dict[Hashable, int]
Path = tuple[Condition, ...]
_COMMUTING = frozenset({"+", "*", "&", "|", "^", "==", "!="})


class NotUnderstood(Exception):
    """Something in the kernel is not known, and two unknowns are not equal."""


class DoesNotCompile(Exception):
    """Triton refuses the kernel, whatever its block sizes are."""


def _key(value: object) -> Hashable:
    """Returns something that is equal only for equal operands."""
    if isinstance(value, Block | Pointer):
        return isinstance(value, Pointer), value.dtype, _key(value.shape), value.handle
    if isinstance(value, tuple | list | range):
        return tuple(map(_key, value))
    if value is None or isinstance(value, int | float | str):
        return repr(value)  # which tells 1 from 1.0 and True, and 0.0 from -0.0
    if isinstance(value, Var):
        return value.name, value.choices
    if isinstance(value, Term) and not value.flags:
        return value.op, _key(value.args)
    if isinstance(value, TensorDescriptor):
        return _key((value.base, value.sizes, value.strides, value.block_shape, value.padding))
    if isinstance(value, BlockPointer):
        return _key((value.tensor, value.offsets))
    if isinstance(value, Named):
        return Named, value.path
    if isinstance(value, DType):
        return value
    raise NotUnderstood


def _pure(name: str) -> Callable[..., int]:
    """Makes the method of an operation whose result depends on its operands alone."""
    return lambda self, *operands: self.number(name, *operands)


def _effect(name: str) -> Callable[..., None]:
    return lambda self, *operands: self.effect(name, *operands)


def _not_understood(*operands: object, **options: object) -> NoReturn:
    raise NotUnderstood


class Numbering:
    """It is every part of a Builder at once, since most of its operations are alike."""

    most_unrolled = limits.UNROLLED_ITERATIONS

    def __init__(self, meta: KernelMeta, table: Table, steps: limits.Steps) -> None:
        self._meta, self._table, self._steps, self._space = meta, table, steps, Space()
        self._path: Path = ()
        self._combining = 0  # how many combining functions are being run
        self.last_effect = -1

    def number(self, name: str, *operands: object) -> int:
        return self._table.setdefault((name, _key(operands)), len(self._table))

    def effect(self, name: str, *operands: object) -> None:
        self.last_effect = self.number(name, self.last_effect, self._path, *operands)

    program_id = _pure("program_id")
    num_programs = _pure("num_programs")
    bitcast = _pure("bitcast")
    unary = _pure("unary")
    select = _pure("select")
    math = _pure("math")
    positions = _pure("positions")
    broadcast = _pure("broadcast")
    reshape = _pure("reshape")
    permute = _pure("permute")
    flip = _pure("flip")
    join = _pure("join")
    gather = _pure("gather")
    reduce = _pure("reduce")
    scan = _pure("scan")
    histogram = _pure("histogram")
    dot = _pure("dot")
    add_offset = _pure("add_offset")
    as_pointer = _pure("as_pointer")
    as_integer = _pure("as_integer")
    store = _effect("store")
    overhang = _effect("overhang")
    describe = _effect("describe")
    device_assert = _effect("device_assert")
    barrier = _effect("barrier")
    hint = _effect("hint")
    opaque = unknown = unknown_access = unknown_condition = speculating = give_up = open_type = _not_understood

    def tuned(self, name: str) -> Value:
        choices = self._meta.choices.get(name, ())
        if len(choices) < 2:
            return choices[0] if choices else UNKNOWN
        var = self._space.variable(name, Kind.BLOCK, min(choices), max(choices))
        var.choices = choices
        return var

    def size(self, size: Size) -> Expr:
        if not isinstance(size, int | float):
            raise NotUnderstood
        return size

    def scalar(self, name: str, dtype: DType) -> int:
        return self.number("parameter", self._meta.params.index(name))

    pointer = scalar

    def constant(self, value: Expr, dtype: DType, is_operand: bool = False) -> int:
        return self.number("constant", value, dtype)

    def cast(self, block: Block, dtype: DType, is_explicit: bool) -> int:
        return self.number("cast", block, dtype)

    def binary(self, op: str, a: Block, b: Block) -> int:
        return self.number(op, *((b, a) if op in _COMMUTING and b.handle < a.handle else (a, b)))

    compare = binary

    def assembly(self, code: Assembly, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> list[int]:
        if code.is_pure is not True:
            raise NotUnderstood
        return self._several(len(dtypes), "assembly", code, operands, dtypes)

    def split(self, tensor: Tensor) -> list[int]:
        return self._several(2, "split", tensor)

    def sort(self, block: Block, sorting: Sorting) -> list[int]:
        return self._several(2, "sort", block, sorting)

    def reduce_with(self, combine: Combine, blocks: Sequence[Block], axes: Sequence[int], shape: Shape) -> list[int]:
        return self._several(len(blocks), "reduce_with", self._combined(combine, blocks), blocks, axes)

    def scan_with(self, combine: Combine, blocks: Sequence[Block], axis: int, is_reversed: bool) -> list[int]:
        return self._several(len(blocks), "scan_with", self._combined(combine, blocks), blocks, axis, is_reversed)

    def _several(self, count: int, name: str, *operands: object) -> list[int]:
        return [self.number(name, place, *operands) for place in range(count)]

    def _combined(self, combine: Combine, blocks: Sequence[Block]) -> Sequence[Block]:
        """Returns what a combining function makes of placeholders for its operands."""
        self._combining += 1
        left, right = (
            [like(block, (), self.number(side, self._combining, at)) for at, block in enumerate(blocks)]
            for side in ("left", "right")
        )
        results = combine(left, right)
        self._combining -= 1
        return results

    def load(self, pointer: Pointer, mask: Block | None, other: Block | None) -> int:
        return self.number("load", self.last_effect, self._path, pointer, mask, other)

    def atomic(self, op: str, pointer: Pointer, operands: Sequence[Block], mask: Block | None) -> int:
        self.effect("atomic", op, pointer, operands, mask)
        return self.last_effect

    def place_block(self, descriptor: TensorDescriptor, offsets: Sequence[Block], is_write: bool) -> None:
        """The place is an operand of the access already."""

    def access_count(self) -> int:
        return 0

    def buffer_of(self, pointer: Pointer) -> None:
        """A choice between buffers is numbered like any other."""

    def may_be_address(self, block: Block) -> bool:
        return False

    def truth(self, test: Block) -> None:
        """No branch at run time is decided."""

    def here(self) -> Path:
        return self._path

    def go_to(self, path: Path) -> None:
        self._path = path

    def narrowed(self, path: Path, condition: Condition, holds: bool) -> Path:
        if holds:
            return (*path, condition)
        if isinstance(condition, Block):
            return (*path, Block(BOOL, (), self.number("not", condition)))
        return (*path, as_condition(build.negate(condition)))

    def rejoined(self, outer: Path, ends: Sequence[Path]) -> Path:
        return (*outer, self._connected("any", build.either, 0, [self.since(outer, end) for end in ends]))

    def since(self, outer: Path, inner: Path) -> Condition:
        return self._connected("all", build.both, 1, inner[len(outer) :])

    def _connected(
        self, name: str, op: Callable[[Expr, Expr], Expr], start: int, tests: Sequence[Condition]
    ) -> Condition:
        constexprs = [test for test in tests if not isinstance(test, Block)]
        if len(constexprs) == len(tests):
            return as_condition(build.fold(op, constexprs, start))
        return Block(BOOL, (), self.number(name, tests))

    def differs_at_run_time(self, condition: Condition) -> bool:
        return isinstance(condition, Block)

    def constexpr_conditions(self) -> list[Expr]:
        return [condition for condition in self._path if isinstance(condition, Term)]

    def is_surely_compiled(self) -> bool:
        return True

    def loop(self, loop: Loop) -> LoopResult:
        """Runs the body once on placeholders. The loop's start and its end are effects, which say what is carried."""
        if loop.is_static or not (loop.is_while or loop.bounds):
            raise NotUnderstood
        outer, carried = self._path, [name for name, value in loop.initial.items() if _can_be_carried(value)]
        self.effect("loop", loop.bounds, [loop.initial[name] for name in carried])
        counter = like(loop.bounds.start, (), self.number("counter", self.last_effect)) if loop.bounds else None
        self.effect("test", loop.start_round(self._placeholders(loop, carried), counter))
        after = loop.run_body()
        self._path = outer
        if not all(_has_one_form(loop.initial[name], after[name]) for name in carried):
            raise NotUnderstood
        self.effect("end", [after[name] for name in carried])
        return LoopResult(self._placeholders(loop, carried), UNKNOWN)

    def _placeholders(self, loop: Loop, carried: Sequence[str]) -> dict[str, Value]:
        def tensor(old: SomeTensor, place: tuple[int, ...]) -> SomeTensor:
            return like(old, old.shape or (), self.number("carried", self.last_effect, place))

        def fresh(value: Value, place: tuple[int, ...]) -> Value:
            if isinstance(value, Block | Pointer):
                return tensor(value, place)
            if isinstance(value, BlockPointer):
                return BlockPointer(
                    value.tensor, tuple(tensor(old, (*place, at)) for at, old in enumerate(value.offsets))
                )
            assert isinstance(value, tuple)
            return with_items(value, [fresh(item, (*place, at)) for at, item in enumerate(value)])

        known = {name: fresh(loop.initial[name], (at,)) for at, name in enumerate(carried)}
        return {**dict.fromkeys(loop.initial, UNKNOWN), **known}

    def step(self) -> None:
        self._steps.take()

    def refuse(self, error: CompileError) -> NoReturn:
        raise NotUnderstood if error.blocks or self.constexpr_conditions() else DoesNotCompile

    def named(self, name: str, old: Value, block: Block) -> Block:
        return block

    def intrinsic(self, name: str) -> None:
        """Every function is inlined."""


def _can_be_carried(value: Value) -> bool:
    if isinstance(value, tuple):
        return all(map(_can_be_carried, value))
    return isinstance(value, Block | Pointer | BlockPointer)


def _has_one_form(before: Value, after: Value) -> bool:
    """Tells whether a round changes only what has a placeholder."""
    if isinstance(before, tuple):
        return isinstance(after, tuple) and len(before) == len(after) and all(map(_has_one_form, before, after))
    if isinstance(before, BlockPointer):
        return isinstance(after, BlockPointer) and before.tensor == after.tensor
    return isinstance(before, Block | Pointer) and isinstance(after, type(before)) and before.dtype is after.dtype
