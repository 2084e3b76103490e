"""Reads Inductor's Python wrappers, by interpreting them over sizes and not values.

`module.py` finds the kernels and the `call` function. `interpreter.py` runs the module's top level and then `call`,
on inputs that are laid out like the benchmark's examples. It hands each part the ones that it needs:

    Statements -> Expressions -> Calls -> launches, torch_calls, streams

They share a `PythonState` (`state.py`), in which a `Frame` holds the names of the running function. Afterwards the
`LaunchCensus` (`census.py`) holds the launches that were met against those in the text, so that none is lost silently.
"""
