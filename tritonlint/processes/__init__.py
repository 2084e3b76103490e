"""Runs other processes, and makes sure that none of them outlives its use.

- `workers` calls Python functions in long-lived processes, with limits on time and memory. A worker that dies costs
  only the task that it was on, and is replaced.
- `commands` runs a program, either with a limit on time or in the foreground of the user's terminal.
- `signals` turns Ctrl-C, SIGTERM and SIGHUP into an exception, so that every `with` block cleans up after itself.

A process that may start others, as torch starts compilers, leads a process group of its own and is ended with it.
"""
