"""Decides claims about bounded integers. It knows nothing of Triton.

- A **term** is an expression over variables (`terms`), made by `build` from the rows of `operations`. A **variable**
  lies between two terms, as a lane lies between 0 and `XBLOCK - 1`. A **point** gives each variable a value.
- A **hazard** is an operation where the machine may part from exact arithmetic: a `wrap`, or a division by what may
  be zero. Proofs are in exact arithmetic, so the caller also proves that no hazard fails.
- A **query** asks whether some point meets a set of conditions and a goal. `decide` answers it.

Take "is `x < 1000` whenever `x < n`, for any `n <= 1000`?". The methods are tried cheapest first:

1. `ranges` narrows intervals by the conditions: `x <= 999`, which settles this one.
2. `algebra` turns terms into `polynomials`, and `inequalities` cancels them against the known facts.
3. `corners` looks for a counterexample at the ends of the ranges, and `evaluate` replays it.
4. `prover` splits into cases, and `solver` asks z3.

Every method has a budget of steps, not seconds, so the answer does not depend on the machine.
"""
