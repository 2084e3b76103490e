"""Labels programs on a GPU, and asks tritonlint about each. `table.py` adds the answers up.

    python benchmarks/gpu_labels/label.py OUT --seed 1 --seconds 500
    python benchmarks/gpu_labels/label.py OUT --scripts FOLDER

The programs come from the sweep's generator, or are the scripts in a folder. A script calls `torch.compile(f)(...)` on
tensors, and may then run a backward pass. Each gets a line of OUT/answers.jsonl, with three answers:

  gpu    the label: whether the compiled program gives the results of eager mode. It is `aliased` if only the memory
         of an output is wrong, `raised` or `timed out` if there are no results, and `invalid` if eager mode raises
  cache  what `tritonlint --values` says of the cache that this left. `--verify` tries the errors
  mock   what `tritonlint run --no-gpu --values` says of the script

Unless all three say that it is right, its script and both caches stay in OUT.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import in_workers
from table import row_of

from tritonlint.engine.options import Options
from tritonlint.engine.run import lint
from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.results import Finding, Verification
from tritonlint.rules.repro.plan import Unstageable
from tritonlint.values.lint.run import with_values
from tritonlint.values.reference.checking import reference_workers
from tritonlint.verify.script import script_for
from tritonlint.verify.worker import ScriptWorker

SECONDS = 45  # for one program in one worker
MOST_VERIFIED = 3  # errors of one program


def programs(arguments: argparse.Namespace, job: int, worker: IsolatedWorkers) -> Iterator[tuple[str, str]]:
    """Yield the names and the texts of one job's share."""
    if arguments.scripts:
        paths = sorted(arguments.scripts.glob("*.py"))[job :: arguments.jobs]
        yield from ((path.stem, path.read_text()) for path in paths)
        return
    for number in itertools.count(job, arguments.jobs):
        with suppress(WorkerLost):
            for part, text in enumerate(worker.call(in_workers.generated, arguments.seed, number, seconds=SECONDS)):
                yield f"p{arguments.seed}_{number}_{part}", text


def label_on(gpu: ScriptWorker, script: Path) -> dict[str, str]:
    try:
        label, detail, is_healthy = gpu.call(in_workers.label, script, seconds=SECONDS)
    except WorkerLost as lost:
        return {"label": "timed out" if lost.status is None else "raised", "detail": str(lost)}
    if not is_healthy:
        gpu.stop()
    return {"label": label, "detail": detail}


def failure_on(mock: IsolatedWorkers, script: Path) -> str | None:
    try:
        return mock.call(in_workers.run_on_mock, script, seconds=SECONDS)
    except WorkerLost as lost:
        return str(lost)


def answer_on(cache: Path, reference: IsolatedWorkers, gpu: ScriptWorker | None = None) -> dict[str, list]:
    """Lint a cache with `--values`. Given a GPU, try the first few errors on it."""
    paths, options = [str(cache)], Options(explains_crashes=False)
    report = with_values(lint(paths, options), paths, options, workers=reference)
    errors = [finding for finding in report.findings if finding.severity == "error"]
    tried = [verified(finding, gpu) for finding in errors[:MOST_VERIFIED]] if gpu else []
    return {
        "values": [[found.against, found.verdict, found.reason] for found in report.values or ()],
        "errors": [[finding.rule, finding.message] for finding in errors],
        "verified": [[result.status, result.detail] for result in tried],
        "skipped": [skip.reason for skip in report.skipped],
    }


def verified(finding: Finding, gpu: ScriptWorker) -> Verification:
    try:
        return gpu.run(script_for(finding).text, SECONDS)
    except Unstageable as error:
        return Verification("not-run", str(error))


def work(arguments: argparse.Namespace, job: int) -> None:
    """Take one program after another through the same three processes, since each takes seconds to start."""
    end = time.monotonic() + arguments.seconds
    mock = IsolatedWorkers(prepare=in_workers.start_mock, environment={"CUDA_VISIBLE_DEVICES": ""})
    with ScriptWorker({}) as gpu, mock, reference_workers(1) as reference:
        for name, text in programs(arguments, job, gpu):
            if time.monotonic() > end:
                return
            folder = arguments.out.absolute() / name
            for cache in ("cache", "mock"):
                (folder / cache).mkdir(parents=True)
            script = folder / "program.py"
            script.write_text(text)
            on_gpu = label_on(gpu, script)
            answers = {"name": name, "gpu": on_gpu}
            if on_gpu["label"] not in ("invalid", "timed out"):
                answers["cache"] = answer_on(folder / "cache", reference, gpu)
                failure = failure_on(mock, script)
                answers["mock"] = {**answer_on(folder / "mock", reference), "failure": failure}
            with open(arguments.out / "answers.jsonl", "a") as file:
                file.write(json.dumps(answers) + "\n")
            if row_of(answers) == ("right", "same", "same"):
                shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a new folder")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--seed", type=int, help="of the sweep's generator")
    source.add_argument("--scripts", type=Path, help="a folder of scripts")
    parser.add_argument("--seconds", type=float, default=500, help="after which no further program is started")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with ProcessPoolExecutor(arguments.jobs) as pool:
        list(pool.map(partial(work, arguments), range(arguments.jobs)))


if __name__ == "__main__":
    main()
