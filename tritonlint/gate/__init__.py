"""Fail only on what got worse: baselines, comparisons of two runs, and linting what a program compiles."""
