"""Runs the scripts that `--verify` writes, one after another, in a process that is replaced when one breaks it."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.results import Verification
from tritonlint.verify import in_worker
from tritonlint.verify.in_worker import Machine, Unusable

_SECONDS_TO_FIND_THE_GPU = 300.0


class ScriptWorker(IsolatedWorkers):
    def __init__(self, environment: Mapping[str, str]) -> None:
        # Inductor, which compiles the kernels of a whole wrapper, would otherwise start a pool of its own.
        environment = {**environment, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        super().__init__(prepare=in_worker.import_libraries, environment=environment)
        self._scripts = 0

    def describe_machine(self) -> Machine:
        """Wait until torch and triton are imported. Raises Unusable, with a message of one line."""
        try:
            return self.call(in_worker.describe_machine, seconds=_SECONDS_TO_FIND_THE_GPU)
        except Unusable as error:
            raise Unusable(" ".join(str(error).split())) from None
        except WorkerLost as lost:
            raise Unusable(f"torch and triton cannot be imported: {lost}") from None

    def run(self, script: str, seconds: float) -> Verification:
        self._scripts += 1
        path = self.folder / f"finding_{self._scripts}.py"  # Triton reads a kernel's source from its file
        path.write_text(script, encoding="utf-8")
        try:
            result, is_healthy = self.call(in_worker.run_script, str(path), seconds=seconds)
        except (WorkerLost, Unusable) as error:
            return Verification("not-run", str(error))
        if not is_healthy:
            self.stop()
        return result


def variables_for(device: int) -> dict[str, str]:
    """Return the variables that make this GPU number 0, which generated wrappers name. The others stay visible."""
    if device == 0:
        return {}
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = [str(number) for number in range(device + 1)] if listed is None else listed.split(",")
    reordered = [visible.pop(device), *visible] if 0 <= device < len(visible) else []
    return {"CUDA_VISIBLE_DEVICES": ",".join(reordered)}


def is_interpreted() -> bool:
    """Whether Triton runs kernels in its interpreter, which needs no GPU."""
    return os.environ.get("TRITON_INTERPRET") == "1"
