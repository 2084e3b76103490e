"""Follows the functions that `torch.compile` is given: what became of them, and whether they agree with eager mode.

`frames` hooks Dynamo, and notes the events of the statement of coverage under each function's `names`. With
`--values` it also hands each of the `graphs` to `against_eager`.

  function  what the user compiled. The frames that resume it after a graph break count as the same function
  graph     one FX graph that Dynamo made of it, and gave to the backend
"""

from __future__ import annotations

import functools

from tritonlint.capture import events, settings
from tritonlint.capture.no_gpu import unknown
from tritonlint.capture.patching import after_import


@functools.cache
def install() -> None:
    from tritonlint.capture.compiled import frames

    unknown.listeners.append(_note_read)
    after_import("torch._dynamo", frames.watch_dynamo)
    after_import("torch._inductor.output_code", frames.watch_inductor)


def _note_read(read: unknown.HostRead) -> None:
    if settings.current().coverage:
        at = {"path": read.path, "line": read.line, "code": read.source}
        events.note("unknown-read", at=at, kind=read.kind, reason=read.cause)
