"""The generated programs of the default set, which benchmarks/default_set chooses.

They are stored whole, since the generator needs torch, and may draw other programs under another release.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from tritonlint.sweep.generate.program import Composed
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.kinds import Release

FILE = Path(__file__).with_name("composed.json")
# An option of Inductor that not every supported release has, with the first that does.
_FIRST_RELEASE = {
    "triton.use_tensor_descriptor": (2, 9),
    "expand_dimension_for_pointwise_nodes": (2, 9),
    "triton.native_matmul": (2, 10),
}


def stored() -> dict[str, Composed]:
    return msgspec.json.decode(FILE.read_bytes(), type=dict[str, Composed])


def store(programs: dict[str, Composed]) -> None:
    """Replace the set, with a line for each program."""
    lines = (msgspec.json.encode({name: program})[1:-1] for name, program in programs.items())
    FILE.write_bytes(b"{\n" + b",\n".join(lines) + b"\n}\n")


def composed(release: Release) -> Iterator[SweepProgram]:
    """Yield the programs whose options this release of torch has."""
    for name, program in stored().items():
        if all(_FIRST_RELEASE.get(option, release) <= release for option in program.options):
            yield SweepProgram(name, program.text(), runs_helpers=program.family == "guards-helpers")
