"""undeclared-mutation: a kernel updates a buffer in place without saying so, and autotuning runs it many times."""

from __future__ import annotations

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.registry import Stage, Trial, checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.short import launching

_IDEMPOTENT_ATOMICS = ("max", "min", "and", "or", "xchg")


class Mutation(Evidence, tag="mutation"):
    parameter: str

    def plan(self) -> Plan:
        require_whole_launch(self.scene)
        kernel, launch = self.scene.kernel, self.scene.launch
        call = call_of("check_mutation", kernel.name, launch=launch, parameter=self.parameter, declared=kernel.mutated)
        return Plan(unmodified(self.scene), call, "The kernel runs at full size, once and then again.")

    def short(self) -> ShortScript:
        scene, name = self.scene, self.parameter
        check = f"assert torch.equal(once, {name}), 'a second run changes {name}'"
        body = [*launching(scene, "ones"), "launch()", f"once = {name}.clone()", "launch()", check]
        if not scene.launch.signature[name].startswith(("*fp", "*bf")):
            raise Unstageable("integers may need other values than 0")
        return ShortScript(
            unmodified(scene, scene.span), body, "a second run", "The kernel runs twice, as in autotuning."
        )


@checks_kernel(Stage.LAUNCH)
def check(trial: Trial) -> list[Issue]:
    run = trial.run
    if run.meta.restored is None:
        return []

    def view(name: str) -> object:
        return run.buffers[name][:2] if name in run.buffers else name

    rarely, restored = run.meta.rarely_tuned, set(map(view, run.meta.restored))
    first: dict[object, MemoryAccess] = {}
    issues = []
    for access in run.record.accesses:
        name = access.pointer and access.pointer.param
        # A grid barrier leaves its semaphore ready for the next run.
        if (
            not name
            or access.kind == "call"
            or access.operation in (*_IDEMPOTENT_ATOMICS, "barrier")
            or view(name) in restored
        ):
            continue
        read = first.setdefault(view(name), access)
        if access.kind == "load" or read.kind == "store":
            continue
        restored.add(view(name))
        issue = Issue(
            "undeclared-mutation",
            "warning" if rarely else "error",
            access.site,
            f"{name} is changed in place",
            f"{name} is read and written but not in `mutated_arg_names`, so each autotuning run changes it again"
            + (rarely and f"; {rarely}"),
            f"Add '{name}' to `mutated_arg_names`; the autotuner then works on a copy.",
            Mutation(Witness(run).scene(access.site), name),
            name,
            consequence="wrong-numbers",
        )
        issue.also(read.site, "its old contents are read here")
        issues.append(issue)
    return issues
