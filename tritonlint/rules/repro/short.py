"""Builds short scripts for a bug report: the kernel as it is, real tensors, the launch, and at most one assert."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from tritonlint.rules.repro.arguments import literal
from tritonlint.rules.repro.evidence import Scene
from tritonlint.rules.repro.kernel_tree import bound_arguments, callee
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import ShortScript, Unstageable

_LARGEST_BYTES = 32 * 2**30  # beyond this, the script that needs no tensors serves more people
_TORCH_TYPES = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_OTHER_TYPES = {"i1": "bool", "fp8e4nv": "float8_e4m3fn", "fp8e5": "float8_e5m2"}
_ASSERT_FAILED = "device-side assert|illegal memory access"
_ALLOCATOR = "triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device='cuda'))"
_PARAMETERS = {"tl.load": "pointer mask", "tl.store": "pointer value mask"}


class Operands(NamedTuple):
    """The code of an access's pointer and of its mask, if it has one."""

    pointer: str
    mask: str | None


def operands_of(access: cst.CSTNode) -> Operands:
    name = callee(access)
    if not (name in _PARAMETERS or (name.startswith("tl.atomic_") and name != "tl.atomic_cas")):
        raise Unstageable("the access goes through a descriptor")
    given = bound_arguments(cst.ensure_type(access, cst.Call), _PARAMETERS.get(name, _PARAMETERS["tl.store"]))
    if "pointer" not in given or "boundary_check" in given:
        raise Unstageable("the access goes through a block pointer")
    return Operands(given["pointer"], None if given.get("mask", "None") == "None" else given["mask"])


def compiling(scene: Scene, hints: bool = False) -> list[str]:
    """Return the lines that leave Triton's input in `source`, with the types that Inductor declared."""
    launch = scene.launch
    hinted = {
        (at,): [["tt.divisibility", 16]] for at, name in enumerate(launch.signature) if name in launch.divisible_by_16
    }
    constants = ", ".join(f"{name!r}: {literal(value)}" for name, value in launch.constants.items())
    attributes = f", {hinted}" if hints else ""
    return [
        f"signature = {launch.signature}",
        f"source = triton.compiler.ASTSource({scene.kernel.name}, signature, {{{constants}}}{attributes})",
    ]


def launching(scene: Scene, fill: str = "zeros", *, hints: bool = False, asserts: bool = False) -> list[str]:
    """Return the lines that make each tensor under its parameter's name, and that define `launch()`.

    `fill` is "zeros" or "ones", for floats. Integers are always 0, which is valid as an index.
    """
    require_whole_launch(scene)
    launch = scene.launch
    if {"torch", "triton", "sys", "signature", "source", "kernel", "launch", scene.kernel.name} & launch.buffers.keys():
        raise Unstageable("a parameter has a name that the script needs")
    options = {"sanitize_overflow": False}
    if asserts:
        options["debug"] = True
    values = {**launch.scalars, **launch.constants}
    arguments = ", ".join(name if name in launch.buffers else literal(values[name]) for name in launch.signature)
    lines = _tensors(scene, fill)
    if "make_tensor_descriptor" in scene.kernel.source:
        lines.append(_ALLOCATOR)
    return [
        *lines,
        *compiling(scene, hints),
        f"kernel = triton.compile(source, options={options})",
        f"launch = lambda: kernel[{tuple(launch.grid or ())}]({arguments})",
    ]


