"""The front ends. Each turns one kind of input into a `Program`: a graph, and the text of its kernels.

- `python/` reads Inductor's Python wrappers, and `cpp/` those of AOTInductor and `cpp_wrapper=True`. Both *interpret*
  the wrapper over sizes and not values, and never execute it. What they share is in `wrapper/`.
- `recorded/` reads the launches that `tritonlint run` recorded, and Triton source that has no launch.
- `readers.py` picks the front end for a document.

A front end only builds a graph. It knows neither the rules nor the other front ends.
"""
