"""Finds mismatches between the driver, the GPU, torch's CUDA, Triton's ptxas and a cache's kernels.

The `facts` come from this `machine`, from a pasted `collect_env` report, or from a `cache`. `diagnosis` compares them
with the tables in `compatibility`, and `summary` prints the result. `probe` and `tiny_kernel` run as child processes.

  toolchain   the driver, the GPUs, torch and Triton of one machine
  ptxas       NVIDIA's assembler, which turns Triton's PTX into a cubin; Triton bundles its own
  capability  a GPU's architecture as one number: 90 for sm_90
  family      a major CUDA release; a driver loads the cubins of its own family and of older ones
  problem     a mismatch, with what to do about it
"""
