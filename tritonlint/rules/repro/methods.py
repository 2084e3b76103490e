"""The three ways to stage a fault: one program of a stubbed kernel, the whole launch, or the wrapper."""

from __future__ import annotations

import ast

from tritonlint.places import Span
from tritonlint.rules.repro.evidence import Scene, StagedBuffer, WitnessLane
from tritonlint.rules.repro.kernel_tree import access_kind, assigned_names, is_look_back, is_reduction
from tritonlint.rules.repro.plan import Plan, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite, Watch
from tritonlint.rules.repro.spellings import marked, modernised

# These tell the reader of a script how it works.
STUBBED = "The kernel runs only the finding's program. Its accesses are stubs, so it needs none of its tensors."
_WRAPPER = "The wrapper runs on its example inputs. Its Triton launches are inspected and not made."


def watch(rewrite: Rewrite, instance: WitnessLane, channel: int = 0, only_its_offset: bool = False) -> str | None:
    """Add a probe at the place where a witness's lane shows the fault.

    Return the kind of the access there, or None if the place is a reduction or an accumulating assignment.
    """
    try:
        node = rewrite.tree.find(instance.span, lambda call: bool(access_kind(call)) or is_reduction(call), "access")
    except Unstageable:
        if instance.pointer:
            raise  # a value says nothing of an address
        node = rewrite.tree.find(instance.span, lambda line: bool(assigned_names(line)), "access or assignment")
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
    """Return the kernel's source in the installed Triton's spelling, with a comment on the lines of `span`."""
    source = modernised(scene.kernel.source)
    return marked(source, span.line, span.end_line) if span else source


def require_grid(scene: Scene) -> None:
    if None in (scene.launch.grid or [None]):
        raise Unstageable("the launch's grid is not known")


def require_whole_launch(scene: Scene) -> None:
    """Raise Unstageable unless enough is known to make the launch with real tensors."""
    launch = scene.launch
    require_grid(scene)
    for name, declared in launch.signature.items():
        if name in launch.constants:
            continue
        if declared.startswith("*"):
            buffer = launch.buffers.get(name, StagedBuffer())
            if None in (buffer.storage, buffer.offset, buffer.extent):
                raise Unstageable(f"the size of the tensor behind {name} is not known")
        elif launch.scalars.get(name) is None:
            raise Unstageable(f"the value of {name} is not known")


def run_wrapper(scene: Scene, function: str, **values: object) -> Plan:
    """Return a plan that calls `function` of the runtime with the wrapper's text and the faulty statement's lines."""
    if not scene.wrapper:
        raise Unstageable("there is no Python wrapper to run")
    try:
        statements = [node for node in ast.walk(ast.parse(scene.wrapper)) if isinstance(node, ast.stmt)]
    except SyntaxError as error:
        raise Unstageable(f"the wrapper is not valid Python: {error.msg}") from None
    simple = (range(node.lineno, (node.end_lineno or 0) + 1) for node in statements if not hasattr(node, "body"))
    lines = next((list(numbers) for numbers in simple if scene.wrapper_line in numbers), [scene.wrapper_line])
    escaped = scene.wrapper.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return Plan(f'WRAPPER = """\\\n{escaped}\n"""', call_of(function, "WRAPPER", lines=lines, **values), _WRAPPER)
