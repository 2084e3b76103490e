"""One verifier for each kind of evidence."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

import libcst as cst

from .kernel_tree import KernelTree, assigned_names, callee, code
from .padding import add_padding_probe, is_reduction, watch_reduction
from .plan import Evidence, Plan, Unstageable, call_of
from .rewrite import Rewrite, Watch, access_kind, is_descriptor
from .spellings import marked, modernised
from .wraps import add_shadow

_HELD = "The kernel runs only the witness's program. Its accesses are held back, so it needs none of its tensors."
_WRAPPER = "The wrapper runs on its example inputs. Its Triton launches are inspected and not made."
_DIVISIONS = ("tl.cdiv", "triton_helpers.div_floor_integer", "triton_helpers.remainder_integer")
_LARGEST_POINTWISE_BLOCK = 1024


def plan_for(rule: str, evidence: Evidence) -> Plan:
    signature = (evidence.get("launch") or {}).get("signature", {})
    untyped = [name for name, declared in signature.items() if declared is None]
    if untyped and "wrapper" not in evidence:
        raise Unstageable(f"the type of {untyped[0]} is not known")
    if evidence["kind"] == "compile":
        return _compile(evidence, about_a_name=rule == "undefined-name")
    if evidence["kind"] not in _VERIFIERS:
        raise Unstageable(f"there is no verifier for a fault of kind '{evidence['kind']}'")
    return _VERIFIERS[evidence["kind"]](evidence)


def unmodified(evidence: Evidence, span: list[int] | None) -> str:
    source = modernised(evidence["kernel"]["source"])
    return marked(source, span[0], span[2]) if span else source


def _require_grid(evidence: Evidence) -> None:
    if None in (evidence["launch"]["grid"] or [None]):
        raise Unstageable("the launch's grid is not known")


def whole_launch(evidence: Evidence) -> dict[str, Any]:
    launch = evidence["launch"]
    _require_grid(evidence)
    for name, declared in launch["signature"].items():
        if name in launch["constants"]:
            continue
        if declared.startswith("*"):
            buffer = (launch.get("buffers") or {}).get(name) or {}
            if any(buffer.get(key) is None for key in ("storage", "offset", "extent")):
                raise Unstageable(f"the size of the tensor behind {name} is not known")
        elif launch["scalars"].get(name) is None:
            raise Unstageable(f"the value of {name} is not known")
    return {key: launch[key] for key in ("signature", "constants", "scalars", "buffers", "grid", "divisible_by_16")}


def _compile(evidence: Evidence, about_a_name: bool) -> Plan:
    kernel, launch = evidence["kernel"], evidence["launch"]
    call = call_of(
        "check_compile",
        kernel["name"],
        signature=launch["signature"],
        constants=launch["constants"],
        capability=kernel.get("capability"),
        about_a_name=about_a_name,
    )
    method = "Triton compiles the kernel, and must refuse the marked line."
    return Plan(unmodified(evidence, evidence["span"]), call, method, needs_gpu=False)


def _instance(evidence: Evidence, index: int = 0) -> dict[str, Any]:
    instances: list[dict[str, Any]] = evidence.get("instances") or []
    if len(instances) <= index:
        raise Unstageable("the finding names no lane to run")
    return instances[index]


def _watch(rewrite: Rewrite, instance: dict[str, Any], channel: int = 0, only_its_offset: bool = False) -> str | None:
    """Returns the kind of the access, or None for a reduction or an accumulating assignment."""
    try:
        node = rewrite.tree.find(instance["span"], lambda each: bool(access_kind(each)) or is_reduction(each), "access")
    except Unstageable:
        if instance["pointer"]:
            raise  # a value says nothing of an address
        node = rewrite.tree.find(instance["span"], lambda each: bool(assigned_names(each)), "access or assignment")
        rewrite.after[node] += [f"watched_value(probe_log, {name}, True)" for name in assigned_names(node)]
        return None
    if is_reduction(node):
        watch_reduction(rewrite, instance["span"], "True")
        return None
    window = rewrite.arguments.window(instance["pointer"])
    if only_its_offset and instance["offset"] is not None:
        address = rewrite.arguments.address(instance["pointer"], instance["offset"])
        window = (address, address)
    rewrite.watches[node].append(Watch(channel, window))
    return access_kind(node)


def _bounds(evidence: Evidence) -> Plan:
    rewrite, instance = Rewrite(evidence), _instance(evidence)
    parameter = instance["pointer"]
    if parameter is None:
        raise Unstageable("the finding names no tensor")
    _watch(rewrite, instance)
    arguments, buffer = rewrite.arguments, rewrite.arguments.buffer(parameter)
    if buffer.get("extent") is None or buffer.get("offset") is None:
        start, end = (arguments.address(parameter, evidence["detail"][key] or 0) for key in ("first", "end"))
        end = arguments.window(parameter)[1] if evidence["detail"]["end"] is None else end
    else:
        start = arguments.storage_start(parameter)
        end = start + buffer["extent"]
    place = {"parameter": parameter, "base": arguments.address(parameter), "start": start, "end": end}
    return Plan(rewrite.finish(), call_of("check_bounds", "entry", program=instance["program"], **place), _HELD)


def _wrap(evidence: Evidence) -> Plan:
    rewrite, instance = Rewrite(evidence), _instance(evidence)
    is_loop = add_shadow(rewrite, evidence["span"])
    parameter = instance["pointer"] if _watch(rewrite, instance) else None
    base = rewrite.arguments.address(parameter) if parameter else 0
    call = call_of("check_wrap", "entry", program=instance["program"], parameter=parameter, base=base, is_loop=is_loop)
    return Plan(rewrite.finish(), call, _HELD)


def _is_division(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.BinaryOperation):
        return isinstance(node.operator, cst.FloorDivide | cst.Modulo)
    return callee(node) in _DIVISIONS


def _zero_division(evidence: Evidence) -> Plan:
    rewrite, instance = Rewrite(evidence), _instance(evidence)
    node = rewrite.tree.find(evidence["span"], _is_division, "division")
    divisor = node.right if isinstance(node, cst.BinaryOperation) else cst.ensure_type(node, cst.Call).args[1].value
    rewrite.replacements[divisor] = lambda new: cst.parse_expression(f"safe_divisor(probe_log, {code(new)})")
    _watch(rewrite, instance)
    return Plan(rewrite.finish(), call_of("check_division", "entry", program=instance["program"]), _HELD)


def _padding(evidence: Evidence) -> Plan:
    rewrite = Rewrite(evidence)
    effect = add_padding_probe(rewrite, evidence)
    size = f"{evidence['detail']['axis']}numel"
    call = call_of("check_padding", "entry", program=_instance(evidence)["program"], size=size, effect=effect)
    return Plan(rewrite.finish(), call, _HELD)


def _race(evidence: Evidence) -> Plan:
    rewrite, store, other = Rewrite(evidence), _instance(evidence), _instance(evidence, 1)
    if store["pointer"] is None or other["pointer"] is None:
        raise Unstageable("the finding names no tensor")
    _watch(rewrite, store, 0, only_its_offset=True)
    both_store = _watch(rewrite, other, 1, only_its_offset=True) == "store"
    call = call_of(
        "check_race",
        "entry",
        programs=[store["program"], other["program"]],
        parameter=store["pointer"],
        base=rewrite.arguments.address(store["pointer"]),
        both_store=both_store,
    )
    return Plan(rewrite.finish(), call, _HELD.replace("program.", "two programs."))


def _grid(evidence: Evidence) -> Plan:
    _require_grid(evidence)
    call = call_of("check_grid", "entry", grid=evidence["launch"]["grid"])
    return Plan(Rewrite(evidence).finish(), call, "The kernel is launched on its grid, with its accesses held back.")


def _alignment(evidence: Evidence) -> Plan:
    if evidence["detail"]["what"] == "descriptor":
        rewrite = Rewrite(evidence)
        node = rewrite.tree.find(evidence["span"], is_descriptor, "tensor descriptor")
        rewrite.replacements[node] = lambda new: cst.parse_expression(f"watched_descriptor(probe_log, {code(new)})")
        program = _instance(evidence)["program"] if evidence.get("instances") else [0, 0, 0]
        return Plan(rewrite.finish(), call_of("check_descriptor", "entry", program=program), _HELD)
    launch = whole_launch(evidence)
    launches = [launch, *_with_largest_block(launch)]
    call = call_of(
        "check_hint", evidence["kernel"]["name"], launches=launches, parameter=evidence["detail"]["parameter"]
    )
    return Plan(unmodified(evidence, None), call, "The kernel runs at full size, without the hint and with it.")


def _with_largest_block(launch: dict[str, Any]) -> list[dict[str, Any]]:
    """A hint does harm only where a thread has several elements, which small blocks do not give it."""
    if [name for name in launch["constants"] if "BLOCK" in name] != ["XBLOCK"]:
        return []
    size = launch["scalars"].get("xnumel", 1)
    is_pointwise = not any(name.startswith("r") and name.endswith("numel") for name in launch["signature"])
    block = min(1 << (size - 1).bit_length(), _LARGEST_POINTWISE_BLOCK)
    if not is_pointwise or block <= launch["constants"]["XBLOCK"]:
        return []
    return [{**launch, "constants": {**launch["constants"], "XBLOCK": block}, "grid": [-(-size // block), 1, 1]}]


def _mutation(evidence: Evidence) -> Plan:
    call = call_of(
        "check_mutation",
        evidence["kernel"]["name"],
        launch=whole_launch(evidence),
        parameter=evidence["detail"]["parameter"],
        declared=evidence["kernel"]["mutated"],
    )
    return Plan(unmodified(evidence, None), call, "The kernel runs at full size, once and then again.")


def _position(evidence: Evidence) -> Plan:
    name = evidence["kernel"]["name"]
    tree = KernelTree(modernised(evidence["kernel"]["source"]))
    cast = cst.ensure_type(tree.find(evidence["span"], lambda each: callee(each).endswith(".to"), "cast"), cst.Call)
    widened = tree.functions[name].deep_replace(cast.args[0].value, cst.parse_expression("tl.int64"))
    twin = code(widened.with_changes(name=cst.Name("in_64_bits"), leading_lines=[]))
    call = call_of("check_position", name, "in_64_bits", launch=whole_launch(evidence))
    method = "The kernel runs at full size, as it is and with the marked cast widened."
    return Plan(f"{unmodified(evidence, evidence['span'])}\n\n{twin}", call, method)


def _scalar(evidence: Evidence) -> Plan:
    launch, parameter = evidence["launch"], evidence["detail"]["parameter"]
    passed = launch["scalars"].get(parameter)
    if passed is None:
        raise Unstageable(f"the value of {parameter} is not known")
    call = call_of(
        "check_scalar",
        parameter=parameter,
        declared=launch["signature"][parameter],
        passed=passed,
        constant=launch["constants"].get(parameter),
    )
    return Plan("", call, "A tiny kernel with the same parameter type reports what it receives.")


def _run_wrapper(evidence: Evidence, function: str, **values: Any) -> Plan:
    text, line = evidence["wrapper"]["text"], evidence["wrapper"]["line"]
    try:
        statements = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    except SyntaxError as error:
        raise Unstageable(f"the wrapper is not valid Python: {error.msg}") from None
    simple = (range(node.lineno, (node.end_lineno or 0) + 1) for node in statements if not hasattr(node, "body"))
    lines = next((list(each) for each in simple if line in each), [line])
    escaped = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return Plan(f'WRAPPER = """\\\n{escaped}\n"""', call_of(function, "WRAPPER", lines=lines, **values), _WRAPPER)


def _device(evidence: Evidence) -> Plan:
    detail = evidence["detail"]
    places = [place.partition(":") for place in detail["buffers"].values()]
    indices = [int(index) for _, _, index in places if index.isdigit()]
    home = next((gpu for gpu in (detail["kernel"], detail["guard"], *indices) if gpu is not None), 0)
    recorded = {role: home if detail[role] is None else detail[role] for role in ("kernel", "guard", "stream")}
    recorded["buffers"] = next((gpu for gpu in indices if gpu != home), home)
    # Only which of them differ matters, so any machine with that many GPUs will do.
    numbers = list(dict.fromkeys(recorded.values()))
    gpus: dict[str, int | None] = {role: numbers.index(gpu) for role, gpu in recorded.items()}
    if detail["problem"] == "no-guard":
        gpus["guard"] = None
    if any(kind == "cpu" for kind, _, _ in places):
        gpus["buffers"] = None
    call = call_of("check_device", gpus=gpus, calls_set_device=detail["problem"] == "mismatch")
    return Plan("", call, "A tiny kernel is launched from a fresh thread, with devices handled as in the wrapper.")


_VERIFIERS: dict[str, Callable[[Evidence], Plan]] = {
    "bounds": _bounds,
    "wrap": _wrap,
    "zero-division": _zero_division,
    "padding": _padding,
    "race": _race,
    "grid": _grid,
    "alignment": _alignment,
    "mutation": _mutation,
    "position": _position,
    "scalar": _scalar,
    "pointer-type": lambda each: _run_wrapper(each, "check_pointer_type", parameter=each["detail"]["parameter"]),
    "argument-count": lambda each: _run_wrapper(each, "check_argument_count"),
    "wrapper-name": lambda each: _run_wrapper(each, "check_name", name=each["detail"]["name"]),
    "device": _device,
}
