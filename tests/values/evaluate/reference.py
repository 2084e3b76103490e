"""What Triton's interpreter and torch give for the cases. From tests/: python -m values.evaluate.reference FOLDER"""

import copy
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import torch
from values.evaluate import cases

from tritonlint.core.language.library.operations import OPERATIONS


def kernel_result(path, types, body):
    path.write_text(cases.source(body))
    out = torch.full((cases.COUNT,), -7.0, dtype=torch.float64)
    try:
        runpy.run_path(str(path))["kernel"][(cases.PROGRAMS,)](*map(torch.from_numpy, cases.inputs(types)), out)
    except Exception as error:
        return repr(error)
    return out.numpy()


def as_torch(value):
    if isinstance(value, list):
        return list(map(as_torch, value))
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def operator_result(name, args, keywords):
    result = getattr(torch.ops.aten, name)(*as_torch(copy.deepcopy(args)), **keywords)
    return [each.numpy() for each in (result if isinstance(result, tuple) else [result])]


def function_result(name):
    """How many operands it takes, and its values."""
    name = cases.TORCH_NAMES.get(name, name)
    function = getattr(torch, name, None) or getattr(torch.special, name, None)
    for count in (1, 2) if function and name not in ("remainder", "ldexp") else ():
        try:
            return count, function(*(torch.from_numpy(cases.floats(200 + at)[:200] * 2) for at in range(count))).numpy()
        except TypeError:
            continue
    return None


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    results = {
        "kernels": {
            name: kernel_result(folder / f"k{at}.py", *cases.KERNELS[name]) for at, name in enumerate(cases.KERNELS)
        },
        "operators": [operator_result(*call) for call in cases.OPERATOR_CALLS],
        "functions": {name: result for name in OPERATIONS if (result := function_result(name))},
    }
    (folder / "results").write_bytes(pickle.dumps(results))
