"""Shows that a load has no live lane in the program that selects its result."""

from typing import Any

from tritonlint.rules.repro.runtime.recording import run_program
from tritonlint.rules.repro.runtime.verdicts import Verification


def check_dead_load(entry: Any, program: list[int], parameter: str) -> Verification:
    for fill in (0, 1):  # a mask may follow loaded values
        if lanes := run_program(entry, program, fill)[0]:
            return "not-reproduced", f"{len(lanes)} elements of program {tuple(program)} load from {parameter} here"
    return "confirmed", f"no element of program {tuple(program)} loads from {parameter} here"
