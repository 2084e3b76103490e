"""Small wrappers in Inductor's style, written from their statements."""

import textwrap

import tritonlint

_TYPES = {"fp32": "float32", "i64": "int64"}


def kernel(name, pointers, *body, mutated=(), sizes=()):
    """A pointwise kernel. A pointer is `name` or `name:type`."""
    typed = dict(f"{each}:fp32".split(":")[:2] for each in pointers.split())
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
    body = f"tl.store(out_ptr0 + ({target}), 2 * tl.load(in_ptr0 + ({source}), {mask}), {mask})"
    return kernel(name, "in_ptr0 out_ptr0", body, **options)


def new(*shape, strides=None, dtype="fp32", on="cuda"):
    strides = strides or tuple("*".join(map(str, (1, *shape[at + 1 :]))) for at in range(len(shape)))
    sizes, steps = ("".join(f"{each}, " for each in part) for part in (shape, strides))
    return f"empty_strided_{on}(({sizes}), ({steps}), torch.{_TYPES[dtype]})"


def run(name, *arguments):
    return f"{name}.run({', '.join(map(str, arguments))}, stream=get_raw_stream(0))"


def wrapper(kernels, *statements):
    """Its input `x` is 20 by 30. The last statement returns."""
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


def standing(report, rule):
    """The verdicts that the rule's claims have."""
    return {verdict for verdict, count in report.claims.get(rule, {}).items() if count}
