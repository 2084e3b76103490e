"""Stages a wrap for `--verify`: the operation that is said to wrap gets a shadow that computes it in 64 bits.

`768*x1` becomes `shadowed(probe_log, IN_64_BITS, 768*x1, widened(768)*widened(x1))`, which logs where the two differ.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

import libcst as cst

from tritonlint.places import Span
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.kernel_tree import KernelTree, access_kind, assigned_names, callee, code
from tritonlint.rules.repro.methods import STUBBED, watch
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import operands_of, with_assert

_LOOPS = ("range", "tl.range")
_TOO_WIDE = "the operation wraps in 64 bits, and there is no wider type to compare it with"
_NARROW_TYPES = ("tl.int32", "tl.uint32")


class Wrap(Evidence, tag="wrap"):
    is_64_bits: bool = False
    is_bad_address = True
    depends_on = (((3, 2), "the type of a literal"), ((3, 3), "the extension of unsigned offsets"))

    def plan(self) -> Plan:
        if self.is_64_bits:
            raise Unstageable(_TOO_WIDE)
        rewrite, instance = Rewrite(self.scene), self.scene.instance()
        is_loop = _add_shadow(rewrite, self.scene.span)
        parameter = instance.pointer if watch(rewrite, instance) else None
        base = rewrite.arguments.address(parameter) if parameter else 0
        call = call_of("check_wrap", "entry", program=instance.program, parameter=parameter, base=base, is_loop=is_loop)
        return Plan(rewrite.finish(), call, STUBBED)

    def short(self) -> ShortScript:
        tree, instance = KernelTree(self.scene.kernel.source), self.scene.instance()
        node = tree.find(self.scene.span, _is_operation, "integer operation")
        if self.is_64_bits:
            raise Unstageable(_TOO_WIDE)
        if callee(node) in _LOOPS or not isinstance(node, cst.BaseExpression):
            raise Unstageable("a loop's counting has no single result to compare")
        mask = None
        with suppress(Unstageable):
            mask = operands_of(tree.find(instance.span, lambda node: bool(access_kind(node)), "access")).mask
        claim = f"({code(node)}) == ({_exact(node, 'tl.cast({}, tl.int64)')})"
        return with_assert(self.scene, claim, mask, "32 bits give another result than 64")


def _add_shadow(rewrite: Rewrite, span: Span | None) -> bool:
    """Shadow the operation at `span`. Return whether it is a loop's counting, which has no one result to compare."""
    rewrite.shared_parameters.append("IN_64_BITS: tl.constexpr")
    node = rewrite.tree.find(span, _is_operation, "integer operation")
    is_loop = callee(node) in _LOOPS
    if is_loop:
        rewrite.replacements[node] = _shadowed_loop
    elif isinstance(node, cst.AugAssign):
        rewrite.replacements[node] = _shadowed_update
    else:
        # Inductor repeats an index expression for each use, and any copy may be the one that does the harm.
        tree = rewrite.tree
        function = next((function for function in tree.functions.values() if node in tree.nodes_in(function)), node)
        nodes, text = tree.nodes_in(function), code(node)
        for copy in (other for other in nodes if type(other) is type(node) and code(other) == text):
            # A cast back to 32 bits would undo the shadow, so it is shadowed with its operand.
            cast = next((call for call in nodes if _cast_operand(call) is copy and _is_narrowing(call)), None)
            rewrite.replacements[cast or copy] = _shadowed_with_cast if cast else _shadowed_operation
    _widen_merged_variables(rewrite)
    return is_loop


def _is_operation(node: cst.CSTNode) -> bool:
    operations = cst.BinaryOperation | cst.UnaryOperation | cst.Comparison | cst.AugAssign | cst.Call
    return isinstance(node, operations) and not access_kind(node)


def _cast_operand(node: cst.CSTNode) -> cst.BaseExpression | None:
    is_cast = isinstance(node, cst.Call) and callee(node).endswith(".to")
    return cst.ensure_type(cst.ensure_type(node, cst.Call).func, cst.Attribute).value if is_cast else None


