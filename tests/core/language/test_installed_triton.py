"""The tables of functions, their result types and their refusals, against the Triton and torch that are installed."""

import inspect
import itertools
import runpy

import pytest
import watching
from installed import TRITON_RELEASE
from plain_kernels import run, signature_of, source_of, tensor

from tritonlint.core.graph.dtypes import ANY, BY_TRITON_NAME
from tritonlint.core.language import calls
from tritonlint.core.language.dialect import Dialect
from tritonlint.core.language.library.catalogue import FUNCTIONS
from tritonlint.core.language.values import UNKNOWN, Block
from tritonlint.readers.inductor import helpers

triton = pytest.importorskip("triton")
tl = triton.language
INSTALLED = Dialect(TRITON_RELEASE, TRITON_RELEASE)


def is_known(name):
    return f"tl.{name}" in {*FUNCTIONS, *calls.OPAQUE} or calls.is_access(name)


def test_every_function_of_the_language_is_modelled_or_declared_opaque():
    functions = [name for name in tl.__all__ if callable(getattr(tl, name, None))]
    assert len(functions) > 90
    assert [name for name in functions if not is_known(name)] == []


def test_every_type_and_method_is_known():
    types = {name for name in tl.__all__ if type(getattr(tl, name, None)) is tl.dtype}
    assert types - set(BY_TRITON_NAME) == {"void"}
    methods = [name for name, _ in inspect.getmembers(tl.tensor, inspect.isfunction) if name[0] != "_"]
    assert [name for name in methods if not is_known(f"tensor.{name}") and not is_known(name)] == []
    if descriptor := getattr(tl, "tensor_descriptor", None):
        methods = [name for name, _ in inspect.getmembers(descriptor, inspect.isfunction) if name[0] != "_"]
        assert [name for name in methods if f"tl.tensor_descriptor.{name}" not in FUNCTIONS] == []


def test_every_helper_of_inductor_is_modelled_or_declared_opaque():
    module = pytest.importorskip("torch._inductor.runtime.triton_helpers")
    in_kernels = [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and (isinstance(value, triton.JITFunction) or hasattr(value, "__triton_builtin__"))
        if getattr(value, "__module__", "") == module.__name__
    ]
    assert len(in_kernels) > 30
    assert [name for name in in_kernels if f"triton_helpers.{name}" not in helpers.FUNCTIONS[True]] == []


class Compiler:
    def __init__(self, folder, monkeypatch):
        from triton._C.libtriton import ir
        from triton.backends.compiler import GPUTarget
        from triton.compiler import make_backend
        from triton.compiler.code_generator import CodeGenerator

        self.folder, self.count, self.target = folder, itertools.count(), GPUTarget("cuda", 90, 32)
        backend = make_backend(self.target)
        options, context = backend.parse_options({"sanitize_overflow": False}), ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        self.settings = options, backend.get_codegen_implementation(options), backend.get_module_map(), context
        self.theirs, set_value = None, CodeGenerator.set_value

        def in_triton(generator, name, value):
            set_value(generator, name, value)
            if name == "result":
                self.theirs = str(value.dtype), tuple(map(int, value.shape))

        monkeypatch.setattr(CodeGenerator, "set_value", in_triton)

    def accepts(self, body, arguments, whole=False):
        from triton.compiler import ASTSource, CompilationError

        path = self.folder / f"kernel{next(self.count)}.py"
        path.write_text(source_of(body, arguments))
        source = ASTSource(runpy.run_path(str(path))["kernel"], signature_of(arguments), {})
        try:
            if whole:
                triton.compile(source, self.target)
            elif "target" in inspect.signature(source.make_ir).parameters:
                source.make_ir(self.target, *self.settings)
            else:
                source.make_ir(*self.settings)
        except (CompilationError, RuntimeError):
            return False
        return True


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return Compiler(tmp_path, monkeypatch)


