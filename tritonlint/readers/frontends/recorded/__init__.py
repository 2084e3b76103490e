"""Reads the launches of hand-written kernels that `tritonlint run` recorded, and Triton source that has no launch.

A *record* (`schema.py`) is one launch as JSON: the source of the kernel and of the functions that it calls, the values
of the outer names that they use, and the arguments under each *config* of its autotuner. `launches.py` makes a graph of
it, with one launch. For that, `linker.py` puts all those functions into one scope, whose text is a *collage* of the
user's lines, and `parameters.py` flattens the arguments. `source.py` reads a file of kernels that nothing launches.
"""
