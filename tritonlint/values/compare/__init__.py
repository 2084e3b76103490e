"""Decides whether two things compute the same. For `diff --values` they are two compilations of a program.

The comparison itself knows only **sides** (`sides.py`), numbered 0 and 1, of which the first says what is right:

1. `deciding` plans several **trials**, and `trials` runs both sides on one **sample** of inputs.
2. `outputs` compares their interfaces, and `tally` their exact values: all of them, or those that `sampling` picks.
3. `rounding` tells a real difference from an excusable one, and `precision` compares what is equal in exact
   arithmetic. Both take a `second_look` in other modes.

`comparing` is the entry point of `diff --values`:

1. `wrappers` finds each side's graphs, and `pairing` says which two are a **pair**.
2. `proof` tries to prove a pair the same.
3. Failing that, `wrapper_pair` makes two sides of it (`wrapper_side`). `interface` matches their inputs, and
   `valid_inputs` and `trial_sizes` say what those may be. `explaining` and `parting` say where the sides part, and
   `restaging` keeps the inputs for `--verify`.

A **doubt** is a reason why agreement on samples would not show that the sides agree. It makes the verdict unknown.
"""
