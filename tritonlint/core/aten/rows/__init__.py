"""The rows of the operator table, by subject. `core/aten/row.py` says what each field means.

The table covers what Inductor falls back to, calls as an extern kernel or has a C shim for in torch 2.0 to 2.16, and
the common operators that `mode="lite"` and disabled lowerings leave to torch. To add one, give its name to a row that
agrees with it or write a new row, and run `pytest tests/core/aten`, which prints the signature that torch declares.
"""
