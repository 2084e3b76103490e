"""Short scripts for a bug report: the kernel as it is, real tensors, and the launch. At most an assert is added."""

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
from tritonlint.rules.repro.plan import Short, Unstageable

_LARGEST_BYTES = 32 * 2**30  # beyond this, the script that needs no tensors serves more people
_TORCH_TYPES = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_ODD_TYPES = {"i1": "bool", "fp8e4nv": "float8_e4m3fn", "fp8e5": "float8_e5m2"}
_ASSERT_FAILED = "device-side assert|illegal memory access"
_ALLOCATOR = "triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device='cuda'))"
_MASK_AT = {"tl.load": "pointer mask", "tl.store": "pointer value mask"}


class Operands(NamedTuple):
    pointer: str
    mask: str | None


def operands_of(access: cst.CSTNode) -> Operands:
    name = callee(access)
    if not (name in _MASK_AT or (name.startswith("tl.atomic_") and name != "tl.atomic_cas")):
        raise Unstageable("the access goes through a descriptor")
    given = bound_arguments(cst.ensure_type(access, cst.Call), _MASK_AT.get(name, _MASK_AT["tl.store"]))
    if "pointer" not in given or "boundary_check" in given:
        raise Unstageable("the access goes through a block pointer")
    return Operands(given["pointer"], None if given.get("mask", "None") == "None" else given["mask"])


def compiling(scene: Scene, hints: bool = False) -> list[str]:
    """Lines that leave Triton's input in `source`, with the types that Inductor declared."""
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
    """Lines that make each tensor under its parameter's name, and `launch()`. Integers are 0, a valid index."""
    require_whole_launch(scene)
    launch, options = scene.launch, {"sanitize_overflow": False, **({"debug": True} if asserts else {})}
    if {"torch", "triton", "sys", "signature", "source", "kernel", "launch", scene.kernel.name} & launch.buffers.keys():
        raise Unstageable("a parameter has a name that the script needs")
    values = {**launch.scalars, **launch.constants}
    arguments = ", ".join(name if name in launch.buffers else literal(values[name]) for name in launch.signature)
    return [
        *_tensors(scene, fill),
        *([_ALLOCATOR] if "make_tensor_descriptor" in scene.kernel.source else []),
        *compiling(scene, hints),
        f"kernel = triton.compile(source, options={options})",
        f"launch = lambda: kernel[{tuple(launch.grid or ())}]({arguments})",
    ]


def _tensors(scene: Scene, fill: str) -> list[str]:
    buffers, lines = scene.launch.buffers, []
    users = Counter(each.storage for each in buffers.values())
    extents = {each.storage: each.extent or 0 for each in buffers.values()}
    if sum(extents.values()) > _LARGEST_BYTES:
        raise Unstageable("its tensors are too large")
    for name, buffer in buffers.items():
        dtype, width = _torch_type(scene.launch.signature[name])
        extent, make = extents[buffer.storage], fill if "float" in dtype else "zeros"
        if users[buffer.storage] == 1 and not buffer.offset:
            lines.append(f"{name} = torch.{make}({extent // width}, dtype={dtype}, device='cuda')")
            continue
        storage = f"storage_{buffer.storage}"
        if not any(line.startswith(f"{storage} ") for line in lines):
            lines.append(f"{storage} = torch.zeros({extent}, dtype=torch.uint8, device='cuda')")
        start = buffer.offset or 0
        view = f"{name} = {storage}[{start}:{start + max(0, extent - start) // width * width}].view({dtype})"
        lines.append(view + (".fill_(1)" if make == "ones" else ""))
    data = (each for instance in scene.instances for each in instance.data if each.offset is not None and each.value)
    return lines + [f"{each.pointer}[{each.offset}] = {each.value}" for each in data]


def width_of(scene: Scene, parameter: str) -> int:
    return _torch_type(scene.launch.signature[parameter])[1]


def _torch_type(declared: str) -> tuple[str, int]:
    name = declared.lstrip("*k")
    found = re.fullmatch(r"(fp|bf|i|u)(8|16|32|64)", name)
    if name in _ODD_TYPES:
        return f"torch.{_ODD_TYPES[name]}", 1
    if not found:
        raise Unstageable(f"an argument of type '{declared}' cannot be staged")
    return f"torch.{_TORCH_TYPES[found[1]]}{found[2]}", int(found[2]) // 8


def failing_launch(scene: Scene, error: str, method: str, *, hints: bool = False) -> Short:
    lines = [*launching(scene, hints=hints), "launch()", "torch.cuda.synchronize()"]
    return Short(unmodified(scene, scene.span), lines, error, method)


def with_assert(scene: Scene, claim: str, mask: str | None, message: str, before: Sequence[str] = ()) -> Short:
    """The assert stands just before the marked statement. It counts in the lanes of `mask`, if that is known there."""
    assert scene.span is not None
    source = unmodified(scene, scene.span)
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError as error:
        raise Unstageable(f"the kernel is not valid Python: {error.msg}") from None
    statements = (each for each in nodes if isinstance(each, ast.stmt) and not hasattr(each, "body"))
    statement = next((each for each in statements if each.lineno <= scene.span.line <= (each.end_lineno or 0)), None)
    lines = source.split("\n")
    if statement is None or lines[statement.lineno - 1][: statement.col_offset].strip():
        raise Unstageable("the fault is in no statement of its own")
    names = [each for each in nodes if isinstance(each, ast.Name)]
    later = {each.id for each in names if isinstance(each.ctx, ast.Store) and each.lineno >= statement.lineno}
    owner = next(each for each in nodes if isinstance(each, ast.FunctionDef) and each.name == scene.kernel.name)
    if statement.lineno < owner.lineno or (before and "make_block_ptr" in source):
        raise Unstageable("the pointer may be none that the assert can read")
    if "watched" in (each.id for each in names):
        raise Unstageable("the kernel has a name that the script needs")
    if mask and not later & set(re.findall(r"\w+", mask)):
        claim = f"({claim}) | ~({mask})"
    added = [*before, f"tl.device_assert({claim}, {message!r})"]
    lines[statement.lineno - 1 : statement.lineno - 1] = [
        f"{' ' * statement.col_offset}{' '.join(each.split())}  # added" for each in added
    ]
    body = [*launching(scene, asserts=True), "launch()", "torch.cuda.synchronize()"]
    return Short("\n".join(lines), body, _ASSERT_FAILED, "The kernel is launched as it was, with one assert added.")
