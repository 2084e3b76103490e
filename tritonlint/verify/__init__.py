"""Confirms findings by running them. This executes the input, so it happens only when the user asks for it.

A rule attaches **evidence** to each finding, and the evidence makes a **plan** (see `rules/repro`). `script` turns a
plan into a program that needs only torch and triton, and ends in "confirmed", "not-reproduced" or "not-run".

- `session` is `--verify`. It runs each script in the `worker`, or the kernel itself under the `sanitizer`.
- `repro` is `--emit-repro`, which only writes the scripts.
- `graphs` is `--values --verify` for the wrappers that have no finding yet.
- `values` is `diff --values --verify`, which runs `both_sides` of a difference.

Only the worker and the scripts import torch.
"""
