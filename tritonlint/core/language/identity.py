"""Decides `x.dtype is tl.float32`, which asks for Triton's own object and not just for an equal type.

Loads, literals and casts give that object. A function of `libdevice` gives an equal one of its own, and most operations
hand their first operand's on. So Inductor's `signbit`, which tests with `is`, takes the wrong branch after a `round`.

Until a kernel calls `libdevice`, all types are Triton's own. From then on, what no rule here covers is unknown.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tritonlint.core.graph.dtypes import BOOL, DType
from tritonlint.core.language.values import Block, Unsupported, Value, with_items

_PLAIN_MATH = ("abs", "ceil", "floor", "sqrt", "exp", "log")
# The functions whose result has the type object of one operand, with that operand's position.
_HANDS_ON = {
    "tl.where": 1,
    **dict.fromkeys(("tl.broadcast_to", "tl.reshape"), 0),
    **{f"{module}.{name}": 0 for module in ("tl", "tl.math") for name in _PLAIN_MATH},
}
# These are known to be written in Python, so they keep nothing of one call for the next.
_BUILTINS = frozenset({"to", "tl.cast", "tl.load", "tl.store", "tl.full"})


class TypeObjects:
    """Tells for each block whether its `dtype` is Triton's own object. Only a kernel that uses `is` has one."""

    def __init__(self) -> None:
        # By the block's id. The block is kept, so that no other gets that id.
        self._known: dict[int, tuple[Block, bool | None]] = {}
        self._has_copies = False
        # A copy may have left its block: by `.dtype`, or into a function, which Triton compiles once for equal types.
        self._has_escaped = False

    def is_own(self, block: Block) -> bool | None:
        if id(block) in self._known:
            return self._known[id(block)][1]
        return None if self._has_copies else True

    def note(self, result: Value, operands: Sequence[Value], first: Value = None) -> None:
        """Notes an operation's result, which has the object of `first` if that is a block of its type."""
        if isinstance(result, tuple):
            for item in result:
                self.note(item, operands)
        if not isinstance(result, Block) or id(result) in self._known:
            return
        if isinstance(first, Block) and first.dtype is result.dtype:
            self._known[id(result)] = result, self.is_own(first)
        else:
            self._known[id(result)] = result, None if self._may_pass_copy(operands, result.dtype) else True

    def note_call(self, name: str, result: Value, operands: Sequence[Value]) -> None:
        """Notes the result of a function of the library."""
        if name.startswith("libdevice.") or name == "tl.dtype":
            self._has_copies = True
            self._has_escaped |= name == "tl.dtype"
            if isinstance(result, Block):
                self._known[id(result)] = result, None if result.dtype is BOOL else False
        elif (position := _HANDS_ON.get(name, len(operands))) < len(operands):
            self.note(result, operands, operands[position])
        elif name in _BUILTINS:
            self.note(result, operands)
        elif not any(result is operand for operand in operands):
            self.let_escape(operands)
            # It may be written in Triton, and then any block of its result's type may bring a copy that has escaped.
            types = (operand.dtype for operand in operands if isinstance(operand, Block))
            if isinstance(result, Block):
                self._known.pop(id(result), None)  # our text of the function need not be Triton's
            self.note(result, (*operands, *types))

    def let_escape(self, values: Sequence[Value]) -> None:
        for value in values:
            if isinstance(value, tuple):
                self.let_escape(value)
            elif isinstance(value, Block) and value.dtype is not BOOL and not self.is_own(value):
                self._has_escaped = True

    def _may_pass_copy(self, operands: Sequence[Value], dtype: DType) -> bool:
        def may_be_copy(value: Value) -> bool:
            if isinstance(value, tuple):
                return any(map(may_be_copy, value))
            if isinstance(value, Block):
                return value.dtype is dtype and not self.is_own(value)
            return value is dtype and self._has_escaped

        return any(map(may_be_copy, operands))

    def returned(self, result: Value) -> Value:
        """Returns a helper's result. Its type objects are those of the helper's first call with equal types."""
        if isinstance(result, tuple):
            return with_items(result, map(self.returned, result))
        return replace(result) if isinstance(result, Block) and self._has_escaped else result

    def is_same(self, owner: Value, is_in_helper: bool) -> bool:
        """Decides `is` for two equal types. With an `owner`, they are its `dtype` and a name such as `tl.float32`."""
        if not self._has_copies:
            return True
        is_own = self.is_own(owner) if isinstance(owner, Block) and not (is_in_helper and self._has_escaped) else None
        if is_own is None:
            raise Unsupported
        return is_own