OPERANDS = "x = tl.load(p + tl.arange(0, 16))\nsquare = x[:, None] + tl.zeros([16, 16], x.dtype)\nresult = {}"
NARROW = ("i8", "u8", "i1", "bf16", "fp16")
EXPRESSIONS = {
    **dict.fromkeys(
        ("tl.cumsum(x, 0)", "tl.cumprod(x, 0)", "tl.sum(x, 0)", "tl.max(x, 0)", "tl.min(x, 0, return_indices=True)[0]"),
        NARROW,
    ),
    **dict.fromkeys(("tl.maximum(x, x)", "tl.minimum(x, 100)", "max(3, x)", "tl.maximum(x, 0.5)"), (*NARROW, "u32")),
    **dict.fromkeys(("tl.clamp(x, 0.0, 1.0)", "x * 2.0", "x / 2", "tl.where(x > 0, x, 0)"), ("bf16", "fp16", "fp64")),
    **dict.fromkeys(("x + 1", "x // 2", "x & -4", "x << 1", "x + n", "-x", "tl.cdiv(x, 4)"), ("i8", "u8", "i64")),
    **dict.fromkeys(
        (
            "tl.join(x, x)", "tl.split(tl.reshape(x, (8, 2)))[1]", "tl.interleave(square, square)", "tl.flip(x, 0)",
            "tl.cat(x, x, can_reorder=True)", "tl.gather(x, tl.arange(0, 4), 0)", "tl.ravel(square)", "tl.sort(x)",
            "tl.expand_dims(x, (0, -1))", "tl.argmax(square, 1, keep_dims=True)", "tl.histogram(x, 8)", "square.T",
            "tl.xor_sum(square, 0)", "tl.randint(n, x)", "tl.rand4x(n, x)[2]", "tl.swizzle2d(n, n, 4, 4, 2)[0]",
            "tl.umulhi(x, x)", "tl.sum(x, 0, dtype=tl.int64)", "tl.full(x.shape + [2], x.numel, x.dtype)",
            "tl.arange(0, tl.standard._log2(16))",
            "(x > 0).logical_and(x < 9)", "tl.zeros(square.shape[1:], square.type.element_ty)",
        ),
        ("i32",),
    ),
    "tl.dot(square, square)": ("bf16", "fp16", "fp32"),
    "tl.dot(square, square, out_dtype=tl.float16)": ("fp16", "fp32"),
    **dict.fromkeys(("tl.philox(n, x, x, x, x)[3]", "tl.uint_to_uniform_float(x)", "tl.topk(x, 4)"), ("i32",)),
    **{f"tl.extra.cuda.libdevice.{call}": ("fp32", "fp64") for call in ("isnan(x)", "signbit(x)", "mul_rn(x, x)")},
    "tl.softmax(x)": ("fp32",),
    "x.to(tl.float32) if x.dtype.is_int_signed() or x.dtype == tl.float16 else x": ("i8", "u8", "fp16"),
}  # fmt: skip


ROUNDED = "x = tl.load(p + tl.arange(0, 16))\ny = tl.extra.cuda.libdevice.nearbyint(x)\nz = {}\n"
DECIDED = (
    "x", "y", "x + y", "y + x", "y * 2.0", "y / x", "-y", "y[:, None]", "tl.abs(y)", "tl.floor(y)", "tl.exp(y)",
    "tl.where(x > 0, x, y)", "tl.where(x > 0, y, x)", "y.to(tl.float32)", "y.to(tl.float16).to(x.dtype)",
    "tl.broadcast_to(y[None, :], [2, 16])", "tl.reshape(y, [4, 4])", "tl.sum(x, 0)", "tl.load(p)", "tl.maximum(x, x)",
)  # fmt: skip
LEFT_OPEN = ("2.0 * y", "tl.sum(y, 0)", "tl.full([4], 1.0, y.dtype)", "tl.sum(y, 0) * 0 + 1", "tl.minimum(y, x)")


@pytest.mark.parametrize("expression", [*DECIDED, *LEFT_OPEN])
def test_whether_a_type_is_tritons_own_object(compiler, expression):
    body = ROUNDED.format(expression) + "result = tl.zeros([2], tl.int8) if z.dtype is tl.float32 else tl.arange(0, 4)"
    assert compiler.accepts(body, {"p": tensor(16, "fp32")})
    with watching.assignments() as seen:
        run(body, dialect=INSTALLED, p=tensor(16, "fp32"))
    *_, ours = seen[-1]
    assert ours is UNKNOWN if expression in LEFT_OPEN else ours.shape == compiler.theirs[1]


def test_result_types_and_shapes_are_tritons(compiler):
    differences, compared = [], 0
    for expression, dtypes in EXPRESSIONS.items():
        for dtype in dtypes:
            body, arguments = OPERANDS.format(expression), {"p": tensor(16, dtype), "n": 3}
            if not compiler.accepts(body, arguments):
                continue
            with watching.assignments() as seen:
                refusals = run(body, dialect=INSTALLED, **arguments).record.refusals
            *_, ours = seen[-1]
            if isinstance(ours, Block) and ours.dtype is not ANY:
                ours = str(getattr(tl, ours.dtype.long_name)), ours.shape
            compared += 1
            if refusals or ours != compiler.theirs:
                differences.append(f"{expression} of {dtype} is {compiler.theirs}, not {refusals or ours}")
    assert not differences, "\n".join(differences)
    assert compared > 90


