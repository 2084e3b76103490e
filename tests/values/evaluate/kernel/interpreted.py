"""Runs the bodies in Triton's interpreter.

From tests/: TRITON_INTERPRET=1 python -m values.evaluate.kernel.interpreted FOLDER
"""

import pickle
import runpy
import sys
from pathlib import Path

import torch
from installed import TRITON_RELEASE
from values.evaluate.kernel import bodies


def result_of(path, types, body):
    """Returns the output as an array, or the error as text."""
    path.write_text(bodies.source(body))
    out = torch.full((bodies.COUNT,), -7.0, dtype=torch.float64)
    try:
        runpy.run_path(str(path))["kernel"][(bodies.PROGRAMS,)](*map(torch.from_numpy, bodies.inputs(types)), out)
    except Exception as error:
        return repr(error)
    return out.numpy()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = {name: result_of(folder / f"k{at}.py", *case) for at, (name, case) in enumerate(bodies.KERNELS.items())}
    (folder / "results").write_bytes(pickle.dumps((TRITON_RELEASE, results)))
