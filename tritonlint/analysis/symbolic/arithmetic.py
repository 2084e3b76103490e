"""The prover's operations that work lane by lane."""

from __future__ import annotations

from collections.abc import Sequence

from tritonlint.analysis.symbolic import casts, floats, integers
from tritonlint.analysis.symbolic.float_tests import FloatTests
from tritonlint.analysis.symbolic.record import Address, Origin
from tritonlint.analysis.symbolic.state import State
from tritonlint.core.graph.dtypes import ANY, BOOL, FP32, FP64, DType
from tritonlint.core.language.builder import Assembly
from tritonlint.core.language.constexprs import COMPARISONS
from tritonlint.core.language.library.operations import OPERATIONS, TypeRule
from tritonlint.core.language.values import Block, Pointer, Shape, Tensor
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.evaluate import Evaluator
from tritonlint.core.prove.terms import HAZARD, Expr, Term, interval, make, opaque


class SymbolicArithmetic:
    def __init__(self, state: State) -> None:
        self._state = state
        self._float_tests = FloatTests(state)

    def constant(self, value: Expr, dtype: DType, is_operand: bool = False) -> Expr:
        if type(value) is int and dtype.low <= value <= dtype.high and dtype.is_integer:
            return value
        if isinstance(value, bool):
            value = int(value)
        if is_operand and isinstance(value, int) and dtype.is_integer and not dtype.low <= value <= dtype.high:
            self._state.record.origins.setdefault(value, Origin(self._state.site, dtype, value, narrows=True))
        if dtype is BOOL:
            return build.negate(build.eq(value, 0))
        if dtype.is_integer:
            is_float = type(value) is not int and isinstance(interval(value)[0], float)
            return self._state.result(dtype, (), make("trunc", value)) if is_float else value
        return make("float", value, dtype.bits) if dtype in (FP32, FP64) else opaque("cast", value)

    def cast(self, block: Block, dtype: DType, is_explicit: bool) -> Expr:
        return casts.cast(self._state, block, dtype, is_explicit)

    def bitcast(self, block: Block, dtype: DType) -> Expr:
        if block.dtype.is_integer and dtype.is_integer:
            return build.modular(block.handle, dtype.low, dtype.high)
        return self._state.data(dtype, block.shape, "bitcast", block)

    def unary(self, op: str, block: Block) -> Expr:
        dtype = block.dtype
        if op == "-":
            return floats.binary("-", dtype, self.constant(0, dtype), block.handle)
        if dtype is BOOL:
            return build.negate(block.handle)
        return build.sub(-1 if dtype.kind == "int" else dtype.high, block.handle)

    def binary(self, op: str, a: Block, b: Block) -> Expr:
        dtype = a.dtype
        if dtype.is_integer:
            return self._state.result(dtype, a.shape, integers.binary(self._state, op, dtype, a.handle, b.handle))
        if dtype is ANY:
            return opaque(op[:3] if op.startswith(("min", "max")) else "unknown", a.handle, b.handle)
        return floats.binary(op, dtype, a.handle, b.handle)

    def compare(self, op: str, a: Block, b: Block) -> Expr:
        state = self._state
        if a.dtype.kind == "float" and (known := self._float_tests.compare(op, a, b)) is not None:
            return known
        test = COMPARISONS[op](casts.observed(state, a.handle, a.dtype), casts.observed(state, b.handle, b.dtype))
        return state.result(BOOL, a.shape, _settled(test))

    def select(self, test: Block, a: Tensor, b: Tensor) -> Expr | Address:
        if isinstance(a, Pointer):
            return selected_address(test.handle, a.handle, b.handle)
        return self._state.result(a.dtype, a.shape, build.where(test.handle, a.handle, b.handle))

    def math(self, name: str, operands: Sequence[Block], dtype: DType) -> Expr:
        state, first, operation = self._state, operands[0], OPERATIONS[name]
        rule = operation.range_rule
        if rule == "abs":
            return state.result(dtype, first.shape, make("abs", casts.observed(state, first.handle, dtype)))
        if rule and operation.type_rule is TypeRule.INT64 and first.dtype is not ANY:
            return casts.cast(state, Block(first.dtype, first.shape, make(rule, first.handle)), dtype)
        if rule in ("floor", "ceil", "trunc", "round") and dtype in (FP32, FP64):
            return make("float", make(rule, first.handle), dtype.bits)
        # In float32, only the square root and the division that say so are rounded correctly.
        if rule and (dtype is FP64 or (dtype is FP32 and name.endswith("_rn"))):
            return make(rule, *(operand.handle for operand in operands), dtype.bits)
        return state.data(dtype, first.shape, name, *operands)

    def assembly(self, code: Assembly, operands: Sequence[Tensor], dtypes: Sequence[DType]) -> list[Expr]:
        shape = operands[0].shape if operands else ()
        return [self._state.data(dtype, shape or (), "unknown") for dtype in dtypes]

    def opaque(self, dtype: DType, shape: Shape, what: str) -> Expr:
        return self._state.data(dtype, shape, "unknown")

    def unknown(self, dtype: DType, shape: Shape, what: str) -> Expr:
        return self._state.unknown_integer(what, dtype.low, dtype.high, shape)


def selected_address(test: Expr, a: Address, b: Address) -> Address:
    """Returns `a` where a test holds and `b` elsewhere. If they lie in two buffers, the buffer is not known."""
    if (a.param, a.shift, a.dtype) != (b.param, b.shift, b.dtype):
        return Address(a.dtype, None)
    return Address(a.dtype, a.param, build.where(test, a.offset, b.offset), a.shift)


def _settled(test: Expr) -> Expr:
    """Folds a comparison of constants that comes out the same although one of them wraps, such as `M * N == 0`."""
    if not isinstance(test, Term) or test.free or test.flags != HAZARD:
        return test
    try:
        exact: int = Evaluator({})(test)
        return exact if all(Evaluator({}, True, lean)(test) == exact for lean in (0, 1, -1)) else test
    except Undefined:
        return test
