"""What Inductor's output means beyond its Python: the conventions that its runtime and its generated code agree on.

- Each kernel has a *decorator* (`metadata.py`), such as `@triton_heuristics.pointwise(...)`. Its name is the kernel's
  *heuristic*, and it declares the parameters' types and the *size hints*: the example sizes, rounded up to powers of 2.
- No file names its torch. The *releases* that may have written a kernel are told from its spelling (`releases.py`).
- The heuristic or a tuner picks the block sizes at run time, so a kernel must hold for all its *choices* (`blocks.py`).
- A launch's *grid* is a formula in its sizes and block sizes (`grids.py`, `grid_kinds.py`).
- *Guards* (`guards.py`) are the conditions on dynamic sizes under which torch runs a wrapper without recompiling it.
- `kernels.py` finds a module's kernels, `launches.py` matches arguments with parameters, and `origins.py` reads the
  comments that say which operators a kernel came from. The other modules describe `triton_helpers` and the like
  to the analysis of kernels.
"""
