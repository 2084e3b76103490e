"""Evaluates graphs and kernels on numbers, with numpy. It walks the project's own IR and executes nothing."""
