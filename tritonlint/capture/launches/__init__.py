"""Records the launches of `@triton.jit` functions as JSON. docs/reference/json.md describes the format.

`hooks` sees a launch, and hands it to the kernel's `Recorder`. That binds the arguments (`calls`), passes over a launch
that it has seen before (`repeats`), and writes a `record` of any other, with its `values`, `tensors` and `sources`.
The integers in its tensors are its `contents`, which may be `addresses`. `compiling` asks whether Triton accepts it.
On the mock GPU, `evaluating` then computes the launch.

  launch  one `kernel[grid](...)` in the user's program
  call    what reaches the kernel's parameters under one config; an autotuned launch has a call for each config
  record  the JSON of one launch, with all of its calls
"""

from __future__ import annotations

import functools

from tritonlint.capture.patching import after_import


@functools.cache
def install() -> None:
    from tritonlint.capture.launches import hooks

    after_import("triton.runtime.jit", hooks.watch_jit)
    after_import("triton.runtime.interpreter", hooks.watch_interpreter)
    after_import("triton.compiler.compiler", hooks.watch_compiled)
