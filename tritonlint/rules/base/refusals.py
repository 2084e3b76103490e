"""What Triton refuses to compile, found while interpreting: the kernel's side of several rules."""

from __future__ import annotations

from collections.abc import Iterator

from tritonlint.core.language.refusals import Refused
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import unmodified
from tritonlint.rules.repro.plan import Plan, ShortScript, call_of
from tritonlint.rules.repro.short import compiling
from tritonlint.rules.repro.spellings import FAULT_MARK

_AVOID = "It is a fault in the code generator; `torch.compiler.disable` on the op keeps it out of Inductor's hands."


class RefusedLine(Evidence, tag="compile"):
    about_a_name: bool
    depends_on = (((2, 1), "broadcasting between ranks"), ((3, 2), "the type of a literal"))

    def plan(self) -> Plan:
        kernel, launch = self.scene.kernel, self.scene.launch
        given = {"signature": launch.signature, "constants": launch.constants, "capability": kernel.capability}
        call = call_of("check_compile", kernel.name, **given, about_a_name=self.about_a_name)
        method = "Triton compiles the kernel, and must refuse the marked line."
        return Plan(unmodified(self.scene, self.scene.span), call, method, needs_gpu=False)

    def short(self) -> ShortScript:
        scene = self.scene
        target = f"triton.backends.compiler.GPUTarget('cuda', {scene.kernel.capability or 90}, 32)"
        body = [*compiling(scene), f"triton.compile(source, target={target})"]
        # Triton quotes the line that it refuses, but its later stages only say that a pass failed.
        error = f"{FAULT_MARK}\n *\\^|PassManager::run failed"
        return ShortScript(
            unmodified(scene, scene.span), body, error, "Triton must refuse the marked line.", needs_gpu=False
        )


def reports_refusals(rule: str, kind: Refused, mend: str, in_the_model: str = "") -> None:
    @checks_kernel(Stage.COMPILATION)
    def check(trial: Trial) -> Iterator[Issue]:
        """Only the first: Triton stops there, and the rest mostly follow from it."""
        for refusal in (first for first in trial.run.record.refusals[:1] if first.kind is kind):
            witness = Witness(trial.run, refusal.blocks)
            setting = ", ".join(f"{var.name}={size}" for var, size in refusal.blocks.items())
            yield Issue(
                rule,
                "error",
                refusal.site,
                "Triton refuses this",
                f"{refusal.message} (at {setting})" if setting else refusal.message,
                " ".join(filter(None, (mend, _AVOID, in_the_model))) if trial.run.meta.is_generated else mend,
                RefusedLine(witness.scene(refusal.site), kind is Refused.NAME),
                witness={"blocks": witness.blocks} if setting else None,
                consequence="will-not-compile",
            )
