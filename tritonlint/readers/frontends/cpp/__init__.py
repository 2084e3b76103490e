"""Reads the C++ wrappers of AOTInductor and of `cpp_wrapper=True`, by interpreting them over sizes and not values.

`text.py` finds the functions, `parse.py` lowers one to statements, and `interpreter.py` runs the entry point. It hands
each part the ones that it needs:

    Statements -> Expressions -> Launches (`launches.py`), and calls (`calls.py`) of the runtime and of operators

They share a `CppState` (`state.py`), in which a `Frame` holds the variables of the running function. The terms:

- A *handle* is C++'s name for a tensor. The model takes its inputs from an array of them.
- A *launcher* is the function `call_NAME` that packs one kernel's arguments and calls `launchKernel`.
- A *shim* is the C function through which an operator is called (`shims.py`). One that has none goes through the
  *dispatcher* (`dispatcher.py`) or, in an exported model, the *proxy executor* (`externs.py`).
- A layout is *presumed* if it was worked out and not stated, so that an assert overrules it.
"""
