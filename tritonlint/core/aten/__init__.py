"""What torch's operators do to memory, stated once for the front ends, dataflow and the evaluator.

Besides launching kernels, a wrapper calls operators: `extern_kernels.mm(a, b, out=c)`, or an ATen operator that
Inductor *falls back* to. The terms:

- A *row* (`row.py`) describes one operator: its parameters, what it does to each operand, and what it returns.
  The rows are in `rows/`, by subject, and `table.py` finds the one for a call.
- A *role* is what an operator does to one operand, such as reading it or writing all of it.
- *Binding* (`signatures.py`) names a call's arguments after the row's parameters and fills in the defaults, so that
  positional, keyword and C++ spellings of one call are equal.
- `shapes.py` and `integers.py` work out the results from the bound arguments.
- `calls.py` adds a call to a graph, and answers questions about one that is there.

An operator with no row, such as a custom one, may read, write or view any operand. Nothing is inferred from a part
of a name.
"""
