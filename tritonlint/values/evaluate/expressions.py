"""The values of a kernel's expressions. Whatever is not modelled stops the evaluation."""

from __future__ import annotations

import math

from tritonlint.analysis.symbolic.values import BlockType, Helper, Named, PointerType
from tritonlint.core.graph.dtypes import BOOL, BY_TRITON_NAME, DType
from tritonlint.core.language.names import canonical
from tritonlint.core.language.text import KernelText
from tritonlint.core.syntax.nodes import Node
from tritonlint.values.evaluate import arithmetic, library
from tritonlint.values.evaluate.batch import Batch
from tritonlint.values.evaluate.blocks import Aperture, Block, Pointers, Value, expect, is_tuple
from tritonlint.values.evaluate.failures import Unevaluated
from tritonlint.values.evaluate.numbers import Array

Names = dict[str, Value]


class ExpressionValues:
    def __init__(self, text: KernelText, batch: Batch, names: Names) -> None:
        self.text, self.batch, self.names = text, batch, names

    def call_helper(self, helper: Helper, *args: Value, **keywords: Value) -> Value:
        raise NotImplementedError

    def evaluate(self, node: Node) -> Value:
        kind, args, batch = node.kind, node.args, self.batch
        if kind == "name":
            return self.names[node.value] if node.value in self.names else self._global(node.value)
        if kind in ("const", "absent"):
            literal: Value = node.value
            return literal
        if kind == "binary":
            if node.value in ("and", "or"):
                return self._logical(node)
            return arithmetic.binary(batch, node.value, self.evaluate(args[0]), self.evaluate(args[1]))
        if kind == "call":
            return self._call(node)
        if kind == "tuple":
            return tuple([self.evaluate(arg) for arg in args])
        if kind == "attr":
            return self._attribute(self.evaluate(args[0]), node.value)
        if kind == "unary":
            return arithmetic.unary(batch, node.value, self.evaluate(args[0]))
        if kind == "index":
            return self._subscript(self.evaluate(args[0]), args[1])
        if kind == "ifexp":
            return self._conditional(*args)
        raise Unevaluated(f"a {kind} expression is not modelled")

    def _global(self, name: str) -> Value:
        scope = self.text.scope
        if name in scope.functions:
            return Helper(scope.functions[name])
        if name in scope.constants:
            return type(self)(self.text, self.batch, {}).evaluate(scope.constants[name].nodes[0].args[-1])
        if name in scope.imported or name in self.text.presumed or name in library.FUNCTIONS:
            origin = canonical(scope.origins.get(name, name), self.batch.synonyms)
            return Named(origin if origin.startswith(("tl", "libdevice")) else canonical(name, self.batch.synonyms))
        raise Unevaluated(f"`{name}` has no value that is modelled")

    def truth(self, test: Value) -> bool | Array:
        """A bool if all active programs agree, and else one for each program."""
        if not isinstance(test, Block):
            if not isinstance(test, int | float | str | None):
                raise Unevaluated("a condition is not modelled")
            return bool(test)
        active = self.batch.live(0)
        if math.prod(test.shape) > 1:
            raise Unevaluated("a branch on a whole block is not modelled")
        if test.poison is not None and (test.poison.reshape(-1) & active).any():
            raise Unevaluated("a branch depends on memory that nothing has written")
        holds = test.data.reshape(-1) != 0
        return False if not (holds & active).any() else True if (holds | ~active).all() else holds

    def _logical(self, node: Node) -> Value:
        left = self.evaluate(node.args[0])
        if not isinstance(left, Block):
            return self.evaluate(node.args[1]) if self.truth(left) == (node.value == "and") else left
        tests = (arithmetic.cast(self.batch, each, BOOL) for each in (left, self.evaluate(node.args[1])))
        return arithmetic.binary(self.batch, "&" if node.value == "and" else "|", *tests)

    def _conditional(self, test: Node, then: Node, otherwise: Node) -> Value:
        condition = self.evaluate(test)
        if not isinstance(condition, Block):
            return self.evaluate(then if self.truth(condition) else otherwise)
        return arithmetic.where(self.batch, condition, self.evaluate(then), self.evaluate(otherwise))

    def _attribute(self, base: Value, name: str) -> Value:
        if isinstance(base, Named):
            is_type = name in BY_TRITON_NAME and base.path == "tl"
            return BY_TRITON_NAME[name] if is_type else Named(canonical(f"{base.path}.{name}", self.batch.synonyms))
        if isinstance(base, Block | Pointers):
            dtype = base.dtype if isinstance(base, Block) else PointerType(base.dtype)
            if name in ("dtype", "type"):
                return dtype if name == "dtype" or not base.shape else BlockType(dtype, base.shape)
            if name in ("shape", "numel"):
                return base.shape if name == "shape" else math.prod(base.shape)
            if name == "T":
                return library.METHODS["trans"](self.batch, base)
        if name in ("element_ty", "scalar") and isinstance(base, PointerType | BlockType):
            return base.element
        if name == "primitive_bitwidth" and isinstance(base, DType):
            return base.bits
        if name == "value" and isinstance(base, int | float):
            return base
        raise Unevaluated(f"`.{name}` is not modelled")

    def _subscript(self, value: Value, index: Node) -> Value:
        if is_tuple(value):
            return value[expect(int, self.evaluate(index))]
        for axis, part in enumerate(index.args if index.kind == "tuple" else (index,)):
            if part.kind == "const" and part.value is None:
                value = library.METHODS["expand_dims"](self.batch, value, axis)
            elif part.kind != "slice" or any(end.kind != "absent" for end in part.args):
                raise Unevaluated("this subscript is not modelled")
        return value

    def _call(self, node: Node) -> Value:
        target = node.args[0]
        owner = self.evaluate(target.args[0] if target.kind == "attr" else target)
        args = [self.evaluate(arg) for arg in node.args[1:] if arg.kind != "keyword"]
        keywords = {arg.value: self.evaluate(arg.args[0]) for arg in node.args[1:] if arg.kind == "keyword"}
        if isinstance(owner, Helper) and target.kind != "attr":
            return self.call_helper(owner, *args, **keywords)
        if isinstance(owner, Named):
            name = f"{owner.path}.{target.value}" if target.kind == "attr" else owner.path
            rule = library.FUNCTIONS.get(name)
        else:
            is_descriptor = isinstance(owner, Aperture) and owner.offsets is None
            name, args = str(target.value), [owner, *args]
            rule = (library.DESCRIPTOR_METHODS if is_descriptor else library.METHODS).get(name)
        if rule is None:
            raise Unevaluated(f"{name} is not evaluated")
        if "device_assert" in name:
            self._note_bounds(node.args[1])
        return rule(self.batch, *args, **keywords)

    def _note_bounds(self, condition: Node) -> None:
        """`index < size` in an assert tells which inputs are valid."""
        bounds = self.batch.circumstances.bounds
        for node in condition.walk():
            if node.kind == "binary" and node.value == "<":
                index, size = (arithmetic.as_block(self.batch, self.evaluate(arg)) for arg in node.args)
                if index.is_data and size.dtype.is_integer and not size.is_data:
                    limit = int(size.data.min())
                    bounds[index.sources] = min(bounds.get(index.sources, limit), limit)
