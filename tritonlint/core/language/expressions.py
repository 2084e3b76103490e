"""Evaluates expressions. What is not modelled is reported to the builder, and is UNKNOWN if the builder goes on."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from tritonlint.core.graph.dtypes import ANY, BOOL, DType
from tritonlint.core.language import calls, casts, conditions, constexprs, names, operators, shapes
from tritonlint.core.language.attributes import attribute
from tritonlint.core.language.context import Context, Frame
from tritonlint.core.language.identity import TypeObjects
from tritonlint.core.language.refusals import Refused
from tritonlint.core.language.values import (
    UNKNOWN,
    Block,
    Class,
    Condition,
    Helper,
    Instance,
    Named,
    Unsupported,
    Value,
    is_constexpr_number,
    is_surely_tensor,
)
from tritonlint.core.language.variables import bind
from tritonlint.core.prove import build
from tritonlint.core.prove.arithmetic import Undefined
from tritonlint.core.prove.terms import Term
from tritonlint.core.syntax.nodes import ABSENT, Formatted, Node
from tritonlint.core.syntax.outline import Statement
from tritonlint.core.syntax.parse import Unparsable

_WHOLE_AXIS = (ABSENT, ABSENT, ABSENT)  # the operands of a bare `:`


def evaluate(frame: Frame, node: Node) -> Value:
    kind = node.kind
    if kind == "name":
        return frame.names[node.value] if node.value in frame.names else _look_up(frame, node)
    if kind == "const":
        constant: Value = node.value
        return constexprs.formatted(constant, frame.names) if type(constant) is Formatted else constant
    if kind == "absent":
        return None
    try:
        return _BY_KIND[kind](frame, node) if kind in _BY_KIND else _not_modelled(frame, node.args)
    except (Unsupported, Undefined):
        frame.context.policy.give_up("this expression")
        return UNKNOWN


def evaluate_all(frame: Frame, nodes: Iterable[Node]) -> tuple[list[Value], bool]:
    """Returns the values of the positional arguments with each `*` spread out, and whether their number is known."""
    values: list[Value] = []
    is_whole = True
    for node in nodes:
        if node.kind == "keyword":
            continue
        if node.kind != "star":
            values.append(evaluate(frame, node))
        elif isinstance(spread := evaluate(frame, node.args[0]), tuple) and node.value == "*":
            values += spread
        else:
            values.append(spread)
            is_whole = False
    return values, is_whole


def refuse_at(frame: Frame, node: Node, message: str, kind: Refused = Refused.OPERATION) -> None:
    """Reports what Triton will not compile, and goes on."""
    frame.cursor.mark = node.mark
    frame.context.note_refusal(message, kind)


def _look_up(frame: Frame, node: Node, is_called: bool = False) -> Value:
    """Returns the value of a name that is no variable of the function's."""
    context, name = frame.context, node.value
    if frame.is_ours:
        return Named(name)
    if name in frame.valueless:
        return _refuse_name(frame, node, "is a constexpr, and nothing gives it a value", Refused.ARGUMENT)
    if name in context.globals:
        return context.globals[name]
    found = names.resolve(context.kernel, name, context.synonyms)
    if isinstance(found, Statement):
        return _module_constant(context, name, found)
    if found is not None:
        return context.globals.setdefault(name, found)
    # In an excerpt, a function that is missing may have been left out.
    is_left_out = not context.kernel.scope.complete and (is_called or "helper" in name)
    is_damaged = bool(context.census.unread) or frame.cursor.statement is context.kernel.unfinished
    if not (is_left_out or is_damaged or frame.may_lack_names):
        where = frame.out_of_scope.get(name)
        _refuse_name(frame, node, f"is defined only inside {where}" if where else "is not defined", Refused.NAME)
    return Named(name) if is_called else UNKNOWN


def _module_constant(context: Context, name: str, assignment: Statement) -> Value:
    context.globals[name] = UNKNOWN  # in case it is defined by itself
    module = Frame(context, context.cursor, {}, may_lack_names=True)
    with suppress(Unparsable):
        node = assignment.nodes[0]
        # After `K += 1`, the last expression is not the name's value.
        if node.kind in ("assign", "annotated") and node.args[0].kind == "name":
            context.globals[name] = evaluate(module, node.args[-1])
    return context.globals[name]


def _refuse_name(frame: Frame, node: Node, complaint: str, kind: Refused) -> Value:
    frame.names[node.name] = UNKNOWN  # so that it is reported once
    refuse_at(frame, node, f"`{node.name}` {complaint}", kind)
    return UNKNOWN


def _not_modelled(frame: Frame, parts: Iterable[Node]) -> Value:
    """Returns the value of a construct that is not modelled. Its parts may run, so their accesses count."""
    with_calls = [part for part in parts if any(node.kind == "call" for node in part.walk())]
    if with_calls:
        before = dict(frame.names)
        with frame.context.control.speculating("it stands in an expression that is not modelled"):
            for part in with_calls:
                evaluate(frame, part)
        frame.restore(before)
    return UNKNOWN


