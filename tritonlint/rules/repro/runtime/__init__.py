"""The code that scripts are made of. `parts` copies into a script the definitions that it needs, with their comments.

These modules share one namespace in a script, so each top-level name is unique across them. A function named
`check_...` is one experiment, and returns a status with a sentence that says what was seen.

  verdicts                  how a script starts and ends
  stubs, blocks, softmax    what a rewritten kernel calls in place of accesses, block pointers and changed helpers
  probes, recording, lanes  what such a kernel logs, the log itself, and the experiments that read it
  compiling, launching      experiments on Triton's compiler and on its launcher
  full_size                 experiments with the unmodified kernel on real tensors
  wrappers, tracing         experiments that run the wrapper, without and with its kernels
  real_wrappers             how to run a wrapper with Inductor itself, for experiments on its values
  devices                   the experiment on the current device and stream
"""
