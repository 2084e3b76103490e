"""undeclared-mutation: a kernel updates a buffer in place without saying so, and autotuning runs it many times."""

from __future__ import annotations

from ..kernel.record import Access
from ..kernel.run import KernelRun
from .issue import Issue
from .witness import Witness

_TUNING_OPTIONS = ("max_autotune", "max_autotune_pointwise", "coordinate_descent_tuning")
_IDEMPOTENT_ATOMICS = ("max", "min", "and", "or", "xchg")


def check(run: KernelRun) -> list[Issue]:
    declared = run.meta.inductor.get("mutated_arg_names")
    if type(declared) is not tuple or not run.meta.is_tiled_by_inductor:
        return []

    def view(name: str) -> object:
        return run.buffers[name][:2] if name in run.buffers else name

    tuned = run.meta.heuristic != "split_scan" or any(run.meta.inductor.get(option) for option in _TUNING_OPTIONS)
    restored = {view(name) for name in declared if isinstance(name, str)}
    first: dict[object, Access] = {}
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
            "error" if tuned else "warning",
            access.site,
            f"{name} is changed in place",
            f"{name} is read and written but not in `mutated_arg_names`, so each autotuning run changes it again"
            + ("" if tuned else "; this scan is autotuned only under max-autotune"),
            f"Add '{name}' to `mutated_arg_names`; the autotuner then works on a copy.",
            parameter=name,
            evidence=Witness(run).evidence("mutation", access.site, parameter=name),
        )
        issue.also(read.site, "its old contents are read here")
        issues.append(issue)
    return issues
