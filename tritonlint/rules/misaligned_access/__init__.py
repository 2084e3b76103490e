"""misaligned-access: the launch contradicts a divisible-by-16 hint, or a tensor descriptor's alignment.

`hints` checks the hints that a kernel gives in its own text, and `offsets` the offsets that it gives a descriptor.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import libcst as cst
from msgspec.structs import replace

from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, search
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.terms import Expr
from tritonlint.places import Site
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.misaligned_access import hints, offsets
from tritonlint.rules.repro.evidence import Evidence, StagedLaunch
from tritonlint.rules.repro.kernel_tree import code, is_descriptor
from tritonlint.rules.repro.methods import STUBBED, require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.rewrite import Rewrite
from tritonlint.rules.repro.short import failing_launch

__all__ = ["hints", "offsets"]  # importing them registers their checks

_LARGEST_POINTWISE_BLOCK = 1024
_HELP = {
    "pointer": "The hint makes the compiler emit wide loads. Drop it, or copy the view outside the compiled function.",
    "integer": "The hint lets the compiler treat 16 neighbouring elements alike. Drop it.",
    "descriptor": "Slice at multiples of 16 bytes, or copy the view outside any compiled function. Under Inductor, "
    "turn `triton.use_tensor_descriptor` off, or use torch 2.14, which fixes this for slices.",
}


class Misalignment(Evidence, tag="alignment"):
    parameter: str
    of_descriptor: bool

    def plan(self) -> Plan:
        scene = self.scene
        if self.of_descriptor:
            rewrite = Rewrite(scene)
            node = rewrite.tree.find(scene.span, is_descriptor, "tensor descriptor")
            rewrite.replacements[node] = lambda new: cst.parse_expression(f"watched_descriptor(probe_log, {code(new)})")
            return Plan(
                rewrite.finish(), call_of("check_descriptor", "entry", program=scene.instance().program), STUBBED
            )
        require_whole_launch(scene)
        larger = _with_largest_block(scene.launch)
        launches = [scene.launch, larger] if larger else [scene.launch]
        call = call_of("check_hint", scene.kernel.name, launches=launches, parameter=self.parameter)
        return Plan(unmodified(scene), call, "The kernel runs at full size, without the hint and with it.")

    def short(self) -> ShortScript:
        scene = self.scene
        if self.parameter not in scene.launch.buffers:
            raise Unstageable("a false hint on an integer shows only beside a run without it")
        if not self.of_descriptor and (larger := _with_largest_block(scene.launch)):
            scene = replace(scene, launch=larger)
        return failing_launch(scene, "misaligned address", "The kernel is launched with its hints.", hints=True)


def _with_largest_block(launch: StagedLaunch) -> StagedLaunch | None:
    """Return a pointwise launch with a larger block. A hint does harm only where a thread has several elements."""
    blocks, size = [name for name in launch.constants if "BLOCK" in name], launch.scalars.get("xnumel") or 1
    is_pointwise = not any(name.startswith("r") and name.endswith("numel") for name in launch.signature)
    block = min(1 << (size - 1).bit_length(), _LARGEST_POINTWISE_BLOCK)
    if blocks != ["XBLOCK"] or not is_pointwise or block <= int(launch.constants["XBLOCK"] or 0):
        return None
    return replace(launch, constants={**launch.constants, "XBLOCK": block}, grid=[-(-size // block), 1, 1])


class _Promise(NamedTuple):
    """A value that the compiler or the hardware takes to be a multiple of 16."""

    kind: str  # a key of _HELP
    parameter: str
    value: Expr
    complaint: str  # with a place for the value
    site: Site | None = None
    path: tuple[Expr, ...] = ()  # the branches around the site


def _hinted_arguments(run: KernelRun) -> Iterator[_Promise]:
    accessed = {access.pointer.param for access in run.record.accesses if access.pointer}
    for name in run.meta.params:
        if name not in run.meta.divisible_by_16:
            continue
        if name in accessed and name in run.buffers and (offset := run.buffers[name].offset) is not None:
            complaint = f"{name} is hinted as 16-byte aligned, but its view starts at byte {{}}"
            yield _Promise("pointer", name, offset, complaint)
        elif name in run.scalars and name not in run.meta.stated:
            yield _Promise("integer", name, run.scalars[name], f"{name} is hinted as a multiple of 16, but is {{}}")


def _descriptors(run: KernelRun) -> Iterator[_Promise]:
    if not run.meta.may_be_cuda:
        return
    for site, descriptor, flow in run.record.descriptors:
        base, name = descriptor.base, descriptor.base.param or ""
        view_start = run.buffers[name].offset if name in run.buffers else 0
        if view_start is None or base.dtype.kind == "?":
            continue
        start = build.add(build.add(view_start, base.shift), build.mul(base.offset, base.dtype.size))
        complaint = "a descriptor's base must be 16-byte aligned, and is at byte {}"
        yield _Promise("descriptor", name, start, complaint, site, flow.path)
        for stride in descriptor.strides[:-1]:
            complaint = "a descriptor's strides must be multiples of 16 bytes, and one is {}"
            yield _Promise("descriptor", name, build.mul(stride, base.dtype.size), complaint, site, flow.path)


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    reported: set[str] = set()
    for promise in chain(_hinted_arguments(run), _descriptors(run)):
        is_broken = build.lt(0, build.floormod(promise.value, 16))
        if is_broken == 0 or promise.parameter in reported:
            continue
        if found := search(run, Query(build.conjuncts((*run.running, *promise.path)), is_broken)).counterexample:
            reported.add(promise.parameter)
            yield _issue(run, promise, found)


def _issue(run: KernelRun, promise: _Promise, found: Counterexample) -> Issue:
    witness, site = Witness(run, found.point), promise.site
    value = witness.value(promise.value)
    scene = witness.scene(site, witness.instance(site)) if site else witness.scene()
    return Issue(
        rule="misaligned-access",
        severity=found.severity,
        consequence="wrong-numbers" if promise.kind == "integer" else "crash",
        site=site,
        label=f"{value} is no multiple of 16",
        message=witness.sentence(promise.complaint.format(value), found, with_place=False),
        help=_HELP[promise.kind],
        evidence=Misalignment(scene, promise.parameter, of_descriptor=promise.kind == "descriptor"),
        parameter=promise.parameter,
        witness={"sizes": witness.sizes, "value": value},
        blames_declaration=True,
    )
