"""Rewrites a kernel so that it runs one chosen program and touches no memory but its log."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import libcst as cst

from tritonlint.places import Span
from tritonlint.rules.repro.arguments import Arguments, typed
from tritonlint.rules.repro.evidence import Datum, Scene
from tritonlint.rules.repro.kernel_tree import KernelTree, assigned_names, bound_arguments, callee, code
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.rules.repro.spellings import modernised

_DROPPED = ("tl.device_assert", "tl.device_print", "tl.assume", "tl.debug_barrier", "triton_helpers.x_grid_barrier")
_WIDE_BLOCK = 16384  # with four warps, a block this wide takes minutes to compile
_BLOCK = "block_at({base}, {shape}, {strides}, {offsets}, tl.zeros({block_shape}, tl.int64))"
_DESCRIPTORS = ("tl.make_tensor_descriptor", "tl._experimental_make_tensor_descriptor")
_REDUCTIONS = re.compile(r"(?:tl|triton_helpers)\.\w*(?:sum|max|min|prod|any|reduce|welford|scan|sort|dot)\w*")


class Watch(NamedTuple):
    """Asks that an access record its live lanes."""

    channel: int
    window: tuple[int, int]
    only: str | None = None  # a further condition on the lanes, with {} for the stored value


def access_kind(node: cst.CSTNode) -> str | None:
    last = callee(node).rpartition(".")
    if last[1] and last[2] in ("load", "store"):
        return last[2]
    return "atomic" if last[1] and last[2].startswith("atomic_") else None


def is_descriptor(node: cst.CSTNode) -> bool:
    return callee(node) in _DESCRIPTORS


def is_look_back(node: cst.CSTNode) -> bool:
    return callee(node).startswith("triton_helpers.exclusive_scan_decoupled_lookback")


def is_reduction(node: cst.CSTNode) -> bool:
    return bool(_REDUCTIONS.fullmatch(callee(node))) and not callee(node).endswith("imum")


class Rewrite(cst.CSTTransformer):
    """Verifiers add their probes to the public tables, which are keyed by nodes of `tree`, then call `finish`."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.kernel = scene.kernel
        self.tree = KernelTree(self.kernel.source)
        self.arguments = Arguments(scene.launch)
        self.watches: dict[cst.CSTNode, list[Watch]] = defaultdict(list)
        self.replacements: dict[cst.CSTNode, Callable[[Any], cst.CSTNode]] = {}
        self.before: dict[cst.CSTNode, list[str]] = defaultdict(list)
        self.after: dict[cst.CSTNode, list[str]] = defaultdict(list)
        self.first: dict[cst.CSTNode, list[str]] = defaultdict(list)  # at the start of a function
        self.shared_parameters = ["probe_log"]
        # Combine functions are passed by name, and must keep their parameters.
        values = (node.value for node in self.tree.positions if isinstance(node, cst.Arg))
        passed = {value.value for value in values if isinstance(value, cst.Name)}
        at_compile_time = {
            name for name, each in self.tree.functions.items() if "constexpr" in code(each.decorators[0])
        }
        self._called = set(self.tree.functions) - passed - at_compile_time
        self._has_block_pointers = "make_block_ptr" in self.kernel.source
        self._block_pointers = {
            name
            for node in self.tree.positions
            if isinstance(node, cst.Assign) and callee(node.value) in ("tl.make_block_ptr", "tl.advance")
            for name in assigned_names(node)
        }
        self._data: dict[cst.CSTNode, list[Datum]] = defaultdict(list)
        for datum in (datum for instance in scene.instances for datum in instance.data):
            self._data[self.tree.find(datum.span, lambda node: bool(access_kind(node)), "load")].append(datum)
        programs = [instance.program for instance in scene.instances] or [[0, 0, 0]]
        counts = scene.launch.grid or [0, 0, 0]
        self._grid = [count or max(program[axis] for program in programs) + 1 for axis, count in enumerate(counts)]

    def finish(self) -> str:
        """The rewritten source, then `entry`, which calls the kernel with the witness's arguments."""
        shared = [parameter.partition(":")[0] for parameter in self.shared_parameters]
        values = [f"{name}={self.arguments.code(name)}" for name in self.arguments.launch.signature]
        listed = "".join(f"        {each},\n" for each in (*shared, *values))
        entry = f"@triton.jit\ndef entry({', '.join(self.shared_parameters)}):\n    {self.kernel.name}(\n{listed}    )"
        constants = self.arguments.launch.constants.values()
        if any(isinstance(each, int) and each >= _WIDE_BLOCK for each in constants):
            entry += "\n\n\nentry.num_warps = 32"
        return f"{modernised(self.tree.module.visit(self).code).rstrip()}\n\n\n{entry}"

    def watch_reduction(self, span: Span | None, live: str) -> None:
        """Record the input of the reduction in the lanes that `live` picks; {} in it stands for that input."""
        call = cst.ensure_type(self.tree.find(span, is_reduction, "reduction"), cst.Call)
        # Welford's lanes count by their weight.
        operand = call.args[2 if callee(call) == "triton_helpers.welford" else 0].value
        self.replacements[operand] = lambda new: cst.parse_expression(
            f"watched_value(probe_log, {code(new)}, {live.format(f'({code(new)})')})"
        )

    def shares_parameters(self, function: cst.FunctionDef) -> bool:
        return function.name.value in self._called

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        result = super().on_leave(original_node, updated_node)
        replace = self.replacements.get(original_node)
        return replace(result) if replace else result

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        if not self.shares_parameters(original_node):
            return updated_node
        if first := [cst.parse_statement(line) for line in self.first[original_node]]:
            updated_node = updated_node.with_deep_changes(updated_node.body, body=[*first, *updated_node.body.body])
        header = cst.parse_statement(f"def _({', '.join(self.shared_parameters)}): pass")
        shared = cst.ensure_type(header, cst.FunctionDef).params.params
        return updated_node.with_deep_changes(updated_node.params, params=[*shared, *updated_node.params.params])

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.FlattenSentinel[cst.BaseStatement]:
        before, after = (
            [cst.parse_statement(line) for small in original_node.body for line in table.get(small, ())]
            for table in (self.before, self.after)
        )
        return cst.FlattenSentinel([*before, updated_node, *after])

    def leave_Expr(self, original_node: cst.Expr, updated_node: cst.Expr) -> cst.BaseSmallStatement:
        return cst.Pass() if callee(original_node.value) in _DROPPED else updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        """A block pointer has become a tuple, which has no element type."""
        name = code(original_node.value)
        is_its_type = name in self._block_pointers and original_node.attr.value in ("dtype", "type")
        return cst.parse_expression(f"{name}[0].dtype") if is_its_type else updated_node

    def leave_BinaryOperation(
        self, original_node: cst.BinaryOperation, updated_node: cst.BinaryOperation
    ) -> cst.BaseExpression:
        """Until Triton 3.2 a large literal had a type of its own; now it would be refused."""
        left, right = _integer(original_node.left), _integer(original_node.right)
        number = right if left is None else left
        if (self.kernel.triton or (3, 2)) >= (3, 2) or None not in (left, right):
            return updated_node
        if number is None or -(2**31) <= number < 2**31:
            return updated_node
        constant = cst.parse_expression(f"tl.full([], {number}, {'tl.uint32' if 0 < number < 2**32 else 'tl.int64'})")
        return updated_node.with_changes(**{"right" if left is None else "left": constant})

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        if callee(original_node) in self._called:
            shared = [cst.Arg(cst.Name(each.partition(":")[0])) for each in self.shared_parameters]
            return updated_node.with_changes(args=[*shared, *updated_node.args])
        try:
            if access_kind(original_node):
                held: str | None = self._access(original_node, updated_node)
            elif is_look_back(original_node):
                held = self._look_back(original_node, updated_node)
            else:
                held = self._other(updated_node)
        except KeyError as error:
            raise Unstageable(f"`{callee(original_node)}` is called without its argument {error}") from None
        return updated_node if held is None else cst.parse_expression(held)

    def _other(self, call: cst.Call) -> str | None:
        name = callee(call)
        if name == "tl.program_id":
            return f"pinned_program_id(probe_log, {bound_arguments(call, 'axis')['axis']})"
        if name == "tl.num_programs":
            return f"tl.full([], {self._grid}[{bound_arguments(call, 'axis')['axis']}], tl.int32)"
        if name == "tl.make_block_ptr":
            given = bound_arguments(call, "base shape strides offsets block_shape")
            return _BLOCK.format(**given)
        if name in _DESCRIPTORS:
            given = bound_arguments(call, "base shape strides block_shape")
            return _BLOCK.format(**given, offsets=[0] * len(_elements(given["shape"])))
        if name == "tl.advance":
            return "block_moved({base}, {offsets})".format(**bound_arguments(call, "base offsets"))
        if name.endswith("_with_first_index"):  # torch 2.16 has it, and ties decide no address
            return code(call).replace("_with_first_index", "_with_index", 1)
        if name == "triton_helpers.bucketize_binary_search":
            dtype = call.args[6 if len(call.args) > 6 else 2]  # torch 2.5 and earlier pass six arguments
            return f"tl.zeros(({code(call.args[0].value)}).shape, {code(dtype.value)})"
        return None

    def _access(self, original: cst.Call, call: cst.Call) -> str:
        kind = access_kind(original)
        if callee(original).startswith("tl."):
            order = {"load": "pointer mask other boundary_check", "store": "pointer value mask boundary_check"}
            atomic = "pointer cmp val" if callee(original) == "tl.atomic_cas" else "pointer val mask"
            given = bound_arguments(call, order.get(kind or "", atomic))
            pointer, mask = given["pointer"], given.get("mask", "None")
            if axes := _axis_bits(given.get("boundary_check", "()")):
                mask = f"mask_of({pointer}, {axes})"
            if self._has_block_pointers:
                pointer = f"pointers_of({pointer})"
        else:
            given = bound_arguments(call, "offsets value")
            block = f"block_moved({code(cst.ensure_type(call.func, cst.Attribute).value)}, {given['offsets']})"
            pointer, mask = f"pointers_of({block})", f"mask_of({block}, 0xFF)"
        value = given.get("value", given.get("val", "0"))
        data = self._planted(self._data.get(original, []), pointer)
        pointer = self._watched(original, pointer, mask, value)
        if kind == "store":
            return f"held_store({pointer}, {value}, {mask})"
        other = given.get("other", "None") if kind == "load" else f"({value}) * 0"
        return f"held_load(probe_log, {pointer}, {mask}, {other}{data})"

    def _look_back(self, original: cst.Call, call: cst.Call) -> str:
        """Of the workspace, a split scan's program reaches furthest at the last of its own slots."""
        given = bound_arguments(call, "scratch_base block_value index")
        slots = 3 if callee(call).endswith("_64") else 1
        slot = f"({given['scratch_base']}) + ({given['index']}) * {slots} + {slots - 1}"
        return f"held_look_back({self._watched(original, slot, 'None', '0')}, {given['block_value']})"

    def _watched(self, access: cst.Call, pointer: str, mask: str, value: str) -> str:
        for channel, (first, last), only in self.watches.get(access, ()):
            conditions = [f"({each})" for each in (mask, only and only.format(value)) if each not in (None, "None")]
            live = " & ".join(conditions) or "None"
            pointer = f"watched(probe_log, {channel}, {first:#x}, {last:#x}, {pointer}, {live}, {value})"
        return pointer

    def _planted(self, data: list[Datum], pointer: str) -> str:
        """The witness's values, each at its address. Other lanes read the first of them."""
        if not data:
            return ""
        values = typed(data[0].value)
        for datum in data[1:]:
            if datum.value != data[0].value and datum.offset is not None:
                address = self.arguments.address(datum.pointer, datum.offset)
                values = f"tl.where(({pointer}).to(tl.int64) == {address:#x}, {typed(datum.value)}, {values})"
        return f", at_run_time(probe_log, {values})"


def _elements(sequence: str) -> list[ast.expr]:
    node = ast.parse(sequence, mode="eval").body
    if not isinstance(node, ast.List | ast.Tuple):
        raise Unstageable("a descriptor's shape is not written out")
    return node.elts


def _axis_bits(boundary_check: str) -> int:
    try:
        axes = ast.literal_eval(boundary_check)
    except ValueError:
        raise Unstageable("a boundary_check is not a literal") from None
    return sum(1 << axis for axis in ([axes] if isinstance(axes, int) else axes or ()))


def _integer(node: cst.BaseExpression) -> int | None:
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Minus):
        number = _integer(node.expression)
        return None if number is None else -number
    return node.evaluated_value if isinstance(node, cst.Integer) else None
