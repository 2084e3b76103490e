"""Runs short scripts without a GPU, and prints each one's exit status and output as JSON.

With TRITON_INTERPRET=1 their kernels are interpreted. Otherwise they are compiled, and not launched.
"""

import contextlib
import io
import json
import os
import runpy
import sys
from collections import defaultdict

import torch
import triton
from triton.backends.compiler import GPUTarget

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
compile_for = triton.compile


def on_this_machine(make):
    return lambda *sizes, device=None, **options: make(*sizes, device="cpu" if INTERPRETED else "meta", **options)


def compiled(source, target=None, options=None):
    ir = compile_for(source, target=target or GPUTarget("cuda", 90, 32), options=options).asm["ttir"]
    print(f"asserts: {ir.count('tt.assert')}")
    return defaultdict(lambda: lambda *arguments: None)


def device_assert(claim, message="", **_):
    if not (claim.handle.data.all() if hasattr(claim, "handle") else claim):
        raise RuntimeError(f"device-side assert: {message}")


def outcome(path):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            runpy.run_path(path, {"device_assert": device_assert})
        except SystemExit as stop:
            return stop.code, output.getvalue()
    return 0, output.getvalue()


from torch._inductor.runtime import triton_helpers  # noqa: E402, F401  before torch is patched

torch.zeros, torch.ones = on_this_machine(torch.zeros), on_this_machine(torch.ones)
torch.cuda.synchronize = lambda: None
triton.compile = (lambda source, **_: source) if INTERPRETED else compiled
if INTERPRETED:
    triton.compiler.ASTSource = lambda kernel, *_: kernel
print(json.dumps([outcome(path) for path in sys.argv[1:]]))
