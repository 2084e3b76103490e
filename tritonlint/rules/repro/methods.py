"""The three ways to stage a fault: one program with its accesses held back, the whole launch, or the wrapper."""

from __future__ import annotations

import ast

import msgspec

from tritonlint.places import Span
from tritonlint.rules.repro.evidence import Instance, Scene, StagedBuffer
from tritonlint.rules.repro.kernel_tree import assigned_names
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite, Watch, access_kind, is_look_back, is_reduction
from tritonlint.rules.repro.spellings import marked, modernised

HELD = "The kernel runs only the witness's program. Its accesses are held back, so it needs none of its tensors."
_WRAPPER = "The wrapper runs on its example inputs. Its Triton launches are inspected and not made."


def watch(rewrite: Rewrite, instance: Instance, channel: int = 0, only_its_offset: bool = False) -> str | None:
    """Returns the kind of the access, or None for a reduction or an accumulating assignment."""
    try:
        node = rewrite.tree.find(instance.span, lambda each: bool(access_kind(each)) or is_reduction(each), "access")
    except Unstageable:
        if instance.pointer:
            raise  # a value says nothing of an address
        node = rewrite.tree.find(instance.span, lambda each: bool(assigned_names(each)), "access or assignment")
        rewrite.after[node] += [f"watched_value(probe_log, {name}, True)" for name in assigned_names(node)]
        return None
    if is_reduction(node) and not (instance.pointer and is_look_back(node)):
        rewrite.watch_reduction(instance.span, "True")
        return None
    window = rewrite.arguments.window(instance.pointer)
    if only_its_offset and instance.pointer and instance.offset is not None:
        address = rewrite.arguments.address(instance.pointer, instance.offset)
        window = (address, address)
    rewrite.watches[node].append(Watch(channel, window))
    return access_kind(node)


def unmodified(scene: Scene, span: Span | None = None) -> str:
    source = modernised(scene.kernel.source)
    return marked(source, span.line, span.end_line) if span else source


def require_grid(scene: Scene) -> None:
    if None in (scene.launch.grid or [None]):
        raise Unstageable("the launch's grid is not known")


def require_whole_launch(scene: Scene) -> None:
    launch = scene.launch
    require_grid(scene)
    for name in (name for name in launch.signature if name not in launch.constants):
        if launch.signature[name].startswith("*"):
            if None in msgspec.structs.astuple(launch.buffers.get(name, StagedBuffer()))[:3]:
                raise Unstageable(f"the size of the tensor behind {name} is not known")
        elif launch.scalars.get(name) is None:
            raise Unstageable(f"the value of {name} is not known")


def run_wrapper(scene: Scene, function: str, **values: object) -> Plan:
    if not scene.wrapper:
        raise Unstageable("there is no Python wrapper to run")
    try:
        statements = [node for node in ast.walk(ast.parse(scene.wrapper)) if isinstance(node, ast.stmt)]
    except SyntaxError as error:
        raise Unstageable(f"the wrapper is not valid Python: {error.msg}") from None
    simple = (range(node.lineno, (node.end_lineno or 0) + 1) for node in statements if not hasattr(node, "body"))
    lines = next((list(each) for each in simple if scene.wrapper_line in each), [scene.wrapper_line])
    escaped = scene.wrapper.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return Plan(f'WRAPPER = """\\\n{escaped}\n"""', call_of(function, "WRAPPER", lines=lines, **values), _WRAPPER)
