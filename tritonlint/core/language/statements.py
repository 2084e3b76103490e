"""Runs statements, and inlines the helpers that they call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tritonlint import limits
from tritonlint.core.language import loops
from tritonlint.core.language.branches import one_of, run_branches
from tritonlint.core.language.context import Context, Cursor, Frame
from tritonlint.core.language.expressions import evaluate, evaluate_all, refuse_at
from tritonlint.core.language.library.debugging import device_assert
from tritonlint.core.language.values import UNKNOWN, Helper, Instance, Unsupported, Value, is_surely_tensor, with_items
from tritonlint.core.language.variables import bind, names_it_may_assign
from tritonlint.core.syntax.nodes import Node
from tritonlint.core.syntax.outline import Statement, branches
from tritonlint.core.syntax.parse import Unparsable


def run_block(frame: Frame, block: list[Statement]) -> bool:
    """Runs some statements, and returns whether their end can be reached."""
    context, census = frame.context, frame.context.census
    for at, statement in enumerate(block):
        if statement.word in ("elif", "else") and at and block[at - 1].word in ("if", "elif"):
            continue
        frame.cursor.statement, path = statement, context.control.here()
        context.policy.step()
        census.entered[statement] = None
        chain = branches(block, at) if statement.word == "if" else [statement]
        try:
            if statement.word == "if":
                reached = run_branches(frame, chain, block[at + len(chain) :], run_block)
            else:
                reached = None if _run_line(frame, statement) else False
        except Unparsable as error:
            context.control.go_to(path)
            _skip(frame, chain, str(error))
            continue
        if reached is not None:
            census.rule_out(block[at + len(chain) :])
            return reached
    return True


def _skip(frame: Frame, statements: list[Statement], reason: str) -> None:
    """Passes over statements that cannot be run. Whatever they seem to assign becomes unknown."""
    frame.context.policy.give_up("this statement")
    frame.context.census.unread.append((frame.cursor.statement, reason))
    for statement in (inner for top in statements for inner in top.walk()):
        frame.names.update(dict.fromkeys(names_it_may_assign(statement), UNKNOWN))


def _run_line(frame: Frame, statement: Statement) -> bool:
    """Runs a statement, or several that are joined by `;`, and returns whether the next one is reached."""
    for node in statement.nodes:
        kind, args = node.kind, node.args
        if kind == "assign":
            value = evaluate(frame, args[-1])
            for target in args[:-1]:
                _assign(frame, target, value)
        elif kind == "expr":
            evaluate(frame, args[0])
        elif kind == "augmented":
            _assign(frame, args[0], evaluate(frame, Node("binary", node.value, args, node.mark)))
        elif kind == "annotated":
            _declare(frame, *args)
        elif not _run_control(frame, node, statement):
            return False
    return True


def _run_control(frame: Frame, node: Node, statement: Statement) -> bool:
    context, kind, args = frame.context, node.kind, node.args
    if kind == "for":
        return loops.run_for(frame, node, statement, run_block)
    if kind == "while":
        return loops.run_while(frame, node, statement, run_block)
    if kind == "with":
        evaluate_all(frame, args)
        return run_block(frame, statement.body)
    if kind == "return":
        value = evaluate(frame, args[0])
        if frame.in_loop:
            refuse_at(frame, node, "Triton has no `return` inside a loop, other than `tl.static_range`")
        frame.returned.append((context.control.here(), value))
        return False
    if kind == "assert":
        test, message = evaluate(frame, args[0]), evaluate(frame, args[1])
        if not frame.in_python:
            device_assert(context, test, message)
    elif kind in ("break", "continue") and not frame.in_python and context.control.is_surely_compiled():
        refuse_at(frame, node, f"Triton has no `{kind}`; put the rest of the loop under a condition")
    elif kind in ("import", "global"):
        context.policy.give_up("this statement")  # it may give a name another meaning
    elif kind != "pass":
        _skip(frame, [statement], "Triton has no such statement")
    return True


def _assign(frame: Frame, target: Node, value: Value) -> None:
    if target.kind == "index":
        _assign_item(frame, target, value)
    elif target.kind == "attr":
        _assign_field(frame, target, value)
    else:
        bind(frame, target, value)


def _assign_item(frame: Frame, target: Node, value: Value) -> None:
    """Runs `items[at] = value`, which gives the variable a new tuple."""
    items, at = evaluate(frame, target.args[0]), evaluate(frame, target.args[1])
    changed: Value = UNKNOWN
    if is_surely_tensor(items):
        refuse_at(frame, target, "a tensor's elements cannot be assigned; make a new one with `tl.where`")
    if isinstance(items, tuple) and isinstance(at, int) and 0 <= at < len(items):
        changed = with_items(items, (*items[:at], value, *items[at + 1 :]))
    _assign(frame, target.args[0], changed)


def _assign_field(frame: Frame, target: Node, value: Value) -> None:
    """Runs `self.field = value`. An aggregate can be changed only by its `__init__`, which runs in Python."""
    owner = evaluate(frame, target.args[0])
    changed: Value = UNKNOWN
    if frame.in_python and isinstance(owner, Instance) and target.value in owner.kind.fields:
        fields = zip(owner.kind.fields, owner, strict=True)
        changed = with_items(owner, [value if name == target.value else old for name, old in fields])
    _assign(frame, target.args[0], changed)


def _declare(frame: Frame, target: Node, annotation: Node, source: Node) -> None:
    """Runs an assignment with an annotation, which keeps a number a constexpr if it says so."""
    if source.kind == "absent":
        return
    value, is_constexpr = evaluate(frame, source), annotation.dotted().endswith("constexpr")
    if is_constexpr and target.name in frame.declared and not (frame.in_python or frame.is_ours):
        refuse_at(frame, target, f"`{target.name}` is already defined, so it cannot become a constexpr")
    bind(frame, target, value, is_constexpr)
    frame.declared.add(target.name)


def inline(context: Context, helper: Helper, args: Sequence[Value] | None, keywords: Mapping[str, Value]) -> Value:
    """Runs a helper's body and returns its result. `args` is None if their number is not known."""
    definition, control, cursor = helper.definition, context.control, context.cursor
    is_recursive = not helper.is_ours and definition.name in context.kernel.recursive_helpers
    if is_recursive or context.depth >= limits.CALL_DEPTH:
        reason = f"{definition.name} is recursive, or nested too deeply"
        context.memory.unknown_access("call", definition.name, None, reason=reason)
        return UNKNOWN
    params, outer, call_site = definition.nodes[0].args, control.here(), (cursor.statement, cursor.mark)
    frame = Frame(context, Cursor(definition) if helper.is_ours else cursor, {}, is_ours=helper.is_ours)
    frame.cursor.statement = definition
    frame.in_python = any("constexpr_function" in line.text for line in definition.decorators)
    if args is None:
        frame.names.update({param.name: UNKNOWN for param in params})
    else:
        frame.names.update(_bound_parameters(frame, params, args, keywords))
    frame.declared.update(frame.names)
    context.policy.step()
    context.depth += 1
    if run_block(frame, definition.body):
        frame.returned.append((control.here(), None))
    context.depth -= 1
    cursor.statement, cursor.mark = call_site
    results = [(control.since(outer, path), value) for path, value in frame.returned]
    # If every program took one way through the helper, what it asserted on that way still holds.
    control.go_to(frame.returned[0][0] if len(results) == 1 and results[0][0] is True else outer)
    return one_of(context, results)


def _bound_parameters(
    frame: Frame, params: tuple[Node, ...], args: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    names: dict[str, Value] = {}
    positional, unused = list(args), dict(keywords)
    for param in params:
        if param.kind == "varargs":
            names[param.name], positional = tuple(positional), []
        elif positional and param.kind == "param":
            names[param.name] = positional.pop(0)
        elif param.name in unused:
            names[param.name] = unused.pop(param.name)
        else:
            names[param.name] = UNKNOWN if param.args[1].kind == "absent" else evaluate(frame, param.args[1])
    if positional or unused:
        if frame.is_ours:
            raise Unsupported
        frame.context.policy.give_up("a call with arguments that its function does not take")
    return names
