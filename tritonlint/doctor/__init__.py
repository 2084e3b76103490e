"""Find mismatches between the driver, the GPU, torch's CUDA, Triton's ptxas and a cache's binaries."""

from tritonlint.doctor.facts import Problem
from tritonlint.doctor.machine import check_machine

__all__ = ["Problem", "check_machine"]
