"""Decides whether a wrapper computes what its ATen graph says. `checking` is the entry point, and imports no torch.

The graph is the first side of a comparison (`values/compare`), and the wrapper the second. In a worker:

1. `compilation` matches the graph's placeholders and constants with the wrapper's inputs, and `budget` picks sizes.
2. `graph_side` runs the graph: `nodes` goes through its text, and `rounded_calls` calls torch (`operators`).
3. `library` gives the wrapper's extern calls to torch too, and `saved` feeds a backward graph from its forward graph.
4. `graph_pair` says what makes a verdict unknown. For a difference, `stages` tells a post-grad pass from code
   generation, and `locating` finds the kernel and the operator.
"""

# What a user can do about a graph that is past a limit.
ADVICE = "compile it with smaller inputs or with dynamic=True, or add --verify to compare on a GPU"
