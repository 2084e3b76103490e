"""Small wrappers in Inductor's style, written from their statements."""

import textwrap

import tritonlint

_TYPES = {"fp32": "float32", "i64": "int64"}


def kernel(name, pointers, *body, mutated=(), sizes=()):
    """Return the source of a pointwise kernel. `pointers` lists its pointers, each as `name` or `name:type`."""
    typed = dict(pointer.split(":") if ":" in pointer else (pointer, "fp32") for pointer in pointers.split())
    signature = {**{key: f"*{value}" for key, value in typed.items()}, **dict.fromkeys(sizes, "i64"), "xnumel": "i32"}
    return f"""\
@triton_heuristics.pointwise(
    size_hints={{'x': 1024}},
    triton_meta={{'signature': {signature}, 'device': DeviceProperties(type='cuda', index=0), 'constants': {{}}}},
    inductor_meta={{'grid_type': 'Grid1D', 'mutated_arg_names': {list(mutated)}}},
)
@triton.jit
def {name}({", ".join(signature)}, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    xmask = xindex < xnumel
{textwrap.indent(chr(10).join(body), "    ")}

"""


def copying(name, source="xindex", target="xindex", mask="xmask", **options):
    """Return a kernel that stores at the offset `target` twice what it loads at the offset `source`."""
    body = f"tl.store(out_ptr0 + ({target}), 2 * tl.load(in_ptr0 + ({source}), {mask}), {mask})"
    return kernel(name, "in_ptr0 out_ptr0", body, **options)


def new(*shape, strides=None, dtype="fp32", on="cuda"):
    """Return the expression that allocates a buffer, which is contiguous unless `strides` are given."""
    strides = strides or tuple("*".join(map(str, (1, *shape[at + 1 :]))) for at in range(len(shape)))
    return f"empty_strided_{on}({_tuple_of(shape)}, {_tuple_of(strides)}, torch.{_TYPES[dtype]})"


def _tuple_of(items):
    return "(" + "".join(f"{item}, " for item in items) + ")"


def run(name, *arguments):
    """Return the statement that launches a kernel."""
    return f"{name}.run({', '.join(map(str, arguments))}, stream=get_raw_stream(0))"


def wrapper(kernels, *statements):
    """Return a module whose `call` runs `statements`, of which the last returns. Its input `x` is 20 by 30."""
    return f"""\
{"".join(kernels)}
def call(args):
    x, = args
    assert_size_stride(x, (20, 30), (30, 1))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
{textwrap.indent(chr(10).join(statements), " " * 8)}
"""


def lint(text):
    report = tritonlint.lint_source(text)
    assert not report.skipped
    return report


def found(report):
    return [(finding.rule, finding.severity) for finding in report.findings]


def verdicts_of(report, rule):
    """Return the names of the verdicts that the rule's claims have."""
    return {verdict for verdict, count in report.claims.get(rule, {}).items() if count}
