"""The functions that kernels call. Each is one entry, which serves every builder.

An entry is one of three things:
  a row of `operations.py`     a mathematical function, with its rules for types, ranges and values;
  a `def` in `standard.py`     a function that Triton can express, written in Triton;
  a decorated Python function  anything else. It checks its arguments, and calls the builder's operations.

An entry takes Triton's own parameters under Triton's names. It must not drop an argument that it does not understand:
it raises Unsupported, or tells the builder with `give_up` or `hint`. `catalogue.py` gathers the entries.
"""
