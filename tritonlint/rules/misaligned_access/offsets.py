"""Checks the offsets at which a kernel reads or writes through a tensor descriptor.

NVIDIA's copy engine stops with "an illegal instruction" if a block starts at no multiple of 16 bytes in its row, or if
a block that is written starts before the tensor. No mask helps: it does so even for a block that lies wholly outside.
"""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.analysis.symbolic.record import BlockPlace
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import Counterexample, conditions_of, search
from tritonlint.core.language.strided import CHUNK_BYTES
from tritonlint.core.prove import build
from tritonlint.core.prove.decide import Query
from tritonlint.core.prove.terms import Expr
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable
from tritonlint.rules.repro.short import failing_launch
from tritonlint.verdicts import Outcome

_HELP = (
    "Keep a descriptor's last offset at a multiple of 16 bytes and the offsets of a store from going negative, or use "
    "pointers. Under Inductor, set `torch._inductor.config.triton.use_tensor_descriptor = False`."
)


class BadOffset(Evidence, tag="descriptor-offset"):
    def plan(self) -> Plan:
        raise Unstageable("only the crash itself shows it, for which `--emit-repro` writes a script")

    def short(self) -> ShortScript:
        return failing_launch(self.scene, "illegal instruction", "The kernel is launched as it is.")


@checks_kernel(Stage.LAUNCH)
def check(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    reported: set[str | None] = set()
    for place in run.record.block_places if run.meta.may_have_tma else ():
        is_compiled = build.le(CHUNK_BYTES, build.mul(place.width, place.base.dtype.size))
        for value, is_broken, complaint in _faults(place):
            if is_broken == 0 or place.base.param in reported:
                continue
            conditions = build.conjuncts((*run.running, *conditions_of(run, place.flow, is_compiled, value)))
            outcome = search(run, Query(conditions, is_broken), place.flow.asserts)
            if outcome.is_unknown:
                access = next((access for access in run.record.accesses if access.site == place.site), place.site)
                reason = f"the GPU may refuse the descriptor's offset: {outcome.reason}"
                context.claim("misaligned-access", access, Outcome.unknown(reason))
            elif found := outcome.counterexample:
                reported.add(place.base.param)
                yield _issue(run, place, value, complaint, found)


def _faults(place: BlockPlace) -> Iterator[tuple[Expr, Expr, str]]:
    """Yield each value that the hardware restricts, when it is refused, and a complaint with a place for it."""
    if place.base.dtype.kind != "?":
        start = build.mul(place.offsets[-1], place.base.dtype.size)
        complaint = "a descriptor's block must start at a multiple of 16 bytes in its row, and starts at byte {}"
        yield start, build.lt(0, build.floormod(start, CHUNK_BYTES)), complaint
    for offset in place.offsets if place.is_write else ():
        yield offset, build.lt(offset, 0), "a descriptor cannot write a block at a negative offset, and one is {}"


def _issue(run: KernelRun, place: BlockPlace, value: Expr, complaint: str, found: Counterexample) -> Issue:
    witness = Witness(run, found.point)
    number = witness.value(value)
    return Issue(
        rule="misaligned-access",
        severity=found.severity,
        consequence="crash",
        site=place.site,
        label="the GPU refuses this offset",
        message=witness.sentence(complaint.format(number), found),
        help=_HELP,
        evidence=BadOffset(witness.scene(place.site, witness.instance(place.site))),
        parameter=place.base.param,
        witness={"sizes": witness.sizes, "value": number},
    )
