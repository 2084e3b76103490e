"""Runs commands that compile with the real torch on the mock GPU."""

import os
import subprocess
import sys

import pytest
from commands import PATIENCE_SECONDS

from tritonlint.capture.no_gpu.requirements import MockUnavailable, check_installation

# Source that makes Inductor forget the mask of every pointwise kernel.
DROP_MASK = """
def drop_mask(triton):
    write = triton.TritonKernel.codegen_kernel
    def write_without_mask(*args, **kwargs):
        return write(*args, **kwargs).replace("xmask = xindex < xnumel", "xmask = tl.full([XBLOCK], True, tl.int1)")
    triton.TritonKernel.codegen_kernel = write_without_mask
"""


def run_module(*arguments, cwd, **variables):
    """Run `python -m ARGUMENTS` with an Inductor cache of its own. Skip the test where the mock cannot work."""
    try:
        check_installation()
    except MockUnavailable as error:
        pytest.skip(str(error))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "TORCH"))}
    environment |= {"TORCHINDUCTOR_CACHE_DIR": str(cwd / "cache"), **variables}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
