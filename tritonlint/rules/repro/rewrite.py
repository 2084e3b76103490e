"""Rewrites a kernel so that it runs one chosen program and touches no memory but its log.

The index arithmetic stays the kernel's own, so the GPU computes the very addresses that it would. Only what would reach
memory is replaced, by calls of `runtime/stubs.py`. With a watch on its load, this kernel

    def kernel(in_ptr0, out_ptr0, XBLOCK: tl.constexpr):
        x = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
        value = tl.load(in_ptr0 + x)
        tl.store(out_ptr0 + x, value, x < 1000)

becomes

    def kernel(probe_log, in_ptr0, out_ptr0, XBLOCK: tl.constexpr):
        x = pinned_program_id(probe_log, 0) * XBLOCK + tl.arange(0, XBLOCK)
        value = stub_load(probe_log, watched(probe_log, 0, FIRST, LAST, in_ptr0 + x, None, 0), None, None)
        stub_store(out_ptr0 + x, value, x < 1000)

    def entry(probe_log):
        kernel(probe_log, in_ptr0=pointer_at(0x1000000000000, tl.float32), out_ptr0=..., XBLOCK=128)

`watched` logs each live lane's address within the window from FIRST to LAST, and the script compares those with the
storage's bounds. This module must not use `core.language`: it is an independent check on that model of Triton.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import libcst as cst

from tritonlint.places import Span
from tritonlint.rules.repro.arguments import Arguments, typed
from tritonlint.rules.repro.evidence import LoadedValue, Scene
from tritonlint.rules.repro.kernel_tree import (
    DESCRIPTORS,
    KernelTree,
    access_kind,
    assigned_names,
    bound_arguments,
    callee,
    code,
    is_look_back,
    is_reduction,
)
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.rules.repro.spellings import modernised

# With made-up data and a single program, these could stop or hang the kernel, or mislead the compiler.
_DROPPED = ("tl.device_assert", "tl.device_print", "tl.assume", "tl.debug_barrier", "triton_helpers.x_grid_barrier")
_WIDE_BLOCK = 16384  # with four warps, a block this wide takes minutes to compile
_BLOCK = "block_at({base}, {shape}, {strides}, {offsets}, tl.zeros({block_shape}, tl.int64))"


class Watch(NamedTuple):
    """A request that an access record its live lanes."""

    channel: int
    window: tuple[int, int]  # the first and last address to record
    only: str | None = None  # a further condition on the lanes, with {} for the stored value


class Rewrite(cst.CSTTransformer):
    """The rewriting of one kernel.

    A rule adds its probes to the public tables, whose keys are nodes of `tree`, and then calls `finish`.
    """

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.kernel = scene.kernel
        self.tree = KernelTree(self.kernel.source)
        self.arguments = Arguments(scene.launch)
        self.watches: dict[cst.CSTNode, list[Watch]] = defaultdict(list)
        self.replacements: dict[cst.CSTNode, Callable[[Any], cst.CSTNode]] = {}  # each is given the rewritten node
        # Lines to insert before a statement, after one, and at the start of a function.
        self.before: dict[cst.CSTNode, list[str]] = defaultdict(list)
        self.after: dict[cst.CSTNode, list[str]] = defaultdict(list)
        self.first: dict[cst.CSTNode, list[str]] = defaultdict(list)
        self.shared_parameters = ["probe_log"]  # passed down from `entry` to every function that is called
        self._called = _called_functions(self.tree)
        self._has_block_pointers = "make_block_ptr" in self.kernel.source
        self._block_pointers = {
            name
            for node in self.tree.positions
            if isinstance(node, cst.Assign) and callee(node.value) in ("tl.make_block_ptr", "tl.advance")
            for name in assigned_names(node)
        }
        self._data: dict[cst.CSTNode, list[LoadedValue]] = defaultdict(list)
        for instance in scene.instances:
            for loaded in instance.data:
                load = self.tree.find(loaded.span, lambda node: bool(access_kind(node)), "load")
                self._data[load].append(loaded)
        # Where the grid is not known, take the smallest that holds the witness's programs.
        programs = [instance.program for instance in scene.instances] or [[0, 0, 0]]
        counts = scene.launch.grid or [0, 0, 0]
        self._grid = [count or max(program[axis] for program in programs) + 1 for axis, count in enumerate(counts)]

    def finish(self) -> str:
        """Return the rewritten source and `entry`, a kernel that calls it with the witness's arguments."""
        shared = [parameter.partition(":")[0] for parameter in self.shared_parameters]
        values = [f"{name}={self.arguments.code(name)}" for name in self.arguments.launch.signature]
        listed = "".join(f"        {argument},\n" for argument in (*shared, *values))
        entry = f"@triton.jit\ndef entry({', '.join(self.shared_parameters)}):\n    {self.kernel.name}(\n{listed}    )"
        constants = self.arguments.launch.constants.values()
        if any(isinstance(constant, int) and constant >= _WIDE_BLOCK for constant in constants):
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

    def watch_hint(self, span: Span | None) -> None:
        """Record where a `tl.assume`, or a `tl.multiple_of` of one number, is false. The hint itself is dropped."""
        call = self.tree.find(span, lambda node: callee(node) in ("tl.assume", "tl.multiple_of"), "hint")

        def probe(new: cst.Call) -> cst.BaseExpression:
            if callee(new) == "tl.assume":
                return cst.parse_expression(f"watched_assumption(probe_log, {bound_arguments(new, 'cond')['cond']})")
            given = bound_arguments(new, "input values")
            return cst.parse_expression(
                f"watched_multiple(probe_log, {given['input']}, {given['values'].strip('[(,)]')})"
            )

        self.replacements[call] = probe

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
        def inserted(table: dict[cst.CSTNode, list[str]]) -> list[cst.BaseStatement]:
            return [cst.parse_statement(line) for statement in original_node.body for line in table.get(statement, ())]

        return cst.FlattenSentinel([*inserted(self.before), updated_node, *inserted(self.after)])

    def leave_Expr(self, original_node: cst.Expr, updated_node: cst.Expr) -> cst.BaseSmallStatement:
        is_dropped = callee(original_node.value) in _DROPPED and original_node.value not in self.replacements
        return cst.Pass() if is_dropped else updated_node

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        """Ask for a block pointer's type of its base, since it has become a tuple, which has none."""
        name = code(original_node.value)
        is_its_type = name in self._block_pointers and original_node.attr.value in ("dtype", "type")
        return cst.parse_expression(f"{name}[0].dtype") if is_its_type else updated_node

    def leave_BinaryOperation(
        self, original_node: cst.BinaryOperation, updated_node: cst.BinaryOperation
    ) -> cst.BaseExpression:
        """Give a large literal the type that it had before Triton 3.2, since later releases refuse it."""
        if self.kernel.triton is None or self.kernel.triton >= (3, 2):
            return updated_node
        left, right = _integer(original_node.left), _integer(original_node.right)
        if left is not None and right is not None:  # Python folds these
            return updated_node
        side, number = ("right", right) if left is None else ("left", left)
        if number is None or -(2**31) <= number < 2**31:
            return updated_node
        dtype = "tl.uint32" if 0 < number < 2**32 else "tl.int64"
        return updated_node.with_changes(**{side: cst.parse_expression(f"tl.full([], {number}, {dtype})")})

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        if callee(original_node) in self._called:
            shared = [cst.Arg(cst.Name(parameter.partition(":")[0])) for parameter in self.shared_parameters]
            return updated_node.with_changes(args=[*shared, *updated_node.args])
        try:
            if access_kind(original_node):
                stub: str | None = self._access_stub(original_node, updated_node)
            elif is_look_back(original_node):
                stub = self._look_back_stub(original_node, updated_node)
            else:
                stub = self._other_stub(updated_node)
        except KeyError as error:
            raise Unstageable(f"`{callee(original_node)}` is called without its argument {error}") from None
        return updated_node if stub is None else cst.parse_expression(stub)

    def _other_stub(self, call: cst.Call) -> str | None:
        """Return the code that replaces a call which is no access, or None if the call can stay."""
        name = callee(call)
        if name == "tl.program_id":
            return f"pinned_program_id(probe_log, {bound_arguments(call, 'axis')['axis']})"
        if name == "tl.num_programs":
            return f"tl.full([], {self._grid}[{bound_arguments(call, 'axis')['axis']}], tl.int32)"
        if name == "tl.make_block_ptr":
            given = bound_arguments(call, "base shape strides offsets block_shape")
            return _BLOCK.format(**given)
        if name in DESCRIPTORS:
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

    def _access_stub(self, original: cst.Call, call: cst.Call) -> str:
        """Return the code that replaces a load, a store or an atomic. An atomic becomes a load of its old value."""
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
        else:  # a descriptor's method, which checks every axis
            given = bound_arguments(call, "offsets value")
            block = f"block_moved({code(cst.ensure_type(call.func, cst.Attribute).value)}, {given['offsets']})"
            pointer, mask = f"pointers_of({block})", f"mask_of({block}, 0xFF)"
        value = given.get("value", given.get("val", "0"))
        data = self._witness_data(self._data.get(original, []), pointer)
        pointer = self._watched(original, pointer, mask, value)
        if kind == "store":
            return f"stub_store({pointer}, {value}, {mask})"
        other = given.get("other", "None") if kind == "load" else f"({value}) * 0"
        return f"stub_load(probe_log, {pointer}, {mask}, {other}{data})"

    def _look_back_stub(self, original: cst.Call, call: cst.Call) -> str:
        """Watch the furthest that a split scan's program reaches into its workspace: the last of its own slots."""
        given = bound_arguments(call, "scratch_base block_value index")
        slots = 3 if callee(call).endswith("_64") else 1
        slot = f"({given['scratch_base']}) + ({given['index']}) * {slots} + {slots - 1}"
        return f"stub_look_back({self._watched(original, slot, 'None', '0')}, {given['block_value']})"

    def _watched(self, access: cst.Call, pointer: str, mask: str, value: str) -> str:
        """Wrap the code of an access's pointer in a probe for each watch on the access."""
        for channel, (first, last), only in self.watches.get(access, ()):
            conditions = [mask, only.format(value)] if only else [mask]
            live = " & ".join(f"({condition})" for condition in conditions if condition != "None") or "None"
            pointer = f"watched(probe_log, {channel}, {first:#x}, {last:#x}, {pointer}, {live}, {value})"
        return pointer

    def _witness_data(self, data: list[LoadedValue], pointer: str) -> str:
        """Return the last argument of `stub_load`: each of the witness's values at its address, the first elsewhere."""
        if not data:
            return ""
        placed = {
            self.arguments.address(loaded.pointer, loaded.offset): loaded.value
            for loaded in data
            if loaded.offset is not None
        }
        others = sorted((address, value) for address, value in placed.items() if value != data[0].value)
        values = _looked_up(f"({pointer}).to(tl.int64)", others, data[0].value)
        return f", at_run_time(probe_log, {values})"


