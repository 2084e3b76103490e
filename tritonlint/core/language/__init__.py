"""Triton's language: its names, its releases and its functions."""
