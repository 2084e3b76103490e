"""Runs the candidates for the default sweep on a GPU, against eager mode and under coverage.py.

    python benchmarks/default_set/measure.py FOLDER SECONDS JOBS

The candidates are the generator's series 0, as far as the time allows. FOLDER gets a file for each, from which
choose.py chooses. Without a GPU, start it with `tritonlint run --no-gpu --`.
"""

from __future__ import annotations

import functools
import linecache
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

import coverage
import msgspec

from tritonlint.capture.patching import wrap
from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.sweep.generate.program import Composed
from tritonlint.sweep.generate.rounds import programs_per_round

ROUNDS_UNDER_COVERAGE = 3  # later ones run faster, and are candidates only if they show a fault
MOST_ROUNDS = 30
BRANCHES_FILE = "branches.json"


class Measured(msgspec.Struct):
    number: int
    program: Composed
    seconds: float = 0  # of CPU time to compile, without Triton's own compiler, which a sweep does not run
    arcs: dict[str, list[tuple[int, int]]] = {}  # by file: each pair of lines between which control passed
    wrong: dict[str, str] = {}  # how each tensor differs from eager mode's
    failure: str | None = None
    is_valid: bool = True  # in eager mode


seconds_in_triton = [0.0]


def prepare() -> None:
    import triton
    from torch._inductor import config

    def timed(original: Any, *args: Any, **kwargs: Any) -> Any:
        start = time.process_time()
        try:
            return original(*args, **kwargs)
        finally:
            seconds_in_triton[0] += time.process_time() - start

    wrap(triton, "compile", timed)
    config.compile_threads = 1
    config.triton.autotune_pointwise = False
    config.test_configs.max_mm_configs = 1


def tracer() -> coverage.Coverage:
    return coverage.Coverage(data_file=None, config_file=False, branch=True, include=["*/torch/_inductor/*"])


def tensors_after(text: str, program: Composed) -> dict[str, Any]:
    """Run a program, and return its inputs, their gradients and its outputs, by name."""
    text = text.replace("\nout = ", "\nout = results = ", 1)
    linecache.cache["program.py"] = (len(text), None, text.splitlines(keepends=True), "program.py")
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(text, "program.py", "exec", dont_inherit=True), scope)
    inputs = {name: scope[name] for chain in program.chains for name in chain.inputs}
    gradients = {f"{name}.grad": tensor.grad for name, tensor in inputs.items() if tensor.grad is not None}
    outputs = zip((name for chain in program.chains for name in chain.outputs), scope["results"], strict=True)
    return {name: tensor.detach().cpu() for name, tensor in (inputs | gradients | dict(outputs)).items()}


def differences(expected: dict[str, Any], actual: dict[str, Any]) -> dict[str, str]:
    import torch

    wrong = {}
    for name, tensor in expected.items():
        dtypes = {other.dtype for key, other in expected.items() if key[0] == name[0]}  # of the same chain
        relative = 0.04 if torch.bfloat16 in dtypes else 0.005 if torch.float16 in dtypes else 0.002
        if not tensor.is_floating_point():
            relative = 0
        typical = float(tensor.double().nan_to_num(0, 0, 0).abs().mean()) if relative and tensor.numel() else 0
        try:
            got = actual.get(name, torch.zeros_like(tensor))  # a gradient of zeros may be left out
            torch.testing.assert_close(got, tensor, rtol=relative, atol=relative * (typical + 0.01), equal_nan=True)
        except AssertionError as error:
            wrong[name] = " ".join(str(error).split())[:200]
    return wrong


def measure(folder: Path, number: int) -> None:
    import torch

    from tritonlint.sweep.generate.chains import generate

    measured = Measured(number, generate(0, number))
    text, traced = measured.program.text(), tracer()
    try:
        expected = tensors_after(text.replace("torch.compile(", "(lambda f, **_: f)("), measured.program)
    except Exception as error:
        measured.is_valid, measured.failure = False, repr(error)[:300]
    else:
        torch._dynamo.reset()
        start = time.process_time() - seconds_in_triton[0]
        if number < ROUNDS_UNDER_COVERAGE * programs_per_round():
            traced.start()
        try:
            measured.wrong = differences(expected, tensors_after(text, measured.program))
        except Exception as error:
            measured.failure = f"{type(error).__name__}: {error}"[:300]
        traced.stop()
        measured.seconds = time.process_time() - seconds_in_triton[0] - start
        data = traced.get_data()
        measured.arcs = {path.rpartition("/_inductor/")[2]: data.arcs(path) or [] for path in data.measured_files()}
    (folder / f"{number}.msgpack").write_bytes(msgspec.msgpack.encode(measured))
    try:
        torch.cuda.synchronize()
    except RuntimeError:  # after a crash on the GPU, this process can launch nothing more
        os._exit(1)


def list_branches(folder: Path) -> None:
    """Store every branch that Inductor has, as coverage.py counts them."""
    from coverage.python import PythonFileReporter

    from tritonlint.sweep.compiler import torch_folder

    inductor, branches = torch_folder() / "_inductor", {}
    for path in inductor.rglob("*.py"):
        reporter = PythonFileReporter(str(path), tracer())
        exits = reporter.exit_counts()
        first_lines = reporter.parser.multiline_map
        arcs = [arc for arc in reporter.arcs() if exits.get(arc[0], 0) > 1]
        branches[str(path.relative_to(inductor))] = {"branches": arcs, "first_lines": first_lines}
    (folder / BRANCHES_FILE).write_bytes(msgspec.json.encode(branches))


def main(folder: Path, seconds: float, jobs: int) -> None:
    import measure as importable  # a worker cannot find the functions of `__main__`

    folder.mkdir(exist_ok=True)
    deadline = time.monotonic() + seconds
    with IsolatedWorkers(jobs, prepare=importable.prepare, environment={"OMP_NUM_THREADS": "1"}) as workers:
        threading.Thread(target=list_branches, args=[folder]).start()
        task = functools.partial(importable.measure, folder.absolute())
        for number, result in workers.map(task, range(MOST_ROUNDS * programs_per_round()), seconds=90):
            if isinstance(result, WorkerLost):
                print(f"{number}: {result}", flush=True)
            if time.monotonic() > deadline:
                break


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
