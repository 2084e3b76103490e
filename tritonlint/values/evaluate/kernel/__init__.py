"""The evaluator's builder: it runs a kernel on numpy arrays, for many programs at once.

With XBLOCK = 4, a batch of the programs 0 and 1 computes `tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)` as

    [[0], [4]] + [[0, 1, 2, 3]] = [[0, 1, 2, 3], [4, 5, 6, 7]]

Terms:
  batch     some programs of a launch, which run in step. Where they part ways, each way runs for its own programs.
  active    the programs of the batch that reach the current statement.
  poison    marks the lanes whose value nothing determines, such as those read from unwritten memory.
  sources   has one bit for each input of the graph that a value depends on.
  data      a value that depends on an input, and not only on positions and constants.
  tape      a record of each operation's operands, kept only while a difference is being explained.
  stand-in  a made-up smooth function in the place of a pure one that is not modelled.

`run.py` is the way in. `core.language.builder` lists the operations. What cannot be evaluated raises Unevaluated.
"""
