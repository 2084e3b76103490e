"""Decides whether a run passes: on its own, against a baseline, or against an earlier run.

- A **fingerprint** names a finding so that it survives regenerating the code (`fingerprint`).
- An **occurrence** is one fault in one kernel, however many copies of the wrapper show it (`occurrences`).
  Its **count** is the number of wrong places, over all launches.
- A **baseline** stores these counts by fingerprint, and hides that many (`baseline`, `old_baselines`).
- `diff` pairs the findings of two runs (`changed_findings`) and their accesses (`lost_proofs`), both with `matching`.
  A **lost proof** is an access that was proved before and is not after.
  Values that differ pass if they are **fixed** or a baseline **accepts** them (`changed_values`).

`decision` and `comparison` give the exit status. Only `old_baselines` knows a rule by name.
"""
