"""`diff --values --verify`: tries each difference on this machine."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tritonlint.results import Verification
from tritonlint.values.compare.verdicts import Difference, PairVerdict
from tritonlint.verify.processes import environment_for
from tritonlint.verify.worker import Worker, WorkerLost

_DEFAULT_SECONDS = 300.0  # both sides are compiled and tuned
_SCRIPT = """\
import sys
from math import inf, nan

sys.path.append({root!r})
from tritonlint.rules.repro.runtime.verdicts import judge
from tritonlint.verify.both_sides import check_pair


def check():
    return check_pair(*{arguments!r})
"""


def verify_differences(
    verdicts: Sequence[PairVerdict], device: int = 0, timeout: float | None = None
) -> tuple[list[PairVerdict], str | None]:
    """This executes both wrappers. Also returns what kept differences from being tried."""
    if not any(each.witness for each in verdicts):
        return list(verdicts), None
    with tempfile.TemporaryDirectory(prefix="tritonlint-") as folder:
        # The user's cache may be one of the sides.
        inductor = {"TORCHINDUCTOR_CACHE_DIR": folder, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        environment = environment_for(device) | inductor
        worker = Worker(Path(folder), environment)
        try:
            missing = _missing(worker, environment.get("TRITON_INTERPRET") == "1")

            def verification(witness: Difference | None) -> Verification | None:
                if witness is None:
                    return None
                if missing or not all(side["text"] for side in witness.staging["sides"]):
                    return Verification("not-run", missing or "only Python wrappers can be run")
                return worker.run(_script(witness), timeout or _DEFAULT_SECONDS)

            return [replace(each, verification=verification(each.witness)) for each in verdicts], missing
        finally:
            worker.close()


def _missing(worker: Worker, is_interpreted: bool) -> str | None:
    worker.start()
    try:
        machine = worker.describe_machine()
    except WorkerLost as error:
        return f"torch and triton cannot be imported: {error}"
    if "unusable" in machine:
        return " ".join(machine["unusable"].split())
    return None if machine["has_gpu"] or is_interpreted else "torch finds no CUDA GPU"


def _script(witness: Difference) -> str:
    a, b = witness.before, witness.after
    gap = 0.0 if isinstance(a, str) or isinstance(b, str) else min(abs(float(a) - float(b)), 1e300)
    return _SCRIPT.format(root=str(Path(__file__).parents[2]), arguments=(witness.staging, witness.element, gap))
