"""Records the launches of `@triton.jit` functions as JSON. docs/own-kernels.md describes the format."""

from __future__ import annotations

import functools

from tritonlint.capture.patching import after_import


@functools.cache
def install() -> None:
    from tritonlint.capture.launches import hooks

    after_import("triton.runtime.jit", hooks.watch_jit)
    after_import("triton.runtime.interpreter", hooks.watch_interpreter)
    after_import("triton.compiler.compiler", hooks.watch_compiled)
