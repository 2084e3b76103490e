"""undeclared-mutation: a kernel updates a buffer in place without saying so, and autotuning runs it many times.

For `x += 1`, each run that the tuner times adds 1 again, unless `mutated_arg_names` makes it work on a copy. Triton's
own autotuner has `reset_to_zero` and `restore_value` for that.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from tritonlint.analysis.symbolic.record import Accumulated, Address, Loaded, MemoryAccess
from tritonlint.analysis.symbolic.run import KernelRun
from tritonlint.analysis.symbolic.search import conditions_of
from tritonlint.core.prove.terms import Expr, Term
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
# Applied twice, these give what they give once.
_KEEP_A_VALUE = ("where", "cast", "float", "wrap", "modular", "min", "max", "abs", "bitand", "bitor", "moved")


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
        if view in settled or access.kind == "load" or first.kind == "store":
            continue
        # Inductor owes the list for every buffer that it reads and writes. An author owes it only where it matters.
        if not run.meta.is_recorded or _compounds(run, access, view):
            settled.add(view)
            yield _issue(run, name, first, access)


def _compounds(run: KernelRun, write: MemoryAccess, view: Hashable) -> bool:
    """Whether a write happens, and gives another result in a second run."""
    assert write.pointer is not None
    if write.kind == "atomic":
        others = (access for access in run.record.accesses if access.pointer and access.pointer.param)
        resets = (access.pointer for access in others if access.operation in ("store", "xchg"))
        is_reset = any(pointer and _view_of(run, pointer.param or "") == view for pointer in resets)
        compounds = write.operation in ("add", "xor") and write.value != 0 and not is_reset
    else:
        compounds = _is_computed_from_itself(run, write.pointer, write.value or 0, view)
    return compounds and not run.decider.prover.proves(0, conditions_of(run, write.flow, write.mask))


def _is_computed_from_itself(run: KernelRun, pointer: Address, value: Expr, view: Hashable) -> bool:
    """Whether a stored value comes by arithmetic from what its own address held. A copy or a clamp can be repeated."""
    pending: list[tuple[Expr, bool]] = [(value, False)]
    seen = set(pending)
    while pending:
        term, is_changed = pending.pop()
        if not isinstance(term, Term):
            continue
        source, operands = term.source, term.args[1:] if term.operation == "where" else term.args
        if isinstance(source, Loaded):
            if is_changed and source.offset == pointer.offset and _view_of(run, source.param) == view:
                return True
        elif isinstance(source, Accumulated):
            operands = (source.initial, source.update)
        further = {(operand, is_changed or term.operation not in _KEEP_A_VALUE) for operand in operands} - seen
        seen |= further
        pending += further
    return False


def _view_of(run: KernelRun, name: str) -> Hashable:
    """Return what is equal for two parameters that are given the same view."""
    buffer = run.buffers.get(name)
    return (buffer.storage, buffer.offset) if buffer else name


def _issue(run: KernelRun, name: str, read: MemoryAccess, write: MemoryAccess) -> Issue:
    if run.meta.is_recorded:
        declaration = "`reset_to_zero` or `restore_value`"
        fix = f"List '{name}' in the autotuner's `reset_to_zero` if it starts as zeros, or else in `restore_value`."
    else:
        declaration = "`mutated_arg_names`"
        fix = f"Add '{name}' to `mutated_arg_names`; the autotuner then works on a copy."
    message = f"{name} is read and written but not in {declaration}, so each autotuning run changes it again"
    rarely_tuned = run.meta.rarely_tuned
    issue = Issue(
        rule="undeclared-mutation",
        severity="warning" if rarely_tuned else "error",
        consequence="wrong-numbers",
        site=write.site,
        label=f"{name} is changed in place",
        message=f"{message}; {rarely_tuned}" if rarely_tuned else message,
        help=fix,
        evidence=Mutation(Witness(run).scene(write.site), name),
        parameter=name,
    )
    issue.add_related(read.site, "its old contents are read here")
    return issue
