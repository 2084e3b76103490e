"""Follows which variable owns each tensor handle, as `RAIIAtenTensorHandle` in torch's `aoti_runtime/utils.h` has it.

    AtenTensorHandle buf0_handle;              // a raw handle, which only borrows
    RAIIAtenTensorHandle buf0(buf0_handle);    // the owner, which deletes the handle at `reset()` or at its block's end
    auto buf1 = std::move(buf0);               // a new owner; buf0 is null
    output_handles[0] = buf1.release();        // the caller owns it; buf1 is null

A variable that is null, or that borrows a deleted handle, holds `Deleted`, and using it is reported.
"""

from __future__ import annotations

from tritonlint.core.graph.events import Free
from tritonlint.core.graph.memory import Tensor
from tritonlint.core.syntax.nodes import Node
from tritonlint.places import Site
from tritonlint.readers.frontends.cpp.state import CppState
from tritonlint.readers.frontends.cpp.values import Handles, Value, Variable
from tritonlint.readers.frontends.wrapper.flow import Deleted

OWNING_TYPE = "RAIIAtenTensorHandle"
_MOVE = ("std::move", "move")
_MAKE_AN_OWNER = (OWNING_TYPE, "wrap_with_raii_handle_if_needed")


def hand_over(state: CppState, target: Variable, expression: Node, value: Value) -> None:
    """Notes what `target = expression` does to owners. It is called once the expression has given `value`."""
    if not isinstance(value, Tensor | Handles):
        return
    is_moved = is_wrapped = False
    while expression.kind == "call" and len(expression.args) == 2 and expression.args[0].name in _MOVE + _MAKE_AN_OWNER:
        is_moved = expression.args[0].name in _MOVE  # the innermost call decides what happens to the source
        is_wrapped |= not is_moved
        expression = expression.args[1]
    if expression.kind == "call" and expression.args[0].kind == "attr" and expression.args[0].name == "get":
        expression, is_moved = expression.args[0].args[0], False
    source = state.frame.names.get(expression.name) if expression.kind == "name" else None
    site = state.reading.site(expression)
    is_moved &= not target.type.endswith("&")  # a reference takes nothing
    if isinstance(value, Handles):
        if is_moved and value.index is not None and not value.are_constants:
            state.moved_inputs[value], target.is_owner = site, target.type == "auto" or target.is_owner
        return
    takes_from_owner = source is not None and source.is_owner and is_moved
    target.is_owner |= target.type == "auto" and (is_wrapped or takes_from_owner)
    if source is None or source is target:
        return
    if takes_from_owner and target.is_owner:
        target.borrowers, source.borrowers = source.borrowers, []
        source.value = Deleted(site, "moved from")
    elif target.is_owner and (source.is_owner or (source.lender and source.lender.value is value)):
        state.give_up("a second owner of one handle, which is then deleted twice", [])
    elif target.is_owner:
        _lend(target, source)
    elif owner := source if source.is_owner else source.lender:
        _lend(owner, target)


def _lend(owner: Variable, borrower: Variable) -> None:
    borrower.lender = owner
    owner.borrowers.append(borrower)


def delete(state: CppState, variable: Variable, site: Site) -> None:
    """Deletes the handle that a variable holds, as `reset()`, an assignment or the end of its block does."""
    tensor = variable.value
    if not isinstance(tensor, Tensor):
        return
    state.builder.add(Free, site, tensor)
    for holder in (variable, *variable.borrowers):
        if holder.value is tensor:
            holder.value = Deleted(site)


def release(variable: Variable, site: Site) -> None:
    """Models `release()`, after which the handle lives on and the variable is null."""
    if variable.is_owner and isinstance(variable.value, Tensor):
        variable.value = Deleted(site, "released")
