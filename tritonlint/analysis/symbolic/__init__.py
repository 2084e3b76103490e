"""The prover's builder: it runs a kernel at one launch over terms, and records its accesses for the rules.

A block is represented by one term, which is its value in an arbitrary lane of an arbitrary program:

    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)      x * XBLOCK + lane0
    tl.load(in_ptr0 + xindex, xindex < 1000)                       a load at that offset, under that mask

Terms:
  lane variable  a position along one axis. Blocks that broadcast together share it.
  data           a value that comes from memory. An integer becomes a variable; a float is opaque.
  observed       Integers are exact until an address, a comparison, a division or a cast depends on them. There they
                 get a `wrap`, unless they are seen to fit their type.
  flow           what holds where a statement runs: its branches and loops, and the asserts before it.
  round          one pass through a loop's body. The body is run for an arbitrary one.
  sink           a value that leaves its lane other than by a store.
  summary        the prover's short version of a library function whose values it has no use for.

`run.py` is the way in, and `record.py` has what comes out. `core.language.builder` lists the operations.
"""
