"""signature-type: the kernel's signature does not fit what the launch passes."""

from __future__ import annotations

from itertools import islice
from typing import Any

from ..kernel.run import KernelRun
from ..prove import build
from ..prove.decide import Query
from ..wrapper.dtypes import BY_SIGNATURE, U32
from ..wrapper.sizes import is_float, is_size
from ..wrapper.values import Launch, Tensor
from .issue import Issue
from .search import search
from .witness import Witness


def mistyped_pointers(run: KernelRun) -> list[str]:
    mistyped = []
    for name, buffer in run.buffers.items():
        declared = BY_SIGNATURE.get(run.meta.signature.get(name, "")[1:])
        if declared and buffer.dtype and declared is not buffer.dtype:
            # Booleans, and floats that the GPU lacks, travel as bytes.
            as_bytes = declared.size == buffer.dtype.size == 1 and {"u8", "i1"} & {declared.name, buffer.dtype.name}
            mistyped += [] if as_bytes or buffer.dtype.kind == "?" else [name]
    return mistyped


def check(run: KernelRun, mistyped: list[str]) -> list[Issue]:
    """Scalars that do not fit share their cause, so the first speaks for all."""
    scalars = filter(None, (_scalar(run, name) for name in run.meta.params))
    return [*(_pointer(run, name) for name in mistyped), *islice(scalars, 1)]


def _pointer(run: KernelRun, name: str) -> Issue:
    declared, actual = run.meta.signature[name], run.buffers[name].dtype
    return Issue(
        "signature-type",
        "error",
        None,
        f"a {actual} tensor",
        f"{name} is declared `{declared}`, but the launch passes a {actual} tensor",
        "The kernel steps through it at the wrong width or reads its bits as another type. Make the two types agree.",
        parameter=name,
        evidence=Witness(run).evidence("pointer-type", None, parameter=name),
    )


def _scalar(run: KernelRun, name: str) -> Issue | None:
    dtype = BY_SIGNATURE.get(run.meta.signature.get(name, ""))
    if dtype is U32 and (name.endswith("numel") or name.startswith("ks")):
        return Issue(
            "signature-type",
            "error",
            None,
            "typed u32",
            f"the size {name} is typed `u32`, so comparisons with it are unsigned and a loop up to it never runs",
            "Sizes of 2^31 and more need `i64` and 64-bit indexing, which Inductor has from torch 2.1.",
            parameter=name,
            evidence=Witness(run).evidence("scalar", None, parameter=name),
        )
    if dtype is None or name not in run.record.unfit_arguments.values():
        return None
    outcome = search(run, Query((), build.negate(build.between(dtype.low, run.scalars[name], dtype.high))))
    if outcome.point is None:
        return None
    witness = Witness(run, outcome.point)
    value = witness.number(run.scalars[name])
    return Issue(
        "signature-type",
        outcome.severity,
        None,
        f"{value} does not fit {dtype}",
        witness.sentence(f"{name} is {value}, which its type `{dtype.name}` cannot hold", outcome, with_place=False),
        "Declare the parameter as `i64`, or guard the size so that it stays in range.",
        parameter=name,
        witness={"sizes": witness.sizes, "value": value},
        evidence=witness.evidence("scalar", None, parameter=name),
    )


def _wrong_kind(declared: str, value: Any) -> str:
    """What the launch passes instead, if it cannot be of the declared type."""
    if declared.startswith("*"):
        return "a number" if is_size(value) else ""
    if declared not in BY_SIGNATURE:
        return ""
    if isinstance(value, Tensor) and value.storage.device and value.storage.device.type != "cpu":
        return "a tensor"
    return "a float" if is_float(value) and BY_SIGNATURE[declared].kind in ("int", "uint") else ""


def check_arguments(launch: Launch) -> list[Issue]:
    if launch.miscount is None:
        signature = launch.kernel.meta.signature
        wrong = ((name, _wrong_kind(signature.get(name, ""), each.value)) for name, each in launch.arguments.items())
        return [
            Issue(
                "signature-type",
                "error",
                None,
                passed,
                f"{name} is declared `{signature[name]}`, but the launch passes {passed}",
                "Check the order of the arguments, and round a size before it is passed.",
                parameter=name,
                evidence={"kind": "pointer-type", "detail": {"parameter": name}},
            )
            for name, passed in wrong
            if passed
        ][:1]
    given, expected = launch.miscount
    return [
        Issue(
            "signature-type",
            "error",
            None,
            f"{given} arguments",
            f"the launch passes {given} arguments, and the kernel takes {expected}",
            "Pass one argument for each parameter that is not a constexpr.",
            witness={"given": given, "expected": expected},
            evidence={"kind": "argument-count", "detail": {"given": given, "expected": expected}},
        )
    ]