def _is_narrowing(call: cst.CSTNode) -> bool:
    return any(code(arg.value) in _NARROW_TYPES for arg in cst.ensure_type(call, cst.Call).args)


def _shadowed(machine: str, exact: str) -> str:
    return f"shadowed(probe_log, IN_64_BITS, {machine}, {exact})"


def _shadowed_operation(node: cst.BaseExpression) -> cst.BaseExpression:
    return cst.parse_expression(_shadowed(code(node), _exact(node)))


def _shadowed_with_cast(cast: cst.BaseExpression) -> cst.BaseExpression:
    return cst.parse_expression(_shadowed(code(cast), _exact(_cast_operand(cast) or cast)))


def _shadowed_update(update: cst.AugAssign) -> cst.Assign:
    target, operator, value = code(update.target), code(update.operator).strip()[:-1], code(update.value)
    result = _shadowed(f"{target} {operator} ({value})", f"widened({target}) {operator} widened({value})")
    return cst.Assign([cst.AssignTarget(update.target)], cst.parse_expression(result))


def _shadowed_loop(loop: cst.Call) -> cst.Call:
    """Widen the end of a `range`, which gives its counter 64 bits too."""

    def chosen(bound: cst.Arg) -> cst.Arg:
        text = code(bound.value)
        return bound.with_changes(value=cst.parse_expression(f"(widened({text}) if IN_64_BITS else {text})"))

    arguments = list(loop.args)
    end = 0 if len(arguments) == 1 else 1
    arguments[end] = chosen(arguments[end])
    return loop.with_changes(args=arguments)


def _exact(node: cst.BaseExpression, widening: str = "widened({})") -> str:
    """Return the code of an operation with its operands widened to 64 bits."""

    def widened(operand: cst.BaseExpression) -> cst.BaseExpression:
        return cst.parse_expression(widening.format(code(operand)))

    if isinstance(node, cst.BinaryOperation):
        return code(node.with_changes(left=widened(node.left), right=widened(node.right)))
    if isinstance(node, cst.UnaryOperation):
        return code(node.with_changes(expression=widened(node.expression)))
    if isinstance(node, cst.Comparison):
        return code(node.with_changes(left=widened(node.left)))
    call = cst.ensure_type(node, cst.Call)
    if isinstance(call.func, cst.Attribute) and call.func.attr.value == "to":
        operand = call.func.value
        # A widening cast only shows what `tl.full(shape, value, tl.int32)` has already lost.
        is_at_fault = not _is_narrowing(call) and callee(operand) == "tl.full"
        return _exact(operand, widening) if is_at_fault else f"{code(operand)}.to(tl.int64)"
    if any(code(arg.value) in _NARROW_TYPES for arg in call.args):
        wide = cst.parse_expression("tl.int64")
        arguments = [arg.with_changes(value=wide) if code(arg.value) in _NARROW_TYPES else arg for arg in call.args]
        return code(call.with_changes(args=arguments))
    return code(call.with_deep_changes(call.args[0], value=widened(call.args[0].value))) if call.args else code(call)


def _widen_merged_variables(rewrite: Rewrite) -> None:
    """A variable must have one type on all paths through a loop or branch, so it is widened on all of them."""
    for function in rewrite.tree.functions.values():
        if not rewrite.shares_parameters(function):
            continue
        statements = [node for node in rewrite.tree.nodes_in(function) if assigned_names(node)]
        counts = Counter(name for statement in statements for name in assigned_names(statement))
        parameters = {param.name.value for param in function.params.params if param.annotation is None}
        for statement in statements:
            for name in assigned_names(statement):
                if counts[name] + (name in parameters) > 1:
                    rewrite.after[statement].append(_widening(name))
        rewrite.first[function] += [_widening(name) for name in sorted(parameters) if counts[name]]


def _widening(name: str) -> str:
    return f"if isinstance({name}, tl.tensor): {name} = widened({name}) if IN_64_BITS else {name}"
