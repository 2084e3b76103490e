"""The engine's type and block shape for each assignment in the fixtures, against those of Triton's front end."""

import functools
import runpy
from collections import Counter, defaultdict

import msgspec
import pytest
import watching
from paths import FIXTURES, ROOT

from tritonlint.core.graph.dtypes import ANY, BY_TRITON_NAME
from tritonlint.core.language.tuning import blocks_in
from tritonlint.core.language.values import Block, Pointer
from tritonlint.core.prove.evaluate import Evaluator

triton = pytest.importorskip("triton")
pytest.importorskip("torch")

scenes_of = runpy.run_path(str(ROOT / "benchmarks/reproducers/verify_twins.py"))["scenes_of"]
# Unequal, so that a swap of axes shows.
BLOCKS = {"XBLOCK": 16, "YBLOCK": 32, "ZBLOCK": 2, "RBLOCK": 64, "R0_BLOCK": 64}
IMPORTS = """\
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
"""


def inferred(path):
    """Returns each launch, with the (type, shape) of all that the prover assigns to each name in the kernel's body."""
    described = []
    with watching.assignments() as seen:
        for scene in scenes_of(path, BLOCKS):
            types = defaultdict(set)
            for frame, _, name, value in seen:
                if frame.is_kernel:
                    types[name].add(type_of(value, scene.launch.constants))
            described.append(msgspec.to_builtins(scene))
            described[-1]["launch"]["types"] = types
            seen.clear()
    return described


def type_of(value, constants):
    if not isinstance(value, Block | Pointer) or value.dtype is ANY or value.shape is None:
        return None
    name = next(name for name, dtype in BY_TRITON_NAME.items() if dtype is value.dtype)
    dtype = getattr(triton.language, name)
    extent = Evaluator({var: constants[var.name] for var in blocks_in(value.shape)})
    return f"*{dtype}" if isinstance(value, Pointer) else str(dtype), tuple(map(extent, value.shape))


@functools.cache
def front_end():
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend

    target = GPUTarget("cuda", 90, 32)
    backend = make_backend(target)
    options, context = backend.parse_options({"sanitize_overflow": False}), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    return target, options, backend.get_codegen_implementation(options), backend.get_module_map(), context


def compiled(kernel, launch, path, monkeypatch):
    """Returns the same from Triton, or None if it refuses the kernel."""
    from triton.compiler import ASTSource, CompilationError
    from triton.compiler.code_generator import CodeGenerator

    types, assign = defaultdict(set), CodeGenerator.assignTarget

    def recording(self, target, value):
        assign(self, target, value)
        if self.is_kernel and hasattr(target, "id") and isinstance(value, triton.language.tensor):
            dtype = f"*{value.dtype.element_ty}" if value.dtype.is_ptr() else str(value.dtype)
            types[target.id].add((dtype, tuple(map(int, value.shape))))

    path.write_text(IMPORTS + kernel["source"])
    source = ASTSource(runpy.run_path(str(path))[kernel["name"]], launch["signature"], launch["constants"])
    with monkeypatch.context() as patch:
        patch.setattr(CodeGenerator, "assignTarget", recording)
        try:
            source.make_ir(*front_end())
        except CompilationError:
            return None
    return types


@pytest.mark.filterwarnings("ignore:tl.make_block_ptr is deprecated")
def test_types_and_shapes_are_tritons(tmp_path, monkeypatch):
    counts, seen, differences = Counter(), set(), []
    for path in sorted(set(FIXTURES.rglob("*.py")) - set(FIXTURES.glob("crashes/**/*.py"))):
        for scene in inferred(path) if "generate" not in path.parts else ():
            kernel, launch = scene["kernel"], scene["launch"]
            key = kernel["source"], str(launch["signature"])
            if key in seen or None in launch["signature"].values():
                continue
            seen.add(key)
            actual = compiled(kernel, launch, tmp_path / f"kernel{len(seen)}.py", monkeypatch)
            counts["refused" if actual is None else "kernels"] += 1
            for name in sorted((actual or {}).keys() & launch["types"].keys()):
                claimed = launch["types"][name] - {None}
                counts["values" if claimed else "not known"] += 1
                if not claimed <= actual[name]:
                    differences.append(f"{path.relative_to(FIXTURES)}: {name} is {actual[name]}, not {claimed}")
    assert not differences, "\n".join(differences)
    assert counts["kernels"] >= 150 and counts["values"] >= 2500, counts
    assert counts["not known"] < counts["values"] / 50, counts
