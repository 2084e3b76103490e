"""Measures which branches of torch/_inductor each candidate for the default sweep takes, with coverage.py.

    python benchmarks/default_set/measure.py FOLDER [ROUNDS]

The candidates are the first ROUNDS rounds of the generator's series 0. The hand-written programs are measured too,
since the generated ones are chosen for what they add. FOLDER gets a file for each, and a second run resumes.
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

import coverage
import msgspec

from tritonlint.sweep import worker
from tritonlint.sweep.compiler import installed_compiler
from tritonlint.sweep.generate.program import Composed
from tritonlint.sweep.generate.rounds import programs_per_round
from tritonlint.sweep.programs import SweepProgram
from tritonlint.sweep.programs.crossing import crossed
from tritonlint.sweep.programs.kinds import kinds


class Measured(msgspec.Struct):
    name: str
    composed: Composed | None  # None for a hand-written program
    failure: str | None
    seconds: float  # of CPU time, under coverage.py
    arcs: dict[str, list[tuple[int, int]]]  # by file: each pair of lines between which control passed


def measure(folder: Path, tracer: coverage.Coverage, program: SweepProgram, composed: Composed | None = None) -> None:
    """Measure one program. If a generated one does not compile, measure its halves too."""
    file = folder / f"{program.name}.msgpack"
    if not file.exists():
        with tempfile.TemporaryDirectory() as root:
            Path(root, program.name).mkdir()
            start = time.process_time()
            with tracer.collect():
                failure = worker.compile_program(program, Path(root)).failure
            seconds = time.process_time() - start
        data = tracer.get_data()
        arcs = {path: data.arcs(path) or [] for path in data.measured_files()}
        data.erase()
        file.write_bytes(msgspec.msgpack.encode(Measured(program.name, composed, failure, seconds, arcs)))
        print(f"{program.name}: {seconds:.1f} s {failure or ''}", flush=True)
    if composed and len(composed.chains) > 1 and msgspec.msgpack.decode(file.read_bytes(), type=Measured).failure:
        middle = len(composed.chains) // 2
        for letter, chains in (("a", composed.chains[:middle]), ("b", composed.chains[middle:])):
            half = msgspec.structs.replace(composed, chains=chains)
            measure(folder, tracer, SweepProgram(program.name + letter, half.text()), half)


def main(folder: Path, rounds: int) -> None:
    folder.mkdir(exist_ok=True)
    compiler = installed_compiler("h100", {})
    inductor = "*/torch/_inductor/*"
    tracer = coverage.Coverage(data_file=None, config_file=False, branch=True, include=[inductor])
    with tracer.collect():  # so that what runs on import counts for the first program
        worker.prepare(compiler.gpu, compiler.config, with_probes=False)
    from tritonlint.sweep.generate.chains import generate  # it imports torch, which must come after the mock GPU

    for program in [*kinds(compiler.release), *crossed(full=False)]:
        measure(folder, tracer, program)
    for number in range(rounds * programs_per_round()):
        composed = generate(0, number)
        measure(folder, tracer, SweepProgram(f"composed-{composed.family}-{number}", composed.text()), composed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 2)