def _binary(frame: Frame, node: Node) -> Value:
    objects = frame.context.type_objects
    if objects and node.value in ("is", "is not"):
        return _identity(frame, node, objects)
    left = evaluate(frame, node.args[0])
    if node.value in ("and", "or"):
        return _logical(frame, node, left)
    right = evaluate(frame, node.args[1])
    frame.cursor.mark = node.mark
    result = operators.binary(frame.context, node.value, left, right)
    if objects:
        objects.note(result, (left, right), left)
    return result


def _identity(frame: Frame, node: Node, objects: TypeObjects) -> Value:
    """Evaluates `is` or `is not`. Equal types need not be one object."""
    context, (first, second) = frame.context, node.args
    owner = evaluate(frame, first.args[0]) if first.kind == "attr" and first.value == "dtype" else None
    left = evaluate(frame, first) if owner is None else attribute(context, owner, "dtype")
    right = evaluate(frame, second)
    frame.cursor.mark = node.mark
    if not isinstance(left, DType) or left is not right or left is ANY:
        return operators.binary(context, node.value, left, right)
    is_named = second.kind == "attr" and second.value == left.long_name
    return objects.is_same(owner if is_named else None, not frame.is_kernel) is (node.value == "is")


def _logical(frame: Frame, node: Node, left: Value) -> Value:
    """Evaluates `and` or `or`. Only a constexpr on the left keeps the right side from running."""
    context, is_and = frame.context, node.value == "and"
    if (
        _is_chained_comparison(node)
        and not frame.in_python
        and context.all_refuse(lambda release: release.refuses_chained_comparisons)
    ):
        refuse_at(frame, node, "this Triton has no chained comparisons; join two with `&`")
    if left is None or isinstance(left, (int, float, str, tuple)):
        if bool(left) == is_and:
            return evaluate(frame, node.args[1])
        context.census.rule_out_node(frame.cursor.statement, node.args[1])
        return left
    if left is UNKNOWN:
        right = _evaluate_where(frame, context.control.unknown_condition(), True, node.args[1])
    else:
        right = evaluate(frame, node.args[1])
    frame.cursor.mark = node.mark
    if isinstance(left, Term) and is_constexpr_number(right):
        return (build.both if is_and else build.either)(*(build.negate(build.eq(side, 0)) for side in (left, right)))
    tests = casts.cast(context, left, BOOL), casts.cast(context, right, BOOL)
    return operators.combined(context, "&" if is_and else "|", *tests)


def _is_chained_comparison(conjunction: Node) -> bool:
    """Recognises `a < b < c`, which is lowered to `a < b and b < c` with one `b`."""
    first, second = conjunction.args
    return first.kind == second.kind == "binary" and first.args[1].mark == second.args[0].mark


def _evaluate_where(frame: Frame, condition: Condition, holds: bool, node: Node) -> Value:
    control = frame.context.control
    outer = control.here()
    control.go_to(control.narrowed(outer, condition, holds))
    value = evaluate(frame, node)
    control.go_to(outer)
    return value


def _conditional(frame: Frame, node: Node) -> Value:
    context, (test_node, then, otherwise) = frame.context, node.args
    test = evaluate(frame, test_node)
    condition = conditions.truth(context, test)
    if isinstance(condition, bool):
        context.census.rule_out_node(frame.cursor.statement, otherwise if condition else then)
        chosen = evaluate(frame, then if condition else otherwise)
        return casts.to_block(context, chosen) if isinstance(test, Block) and is_constexpr_number(chosen) else chosen
    a, b = _evaluate_where(frame, condition, True, then), _evaluate_where(frame, condition, False, otherwise)
    frame.cursor.mark = node.mark
    # Unlike `tl.where`, a branch at run time promotes nothing.
    is_of_blocks = isinstance(test, Block) and isinstance(a, Block) and isinstance(b, Block)
    if is_of_blocks and (types := (casts.type_of(a), casts.type_of(b)))[0] is not types[1] and ANY not in types:
        context.refuse("the two sides of this choice must have one type, not {} and {}".format(*types))
    if isinstance(condition, Block):
        a, b = (casts.to_block(context, side) if is_constexpr_number(side) else side for side in (a, b))
    return conditions.merged(context, condition, a, b)


def _unary(frame: Frame, node: Node) -> Value:
    operand = evaluate(frame, node.args[0])
    frame.cursor.mark = node.mark
    result = operators.unary(frame.context, node.value, operand)
    if objects := frame.context.type_objects:
        objects.note(result, (operand,), operand)
    return result


def _attribute(frame: Frame, node: Node) -> Value:
    owner = evaluate(frame, node.args[0])
    if type(owner) is Named:
        return names.member(owner, node.value, frame.context.synonyms)
    if (objects := frame.context.type_objects) and node.value in ("dtype", "type"):
        objects.let_escape((owner,))
    return attribute(frame.context, owner, node.value)


def _tuple(frame: Frame, node: Node) -> Value:
    items, is_whole = evaluate_all(frame, node.args)
    return tuple(items) if is_whole else UNKNOWN


