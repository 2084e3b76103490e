"""Triton's arithmetic on numpy arrays. It shares no code with tritonlint.

A block is held twice: as the machine computes it, and as if integers never wrapped. Each array has three axes: the
programs that run together, then the block's own.
"""

import operator

import numpy as np

BOOL, I32, U32, I64, FP32 = "i1", "i32", "u32", "i64", "fp32"
I8, U8, I16 = "i8", "u8", "i16"
_RANK = [BOOL, I8, U8, I16, I32, U32, I64, FP32]
_NARROW = {I8: np.int8, U8: np.uint8, I16: np.int16, I32: np.int32, U32: np.uint32}
_STORAGE = {BOOL: np.bool_, **_NARROW, I64: np.int64, FP32: np.float32}


class Diverges(Exception):
    """Programs that run together disagree on a branch or a loop bound."""


class Block:
    fuses = False  # whether a product and a sum round once
    wrapped = None  # if a set, it collects the exact values that did not fit

    def __init__(self, dtype, rank, machine, exact, factors=None):
        self.dtype, self.rank, self.factors = dtype, rank, factors
        if dtype in _NARROW:
            machine = machine.astype(_STORAGE[dtype]).astype(np.int64)
            if Block.wrapped is not None:
                Block.wrapped.update(exact[exact != machine].tolist())
        self.machine, self.exact = machine, exact

    def map(self, dtype, function, rank=None):
        return Block(dtype, self.rank if rank is None else rank, function(self.machine), function(self.exact))

    def to(self, dtype):
        if dtype == self.dtype:
            return self
        if dtype in (I8, U8, I16):  # a cast to so few bits is meant to drop the others
            return self.map(dtype, lambda a: a.astype(_NARROW[dtype]).astype(np.int64))
        return self.map(dtype, lambda a: a.astype(_STORAGE[dtype] if dtype in (BOOL, FP32) else np.int64))

    def __getitem__(self, index):
        assert self.rank == 1
        return self.map(self.dtype, lambda a: a if index[0] is None else a.swapaxes(1, 2), rank=2)

    def __index__(self):
        values = self.machine.ravel()
        assert self.rank == 0
        if (values != values[0]).any():
            raise Diverges(values == values[0])
        return int(values[0])

    def __bool__(self):
        return bool(self.to(BOOL).__index__())

    def __invert__(self):
        return self.map(self.dtype, operator.invert)

    def __neg__(self):
        return self.map(self.dtype, operator.neg)


def block(value, dtype=None):
    if isinstance(value, Block):
        return value
    if dtype is None and isinstance(value, bool | float):
        dtype = BOOL if isinstance(value, bool) else FP32
    dtype = dtype or (I32 if -(2**31) <= value < 2**31 else U32 if 0 <= value < 2**32 else I64)
    array = np.array([[[value]]], _STORAGE[dtype])
    array = array.astype(np.int64) if dtype in _NARROW else array
    return Block(dtype, 0, array, array)


def unified(a, b, weak=True):
    """With `weak`, an integer literal takes the other operand's type."""
    if weak and isinstance(a, Block) and type(b) is int and a.dtype != BOOL:
        return a, block(b, a.dtype)
    if weak and isinstance(b, Block) and type(a) is int and b.dtype != BOOL:
        return block(a, b.dtype), b
    a, b = block(a), block(b)
    dtype = max(a.dtype, b.dtype, key=_RANK.index)
    return a.to(dtype), b.to(dtype)


def combine(function, a, b, dtype=None, weak=True):
    a, b = unified(a, b, weak)
    if a.dtype == FP32 and Block.fuses and function in (operator.add, operator.sub) and a.factors:
        x, y = a.factors
        wide = (function(p.astype(np.float64) * q, r) for p, q, r in zip(_both(x), _both(y), _both(b), strict=True))
        return Block(FP32, max(a.rank, b.rank), *(array.astype(np.float32) for array in wide))
    factors = (a, b) if a.dtype == FP32 and function is operator.mul else None
    machine, exact = function(a.machine, b.machine), function(a.exact, b.exact)
    return Block(dtype or a.dtype, max(a.rank, b.rank), machine, exact, factors)


def _both(value):
    return value.machine, value.exact


def where(test, a, b):
    test, (a, b) = block(test), unified(a, b)
    return Block(a.dtype, max(test.rank, a.rank, b.rank), *map(np.where, _both(test), _both(a), _both(b)))


def _define(name, function, **options):
    setattr(Block, f"__{name}__", lambda a, b: combine(function, a, b, **options))
    setattr(Block, f"__r{name}__", lambda a, b: combine(function, b, a, **options))


for _name in ("add", "sub", "mul", "and", "or", "xor", "lshift", "rshift"):
    _define(_name, getattr(operator, f"__{_name}__"))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    _define(_name, getattr(operator, _name), dtype=BOOL, weak=False)
_define("mod", np.fmod)
_define("floordiv", lambda a, b: (a - np.fmod(a, b)) // b)
