"""Run as a script: compile, load and launch one Triton kernel on the torch device that the argument names."""

import os
import sys

import torch

# Inductor prefers torch's own ptxas, where the wheel has one.
_TORCH_PTXAS = os.path.join(os.path.dirname(torch.__file__), "bin", "ptxas")
if os.access(_TORCH_PTXAS, os.X_OK):
    os.environ.setdefault("TRITON_PTXAS_PATH", _TORCH_PTXAS)

import triton  # noqa: E402
import triton.language as tl  # noqa: E402


def count_up(out: tl.tensor) -> None:
    lanes = tl.arange(0, 32)
    tl.store(out + lanes, lanes)


def main(device: str) -> None:
    if device != "cpu":  # "cpu" is for Triton's interpreter
        torch.cuda.set_device(device)
    out = torch.empty(32, dtype=torch.int32, device=device)
    triton.jit(count_up)[(1,)](out)
    if out.tolist() != list(range(32)):
        sys.exit("the kernel ran, but wrote wrong values")


if __name__ == "__main__":
    main(sys.argv[1])