def _tensors(scene: Scene, fill: str) -> list[str]:
    """Return the lines that allocate the arguments, and that put the witness's data into them."""
    buffers = scene.launch.buffers
    users = Counter(buffer.storage for buffer in buffers.values())
    extents = {buffer.storage: buffer.extent or 0 for buffer in buffers.values()}
    if sum(extents.values()) > _LARGEST_BYTES:
        raise Unstageable("its tensors are too large")
    lines = []
    for name, buffer in buffers.items():
        dtype, width = _torch_type(scene.launch.signature[name])
        extent = extents[buffer.storage]
        make = fill if "float" in dtype else "zeros"
        if users[buffer.storage] == 1 and not buffer.offset:
            lines.append(f"{name} = torch.{make}({extent // width}, dtype={dtype}, device='cuda')")
            continue
        # Any other argument is a view of plain bytes, so that it keeps its offset and its aliases.
        storage = f"storage_{buffer.storage}"
        if not any(line.startswith(f"{storage} ") for line in lines):
            lines.append(f"{storage} = torch.zeros({extent}, dtype=torch.uint8, device='cuda')")
        start = buffer.offset or 0
        end = start + max(0, extent - start) // width * width
        view = f"{name} = {storage}[{start}:{end}].view({dtype})"
        lines.append(view + (".fill_(1)" if make == "ones" else ""))
    for instance in scene.instances:
        for loaded in instance.data:
            if loaded.offset is not None and loaded.value:
                lines.append(f"{loaded.pointer}[{loaded.offset}] = {loaded.value}")
    return lines


def width_of(scene: Scene, parameter: str) -> int:
    """Return the size in bytes of the elements that a parameter points to."""
    return _torch_type(scene.launch.signature[parameter])[1]


def _torch_type(declared: str) -> tuple[str, int]:
    """Return torch's spelling of a signature's element type, and its size in bytes."""
    name = declared.lstrip("*k")
    found = re.fullmatch(r"(fp|bf|i|u)(8|16|32|64)", name)
    if name in _OTHER_TYPES:
        return f"torch.{_OTHER_TYPES[name]}", 1
    if not found:
        raise Unstageable(f"an argument of type '{declared}' cannot be written into a script")
    return f"torch.{_TORCH_TYPES[found[1]]}{found[2]}", int(found[2]) // 8


def failing_launch(scene: Scene, error: str, method: str, *, hints: bool = False) -> ShortScript:
    """Return a script whose launch raises by itself, with a message that matches the pattern `error`."""
    lines = [*launching(scene, hints=hints), "launch()", "torch.cuda.synchronize()"]
    return ShortScript(unmodified(scene, scene.span), lines, error, method)


def with_assert(scene: Scene, claim: str, mask: str | None, message: str, before: Sequence[str] = ()) -> ShortScript:
    """Return a script whose kernel asserts `claim` just before the faulty statement, after the lines of `before`.

    The assert applies only to the lanes of `mask`, if all that the mask names is already assigned there.
    """
    assert scene.span is not None
    source = unmodified(scene, scene.span)
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError as error:
        raise Unstageable(f"the kernel is not valid Python: {error.msg}") from None
    lines = source.split("\n")
    statement = _simple_statement_on(scene.span.line, nodes)
    if statement is None or lines[statement.lineno - 1][: statement.col_offset].strip():
        raise Unstageable("the fault is in no statement of its own")
    kernel = next(node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == scene.kernel.name)
    is_in_helper = statement.lineno < kernel.lineno
    if is_in_helper or (before and "make_block_ptr" in source):
        raise Unstageable("the pointer may be none that the assert can read")
    names = [node for node in nodes if isinstance(node, ast.Name)]
    if any(name.id == "watched" for name in names):  # the variable that `before` may assign
        raise Unstageable("the kernel has a name that the script needs")
    assigned_later = {name.id for name in names if isinstance(name.ctx, ast.Store) and name.lineno >= statement.lineno}
    if mask and not assigned_later & set(re.findall(r"\w+", mask)):
        claim = f"({claim}) | ~({mask})"
    indent = " " * statement.col_offset
    added = [
        f"{indent}{' '.join(line.split())}  # added" for line in (*before, f"tl.device_assert({claim}, {message!r})")
    ]
    at = statement.lineno - 1
    text = "\n".join([*lines[:at], *added, *lines[at:]])
    body = [*launching(scene, asserts=True), "launch()", "torch.cuda.synchronize()"]
    return ShortScript(text, body, _ASSERT_FAILED, "The kernel is launched as it was, with one assert added.")


def _simple_statement_on(line: int, nodes: list[ast.AST]) -> ast.stmt | None:
    for node in nodes:
        if isinstance(node, ast.stmt) and not hasattr(node, "body") and node.lineno <= line <= (node.end_lineno or 0):
            return node
    return None
