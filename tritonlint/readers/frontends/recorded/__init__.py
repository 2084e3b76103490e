"""Reads the launches that `tritonlint run` recorded, and Triton source that has no launch."""
