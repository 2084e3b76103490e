"""Measures `tritonlint diff --values` on generated pairs at 1x and 10x the usual size, and prints Markdown.

    python benchmarks/timings/values.py

Times are CPU seconds of a whole process with one job, linting included; the best of 3 runs. Each pair is harmless
and has no proof, which is the dearest verdict: every set of inputs is tried. Needs a POSIX system.
"""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from measuring import TRITONLINT, best, measure, show
from speed_inputs import RELEASE, many_launches

_ROW = 45


def many_elements(count: int) -> Iterable[str]:
    """Yield one pointwise wrapper with about `count` elements, indexed in 64 bits if it needs them."""
    rows, text = count // _ROW, (RELEASE / "pointwise.py").read_text()
    text = text.replace("210", str(rows)).replace("9450", str(rows * _ROW))
    text = text.replace("16384", str(1 << count.bit_length()))
    if count >= 2**31:
        text = text.replace("'i32'", "'i64'").replace("tl.program_id(0)", "tl.program_id(0).to(tl.int64)")
    yield text


def many_graphs(count: int) -> Iterable[str]:
    return (text for number in range(count) for text in many_elements(9450 + _ROW * number))


USUAL_SIZES: list[tuple[str, Callable[[int], Iterable[str]], int]] = [
    ("elements", many_elements, 1_000_000),
    ("elements, sampled", many_elements, 2**31),
    ("launches", many_launches, 50),
    ("graphs", many_graphs, 30),
]


def row(label: str, inputs: Callable[[int], Iterable[str]], size: int) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        before, after = Path(scratch, "before"), Path(scratch, "after")
        for folder, index in ((before, "(xindex % 45)"), (after, "xindex - 45*(xindex // 45)")):
            folder.mkdir()
            for at, text in enumerate(inputs(size)):
                (folder / f"graph_{at}.py").write_text(text.replace("(xindex % 45)", index))
        command = (*TRITONLINT, "diff", "--format=json", "--jobs=1", "--no-cache", before, after)
        plain = best(measure(*command) for _ in range(3))
        compared = best(measure(*command, "--values") for _ in range(3))
    assert {(pair["verdict"], pair["basis"]) for pair in json.loads(compared.output)["values"]} == {("same", "samples")}
    return [f"{size:,} {label}", f"{plain.cpu:.2f}", f"{compared.cpu:.2f}", f"{compared.megabytes:.0f}"]


if __name__ == "__main__":
    show(["pair", "`diff` s", "`diff --values` s", "peak MB"])
    show(["---", *["---:"] * 3])
    for label, inputs, usual in USUAL_SIZES:
        for size in (usual, 10 * usual):
            show(row(label, inputs, size))
