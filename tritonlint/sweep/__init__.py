"""`tritonlint sweep`: compiles many programs on the mock GPU, into a folder that can be linted and compared.

`selection` picks the `programs`. `session` finds those that the `folder` does not hold yet, and has a `worker` compile
each into a cache of its own. So an interrupted sweep resumes, and two sweeps can be compared program by program.

  program   a named script that compiles something: a shipped one, or a user's
  kind      a shipped program that makes Inductor write one kind of kernel or wrapper
  variant   a size, a layout and a mode at which each shipped operator is compiled
  compiler  the torch, Triton, GPU and options of a sweep, which must not change while it is resumed
  record    a program's `program.json`: its graphs, or why it failed
"""
