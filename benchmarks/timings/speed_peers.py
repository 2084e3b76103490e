"""What tritonlint is measured against. Needs no GPU.

    python benchmarks/timings/speed_peers.py libcst|triton FOLDER

`libcst` parses every file. `triton` turns each kernel's own file into Triton IR, with no passes, and prints the CPU
seconds of that step alone: importing torch, Triton and the kernel is not counted.
"""

from __future__ import annotations

import ast
import re
import runpy
import sys
import tempfile
import time
from pathlib import Path


def parse_with_libcst(folder: Path) -> None:
    import libcst

    for path in folder.rglob("*.py"):
        libcst.parse_module(path.read_text())


def front_end_seconds(folder: Path) -> float:
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource, make_backend

    target = GPUTarget("cuda", 90, 32)
    backend = make_backend(target)
    options = backend.parse_options({"sanitize_overflow": False})
    functions, modules = backend.get_codegen_implementation(options), backend.get_module_map()
    seconds = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for path in folder.rglob("*.py"):
            text = path.read_text()
            if "async_compile" in text:
                continue
            (name,) = re.findall(r"def (triton_\w+)", text)
            signature = ast.literal_eval(re.findall(r"'signature': (\{.*?\})", text)[0])
            blocks = {parameter: 32 for parameter, kind in signature.items() if kind == "constexpr"}
            # The heuristics and the driver want a GPU; the front end does not.
            bare = Path(scratch, path.name)
            bare.write_text(re.sub(r"(?s)triton_helpers\.set_driver_to_gpu\(\)|@triton_heuristics.*?\n\)\n", "", text))
            kernel = runpy.run_path(str(bare))[name]
            start = time.process_time()
            context = ir.context()
            ir.load_dialects(context)
            backend.load_dialects(context)
            ASTSource(kernel, signature, blocks).make_ir(target, options, functions, modules, context)
            seconds += time.process_time() - start
    return seconds


if __name__ == "__main__":
    if sys.argv[1] == "libcst":
        parse_with_libcst(Path(sys.argv[2]))
    else:
        print(front_end_seconds(Path(sys.argv[2])))