def _looked_up(address: str, table: list[tuple[int, int]], default: int) -> str:
    """Return the code for the value at an address. It halves the sorted table, so that a long one nests little."""
    if not table:
        return typed(default)
    if len(table) == 1:
        return f"tl.where({address} == {table[0][0]:#x}, {typed(table[0][1])}, {typed(default)})"
    middle = len(table) // 2
    below, above = (_looked_up(address, half, default) for half in (table[:middle], table[middle:]))
    return f"tl.where({address} < {table[middle][0]:#x}, {below}, {above})"


def _called_functions(tree: KernelTree) -> set[str]:
    """Return the functions that can be given more parameters.

    A combine function, which is passed by name, must keep its own. So must a function that runs at compile time.
    """
    arguments = (node.value for node in tree.positions if isinstance(node, cst.Arg))
    passed = {argument.value for argument in arguments if isinstance(argument, cst.Name)}
    at_compile_time = {name for name, function in tree.functions.items() if "constexpr" in code(function.decorators[0])}
    return set(tree.functions) - passed - at_compile_time


def _elements(sequence: str) -> list[ast.expr]:
    node = ast.parse(sequence, mode="eval").body
    if not isinstance(node, ast.List | ast.Tuple):
        raise Unstageable("a descriptor's shape is not written out")
    return node.elts


def _axis_bits(boundary_check: str) -> int:
    """Return the axes of a `boundary_check` as the bits of one integer, which `mask_of` takes as a constexpr."""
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
