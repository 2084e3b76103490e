"""Works out which bytes each step of a program reads and writes, and in what order. The rules word the findings.

- A *use* (`history.py`) is one thing that an event does to a tensor: one load, store or atomic of a launch, one
  operand of an operator, or being returned. Its *role* (`core/aten`) says whether it reads or writes.
- A *lifetime* is one buffer's time in a storage. Inductor reuses storages, so one storage may have many.
- A *footprint* (`footprints.py`) is the bytes that a use touches, as a union of strided *boxes* (`boxes.py`).
- A *reach* (`reach.py`) finds the footprint of a kernel's access: at a glance if its address is a sum of *digits*
  (`digits.py`), and otherwise by cutting its lanes into *cells* in which the address is linear (`cells.py`).
- *Coverage* (`coverage.py`) is whether every byte that a use reads was written before it.
- *Leftovers* (`leftovers.py`) are copies of unwritten bytes, which are harmless if they reach no result. The model's
  *intent* (`intent.py`) is what its FX graph tells, such as that it asked for a `torch.empty`.
- A *worker* (`workers.py`) is the host, a stream or a collective. *Ordering* (`ordering.py`) is whether one use has
  finished before another starts, which the workers' vector *clocks* tell (`clocks.py`).
- A *block* (`allocator.py`) is a storage as the caching allocator sees it, which may go to an *heir* once it is freed.
- `results.py` and `contents.py` tell what is known of an operator's result, and of the integers in a buffer.
"""
