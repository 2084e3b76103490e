"""Works out the lowest and highest value of an index as formulas in the sizes, such as `0 .. 768*s0 - 1`.

The prover says whether an access is safe. This package says how far it reaches, for `tritonlint bounds` and for the
bound that a finding quotes. An **end** is such a formula, or None where nothing bounds the index.

- `derive` turns a term into a sum of bounded unknowns (`forms`), and reads the ends off that.
- `size_algebra` does the arithmetic on sizes, and asks the prover for their signs.
- `accesses` applies that to a load or a store, `solving` finds the size at which a bound fails, and `spelling` prints.

Every module here imports sympy, which is slow, so import them only when they are needed.
"""
