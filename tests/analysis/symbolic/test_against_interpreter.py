"""Kernels as people write them, run by Triton's interpreter: the model must reach exactly the elements that they do."""

import json
import os
import subprocess
import sys

import pytest
from installed import TRITON_RELEASE
from plain_kernels import judged, run, source_of, tensor

from tritonlint.core.graph.facts import Contents
from tritonlint.core.prove.corners import ordered_variables
from tritonlint.core.prove.evaluate import Evaluator

pytest.importorskip("torch")
pytest.importorskip("triton")
pytestmark = pytest.mark.skipif(TRITON_RELEASE < (3, 8), reason="older interpreters need an older numpy")

GRID, N, TABLE = (3, 2), 21, (0, 5, 6, 14, 20)
HELPERS = """
from triton.language import cdiv as blocks
import triton.language as language

@triton.jit
def exp(x):
    return tl.exp(x)

@triton.jit
def folded(i, n):
    if i < n:
        return i, i + 1
    return n - i + 40, i

@triton.jit
def shifted(p, first, by=7):
    return p + first + by
"""
PRELUDE = "pid = tl.program_id(0)\nat = tl.arange(0, 4)\nsquare = at[:, None] * 10 + at[None, :]\n"
EXACT = {
    "join": "tl.store(p + tl.join(at, at * 7) * 2 + tl.arange(0, 2)[None, :] * 100, 1)",
    "split": "a, b = tl.split(tl.reshape(tl.arange(0, 8), (4, 2)))\ntl.store(p + a * 10 + b + at * 100, 1)",
    "interleave": "tl.store(p + tl.interleave(at, at + 20) + 100 * tl.arange(0, 8), 1)",
    "flip": "tl.store(p + tl.flip(square, 1) + at[None, :] * 100, 1)",
    "gather": "tl.store(p + tl.gather(at * at, (at + 1) % 4, 0) + at * 100, 1)",
    "ravel": "tl.store(p + tl.ravel(square.T) + 100 * tl.arange(0, 16), 1)",
    "swizzle": "i, j = tl.swizzle2d(pid, tl.program_id(1), 3, 2, 2)\ntl.store(p + i * 10 + j + 100 * pid, 1)",
    "aligned down": "tl.store(p + ((n + pid * 3 + at) & -4), 1)",
    "while up": "i = pid * 4\nwhile i < n:\n    tl.store(p + i + at, 1)\n    i += 12",
    "while to": "i = 0\nwhile i + 4 <= n:\n    i += 4\n    tl.store(p + i, 1)",
    "while down": "i = n\nwhile i >= pid:\n    tl.store(p + i * 3, 1)\n    i -= 5",
    "after while": "i = pid\nwhile n > i:\n    i += 4\ntl.store(p + i, 1)",
    "pointer steps": "q = p + at\nfor _ in range(pid, n, 8):\n    tl.store(q, 1)\n    q += 9",
    "tuple steps": "t = (pid, p + 1)\nfor _ in range(4):\n    tl.store(t[1] + t[0], 1)\n    t = (t[0] + 3, t[1] + 20)",
    "downwards": "for i in tl.range(n, pid, step=-6):\n    tl.store(p + i, 1)",
    "early return": "if pid * 8 + 9 > n:\n    return\ntl.store(p + pid * 8 + at, 1)",
    "unrolled return": "for i in tl.static_range(9):\n    if i == 3:\n        return\n    tl.store(p + i * 5, 1)",
    "several returns": "a, b = folded(pid * 15, n)\ntl.store(p + a + 100 * b, 1)",
    "comprehension": "qs = [p + at * k for k in (1, 5)]\ntl.store(qs[-1] + pid, 1)",
    "starred": "tl.store(shifted(*(p, pid)), exp(1.0))",
    "other names": "language.store(p + blocks(n + at, language.num_programs(0)), 1)",
    "grouped": """
band = pid * 2 + tl.program_id(1)
top = band // 4 * 2
rows = min(3 - top, 2)
tl.store(p + (top + band % 4 % rows) * 10 + band % 4 // rows, 1)""",
    "ragged": """
start, end = tl.load(table + pid), tl.load(table + pid + 1)
for i in range(0, end - start, 4):
    tl.store(p + start + i + at, 1, i + at < end - start)""",
}
# Only bounds are known of these, and the number is a size of `p` that they are enough for.
BOUNDED = {
    "binary search": ("""
low, high = 0, n
while low < high:
    middle = (low + high) // 2
    tl.store(p + middle, 1)
    if middle * middle < 150 * pid + 130:
        low = middle + 1
    else:
        high = middle""", 21),
    "cycling": ("k = 0\nfor _ in range(n):\n    k = tl.where(k == 5, 0, k + 1)\n    tl.store(p + k, 1)", 6),
    "uneven steps": ("k = 0\nfor i in range(6):\n    if i % 3 != pid:\n        k += 2\ntl.store(p + k, 1)", 13),
    "running count": ("tl.store(p + tl.cumsum((at >= pid).to(tl.int32), 0), 1)", 5),
    "argmax": ("tl.store(p + tl.argmax(at * 1.0, 0), 1)", 4),
}  # fmt: skip
BODIES = {name: PRELUDE + body for name, body in {**EXACT, **{k: v for k, (v, _) in BOUNDED.items()}}.items()}
DRIVER = f"""
import json, runpy, sys, torch
reached = []
for path in sys.argv[1:]:
    p = torch.zeros(5000, dtype=torch.int32)
    runpy.run_path(path)["kernel"][{GRID}](p, {N}, torch.tensor({TABLE}, dtype=torch.int32))
    reached.append(p.nonzero().ravel().tolist())
print(json.dumps(reached))
"""


