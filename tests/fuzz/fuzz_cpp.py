"""Seeded mutation fuzzer for C++ wrappers, packages and compiled artifacts.

    python tests/fuzz/fuzz_cpp.py wrapper|package|artifact --seconds N [--seed S]

A wrapper is made into a graph, and one in eight is linted in full; archives are read.
Case K of a seed is always the same input. A failing one is saved, and the exit status is 1.
"""

from __future__ import annotations

import pickle
import random
import re
import sys
import zipfile
from pathlib import Path

import fuzz_sources
from fuzz_sources import FIXTURES, PICKLE_TOKENS, check_file, mutate

import tritonlint
from tritonlint.readers.frontends.cpp.module import read_cpp
from tritonlint.readers.sources.document import Document
from tritonlint.skips import Skips

sys.path.insert(0, str(Path(__file__).parents[1]))
from archives import MODEL, bundle, package, standalone

CPP_TOKENS = [
    token.encode()
    for token in (
        *'{}();,&*<>[]-0/%"\n',
        *("/*", "*/", 'R"(', "'''", "void f(", "9" * 30, "-1L", "1e400", "nullptr", " = ", "while (1) ", "if (s0) "),
        *("else ", "auto ", "launchKernel(", "buf0", "buf0.reset();", "inputs[0]", "int32_t ", "return;", "{}", "&x"),
    )
]
ZIP_TOKENS = [b"PK\x01\x02", b"PK\x03\x04", b"PK\x05\x06", b"PK\x06\x06", b"PK\x06\x07", b"\xff" * 4, b"\0", b"\x01"]
_WORD = re.compile(rb"\w+")


def wrapper_case(seeds: list[bytes], rng: random.Random) -> bytes:
    """Return a mutated C++ wrapper. Most of a wrapper is runtime that is not read, so the edits go after that."""
    text = rng.choice(seeds)
    landmark = rng.choice([b"template <", b"_impl(", b"check_input_0(\n", b"constants_info_[0]"])
    start = max(text.rfind(landmark), 0)
    head, tail = text[:start], text[start:]
    if rng.random() < 0.4:
        return head + mutate(tail, CPP_TOKENS, rng)
    for _ in range(rng.choice([1, 2, 8])):  # these keep it C++, and so reach the interpreter
        word, other = rng.choices(list(_WORD.finditer(tail)), k=2)
        replacement = rng.choice([other[0], other[0], b"0", b"-1", b"nullptr", b"{}"])
        tail = tail[: word.start()] + replacement + tail[word.end() :]
    return head + tail


def check_wrapper(data: bytes, scratch: Path) -> None:
    name = "case.py" if b"cpp_wrapper_src" in data else "case.wrapper.cpp"
    text, skips = data.decode(errors="replace"), Skips()
    if len(data) % 8 == 0:
        reasons = [skip.reason for skip in tritonlint.lint_source(text, name).skipped]
    else:
        read_cpp(Document(name, text, language="cpp"), (), skips)
        reasons = [skip.what for skip in skips]
    assert not any("internal error" in reason for reason in reasons), reasons


def package_case(seeds: list[bytes], rng: random.Random) -> bytes:
    members = {f"{MODEL}{at}/c.wrapper.cpp": rng.choice(seeds) for at in range(rng.randint(1, 2))}
    data = package(
        {**members, f"{MODEL}/c.wrapper.so": b"\0" * 99}, rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
    )
    split = rng.choice([4, len(data) - 400, len(data) - 30])  # its start, its directory, its last record
    return data[:split] + mutate(data[split:], ZIP_TOKENS, rng)


def artifact_case(seeds: list[bytes], rng: random.Random) -> bytes:
    entries = [rng.choice(seeds) for _ in range(rng.randint(1, 2))]
    if rng.random() < 0.5:
        entries = [mutate(entry, PICKLE_TOKENS, rng) for entry in entries]
    entries = [pickle.dumps(entry, 4) if rng.random() < 0.3 else entry for entry in entries]
    data = rng.choice([bundle, standalone])(entries)
    return data[:24] + mutate(data[24:], PICKLE_TOKENS, rng) if rng.random() < 0.5 else data


TARGETS = {
    "wrapper": (wrapper_case, check_wrapper),
    "package": (package_case, check_file),
    "artifact": (artifact_case, check_file),
}


def load_seeds(target: str) -> list[bytes]:
    patterns = ["caches/*/fxgraph/*/*/*"] if target == "artifact" else ["cpp/*/*.cpp", "cpp/*/*.jit.py"]
    return [file.read_bytes() for pattern in patterns for file in sorted(FIXTURES.glob(pattern))]


if __name__ == "__main__":
    sys.exit(fuzz_sources.main(__doc__, TARGETS, load_seeds))
