"""A seeded generator of small programs in which operators meet, since most miscompilations need two or three at once.

  step      a line or two of PyTorch with blanks, such as `{a}.{amax|amin}({d})`. `steps` lists them, in families
  field     a blank, which `fields` fills to fit the tensor at hand: a dimension, an index, another operand
  chain     inputs, one step that it is about, and a few random steps before and after it (`chains`)
  program   several chains that share nothing, compiled as one graph, which costs less than a graph for each
  round     as many programs as it takes to make a chain about every step (`rounds`)

Each chain is run on the CPU while it grows (`trial`), so a program is valid in eager mode, and its results do not hang
on rounding. That needs torch, so only workers import `chains`, `fields` and `trial`.
"""
