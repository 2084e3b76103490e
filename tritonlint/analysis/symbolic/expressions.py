"""Evaluates a kernel's expressions. Whatever is not modelled is UNKNOWN, and the work goes on."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from contextlib import suppress

from tritonlint.analysis.symbolic import calls, casts, choices, layout, library, operators
from tritonlint.analysis.symbolic.attributes import attribute
from tritonlint.analysis.symbolic.census import Census
from tritonlint.analysis.symbolic.record import Refused
from tritonlint.analysis.symbolic.state import State
from tritonlint.analysis.symbolic.values import (
    UNKNOWN,
    Helper,
    Named,
    Tile,
    Unsupported,
    Value,
    Window,
    is_constexpr_number,
    is_tensor,
)
from tritonlint.core.graph.dtypes import ANY, BOOL, BY_TRITON_NAME
from tritonlint.core.language.names import canonical
from tritonlint.core.language.text import KernelText
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.terms import Expr, Term
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement

_TYPES = {f"tl.{name}": dtype for name, dtype in BY_TRITON_NAME.items()}


def _is_chained_comparison(conjunction: Node) -> bool:
    """`a < b < c` is lowered to `a < b and b < c`, with one `b`."""
    first, second = conjunction.args
    return first.kind == second.kind == "binary" and first.args[1].mark == second.args[0].mark


class Expressions:
    def __init__(self, kernel: KernelText, state: State) -> None:
        self.kernel = kernel
        self.state = state
        self.census = Census(kernel)
        self.locals: dict[str, Value] = state.kernel_locals
        self.out_of_scope: dict[str, str] = {}  # names that a loop or a branch defined, and which
        self.valueless: set[str] = set()  # constexpr parameters
        self.surely_bound: set[str] = set()  # parameters and annotated names that the function has on every path
        self.assigned_at: dict[str, Statement] = {}
        self.damaged = False
        self.in_python = False  # within a `constexpr_function`, where a number stays a number
        self.in_loop = False  # one that runs at run time, in the current function
        self._synonyms = state.conventions.synonyms
        self._imports: dict[str, Value] = {}

    def run_block(self, block: list[Statement]) -> bool:
        raise NotImplementedError

    def assign(self, target: Node, value: Value, is_constexpr: bool = False) -> None:
        raise NotImplementedError

    def call_helper(self, helper: Helper, args: list[Value], keywords: dict[str, Value], is_whole: bool) -> Value:
        raise NotImplementedError

    def module_constant(self, name: str) -> Value:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Value:
        kind = node.kind
        if kind == "name":
            return self.locals[node.value] if node.value in self.locals else self.look_up(node)
        if kind == "const":
            constant: Value = node.value
            return constant
        try:
            return self.compute(kind, node, node.args)
        except (Unsupported, Undefined):
            return UNKNOWN

    def compute(self, kind: str, node: Node, args: tuple[Node, ...]) -> Value:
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
            items, is_whole = self.items(args)
            return tuple(items) if is_whole else UNKNOWN
        if kind == "attr":
            base = self.evaluate(args[0])
            return self.member(base, node.value) if type(base) is Named else attribute(state, base, node.value)
        if kind == "unary":
            operand = self.evaluate(args[0])
            state.mark = node.mark
            return operators.unary(state, node.value, operand)
        if kind == "index":
            return self.subscript(node)
        if kind == "ifexp":
            return self.conditional(node)
        if kind == "comprehension":
            return self.comprehension(node)
        return None if kind == "absent" else self.glance_at(args)

    def glance_at(self, nodes: Iterable[Node]) -> Value:
        """The parts of a construct that is not modelled: they may run, so their accesses count."""
        state = self.state
        outer, recorded = state.flow, len(state.record.accesses)
        state.flow = outer._replace(path=(*outer.path, state.unmodelled_condition()))
        names = dict(self.locals)
        for node in nodes:
            self.evaluate(node)
        for access in state.record.accesses[recorded:]:
            access.unknown_because = "it stands in an expression that is not modelled"
        self.locals.clear()
        self.locals.update(names)
        state.flow = outer
        return UNKNOWN

    def items(self, nodes: Iterable[Node]) -> tuple[list[Value], bool]:
        """With `*` spread out, and whether their number is known."""
        values: list[Value] = []
        is_whole = True
        for node in nodes:
            if node.kind != "star":
                values.append(self.evaluate(node))
            elif isinstance(spread := self.evaluate(node.args[0]), tuple) and node.value == "*":
                values += spread
            else:
                values.append(spread)
                is_whole = False
        return values, is_whole

    def comprehension(self, node: Node) -> Value:
        element, clause, *tests = node.args
        source = self.evaluate(clause.args[1])
        if not isinstance(source, tuple) or any(test.kind != "if" for test in tests):
            for each in (clause, *tests):
                if each.kind == "for":
                    self.assign(each.args[0], UNKNOWN)
            return self.glance_at((*(test.args[-1] for test in tests), element))
        results: list[Value] = []
        self.census.rule_out_node(self.state.statement, element)
        for item in source:
            self.census.steps.take()
            self.assign(clause.args[0], item, is_constexpr=True)
            passed = [choices.truth(self.state, self.evaluate(test.args[0])) for test in tests]
            if 0 not in passed:
                is_sure = all(each == 1 for each in passed)
                results.append(self.evaluate(element) if is_sure else self.glance_at([element]))
                source = source if is_sure else ()
        return tuple(results) if source or not results else UNKNOWN

    def member(self, module: Named, name: str) -> Value:
        path = f"{module.path}.{name}"
        return _TYPES.get(path) or Named(self._synonyms.get(path, path))

    def look_up(self, node: Node, is_called: bool = False) -> Value:
        name, scope = node.value, self.kernel.scope
        if name in self._imports:
            return self._imports[name]
        if name in self.valueless:
            return self._refuse_name(node, "is a constexpr, and nothing gives it a value", Refused.ARGUMENT)
        if name in scope.functions:
            return Helper(scope.functions[name])
        if name in scope.constants and not (name == "tl" and name in scope.imported):
            return self.module_constant(name)
        if name in scope.imported or hasattr(builtins, name) or name in self.kernel.presumed:
            path = canonical(name, self._synonyms)
            if path not in self._synonyms.values() or scope.origins.get(name, "").startswith("triton."):
                path = canonical(scope.origins.get(name, name), self._synonyms)
            return self._imports.setdefault(name, _TYPES.get(path) or Named(path))
        may_be_missing = not scope.complete and (is_called or "helper" in name)
        if not (self.damaged or may_be_missing or self.state.statement is self.kernel.unfinished):
            where = self.out_of_scope.get(name)
            self._refuse_name(node, f"is defined only inside {where}" if where else "is not defined", Refused.NAME)
        return Named(name) if is_called else UNKNOWN

    def _refuse_name(self, node: Node, complaint: str, kind: Refused) -> Value:
        self.locals[node.name] = UNKNOWN
        self.note_refusal(node, f"`{node.name}` {complaint}", kind)
        return UNKNOWN

    def note_refusal(self, node: Node, message: str, kind: Refused = Refused.OPERATION) -> None:
        self.state.mark = node.mark
        with suppress(Unsupported):
            self.state.refuse(message, kind)

    def logical(self, node: Node, left: Value) -> Value:
        state = self.state
        if _is_chained_comparison(node) and state.dialect.refuses_chained_comparisons and not self.in_python:
            self.note_refusal(node, "this Triton has no chained comparisons; join two with `&`")
        if left is None or isinstance(left, (int, float, str, tuple)):
            if bool(left) == (node.value == "and"):
                return self.evaluate(node.args[1])
            self.census.rule_out_node(state.statement, node.args[1])
            return left
        right = (
            self.evaluate(node.args[1])
            if left is not UNKNOWN
            else self.under(state.unmodelled_condition(), node.args[1])
        )
        state.mark = node.mark
        tests = [casts.cast(state, casts.to_tensor(each), BOOL) for each in (left, right)]
        result = casts.to_tensor(operators.binary(state, "&" if node.value == "and" else "|", *tests))
        return result if isinstance(left, Tile) or isinstance(right, Tile) else result.term

    def under(self, condition: Expr, node: Node) -> Value:
        outer = self.state.flow
        self.state.flow = outer._replace(path=(*outer.path, condition))
        value = self.evaluate(node)
        self.state.flow = outer
        return value

    def conditional(self, node: Node) -> Value:
        state, test = self.state, self.evaluate(node.args[0])
        condition = choices.truth(state, test)
        if not isinstance(condition, Term):
            self.census.rule_out_node(state.statement, node.args[2 if condition else 1])
            chosen = self.evaluate(node.args[1 if condition else 2])
            return casts.to_tensor(chosen) if isinstance(test, Tile) and is_constexpr_number(chosen) else chosen
        a, b = self.under(condition, node.args[1]), self.under(build.negate(condition), node.args[2])
        state.mark = node.mark
        if isinstance(test, Tile) and isinstance(a, Tile) and isinstance(b, Tile):
            # Unlike `tl.where`, a branch at run time promotes nothing.
            if a.dtype is not b.dtype and ANY not in (a.dtype, b.dtype):
                state.refuse(f"the two sides of this choice must have one type, not {a.dtype} and {b.dtype}")
        elif not all(isinstance(each, (int, Term)) for each in (test, a, b)):
            a, b = (casts.to_tensor(each) if is_constexpr_number(each) else each for each in (a, b))
        return choices.merged(state, condition, a, b)

    def subscript(self, node: Node) -> Value:
        value, index = self.evaluate(node.args[0]), node.args[1]
        if isinstance(value, tuple):
            return self.item_of(value, index)
        for axis, part in enumerate(index.args if index.kind == "tuple" else (index,)):
            if part.kind == "slice" and all(end.kind == "absent" for end in part.args):
                continue
            picked = self.evaluate(part)
            self.state.mark = node.mark
            if is_tensor(value) and (part.kind == "slice" or isinstance(picked, int | Tile)):
                self.state.refuse("a tensor can be indexed only with `:` and `None`; pick lanes with a mask")
            if picked is not None:
                raise Unsupported
            value = layout.expand_dims(self.state, value, axis)
        return value

    def item_of(self, items: tuple[Value, ...], index: Node) -> Value:
        if index.kind != "slice":
            at = self.evaluate(index)
            return items[at] if isinstance(at, int) and -len(items) <= at < len(items) else UNKNOWN
        ends = [self.evaluate(end) for end in index.args]
        known = [end for end in ends if end is None or isinstance(end, int)]
        return items[slice(*known)] if len(known) == 3 and known[2] != 0 else UNKNOWN

    def call(self, node: Node) -> Value:
        state, target = self.state, node.args[0]
        owner = self.evaluate(target.args[0]) if target.kind == "attr" else None
        if type(owner) is Named:
            callee = self.member(owner, target.value)
        elif target.kind == "name" and target.value not in self.locals:
            callee = self.look_up(target, is_called=True)
        else:
            callee = UNKNOWN if target.kind == "attr" else self.evaluate(target)
        args, is_whole = self.items([arg for arg in node.args[1:] if arg.kind != "keyword"])
        keywords = {arg.value: self.evaluate(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        state.mark = node.mark
        if isinstance(callee, Helper):
            return self.call_helper(callee, args, keywords, is_whole)
        if isinstance(callee, Named):
            name = callee.path
            function = library.FUNCTIONS.get(name) or state.conventions.functions.get(name)
        elif target.kind == "attr":
            name, args = target.value, [owner, *args]
            is_descriptor = isinstance(owner, Window) and owner.offsets is None
            function = (library.DESCRIPTOR_METHODS if is_descriptor else library.METHODS).get(name)
            if name == "to" and is_constexpr_number(owner):
                self._refuse_cast_of_number(target.args[0])
        else:
            name, function = target.dotted() or "a function", None
        if is_whole:
            return calls.apply(state, function, name, args, keywords)
        calls.pass_over(state, function is not None, name, (*args, *keywords.values()))
        return UNKNOWN

    def _refuse_cast_of_number(self, source: Node) -> None:
        state = self.state
        is_parameter = (
            source.kind == "name" and source.value in state.meta.params and self.locals is state.kernel_locals
        )
        if (source.kind == "const" or is_parameter) and state.dialect.checks_operand_types:
            state.refuse("a constexpr is a Python number, which has no `.to`")
