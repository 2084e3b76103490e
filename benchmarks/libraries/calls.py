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
    results = [leaf for leaf in tree_leaves(call()) if isinstance(leaf, torch.Tensor) and leaf.requires_grad]
    if results:
        torch.autograd.backward(results, [torch.zeros_like(result) for result in results])
    torch.cuda.synchronize()


def main(library: str, size: str, *names: str) -> int:
    operators = importlib.import_module(f"{library}_operators").operators(SIZES[size])
    chosen = names or operators
    failures = 0
    for name in chosen:
        try:
            forward_and_backward(operators[name])
        except Exception as error:  # many have no backward, or refuse a size
            failures += 1
            print(f"{name}: {type(error).__name__}: {' '.join(str(error).split())[:160]}", file=sys.stderr)
    print(f"{len(chosen) - failures} of {len(chosen)} operators ran", file=sys.stderr)
    return 1 if names and failures else 0  # only an operator that was asked for by name must run


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
