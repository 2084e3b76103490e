"""undeclared-mutation: a kernel updates a buffer in place without saying so, and autotuning runs it many times.

For `x += 1`, each run that the tuner times adds 1 again, unless `mutated_arg_names` makes it work on a copy.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from tritonlint.analysis.symbolic.record import MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.rules.base.issue import Issue
from tritonlint.rules.base.kernel_context import KernelContext, Stage
from tritonlint.rules.base.registry import checks_kernel
from tritonlint.rules.base.witness import Witness
from tritonlint.rules.repro.evidence import Evidence
from tritonlint.rules.repro.methods import require_whole_launch, unmodified
from tritonlint.rules.repro.plan import Plan, ShortScript, Unstageable, call_of
from tritonlint.rules.repro.short import launching

# These atomics are idempotent, and a grid barrier leaves its semaphore ready for the next run.
_REPEATABLE = ("max", "min", "and", "or", "xchg", "barrier")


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
def check(context: KernelContext) -> Iterator[Issue]:
    run = context.run
    if run.meta.restored is None:  # no tuner runs it
        return
    settled = {_view_of(run, name) for name in run.meta.restored}
    first_access: dict[Hashable, MemoryAccess] = {}
    for access in run.record.accesses:
        name = access.pointer.param if access.pointer else None
        if not name or access.kind == "call" or access.operation in _REPEATABLE:
            continue
        view = _view_of(run, name)
        first = first_access.setdefault(view, access)
        # A view that is stored to first does not depend on what it held.
        if view not in settled and access.kind != "load" and first.kind != "store":
            settled.add(view)
            yield _issue(run, name, first, access)


def _view_of(run: KernelRun, name: str) -> Hashable:
    """Return what is equal for two parameters that are given the same view."""
    buffer = run.buffers.get(name)
    return (buffer.storage, buffer.offset) if buffer else name


def _issue(run: KernelRun, name: str, read: MemoryAccess, write: MemoryAccess) -> Issue:
    message = f"{name} is read and written but not in `mutated_arg_names`, so each autotuning run changes it again"
    rarely_tuned = run.meta.rarely_tuned
    issue = Issue(
        rule="undeclared-mutation",
        severity="warning" if rarely_tuned else "error",
        consequence="wrong-numbers",
        site=write.site,
        label=f"{name} is changed in place",
        message=f"{message}; {rarely_tuned}" if rarely_tuned else message,
        help=f"Add '{name}' to `mutated_arg_names`; the autotuner then works on a copy.",
        evidence=Mutation(Witness(run).scene(write.site), name),
        parameter=name,
    )
    issue.add_related(read.site, "its old contents are read here")
    return issue
