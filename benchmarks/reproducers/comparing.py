"""What the reproducers of generated programs share. docs/reference/bugs-found.md describes their faults.

Which faults of a file does the installed torch have?  tritonlint sweep --programs memory_faults.py -k memory_faults
Does one give a wrong result on this GPU?              python memory_faults.py NAME
"""

import copy
import sys

import torch
from torch.utils._pytree import tree_leaves

compares = False  # a sweep makes its own comparison


def main(programs):
    """Run the program that the command line names, and compare it with eager mode."""
    global compares
    compares = True
    programs[f"program_{sys.argv[1]}"]()


def check(function, *inputs, **settings):
    """Compile and call a function, with its backward pass if an input needs a gradient."""
    wanted = results(function, copy.deepcopy(inputs)) if compares else None
    found = results(torch.compile(function, **settings), inputs)
    if compares:
        wrong = sum(count_wrong(*pair) for pair in zip(found, wanted, strict=True))
        shared = "; a result shares memory that it should not" if storages(found) < storages(wanted) else ""
        print(f"{wrong:,} elements are wrong{shared}")


def results(function, inputs):
    """Return a call's outputs, its inputs and their gradients."""
    outputs = [output for output in tree_leaves(function(*inputs)) if output is not None]
    learned = [tensor for tensor in inputs if tensor.requires_grad]
    return [*outputs, *inputs, *(torch.autograd.grad(outputs[0].sum(), learned) if learned else ())]


def count_wrong(found, wanted):
    if not found.is_floating_point():
        return int((found != wanted).sum())
    tolerance = 1e-4 if found.element_size() > 2 else 1e-2
    return int((~torch.isclose(found, wanted, tolerance, tolerance / 10, equal_nan=True)).sum())


def storages(tensors):
    return len({tensor.untyped_storage().data_ptr() for tensor in tensors})


def floats(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).cuda()


def given(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device="cuda")


def positions(x):
    return torch.arange(x.shape[-1], device=x.device)
