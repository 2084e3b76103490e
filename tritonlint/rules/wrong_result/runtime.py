"""Runs a wrapper and its graph on the same inputs, and looks for an element on which they disagree beyond rounding.

What rounding may do is measured: the graph also runs on inputs that are moved up and down by a few roundings.
"""

import base64
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from tritonlint.rules.repro.runtime.real_wrappers import call_wrapper, load_wrapper
from tritonlint.rules.repro.runtime.verdicts import DEVICE, CannotRun, Verification, gist, require_memory

ELEMENTS_AT_ONCE = 2**24
INPUT_KINDS = ("floats around zero", "positive floats")


def drawn_input(given: dict[str, Any], kind: str, seed: int) -> Any:
    """Make one input: from its bytes if they are known, and otherwise at random. Integers are 0 or 1."""
    if "value" in given:
        return given["value"]
    dtype, device = getattr(torch, given["dtype"]), "cpu" if given["on_host"] else DEVICE
    shape, strides = given["shape"], given["strides"]
    count = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) if all(shape) else 0
    require_memory(count * dtype.itemsize)
    cells = torch.empty(count, dtype=dtype, device=device)
    torch.manual_seed(seed)
    if given.get("data"):
        stored = torch.frombuffer(bytearray(base64.b64decode(given["data"])), dtype=torch.uint8)
        cells.view(torch.uint8).copy_(stored[: count * dtype.itemsize])
    else:
        for part in cells.split(ELEMENTS_AT_ONCE):
            if not dtype.is_floating_point and not dtype.is_complex:
                part.copy_(torch.randint(2, part.shape, device=device))
            elif kind == INPUT_KINDS[0]:
                part.copy_(torch.randn(part.shape, device=device) * 0.5)
            else:
                part.copy_(torch.rand(part.shape, device=device) * 0.9 + 0.05)
    return cells.as_strided(shape, strides)


def cells_of(tensor: Any) -> Any:
    """Return the whole storage of a tensor, as a vector."""
    return tensor.new_empty(0).set_(tensor.untyped_storage())


def nudge_floats(inputs: dict[str, Any], step: float) -> None:
    """Move each float by a random share of `step`. The opposite step gives the opposite moves."""
    torch.manual_seed(1)
    for value in inputs.values():
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            for part in cells_of(value).split(ELEMENTS_AT_ONCE):
                wide = part.double()
                part.copy_(wide * (1 + step * torch.randn_like(wide)))


class GraphAndWrapper:
    """Both sides of one graph. `described` is what `values/lint/staging.py` says of it."""

    def __init__(self, graph: Callable[..., Any], forward: Callable[..., Any] | None, described: dict[str, Any]):
        self.graph, self.forward, self.described = graph, forward, described
        torch.backends.cudnn.allow_tf32 = False
        self.module = load_wrapper(described["wrapper"])
        self.changed: list[str] = []  # the inputs that the graph writes to

    def inputs(self, kind: str) -> dict[str, Any]:
        listed = self.described["inputs"]
        inputs = {given["name"]: drawn_input(given, kind, seed) for seed, given in enumerate(listed)}
        if self.forward:  # random saved tensors, such as the indices of a sort, would be invalid
            feed = self.described["forward"]
            own = {given["name"]: drawn_input(given, kind, 1000 + seed) for seed, given in enumerate(feed["inputs"])}
            saved = self.forward(*(own[name] for name in feed["parameters"]))
            for name, position in feed["saved"].items():
                target, source = inputs[name], saved[position]
                if target.shape != source.shape or target.dtype != source.dtype:
                    raise CannotRun("its forward graph saves other tensors than it takes")
                once = tuple(slice(None) if step else slice(1) for step in target.stride())
                target[once].copy_(source[once])
        return inputs

    def expected(self, kind: str, step: float = 0) -> dict[str, Any]:
        inputs = self.inputs(kind)
        if step:
            nudge_floats(inputs, step)
        versions = {name: value._version for name, value in inputs.items() if isinstance(value, torch.Tensor)}
        returned = self.graph(*(inputs[name] for name in self.described["parameters"]))
        self.changed = [name for name, version in versions.items() if inputs[name]._version != version]
        return self.results(inputs, returned)

    def actual(self, kind: str, fill: int) -> dict[str, Any]:
        inputs = self.inputs(kind)
        listed = [(given, inputs[given["name"]]) for given in self.described["inputs"]]
        return self.results(inputs, call_wrapper(self.module, listed, fill))

    def results(self, inputs: dict[str, Any], returned: Any) -> dict[str, Any]:
        named = {f"output {at}": value for at, value in enumerate(returned) if at not in self.described["opaque"]}
        named.update({f"input {name}": inputs[name] for name in self.changed})
        return {name: value for name, value in named.items() if isinstance(value, torch.Tensor)}


def in_parts(*tensors: Any) -> Iterator[list[Any]]:
    """Yield the same stretch of each tensor, as doubles unless they are integers."""
    flat = [(torch.view_as_real(t.resolve_conj()) if t.is_complex() else t).reshape(-1) for t in tensors]
    for parts in zip(*(vector.split(ELEMENTS_AT_ONCE) for vector in flat), strict=True):
        yield [part.to(DEVICE, torch.float64 if part.is_floating_point() else torch.int64) for part in parts]


def gaps_between(a: Any, b: Any) -> Any:
    """Equal infinities and two NaNs have no gap, and any other pair with one of them has an infinite one."""
    if not a.is_floating_point():
        return (a != b).double()
    return torch.where((a == b) | (a.isnan() & b.isnan()), 0, (a - b).abs().nan_to_num(math.inf, math.inf))


