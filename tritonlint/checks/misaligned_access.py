"""misaligned-access: the launch contradicts a divisible-by-16 hint, or a tensor descriptor's alignment."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..kernel.run import KernelRun
from ..prove import build
from ..prove.decide import Query
from ..prove.terms import Expr
from ..syntax.outline import Site
from .issue import Issue
from .search import search
from .witness import Witness

_HELP = {
    "pointer": "The hint makes the compiler emit wide loads. Drop it, or copy the view to a new tensor first.",
    "integer": "The compiler treats 16 lanes at a time alike on the strength of the hint. Drop it.",
    "descriptor": "Copy the view to a new tensor first, or turn `triton.use_tensor_descriptor` off.",
}


class _Promise(NamedTuple):
    what: str
    parameter: str
    value: Expr
    complaint: str
    site: Site | None = None
    path: tuple[Expr, ...] = ()


def _promises(run: KernelRun) -> Iterator[_Promise]:
    used = {access.pointer.param for access in run.record.accesses if access.pointer}
    for name in run.meta.params:
        if name not in run.meta.divisible_by_16:
            continue
        if name in used and name in run.buffers and run.buffers[name].offset is not None:
            yield _Promise(
                "pointer",
                name,
                run.buffers[name].offset,
                f"{name} is hinted as 16-byte aligned, but its view starts at byte {{}}",
            )
        elif name in run.scalars and name not in run.meta.static_numbers:
            yield _Promise("integer", name, run.scalars[name], f"{name} is hinted as a multiple of 16, but is {{}}")
    for site, window, flow in run.record.descriptors if run.meta.may_be_cuda else ():
        base, name = window.base, window.base.param or ""
        view = run.buffers[name].offset if name in run.buffers else 0
        if view is not None and base.dtype.kind != "?":
            start = build.add(build.add(view, base.shift), build.mul(base.offset, base.dtype.size))
            yield _Promise(
                "descriptor",
                name,
                start,
                "a descriptor's base must be 16-byte aligned, and is at byte {}",
                site,
                flow.path,
            )
            for stride in window.strides[:-1]:
                complaint = "a descriptor's strides must be multiples of 16 bytes, and one is {}"
                yield _Promise("descriptor", name, build.mul(stride, base.dtype.size), complaint, site, flow.path)


def check(run: KernelRun) -> list[Issue]:
    issues: list[Issue] = []
    for promise in _promises(run):
        broken = build.lt(0, build.floormod(promise.value, 16))
        if broken == 0 or any(issue.parameter == promise.parameter for issue in issues):
            continue
        outcome = search(run, Query(build.conjuncts((*run.running, *promise.path)), broken))
        if outcome.point is not None:
            witness = Witness(run, outcome.point)
            value = witness.number(promise.value)
            instances = [witness.instance(promise.site)] if promise.site else []
            issues.append(
                Issue(
                    "misaligned-access",
                    outcome.severity,
                    promise.site,
                    f"{value} is no multiple of 16",
                    witness.sentence(promise.complaint.format(value), outcome, with_place=False),
                    _HELP[promise.what],
                    parameter=promise.parameter,
                    witness={"sizes": witness.sizes, "value": value},
                    evidence=witness.evidence(
                        "alignment", promise.site, instances, parameter=promise.parameter, what=promise.what
                    ),
                )
            )
    return issues
