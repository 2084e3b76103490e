"""Calls the operators of Liger, flash-linear-attention and Helion, forward and backward. Install the library first.

tritonlint run --no-gpu -- python benchmarks/libraries/calls.py LIBRARY SIZE [OPERATOR...]
python benchmarks/libraries/calls.py LIBRARY SIZE OPERATOR      on a GPU, to see what a finding does there

LIBRARY is liger, fla or helion. SIZE is ordinary, packed (with cu_seqlens), large or long.
"""

import importlib
import sys

import torch
from tensors import SIZES
from torch.utils._pytree import tree_leaves


def forward_and_backward(call) -> None:
    results = [each for each in tree_leaves(call()) if isinstance(each, torch.Tensor) and each.requires_grad]
    if results:
        torch.autograd.backward(results, [torch.zeros_like(each) for each in results])
    torch.cuda.synchronize()


def main(library: str, size: str, *names: str) -> int:
    operators = importlib.import_module(f"{library}_operators").operators(SIZES[size])
    failures = 0
    for name in names or operators:
        try:
            forward_and_backward(operators[name])
        except Exception as error:  # many have no backward, or refuse a size
            failures += 1
            print(f"{name}: {type(error).__name__}: {' '.join(str(error).split())[:160]}", file=sys.stderr)
    print(f"{len(names or operators) - failures} of {len(names or operators)} operators ran", file=sys.stderr)
    return int(bool(names and failures))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