def _comprehension(frame: Frame, node: Node) -> Value:
    """Unrolls a comprehension that has one `for`, over a tuple."""
    context, (element, clause, *tests) = frame.context, node.args
    source = evaluate(frame, clause.args[1])
    if not isinstance(source, tuple) or any(test.kind != "if" for test in tests):
        for part in (clause, *tests):
            if part.kind == "for":
                bind(frame, part.args[0], UNKNOWN)
        return _not_modelled(frame, (*(test.args[-1] for test in tests), element))
    results, is_known = [], True
    context.census.rule_out_node(frame.cursor.statement, element)
    for item in source:
        context.policy.step()
        bind(frame, clause.args[0], item, is_constexpr=True)
        passed = [conditions.truth(context, evaluate(frame, test.args[0])) for test in tests]
        if all(condition is True for condition in passed):
            results.append(evaluate(frame, element))
        elif all(condition is not False for condition in passed):
            _not_modelled(frame, [element])
            is_known = False
    return tuple(results) if is_known else UNKNOWN


def _subscript(frame: Frame, node: Node) -> Value:
    context, value, index = frame.context, evaluate(frame, node.args[0]), node.args[1]
    if isinstance(value, tuple):
        return _item_of(frame, value, index)
    for axis, part in enumerate(index.args if index.kind == "tuple" else (index,)):
        if part.args == _WHOLE_AXIS:
            continue
        picked = evaluate(frame, part)
        frame.cursor.mark = node.mark
        if is_surely_tensor(value) and (part.kind == "slice" or isinstance(picked, int | Block)):
            context.refuse("a tensor can be indexed only with `:` and `None`; pick elements with a mask")
        if picked is not None:
            raise Unsupported
        tensor = casts.to_tensor(context, value)
        value = shapes.expand_dims(context, tensor, axis if tensor.shape else 0)  # `scalar[:, None]` has one axis
        if context.type_objects:
            context.type_objects.note(value, (tensor,), tensor)
    return value


def _item_of(frame: Frame, items: tuple[Value, ...], index: Node) -> Value:
    if index.kind != "slice":
        at = evaluate(frame, index)
        return items[at] if isinstance(at, int) and -len(items) <= at < len(items) else UNKNOWN
    ends = [evaluate(frame, end) for end in index.args]
    known = [end for end in ends if end is None or isinstance(end, int)]
    return items[slice(*known)] if len(known) == 3 and known[2] != 0 else UNKNOWN


def _call(frame: Frame, node: Node) -> Value:
    context, target, objects = frame.context, node.args[0], frame.context.type_objects
    owner: Value = None
    callee: Value = UNKNOWN
    is_method = False
    if target.kind == "attr":
        owner = evaluate(frame, target.args[0])
        if type(owner) is Named:
            callee = names.member(owner, target.value, context.synonyms)
        elif isinstance(owner, (Class, Instance)):
            callee = attribute(context, owner, target.value)
            if is_method := isinstance(owner, Instance) and target.value not in owner.kind.fields:
                callee = owner.kind.members.get(target.value, UNKNOWN)
    elif target.kind == "name" and target.value not in frame.names:
        callee = _look_up(frame, target, is_called=True)
    else:
        callee = evaluate(frame, target)
    args, is_whole = evaluate_all(frame, node.args[1:])
    keywords = {}
    for arg in node.args:
        if arg.kind == "keyword":
            keywords[arg.value] = evaluate(frame, arg.args[0])
    frame.cursor.mark = node.mark
    if isinstance(callee, Helper):
        args = [owner, *args] if is_method else args
        if objects:
            objects.let_escape((*args, *keywords.values()))
        result = context.inline(context, callee, args if is_whole else None, keywords)
        return objects.returned(result) if objects else result
    if isinstance(callee, Class) and is_whole:
        return calls.construct(context, callee, args, keywords)
    if isinstance(callee, Named):
        name, function = callee.path, calls.function_named(context, callee.path)
    elif target.kind == "attr":
        name, function, args = target.value, calls.method_of(context, owner, target.value), [owner, *args]
        if name == "to" and is_constexpr_number(owner):
            _refuse_cast_of_number(frame, target.args[0])
    else:
        name, function = target.dotted() or "a function", None
    if is_whole:
        result = calls.apply(context, function, name, args, keywords)
        if objects:
            objects.note_call(name, result, (*args, *keywords.values()))
        return result
    calls.pass_over(context, function is not None, name, (*args, *keywords.values()))
    raise Unsupported


def _refuse_cast_of_number(frame: Frame, source: Node) -> None:
    """Refuses `.to` on a literal or a constexpr parameter. Other constexprs may be wrapped in something that has it."""
    is_parameter = frame.is_kernel and source.kind == "name" and source.value in frame.context.meta.params
    if (source.kind == "const" or is_parameter) and frame.context.all_refuse(
        lambda release: release.checks_operand_types
    ):
        frame.context.refuse("a constexpr is a Python number, which has no `.to`")


_BY_KIND = {
    "binary": _binary,
    "unary": _unary,
    "call": _call,
    "attr": _attribute,
    "index": _subscript,
    "tuple": _tuple,
    "ifexp": _conditional,
    "comprehension": _comprehension,
}
