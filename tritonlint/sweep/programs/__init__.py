"""The programs of a sweep. Each is text, so that listing them needs no torch and a finding can print its own."""

from __future__ import annotations

from typing import NamedTuple


class SweepProgram(NamedTuple):
    name: str  # also the name of its folder
    source: str  # a script that compiles something
    file: str | None = None  # the user's file that `source` is; None for a shipped program
    function: str | None = None  # what to call once `source` has run
    excerpt: str | None = None  # what to show in place of all of `source`
    # Whether AOTAutograd's cache is on. It costs time, and only a program that compiles a function again reads it.
    compiles_again: bool = False
    runs_helpers: bool = False  # whether the mock computes it with torch's own `triton_helpers`
