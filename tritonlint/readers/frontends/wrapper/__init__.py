"""What the Python and the C++ front end share, so that a wrapper means the same in either language.

- A `Reading` (`reading.py`) is one pass over one wrapper. It has the graph's builder, and the one way to *give up* on
  something that is not modelled, which is always counted as a skip.
- `ControlFlow` (`flow.py`) runs branches and loops whose conditions are not known, and *merges* the values that a
  variable may have afterwards.
- `tensors.py` has the operations on tensors and streams that both languages spell as calls of torch's runtime.

An *unknown value* is a `Tensor` with no shape. Making one is not giving up: it changes nothing that is known, and any
verdict that rests on it comes out unknown.
"""