def tally_output(expected: Any, actual: Any, nudged: list[Any], rounding: float) -> dict[str, Any]:
    """Count the elements that are off, those that a nudge moves as far, and those that say nothing."""
    tally: dict[str, Any] = {"compared": 0, "differing": 0, "unstable": 0, "not_finite": 0, "first": None}
    for ours, theirs, *moved in in_parts(expected, actual, *nudged):
        allowed: Any = 0
        if ours.is_floating_point():
            size = ours.nan_to_num(0, 0, 0).abs()
            allowed = 32 * rounding * (size + size.mean())
            tally["not_finite"] += int((~ours.isfinite()).sum())
        is_off = gaps_between(ours, theirs) > allowed
        for other in moved:
            noise = gaps_between(ours, other)
            tally["unstable"] += int((noise > allowed).sum())
            is_off &= gaps_between(ours, theirs) > (16 * noise if ours.is_floating_point() else noise)
        if tally["first"] is None and is_off.any():
            at = int(is_off.byte().argmax())
            tally["first"] = tally["compared"] + at, ours[at].item(), theirs[at].item()
        tally["differing"] += int(is_off.sum())
        tally["compared"] += len(ours)
    return tally


def interface_of(tensor: Any) -> str:
    return f"a tensor of {str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def compare_sides(sides: GraphAndWrapper, kind: str, fill: int) -> dict[str, Any]:
    """Return a verdict on one set of inputs, as plain data."""
    expected, actual, rounding = sides.expected(kind), sides.actual(kind, fill), sides.described["rounding"]
    nudged: list[dict[str, Any]] = []
    answer: dict[str, Any] = {"verdict": "same", "compared": 0, "inputs": kind}
    for name, ours in expected.items():
        theirs = actual.get(name)
        if theirs is None or interface_of(theirs) != interface_of(ours):
            found: dict[str, Any] = {
                "expected": interface_of(ours),
                "actual": "no tensor" if theirs is None else interface_of(theirs),
            }
            return {"verdict": "differs", "kind": "interface", "output": name, **found}
        tally = tally_output(ours, theirs, [], rounding)
        if tally["differing"]:
            nudged = nudged or [sides.expected(kind, step * rounding) for step in (4, -4)]
            tally = tally_output(ours, theirs, [results[name] for results in nudged], rounding)
        if tally["differing"] > 4 * tally["unstable"]:
            at, *values = tally["first"]
            wanted, got = (value if math.isfinite(value) else str(value) for value in values)
            element = torch.unravel_index(torch.tensor(at // (2 if ours.is_complex() else 1)), ours.shape)
            found = {"expected": wanted, "actual": got, "element": [int(index) for index in element], "inputs": kind}
            counts = {"differing": tally["differing"], "compared": tally["compared"]}
            return {"verdict": "differs", "kind": "value", "output": name, **found, **counts}
        if tally["differing"] or 2 * max(tally["unstable"] // 2, tally["not_finite"]) > tally["compared"]:
            answer = {**answer, "verdict": "unknown", "reason": f"{name} is ill-conditioned or not finite"}
        answer["compared"] += tally["compared"]
    return answer


def survey_values(graph: Any, forward: Any, described: dict[str, Any]) -> Verification:
    """Try each kind of inputs, with other junk in the wrapper's fresh buffers. The detail is the verdict, as JSON."""
    sides = GraphAndWrapper(graph, forward, described)
    answers = []
    for fill, kind in enumerate(INPUT_KINDS):
        answers.append(compare_sides(sides, kind, fill))
        if answers[-1]["verdict"] == "differs":
            return "confirmed", json.dumps(answers[-1])
    same = [answer for answer in answers if answer["verdict"] == "same"]
    total = {"kinds": [answer["inputs"] for answer in same], "compared": sum(answer["compared"] for answer in same)}
    return "not-reproduced", json.dumps({"verdict": "same", **total} if same else answers[0])


def is_as_foreseen(wanted: Any, got: Any, witness: dict[str, Any]) -> bool:
    """Whether each side's value lies much nearer to the witness's value for that side than to the other's."""
    expected, actual = witness["expected"], witness["actual"]
    if isinstance(expected, str) or isinstance(actual, str):
        return False
    return bool(max(abs(wanted - expected), abs(got - actual)) < abs(expected - actual) / 4)


def check_values(graph: Any, forward: Any, described: dict[str, Any], witness: dict[str, Any]) -> Verification:
    """See whether the witness's element has the same two values on the GPU or, failing that, whether any is off."""
    sides = GraphAndWrapper(graph, forward, described)
    for fill, kind in enumerate(INPUT_KINDS):
        expected = sides.expected(kind).get(witness["output"])
        try:
            actual = sides.actual(kind, fill).get(witness["output"])
        except (RuntimeError, NameError, AssertionError) as error:
            if "out of memory" in str(error) or not (witness["kind"] == "run" or "illegal memory access" in str(error)):
                raise
            return "confirmed", f"the graph runs to its end, and the wrapper raises {gist(error)}"
        if (
            witness["kind"] != "interface"
            and expected is not None
            and actual is not None
            and interface_of(expected) == interface_of(actual)
        ):
            element = tuple(witness["element"][: expected.dim()])
            wanted, got = expected[element].item(), actual[element].item()
            if is_as_foreseen(wanted, got, witness):
                return "confirmed", f"on the GPU the wrapper gives {got} there, and the graph gives {wanted}"
        del expected, actual
        answer = compare_sides(sides, kind, fill)
        if answer["verdict"] == "differs":
            where = f"{answer['output']}{answer.get('element') or ''}"
            return "confirmed", f"on the GPU {where} is {answer['actual']}, and the graph gives {answer['expected']}"
    return "not-reproduced", "the wrapper and its graph give the same on the GPU, up to rounding"
