"""`--verify`: tries each finding on this machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tritonlint.doctor.machine import check_machine
from tritonlint.results import Finding, Verification
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.rules.repro.spellings import note_on_rules
from tritonlint.verify.in_worker import Unusable
from tritonlint.verify.sanitizer import find_sanitizer, run_sanitized, sanitizer_script
from tritonlint.verify.script import evidence_of, script_for
from tritonlint.verify.worker import ScriptWorker, is_interpreted, variables_for

Mode = Literal["instrumented", "sanitizer"]
DEFAULT_SECONDS = {"instrumented": 60.0, "sanitizer": 300.0}


@dataclass(frozen=True)
class VerifyOutcome:
    findings: list[Finding]
    missing: str | None  # what kept findings from being tried, in one line


def verify_findings(
    findings: Sequence[Finding],
    *,
    mode: Mode = "instrumented",
    device: int = 0,
    timeout: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> VerifyOutcome:
    """Execute the code that the findings are about. `progress` gets the number done and the total."""
    with ScriptWorker(variables_for(device)) as worker:
        session = _Session(worker, mode, device, timeout)
        session.inspect_machine()
        verified: list[Finding] = []
        for finding in findings:
            if progress:
                progress(len(verified), len(findings))
            verified.append(replace(finding, verification=session.verify(finding)))
        if progress:
            progress(len(verified), len(findings))
        return VerifyOutcome(verified, session.missing)


class _Session:
    def __init__(self, worker: ScriptWorker, mode: Mode, device: int, timeout: float | None) -> None:
        self._worker = worker
        self._mode = mode
        self._device = device
        self._timeout = timeout
        self._sanitizer = find_sanitizer() if mode == "sanitizer" else None
        self._triton: str | None = None  # its version, if it can be used
        self.missing: str | None = None

    def inspect_machine(self) -> None:
        """Find out what, if anything, keeps findings from being tried here."""
        self._worker.start()
        problems = check_machine(self._device)  # while the worker imports torch
        try:
            machine = self._worker.describe_machine()
        except Unusable as error:
            self.missing = str(error)
            return
        self._triton = machine.triton
        if problems:
            self.missing = " ".join(f"{problems[0].message} {problems[0].fix}".split())
        elif not machine.has_gpu and not is_interpreted():
            self.missing = "torch finds no CUDA GPU" + (f" with number {self._device}" if self._device else "")
        elif self._mode == "sanitizer" and self._sanitizer is None:
            self.missing = "compute-sanitizer is not on PATH or under CUDA_HOME; it comes with the CUDA toolkit"

    def verify(self, finding: Finding) -> Verification:
        if self._triton is None:
            return Verification("not-run", self.missing or "")
        try:
            result = self._run(finding)
        except Unstageable as error:
            return Verification("not-run", str(error))
        if result.status == "not-run":
            return result
        place = " (in Triton's interpreter, not on a GPU)" if is_interpreted() else ""
        return replace(result, detail=result.detail + note_on_rules(evidence_of(finding), self._triton) + place)

    def _run(self, finding: Finding) -> Verification:
        evidence = evidence_of(finding)
        seconds = self._timeout or max(DEFAULT_SECONDS[self._mode], evidence.least_seconds)
        if self._sanitizer and not self.missing and evidence.is_bad_address:
            text = sanitizer_script(finding, evidence.scene)
            return run_sanitized(self._sanitizer, text, self._worker.folder, variables_for(self._device), seconds)
        script = script_for(finding)
        if script.needs_gpu and self.missing:
            return Verification("not-run", self.missing)
        result = self._worker.run(script.text, seconds)
        if self._mode == "sanitizer":
            return replace(result, detail=f"{result.detail} (not a fault that compute-sanitizer can see)")
        return result
