"""Compares wrappers with their graphs, in workers that import torch and have limits on time and memory."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from tritonlint import limits
from tritonlint.processes.workers import IsolatedWorkers, WorkerLost
from tritonlint.results import InputError
from tritonlint.value_verdicts import GraphVerdict
from tritonlint.values.compare.comparing import RECURSION_LIMIT, Asked
from tritonlint.values.compare.wrappers import WrapperText
from tritonlint.values.reference import ADVICE

# No GPU is touched, and several workers do not fight for the cores.
_ENVIRONMENT = {"CUDA_VISIBLE_DEVICES": "", "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Subject(NamedTuple):
    wrapper: WrapperText
    forwards: tuple[WrapperText, ...] = ()  # of a backward graph, those that may have fed it, the likeliest first


def reference_workers(count: int) -> IsolatedWorkers:
    environment = _ENVIRONMENT | (_ONE_THREAD if count > 1 else {})
    return IsolatedWorkers(count, prepare=prepare, environment=environment, memory_bytes=limits.REFERENCE_BYTES)


def check_graphs(
    subjects: Sequence[Subject], asked: Asked, jobs: int, workers: IsolatedWorkers | None = None
) -> Generator[tuple[int, GraphVerdict]]:
    """Yields the position of each subject with its verdict, as they finish.

    A caller that asks again and again keeps its own `reference_workers`, so that torch is imported once.
    """
    if not subjects:
        return
    with nullcontext(workers) if workers else reference_workers(min(jobs, len(subjects))) as pool:
        tasks = list(enumerate(subjects))
        for (position, _), result in pool.map(partial(_check, asked), tasks, seconds=limits.REFERENCE_SECONDS):
            yield position, _of_lost_worker(result) if isinstance(result, WorkerLost) else result


def prepare() -> None:
    try:
        import torch  # noqa: F401
    except Exception as error:  # a broken installation raises all kinds
        raise InputError(f"--values needs torch, which cannot be imported: {type(error).__name__}: {error}") from None
    import tritonlint.values.reference.graph_pair  # noqa: F401

    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    warnings.simplefilter("ignore")


def _check(asked: Asked, task: tuple[int, Subject]) -> GraphVerdict:
    from tritonlint.values.reference.graph_pair import check_graph

    return check_graph(*task[1], asked)


def _of_lost_worker(lost: WorkerLost) -> GraphVerdict:
    if lost.status is None:
        reason = f"comparing it takes more than {limits.REFERENCE_SECONDS} s: {ADVICE}"
    else:
        reason = f"the worker that was running its graph ended with {lost.cause}"
    return GraphVerdict.unknown(reason, may_change=True)