@pytest.fixture(scope="module")
def reached(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    paths = [folder / f"kernel{at}.py" for at in range(len(BODIES))]
    for path, body in zip(paths, BODIES.values(), strict=True):
        path.write_text(source_of(body, ("p", "n", "table"), HELPERS))
    command = [sys.executable, "-c", DRIVER, *paths]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "TRITON_INTERPRET": "1"})
    assert done.returncode == 0, done.stderr
    return dict(zip(BODIES, json.loads(done.stdout), strict=True))


def launch(size):
    table = tensor(len(TABLE), "i32", Contents(min(TABLE), max(TABLE), True, TABLE))
    return {"grid": GRID, "header": HELPERS, "p": tensor(size, "i32"), "n": N, "table": table}


def points(variables, point):
    if not variables:
        yield point
        return
    var, value = variables[0], Evaluator(point)
    values = [var.table.values[value(var.table.position)]] if var.table else range(value(var.low), value(var.high) + 1)
    for number in values:
        yield from points(variables[1:], {**point, var: number})


@pytest.mark.parametrize("name", EXACT)
def test_the_model_reaches_the_same_elements(name, reached):
    ran, offsets = run(BODIES[name], **launch(5000)), set()
    for access in (access for access in ran.record.accesses if access.kind != "load"):
        conditions, offset = (*access.flow.path, access.mask), access.pointer.offset
        everywhere = map(Evaluator, points(ordered_variables(ran.space, (*conditions, offset)), {}))
        offsets |= {value(offset) for value in everywhere if value.holds(conditions)}
    assert sorted(offsets) == reached[name]


@pytest.mark.parametrize("name", EXACT)
def test_a_buffer_that_is_one_short_is_an_error(name, reached):
    found, standings = judged(BODIES[name], **launch(max(reached[name])))
    assert "error out-of-bounds" in found and standings[-1] == "violated"


@pytest.mark.parametrize("name", BODIES)
def test_a_buffer_that_is_large_enough_is_proved_and_no_smaller_one(name, reached):
    last = max(reached[name])
    enough = 2 * last + 40 if name in ("swizzle", "ragged") else BOUNDED[name][1] if name in BOUNDED else last + 1
    assert all(verdict.startswith("proved") for verdict in judged(BODIES[name], **launch(enough))[1])
    assert not judged(BODIES[name], **launch(last))[1][-1].startswith("proved")
