"""Evaluates a kernel's expressions. Whatever is not modelled is UNKNOWN, and the work goes on."""

from __future__ import annotations

import builtins
from typing import Any

from ..graph.dtypes import ANY, BOOL, BY_TRITON_NAME, DType
from ..places import Site
from ..prove import build
from ..prove.arithmetic import Undefined
from ..prove.terms import Expr, Term
from ..syntax.nodes import Node
from ..syntax.outline import Statement
from . import casts, library, memory, operators, shapes
from .record import Refused
from .state import State
from .text import KernelText
from .values import (
    UNKNOWN,
    Helper,
    Named,
    Pointer,
    PointerType,
    Scalar,
    Tile,
    Unsupported,
    Window,
    is_constexpr_number,
)

_TL = Named("tl")


class Expressions:
    def __init__(self, kernel: KernelText, state: State) -> None:
        self.kernel = kernel
        self.state = state
        self.locals: dict[str, Any] = state.kernel_locals
        self.out_of_scope: dict[str, str] = {}  # names that a loop or a branch defined, and which
        self.assigned_at: dict[str, Site] = {}
        self.damaged = False

    def run_block(self, block: list[Statement]) -> bool:
        raise NotImplementedError

    def call_helper(self, helper: Helper, args: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def module_constant(self, name: str) -> Any:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Any:
        kind = node.kind
        if kind == "name":
            return self.locals[node.value] if node.value in self.locals else self.look_up(node)
        if kind == "const":
            return node.value
        try:
            return self.compute(kind, node, node.args)
        except (Unsupported, Undefined):
            return UNKNOWN

    def compute(self, kind: str, node: Node, args: tuple[Node, ...]) -> Any:
        state = self.state
        if kind == "binary":
            left = self.evaluate(args[0])
            if node.value in ("and", "or"):
                return self.logical(node, left)
            right = self.evaluate(args[1])
            state.mark = node.mark
            return operators.binary(state, node.value, left, right)
        if kind == "call":
            return self.call(node)
        if kind == "tuple":
            return tuple([self.evaluate(arg) for arg in args])
        if kind == "attr":
            return self.attribute(self.evaluate(args[0]), node.value)
        if kind == "unary":
            operand = self.evaluate(args[0])
            state.mark = node.mark
            return operators.unary(state, node.value, operand)
        if kind == "index":
            return self.subscript(node)
        if kind == "ifexp":
            return self.conditional(node)
        return None if kind == "absent" else UNKNOWN

    def look_up(self, node: Node, is_called: bool = False) -> Any:
        name, scope = node.value, self.kernel.scope
        if name == "tl" and name in scope.imported:
            return _TL
        if name in scope.functions:
            return Helper(scope.functions[name])
        if name in scope.constants:
            return self.module_constant(name)
        if name in scope.imported or hasattr(builtins, name) or name in self.kernel.presumed:
            return Named(name)
        if (
            not self.damaged
            and self.state.statement is not self.kernel.unfinished
            and (scope.complete or not (is_called or "helper" in name))
        ):
            self.state.mark = node.mark
            where = self.out_of_scope.get(name)
            try:
                complaint = f"is defined only inside {where}" if where else "is not defined"
                self.state.refuse(f"`{name}` {complaint}", Refused.NAME)
            except Unsupported:
                self.locals[name] = UNKNOWN
        return Named(name) if is_called else UNKNOWN

    def logical(self, node: Node, left: Any) -> Any:
        if left is None or isinstance(left, int | float | str):
            return self.evaluate(node.args[1]) if bool(left) == (node.value == "and") else left
        right = self.evaluate(node.args[1])
        self.state.mark = node.mark
        tests = [casts.cast(self.state, casts.to_tensor(each), BOOL) for each in (left, right)]
        result = operators.binary(self.state, "&" if node.value == "and" else "|", *tests)
        return result if isinstance(left, Tile) or isinstance(right, Tile) else result.term

    def conditional(self, node: Node) -> Any:
        state, test = self.state, self.evaluate(node.args[0])
        condition = self.truth(test)
        if not isinstance(condition, Term):
            return self.evaluate(node.args[1 if condition else 2])
        outer, sides = state.flow, []
        for holds, side in ((condition, node.args[1]), (build.negate(condition), node.args[2])):
            state.flow = outer._replace(path=(*outer.path, holds))
            sides.append(self.evaluate(side))
        state.flow = outer
        state.mark = node.mark
        if isinstance(test, Tile):
            self.require_one_type("the two sides of this choice", *sides)
        if all(isinstance(each, int | Term) for each in (test, *sides)):
            return build.where(condition, *sides)
        return self.merged(condition, *(casts.to_tensor(each) if is_constexpr_number(each) else each for each in sides))

    def require_one_type(self, what: str, a: Any, b: Any) -> None:
        """Unlike `tl.where`, a branch at run time promotes nothing."""
        if isinstance(a, Tile) and isinstance(b, Tile) and a.dtype is not b.dtype and ANY not in (a.dtype, b.dtype):
            self.state.refuse(f"{what} must have one type, not {a.dtype} and {b.dtype}")

    def truth(self, test: Any) -> Any:
        if test is None or isinstance(test, int | float | str):
            return int(bool(test))
        if isinstance(test, Tile | Term):
            try:
                return casts.cast(self.state, casts.to_tensor(test), BOOL).term
            except Unsupported:
                pass
        condition = self.state.unknown_integer("a condition that is not modelled", 0, 1)
        self.state.unmodelled_conditions |= condition.bit
        return condition

    def merged(self, condition: Expr, a: Any, b: Any) -> Any:
        if a is b:
            return a
        if (
            type(a) is type(b)
            and isinstance(a, Tile | Pointer)
            and (a.dtype, a.shape) == (b.dtype, b.shape)
            and a.shape is not None
        ):
            return a if a == b else operators.where(self.state, Tile(BOOL, (), condition), a, b)
        return UNKNOWN

    def attribute(self, base: Any, name: str) -> Any:
        if isinstance(base, Named):
            if name in BY_TRITON_NAME and base.path in ("tl", "triton.language"):
                return BY_TRITON_NAME[name]
            return Named(f"{base.path}.{name}")
        if isinstance(base, Tile | Pointer):
            if name in ("dtype", "type"):
                dtype = base.dtype if isinstance(base, Tile) else PointerType(base.dtype)
                return dtype if name == "dtype" or not base.shape else Scalar(dtype)
            if name == "shape":
                return shapes.shape_of(base)
            if name == "T":
                return library.METHODS["trans"](self.state, base)
        if name in ("element_ty", "scalar") and isinstance(base, PointerType | Scalar):
            return base.element if isinstance(base, PointerType) else base.dtype
        if name == "primitive_bitwidth" and isinstance(base, DType) and base is not ANY:
            return base.bits
        return base if name == "value" and isinstance(base, int | float) else UNKNOWN

    def subscript(self, node: Node) -> Any:
        value, index = self.evaluate(node.args[0]), node.args[1]
        if type(value) is tuple:
            at = self.evaluate(index)
            return value[at] if isinstance(at, int) and -len(value) <= at < len(value) else UNKNOWN
        self.state.mark = node.mark
        for axis, part in enumerate(index.args if index.kind == "tuple" else (index,)):
            if part.kind == "const" and part.value is None:
                value = library.expand_dims(self.state, value, axis)
            elif part.kind != "slice" or any(end.kind != "absent" for end in part.args):
                return UNKNOWN
        return value

    def call(self, node: Node) -> Any:
        target, args, keywords = node.args[0], [], {}
        owner = self.evaluate(target.args[0]) if target.kind == "attr" else None
        if target.kind == "name" and target.value not in self.locals:
            callee = self.look_up(target, is_called=True)
        elif isinstance(owner, Named):
            callee = Named(f"{owner.path}.{target.value}")
        else:
            callee = UNKNOWN if target.kind == "attr" else self.evaluate(target)
        for arg in node.args[1:]:
            if arg.kind == "keyword":
                keywords[arg.value] = self.evaluate(arg.args[0])
            else:
                args.append(self.evaluate(arg))
        self.state.mark = node.mark
        if isinstance(callee, Helper):
            return self.call_helper(callee, args, keywords)
        if isinstance(callee, Named):
            return self.apply(
                library.FUNCTIONS.get(callee.path) or self.state.habits.functions.get(callee.path),
                callee.path,
                args,
                keywords,
            )
        if target.kind != "attr":
            return self.apply(None, target.dotted(), args, keywords)
        source = target.args[0]
        is_spelled_out = source.kind == "const" or (source.kind == "name" and source.value in self.state.meta.params)
        if (
            target.value == "to"
            and is_spelled_out
            and is_constexpr_number(owner)
            and self.state.dialect.checks_operand_types
        ):
            self.state.refuse("a constexpr is a Python number, which has no `.to`")
        table = library.DESCRIPTOR_METHODS if isinstance(owner, Window) and owner.offsets is None else library.METHODS
        return self.apply(table.get(target.value), target.value, [owner, *args], keywords)

    def apply(self, function: library.Function | None, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        state = self.state
        recorded = len(state.record.accesses)
        try:
            if function:
                return function(state, *args, **keywords)
        except (Unsupported, Undefined, TypeError):  # TypeError: not arguments that this function is known to take
            pass
        pointer = next((each for each in (*args, *keywords.values()) if isinstance(each, Pointer | Window)), None)
        short = name.rpartition(".")[2]
        may_access = (
            short in library.ACCESSES
            or state.habits.accesses_memory(short)
            or (function is None and (pointer or "load" in short or "store" in short))
        )
        if may_access and len(state.record.accesses) == recorded:
            pointer = pointer.base if isinstance(pointer, Window) else pointer
            memory.record_access(state, "call", short, pointer, reason=f"this call of {name} is not modelled")
        return UNKNOWN
