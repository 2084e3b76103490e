"""Seeded mutation fuzzer for the records of launches. Needs torch and Triton, to make its seeds.

    python tests/fuzz/fuzz_records.py --seconds N [--seed S]

It changes a record's values, structure, source and bytes. The first case of each cause of failure is saved, and the
exit status is 1.
"""

from __future__ import annotations

import argparse
import copy
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fuzz_lowering import edit, failure, on_hang

from tritonlint.capture.launches.record import describe

ODD = [
    *(None, True, 0, 1, -1, 3, 2**31, 2**63 - 1, -(2**63), 2**200, 0.5, [], {}, [0], [-1, 2**62], [[]]),
    *("", "x", "tl", "def", "a.b", "*fp16", "i8", "u64", "fp32", "constexpr", "int32", "bool", "complex64", "\n", "é"),
    {"kind": "function", "function": 0},
    {"kind": "other", "type": "list"},
    {"kind": "tuple", "items": []},
    {"kind": "name", "name": "tl.load"},
    {"kind": "float", "value": "nan"},
    {"bytes": 12, "contents": {"dtype": "int32", "low": 5, "high": -5, "values": [1]}},
]


def seeds() -> list[dict]:
    sys.path.append(str(Path(__file__).parents[1] / "readers/frontends/recorded"))
    import own_kernels

    launches = (case(own_kernels.new) for case in own_kernels.CASES.values())
    return [json.loads(describe(kernel, tuple(args), {"grid": grid})) for kernel, grid, *args in launches]


def slots(value: object) -> Iterator[tuple]:
    """Yield each place in a JSON value as its container and its key, except the format's version."""
    if not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        if key != "tritonlint_launch":
            yield value, key
            yield from slots(value[key])


def mutant(records: list[dict], rng: random.Random) -> str:
    """Return a record's JSON after a few edits: to a kernel's source, by a deletion, or by an odd or borrowed value."""
    record = copy.deepcopy(rng.choice(records))
    donor = rng.choice(records)
    for _ in range(rng.choice([1, 1, 2, 4])):
        owner, key = rng.choice(list(slots(record)))
        if rng.random() < 0.3:
            owner, key = rng.choice([slot for slot in slots(record) if slot[1] == "source"] or [(owner, key)])
        old = owner[key]
        alike = [container[at] for container, at in slots(donor) if type(container[at]) is type(old)]
        if key == "source" and isinstance(old, str) and rng.random() < 0.9:
            lines = old.split("\n")
            edit(lines, donor["functions"][0]["source"].split("\n"), rng)
            owner[key] = "\n".join(lines)
        elif rng.random() < 0.1:
            del owner[key]
        else:
            odd_alike = [value for value in ODD if type(value) is type(old)]
            owner[key] = copy.deepcopy(rng.choice(rng.choice([ODD, odd_alike, odd_alike, alike]) or ODD))
    text = json.dumps(record)
    at = rng.randrange(30, len(text))
    if rng.random() < 0.95:
        return text
    return text[:at] + rng.choice(["", "[" * 5000, "\\ud800" + text[at:]])  # damage the JSON itself


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options, records = parser.parse_args(), seeds()
    signal.signal(signal.SIGPROF, on_hang)
    deadline = time.monotonic() + options.seconds
    cases, causes = 0, Counter[str]()
    while time.monotonic() < deadline:
        text = mutant(records, random.Random(f"{options.seed}/{cases}"))
        if result := failure([text]):
            causes[result[0]] += 1
            if causes[result[0]] == 1:
                with tempfile.NamedTemporaryFile("w", prefix="fuzz-", suffix=".launch.json", delete=False) as saved:
                    saved.write(text)
                print(f"case {cases}, saved as {saved.name}: {result[1]}", flush=True)
        cases += 1
    for cause, count in causes.most_common():
        print(f"{count:6} {cause}")
    print(f"{cases} cases, {causes.total()} failures, {time.process_time():.0f} s of CPU time")
    return 1 if causes else 0


if __name__ == "__main__":
    sys.exit(main())
