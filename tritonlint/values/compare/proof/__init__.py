"""Proves that two wrappers do the same. Whatever it does not understand must be equal as text, or it blocks the proof.

A *form* is what is left of some code without all that is known to make no difference. Three forms must be equal:

1. That of the host's text (`host_text`), token by token. The front ends pass over much that a lint does not need, such
   as who owns a handle, so their graph alone would not do.
2. That of the graph (`graph_forms`), which has the inputs' layouts and says which kernel each launch runs.
3. That of each kernel: its decorator (`decorators`), and its operations (`kernel_forms`, `numbering`).
"""
