"""Runs a generated kernel's text, and notes where each pointer's live lanes go."""

import ast
import math
import operator
from dataclasses import dataclass, field, replace
from functools import reduce
from types import SimpleNamespace

import numpy as np

from soundness.lanes import BOOL, FP32, I8, I16, I32, I64, U8, Block, Diverges, block, combine, where


@dataclass
class Reach:
    """Of one pointer parameter; each is used by one access."""

    low: float = math.inf
    high: float = -math.inf
    wraps: bool = False  # a wrap changed an address or a mask
    value_wraps: bool = False
    offsets: set = field(default_factory=set)


@dataclass
class Pointer:
    name: str
    dtype: str
    offset: Block

    def __add__(self, step):
        return replace(self, offset=self.offset + block(step).to(I64))


@dataclass
class Window:
    base: Pointer
    shape: list
    strides: list
    block_shape: list
    order: list
    offsets: list

    def lanes(self, checked):
        pointer, mask = self.base, block(True)
        for axis, extent in enumerate(self.block_shape):
            index = arange(0, extent).to(I64) + block(self.offsets[axis])
            if len(self.shape) == 2:
                index = index[None, :] if axis else index[:, None]
            pointer += index * self.strides[axis]
            if axis in checked:
                mask = mask & (index >= 0) & (index < self.shape[axis])
        return pointer, mask


def arange(start, end):
    values = np.arange(start, end).reshape(1, 1, -1)
    return Block(I32, 1, values, values)


def full(shape, value, dtype):
    return block(value, dtype).map(dtype, lambda a: np.broadcast_to(a, (1, 1, 1, *shape)[-3:]), len(shape))


class _TritonNames(ast.NodeTransformer):
    """In Triton, `n = 5` makes a tensor, and a loop's counter hides an earlier name only inside the loop."""

    def __init__(self):
        self.assigned = set()

    def visit_For(self, node):
        name = node.target.id
        hides = name in self.assigned
        self.generic_visit(node)
        if not hides:
            return node
        return [*ast.parse(f"outer_{name} = {name}").body, node, *ast.parse(f"{name} = outer_{name}").body]

    def visit_Assign(self, node):
        self.assigned.add(node.targets[0].id)
        node.value = ast.Call(ast.Name("typed", ast.Load()), [node.value], [])
        return node


class Oracle:
    def __init__(self, source, fuses, grid=(1, 1, 1)):
        self.fuses, self.grid = fuses, grid
        language = SimpleNamespace(
            int1=BOOL,
            int8=I8,
            uint8=U8,
            int16=I16,
            int32=I32,
            int64=I64,
            float32=FP32,
            constexpr=None,
            arange=arange,
            full=full,
            where=where,
            minimum=lambda a, b: combine(np.minimum, a, b, weak=False),
            maximum=lambda a, b: combine(np.maximum, a, b, weak=False),
            abs=lambda a: a.map(a.dtype, np.abs),
            floor=lambda a: a.map(a.dtype, np.floor),
            cdiv=lambda a, b: (a + (b - 1)) // b,
            broadcast_to=lambda a, shape: a + full(shape, 0, a.dtype),
            program_id=lambda axis: Block(I32, 0, *[self.programs[:, axis].reshape(-1, 1, 1)] * 2),
            num_programs=lambda axis: block(self.grid[axis]),
            make_block_ptr=Window,
            make_tensor_descriptor=self.descriptor,
            advance=lambda window, steps: replace(window, offsets=list(map(operator.add, window.offsets, steps))),
            range=self.range,
            load=self.load,
            store=self.store,
            device_assert=self.device_assert,
        )
        helpers = SimpleNamespace(
            div_floor_integer=lambda a, b: combine(operator.floordiv, a, b),
            remainder_integer=lambda a, b: combine(operator.mod, a, b),
        )
        self.scope = {
            "tl": language,
            "triton": SimpleNamespace(jit=lambda function: function),
            "triton_helpers": helpers,
            "typed": lambda value: block(value) if isinstance(value, int | float) else value,
            "range": self.range,
        }
        tree = ast.fix_missing_locations(_TritonNames().visit(ast.parse(source)))
        exec(compile(tree, "<kernel>", "exec"), self.scope)

    def run(self, arguments, programs, read, reaches, keep_offsets=False):
        """Adds to `reaches`. `read(pointer, offsets)` gives the integers in memory."""
        Block.fuses = self.fuses
        self.read, pending = read, [np.array(programs)]
        while pending:
            self.programs, self.seen = pending.pop(), []
            self.alive = np.ones((len(self.programs), 1, 1), bool)
            try:
                self.scope["kernel"](**arguments)
            except Diverges as split:
                pending += [self.programs[split.args[0]], self.programs[~split.args[0]]]
                continue
            for name, offsets, wraps, value_wraps in self.seen:
                reach = reaches[name]
                reach.wraps |= wraps
                reach.value_wraps |= value_wraps
                if offsets.size:
                    reach.low, reach.high = min(reach.low, int(offsets.min())), max(reach.high, int(offsets.max()))
                if keep_offsets:
                    reach.offsets.update(offsets.tolist())

    def range(self, *bounds, step=None):
        bounds += () if step is None else (step,)
        if any((bound.machine != bound.exact).any() for bound in map(block, bounds)):
            self.seen.append(("a loop's bounds", np.empty(0), False, True))
        dtype = reduce(operator.add, map(block, bounds)).dtype
        return (block(value, dtype) for value in range(*bounds))

    def descriptor(self, base, shape, strides, block_shape):
        def load(offsets):
            return self.load(Window(base, shape, strides, block_shape, [], offsets), boundary_check=(0, 1))

        return SimpleNamespace(load=load)

    def device_assert(self, test, message):
        self.alive = self.alive & test.machine.all(axis=(1, 2), keepdims=True)

    def note(self, pointer, mask, value=None):
        mask, offset = block(True if mask is None else mask), pointer.offset
        live, offsets = np.broadcast_arrays(mask.machine & self.alive, offset.machine)
        wraps = (live & (offset.machine != offset.exact)).any() or (self.alive & (mask.machine != mask.exact)).any()
        value_wraps = value is not None and (live & (value.machine != value.exact)).any()
        self.seen.append((pointer.name, offsets[live], bool(wraps), bool(value_wraps)))
        return mask

    def load(self, pointer, mask=None, other=0, boundary_check=()):
        if isinstance(pointer, Window):
            pointer, mask = pointer.lanes(boundary_check)
        mask = self.note(pointer, mask)
        if pointer.dtype == FP32:
            return None
        return where(mask, pointer.offset.map(pointer.dtype, lambda at: self.read(pointer.name, at)), other)

    def store(self, pointer, value, mask=None):
        self.note(pointer, mask, block(value))
