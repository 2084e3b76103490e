"""Triton's language, stated once. This front end reads a kernel, and a builder gives its operations a meaning.

The front end decides all that Triton's own decides when it compiles: what each name is, which values are constexprs,
each result's type and shape, and what is refused. What is left are operations on typed blocks of one shape, which it
hands to a builder. `analysis.symbolic` builds terms of them, `values.evaluate.kernel` builds numpy arrays, and
`values.compare.proof` numbers them. For `y = x[:, None] + 1`, with `x` 8 int64 values, the builder is asked for

    reshape(x, [8, 1])    constant(1, int64)    broadcast(that constant, [8, 1])    binary("+", those two)

Terms:
  block      a value at run time, with an element type and a shape. A scalar is a block whose shape is ().
  lane       one element of a block.
  handle     what a builder makes of a block. The front end carries it and never looks into it.
  constexpr  a value that is known when the kernel is compiled. It is a term if it depends on a tuned block size.
  setting    one choice of the tuned block sizes.
  dialect    the range of Triton's releases that may compile the kernel.
  refusal    something that Triton will not compile.
  path       a builder's note of which programs reach a statement.
  census     the check that each access in the kernel's text was met, or is ruled out by constexprs.

Start at `interpreter.py`. `builder.py` has the operations, and `library/` has the functions that kernels call.
"""
