"""The prover, the evaluator and the proof of sameness give a kernel one meaning."""

import os
from collections import Counter

from soundness import sameness
from soundness.agreement import Agreement

CASES = int(os.environ.get("TRITONLINT_CASES", "250"))


def test_the_prover_and_the_evaluator_agree_on_types_shapes_and_addresses():
    counts = Counter()
    for seed in range(CASES):
        agreement = Agreement(seed).check()
        assert not agreement.complaints, f"seed {seed}\n{agreement.case.source()}"
        counts += agreement.counts
    assert counts["kernels"] > 0.8 * CASES and counts["variables"] > 10 * CASES and counts["accesses"] > CASES, counts


def test_what_is_the_same_by_proof_is_the_same_on_samples():
    verdicts = {seed: sameness.check(seed) for seed in range(CASES // 2)}
    assert [seed for seed, verdict in verdicts.items() if verdict == "differs"] == []
    counts = Counter(verdicts.values())
    assert min(counts["same"], counts["not proved"]) > CASES / 20, counts
