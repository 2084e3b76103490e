"""Everything that runs inside a user's process: it collects what the program compiles and launches, for linting later.

`tritonlint run`, `sweep` and the pytest plugin start a capture. `startup` installs the hooks, and has child processes
do the same through `boot/sitecustomize.py`. `mirror` copies Inductor's output with its `user_names`, `launches`
records the launches of hand-written kernels, `compiled` follows the functions that Dynamo compiles, `events` notes
what happened to them, and `no_gpu` stands in for a GPU.

  capture  the settings of all this: which folders receive the code, and which GPU to mock
  inbox    such a folder; many processes deliver files to it, while one may take them out
  hook     a function of torch or Triton that is wrapped, at the moment when the user imports its module

The process may be another interpreter's, without tritonlint's dependencies. So import only the standard library here,
and torch or Triton only once the user has.
"""
