"""Compares each compiled call with eager mode, on its real inputs. `run --values` turns it on.

The program's own call runs once, as always, and is only watched. All else runs on copies:

1. `calls` takes a `snapshot` of a graph's inputs, lets the compiled graph run, and runs Dynamo's graph in eager mode as
   the `reference`. `gradients` does the same when the program's backward pass reaches that call.
2. `differences` compares the two. Where they are apart, it asks what `rounding` can do to the reference, and which of
   its results are `unspecified`.
3. `stages` compiles a graph that differs in other ways, to tell AOTAutograd's faults from Inductor's.
4. `functions` runs the Python function itself, where its effects can be undone, to find Dynamo's own faults.

`verdicts` notes each answer as an event. `global_state` keeps all of this from the program.
These modules import torch, so they are loaded only once Dynamo is.
"""
