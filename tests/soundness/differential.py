"""Holds the verdicts and findings on generated cases against oracles that share no code with tritonlint.

From tests/: python -m soundness.differential COUNT [FIRST_SEED] [--jobs N] [--kinds KIND ...] [--show]
The seeds take the kinds in turn. Each disagreement is printed with its seed, and makes the exit status 1.
"""

import argparse
import gc
import multiprocessing
import sys
import traceback
from collections import Counter, defaultdict
from functools import partial

from soundness.graph_differential import GraphTrial
from soundness.kernel_differential import RecordTrial, Trial
from soundness.stream_differential import StreamTrial

KINDS = {
    "kernel": Trial,
    "record": RecordTrial,
    "program": GraphTrial,
    "program-cpp": partial(GraphTrial, in_cpp=True),
    "streams": StreamTrial,
    "streams-cpp": partial(StreamTrial, in_cpp=True),
}
_CASES_FOR_EACH_WORKER = 2000  # it is then replaced, so that its caches do not grow for hours
_CHUNK = 10


def run_case(kinds, seed):
    kind = kinds[seed % len(kinds)]
    try:
        trial = KINDS[kind](seed).check()
    except Exception:
        return seed, kind, Counter(cases=1), [traceback.format_exc()]
    return seed, kind, trial.counts, trial.complaints


def run_cases(kinds, seeds, jobs):
    if jobs == 1:
        yield from map(partial(run_case, kinds), seeds)
        return
    with multiprocessing.Pool(jobs, maxtasksperchild=_CASES_FOR_EACH_WORKER // _CHUNK) as pool:
        yield from pool.imap(partial(run_case, kinds), seeds, _CHUNK)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--jobs", "-j", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--show", action="store_true", help="print each case's text, and check nothing")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    if options.show:
        print(*(KINDS[options.kinds[seed % len(options.kinds)]](seed).text for seed in seeds), sep="\n")
        return False
    gc.set_threshold(100_000, 10, 10)  # the usual threshold costs a tenth of the time
    totals = defaultdict(Counter)
    for seed, kind, counts, complaints in run_cases(options.kinds, seeds, options.jobs):
        totals[kind].update(counts, disagreements=len(complaints))
        for complaint in complaints:
            print(f"seed {seed} ({kind}): {complaint}", flush=True)
    for kind, total in totals.items():
        print(f"{kind}: {', '.join(f'{count:,} {name}' for name, count in sorted(total.items()))}")
    return any(total["disagreements"] for total in totals.values())


if __name__ == "__main__":
    sys.exit(main())
