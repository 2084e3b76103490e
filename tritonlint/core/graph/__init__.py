"""A wrapper as data: the program that every front end builds and every analysis reads. It knows no syntax.

- A *size* (`sizes.py`) is a number, or an expression in the program's *symbols*, such as `64*s0`.
- A *storage* (`memory.py`) is one allocation, and its *extent* is how many elements it has. A *tensor* is a view of a
  storage, so aliases share a storage object. A tensor with no shape stands for any value that is not known.
- An *event* (`events.py`) is one step of the host, such as an allocation, a launch or a call of an operator. Its
  *scope* says what holds there: the device, the stream, and the branches and loops around it.
- A *graph* (`graph.py`) is the events in order. Front ends make one with a `Builder` (`builder.py`).
- A launch's *facts* (`facts.py`) are all that its kernel's analysis depends on: buffers, numbers, constants and grid.
- A storage is *spoiled* once something that is not modelled may have resized it. Its extent is then unknown.
"""
