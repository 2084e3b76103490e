"""`diff --values --verify`: tries each difference on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tritonlint.results import Verification
from tritonlint.values.compare.verdicts import Difference, PairVerdict
from tritonlint.verify.in_worker import Unusable
from tritonlint.verify.worker import ScriptWorker, is_interpreted, variables_for

WRAPPER_SECONDS = 300.0  # both sides are compiled and tuned
_SCRIPT = """\
from math import inf, nan

from tritonlint.rules.repro.runtime.verdicts import judge
from tritonlint.verify.both_sides import check_pair


def check():
    return check_pair(*{arguments!r})
"""


def verify_differences(
    verdicts: Sequence[PairVerdict], device: int = 0, timeout: float | None = None
) -> tuple[list[PairVerdict], str | None]:
    """Execute both wrappers of each pair that differs. Also return what kept differences from being tried."""
    if not any(pair.witness for pair in verdicts):
        return list(verdicts), None
    with ScriptWorker(variables_for(device)) as worker:
        missing = what_is_missing(worker)

        def verification(witness: Difference | None) -> Verification | None:
            if witness is None or witness.staging is None:
                return None
            if missing or not all(side["text"] for side in witness.staging["sides"]):
                return Verification("not-run", missing or "only Python wrappers can be run")
            return worker.run(_script(witness), timeout or WRAPPER_SECONDS)

        return [replace(pair, verification=verification(pair.witness)) for pair in verdicts], missing


def what_is_missing(worker: ScriptWorker) -> str | None:
    try:
        machine = worker.describe_machine()
    except Unusable as error:
        return str(error)
    return None if machine.has_gpu or is_interpreted() else "torch finds no CUDA GPU"


def _script(witness: Difference) -> str:
    before, after = witness.before, witness.after
    gap = 0.0  # for values that are spelled out, such as "nan" or "undefined"
    if not isinstance(before, str) and not isinstance(after, str):
        gap = min(abs(float(before) - float(after)), 1e300)
    return _SCRIPT.format(arguments=(witness.staging, witness.element, gap, witness.kind))
