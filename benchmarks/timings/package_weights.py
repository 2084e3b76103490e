"""Measures tritonlint on one model with the usual and ten times the usual weights, and prints Markdown.

    python benchmarks/timings/package_weights.py

The weights are a hole in a sparse file, so they need no disk. Times are CPU seconds of a whole process, best of 3.
"""

from __future__ import annotations

import io
import json
import tempfile
import zipfile
from pathlib import Path

from measuring import TRITONLINT, measure, show

WRAPPER = Path(__file__).parents[2] / "fixtures/cpp/torch-2.11.0/convolution.wrapper.cpp"
FOLDER = "model/data/aotinductor/model"
ZEROS = bytes(1 << 24)
GIBIBYTES = (1, 10)


class Sparse(io.FileIO):
    """A file that leaves a hole where it is given ZEROS."""

    def write(self, data: bytes) -> int:  # type: ignore[override]
        if data is ZEROS:
            self.seek(len(data), io.SEEK_CUR)
            return len(data)
        return super().write(data)


def write_package(path: Path, weight_bytes: int) -> None:
    """Write a package whose weights are in its library, where torch links them."""
    with Sparse(path, "w") as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open(f"{FOLDER}/model.wrapper.so", "w", force_zip64=True) as library:
            for _ in range(weight_bytes // len(ZEROS)):
                library.write(ZEROS)
        archive.write(WRAPPER, f"{FOLDER}/model.wrapper.cpp")


def row(label: str, path: Path) -> list[str]:
    costs = [measure(*TRITONLINT, "--isolated", "--format=json", "--no-cache", path) for _ in range(3)]
    cost = min(costs, key=lambda run: run.cpu)
    summary = json.loads(cost.output)["summary"]
    if not summary["launches"] or summary["skipped"] or summary["accesses"]["unknown"]:
        raise SystemExit(f"the model was not decided: {summary}")
    return [label, f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}"]


def main() -> None:
    show(["input", "cold s", "peak MB"])
    show(["---", "---:", "---:"])
    show(row("the wrapper alone", WRAPPER))
    with tempfile.TemporaryDirectory() as scratch:
        for size in GIBIBYTES:
            write_package(path := Path(scratch, "model.pt2"), size << 30)
            show(row(f"a package with {size} GiB of weights", path))


if __name__ == "__main__":
    main()
