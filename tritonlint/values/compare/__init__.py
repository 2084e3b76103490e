"""`diff --values`: decides whether two compilations of a program compute the same.

The two **sides** are BEFORE and AFTER, numbered 0 and 1. `comparing` is the entry point.

1. `wrappers` finds each side's graphs, and `pairing` says which two are a **pair**.
2. `normal_forms` tries to prove a pair the same, operation by operation (`kernel_forms`, `numbering`).
3. Failing that, `deciding` plans several **trials**. `interface` matches the two graphs' inputs, `valid_inputs` and
   `trial_sizes` say what they may be, and `trials` evaluates both graphs on one **sample** of them.
4. `outputs` compares the results, all of them or those that `sampling` picks. `rounding` tells a difference from a
   rounding error, `explaining` says where the sides part, and `restaging` keeps the inputs for `--verify`.

A **doubt** is a reason why agreement on samples would not show that the graphs agree. It makes the verdict unknown.
"""
