"""Reports what Triton refuses to compile. The front end finds it, and each of several rules reports one kind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.core.language.refusals import CompileError, Refused
from tritonlint.rules.base.advice import Advice
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence, Scene, Unstaged
from tritonlint.rules.repro.methods import unmodified
from tritonlint.rules.repro.plan import Plan, ShortScript, call_of
from tritonlint.rules.repro.short import compiling
from tritonlint.rules.repro.spellings import FAULT_MARK

_IF_TRIED = "if torch tries that block size, the whole kernel fails to compile"
_AVOID = "This is a bug in Inductor, which `torch.compiler.disable` on the op avoids."
_ALREADY_SHOWN = Unstaged(Scene(), "Triton itself raised this when the launch was recorded")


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


def reports_refusals(
    rule: str, kind: Refused, fix: str, *, special: Mapping[str, str] = {}, advice: Advice | None = None
) -> None:
    """Register a check that reports this kind of refusal under this rule.

    `special` has a better fix for the refusals that open with certain words. `advice` is for generated kernels.
    """

    def issue(run: KernelRun, refusal: CompileError) -> Issue:
        witness = Witness(run, refusal.blocks)
        setting = ", ".join(f"{var.name}={size}" for var, size in refusal.blocks.items())
        best_fix = next((text for words, text in special.items() if refusal.message.startswith(words)), fix)
        return Issue(
            rule=rule,
            severity="error",
            consequence="will-not-compile",
            site=refusal.site,
            label="Triton refuses this",
            message=f"{refusal.message} (at {setting})" if setting else refusal.message,
            help=f"{best_fix} {_AVOID}" if run.meta.is_generated else best_fix,
            advice=advice if run.meta.is_generated else None,
            evidence=_ALREADY_SHOWN
            if refusal is run.definition.text.refusal
            else RefusedLine(witness.scene(refusal.site), about_a_name=kind is Refused.NAME),
            witness={"blocks": witness.blocks} if setting else None,
        )

    @checks_kernel(Stage.COMPILATION)
    def check(context: KernelContext) -> Iterator[Issue]:
        # Triton stops at the first refusal, and the later ones mostly follow from it.
        yield from (issue(context.run, refusal) for refusal in context.run.record.refusals[:1] if refusal.kind is kind)

    @checks_kernel(Stage.LAUNCH)
    def check_configs(context: KernelContext) -> Iterator[Issue]:
        for refusal in context.run.doubts.configs[:1]:
            if refusal.kind is kind:
                found = issue(context.run, refusal)
                yield replace(found, severity="warning", message=f"{found.message}; {_IF_TRIED}")
