"""Measures how many findings `--verify` confirms, and how long each takes with an empty Triton cache."""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections import Counter
from itertools import pairwise

from verify_twins import forced_onto_twin

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.verify.session import verify_findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--mode", choices=("instrumented", "sanitizer"), default="instrumented")
    parser.add_argument("--fixed", action="store_true", help="force the verifiers onto each faulty.py's fixed.py")
    arguments = parser.parse_args()

    findings = lint(arguments.paths, Options()).findings
    if arguments.fixed:
        findings = [forced_onto_twin(finding) for finding in findings]
    started = time.perf_counter()
    ticks: list[float] = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        outcome = verify_findings(findings, mode=arguments.mode, progress=lambda *_: ticks.append(time.perf_counter()))

    seconds = [later - earlier for earlier, later in pairwise(ticks)]
    device_guard: Counter[str] = Counter()  # counted apart, since its outcome depends on the number of GPUs
    others: Counter[str] = Counter()
    for finding, taken in zip(outcome.findings, seconds, strict=True):
        assert finding.verification is not None
        status, detail = finding.verification.status, finding.verification.detail
        statuses = device_guard if finding.rule == "device-guard" else others
        statuses[status] += 1
        print(f"{status:14} {taken:5.1f} s  {finding.path}:{finding.line} {finding.rule}: {detail}")
    print(f"device-guard: {dict(device_guard)}; other rules: {dict(others)}")
    mean, longest = sum(seconds) / max(len(seconds), 1), max(seconds, default=0)
    print(f"start-up {ticks[0] - started:.1f} s; mean {mean:.2f} s, longest {longest:.1f} s a finding")
    if outcome.missing:
        print(f"missing: {outcome.missing}")


if __name__ == "__main__":
    main()