DESCRIPTOR = "tl.make_tensor_descriptor(p, [64, 64], {}, {})"
STATEMENTS = [
    *(f"x = tl.arange(0, 4) {tail}" for tail in ("** 2", "* 2", "+ 2 ** 3", "+ 2 ** 31", "+ (1 // 0)", "/ 0")),
    *(f"x = tl.arange(0, {end})" for end in ("3", "n", "0", "2 ** 21", "2 ** 20")),
    *(f"x = tl.zeros([{extent}], tl.float32)" for extent in ("n", "6", "min(8, 4)")),
    *(f"tl.static_assert({test})" for test in ("1 > 2", "2 > 1", "p.dtype.element_ty == tl.float16")),
    *(DESCRIPTOR.format("[64, 1]", block) for block in ("[4, 2]", "[1, 4]", "[4, 3]")),
    DESCRIPTOR.format("[64, 2]", "[4, 4]"),
    "x = 0\nfor i in range(n):\n    x += 0.5",
    "x = tl.zeros([4], tl.bfloat16)\nfor i in range(n):\n    x = tl.maximum(x, x)",
    "for i in range(n):\n    x = i\ntl.store(p, x)",
    "for i in range(n):\n    pass\ntl.store(p, i)",
    "for i in tl.static_range(2):\n    x = i\ntl.store(p, x)",
    "if tl.load(p) > 0:\n    x = 1\ntl.store(p, x)",
    "if 1 > 0:\n    x = 1\ntl.store(p, x)",
    "x = tl.load(p, other=0.0)",
    "x = tl.load(p + 0.5)",
    *(f"x = tl.arange(0, 4)\ny = x[{index}]" for index in ("0", "1:3", "n", "x > 0", ":, 0", "None", ":, None")),
    *(f"x = tl.arange(0, 4)\n{use}" for use in ("x[0] = 1", "y = x @ x", "a, b = tl.split(x)", "y = x.shape[0]")),
    *(f"x = tl.arange(0, {count})\nif x > 0:\n    y = 1" for count in (1, 4)),
    "x = tl.arange(0, 4)\ny = 1 if x > 0 else 2",
    "x = tl.arange(0, 4)\nwhile x > 0:\n    x -= 1",
    *(
        f"for i in {rounds}:\n    if {test}:\n        {jump}"
        for rounds in ("range(n)", "tl.static_range(2)")
        for test in ("n > 1", "1 > 2")
        for jump in ("break", "continue", "return")
    ),
    "while n > 0:\n    if n > 1:\n        return\n    n -= 1",
    "for i in range(tl.load(p)):\n    pass",
    *(f"y = {test}" for test in ("0 < n < 9", "1 < 0 < 9", "0 < n and n < 9", "0 < n < 9 < 10", "(0 < n) < 9")),
    "tl.load(n)",
    "tl.store(tl.arange(0, 4), 1)",
    "tl.atomic_add(n, 1)",
    "K: tl.constexpr = 1\nK: tl.constexpr = 2",
    "n: tl.constexpr = 2",
    *(
        f"for i in {rounds}:\n    K: tl.constexpr = 2"
        for rounds in ("range(n)", "tl.static_range(1)", "tl.static_range(2)")
    ),
    *(f"if {test}:\n    K: tl.constexpr = 1\nelse:\n    K: tl.constexpr = 2" for test in ("n > 1", "1 > 2")),
    "if 1 > 2:\n    K: tl.constexpr = 1\nK: tl.constexpr = 2",
    "if n > 1:\n    K: tl.constexpr = 1\n    K: tl.constexpr = 2",
    "if n > 1:\n    K: tl.constexpr = 1\nif n > 2:\n    K: tl.constexpr = 2",
    "if 2 > 1:\n    K: tl.constexpr = 1\nK: tl.constexpr = 2",
    *(f"y = {arithmetic}" for arithmetic in ("p + p", "p - p", "p * 2", "p[0]", "2 + p - 1")),
]


@pytest.mark.skipif(TRITON_RELEASE < (3, 6), reason="older releases are not refused for all of these")
def test_exactly_what_triton_refuses_is_refused(compiler):
    arguments = {"p": tensor(4096), "n": 3}
    verdicts = {
        body: (compiler.accepts(body, arguments), not run(body, dialect=INSTALLED, **arguments).record.refusals)
        for body in STATEMENTS
    }
    assert {body: pair for body, pair in verdicts.items() if pair[0] != pair[1]} == {}
    assert 5 < sum(accepted for accepted, _ in verdicts.values()) < len(verdicts) - 5


@pytest.mark.parametrize("dtype", ["i1", "i8"])
def test_a_descriptor_of_booleans_is_refused_as_triton_refuses_it(compiler, dtype):
    body, arguments = DESCRIPTOR.format("[64, 1]", "[4, 64]"), {"p": tensor(4096, dtype)}
    assert compiler.accepts(body, arguments) == (not run(body, dialect=INSTALLED, **arguments).record.refusals)


@pytest.mark.parametrize(
    ("source", "target"), [("fp64", "fp8e5"), ("fp8e4nv", "fp64"), ("i32", "fp8e4nv"), ("bf16", "fp8e4nv")]
)
def test_conversions_of_8_bit_floats_are_refused_as_the_back_end_refuses_them(compiler, source, target):
    arguments = {"p": tensor(128, source), "q": tensor(128, target)}
    body = "at = tl.arange(0, 128)\ntl.store(q + at, tl.load(p + at).to(q.dtype.element_ty))"
    assert compiler.accepts(body, arguments, whole=True) == (
        not run(body, dialect=INSTALLED, **arguments).record.refusals
    )
