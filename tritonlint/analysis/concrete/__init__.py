"""Runs the integers of a recorded launch on numbers, to decide what the prover has left unknown.

The prover reasons about an arbitrary lane, so it cannot follow a binary search or tell whether a table repeats a value.
This builder runs every program on the values that were recorded. It computes no float, and so takes little time:

    slot = tl.load(slots + tl.program_id(0))          [2, 5, 0, -1], one for each program
    tl.store(cache + slot * 64 + tl.arange(0, 64), v)   the parts [128, 320, 0, -64] and [0, ..., 63], never added up

Unlike the evaluator in `values`, it keeps integers exact so as to see them wrap, goes on where a value is not known,
and holds an address as a sum of parts, so that a tile of 128 by 128 costs 256 elements.

Terms:
  part       one summand of an integer block, or one factor of a mask. It varies along only some of the axes.
  cause      the reason why a lane's value is not known. Each is numbered, and a lane holds that number.
  box        the programs that run in step, as one range on each axis of the grid.
  touch      the addresses of one access, kept for a storage that the launch writes.
  meeting    two programs, or two lanes, that touch one address which one of them writes.
  schedule   some programs, run one after another. A GPU may run them in that order, so a fault in it is real.

`launch.py` is the way in, and `results.py` has what comes out. Only that module may be imported without numpy.
"""
