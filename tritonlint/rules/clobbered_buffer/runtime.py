"""Shows that a name from before the reuse is read after its bytes have changed."""

import ast
from typing import Any
from unittest import mock

import torch

from tritonlint.rules.repro.runtime.tracing import TracedWrapper, address_of, bytes_behind
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification
from tritonlint.rules.repro.runtime.wrappers import RunEnded


def check_clobbered(text: str, lines: list[int], origin: int, writer: int, first: int, end: int) -> Verification:
    """Copy the bytes before the line `writer`, and compare them where a name from before `origin` is read."""
    seen: dict[str, Any] = {"stale": set()}

    def at_origin(assigned: dict[str, torch.Tensor], everything: dict[str, torch.Tensor]) -> None:
        for tensor in assigned.values():
            seen["bytes"] = bytes_behind(tensor)[first:end]
            sharing = {name for name, other in everything.items() if address_of(other) == address_of(tensor)}
            seen["stale"] = sharing - assigned.keys()

    def at_writer(*_: object) -> None:
        if "bytes" in seen:
            seen["before"] = seen["bytes"].clone()

    def at_reader(named: dict[str, torch.Tensor], _: object) -> None:
        if "before" in seen and (names := seen["stale"] & named.keys()):
            seen["name"], seen["changed"] = min(names), int((seen["before"] != seen["bytes"]).sum())

    wrapper = TracedWrapper(text, [origin, writer, lines[0]])
    wrapper.run({("after", origin): at_origin, ("before", writer): at_writer, ("before", lines[0]): at_reader})
    if "before" not in seen:
        raise CannotRun("the example inputs do not reach the write")
    if seen.get("changed"):
        return "confirmed", f"{seen['changed']} bytes of {seen['name']} have changed by the time that this line uses it"
    return "not-reproduced", "no tensor that this line names was changed by the write"


def check_overhang(text: str, lines: list[int], argument: int, first: int, end: int) -> Verification:
    """The line launches a kernel that has no business with these bytes of one argument's storage."""
    calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call) and node.lineno == lines[0])
    given = [node.id for node in ast.walk(next(calls).args[argument]) if isinstance(node, ast.Name)]
    copies: list[tuple[torch.Tensor, torch.Tensor]] = []

    def before(named: dict[str, torch.Tensor], _: object) -> None:
        watched = [bytes_behind(named[name])[first:end] for name in given if name in named]
        copies.extend((part, part.clone()) for part in watched)

    def after(*_: object) -> None:
        if changed := sum(int((part != copy).sum()) for part, copy in copies):
            raise RunEnded("confirmed", f"this line has changed {changed} bytes past the end of the descriptor's row")

    try:
        TracedWrapper(text, lines[:1]).run({("before", lines[0]): before, ("after", lines[0]): after})
    except RunEnded as ended:
        return ended.args[0], ended.args[1]
    return "not-reproduced", "the bytes past the end of the descriptor's row are as before"


def check_freed(text: str, lines: list[int]) -> Verification:
    def at_user(named: dict[str, torch.Tensor], _: object) -> None:
        for name, tensor in named.items():
            if tensor.numel() and not tensor.untyped_storage().nbytes():
                raise RunEnded("confirmed", f"{name} has {tensor.numel()} elements and a storage of 0 bytes here")

    try:
        TracedWrapper(text, lines[:1]).run({("before", lines[0]): at_user})
    except RunEnded as end:
        return end.args[0], end.args[1]
    return "not-reproduced", "each tensor that this line names has its storage"


def check_input_changed(text: str, lines: list[int]) -> Verification:
    """The line names a buffer that has the input's storage. Its bytes are copied before the line runs."""
    copies: list[tuple[str, torch.Tensor, torch.Tensor]] = []

    def before(named: dict[str, torch.Tensor], _: object) -> None:
        shared = ((name, tensor) for name, tensor in named.items() if address_of(tensor) in inputs)
        copies.extend((name, bytes_behind(tensor), bytes_behind(tensor).clone()) for name, tensor in shared)

    def after(*_: object) -> None:
        for name, now, then in copies:
            if changed := int((now != then).sum()):
                raise RunEnded("confirmed", f"this line changes {changed} bytes of an input, through {name}")
        raise RunEnded("not-reproduced", "this line leaves the inputs as they were")

    wrapper = TracedWrapper(text, lines[:1])
    examples = wrapper.example_inputs()
    inputs = {address_of(example) for example in examples if isinstance(example, torch.Tensor)}
    try:
        with mock.patch.object(wrapper, "example_inputs", lambda: list(examples)):
            wrapper.run({("before", lines[0]): before, ("after", lines[0]): after})
    except RunEnded as end:
        return end.args[0], end.args[1]
    raise CannotRun("the example inputs do not reach this line")
