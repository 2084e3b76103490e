"""Holds the oracle and the evaluator against Triton's own interpreter, whose loads and stores only take notes.

From tests/: TRITON_INTERPRET=1 python -m soundness.interpreted COUNT [FIRST_SEED]
"""

import json
import random
import runpy
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import triton.language as tl
from installed import TRITON_RELEASE
from triton.runtime import interpreter

from soundness.evaluated import evaluate
from soundness.generate import generate
from soundness.kernel_differential import arguments_of, edge_data
from soundness.oracle import Oracle, Reach
from tritonlint.values.evaluate.failures import Crash, Unevaluated

_TYPES = {"fp32": tl.float32, "i32": tl.int32, "i64": tl.int64}
_SPACING = 1 << 56  # between the made-up addresses of two buffers
_IMPORTS = "import triton\nimport triton.language as tl\nfrom torch._inductor.runtime import triton_helpers\n"


def _scalar(value, storage, dtype):
    return tl.tensor(interpreter.TensorHandle(np.array([value], storage), dtype), dtype)


def _lanes(mask):
    return np.asarray(mask.data).astype(bool)


def interpret(case, blocks, path):
    """Returns the offsets that each pointer's live lanes reach, and the pairs of offset and value that are stored."""
    names, read = list(case.buffers), edge_data(case, case.example)
    reached, stored = defaultdict(set), defaultdict(set)

    def note(pointers, mask):
        addresses = pointers.data.astype(np.int64)
        at = (int(addresses.flat[0]) + _SPACING // 2) // _SPACING
        offsets = (addresses - at * _SPACING) // (pointers.get_element_ty().primitive_bitwidth // 8)
        reached[names[at - 1]].update(offsets[np.broadcast_to(_lanes(mask), offsets.shape)].tolist())
        return names[at - 1], offsets

    def load(pointers, mask, other, *_, **__):
        dtype = pointers.get_element_ty()
        values = np.where(_lanes(mask), read(*note(pointers, mask)), 0)
        return interpreter.TensorHandle(values.astype(interpreter._get_np_dtype(dtype)), dtype)

    def store(pointers, value, mask, *_):
        name, offsets = note(pointers, mask)
        offsets, live, values = np.broadcast_arrays(offsets, _lanes(mask), value.data)
        stored[name].update(zip(offsets[live].tolist(), values[live].tolist(), strict=True))

    builder = interpreter.interpreter_builder
    builder.create_masked_load = load
    builder.create_masked_store = store
    path.write_text(_IMPORTS + case.source())
    kernel = runpy.run_path(str(path))["kernel"]
    arguments = [
        _scalar((at + 1) * _SPACING, np.uint64, tl.pointer_type(_TYPES[buffer.dtype]))
        for at, buffer in enumerate(case.buffers.values())
    ]
    arguments += [_scalar(case.number(size), f"int{dtype[1:]}", _TYPES[dtype]) for dtype, size in case.scalars.values()]
    interpreter._patch_lang(kernel.fn)
    builder.set_grid_dim(*case.grid(case.example, blocks))
    for program in case.programs(case.example, blocks):
        builder.set_grid_idx(*program)
        kernel.rewrite()(*arguments, **blocks)
    return reached, stored


def has_block_pointers():
    return TRITON_RELEASE < (3, 9)


def main(count, first=0):
    outcome = {"differing seeds": [], "where the evaluator differs": [], "not evaluated": []}
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            case = generate(seed)
            # The interpreter does not stop at a device assert.
            if "device_assert" in case.source() or ("make_block_ptr" in case.source() and not has_block_pointers()):
                continue
            blocks, reaches = random.Random(seed).choice(case.block_settings()[-3:]), defaultdict(Reach)
            programs, read = case.programs(case.example, blocks), edge_data(case, case.example)
            Oracle(case.source(), False, (case.fixed_grid, 1, 1)).run(
                arguments_of(case, case.example, blocks), programs, read, reaches, True
            )
            if "for row in" in case.source() and any(reach.wraps for reach in reaches.values()):
                continue  # a loop's counter is an int32 for the compiler, and a Python integer for the interpreter
            try:
                reached, stored = interpret(case, blocks, Path(folder, f"case{seed}.py"))
            except ValueError as error:
                if "is out of range for type" not in str(error):
                    raise
                continue  # Triton 3.9 compares a literal in the tensor's type, and refuses one that does not fit
            if any(reaches[name].offsets != reached.get(name, set()) for name in case.buffers):
                outcome["differing seeds"].append(seed)
            try:
                if evaluate(case, blocks) != (reached, stored):
                    outcome["where the evaluator differs"].append(seed)
            except (Crash, Unevaluated) as failure:
                outcome["not evaluated"].append(f"{seed}: {failure}")
            counts["kernels"] += 1
            counts["accesses"] += len(reaches)
            counts["that wrap"] += sum(reach.wraps for reach in reaches.values())
            counts["stored values"] += sum(map(len, stored.values()))
    print(json.dumps(outcome | counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
