"""Whole kernels in the style that people write, against numpy."""

from collections import deque

import numpy as np
from plain_kernels import run, tensor

from tritonlint.core.graph.dtypes import BY_TORCH_NAME
from tritonlint.core.graph.memory import Storage
from tritonlint.values.evaluate.failures import Budget
from tritonlint.values.evaluate.launches import Dispatch
from tritonlint.values.evaluate.memory import Heap, Holding
from tritonlint.values.evaluate.options import Rounding, RunOptions
from tritonlint.values.evaluate.strided import Strided

DICE = np.random.default_rng(0)


def output_of(body, grid, header="", **arguments):
    """Launches a kernel on arrays and integers, and returns what its argument `out` holds afterwards."""
    heap, given, declared = Heap(is_sparse=False), dict(arguments), dict(arguments)
    for name, values in arguments.items():
        if isinstance(values, np.ndarray):
            view = given[name] = Strided(Storage(), BY_TORCH_NAME[str(values.dtype)], (values.size,), (1,))
            declared[name] = tensor(values.size, view.dtype.name)
            heap.place(view.storage, Holding(values.nbytes, {}, sources=2))
            heap.assign(view, values.ravel(), None)
    proved = run(body, grid=grid, header=header, **declared)
    options = RunOptions(Budget(10**12, "too much work"), rounding=Rounding.DECLARED, stops_out_of_bounds=True)
    with np.errstate(all="ignore"):
        deque(Dispatch(proved.definition, proved.facts, given, 0).run(heap, options), 0)
    values, poison = heap.tensor(given["out"])
    assert poison is None
    return values.reshape(arguments["out"].shape)


def test_a_matrix_product_in_grouped_order():
    body = """
    i, j = tl.swizzle2d(tl.program_id(0), tl.program_id(1), tl.num_programs(0), tl.num_programs(1), 2)
    rows, columns, inner = 16 * i + tl.arange(0, 16), 16 * j + tl.arange(0, 16), tl.arange(0, 16)
    left, right = a + rows[:, None] * K + inner[None, :], b + inner[:, None] * N + columns[None, :]
    total = tl.zeros((16, 16), dtype=tl.float32)
    for k in range(0, tl.cdiv(K, 16)):
        x = tl.load(left, mask=(rows[:, None] < M) & (inner[None, :] < K - 16 * k), other=0.0)
        y = tl.load(right, mask=(inner[:, None] < K - 16 * k) & (columns[None, :] < N), other=0.0)
        total = tl.dot(x, y, total)
        left += 16
        right += 16 * N
    tl.store(out + rows[:, None] * N + columns[None, :], total, (rows[:, None] < M) & (columns[None, :] < N))
    """
    a, b = (DICE.normal(size=shape).astype(np.float16) for shape in ((40, 37), (37, 21)))
    ours = output_of(body, (3, 2), a=a, b=b, out=np.zeros((40, 21), np.float16), M=40, N=21, K=37)
    np.testing.assert_allclose(ours, (a.astype(float) @ b).astype(np.float16), atol=2**-7)


def test_causal_attention_over_sequences_of_several_lengths():
    header = """
    @triton.jit
    def step(state, q, k, v, is_seen):
        total, peak, weight = state
        scores = tl.where(is_seen, tl.dot(q, k.T), float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        p, scale = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        return tl.dot(p, v, total * scale[:, None]), higher, weight * scale + tl.sum(p, 1)
    """
    body = """
    first, length = tl.load(starts + tl.program_id(1)), tl.load(starts + tl.program_id(1) + 1)
    length -= first
    top = 16 * tl.program_id(0)
    if top >= length:
        return
    rows, width = top + tl.arange(0, 16), tl.arange(0, 16)[None, :]
    q = tl.load(x + (first + rows[:, None]) * 16 + width, rows[:, None] < length)
    state = tl.zeros((16, 16), tl.float32), tl.full((16,), -1e30, tl.float32), tl.zeros((16,), tl.float32)
    for start in range(0, top + 16, 16):
        keys = start + tl.arange(0, 16)
        k = tl.load(x + (first + keys[:, None]) * 16 + width, keys[:, None] < length, 0.0)
        state = step(state, q, k, 2 * k, keys[None, :] <= rows[:, None])
    tl.store(out + (first + rows[:, None]) * 16 + width, state[0] / state[2][:, None], rows[:, None] < length)
    """
    x, starts = DICE.normal(size=(60, 16)).astype(np.float32) / 3, np.array([0, 5, 42, 60], np.int32)
    expected = []
    for part in np.split(x, starts[1:-1]):
        weights = np.tril(np.exp(part @ part.T))
        expected.append(weights / weights.sum(1, keepdims=True) @ (2 * part))
    ours = output_of(body, (3, 3), header, x=x, starts=starts, out=np.zeros_like(x))
    np.testing.assert_allclose(ours, np.concatenate(expected), atol=1e-5)
