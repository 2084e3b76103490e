"""Decides whether a wrapper computes what its ATen graph says. `checking` is the entry point, and imports no torch.

The graph is the first side of a comparison (`values/compare`), and the wrapper the second. In a worker:

1. `compilation` matches the graph's placeholders and constants with the wrapper's inputs, and `budget` picks sizes.
2. `graph_side` runs the graph: `nodes` goes through its text, and `rounded_calls` calls torch (`operators`).
3. `library` gives the wrapper's extern calls to torch too, and `saved` feeds a backward graph from its forward graph.
4. `graph_pair` says what makes a verdict unknown. In `explaining`, `stages` tells a post-grad pass from code
   generation, and `kernels_at_fault` and `operators_at_fault` find where it starts, from a `recording` of the graph.
"""

# What a user can do about a graph that is past a limit.
ADVICE = "compile it with smaller inputs or with dynamic=True, or add --verify to compare on a GPU"
