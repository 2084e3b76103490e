"""Compiles a kernel for a given signature, as Inductor does, and finds the line that Triton refuses."""

import linecache
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError

from tritonlint.rules.repro.runtime.verdicts import Verification, gist

FAULT_MARK = "# <- the fault"


def compile_kernel(
    kernel: Any, signature: dict[str, str], constants: dict[str, Any], hinted: Sequence[str] = (), target: Any = None
) -> Any:
    """Compile with the declared types. The parameters in `hinted` are promised to be multiples of 16."""
    hints = {(list(signature).index(name),): [["tt.divisibility", 16]] for name in hinted}
    source = ASTSource(kernel, signature, constants, hints or None)
    return triton.compile(source, target=target, options={"sanitize_overflow": False})


@contextmanager
def diagnostics_into(lines: list[str]) -> Iterator[None]:
    """Collect what is written to the process's stderr, the only place where Triton's later stages name a line."""
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += file


def refusals(error: BaseException | None, diagnostics: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the code that Triton blames, at each level of calls, with the reason."""
    reason = gist(error).removeprefix("CompilationError: ") if error else ""
    while error is not None:
        if isinstance(error, CompilationError) and error.src and hasattr(error.node, "lineno"):
            # For a block, only its header is blamed, unless the fault is in a value that a loop carries.
            whole_loop = "oop-carried" in reason and type(error.node).__name__ in ("For", "While")
            is_block = hasattr(error.node, "body") and isinstance(error.node.body, list)
            last = error.node.lineno if is_block and not whole_loop else error.node.end_lineno
            yield "\n".join(error.src.splitlines()[error.node.lineno - 1 : last]), reason
        error = error.__cause__
    for line in diagnostics:
        if found := re.match(r'(?:loc\(")?(.+?\.py)"?:(\d+):\d+\)?: error: (.*)', line):
            yield linecache.getline(found[1], int(found[2])), found[3][:300]


def check_compile(
    kernel: Any, signature: dict[str, str], constants: dict[str, Any], capability: int | None, about_a_name: bool
) -> Verification:
    """Confirm that Triton refuses the marked line: for an undefined name if `about_a_name`, else for another fault."""
    if capability is None:
        major, minor = torch.cuda.get_device_capability() if torch.cuda.is_available() else (9, 0)
        capability = 10 * major + minor
    compiler = f"Triton {triton.__version__} (sm_{capability})"
    diagnostics: list[str] = []
    try:
        with diagnostics_into(diagnostics):
            compile_kernel(kernel, signature, constants, target=GPUTarget("cuda", capability, 32))
    except Exception as error:
        blamed = list(refusals(error, diagnostics))
        for code, reason in blamed:
            # What the installed release lacks is no fault of a kernel that was written for another.
            is_missing_here = re.search(r"module '.*' has no attribute|missing a required argument", reason)
            if FAULT_MARK in code and about_a_name == ("is not defined" in reason) and not is_missing_here:
                return "confirmed", f"{compiler} refuses this line: {reason}"
        code, reason = blamed[0] if blamed else ("", gist(error))
        place = f" at `{code.strip().splitlines()[0][:80]}`" if code.strip() else ""
        return "not-run", f"{compiler} stops for another reason{place}: {reason}"
    return "not-reproduced", f"{compiler} compiles the kernel"
