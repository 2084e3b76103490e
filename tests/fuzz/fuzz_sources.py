"""Seeded mutation fuzzer for the readers of logs, notebooks, JSON logs, gzip and cache entries.

    python tests/fuzz/fuzz_sources.py logs|json|gzip|guards --seconds N [--seed S]

Case K of a seed is always the same input. A failing one is saved, and the exit status is 1.
"""

from __future__ import annotations

import argparse
import gzip
import io
import json
import random
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from tritonlint.readers.sources.document import Document, Mention
from tritonlint.readers.sources.graphs import graphs_stored_in
from tritonlint.readers.sources.guards import GuardEntry, read_guards, read_post_grad_graph, read_traces
from tritonlint.readers.sources.read import read_path, read_stream
from tritonlint.results import Skip

FIXTURES = Path(__file__).parents[2] / "fixtures"
HANG_CPU_SECONDS = 5
GLOG = "V0101 10:00:00.000000 41 torch/_inductor/graph.py:9] [0/0] "
PREFIXES = [
    "",
    "> ",
    "# ",
    "    ",
    "\t",
    "E   ",
    "node7 12:00| ",
    "[rank1]: ",
    GLOG + "[__output_code] ",
    "\x1b[36m(Worker pid=7)\x1b[0m [rank3]:" + GLOG + "[__output_code] ",
    "[2024-01-01 10:00:00,000] [0/0] torch._inductor.graph.__output_code: [DEBUG] ",
]
OPENINGS = ["", "```python\n", "It's broken:\n", "Error: at 3:4:", GLOG + '{"inductor_output_code": {}}\n']
TEXT_TOKENS = [
    *(text.encode() for text in PREFIXES[1:] + OPENINGS[1:]),
    *(b"\n", b"\r", b"\r\n", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\xc2\xa0", b"\x1b[", b" ", b"a ", b"a,", b"a."),
    *(
        b"'''",
        b'"""',
        b"'",
        b"(",
        b"[",
        b":",
        b"1",
        b"\n  ^\n",
        b"\n# AOT ID: ",
        b"\ndef triton_(",
        b"\nif x",
        b"\nfor ",
    ),
    *(b"Output code: \n", b'"has_payload": ', b"\ndef k(in_ptr0", b"\n a.run(", b"\n@template(", b"\ndef call(args):"),
]
JSON_TOKENS = [
    b'"',
    b"\\",
    b"\\n",
    b"\\ud800",
    b"\\u0000",
    b"\\r",
    b"{",
    b"[",
    b'{"log":"',
    b'"text":',
    b"\n",
    b" ",
    b"1",
]
PICKLE_TOKENS = [
    *(b"\x8c\tcache_key", b"\x8c\x0bguards_expr", b"\x8d" + b"\xff" * 8, b"\x8e" + b"\xff" * 7 + b"\x7f"),
    *(b"X\xff\xff\xff\x7f", b"\x8b\xff\xff\xff\x7f", b"\x96" + b"\x7f" * 8, b"j\xff\xff\xff\xff", b"r\xff\xff\xff\xff"),
    *(b"\x94", b"h\x08", b"N", b".", b"S'\\q'\n", b"V\\u12\n", b"L1", b"I", b"F", b"g", b"cos\nsystem\n", b"\n", b"9"),
]


def mutate(data: bytes, tokens: list[bytes], rng: random.Random) -> bytes:
    """Delete, overwrite, repeat or cut off some bytes, or insert a token. Half the edits are near the start."""
    result = bytearray(data)
    for _ in range(rng.choice([0, 1, 2, 4, 16])):
        start = rng.randint(0, rng.choice([len(result), min(len(result), 300)]))
        end = start + rng.choice([1, 4, 60, 2000])
        match rng.randrange(8):
            case 0:
                del result[start:end]
            case 1:
                result[start:end] = rng.randbytes(min(end - start, 60))
            case 2:
                result[start:start] = result[start:end] * rng.randint(1, 5)
            case 3:
                del result[start:]
            case 4:  # long runs expose patterns that backtrack
                result[start:start] = rng.choice(tokens) + rng.choice(tokens)[:16] * rng.choice([5, 50, 500, 20_000])
            case _:
                result[start:start] = rng.choice(tokens)
    return bytes(result)


def log_case(seeds: list[bytes], rng: random.Random) -> bytes:
    """Return a mutated log in which up to three writers, each with its prefix, interleave their modules."""
    writers = []
    for _ in range(rng.randint(1, 3)):
        prefix = rng.choice(PREFIXES)
        writers.append([rng.choice(OPENINGS), *(prefix + line for line in rng.choice(seeds).decode().splitlines(True))])
    lines: list[str] = []
    while writers := [writer for writer in writers if writer]:
        writer, count = rng.choice(writers), rng.choice([1, 10, 1000])
        lines += writer[:count]
        del writer[:count]
    return mutate("".join(lines).encode(rng.choice(["utf-8"] * 8 + ["utf-16", "utf-16-be"])), TEXT_TOKENS, rng)


def check_log(data: bytes, name: str) -> None:
    """Check that a log is read without a crash, and that each line of code stands where its origin says."""
    is_simple = data.isascii() and not any(byte in data for byte in b"\0\r\x1b") and b'{"' not in data
    file_lines = data.decode("latin-1").split("\n")
    for result in read_stream(io.BytesIO(data), name):
        if isinstance(result, Skip):
            assert result.reason
            continue
        if isinstance(result, Mention):
            continue
        assert isinstance(result, Document) and "\r" not in result.text and "\0" not in result.text
        lines = result.text.removesuffix("\n").split("\n")
        assert result.origins is None or len(result.origins) == len(lines)
        if not is_simple:
            continue
        for index, line in enumerate(lines, 1):
            number, column = result.locate(index, 1)
            assert file_lines[number - 1][column - 1 :] == line, (number, line)


def json_case(seeds: list[bytes], rng: random.Random) -> bytes:
    lines = log_case(seeds, rng).decode(errors="replace").splitlines(True)
    if rng.random() < 0.5:
        cells = [{"source": lines[:40], "outputs": [{"name": "stderr", "text": lines}]}]
        text = json.dumps({"cells": cells}, indent=rng.choice([None, 1]))
    else:
        text = "".join(json.dumps({"log": line, "stream": "stderr"}, separators=(",", ":")) + "\n" for line in lines)
    return mutate(text.encode(), JSON_TOKENS, rng)


def gzip_case(seeds: list[bytes], rng: random.Random) -> bytes:
    members = []
    for _ in range(2):
        text = rng.choice([log_case, json_case])(seeds, rng)
        members.append(gzip.compress(text, rng.choice([0, 6]), mtime=0))
    return mutate(b"".join(members), [b"\x1f\x8b\x08", b"\0", b"\xff", gzip.compress(b"\n" * 999, mtime=0)], rng)


def check_file(data: bytes, scratch: Path) -> None:
    scratch.write_bytes(data)
    for result in read_path(str(scratch)):
        if isinstance(result, Document):
            assert "\r" not in result.text and "\0" not in result.text and result.text.encode()
            assert result.origins is None or len(result.origins) == result.text.count("\n")


def check_guards(data: bytes, scratch: Path) -> None:
    check_file(data, scratch)
    assert isinstance(read_guards(str(scratch)), GuardEntry | Skip | None)
    read_post_grad_graph(str(scratch))
    read_traces(str(scratch))
    graphs_stored_in(str(scratch))


TARGETS = {
    "logs": (log_case, lambda data, scratch: check_log(data, scratch.name)),
    "json": (json_case, check_file),
    "gzip": (gzip_case, check_file),
    "guards": (lambda seeds, rng: mutate(rng.choice(seeds), PICKLE_TOKENS, rng), check_guards),
}


def load_seeds(target: str) -> list[bytes]:
    if target == "guards":
        return [file.read_bytes() for file in sorted(FIXTURES.glob("caches/*/fxgraph/*/*/*"))]
    return [file.read_bytes() for file in sorted(FIXTURES.glob("releases/**/*.py")) if file.stat().st_size < 20_000]


def on_hang(*_: object) -> None:
    raise RuntimeError(f"still running after {HANG_CPU_SECONDS} s of CPU time")


def main(description: str, targets: dict, load_seeds: Callable[[str], list[bytes]]) -> int:
    """Run the fuzzer. `targets` maps each name to a function that makes a case and one that checks it."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=list(targets))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = load_seeds(options.target)
    signal.signal(signal.SIGVTALRM, on_hang)
    deadline = time.monotonic() + options.seconds
    cases = failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        while time.monotonic() < deadline:
            rng = random.Random(f"{options.seed}/{cases}")
            make, check = targets[options.target]
            data, name = make(seeds, rng), rng.choice(["case.py", "case.log"])
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
            try:
                check(data, Path(scratch, name))
            except Exception:
                failures += 1
                with tempfile.NamedTemporaryFile(prefix="fuzz-", suffix="-" + name, delete=False) as saved:
                    saved.write(data)
                print(f"case {cases} failed, saved as {saved.name}\n{traceback.format_exc()}", flush=True)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            cases += 1
    print(f"{options.target}: {cases} cases, {failures} failures, {time.process_time():.0f} s of CPU time")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(__doc__, TARGETS, load_seeds))
